# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Gamma prior and Exponential waits
description: The n waits, whose sum is s, add n to the shape and s to the rate.
symbols: {a: positive, b: positive, n: count, s: positive}
unknown: lambda
prior: Gamma(a, rate=b)
likelihood: Exponential(rate=lambda)
observe: {n: n, sum: s}
ask:
  - query: posterior(lambda)
    expect: Gamma(a + n, rate=b + s)
  - query: mean(x)
    expect: (b + s)/(a + n - 1)
