"""Counting the values of exchangeable draws, against plain enumeration of the draws."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product
from math import comb, perm, prod
from random import Random
from statistics import median

import pytest

import exactbayes as eb
from exactbayes.inference.lowering import pool_factors
from exactbayes.model import divorcing

SYMMETRIC = [
    ("sum(sorted(d)[3..5])", lambda d: sum(sorted(d)[2:])),
    ("sum(sorted(d)[1..2])", lambda d: sum(sorted(d)[:2])),
    ("prod(sorted(d)[2..4])", lambda d: prod(sorted(d)[1:4])),
    ("sorted(d)[5] - sorted(d)[1]", lambda d: max(d) - min(d)),
    ("2 * sorted(d)[2] + sorted(d)[4] + sorted(d)[4] - 9", lambda d: 2 * (sorted(d)[1] + sorted(d)[3]) - 9),
    ("sorted([-x for x in d])[2]", lambda d: -sorted(d)[3]),
    ("sorted([mod(x, 3) for x in d])[4] + sorted(d)[2] + 1", lambda d: sorted(x % 3 for x in d)[3] + sorted(d)[1] + 1),
    ("median([x/2 for x in d])", lambda d: Fraction(median(d), 2)),
    ("distinct(d)", lambda d: len(set(d))),
    ("distinct([x // 2 for x in d])", lambda d: len({x // 2 for x in d})),
    ("sum(count(d, v) // 2 for v in 1..6)", lambda d: sum(n // 2 for n in Counter(d).values())),
    ("max(count(d, x) for x in d)", lambda d: max(Counter(d).values())),
    ("sum(x for x in d if count(d, x) = 1)", lambda d: sum(x for x in d if d.count(x) == 1)),
    ("sorted([count(d, v) for v in 1..6])[5]", lambda d: sorted(map(d.count, range(1, 7)))[4]),
    ("sum(d[i] = d[j] for i in 1..5 for j in 1..5 if i < j)", lambda d: sum(a == b for a, b in _pairs(d))),
    ("sum(d[i] < d[j] for i in 1..5 for j in 1..5 if i != j)", lambda d: sum(a < b for a, b in permutations(d, 2))),
    ("sum(abs(d[i] - d[j]) for i in 1..5 for j in 1..5 if i < j)", lambda d: sum(abs(a - b) for a, b in _pairs(d))),
    ("sum(sorted(d)[k] = sorted(d)[k + 1] for k in 1..4)", lambda d: 5 - len(set(d))),
    ("sum(sorted(d)[k] + 1 = sorted(d)[k + 1] for k in 1..4)", lambda d: sum(x + 1 in d for x in set(d))),
    ("sum(v in d for v in 2..4)", lambda d: len(set(d) & {2, 3, 4})),
    ("max(d) + sum(d)", lambda d: max(d) + sum(d)),
]
NEARLY_SYMMETRIC = [
    ("d[2]", lambda d: d[1]),
    ("count(d, d[1])", lambda d: d.count(d[0])),
    ("distinct(d[2..5])", lambda d: len(set(d[1:]))),
    ("sorted([d[1] + 1, d[2], d[3], d[4], d[5]])[3]", lambda d: median([d[0] + 1, *d[1:]])),
    ("sorted([d[1], d[1], d[2], d[3], 2])[3]", lambda d: median([d[0], *d[:3], 2])),
    ("sorted([d[1], d[1], d[2], d[3], d[4]])[4]", lambda d: sorted([d[0], *d[:4]])[3]),
    ("sum(d[i] < d[j] for i in 1..5 for j in 1..5 if i < j)", lambda d: sum(a < b for a, b in _pairs(d))),
    (
        "sum(d[i] = d[j] for i in 1..5 for j in 1..5 if i < j and i + j > 3)",
        lambda d: sum(a == b for a, b in _pairs(d)[1:]),
    ),
    ("sum(d[i] > d[j] for i in 1..2 for j in 3..5)", lambda d: sum(a > b for a in d[:2] for b in d[2:])),
    (
        "(sorted(d[1..2])[1] < sorted(d[3..5])[2]) + (sorted(d[1..2])[2] <= sorted(d[3..5])[3]) + 1",
        lambda d: (min(d[:2]) < median(d[2:])) + (max(d[:2]) <= max(d[2:])) + 1,
    ),
]
URN = [1, 1, 1, 2, 3, 3, 4]
LAWS = {
    "loaded": (
        {"d[i in 1..5]": "Categorical([1/10, 2/10, 3/10, 4/10])"},
        lambda: [(d, prod(d)) for d in product(range(1, 5), repeat=5)],
    ),
    "unknown": (
        {"n": {"values": "2..4"}, "d[i in 1..5]": "DiscreteUniform(1, n)"},
        lambda: [(d, Fraction(1, n**5)) for n in (2, 3, 4) for d in product(range(1, n + 1), repeat=5)],
    ),
    "mixed": (
        {"d[i in 1..3]": {"values": "1..4"}, "d[i in 4..5]": {"values": "2..4"}},
        lambda: [(d, 1) for d in product(range(1, 5), repeat=5) if 1 not in d[3:]],
    ),
    "range": ({"d": "Draw(5, 1..6)"}, lambda: [(d, 1) for d in permutations(range(1, 7), 5)]),
    "urn": ({"d": f"Draw(5, {URN})"}, lambda: list(Counter(permutations(URN, 5)).items())),
}


def _pairs(d):
    return [(a, b) for place, a in enumerate(d) for b in d[place + 1 :]]


@pytest.fixture
def _small_pools_are_counted(monkeypatch):
    monkeypatch.setattr(divorcing, "SMALL_GRID", 30)
    monkeypatch.setattr(pool_factors, "_MOST_CELLS_CHAINED", 30)


@pytest.mark.usefixtures("_small_pools_are_counted")
@pytest.mark.parametrize("seed", range(2 * len(SYMMETRIC + NEARLY_SYMMETRIC)))
def test_a_formula_given_another_agrees_with_enumeration(seed):
    random, formulas = Random(seed), SYMMETRIC + NEARLY_SYMMETRIC
    variables, worlds = LAWS[random.choice(list(LAWS))]
    (asked, answer), (seen, outcome) = formulas[seed % len(formulas)], random.choice(formulas)
    worlds = worlds()
    typical = random.choice(worlds)[0]
    spec = {"variables": variables | {"y": asked}}
    if seed >= len(formulas):
        spec["condition"] = [f"{seen} <= {outcome(typical)}"]
        worlds = [(d, weight) for d, weight in worlds if outcome(d) <= outcome(typical)]
    if random.random() < 0.3:
        spec["observe"] = {"d[3]": typical[2]}
        worlds = [(d, weight) for d, weight in worlds if d[2] == typical[2]]
    problem, total = eb.load(spec), sum(weight for _, weight in worlds)
    for query, power in (("mean(y)", 1), (f"mean(({asked})^2)", 2)):
        assert problem.ask(query).value == Fraction(sum(weight * answer(d) ** power for d, weight in worlds)) / total


def ask(query, **spec):
    return eb.load(spec).ask(query).value


@pytest.mark.parametrize(
    "event",
    [
        "distinct(b) < 23",
        "any(b[i] = b[j] for i in 1..23 for j in 1..23 if i < j)",
        "not all(b[i] != b[j] for i in 1..23 for j in 1..23 if i != j)",
        "max(count(b, v) for v in 1..100) >= 2",
        "any(count(b, day) > 1 for day in b)",
    ],
)
def test_a_shared_birthday_however_it_is_spelt(event):
    chance = ask(f"P({event})", variables={"b[i in 1..23]": "DiscreteUniform(1, 100)"})
    assert chance == 1 - Fraction(perm(100, 23), 100**23)


@pytest.mark.parametrize("comparison", ["max(h) = 6", "min(h) = 2", "max(h) < 7", "3 <= min(h)", "5 < max(h)"])
def test_an_extreme_of_a_draw_as_evidence(comparison):
    meets = {
        "max(h) = 6": lambda h: max(h) == 6,
        "min(h) = 2": lambda h: min(h) == 2,
        "max(h) < 7": lambda h: max(h) < 7,
        "3 <= min(h)": lambda h: min(h) >= 3,
        "5 < max(h)": lambda h: max(h) > 5,
    }[comparison]
    weights = {n: Fraction(sum(map(meets, combinations(range(1, n + 1), 5))), comb(n, 5)) for n in range(6, 11)}
    found = ask(f"mean(n | {comparison})", variables={"n": {"values": "6..10"}, "h": "Draw(5, 1..n)"})
    assert found == sum(n * weight for n, weight in weights.items()) / sum(weights.values())


def test_a_law_in_symbols():
    spec = {"variables": {"d[i in 1..7]": "Categorical([p, (1 - p)/2, (1 - p)/2])"}, "symbols": {"p": "probability"}}
    chance = ask("P(median(d) = 1)", **spec)
    assert chance.subs(*chance.free_symbols, Fraction(1, 3)) * 3**7 == sum(
        comb(7, k) * 2 ** (7 - k) for k in range(4, 8)
    )


@pytest.mark.parametrize("seen", ["", " | d[1][1] = 1", " | t[1] = 3", " | do(t[1] = 6)", " | do(d[1][1] = 3)"])
def test_totals_of_throws_are_exchangeable_too(seen):
    variables = {"d[j in 1..5, i in 1..2]": {"values": "1..3"}, "t[j in 1..5]": "sum(d[j])"}
    totals = [a + b for a, b in product(range(1, 4), repeat=2)]
    first = {"": totals, " | d[1][1] = 1": [2, 3, 4], " | t[1] = 3": [3], " | do(t[1] = 6)": [6]}.get(seen, [4, 5, 6])
    best = [sum(sorted(each)[2:]) for each in product(first, *[totals] * 4)]
    assert ask(f"mean(sum(sorted(t)[3..5]){seen})", variables=variables) == Fraction(sum(best), len(best))


def test_draws_under_a_dirichlet_follow_polyas_urn():
    variables = {"p": "Dirichlet([1/2, 1, 2, 1])", "d[i in 1..6]": "Categorical(p)"}
    alpha, weights = [Fraction(1, 2), 1, 2, 1], Counter()
    for d in product([1], *[range(4)] * 5):
        weights[len(set(d))] += prod(alpha[x] + d[:place].count(x) for place, x in enumerate(d))
    expected = sum(kinds * weight for kinds, weight in weights.items()) / sum(weights.values())
    assert ask("mean(distinct(d) | d[1] = 2)", variables=variables) == expected


def test_multinomials_under_a_dirichlet():
    variables = {"p": "Dirichlet([1, 2, 3])", "seen": "Multinomial(9, p)", "rest": "Multinomial(40, p)"}
    spec = {"variables": variables, "observe": {"seen": [4, 2, 3]}}
    assert ask("mean(rest[1] * rest[2])", **spec) == Fraction(40 * 39 * 5 * 4, 15 * 16)


def test_order_statistics_of_reals():
    variables = {"x[i in 1..9]": "Uniform(0, 1)"}
    assert ask("mean(sorted(x)[3])", variables=variables) == Fraction(3, 10)
    assert ask("covariance(sorted(x)[3], median(x))", variables=variables) == Fraction(3 * 5, 10 * 10 * 11)
    assert ask("mean(max(x) - sorted(x)[2])", variables=variables) == Fraction(7, 10)
    assert ask("mean(median(x))", variables={"x[i in 1..5]": "Exponential(rate=1)"}) == Fraction(47, 60)


@pytest.mark.parametrize(("event", "holds"), [("sorted(k)[4] <= 1", True), ("sorted(k)[4] > 1", False)])
def test_an_order_statistic_of_unbounded_counts(event, holds):
    below = Fraction(sum(comb(10, low) * 3**low for low in range(4, 11)), 4**10)
    assert ask(f"P({event})", variables={"k[i in 1..10]": "Geometric(1/2, start=0)"}) == (below if holds else 1 - below)


def test_counts_of_events_of_real_draws():
    spec = {"variables": {"top": "Uniform(2, 4)", "x[i in 1..10]": "Uniform(0, top)"}}
    # The likelihood is in proportion to top^-10.
    found = ask("mean(top | sum(x[i] > 1 for i in 1..10) = 3, max(x) < 2)", **spec)
    assert found == Fraction(9, 8) * (Fraction(1, 2**8) - Fraction(1, 4**8)) / (Fraction(1, 2**9) - Fraction(1, 4**9))


def test_a_count_past_reach_is_refused():
    with pytest.raises(eb.LimitError, match="counting these 200 draws"):
        ask("mean(sorted(d)[100])", variables={"d[i in 1..200]": {"values": "1..5000"}})


def test_the_steps_name_the_idea():
    problem = eb.load({"variables": {"h": "Draw(5, 1..52)"}})
    assert "Count the values of exchangeable draws" in [step.title for step in problem.ask("P(max(h) > 48)").steps]


@pytest.mark.parametrize(("people", "days"), [(4, 12), (5, 9), (60, 25_000), (120, 365)])
def test_coincidences_among_many_equally_likely_values(people, days):
    problem = eb.load({"variables": {f"d[i in 1..{people}]": {"values": f"1..{days}"}}})
    one_pair = Fraction(comb(people, 2) * perm(days, people - 1), days**people)
    assert problem.ask(f"P(distinct(d) = {people})").value == Fraction(perm(days, people), days**people)
    assert problem.ask(f"P(distinct(d) = {people - 1})").value == one_pair
    assert problem.ask("mean(distinct(d))").value == days * (1 - Fraction(days - 1, days) ** people)


@pytest.mark.usefixtures("_small_pools_are_counted")
@pytest.mark.parametrize("weights", [[1] * 10, [1] * 9 + [3]])
@pytest.mark.parametrize(
    ("formula", "answer"),
    [
        ("sum(d[i] = d[j] for i in 1..4 for j in 1..4 if i < j)", lambda d: sum(a == b for a, b in _pairs(d))),
        ("sum(d[i] != d[j] for i in 1..4 for j in 1..4 if i < j)", lambda d: sum(a != b for a, b in _pairs(d))),
        ("max(count(d, x) for x in d)", lambda d: max(Counter(d).values())),
        ("distinct(d) + (d[1] = d[2])", lambda d: len(set(d)) + (d[0] == d[1])),
        ("distinct(d)", lambda d: len(set(d))),
    ],
)
def test_formulas_of_coincidences_agree_with_enumeration(formula, answer, weights):
    law = {"values": "1..10", "weight": weights}
    truth = sum(prod(weights[x] for x in d) * answer(d) ** 2 for d in product(range(10), repeat=4))
    assert ask(f"mean(({formula})^2)", variables={"d[i in 1..4]": law}) == Fraction(truth, sum(weights) ** 4)
