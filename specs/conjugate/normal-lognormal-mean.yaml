# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Normal prior on a log-normal mean
description: The update is that of a Normal mean, on the logarithms of the draws.
symbols: {mu: real, tau: positive, sigma: positive, n: count}
unknown: theta
prior: Normal(mu, sd=tau)
likelihood: LogNormal(theta, sd=sigma)
observe: {n: n}
ask:
  - query: posterior(theta)
    expect: >-
      Normal((mu/tau^2 + sum(log(x[i]) for i in 1..n)/sigma^2)/(1/tau^2 + n/sigma^2),
      precision=1/tau^2 + n/sigma^2)
