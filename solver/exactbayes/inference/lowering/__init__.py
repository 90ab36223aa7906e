"""Lowering: from a model, its evidence and a question to the factors whose product is the joint probability.

`lowering` prunes the model and gathers the factors:

- `cpd_factors` makes those of one variable, from its values on a grid (`grid_factors`) or one formula in `slots`,
  which `ball_arrays` evaluates;
- `plates` makes one factor of many like observations, through their `sufficient_statistics` or in floats
  (`grid_likelihoods`, `log_likelihoods`), and `iid_draws` takes past draws, of which many are a plate too;
- `switchpoints` makes that of data whose law changes at unknown places;
- `pool_factors` counts exchangeable draws together;
- `coupled_factors` takes joint densities, and the cycles and endless chains that are unrolled into a `trellis`.
"""
