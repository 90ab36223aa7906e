"""Hidden chains with unknown parameters. A forward pass gives their likelihood, in floats, at many values at once.

- `hidden_chain` says what such a model must provide, and `hidden_markov` and `state_space` are the two kinds.
- `shared_cpds` evaluates the CPDs of a hidden Markov model.
- `chain_posterior` covers the parameters with boxes and sums over weighted nodes, as `multilevel` does.
- `chain_grid` takes finite parameters cell by cell.
- `chain_engine` answers requests.
"""
