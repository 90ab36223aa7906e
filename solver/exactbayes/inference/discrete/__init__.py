"""Variable elimination over finite factors: a plan, and then its execution.

A `Plan` says which factors to join, and one loop, `Plan.run`, carries it out in an `Arithmetic`: integers, fractions,
formulas, balls or floats. Four planners feed it:

- `quick_plan`, for small problems, makes one greedy pass;
- `cost` tries several orders on a pruned `Joint`, and predicts their time and memory, to which `slicing` then keeps;
- `forward` takes the factors of a series in their order;
- `textbook` takes one variable at a time, for the worked steps, policies and random draws.

`contraction` has the entry points for sums, and leaves the large ones to `sum_product`. `max_product` finds the most
probable states, and `case_batches` answers many rows of evidence. `circuit` flattens a plan once, for a sum that is
wanted again or differentiated.
"""

from exactbayes.inference.discrete.contraction import contract, marginals

__all__ = ["contract", "marginals"]
