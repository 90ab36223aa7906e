# yaml-language-server: $schema=../../schemas/spec.schema.json
title: How many birds were there?
description: >-
  The number of birds in a hedge has no upper bound, and each is spotted with a chance of 3 in 4.
  Those missed are Poisson whatever was seen.
variables:
  birds: Poisson(8)
  spotted: Binomial(birds, 3/4)
observe: {spotted: 5}
ask:
  - query: mean(birds)
    expect: 7
  - query: variance(birds)
    expect: 2
  - query: P(birds = 5)
    expect: exp(-2)
