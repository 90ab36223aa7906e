# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: Which die rolled a 6?
description: A box holds dice with 4, 6, 8, 12 and 20 sides. One is picked unseen and rolled once.
unknown: die
hypotheses: [4, 6, 8, 12, 20]
likelihood: DiscreteUniform(1, die)
observe: 6
ask:
  - query: posterior(die)
    expect: {4: 0, 6: 20/51, 8: 5/17, 12: 10/51, 20: 2/17}
  - query: mode(die)
    expect: 6
