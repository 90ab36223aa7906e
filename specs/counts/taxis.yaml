# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Taxis, with no upper bound
description: >-
  A power-law prior runs on for ever, and three taxis are seen, perhaps the same one twice.
unknown: N
prior: {values: 1..inf, weight: N^-1.5}
likelihood: DiscreteUniform(1, N)
observe: [12, 40, 27]
ask:
  - query: mean(N)
    expect: 55.3103
  - query: median(N)
    expect: 48
