# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Tracking a trolley
description: >-
  A Kalman filter is a chain of Normals. The trolley moves about one metre a second, and each
  reading is noisy.
variables:
  position[0]: Normal(0, sd=2)
  position[t in 1..3]: Normal(position[t - 1] + 1, sd=0.5)
  reading[t in 1..3]: Normal(position[t], sd=1)
observe:
  reading: [1.2, 1.9, 3.4]
ask:
  - query: posterior(position[3])
    expect: Normal(6489/2035, variance=529/1221)
