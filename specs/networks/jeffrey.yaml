# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A forecast taken at its word
description: >-
  Jeffrey's rule sets the chance of rain to the forecaster's 70%, whatever it was before, and keeps
  everything that depends on it.
variables:
  Rain: Bernoulli(0.2)
  Cancelled: Bernoulli(0.6 if Rain else 0.1)
observe:
  Rain: {marginal: {true: 0.7, false: 0.3}}
ask:
  - query: P(Rain)
    expect: 7/10
  - query: P(Cancelled)
    expect: 9/20
