# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Dirichlet prior and categorical draws
description: Each category's count adds to its own parameter.
symbols: {a1: positive, a2: positive, a3: positive, k1: count, k2: count, k3: count}
unknown: p
prior: Dirichlet([a1, a2, a3])
likelihood: Categorical(p)
observe: {counts: {1: k1, 2: k2, 3: k3}}
ask:
  - query: posterior(p)
    expect: Dirichlet([a1 + k1, a2 + k2, a3 + k3])
  - query: P(x = 1)
    expect: (a1 + k1)/(a1 + a2 + a3 + k1 + k2 + k3)
