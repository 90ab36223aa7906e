# yaml-language-server: $schema=../../schemas/spec.schema.json
title: An inverse Gamma prior on a Normal variance
description: With a known mean, half of the squared deviations add to the scale.
symbols: {a: positive, b: positive, mu: real, n: count}
unknown: v
prior: InverseGamma(a, b)
likelihood: Normal(mu, variance=v)
observe: {n: n}
ask:
  - query: posterior(v)
    expect: InverseGamma(a + n/2, b + sum((x[i] - mu)^2 for i in 1..n)/2)
