# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Gamma prior on a Normal precision
description: With a known mean, half of the squared deviations add to the rate.
symbols: {a: positive, b: positive, mu: real, n: count}
unknown: tau
prior: Gamma(a, rate=b)
likelihood: Normal(mu, precision=tau)
observe: {n: n}
ask:
  - query: posterior(tau)
    expect: Gamma(a + n/2, rate=b + sum((x[i] - mu)^2 for i in 1..n)/2)
