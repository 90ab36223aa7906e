# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Cover the seedlings?
description: >-
  Covering costs 15, and a frost on bare seedlings costs 100. A forecast is worth only as much as it
  can change the choice.
variables:
  Frost: Bernoulli(0.1)
  Warning: Bernoulli(0.8 if Frost else 0.2)
  Action: Decision([cover, leave])
  Cost: 15 if Action = cover else (100 if Frost else 0)
ask:
  - query: best(Action, loss=Cost)
    expect: leave
  - query: best(Action, loss=Cost | Warning)
    expect: cover
  - query: value_of_information(Warning, Action, loss=Cost)
    expect: 41/10
  - query: value_of_information(Frost, Action, loss=Cost)
    expect: 17/2
