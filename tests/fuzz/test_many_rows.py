"""Random indexed keys, whose rows must be the same from a template as when each is read alone."""

import json
from random import Random
from unittest import mock

import pytest

import exactbayes as eb
from exactbayes.language.formula.tree import signature
from exactbayes.model.build import builder, identical_elements, row_templates

ROWS = 9
UNKNOWNS = {
    "a": "Normal(0, sd=1)",
    "s": "HalfNormal(sd=1)",
    "p": "Beta(2, 2)",
    "k": {"values": "1..3"},
    "b[j in 1..3]": "Normal(0, sd=1)",
    "r[j in 1..3]": "Normal(0, sd=1) if j = 2 else Gamma(2, rate=1)",
    "c[j in [ann, bob]]": "Gamma(2, rate=1)",
    "w[j in 1..3][m in 1..2]": "Normal(a, sd=1)",
    "d": "Dirichlet([1, 1, 1])",
    f"z[j in 0..{ROWS}]": "Bernoulli(1/2)",
}
NUMBERS = (
    """
    i|2|x[i]|n[i]|n[i]^2|1/x[i]|log(n[i])|X[i][2]|(x[i] > 0)|(0 < x[i] < 1)|(who[i] = ann)|x[i + 1]|x[g[i]]|sum(X[i])|
    a|s|p|k|b[1]|b[g[i]]|b[h[i]]|r[g[i]]|c[who[i]]|w[g[i]][2]|d[g[i]]|z[i]|z[i - 1]|b[k]|X[i][k]|(k <= g[i])|
    sum(b[j] * X[i][j] for j in 1..3)|sum(b[j] for j in 1..g[i])|(a if x[i] > 0 else s)|(a if z[i] else x[i])|
    (s if i <= k else p)|Normal(0, sd=1)
""".replace("\n    ", "")
    .strip()
    .split("|")
)
SHAPES = ["{} + {}", "{} * {}", "{} * {}", "{} - {}", "{} / {}", "exp({})", "sqrt({})"]
LAWS = (
    """
    Normal({}, sd=s)|Normal({}, sd=n[i])|Normal(a, sd={})|Bernoulli(logistic({}))|Binomial(n[i], logistic({}))|
    Poisson(exp({}))|Poisson(n[i] * exp({}))|Poisson(x[i] * s)|Bernoulli(p * n[i] / 3)|Uniform(x[i], x[i] + exp({}))|{}|
    Normal({}, sd=1) if z[i] else Normal(x[i], sd=2)|Binomial(n[i], 1 / (1 + k))|Bernoulli(g[i] / (2 + k))
""".replace("\n    ", "")
    .strip()
    .split("|")
)


def formula(random, depth):
    if not depth or random.random() < 0.3:
        return random.choice(NUMBERS)
    return f"({random.choice(SHAPES).format(formula(random, depth - 1), formula(random, depth - 1))})"


def spec(random):
    def column(*values):
        usual = random.sample(values, random.randint(2, len(values)))
        late = random.choices([*usual, *values, None] if random.random() < 0.3 else usual, k=ROWS - 4)
        return random.choices(usual, k=4) + late

    constants = {"x": column(0.5, 2, 0, -1.5), "n": column(1, 2, 3, 4), "who": column("ann", "bob")}
    constants |= {"g": column(1, 2, 3), "h": column(1, 2, 3), "X": [column(1, 0.5, -2)[-3:] for _ in range(ROWS)]}
    law = random.choice(LAWS).format(formula(random, 2))
    return json.dumps({"constants": constants, "variables": UNKNOWNS | {f"y[i in 1..{ROWS}]": law}})


def law_of(variable):
    """A variable's domain and CPD, with their places in place of its parents."""
    domain = list(variable.states.values) if variable.states else (variable.symbol.range, variable.symbol.whole)
    return str(domain), repr(signature(variable.cpd, {parent: place for place, parent in enumerate(variable.parents)}))


def description(variable):
    """All that inference reads of a variable. Any earlier one with the same law may lend it its factors."""
    assert not variable.template or law_of(variable.template) == law_of(variable), variable.name
    parents = [description(each) if each.hidden else each.name for each in variable.parents]
    return variable.name, law_of(variable), parents, len(variable.faults)


def loaded(text, fewest_rows):
    with mock.patch.object(builder, "FEWEST_ROWS_OF_A_TEMPLATE", fewest_rows):
        try:
            return list(map(description, eb.loads(text).statement.base.model.variables.values()))
        except eb.ExactBayesError as error:
            return str(error)


def trial(seed):
    text = spec(Random(seed))
    alone = loaded(text, ROWS + 2)
    assert loaded(text, ROWS) == alone, text
    return "refused" if isinstance(alone, str) else "right"


@pytest.mark.parametrize("seed", range(40))
def test_a_template_gives_the_same_rows(seed):
    trial(seed)


@pytest.mark.parametrize(
    "law",
    [
        {"given": "z[i-1]", "chance": {"true": 0.7, "false": 0.2}},
        {"given": "z[i-1], k", "table": {"true, 1": "Normal(a, sd=s)", "else": "Normal(k, sd=1)"}},
        {"given": "z[i-1]", "table": {"true": {"u": "p", "v": "1 - p"}, "false": {"u": 0.5, "v": 0.5}}},
        {"given": "z[g[i]]", "chance": {"true": "1/2 if z[1] else 2", "false": 0.2}},
        {"given": "z[i]", "chance": {"true": "1/2 if z[2] else 1/3", "false": 0.2}},
        {"given": "k > g[i]", "chance": {"true": 0.7, "false": 0.2}},
    ],
)
def test_a_table_is_the_same_copied_as_read(law):
    constants = {"g": [1] * (ROWS - 1) + [2]}
    text = json.dumps({"constants": constants, "variables": UNKNOWNS | {f"y[i in 1..{ROWS}]": law}})
    with mock.patch.object(identical_elements, "shared_if_identical", lambda recipe, *_: recipe):
        alone = loaded(text, ROWS + 2)
    assert loaded(text, ROWS + 2) == alone


def test_the_rows_of_a_regression_are_not_read_one_by_one():
    law = "Binomial(n[i], logistic(w[g[i]][1] + sum(b[j] * X[i][j] for j in 1..3)))"
    constants = {"n": [5, 6] * 50, "g": [1, 2] * 50, "X": [[i, i / 2, -i] for i in range(100)]}
    define = row_templates.DefinitionContext.define
    with mock.patch.object(row_templates.DefinitionContext, "define", autospec=True, side_effect=define) as counted:
        eb.load({"constants": constants, "variables": UNKNOWNS | {"y[i in 1..100]": law}})
    assert sum(call.args[0].name.startswith("y") for call in counted.call_args_list) == 5
