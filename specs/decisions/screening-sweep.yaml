# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A test in three populations
description: A sweep answers the query for each prevalence and each rate of false alarms.
variables:
  Ill: Bernoulli(prevalence)
  Positive: Bernoulli(0.9 if Ill else false_alarms)
observe: {Positive: true}
sweep:
  prevalence: [0.1%, 1%, 10%]
  false_alarms: [1%, 5%]
ask:
  - query: P(Ill)
    expect: [10/121, 2/113, 10/21, 2/13, 10/11, 2/3]
