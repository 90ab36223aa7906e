# yaml-language-server: $schema=../../schemas/spec.schema.json
title: Praise or complaint?
description: >-
  A bag of words is fitted to five made-up reviews. A word that none of them holds is skipped.
learn:
  from: reviews.tsv
  naive_bayes: tone
  text: review
  words: counts
ask:
  - query: P(tone = praise | review = 'Slow service, but lovely food')
    expect: 130321/228625
