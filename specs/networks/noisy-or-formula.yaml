# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from UBC CPSC 322, Lecture 28 (2012).
title: A noisy-OR in symbols
description: >-
  The effect is absent only when every cause that is present fails, so the chances of failure
  multiply.
symbols: {p1: probability, p2: probability, q1: probability, q2: probability}
variables:
  C1: Bernoulli(p1)
  C2: Bernoulli(p2)
  Effect:
    noisy_or:
      failure: {C1: q1, C2: q2}
ask:
  - query: P(Effect | C1, C2)
    expect: 1 - q1*q2
  - query: P(not Effect)
    expect: (1 - p1 + p1*q1)*(1 - p2 + p2*q2)
  - query: P(C1 | not Effect)
    expect: p1*q1/(1 - p1 + p1*q1)
