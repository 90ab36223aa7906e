"""Regressions and hierarchies with no closed form, in floats, with all their rows or groups evaluated at once.

- `stacks` gathers the CPDs that have one form.
- `model_layout` finds the coefficients or hyperparameters of a model, and its groups, once `centring` has read any
  non-centred form.
- `groups` and `conjugate_groups` integrate each group out.
- `surveys`, `spread_scan` and `variance_components` show where the posterior of the rest has its mass.
- `warps` make a regression nearly Normal where its priors have kinks or ends.
- `node_posterior` lays weighted nodes over that posterior, and gives the values of formulas at them.
- `growth` tells which means exist, and `rankings` reads formulas that compare groups.
- `node_engine` finds whether a model is of this kind, has `node_requests` answer, and leaves a `node_record`.
"""
