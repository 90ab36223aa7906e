# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Judea Pearl's work on belief networks.
# The numbers are ours.
title: Was it a burglar?
description: >-
  A neighbour phones to say that your alarm is ringing. News of an earthquake would explain the
  alarm away.
variables:
  Burglary: Bernoulli(0.005)
  Earthquake: Bernoulli(0.002)
  Alarm:
    given: [Burglary, Earthquake]
    chance:
      true, true: 0.98
      true, false: 0.9
      false, true: 0.3
      false, false: 0.01
  Call: Bernoulli(0.8 if Alarm else 0.05)
observe: {Call: true}
ask:
  - query: P(Burglary)
    expect: 145024/2450837
  - query: P(Burglary | Earthquake)
    expect: 157/11102
  - query: P(Alarm)
    expect: 2404464/12254185
