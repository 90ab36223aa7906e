# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Is the new page better?
description: Of 20 visitors to each page, 4 signed up on the old one and 8 on the new.
variables:
  old: Beta(1, 1)
  new: Beta(1, 1)
  old_signups: Binomial(20, old)
  new_signups: Binomial(20, new)
observe: {old_signups: 4, new_signups: 8}
ask:
  - query: P(new > old)
    expect: 342179/376216
  - query: mean(new - old)
    expect: 4/22
