# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Which of three adverts is best?
description: >-
  Each click rate has its own Beta posterior, and the chance of being the highest is still a
  fraction.
variables:
  a: Beta(3, 7)
  b: Beta(4, 6)
  c: Beta(6, 4)
ask:
  - query: P(c > a and c > b)
    expect: 62747429/79676025
