# yaml-language-server: $schema=../../schemas/spec.schema.json
title: How late is the train?
description: >-
  Snow and track works each cause a delay of their own, and the train suffers the worst of them.
variables:
  Snow: Bernoulli(0.1)
  Works: Bernoulli(0.25)
  Delay:
    values: [none, short, long]
    noisy_max:
      effects:
        Snow: {none: 0.2, short: 0.4, long: 0.4}
        Works: {none: 0.5, short: 0.4, long: 0.1}
      leak: {none: 0.9, short: 0.1}
ask:
  - query: posterior(Delay | Snow, Works)
    expect: {none: 9/100, short: 9/20, long: 23/50}
  - query: P(Snow | Delay = long)
    expect: 83/128
