# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Is the coin fair?
description: >-
  One hypothesis is a point and the other a density. The Bayes factor charges the vaguer one for all
  that it could have explained.
variables:
  fair: Bernoulli(1/2)
  theta: 1/2 if fair else Uniform(0, 1)
  heads: Binomial(20, theta)
observe: {heads: 15}
ask:
  - query: bayes_factor(not fair, fair)
    expect: 65536/20349
  - query: P(fair)
    expect: 20349/85885
  - query: mean(theta)
    expect: 254483/377894
