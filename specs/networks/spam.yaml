# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from UBC CPSC 322, Lecture 28 (2012).
# The numbers are ours.
title: Is this email spam?
description: >-
  Naive Bayes takes the words to be independent once the class is known. A word that is missing is
  evidence too.
variables:
  Spam: Bernoulli(0.3)
  free: Bernoulli(0.7 if Spam else 0.1)
  money: Bernoulli(0.4 if Spam else 0.05)
  ubc: Bernoulli(0.02 if Spam else 0.5)
  midterm: Bernoulli(0.01 if Spam else 0.25)
  email: {words: [free, money, ubc, midterm]}
ask:
  - query: P(Spam | free, money, not ubc, not midterm)
    expect: 38808/39433
  - query: P(Spam | email = 'Free money for you now!')
    expect: 38808/39433
