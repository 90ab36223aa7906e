"""Numerical integrals and sums. `methods` chooses among them.

- One variable, proved: `univariate` runs `adaptive` quadrature with `gauss_rules`.
- Two or three reals, estimated: `cubature`, by `cell_decomposition`, `change_of_variables` and the `trapezoid` rule.
- A count with other variables: `nested_sums`, and `lattice_sums` if all are counts.
- A density that many queries share: `node_sums` refines sums over `node_rules`, which are the lattices of `trapezoid`,
  or samples with their `proposals` and `control_variates`. A CDF comes from `slices` or from a `cosine_series`.
  `shared_nodes` lays lattices over the peaks of a cubature.
- What is estimated rests on a `covering` of the domain, which shows that nothing was missed.
"""
