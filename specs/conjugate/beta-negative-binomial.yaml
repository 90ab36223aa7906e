# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Beta prior and negative binomial counts
description: Each of n runs ends at success number r, and together they hold s failures.
symbols: {a: positive, b: positive, r: positive, n: count, s: count}
unknown: theta
prior: Beta(a, b)
likelihood: NegativeBinomial(r, theta)
observe: {n: n, sum: s}
ask:
  - query: posterior(theta)
    expect: Beta(a + n*r, b + s)
