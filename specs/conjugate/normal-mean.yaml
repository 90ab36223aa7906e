# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: A Normal prior on a Normal mean
description: >-
  The precisions add, and the posterior mean weighs the prior mean and the sample mean by them.
symbols: {mu: real, tau: positive, sigma: positive, n: count, xbar: real}
unknown: theta
prior: Normal(mu, sd=tau)
likelihood: Normal(theta, sd=sigma)
observe: {n: n, mean: xbar}
ask:
  - query: posterior(theta)
    expect: Normal((mu/tau^2 + n*xbar/sigma^2)/(1/tau^2 + n/sigma^2), precision=1/tau^2 + n/sigma^2)
  - query: variance(x)
    expect: sigma^2 + 1/(1/tau^2 + n/sigma^2)
  - query: mle(theta)
    expect: xbar
