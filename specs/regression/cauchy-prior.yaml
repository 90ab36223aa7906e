# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
# The numbers are ours.
title: A slope with a Cauchy prior
description: >-
  A heavy-tailed prior shrinks the slope less than a Normal one would. No formula exists, so the
  digits are proved numerically.
constants:
  x: [1, 2, 3, 4]
variables:
  slope: Cauchy(0, 1)
  y[i in 1..4]: Normal(slope*x[i], sd=3)
observe:
  y: [2.4, 3.7, 6.5, 7.6]
ask:
  - query: mode(slope)
    expect: 1.73004
  - query: mean(slope)
    expect: 1.73592
