# yaml-language-server: $schema=../../schemas/spec.schema.json
title: An inverse Gamma prior on a Laplace scale
description: With a known centre, the absolute deviations add to the scale.
symbols: {a: positive, b: positive, mu: real, n: count}
unknown: s
prior: InverseGamma(a, b)
likelihood: Laplace(mu, s)
observe: {n: n}
ask:
  - query: posterior(s)
    expect: InverseGamma(a + n, b + sum(abs(x[i] - mu) for i in 1..n))
