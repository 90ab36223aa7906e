# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Which repair shop is better?
description: >-
  The tables of a graph are fitted to made-up counts. The north shop looks worse only because it
  gets the heavy damage, which is Simpson's paradox.
graph:
  - damage -> shop -> result
  - damage -> result
learn:
  from: repairs.csv
  frequency: jobs
  smoothing: 0
ask:
  - query: P(result = fixed | shop = north)
    expect: 58/100
  - query: P(result = fixed | shop = south)
    expect: 72/100
  - query: P(result = fixed | do(shop = north))
    expect: 7/10
  - query: P(result = fixed | do(shop = south))
    expect: 3/5
