# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Pareto prior on the end of a Uniform
description: The upper end must pass both the prior's least value and the largest draw.
symbols: {a: positive, m: positive, n: count, largest: positive}
unknown: theta
prior: Pareto(shape=a, scale=m)
likelihood: Uniform(0, theta)
observe: {n: n, max: largest}
ask:
  - query: posterior(theta)
    expect: Pareto(shape=a + n, scale=max(m, largest))
