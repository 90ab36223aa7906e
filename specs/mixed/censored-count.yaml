# yaml-language-server: $schema=../../schemas/spec.schema.json
title: At most one of eight failed
description: >-
  The report gives only a bound on the count, so the posterior is a polynomial with no family name.
variables:
  theta: Uniform(0, 1)
  failed: Binomial(8, theta)
condition: failed <= 1
ask:
  - query: posterior(theta)
    expect: 9/2 * (1 - theta)^7 * (1 + 7*theta)
  - query: mean(theta)
    expect: 3/20
  - query: P(theta < 1/4)
    expect: 425873/524288
