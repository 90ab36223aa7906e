"""The steps of an answer about a formula of independent posteriors."""

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.inference.arms.arm_record import Combined
from exactbayes.queries.number import Number
from exactbayes.report.explain.abridging import MOST_LINES
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step
from exactbayes.runtime import Settings

_READINGS = {
    "probability": "The probability is read from the CDFs.",
    "moment": "The moment is one more integral, against the last CDF.",
    "distribution": "Quantiles are where the last CDF reaches each level, and the density is its slope.",
}
_SHARES = (
    "The shares of a Dirichlet are tied together by their sum. They are independent Gammas over the total of those, T, "
    "so the fraction that some take of a larger set is a Beta. These quantities are therefore independent."
)


def combined(record: Combined) -> list[Step]:
    arms = list(record.posteriors.items())
    posteriors: list[Part] = [
        Prose("No prior or datum ties these unknowns together, so each has a posterior of its own.")
    ]
    if any(variable.hidden for variable, _ in arms):
        posteriors = [Prose(_SHARES)]
    for variable, (family, parameters) in arms[:MOST_LINES]:
        if not family:
            unnamed = " is of no family, so its CDF is an integral, or an average over its hypotheses."
            posteriors.append(Prose("That of ", n.name(variable.name), unnamed))
            continue
        written = [
            n.related(name, "=", value if isinstance(value, RATIONAL) else Number(value, Settings.digits))
            for name, value in parameters.items()
        ]
        posteriors.append(Equation(n.name(variable.name), "∼", n.call(family, *written)))
    if len(arms) > MOST_LINES:
        posteriors.append(Prose(f"The other {len(arms) - MOST_LINES} are found in the same way."))
    if record.read == "exact moment":
        products = "The mean of a product of independent unknowns is the product of their means."
        means = Prose("Each family has a formula for the mean of any power. ", products)
        return [Step("Independent posteriors", posteriors), Step("Take each term's mean", [means])]
    how = Prose(
        "Build the formula from parts that share no unknown. The CDF of each, F, follows from the CDFs and the "
        "densities, f, of its own parts, so no integral is over more than one variable."
    )
    digits = Prose(
        _READINGS[record.read],
        " The integrals are numerical, over stretches between quantiles, so that no mass is missed. They are taken "
        "twice, and only the digits that agree are kept.",
    )
    rules = [part for name, parts in _rules().items() if name in record.operations for part in parts]
    return [Step("Independent posteriors", posteriors), Step("Combine their CDFs", [how, *rules, digits])]


def _rules() -> dict[str, list[Part]]:
    t, y, first, second = map(n.name, "tyXY")

    def cdf(of: Math, at: Math) -> Math:
        return n.call(n.subscript("F", of), at)

    def averaged(whole: Math, *factors: Math) -> Equation:
        density = n.call(n.subscript("f", second), y)
        return Equation(n.chance(whole), n.integral(n.times(*factors, density), y))

    def at_most(whole: Math) -> Math:
        return n.related(whole, "≤", t)

    both = [cdf(first, t), cdf(second, t)]
    third = n.name("Z")
    return {
        "product": [
            Prose("For a product, fix one factor and average over it. Where it is positive:"),
            averaged(at_most(n.times(first, second)), cdf(first, n.over(t, y))),
        ],
        "ratio": [
            Prose("For a ratio, fix the divisor and average over it. Where it is positive:"),
            averaged(at_most(n.over(first, second)), cdf(first, n.times(t, y))),
        ],
        "function": [Prose("A function that only rises or only falls carries each quantile to a quantile.")],
        "range": [
            Prose("The range is at most t if one of them is the least, and all the others lie within t above it.")
        ],
        "max": [
            Prose("A maximum is below a level just when all its arguments are, so their CDFs multiply:"),
            Equation(n.chance(at_most(n.call("max", first, second))), n.times(*both)),
        ],
        "min": [
            Prose("A minimum is above a level just when all its arguments are:"),
            Equation(
                n.chance(n.related(n.call("min", first, second), ">", t)), n.times(*(n.minus(1, each) for each in both))
            ),
        ],
        "sum": [
            Prose("A sum is a convolution. So is a difference, and a comparison asks for the sign of one:"),
            averaged(at_most(n.plus(first, second)), cdf(first, n.minus(t, y))),
        ],
        "censoring": [
            Prose(
                "A maximum or minimum with a constant gathers one tail at that constant. "
                "An arm's gap to the best is of this kind:"
            ),
            Equation(n.minus(n.call("max", first, second), second), n.call("max", n.minus(first, second), 0)),
        ],
        "order": [
            Prose("Given the quantity that all the inequalities share, they are independent:"),
            averaged(n.related(first, "<", second, "<", third), cdf(first, y), n.minus(1, cdf(third, y))),
        ],
    }
