# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Stretching a spring, with unknown noise
description: >-
  The loads and lengths, which are made up, come from a CSV file. The noise has a prior of its own,
  so the slope is a Student t.
data: spring.csv
variables:
  noise: InverseGamma(1, 0.1)
  rest: Normal(0, variance=10000*noise)
  stretch: Normal(0, variance=10000*noise)
  y[i in 1..len(load)]: Normal(rest + stretch*load[i], variance=noise)
observe: {y: length}
ask:
  - query: posterior(noise)
    expect: InverseGamma(5, 422866283509/1344084800040)
  - query: posterior(stretch)
    expect: StudentT(10, 1.99891, 0.0387050)
  - query: mean(rest)
    expect: 338281525000/33602120001
