# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: How much does the upper bound matter?
description: >-
  Under a uniform prior, one locomotive says too little, and the mean follows wherever the prior is
  cut off.
unknown: N
hypotheses: 1..upper
likelihood: DiscreteUniform(1, N)
observe: 60
sweep:
  upper: [500, 1000, 2000]
ask:
  - query: mean(N)
    expect: [207.079, 333.420, 552.179]
  - query: mode(N)
    expect: 60
