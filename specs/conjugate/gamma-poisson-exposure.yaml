# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Gamma prior and a count with exposure
description: Seeing k events in a time t adds k to the shape and t to the rate.
symbols: {a: positive, b: positive, t: positive, k: count}
unknown: lambda
prior: Gamma(a, rate=b)
likelihood: Poisson(lambda*t)
observe: k
ask:
  - query: posterior(lambda)
    expect: Gamma(a + k, rate=b + t)
  - query: mean(lambda)
    expect: (a + k)/(b + t)
