import random
from fractions import Fraction
from itertools import product
from math import prod

import pytest

import exactbayes as eb
from exactbayes.errors import InputError, LimitError
from exactbayes.language.networks import write_network
from exactbayes.workflows.conversion import network_of

DIAGRAMS = 60
UMBRELLA = """
variables:
  Rain: Bernoulli(0.3)
  Cloud: Bernoulli(0.8 if Rain else 0.1)
  Noise: Bernoulli(0.5)
  A: Decision([take, leave], given=[Cloud, Noise])
  U: -2 if A = take else (-10 if Rain else 0)
"""


def random_diagram(rng):
    """Variables of 0 and 1, each with its parents and its chances of 1. A decision has None for those."""
    nodes = {}
    for place in range(6):
        parents = rng.sample(list(nodes), min(len(nodes), rng.randint(0, 2)))
        is_decision = sum(rows is None for _, rows in nodes.values()) < 3 and rng.random() < 0.45
        rows = None if is_decision else [Fraction(rng.randint(0, 4), 4) for _ in range(2 ** len(parents))]
        nodes[f"v{place}"] = parents[:1] if is_decision else parents, rows
    return nodes, [(rng.sample(list(nodes), 2), [rng.randint(-5, 5) for _ in range(4)]) for _ in range(3)]


def lookup(names, cells):
    index = " + ".join(["1", *(f"{2**place}*{name}" for place, name in enumerate(names))])
    return f"[{', '.join(map(str, cells))}][{index}]"


def spec_of(nodes, terms):
    variables = {
        name: f"Binomial(1, {lookup(parents, rows)})" if rows else f"Decision([0, 1], given=[{', '.join(parents)}])"
        for name, (parents, rows) in nodes.items()
    }
    return {"variables": variables | {"U": " + ".join(lookup(*term) for term in terms)}}


def memory(nodes, decision):
    above, pending = set(), [decision]
    while pending:
        above.add(name := pending.pop())
        pending += nodes[name][0]
    made = {name for name in above if nodes[name][1] is None}
    # Earlier actions follow from what was seen, so a policy gains nothing by reading them.
    return sorted({parent for name in made for parent in nodes[name][0]} - made)


def by_search(nodes, terms):
    def row(world, names):
        return sum(world[name] << place for place, name in enumerate(names))

    seen = {name: memory(nodes, name) for name, (_, rows) in nodes.items() if rows is None}
    if sum(2 ** len(names) for names in seen.values()) > 10:
        return None
    worlds = []
    for values in product((0, 1), repeat=len(nodes)):
        world = dict(zip(nodes, values, strict=True))
        chance = prod(abs(1 - world[name] - rows[row(world, up)]) for name, (up, rows) in nodes.items() if rows)
        needs = [(row(world, names), world[name]) for name, names in seen.items()]
        worlds += [(needs, chance * sum(cells[row(world, names)] for names, cells in terms))] if chance else []
    return max(
        sum(
            worth
            for needs, worth in worlds
            if all(rule[at] == act for rule, (at, act) in zip(policy, needs, strict=True))
        )
        for policy in product(*(product((0, 1), repeat=2 ** len(names)) for names in seen.values()))
    )


def test_elimination_finds_the_best_of_all_policies():
    rng, compared = random.Random(1), 0
    for _ in range(DIAGRAMS):
        nodes, terms = random_diagram(rng)
        decisions = ", ".join(name for name, (_, rows) in nodes.items() if rows is None)
        if not decisions or (right := by_search(nodes, terms)) is None:
            continue
        problem, best = eb.load(spec_of(nodes, terms)), f"best({decisions}, utility=U)"
        try:
            found = problem.ask(best)
        except LimitError as error:
            assert "see different things" in str(error)  # noqa: PT017
            continue
        assert found.result.expected.number.value == right, (nodes, terms)
        assert problem.ask(f"E(U | do({best}))").value == right, (nodes, terms)
        compared += 1
    assert compared > DIAGRAMS // 2


