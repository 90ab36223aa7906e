# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from Di Cook, Bayesian Thinking (Statistical Thinking using Randomisation and Simulation, W9.C1).
title: 82 years of more boys than girls
description: >-
  If either sex were as likely to lead London's christenings in a year, how likely is it that boys
  would lead in all of 82 years?
variables:
  boy_years: Binomial(82, 1/2)
ask:
  - query: P(boy_years = 82)
    expect: 1/2^82
