"""Models made from tables, and changed by interventions, against sums over every joint state."""

import json
from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import numpy as np
import pytest
from flint import fmpq

import exactbayes as eb
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.validity import check_laws
from exactbayes.language.formula.located_text import Text
from exactbayes.language.networks.network import Cpt, NetworkNode
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Observation
from exactbayes.model.model import Model
from exactbayes.queries.query import Question
from exactbayes.queries.reading import read_query
from exactbayes.report.answering import entry_for
from exactbayes.runtime import Settings

STATES = ("low", "high")


def node(name, parents, weights, states=STATES):
    return NetworkNode(name, states, tuple(parents), Cpt(np.array(weights)))


def random_nodes(random):
    nodes = []
    for name in "abcde":
        parents = [each.name for each in nodes if random.random() < 0.5]
        weights = [random.randint(1, 9) for _ in range(2 ** (len(parents) + 1))]
        nodes.append(node(name, parents, np.reshape(weights, [2] * (len(parents) + 1))))
    return random.sample(nodes, len(nodes))


def enumerated(nodes, asked, seen, cut=()):
    """P(asked = high | seen = high), by the truncated product in which `cut` is set high."""
    totals = [0, 0]
    for places in product((0, 1), repeat=len(nodes)):
        world = dict(zip((each.name for each in nodes), places, strict=True))
        rows = {each.name: each.cpd.weights[tuple(world[name] for name in each.parents)].tolist() for each in nodes}
        if all(world[name] for name in (seen, *cut)):
            chances = (Fraction(row[world[name]], sum(row)) for name, row in rows.items() if name not in cut)
            totals[world[asked]] += prod(chances)
    return totals[1] / sum(totals)


def answer(model, query):
    conditioned, text = Conditioned.on(model, model.evidence, Settings(), VariableFactory()), Text.alone(query, "query")
    entry = entry_for(conditioned, Question(text, read_query(text, model, conditioned.factory)))
    return entry.result.value


def model_of(variables, **sections):
    return eb.load({"variables": variables, **sections}).statement.base.model


@pytest.mark.parametrize("seed", range(10))
def test_a_model_from_tables_and_an_intervention_on_it(seed):
    random = Random(seed)
    nodes = random_nodes(random)
    asked, seen, cut = random.sample("abcde", 3)
    model, query = Model.from_cpds(nodes), f"P({asked} = high | {seen} = high)"
    after = model.intervene({model.variables[cut]: "high"})
    assert list(model.variables) == [each.name for each in nodes]
    assert answer(after, query) == enumerated(nodes, asked, seen, [cut])
    assert answer(model, query) == enumerated(nodes, asked, seen)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([], "no nodes"),
        ([node("a", "b", [[1, 1], [1, 1]])], "is not declared"),
        ([node("a", "", [1, 1]), node("b", "aa", np.ones((2, 2, 2), int))], "has the parent `a` twice"),
        ([node("a", "", [1, 1, 1])], "has the shape"),
        ([node("a", "", [0, 0])], "not all 0"),
        ([node("a", "", [2, -1])], "none negative"),
        ([node("a", "", [0.5, 0.5])], "whole numbers"),
        ([node("a", "", [1, 1], ("x", "x"))], "has the state `x` twice"),
        ([node("a", "", [1, 1])] * 2, "declared twice"),
        ([node("a", "b", [[1, 1], [1, 1]]), node("b", "a", [[1, 1], [1, 1]])], "form a cycle"),
    ],
)
def test_tables_that_make_no_network_are_refused(nodes, words):
    with pytest.raises(eb.InputError, match=words):
        Model.from_cpds(nodes)


@pytest.mark.parametrize(
    ("variable", "seen", "mean"),
    [
        ({"y[i in 1..3]": "Bernoulli(p)"}, "out", Fraction(3, 5)),
        ({"y[i in 1..2]": "Bernoulli(p)"}, "out[1..2]", Fraction(1, 2)),
        ({"y": "Bernoulli(p)"}, "out", Fraction(3, 5)),
        ({"y": {"out": "p", "in": "1 - p"}}, "out", Fraction(2, 3)),
    ],
)
def test_a_name_in_quotes_is_a_list_unless_it_is_a_state(variable, seen, mean):
    variables = {"p": "Beta(1, 1)", **variable}
    spec = {"constants": {"out": [1, 0, 1]}, "variables": variables, "observe": {"y": seen}}
    assert eb.loads(json.dumps(spec)).ask("mean(p)").value == mean


def test_the_two_worlds_share_their_noise():
    """Pearl's firing squad: the prisoner is dead. Would he be, had rifleman A not fired?"""
    model = model_of(
        {"order": "Bernoulli(1/2)", "nerves": "Bernoulli(1/10)", "A": "order or nerves", "dead": "A or order"}
    )
    factual = model.variables
    after = model.intervene({factual["A"]: False})
    assert [name for name, each in after.variables.items() if each is factual[name]] == ["order", "nerves"]
    assert after.variables["A"].parents == ()
    seen = Observation("dead", None, factual["dead"], True)
    dead, alive = Conditioned(model, (seen,), Settings()).weights([after.twins[factual["dead"]]])
    assert dead == 10 * alive


def test_evidence_follows_an_intervention_but_past_draws_do_not():
    variables = {"p": "Beta(1, 1)", "c": "Bernoulli(1/2)", "x": "Bernoulli(p if c else p/2)", "y": "Bernoulli(p * c)"}
    sections = {"observe": {"x": [True, True, False]}, "condition": "y or not c"}
    model = model_of(variables, **sections)
    after = model.intervene({model.variables["c"]: True})
    problem = eb.load({"variables": variables, **sections})
    assert answer(after, "mean(p)") == problem.ask("mean(p | do(c))").value != problem.ask("mean(p)").value


def test_the_draws_in_a_list_of_formulas_are_copied_too():
    variables = {"p": {"values": ["1/4", "3/4"]}, "q": "Beta(1, 1)", "v": "[Bernoulli(p * q), Bernoulli(p)]"}
    model = model_of(variables)
    assert answer(model.intervene({model.variables["p"]: fmpq(1, 4)}), "P(v[2])") == Fraction(1, 4)


def test_an_intervention_can_open_a_faulty_branch():
    model = model_of({"c": "Bernoulli(0)", "t": "Uniform(0, 1)", "x": "Bernoulli(t + c)"})
    assert check_laws(model.intervene({model.variables["t"]: None}).faulty) == []
    with pytest.raises(eb.InputError, match="is invalid"):
        check_laws(model.intervene({model.variables["c"]: True, model.variables["t"]: None}).faulty)


def test_a_value_outside_the_domain_is_refused():
    model = model_of({"n": {"values": [4, 6]}, "k": "Binomial(n, 1/2)"})
    with pytest.raises(eb.InputError, match="does not provide for `n = 10`"):
        model.intervene({model.variables["n"]: 10})
