"""Networks with zeros, dead states and tiny chances, asked many times, against a forward sum over `Fraction`s."""

from collections import Counter
from contextlib import ExitStack
from fractions import Fraction
from itertools import product
from random import Random
from unittest import mock

import pytest

import exactbayes as eb
from exactbayes.errors import ImpossibleError
from exactbayes.inference.compiled_network import CompiledNetwork
from exactbayes.inference.discrete import contraction

_REACH = 5
"""How far before a variable its parents may lie, which keeps the oracle's tables small."""


def network(random):
    """For each variable, its parents and the chances of its states in each row."""
    weights = random.choice([[1, 2, 7], [0, 1, 2, 7], [0, 0, 0, 1, 3], [0, 1, 5, 10**9], [0, 1, 1, 10**40]])
    sizes, nodes = [], []
    for place in range(random.randint(2, 30)):
        earlier = range(max(place - _REACH, 0), place)
        parents = random.sample(earlier, min(len(earlier), random.choice([0, 1, 1, 2, 3])))
        sizes.append(random.choice([1, 2, 2, 2, 3, 3, 4]))
        rows = {}
        for key in product(*(range(sizes[parent]) for parent in parents)):
            row = random.choices(weights, k=sizes[-1])
            row[0] += not any(row)
            rows[key] = [Fraction(each, sum(row)) for each in row]
        nodes.append((parents, rows))
    return sizes, nodes


def spec_of(sizes, nodes):
    variables = {}
    for place, (parents, rows) in enumerate(nodes):
        states = [f"s{state}" for state in range(sizes[place])]
        if parents:
            table = {", ".join(f"s{state}" for state in key): list(map(str, row)) for key, row in rows.items()}
            variables[f"v{place}"] = {"values": states, "given": [f"v{each}" for each in parents], "table": table}
        else:
            variables[f"v{place}"] = dict(zip(states, map(str, rows[()]), strict=True))
    return {"variables": variables}


def weights_of(nodes, asked, seen):
    """Each world keeps only the variables that are still needed."""
    worlds = {(): Fraction(1)}
    for place, (parents, rows) in enumerate(nodes):
        needed = {asked}.union(*(later for later, _ in nodes[place + 1 :]))
        following = Counter()
        for world, weight in worlds.items():
            for state, chance in enumerate(rows[tuple(dict(world)[parent] for parent in parents)]):
                if chance and seen.get(place, state) == state:
                    following[tuple(each for each in (*world, (place, state)) if each[0] in needed)] += weight * chance
        worlds = following
    return {f"s{state}": weight for [(_, state)], weight in worlds.items()}


def trial(seed):
    random = Random(seed)
    sizes, nodes = network(random)
    problem = eb.load(spec_of(sizes, nodes))
    world = []
    for parents, rows in nodes:
        row = rows[tuple(world[parent] for parent in parents)]
        world.append(random.choice([state for state, chance in enumerate(row) if chance]))
    for _ in range(8):
        asked = random.randrange(len(nodes))
        places = random.sample(range(len(nodes)), random.randint(0, len(nodes) // 2))
        seen = {place: world[place] if random.random() < 0.9 else random.randrange(sizes[place]) for place in places}
        with ExitStack() as patches:
            if random.random() < 0.6:
                patches.enter_context(mock.patch.object(CompiledNetwork, "is_quicker", return_value=False))
            if random.random() < 0.2:
                patches.enter_context(mock.patch.object(contraction, "_QUICK_FACTORS", 0))
            observe = {f"v{place}": f"s{state}" for place, state in seen.items()}
            compare(problem, f"v{asked}", observe, weights_of(nodes, asked, seen))
    return "right"


def compare(problem, name, observe, weights):
    for numeric in (False, True):
        if not weights:
            for query in (f"posterior({name})", f"mean({name} = s0)"):
                with pytest.raises(ImpossibleError):
                    problem.ask(query, observe, numeric=numeric)
            continue
        found = problem.ask(f"posterior({name})", observe, numeric=numeric).value
        expected = {state: weights.get(state, 0) / sum(weights.values()) for state in found}
        chance = problem.ask(f"P({name} = s0)", observe, numeric=numeric).value
        assert sum(expected.values()) == 1
        assert found == (pytest.approx(expected, rel=1e-9, abs=0) if numeric else expected)
        assert chance == (pytest.approx(expected["s0"], rel=1e-9, abs=0) if numeric else expected["s0"])


@pytest.mark.parametrize("seed", range(12))
def test_later_posteriors_match_a_forward_sum(seed):
    assert trial(seed) == "right"
