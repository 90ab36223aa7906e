# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: Bayes' theorem as a formula
description: A has the prior p. B has the chance s when A holds, and f when it does not.
symbols: {p: probability, s: probability, f: probability}
variables:
  A: Bernoulli(p)
  B: Bernoulli(s if A else f)
ask:
  - query: P(A | B)
    expect: p*s/(p*s + (1 - p)*f)
  - query: odds(A | B)
    expect: p/(1 - p) * s/f
