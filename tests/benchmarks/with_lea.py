"""Lea, in fractions."""

from fractions import Fraction
from functools import partial
from itertools import product

import lea


def posteriors(network, queries):
    lea.set_prob_type("r")
    variables = {}
    for name, (states, parents, weights) in network.items():
        rows = [
            lea.pmf({state: Fraction(weight, sum(row)) for state, weight in zip(states, row, strict=True) if weight})
            for row in weights.reshape(-1, len(states)).tolist()
        ]
        table = dict(zip(product(*(network[parent][0] for parent in parents)), rows, strict=True))
        variables[name] = lea.joint(*(variables[parent] for parent in parents)).switch(table) if parents else rows[0]

    def answer(target, evidence):
        found = variables[target].given(*(variables[name] == state for name, state in evidence.items())).pmf_dict()
        return lambda: [Fraction(found.get(state, 0)) for state in network[target][0]]

    return (partial(answer, *query) for query in queries)
