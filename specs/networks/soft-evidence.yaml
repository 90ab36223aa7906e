# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A glimpse of a van
description: >-
  A witness at dusk is three times as likely to report what she did if the van was white. Her word
  multiplies into the prior.
variables:
  Courier: Bernoulli(0.2)
  Colour:
    given: [Courier]
    table:
      true: {white: 0.9, grey: 0.1}
      false: {white: 0.4, grey: 0.6}
observe:
  Colour: {likelihood: {white: 3, grey: 1}}
ask:
  - query: P(Colour = white)
    expect: 3/4
  - query: P(Courier)
    expect: 7/25
