# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Beta prior and Bernoulli trials
description: Successes add to a, and failures to b.
symbols: {a: positive, b: positive, s: count, f: count}
unknown: theta
prior: Beta(a, b)
likelihood: Bernoulli(theta)
observe: {counts: {true: s, false: f}}
ask:
  - query: posterior(theta)
    expect: Beta(a + s, b + f)
  - query: P(x)
    expect: (a + s)/(a + b + s + f)
