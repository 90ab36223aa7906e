# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Normal prior on the log-odds
description: >-
  The prior is not conjugate, so one integral is left. It is done in interval arithmetic, and every
  digit is proved.
variables:
  skill: Normal(0, 1)
  wins: Binomial(12, logistic(skill))
observe: {wins: 9}
ask:
  - query: mean(skill)
    expect: 0.814603
  - query: P(skill > 0)
    expect: 0.938579
  - query: interval(skill, 90%)
    expect: [-0.05198, 1.723]
