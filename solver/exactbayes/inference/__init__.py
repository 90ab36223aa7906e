"""Inference: the sums and integrals of a model under evidence.

`Conditioned` takes each request to an `engine`. The general one is `variable_elimination`: `lowering`
turns the model into `factors`, which `discrete` sums and `symbolic` integrates. `derivation` does the same work one
step at a time, for the `records` from which the steps are written.

`independent_parts` divides the evidence first, so that each part goes to the engine that suits it.

A finite network that is asked again goes to `compiled_network`, which keeps its `network_tables` and a circuit.

`many_hypotheses` eliminates once for a whole grid, and averages over its `hypothesis_mixture`. `predicted_counts` and
`grid_comparisons` compare what is predicted from grids, or lies on them.

Many elements of a series share one pass: `finite_series` and `kalman`, in the order that `series_pass` gives.
"""
