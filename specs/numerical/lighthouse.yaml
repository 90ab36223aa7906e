# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Where is the lighthouse?
description: >-
  Flashes that reach a straight shore have a Cauchy distribution. Three of them give a posterior
  with two peaks.
unknown: place
prior: Uniform(-10, 10)
likelihood: Cauchy(place, 1)
observe: [-3, -2, 4]
ask:
  - query: mean(place)
    expect: -1.90910
  - query: mode(place)
    expect: -2.34111
  - query: P(place > 1)
    expect: 0.0610611
