# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A logistic dose response
description: >-
  Six plants get each of four doses. Two unknowns are left to cubature, so the mean is marked as
  estimated.
constants:
  dose: [-1, 0, 1, 2]
variables:
  base: Normal(0, sd=2)
  effect: Normal(0, sd=2)
  wilted[i in 1..4]: Binomial(6, logistic(base + effect*dose[i]))
observe:
  wilted: [1, 2, 4, 5]
ask:
  - query: mode(base, effect)
    expect: {base: -0.496772, effect: 1.04861}
  - query: mean(effect)
    expect: 1.1777
