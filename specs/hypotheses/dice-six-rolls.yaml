# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: Which die, after six rolls?
description: >-
  The same unseen die is rolled six times. A 7 rules out the two smallest, and every low roll counts
  against the largest.
unknown: die
hypotheses: [4, 6, 8, 12, 20]
likelihood: DiscreteUniform(1, die)
observe: [6, 8, 7, 7, 5, 4]
ask:
  - query: posterior(die)
    expect: {4: 0, 6: 0, 8: 11390625/12437281, 12: 1000000/12437281, 20: 46656/12437281}
  - query: mode(die)
    expect: 8
