"""Random small models, each as a spec and as plain Python, and the obvious way to answer them: list the joint."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from math import comb, prod

from hypothesis import strategies as st

chances = st.sampled_from([Fraction(k, 12) for k in range(13)] + [Fraction(1, 10), Fraction(3, 7)])


@dataclass
class Node:
    """`law(world)` gives each value's probability, where `world` has the values of the earlier nodes."""

    name: str
    values: list
    spec: object
    law: object
    parents: tuple = ()

    def __repr__(self):
        return f"{self.name}: {self.spec}"


def spelt(value):
    return str(value).lower() if isinstance(value, bool) else str(value)


def bernoulli(p):
    return {True: p, False: 1 - p}


def merged(pairs):
    law = Counter()
    for value, chance in pairs:
        law[value] += chance
    return law


@st.composite
def distributions(draw, values):
    weights = draw(st.lists(st.integers(0, 4), min_size=len(values), max_size=len(values)).filter(any))
    return {value: Fraction(weight, sum(weights)) for value, weight in zip(values, weights, strict=True)}


@st.composite
def events(draw, nodes):
    """The text of an event, its test, and the nodes that it mentions."""
    node = draw(st.sampled_from(nodes))
    value = draw(st.sampled_from(node.values))
    if isinstance(value, int) and not isinstance(value, bool) and draw(st.booleans()):
        return f"{node.name} <= {value}", lambda world: world[node.name] <= value, (node.name,)
    return f"{node.name} = {spelt(value)}", lambda world: world[node.name] == value, (node.name,)


@st.composite
def compound_events(draw, nodes):
    (left, holds_left, a), (right, holds_right, b) = draw(events(nodes)), draw(events(nodes))
    if draw(st.booleans()):
        return f"{left} or not {right}", lambda world: holds_left(world) or not holds_right(world), a + b
    return f"{left} and {right}", lambda world: holds_left(world) and holds_right(world), a + b


@st.composite
def listed(draw, name, _):
    values = draw(st.sampled_from([["a", "b", "c"], [0, 1, 3], [True, False], [2, 5]]))
    law = draw(distributions(values))
    return Node(name, values, {spelt(value): str(chance) for value, chance in law.items()}, lambda _: law)


@st.composite
def tabled(draw, name, nodes):
    parents = draw(st.lists(st.sampled_from(nodes), min_size=1, max_size=2, unique_by=id))
    values = ["u", "v", "w"]
    fallback = draw(distributions(values))
    keys = draw(st.lists(st.sampled_from(list(product(*(each.values for each in parents)))), max_size=4, unique=True))
    rows = {key: draw(distributions(values)) for key in keys}
    table = {", ".join(map(spelt, key)): [str(chance) for chance in row.values()] for key, row in rows.items()}
    table["else"] = {value: str(chance) for value, chance in fallback.items() if chance}
    names = tuple(each.name for each in parents)
    spec = {"values": values, "given": list(names), "table": table}
    return Node(name, values, spec, lambda world: rows.get(tuple(world[each] for each in names), fallback), names)


@st.composite
def branching(draw, name, nodes):
    (text, holds, parents), p, q = draw(compound_events(nodes)), draw(chances), draw(chances)
    return Node(
        name, [True, False], f"Bernoulli({p} if {text} else {q})", lambda w: bernoulli(p if holds(w) else q), parents
    )


@st.composite
def mixed_families(draw, name, nodes):
    (text, holds, parents), p = draw(events(nodes)), draw(chances)

    def law(world):
        if holds(world):
            return {k: comb(2, k) * p**k * (1 - p) ** (2 - k) for k in range(3)}
        return merged((die + coin, bernoulli(p)[bool(coin)] / 2) for die in (1, 2) for coin in (0, 1))

    spec = f"Binomial(2, {p}) if {text} else DiscreteUniform(1, 2) + Bernoulli({p})"
    return Node(name, [0, 1, 2, 3], spec, law, parents)


@st.composite
def formula(draw, name, nodes):
    (left, holds_left, a), (right, holds_right, b) = draw(events(nodes)), draw(events(nodes))
    spec = f"({left}) + 2 * ({right}) if Bernoulli(1) else DiscreteUniform(0, 3)"
    return Node(name, [0, 1, 2, 3], spec, lambda world: {holds_left(world) + 2 * holds_right(world): 1}, a + b)


@st.composite
def weighted(draw, name, nodes):
    text, holds, parents = draw(events(nodes))

    def law(world):
        weights = {value: Fraction(value if holds(world) else 1, value + 1) for value in (1, 2, 3)}
        return {value: weight / sum(weights.values()) for value, weight in weights.items()}

    return Node(name, [1, 2, 3], {"values": "1..3", "weight": f"({name} if {text} else 1)/({name} + 1)"}, law, parents)


@st.composite
def noisy_or(draw, name, nodes):
    causes = draw(st.lists(events(nodes), min_size=1, max_size=3, unique_by=lambda event: event[0]))
    failures, leak = [draw(chances) for _ in causes], draw(chances)

    def law(world):
        return bernoulli(
            1 - (1 - leak) * prod(q for (_, holds, _), q in zip(causes, failures, strict=True) if holds(world))
        )

    gate = {"failure": {text: str(q) for (text, _, _), q in zip(causes, failures, strict=True)}, "leak": str(leak)}
    return Node(name, [True, False], {"noisy_or": gate}, law, tuple(each for cause in causes for each in cause[2]))


@st.composite
def noisy_max(draw, name, nodes):
    causes = draw(st.lists(events(nodes), min_size=1, max_size=2, unique_by=lambda event: event[0]))
    effects, leak = [draw(distributions([0, 1, 2])) for _ in causes], draw(distributions([0, 1, 2]))

    def law(world):
        active = [leak, *(effect for (_, holds, _), effect in zip(causes, effects, strict=True) if holds(world))]
        outcomes = product(*(each.items() for each in active))
        return merged((max(level for level, _ in each), prod(chance for _, chance in each)) for each in outcomes)

    def written(effect):
        return [str(chance) for chance in effect.values()]

    gate = {
        "effects": {text: written(e) for (text, _, _), e in zip(causes, effects, strict=True)},
        "leak": written(leak),
    }
    spec = {"values": [0, 1, 2], "noisy_max": gate}
    return Node(name, [0, 1, 2], spec, law, tuple(each for cause in causes for each in cause[2]))


@st.composite
def models(draw):
    kinds = [listed, tabled, branching, mixed_families, formula, weighted, noisy_or, noisy_max]
    nodes = [draw(listed("V0", []))]
    for number in range(1, draw(st.integers(2, 5))):
        nodes.append(draw(draw(st.sampled_from(kinds))(f"V{number}", nodes.copy())))
    return nodes


def joint(nodes, done=None):
    """Every world with its probability. `done` sets some nodes outright."""
    worlds = [({}, Fraction(1))]
    for node in nodes:
        worlds = [
            ({**world, node.name: value}, weight * chance)
            for world, weight in worlds
            for value, chance in ({done[node.name]: 1} if done and node.name in done else node.law(world)).items()
            if chance
        ]
    return worlds
