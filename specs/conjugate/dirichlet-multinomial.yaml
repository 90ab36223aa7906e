# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Dirichlet prior and multinomial counts
description: A tally updates the prior as the single draws would.
symbols: {a1: positive, a2: positive, a3: positive, k1: count, k2: count, k3: count}
variables:
  p: Dirichlet([a1, a2, a3])
  tally: Multinomial(k1 + k2 + k3, p)
observe:
  tally: [k1, k2, k3]
ask:
  - query: posterior(p)
    expect: Dirichlet([a1 + k1, a2 + k2, a3 + k3])
  - query: mean(p[2])
    expect: (a2 + k2)/(a1 + a2 + a3 + k1 + k2 + k3)
