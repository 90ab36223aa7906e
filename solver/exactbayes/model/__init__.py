"""The model: a Bayesian network of variables, each with a CPD and a domain, and the evidence on them.

`model`, `variable`, `cpds` and `evidence` hold the data, and `families/` the parametric distributions. `divorcing`
makes variables, with the `domains` and `undefined_regions` that it finds by evaluating formulas on a `state_grid`.
`check_proofs` spares that where a CPD is plainly valid. `pools/` counts exchangeable draws.
`build/` makes a model from a spec, `learning/` fits its tables to data, and `dag` answers questions of structure.
"""
