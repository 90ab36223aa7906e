# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A mixture of Beta priors
description: >-
  Seed comes from a reliable supplier or an erratic one. Seven of ten seeds sprout, which updates
  both the rate and the supplier.
variables:
  supplier: {reliable: 0.7, erratic: 0.3}
  rate: Beta(9, 1) if supplier = reliable else Beta(2, 2)
  sprouted: Binomial(10, rate)
observe: {sprouted: 7}
ask:
  - query: P(supplier = reliable)
    expect: 15015/25351
  - query: mean(rate)
    expect: 130596/177457
