# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from UBC CPSC 322, Lecture 28 (2012).
# The priors are ours.
title: Three causes of a fever
description: >-
  Each illness may fail to raise a fever, independently of the others. Three numbers then give all
  eight rows of the table.
variables:
  Cold: Bernoulli(0.1)
  Flu: Bernoulli(0.05)
  Malaria: Bernoulli(0.001)
  Fever:
    noisy_or:
      failure: {Malaria: 0.1, Flu: 0.2, Cold: 0.6}
ask:
  - query: cpt(Fever)
    expect:
      true, true, true, false: 3/250
      true, true, false, false: 1/50
      true, false, true, false: 3/50
      true, false, false, false: 1/10
      false, true, true, false: 3/25
      false, true, false, false: 1/5
      false, false, true, false: 3/5
      false, false, false, false: 1
  - query: P(Fever)
    expect: 30949/390625
  - query: P(Malaria | Fever)
    expect: 2837/247592
  - query: P(Malaria | Fever, Flu)
    expect: 613/505108
  - query: parameters()
    expect: {joint: 15, tables: 11, compact: 6}
