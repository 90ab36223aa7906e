# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Gamma prior on the rate of Gamma data
description: With a known shape k, each draw counts as k Exponential waits.
symbols: {a: positive, b: positive, k: positive, n: count, s: positive}
unknown: lambda
prior: Gamma(a, rate=b)
likelihood: Gamma(k, rate=lambda)
observe: {n: n, sum: s}
ask:
  - query: posterior(lambda)
    expect: Gamma(a + n*k, rate=b + s)
