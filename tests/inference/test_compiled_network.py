"""A network that is asked again gives the answers of one that is asked for the first time."""

from fractions import Fraction
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactbayes as eb
from exactbayes.errors import ImpossibleError
from exactbayes.inference.discrete.circuit import Circuit
from exactbayes.inference.network_tables import NetworkTables
from exactbayes.model.variable import ancestors
from tests.enumerator import joint, merged, models, spelt

CHAIN = {"variables": {"a": "Bernoulli(1/3)", "b": "Bernoulli(0.9 if a else 0)", "c": "Bernoulli(0.7 if b else 0.2)"}}


def asked_before(spec):
    problem = eb.load(spec)
    problem.ask("evidence()")
    return problem


def backward_passes(work):
    with mock.patch.object(Circuit, "backward", autospec=True, side_effect=Circuit.backward) as backward:
        work()
    return backward.call_count


@settings(max_examples=60)
@given(models(), st.data())
def test_posteriors_match_enumeration(nodes, data):
    problem, worlds = asked_before({"variables": {node.name: node.spec for node in nodes}}), joint(nodes)
    for _ in range(2):
        truth, _ = data.draw(st.sampled_from(worlds))
        seen = {node.name: truth[node.name] for node in data.draw(st.lists(st.sampled_from(nodes[1:]), max_size=2))}
        observe = {name: spelt(value) for name, value in seen.items()}
        for answer in problem.solve(observe, numeric=True):
            [name] = answer.result.columns
            law = merged((spelt(world[name]), weight) for world, weight in worlds if seen.items() <= world.items())
            expected = {state: Fraction(law[state]) / sum(law.values()) for state in answer.value}
            assert answer.value == pytest.approx(expected, rel=1e-9, abs=0)
            assert problem.ask(answer.query, observe).value == expected
            state = next(iter(expected))
            chance = problem.ask(f"P({name} = {state})", observe, numeric=True).value
            assert chance == pytest.approx(expected[state], rel=1e-9, abs=0)


def test_only_a_later_query_runs_the_circuit():
    problem = eb.load(CHAIN)
    assert backward_passes(lambda: problem.solve({"c": True}, numeric=True)) == 0
    assert backward_passes(lambda: problem.solve({"c": True}, numeric=True)) == 1
    assert backward_passes(lambda: problem.ask("P(a | do(b))", numeric=True)) == 0
    assert backward_passes(lambda: problem.solve({"c": True}, numeric=True, max_memory=1000)) == 0


@pytest.mark.parametrize("digits", [6, 12, 40])
@pytest.mark.parametrize("format", ["text", "json", "csv"])
def test_a_later_answer_reads_as_the_first(digits, format):
    first, later = (
        each.solve({"c": True}, numeric=True, digits=digits) for each in (eb.load(CHAIN), asked_before(CHAIN))
    )
    assert later.render(format, steps=format == "text") == first.render(format, steps=format == "text")


@pytest.mark.parametrize("query", ["posterior(a)", "posterior(`b`)"])
@pytest.mark.parametrize("format", ["text", "json"])
def test_a_later_exact_posterior_reads_as_that_of_a_spec(query, format):
    first = eb.load(CHAIN | {"ask": query}).solve({"b": True})
    later = asked_before(CHAIN).ask(query, {"b": True})
    assert later.render(format, steps=True) == first.render(format, steps=True)


@pytest.mark.parametrize("numeric", [False, True])
def test_evidence_far_from_the_question_must_be_possible(numeric):
    """Each finding alone is possible, and the network is too large for a circuit."""
    others = {"x[i in 1..200]": "Bernoulli(1/2)", "d": "Bernoulli(0 if a else 1/2)"}
    problem = asked_before({"variables": CHAIN["variables"] | others})
    assert problem.ask("posterior(`x[1]`)", {"b": True, "d": False}, numeric=numeric).value["true"] == 1 / 2
    with pytest.raises(ImpossibleError, match="d = true"):
        problem.ask("posterior(`x[1]`)", {"b": True, "d": True}, numeric=numeric)


def test_the_tables_leave_out_dead_states_and_what_a_question_does_not_reach():
    spec = {"a": {"u": 0.5, "v": 0, "w": 0.5}, "b": "Bernoulli(0.9 if a = u else 0)", "c": "Bernoulli(0.7 if b else 0)"}
    a, b, c = eb.load({"variables": spec}).statement.base.model.variables.values()
    tables = NetworkTables.of(ancestors([c]))
    assert tables.positions[a] == {"u": 0, "w": 1}
    assert tables.requisite(c, {b: tables.positions[b][True]}) == [tables.factors[c]]


@pytest.mark.parametrize("numeric", [False, True])
def test_impossible_evidence_is_named(numeric):
    with pytest.raises(ImpossibleError, match="a = false"):
        asked_before(CHAIN).ask("posterior(c)", {"a": False, "b": True}, numeric=numeric)


def test_evidence_too_rare_for_floats_is_still_answered():
    findings = {f"f{place}": "Bernoulli(2e-30 if a else 1e-30)" for place in range(20)}
    problem = asked_before({"variables": {"a": "Bernoulli(1/2)", **findings}})
    found = problem.ask("posterior(a)", dict.fromkeys(findings, True), numeric=True).value
    assert found["false"] == pytest.approx(1 / (2**20 + 1))
