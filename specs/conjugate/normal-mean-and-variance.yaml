# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A Normal with unknown mean and variance
description: >-
  The prior on the mean is worth k draws. With the variance integrated out, the mean has a Student t
  distribution.
symbols: {a: positive, b: positive, m: real, k: positive, n: count, xbar: real, s2: positive}
constants:
  b_n: b + (n - 1)*s2/2 + k*n*(xbar - m)^2/(2*(k + n))
variables:
  v: InverseGamma(a, b)
  mu: Normal(m, variance=v/k)
  x: Normal(mu, variance=v)
observe:
  x: {n: n, mean: xbar, sample_variance: s2}
ask:
  - query: posterior(v)
    expect: InverseGamma(a + n/2, b_n)
  - query: posterior(mu)
    expect: StudentT(2*a + n, (k*m + n*xbar)/(k + n), sqrt(b_n/((a + n/2)*(k + n))))
