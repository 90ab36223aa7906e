# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: How many locomotives are there?
description: >-
  A railway numbers its locomotives from 1 to N, and you see number 60. Small fleets are commoner
  than large ones, so the prior is a power law.
constants: {alpha: 0.9}
unknown: N
hypotheses: 1..1000
prior: {weight: (1/N)^alpha}
likelihood: DiscreteUniform(1, N)
observe: 60
ask:
  - query: mean(N)
    expect: 189.569
  - query: interval(N, 90%)
    expect: [63, 600]
  - query: mle(N)
    expect: 60
