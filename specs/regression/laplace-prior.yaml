# yaml-language-server: $schema=../../schemas/spec.schema.json
title: A slope with a Laplace prior
description: >-
  The posterior mode is the lasso estimate, which takes a fixed amount off the least-squares slope.
constants:
  x: [1, 2, 3, 4]
variables:
  slope: Laplace(0, 1)
  y[i in 1..4]: Normal(slope*x[i], sd=3)
observe:
  y: [2.4, 3.7, 6.5, 7.6]
ask:
  - query: mle(slope)
    expect: 199/100
  - query: mode(slope)
    expect: 169/100
