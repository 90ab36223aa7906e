"""Each less common method has steps that say what was done, and each less common picture is drawn."""

import pytest

from exactbayes.report import pictures
from tests.report.explain.reading import ask, false_equations, text

ARMS = {"a": "Beta(300, 700)", "b": "Beta(320, 680)"}
LOOP = {
    "x[1]": "Bernoulli(1/3)",
    "x[i in 2..11]": "Bernoulli(0.9 if x[i-1] else 0.2)",
    "y": "Bernoulli(0.5 if x[2] and x[11] else 0.1)",
}
NESTED = {"a": "DiscreteUniform(1, 200)", "b": "DiscreteUniform(1, a)", "c": "Bernoulli(b/200)"}
WEATHER = {"wet[0]": True, "wet[t in 1..inf]": "Bernoulli(3/4 if wet[t-1] else 1/8)"}
GUESS = {"guess": "Decision(range=[0, 10])", "x": "Gamma(3, rate=1)"}
WALK = {"x[0]": "Normal(0, sd=1)", "x[t in 1..4]": "Normal(x[t-1], sd=1)", "y[t in 1..4]": "Normal(x[t], sd=1)"}
UMBRELLA = {
    "rain[0]": "Bernoulli(1/2)",
    "rain[t in 1..4]": "Bernoulli(0.7 if rain[t-1] else 0.3)",
    "y[t in 1..4]": "Bernoulli(0.9 if rain[t] else 0.2)",
}


@pytest.mark.parametrize(
    ("variables", "query", "line"),
    [
        (ARMS, "quantile(a - b, 5%)", "A sum is a convolution."),
        (LOOP, "P(y)", "Remove 8 more variables"),
        (NESTED, "P(a = 5, b = 3 | c)", "= 0.000015/0.25375 = 3/50750"),
        (WEATHER, "limit(P(wet[t]), t)", "share of the time"),
        (GUESS, "best(guess, loss=(x - guess)^2)", "this is least at guess = 3"),
        ({"t": "StudentT(df=2, loc=0, scale=1)"}, "sd(t)", "sd(t) = √(Var(t)) = ∞"),
        ({"u[i in 1..7]": "Uniform(0, 1)"}, "mean(median(u))", "E(median(u)) = 4/(4 + 4)"),
    ],
)
def test_the_steps_name_the_method_and_add_up(variables, query, line):
    answer = ask({"variables": variables}, query)
    assert line in text(answer)
    assert false_equations(answer.steps)[0] == []


@pytest.mark.parametrize(
    ("variables", "query", "kind"),
    [
        (WALK, "mean(x)", pictures.Series),
        (UMBRELLA, "[P(rain[t]) for t in 1..4]", pictures.Series),
        (WALK, "d_separated(x[0], x[3])", pictures.Diagram),
        ({"p[i in 1..4]": "Beta(i, 2)", "y[i in 1..4]": "Bernoulli(p[i])"}, "mean(p)", pictures.Forest),
    ],
)
def test_a_picture_of_several_variables_stays_on_its_sheet(variables, query, kind):
    answer = ask({"variables": variables, "observe": {"y": [1, 0, 1, 1]}}, query)
    assert isinstance(answer.picture, kind)
    drawing = answer.plot()
    used, sheet = drawing.get_tightbbox(), drawing.bbox_inches
    assert sheet.contains(*used.min)
    assert sheet.contains(*used.max)
