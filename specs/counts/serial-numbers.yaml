# yaml-language-server: $schema=../../schemas/spec.schema.json
title: How many were made?
description: >-
  Four different serial numbers are seen, and the prior on the total is flat with no end. The sums
  telescope, so the answers are fractions.
variables:
  N: {values: 4..inf, weight: 1}
  serials: Draw(4, 1..N)
observe:
  serials: [17, 52, 8, 31]
ask:
  - query: mean(N)
    expect: 153/2
  - query: P(N <= 60)
    expect: 2679/6844
