# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
# The numbers are ours.
title: A straight line through six points
description: >-
  Normal priors and known noise give Normal posteriors for the intercept, the slope and the next
  point.
constants:
  x: [0, 1, 2, 3, 4, 5]
variables:
  intercept: Normal(0, sd=5)
  slope: Normal(0, sd=5)
  y[i in 1..len(x)]: Normal(intercept + slope*x[i], sd=0.5)
  y_at_6: Normal(intercept + slope*6, sd=0.5)
observe:
  y: [1.2, 2.8, 5.1, 7.1, 8.7, 11.3]
ask:
  - query: posterior(slope)
    expect: Normal(2118560/1056101, variance=15025/1056101)
  - query: covariance(intercept, slope)
    expect: -37500/1056101
  - query: posterior(y_at_6)
    expect: Normal(13784980/1056101, variance=1969801/4224404)
  - query: mle(intercept, slope)
    label: Least squares
    expect: {intercept: 107/105, slope: 351/175}
