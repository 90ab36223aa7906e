# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Bike or bus?
description: A naive Bayes classifier is fitted to ten made-up mornings, with 1 added to each count.
learn:
  from: commute.csv
  naive_bayes: travel
ask:
  - query: P(travel = bike | sky = sun, wind = windy)
    expect: 7/11
  - query: posterior(travel | sky = rain, wind = calm)
    expect: {bike: 21/37, bus: 16/37}
