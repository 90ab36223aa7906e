# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: Should you switch doors?
description: >-
  You choose door A, and the host, who never shows the car, opens door B. The likelihood is his
  chance of doing that for each place of the car.
unknown: car
hypotheses: [A, B, C]
likelihood: {A: 1/2, B: 0, C: 1}
ask:
  - query: posterior(car)
    expect: {A: 1/3, B: 0, C: 2/3}
  - query: mode(car)
    expect: C
