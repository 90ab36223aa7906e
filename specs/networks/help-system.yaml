# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from UBC CPSC 322, Lecture 28 (2012).
# The numbers are ours.
title: Which help page is wanted?
description: The page that a user needs makes some words of the question more likely than others.
variables:
  page: {printing: 0.4, saving: 0.4, passwords: 0.2}
  cannot: Bernoulli(0.5)
  find: {given: [page], chance: {printing: 0.1, saving: 0.4, passwords: 0.2}}
  file: {given: [page], chance: {printing: 0.3, saving: 0.9, passwords: 0.1}}
  printer: {given: [page], chance: {printing: 0.8, else: 0.05}}
  question: {words: [cannot, find, file, printer]}
observe:
  question: I cannot find my file
ask:
  - query: posterior(page)
    expect: {printing: 12/715, saving: 684/715, passwords: 19/715}
  - query: mode(page)
    expect: saving
