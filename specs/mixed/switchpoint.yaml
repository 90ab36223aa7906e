# yaml-language-server: $schema=../../schemas/spec.schema.json
title: When did the outages drop?
description: >-
  Monthly outages have one rate up to some month and another after it. Both rates are integrated out
  exactly for each month.
variables:
  last: {values: 1..7}
  before: Gamma(2, rate=1)
  after: Gamma(2, rate=1)
  outages[t in 1..8]: Poisson(before if t <= last else after)
observe:
  outages: [4, 6, 3, 5, 1, 0, 2, 1]
ask:
  - query: mode(last)
    expect: 4
  - query: P(last = 4)
    expect: 0.653022
  - query: mean(after)
    expect: 1.31977
