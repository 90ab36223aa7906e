# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Gamma prior and Poisson counts
description: >-
  The n counts, whose sum is s, add s to the shape and n to the rate. The next count is negative
  binomial.
symbols: {a: positive, b: positive, n: count, s: count}
unknown: lambda
prior: Gamma(a, rate=b)
likelihood: Poisson(lambda)
observe: {n: n, sum: s}
ask:
  - query: posterior(lambda)
    expect: Gamma(a + s, rate=b + n)
  - query: posterior(x)
    expect: NegativeBinomial(a + s, (b + n)/(b + n + 1))
