from fractions import Fraction
from math import prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactbayes as eb
from tests.enumerator import chances, compound_events, joint, merged, models, spelt


@st.composite
def problems(draw):
    """A model, its spec with evidence of every finite kind, and the weight that the evidence gives to a world."""
    nodes = draw(models())
    spec = {"variables": {node.name: node.spec for node in draw(st.permutations(nodes))}, "observe": {}}
    factors = []
    for node in draw(st.lists(st.sampled_from(nodes), max_size=3, unique_by=id)):
        kind = draw(st.sampled_from(["value", "soft", *(["draws"] if node.parents else [])]))
        values = draw(st.lists(st.sampled_from(node.values), min_size=1, max_size=3))
        if kind == "value":
            spec["observe"][node.name] = values[0]
            factors.append(lambda world, node=node, value=values[0]: world[node.name] == value)
        elif kind == "draws":
            spec["observe"][node.name] = values
            factors.append(
                lambda world, node=node, values=values: prod(node.law(world).get(each, 0) for each in values)
            )
        else:
            likelihood = {value: draw(chances) for value in node.values}
            spec["observe"][node.name] = {"likelihood": likelihood}
            factors.append(lambda world, node=node, likelihood=likelihood: likelihood[world[node.name]])
    if draw(st.booleans()):
        spec["condition"], holds, _ = draw(compound_events(nodes))
        factors.append(holds)
    return nodes, spec, lambda world: prod(factor(world) for factor in factors)


def posterior(worlds, weight, of):
    law = merged((of(world), chance * weight(world)) for world, chance in worlds)
    whole = sum(law.values())
    return {value: chance / whole for value, chance in law.items() if chance} if whole else None


def possible_rows(answer):
    return {row: chance for row, chance in answer.value.items() if chance}


@settings(max_examples=150)
@given(problems(), st.data())
def test_every_query_agrees_with_the_listed_joint(problem, data):
    nodes, spec, weight = problem
    worlds, loaded = joint(nodes), eb.load(spec)
    first, second = data.draw(st.permutations(nodes))[:2]
    pair = posterior(worlds, weight, lambda world: f"{spelt(world[first.name])}, {spelt(world[second.name])}")
    if pair is None:
        with pytest.raises(eb.ImpossibleError):
            loaded.ask(f"posterior({first.name})")
        return
    assert possible_rows(loaded.ask(f"posterior({first.name}, {second.name})")) == pair
    assert loaded.ask("evidence()").value == sum(chance * weight(world) for world, chance in worlds)
    text, holds, _ = data.draw(compound_events(nodes))
    assert loaded.ask(f"P({text})").value == posterior(worlds, weight, holds).get(True, 0)
    ties = {", ".join(tie.values()) for tie in loaded.ask(f"mode({first.name}, {second.name})").value}
    assert ties == {row for row, chance in pair.items() if chance == max(pair.values())}
    if not isinstance(first.values[0], str):
        law = posterior(worlds, weight, lambda world: world[first.name])
        mean = sum(value * chance for value, chance in law.items())
        assert loaded.ask(f"mean({first.name})").value == mean
        assert loaded.ask(f"variance({first.name})").value == sum((value - mean) ** 2 * p for value, p in law.items())
        median = min(x for x in law if sum(p for value, p in law.items() if value <= x) >= Fraction(1, 2))
        assert loaded.ask(f"median({first.name})").value == median


@given(problems())
def test_shared_messages_and_proved_decimals_agree_with_the_listed_joint(problem):
    nodes, spec, weight = problem
    worlds = joint(nodes)
    if posterior(worlds, weight, lambda _: 0) is None:
        return
    loaded = eb.load({**spec, "ask": [f"posterior({node.name})" for node in nodes]})
    for node, exact, numeric in zip(nodes, loaded.solve(), loaded.solve(numeric=True, digits=10), strict=True):
        wanted = posterior(worlds, weight, lambda world, node=node: spelt(world[node.name]))
        assert possible_rows(exact) == wanted
        assert numeric.value == pytest.approx(
            {row: float(wanted.get(row, 0)) for row in exact.value}, rel=1e-10, abs=1e-40
        )


@given(models(), st.data())
def test_an_intervention_cuts_a_variable_from_its_parents(nodes, data):
    target, asked = data.draw(st.permutations(nodes))[:2]
    value = data.draw(st.sampled_from(target.values))
    loaded = eb.load({"variables": {node.name: node.spec for node in nodes}})
    wanted = posterior(joint(nodes, {target.name: value}), lambda _: 1, lambda world: spelt(world[asked.name]))
    assert possible_rows(loaded.ask(f"posterior({asked.name} | do({target.name} = {spelt(value)}))")) == wanted


@given(problems())
def test_a_named_conflict_is_impossible_and_minimal(problem):
    nodes, spec, _ = problem
    seen = {node.name: node.values[-1] for node in nodes}
    worlds = joint(nodes)

    def is_possible(names):
        return any(all(world[name] == seen[name] for name in names) for world, _ in worlds)

    if is_possible(seen):
        return
    with pytest.raises(eb.ImpossibleError) as error:
        eb.load({"variables": spec["variables"], "observe": seen}).ask("evidence()")
    named = [name for name in seen if f"`{name} = " in error.value.mistakes[0].cause]
    assert not is_possible(named)
    assert all(is_possible([other for other in named if other != name]) for name in named)
