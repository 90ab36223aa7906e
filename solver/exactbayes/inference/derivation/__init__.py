"""The pieces of the solver's textbook run, each of which leaves a record that the steps are written from.

`factor_graph` prunes a model and gathers its factors, and `gate_tables` writes out a gate. `bayes_updates` applies
Bayes' theorem to the unknowns behind the data: in a `weight_table` where they are finite, and by `linear_models` where
they are Normal. `stepwise` has the two eliminations remove the other variables one at a time, and `density_shapes` has
the total and the slope of what is left.
`queries.textbook_policy` puts these together. Along a simple chain, `recursions` takes their place.
"""
