"""The pieces of the solver's textbook run, each of which leaves a record that the steps are written from.

`factor_graph` prunes a model and gathers its factors. `bayes_updates` applies Bayes' theorem to the unknowns behind the
data, and `linear_models` completes the square where they are Normal. `stepwise` has the two eliminations remove the
other variables one at a time, and `density_shapes` has the total and the slope of what is left.
`queries.textbook_policy` puts these together. Along a simple chain, `recursions` takes their place.
"""
