# yaml-language-server: $schema=../../schemas/spec.schema.json
title: When did the machine wear out?
description: >-
  A hidden Markov model in which a machine's wear shows only through its faulty parts. Nobody
  inspected the third day's part.
variables:
  worn[0]: Bernoulli(0.1)
  worn[t in 1..5]: Bernoulli(0.9 if worn[t - 1] else 0.2)
  faulty[t in 1..5]: Bernoulli(0.75 if worn[t] else 0.1)
observe:
  faulty: [false, true, null, true, true]
ask:
  - query: P(worn[5])
    expect: 8539605/8722211
  - query: P(worn[1])
    expect: 116946495/427388339
  - query: mode(worn)
    expect: {"worn[0]": false, "worn[1]": false, "worn[2]": true, "worn[3]": true, "worn[4]": true, "worn[5]": true}
