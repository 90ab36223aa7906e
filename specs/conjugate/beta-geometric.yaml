# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Beta prior and Geometric waits
description: Each of n waits ends in one success, and together they hold s failures.
symbols: {a: positive, b: positive, n: count, s: count}
unknown: theta
prior: Beta(a, b)
likelihood: Geometric(theta, start=0)
observe: {n: n, sum: s}
ask:
  - query: posterior(theta)
    expect: Beta(a + n, b + s)
