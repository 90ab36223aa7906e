# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Gamma prior on a Pareto shape
description: >-
  With a known least value m, the logarithms of the draws over m act as Exponential waits.
symbols: {a: positive, b: positive, m: positive, n: count}
unknown: k
prior: Gamma(a, rate=b)
likelihood: Pareto(shape=k, scale=m)
observe: {n: n}
ask:
  - query: posterior(k)
    expect: Gamma(a + n, rate=b + sum(log(x[i]/m) for i in 1..n))
