import random
from collections import Counter
from itertools import combinations, product
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactbayes as eb


@st.composite
def questions(draw):
    """Parents by name, two variables to ask about, and some of the others."""
    names = [f"v{at}" for at in range(draw(st.integers(3, 7)))]
    parents = {name: [each for each in names[:at] if draw(st.booleans())] for at, name in enumerate(names)}
    first, second, *others = draw(st.permutations(names))
    return parents, first, second, [name for name in others if draw(st.booleans())]


def loaded(parents):
    return eb.load({"graph": [f"{', '.join(above)} -> {name}" if above else name for name, above in parents.items()]})


def independent(parents, first, second, known):
    """By enumeration, under numbers that are too random to hide a dependence."""
    generator, cells = random.Random(1), Counter()
    chances = {
        (name, row): generator.randrange(1, 10**9)
        for name, above in parents.items()
        for row in product((0, 1), repeat=len(above))
    }
    for values in product((0, 1), repeat=len(parents)):
        world = dict(zip(parents, values, strict=True))
        rows = {name: chances[name, tuple(world[each] for each in above)] for name, above in parents.items()}
        weight = prod(chance if world[name] else 10**9 - chance for name, chance in rows.items())
        cells[tuple(world[name] for name in known), world[first], world[second]] += weight
    return all(cells[z, 0, 0] * cells[z, 1, 1] == cells[z, 0, 1] * cells[z, 1, 0] for z, _, _ in list(cells))


@given(questions())
def test_d_separation_is_independence(question):
    parents, first, second, known = question
    found = loaded(parents).ask(f"d_separated({first}, {second} | [{', '.join(known)}])").result
    assert found.value == independent(*question)
    assert found.reasons
    assert len(set(found.path)) == len(found.path)
    assert found.path[:1] + found.path[-1:] == (() if found.value else (first, second))


@given(questions())
def test_a_separator_separates_and_no_part_of_it_does(question):
    parents, first, second, known = question
    found = loaded(parents).ask(f"separator({first}, {second} | [{', '.join(known)}])").value
    pool = [name for name in parents if name not in (first, second, *known)] if found is None else found
    for size in range(len(pool) + 1):
        for part in combinations(pool, size):
            assert independent(parents, first, second, [*known, *part]) == (list(part) == found)


@given(questions())
def test_the_blanket_is_what_matters_given_all_the_rest(question):
    parents, name, *_ = question
    others = [each for each in parents if each != name]
    needed = [each for each in others if not independent(parents, name, each, [o for o in others if o != each])]
    assert loaded(parents).ask(f"markov_blanket({name})").value == needed


def test_reasons_name_each_path_and_its_blocker():
    problem = eb.load({"graph": ["A -> B -> D", "A <- F -> D", "A -> C <- D", "C -> E"]})
    assert problem.ask("d_separated(A, D | B, F)").result.reasons == (
        "The path A <- F -> D is blocked at the fork F, since it is given.",
        "The path A -> B -> D is blocked at the chain B, since it is given.",
        "The path A -> C <- D is blocked at the collider C, since neither it nor any descendant is given.",
    )
    assert problem.ask("d_separated(A, D | B, F, E)").result.reasons == (
        "The path A -> C <- D is open.",
        "The collider C lets it through, since its descendant E is given.",
    )


@pytest.mark.parametrize(("query", "value"), [("a0, a300", False), ("a0, a300 | a150, b150", True)])
def test_reasons_stay_short_among_very_many_paths(query, value):
    problem = eb.load({"graph": [f"a{at}, b{at} -> a{at + 1}, b{at + 1}" for at in range(300)]})
    found = problem.ask(f"d_separated({query})").result
    assert found.value == value
    assert len(" ".join(found.reasons)) < 200


MIXED = """
variables:
  a: DiscreteUniform(1, 6)
  b: Normal(0, sd=1) + Normal(0, sd=1)
  c: Normal(a + b, sd=1)
  d[i in 1..2]: Bernoulli(logistic(c))
  e: Bernoulli(1/a)
"""


@pytest.mark.parametrize(
    ("query", "observe", "value"),
    [
        ("d_separated(a, b)", None, True),
        ("d_separated(a, b | c)", None, False),
        ("d_separated(a, b | c = 2)", None, False),
        ("d_separated(a, b | d)", None, False),
        ("d_separated(a, d | c)", None, True),
        ("d_separated(a, d | c > 2)", None, False),
        ("d_separated(a, b | a + b > 2)", None, False),
        ("d_separated(a, b | do(c), d[1])", None, True),
        ("d_separated(d[1], d[2] | do(c = 1))", None, True),
        ("d_separated(c, e | do(c))", None, True),
        ("d_separated(a, b)", {"d[1]": True}, False),
        ("d_separated(a, b)", {"d[1]": {"likelihood": {"true": 1, "false": 2}}}, False),
        ("d_separated(a, b | do(c))", {"c": [1, 2]}, False),
        ("d_separated(a, b)", {"e": [True, False]}, True),
        ("prior(d_separated(a, b))", {"c": 1}, True),
        ("markov_blanket(e | e or d[2])", None, ["a", "d[2]"]),
        ("separator(b, e)", {"d[1]": True}, ["a"]),
    ],
)
def test_every_kind_of_evidence(query, observe, value):
    assert eb.loads(MIXED).ask(query, observe).value == value


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("d_separated(a, e)", "also observed"),
        ("d_separated(a, b | b)", "also observed or given"),
        ("separator([a, b], a)", "both sides"),
        ("parameters()", "`b` is not finite"),
    ],
)
def test_mistakes(query, words):
    with pytest.raises(eb.InputError, match=words):
        eb.loads(MIXED).ask(query, {"e": True})


def test_parameters_of_a_wide_gate():
    causes = {f"c{at}": "Bernoulli(1/2)" for at in range(200)}
    gate = {"noisy_or": {"failure": dict.fromkeys(causes, "1/2"), "leak": "0.1"}}
    found = eb.load({"variables": causes | {"effect": gate}}).ask("parameters()").value
    assert found == {"joint": 2**201 - 1, "tables": 200 + 2**200, "compact": 401}
