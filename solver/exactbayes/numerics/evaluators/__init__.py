"""Numerical evaluation of kernels.

`program` compiles kernels into a graph of `nodes`, and `squares` does so with the squares completed. Each evaluator
interprets that graph in one arithmetic:

- `vectorised`: `floats` at many points, and `whole_numbers` where the points are counts;
- `enclosures`: balls at a point, and `interval_derivatives` over an interval;
- `box_evaluator`: `box_enclosures` in `intervals` of floats, over many `boxes`;
- `asymptotics`: `expansions` towards infinity.

A log-likelihood is one node over its `data_rows`. Floats sum it along an axis, and boxes take the rows in bins.
"""
