# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: The likelihood's peak and the posterior's mean
description: >-
  With k heads, m tails and a flat prior, the posterior mean is pulled from the observed share
  towards one half.
symbols: {k: positive, m: positive}
unknown: theta
prior: Uniform(0, 1)
likelihood: theta^k * (1 - theta)^m
ask:
  - query: posterior(theta)
    expect: Beta(k + 1, m + 1)
  - query: mle(theta)
    expect: k/(k + m)
  - query: mean(theta)
    expect: (k + 1)/(k + m + 2)