def test_a_policy_drops_what_does_not_matter():
    problem = eb.loads(UMBRELLA)
    answer = problem.ask("best(A, utility=U)")
    assert answer.value == {"A": {"true": ["take"], "false": ["leave"]}}
    assert "Maximise over A" in [step.title for step in answer.steps]
    assert {node.name: node.kind for node in answer.picture.nodes}.items() >= {"A": "decision", "U": "utility"}.items()
    profile = problem.ask("posterior(U | do(best(A, utility=U)))").value
    assert profile == {"-10": Fraction(3, 50), "-2": Fraction(31, 100), "0": Fraction(63, 100)}


@pytest.mark.parametrize(
    ("expect", "is_right"),
    [("{true: take, false: leave}", True), ("{A: {true: take, false: take}}", False), ("{true: take}", False)],
)
def test_a_policy_is_checked(expect, is_right):
    [mark] = eb.loads(UMBRELLA + f"ask:\n  - query: best(A, utility=U)\n    expect: {expect}\n").check()
    assert mark.is_right == is_right


@pytest.mark.parametrize("suffix", ["xdsl", "net", "xmlbif", "yaml"])
def test_an_influence_diagram_survives_a_file(suffix):
    text, _ = write_network(network_of(eb.loads(UMBRELLA).statement.base.model, "umbrella")[0], f"u.{suffix}")
    [answer] = eb.loads(text).solve()
    assert answer.value == {"A": {"true": ["take"], "false": ["leave"]}}
    assert answer.result.expected.number.value == Fraction(-61, 50)


def test_a_real_action_that_sees_a_count():
    variables = {"p": "Uniform(0, 1)", "w": "Binomial(2, p)", "d": "Decision(range=[0, 1], given=[w])"}
    answer = eb.load({"variables": variables}).ask("best(d, loss=(d - p)^2)")
    assert answer.value == {"d": {str(w): [Fraction(w + 1, 4)] for w in range(3)}}


def test_a_fixed_cost_makes_an_end_the_best():
    problem = eb.load({"variables": {"p": "Uniform(0, 1)", "d": "Decision(range=[0, 1])"}})
    assert problem.ask("best(d, loss=(d - p)^2 + (d > 0))").value == [{"d": 0}]
    assert problem.ask("best(d, loss=(d - p)^2 + (d > 0)/10)").value == [{"d": Fraction(1, 2)}]
    with pytest.raises(LimitError, match="jumps"):
        problem.ask("best(d, loss=d + (d = 0))")


def test_the_value_of_a_real_reading():
    variables = {"t": "Normal(0, sd=1)", "y": "Normal(t, sd=1)", "A": "Decision([0, 1])"}
    answer = eb.load({"variables": variables}).ask("value_of_information(y, A, utility=A*t)")
    assert float(answer.value) == pytest.approx(0.28209479)  # sqrt(1/2) times the normal density at 0


@pytest.mark.parametrize(
    ("laws", "query", "worth"),
    [
        ({"y": "0 if c else Normal(0, 1)"}, "y, A, utility=A*(2*c - 1)", "3/10"),
        ({"y": "Binomial(20, 1/2) if c else Uniform(0, 9)"}, "y, A, utility=A*(2*c - 1)", "3/10"),
        ({"y": "max(t, 0)"}, "y, A, utility=A*t", "1/2"),
        ({"y": "max(t, 0)"}, "y, A, utility=-A*t", "1/2"),
        ({"y": "min(max(t, -1), 1)"}, "y, A, utility=A*(t - 1/2)", "9/32"),
        ({"y": "min(t, 0)", "A": "Decision(range=[-2, 2])"}, "y, A, loss=(A - t)^2", "7/6"),
        ({"y": "t", "z": "t if c else Uniform(-2, 2)"}, "[y, z], A, utility=A*(2*c - 1)", "3/10"),
        ({"y": "max(t, 0)", "z": "0 if c else Uniform(0, 1)"}, "[y, z], A, utility=A*(2*c - 1)", "3/10"),
        ({"z": "t > 0", "y": "0 if z else Uniform(0, 1 if c else 4)"}, "[y, z], A, utility=A*(2*c - 1)", "1/16"),
        ({"w": "t if c else Uniform(-2, 2)"}, "t, A, utility=A*(2*c - 1) | w = 0", "3/10"),
    ],
)
def test_the_value_of_a_reading_with_masses_and_a_density(laws, query, worth):
    variables = {"c": "Bernoulli(0.3)", "t": "Uniform(-2, 2)", "A": "Decision([0, 1])"} | laws
    assert eb.load({"variables": variables}).ask(f"value_of_information({query})").value == Fraction(worth)


