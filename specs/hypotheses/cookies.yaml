# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: Which bowl did the cookie come from?
description: >-
  One bowl holds 30 vanilla and 10 chocolate cookies, and the other 20 of each. A cookie taken
  blindly from one of them is vanilla.
hypotheses: [bowl1, bowl2]
likelihood:
  bowl1: {weight: {vanilla: 30, chocolate: 10}}
  bowl2: {weight: {vanilla: 20, chocolate: 20}}
observe: vanilla
ask:
  - query: P(H = bowl1)
    expect: 3/5
  - query: posterior(H)
    expect: {bowl1: 3/5, bowl2: 2/5}
  - query: evidence()
    expect: 5/8
  - query: bayes_factor(H = bowl1, H = bowl2)
    expect: 3/2
  - query: P(x = vanilla)
    label: Vanilla again, after the first is put back
    expect: 13/20
