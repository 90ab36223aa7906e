# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Seeing is not doing
description: >-
  Struggling pupils get most of the tutoring, so the tutored pass less often. Giving a pupil a tutor
  still helps.
variables:
  Struggling: Bernoulli(0.5)
  Tutored: Bernoulli(0.8 if Struggling else 0.2)
  Passes:
    given: [Struggling, Tutored]
    chance:
      true, true: 0.5
      true, false: 0.3
      false, true: 0.9
      false, false: 0.8
ask:
  - query: P(Passes | Tutored) - P(Passes | not Tutored)
    expect: -3/25
  - query: P(Passes | do(Tutored)) - P(Passes | do(not Tutored))
    expect: 3/20
