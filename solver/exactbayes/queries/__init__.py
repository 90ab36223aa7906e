"""What each query means.

`reading` turns text into a formula of queries, by the entries of `query_catalogue`, and `evaluation` answers it. Each
kind of query is a function of a `Conditioned` model, in the file of its topic, and gives a scalar or one of `results`.
Assumptions and notes go to the log of the run, and `evaluation.solve` returns them with the result.

Queries that are asked together share work: `one_pass` and `stand_ins` along a series, and `rounded` in a circuit.
`textbook_policy` is the way in which the solver runs when the steps are wanted.
"""
