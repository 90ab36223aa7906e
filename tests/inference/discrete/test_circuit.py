"""The circuit against a sum over all joint states."""

from itertools import product
from math import prod

import numpy as np
import pytest

from exactbayes.errors import LimitError
from exactbayes.inference.discrete.circuit import ROOT, Circuit, circuit_plan, recentred
from exactbayes.inference.factors.rounding import in_range


def compiled(scopes, sizes, support=None, *, recentre=False):
    plan = circuit_plan(scopes, sizes, 2**30)
    return Circuit(scopes, sizes, recentred(plan) if recentre else plan, support)


def listed(scopes, sizes, entries, seen):
    """The sum, and its derivative in each entry."""
    starts = np.cumsum([0, *(prod(sizes[axis] for axis in scope) for scope in scopes)])
    whole, derivatives = 0, [0] * len(entries)
    for world in product(*(range(size) if state < 0 else [state] for size, state in zip(sizes, seen, strict=True))):
        places = [
            start + (np.ravel_multi_index([world[a] for a in scope], [sizes[a] for a in scope]) if scope else 0)
            for start, scope in zip(starts, scopes, strict=False)
        ]
        whole += prod(entries[place] for place in places)
        for place in places:
            derivatives[place] += prod(entries[other] for other in places if other != place)
    return whole, derivatives


@pytest.mark.parametrize("seed", range(40))
def test_values_and_derivatives_match_a_listing(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 4, 5).tolist()
    scopes = [tuple(random.permutation(5)[: random.integers(4)].tolist()) for _ in range(random.integers(1, 6))]
    entries = random.integers(0, 5, sum(prod(sizes[axis] for axis in scope) for scope in scopes))
    states = np.array([[random.integers(-size, size) for size in sizes] for _ in range(3)]).clip(-1)
    support = entries > 0 if seed % 2 else np.ones(len(entries), bool)
    circuit = compiled(scopes, sizes, support, recentre=seed % 4 < 2)
    indicators = circuit.indicators_of(states)
    batch = circuit.forward(entries.astype(float), indicators)
    for row, seen in enumerate(states):
        whole, derivatives = listed(scopes, sizes, entries.tolist(), seen)
        passes = [(batch[:, row], circuit.backward(batch)[:, row])]
        for kind in (float, object):
            values = circuit.forward(entries.astype(kind), indicators[:, row])
            passes.append((values, circuit.backward(values)))
        for values, found in passes:
            assert values[ROOT] == whole
            assert found[circuit.entries].tolist() == (derivatives * support).tolist()
            for axis in range(len(sizes)):
                own = circuit.indicators[circuit.starts[axis] : circuit.starts[axis + 1]]
                assert circuit.backward(values, axis=axis)[own].tolist() == found[own].tolist()


def test_a_recentred_chain_has_about_half_the_levels():
    scopes = [(axis, axis + 1) for axis in range(39)]
    assert compiled(scopes, [2] * 40, recentre=True).depth <= compiled(scopes, [2] * 40).depth // 2 + 2


def test_a_row_that_underflows_is_out_of_range():
    circuit = compiled([(axis,) for axis in range(8)], [2] * 8)
    values = circuit.forward(np.array([1e-60, 1.0] * 8), circuit.indicators_of(np.array([[0] * 8, [1] * 8])))
    assert list(map(in_range, values.T)) == [False, True]


def test_a_circuit_past_the_memory_limit_is_refused():
    with pytest.raises(LimitError, match="memory"):
        circuit_plan([(a, b) for a in range(20) for b in range(a)], [2] * 20, 2**20)
