# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Beta prior and a Binomial count
description: The count k of successes in n trials updates the prior as the single trials would.
symbols: {a: positive, b: positive, n: count, k: count}
unknown: theta
prior: Beta(a, b)
likelihood: Binomial(n, theta)
observe: k
ask:
  - query: posterior(theta)
    expect: Beta(a + k, b + n - k)
  - query: mean(theta)
    expect: (a + k)/(a + b + n)