@pytest.mark.parametrize("event", ["y != 0", "y > 0"])
def test_a_mass_that_the_evidence_rules_out_does_not_beat_a_density(event):
    variables = {"c": "Bernoulli(0.3)", "y": "0 if c else Normal(0, 1)"}
    assert eb.load({"symbols": {"s": "real"}, "variables": variables}).ask(f"P(c | y = s, {event})").value == 0


@pytest.mark.parametrize(
    ("equation", "roots"),
    [
        ("exp(-r) = 1/2", [0.69314718]),
        ("r*exp(-r) = 1/4", [0.35740296, 2.15329236]),
        ("r*exp(-r) = 1", []),
        ("sqrt(r) = r/2", [4]),
        ("(1 - exp(-r))/r = 1/3", [2.82143937]),
        ("r*log(r) = -1/4", [0.11610128, 0.69949058]),
        ("1/(r - 1) = exp(r)", [1.27846454]),
    ],
)
def test_thresholds_that_are_not_rational(equation, roots):
    problem = eb.load({"symbols": {"r": "positive"}, "variables": {"x": "Bernoulli(1/2)"}})
    assert list(map(float, problem.ask(f"threshold(r, {equation})").value)) == pytest.approx(roots, rel=1e-5)


@pytest.mark.parametrize(
    ("variables", "query", "cause"),
    [
        ({"B": "Decision([0, 1], given=[C])", "C": "Decision([0, 1], given=[B])"}, "P(X)", "B -> C -> B"),
        ({"B": "Decision([0, 1], given=[not X])"}, "P(X)", "`not X` is a formula"),
        ({"B": "Decision(range=[1, 0])"}, "P(X)", "the lower first"),
        ({}, "best(A, utility=A | Y)", "`Y` comes after the decision `A`"),
        ({}, "value_of_information(Y, A, utility=A)", "`Y` depends on the decision `A`"),
        ({}, "value_of_control(A, utility=A)", "`A` is a decision already"),
    ],
)
def test_a_mistake_is_named(variables, query, cause):
    base = {"X": "Bernoulli(1/2)", "A": "Decision([0, 1], given=[X])", "Y": "Bernoulli((1 + A)/3)"}
    with pytest.raises(InputError, match=cause):
        eb.load({"variables": base | variables}).ask(query)


def test_fifty_stages_agree_with_backward_induction():
    variables = {
        "stock[1]": 0,
        "buy[t in 1..50]": "Decision(0..2, given=[stock[t]])",
        "demand[t in 1..50]": "Binomial(2, 1/2)",
        "shelf[t in 1..50]": "min(stock[t] + buy[t], 2)",
        "sold[t in 1..50]": "min(shelf[t], demand[t])",
        "stock[t in 2..50]": "shelf[t-1] - sold[t-1]",
        "profit": "sum(3*sold[t] - 2*buy[t] for t in 1..50)",
    }

    def worth(shelf, later):
        return sum((3 * min(shelf, d) + later[max(shelf - d, 0)]) * Fraction(w, 4) for d, w in enumerate((1, 2, 1)))

    later = [0, 0, 0]
    for _ in range(50):
        later = [max(worth(min(stock + buy, 2), later) - 2 * buy for buy in range(3)) for stock in range(3)]
    problem = eb.load({"variables": variables})
    assert problem.ask("best(buy, utility=profit)").result.expected.number.value == later[0]
    with pytest.raises(InputError, match="declare its `values`"):
        problem.ask("E(stock[2] | do(buy[1] = 0), do(sold[1] = 2))")


def test_a_reading_that_no_one_formula_covers_is_not_blamed_on_symbols():
    stall = eb.loads("variables:\n  D: Exponential(rate=1/10)\n  q: Decision(range=[0, 100])")
    with pytest.raises(LimitError, match="for every value of `D`"):
        stall.ask("value_of_information(D, q, utility=5*min(q, D) - 2*q)")
