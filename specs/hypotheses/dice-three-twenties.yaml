# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: Which die, when three have 20 sides?
description: >-
  Two more 20-sided dice go into the box, which changes the prior and leaves the likelihood alone.
unknown: die
hypotheses: [4, 6, 8, 12, 20]
prior: {weight: [1, 1, 1, 1, 3]}
likelihood: DiscreteUniform(1, die)
observe: 6
ask:
  - query: posterior(die)
    expect: {4: 0, 6: 20/63, 8: 5/21, 12: 10/63, 20: 2/7}
