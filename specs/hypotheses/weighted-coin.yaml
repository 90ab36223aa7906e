# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
# The weighted coin and its prior are ours.
title: Nine heads in ten tosses
description: >-
  The p-value says how surprising the tosses are for a fair coin. The posterior says how likely the
  coin is to be weighted.
variables:
  p: {1/2: 0.9, 3/4: 0.1}
  heads: Binomial(10, p)
observe: {heads: 9}
ask:
  - query: p_value(heads >= 9 | p = 1/2)
    expect: 11/1024
  - query: prior(P(heads = 9 | p = 1/2))
    expect: 10/1024
  - query: P(p = 3/4)
    expect: 2187/3211
