# yaml-language-server: $schema=../../schemas/spec.schema.json
# The problem is from UBC CPSC 322, Lecture 28 (2012).
title: What is independent of what?
description: >-
  The arrows alone decide which variables tell you nothing about each other, and how many numbers
  the network needs.
graph:
  - Tampering -> Alarm -> Leaving -> Report
  - Fire -> Alarm
  - Fire -> Smoke -> SeeSmoke
ask:
  - query: d_separated(Report, Fire | Alarm)
    expect: true
  - query: d_separated(Leaving, SeeSmoke | Fire)
    expect: true
  - query: d_separated(Leaving, SeeSmoke)
    expect: false
  - query: d_separated(Tampering, Fire)
    expect: true
  - query: d_separated(Tampering, Fire | Alarm)
    expect: false
  - query: d_separated(Tampering, SeeSmoke | Report)
    expect: false
  - query: markov_blanket(Fire)
    expect: [Alarm, Smoke, Tampering]
  - query: parameters()
    expect: {joint: 127, tables: 14}
