# yaml-language-server: $schema=../../schemas/spec.schema.json
title: How many of the socks are red?
description: >-
  A drawer holds seven socks, each red or grey. Three are pulled out one after another and not put
  back.
variables:
  reds: {values: 0..7}
  pulled: Draw(3, red=reds, grey=7 - reds)
observe:
  pulled: [red, grey, red]
ask:
  - query: posterior(reds)
    expect: {2: 1/14, 3: 6/35, 4: 9/35, 5: 2/7, 6: 3/14}
  - query: mean(reds)
    expect: 22/5
