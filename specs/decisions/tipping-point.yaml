# yaml-language-server: $schema=../../schemas/spec.schema.json
title: At what prevalence is a positive test believable?
description: >-
  With the prevalence left as a symbol, the point at which the conclusion flips is an exact root.
symbols: {p: probability}
variables:
  Ill: Bernoulli(p)
  Positive: Bernoulli(0.95 if Ill else 0.05)
observe: {Positive: true}
ask:
  - query: P(Ill)
    expect: 19*p/(1 + 18*p)
  - query: derivative(P(Ill), p)
    expect: 19/(1 + 18*p)^2
  - query: threshold(p, P(Ill) = 1/2)
    expect: 1/20
