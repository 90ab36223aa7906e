"""Formulas of arms: real unknowns that are independent under the evidence, as in an A/B test.

`independence` finds the arms and their posteriors, after `dirichlet_shares` has put arms in place of the shares of a
Dirichlet. `read_once` rewrites a formula so that each stands in it once, and `composition` makes that a random variable
of `numerics.random_variables`. `arm_engine` answers probabilities and moments in this way, where `closed_form_sizes`
predicts that elimination would not. Vast counts keep their `exact_moments`.

A prediction from many hypotheses is an arm too (`mixture_arms`). Two that share theirs are `paired_predictions`.
"""
