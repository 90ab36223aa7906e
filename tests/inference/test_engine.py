"""A special engine answers the requests to which it applies."""

import pytest

import exactbayes as eb
from exactbayes.inference import engine
from exactbayes.inference.engine import Engine, JointWeights, SeparateWeights, TotalWeight, WeightedSums
from tests.inference import enumeration_engine

LAWS = {
    "die": "DiscreteUniform(1, 4)",
    "heads": "Binomial(2, die / 5)",
    "wet": "Bernoulli(0.9 if heads > 0 else 0.2)",
    "slip": "Bernoulli(0.5 if wet else 0.1)",
}
QUERIES = ["posterior(die, slip)", "P(heads = 1)", "variance(die)", "evidence()", "median(die)", "posterior(wet)"]


def answers(queries=QUERIES):
    return [each.value for each in eb.load({"variables": LAWS, "observe": {"slip": True}, "ask": queries}).solve()]


@pytest.fixture
def enter(monkeypatch):
    def with_engine(module=enumeration_engine.__name__, may_apply=True):
        monkeypatch.setattr(engine, "SPECIAL_ENGINES", [Engine(module, lambda *_: may_apply)])
        monkeypatch.setattr(enumeration_engine, "served", [])
        return enumeration_engine.served

    return with_engine


def test_a_special_engine_serves_every_kind_of_request(enter):
    queries = [*QUERIES, "posterior(die)"]
    expected, served = answers(queries), enter()
    assert answers(queries) == expected
    assert set(served) == {JointWeights, SeparateWeights, TotalWeight, WeightedSums}


def test_an_engine_that_declines_leaves_the_work_to_elimination(enter):
    expected, served = answers(["P(wet | do(heads = 0))"]), enter()
    assert answers(["P(wet | do(heads = 0))"]) == expected
    assert served == []


def test_an_engine_is_imported_only_when_it_may_apply(enter):
    expected = answers()
    enter("no.such.module", may_apply=False)
    assert answers() == expected


def test_impossible_evidence_is_named_whichever_engine_finds_it(enter):
    served = enter()
    with pytest.raises(eb.ImpossibleError, match="cannot hold together"):
        eb.load({"variables": {"a": "Bernoulli(0.5)", "b": "not a", "c": "Bernoulli(0.5)"}}).ask("P(c | a, b)")
    assert served
