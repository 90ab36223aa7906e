"""Normal updates: completing the square, in one variable or as matrix algebra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exactbayes.algebra.atoms import Unknown
from exactbayes.algebra.functions import E
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import divide, is_random, total
from exactbayes.calculus import recognise
from exactbayes.model.variable import Variable
from exactbayes.results import notation as n
from exactbayes.results.maths import Letter, Math, Quotient
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.working.lines import Design, Matrix, Vector, design_of, line_of, polynomial, residuals
from exactbayes.working.pen import Pen, elided
from exactbayes.working.scene import Factor, Scene

_DESIGN_ROWS = 7


@dataclass(frozen=True)
class Quadratic:
    """The exponent -xᵀ·precision·x/2 + shiftᵀ·x, up to a constant."""

    precision: Matrix
    shift: Vector


@dataclass(frozen=True)
class Bell:
    """A Normal law of some variables."""

    variables: Sequence[Variable]
    mean: Vector
    covariance: Matrix


def update(
    scene: Scene, variables: Sequence[Variable], prior: Kernel, likelihood: Kernel, data: Sequence[Factor]
) -> tuple[Step, Bell] | None:
    """The step that completes the square, if both kernels are exponentials of quadratics."""
    unknowns = [each.unknown for each in variables if each.unknown]
    before, seen = _quadratic(prior, unknowns), _quadratic(likelihood, unknowns)
    found = recognise(prior * likelihood, unknowns) if before and seen else None
    if before is None or seen is None or found is None or not found.family.endswith("Normal"):
        return None
    pen = Pen(scene.pen().digits, in_decimals=True)
    mean, spread = found.parameters.values()
    if len(variables) == 1:
        return _square(scene, variables[0], before, seen, pen), Bell(variables, [mean], [[spread]])
    bell = Bell(variables, mean, spread)
    return _matrices(scene, bell, before, seen, design_of(scene, variables, data), pen), bell


def as_squares(scene: Scene, variables: Sequence[Variable], kernel: Kernel, data: Sequence[Factor]) -> Math | None:
    """A Normal kernel with its exponent as a square, or as a regression's sum of them."""
    pen = Pen(scene.pen().digits, in_decimals=True)
    found = _quadratic(kernel, [each.unknown for each in variables if each.unknown])
    if found is None or not all(each.is_real for each in variables):
        return None
    if len(variables) > 1:
        design = design_of(scene, variables, data)
        return residuals(scene, variables, design, pen) if design else None
    x, precision, shift = scene.names(variables[0]), found.precision[0][0], found.shift[0]
    if precision == 0:
        return None
    offset, below = pen.exact(divide(-shift, precision)), pen.exact(divide(2, precision))
    if offset is None or below is None:
        return None
    square = n.power(x if shift == 0 else n.plus(x, offset), 2)
    exponent = (
        n.over(n.times(below.below, square), below.above) if isinstance(below, Quotient) else n.over(square, below)
    )
    return n.call("exp", n.negated(exponent))


def prediction(scene: Scene, bell: Bell, variable: Variable) -> Step | None:
    """The law of one of the variables of a Normal, or of a linear function of them with or without Normal noise."""
    pen, name = Pen(scene.pen().digits, in_decimals=True), scene.names(variable)
    if variable in bell.variables:
        place = bell.variables.index(variable)
        return Step(
            f"The marginal of {variable.name}",
            [
                Prose(
                    "Each element of a Normal vector is Normal, with its own entries of the mean and the covariance."
                ),
                Equation(
                    "mean", n.subscript(_letters(scene, "mu")[0], place + 1), scene.inquiry.number(bell.mean[place])
                ),
                Equation(
                    "variance",
                    n.subscript(Letter("Σ"), n.listed([place + 1] * 2)),
                    scene.inquiry.number(bell.covariance[place][place]),
                ),
            ],
        )
    if (line := line_of(scene, variable, bell.variables)) is None:
        return None
    offset, slopes, noise = line
    places = [place for place, slope in enumerate(slopes) if slope != 0]
    means = [[offset]] * (offset != 0) + [[slopes[i], bell.mean[i]] for i in places]
    spreads = [[slopes[i] * slopes[j] * (1 + (i < j)), bell.covariance[i][j]] for i in places for j in places if i <= j]
    parts: list[Part] = [
        *filter(None, [scene.names.law(variable)]),
        Prose(
            name,
            " is linear in ",
            *scene.names.sentence(bell.variables),
            ", so it is Normal too. Its mean is the same function of the posterior mean. Its variance is what the ",
            "posterior passes on" + ", plus that of its own noise" * (noise != 0) + ".",
        ),
    ]
    for word, terms in (("mean", means), ("variance", spreads + [[noise]] * (noise != 0))):
        pen = pen.fresh()
        numbers = n.plus(
            *(n.times(*(pen(each) for each in (term[1:] if term[:-1] == [1] else term))) for term in terms)
        )
        value = total([term[0] * term[-1] if len(term) > 1 else term[0] for term in terms])
        parts += pen.reckoning(word, numbers=numbers, answer=scene.inquiry.number(value))
    return Step(f"The distribution of {variable.name}", parts)


def _square(scene: Scene, variable: Variable, before: Quadratic, seen: Quadratic, pen: Pen) -> Step:
    x = scene.names(variable)
    taken = {each.name for each in scene.nodes} | {each.name for each in _symbols(before, seen)}
    a, b = map(Letter, next(pair for pair in ("AB", "PQ", "UV", "ΛΗ") if taken.isdisjoint(pair)))
    precisions, shifts = (before.precision[0][0], seen.precision[0][0]), (before.shift[0], seen.shift[0])
    precision, shift = total(precisions), total(shifts)
    opened = n.minus(n.times(a, n.power(x, 2)), n.times(2, b, x))
    closed = n.times(n.over(a, 2), n.power(n.minus(x, n.over(b, a)), 2))
    parts: list[Part] = [
        Prose("The exponents add up to a quadratic in ", x, ". Collect its terms, and complete the square:"),
        Equation(
            scene.chance([variable], scene.seen),
            "∝",
            n.call("exp", n.negated(n.times(n.over(1, 2), opened))),
            "∝",
            n.call("exp", n.negated(closed)),
        ),
        Prose("The prior and the data each give one part of the precision ", a, ", and one part of ", b, ":"),
    ]
    for letter, terms, value in ((a, precisions, precision), (b, shifts, shift)):
        pen = pen.fresh()
        numbers = n.plus(*map(pen, terms))
        parts += pen.reckoning(letter, numbers=numbers, answer=scene.inquiry.number(value))
    parts += [
        Prose("This is the shape of a Normal density, with"),
        Equation("mean", n.over(b, a), scene.inquiry.number(divide(shift, precision))),
        Equation("variance", n.over(1, a), scene.inquiry.number(divide(1, precision))),
    ]
    return Step("Complete the square", parts)


def _matrices(scene: Scene, bell: Bell, before: Quadratic, seen: Quadratic, design: Design | None, pen: Pen) -> Step:
    w, shift, mean = _letters(scene, "wv", "hg", "mu")
    precision, spread = Letter("Λ"), Letter("Σ")
    centred = n.minus(w, mean)
    half = n.over(1, 2)
    size = range(len(bell.variables))

    def equation(*sides: Any, matrices: Sequence[Matrix]) -> Equation:
        own = pen.fresh()
        *terms, last = (_matrix(each, own) for each in matrices)
        return Equation(*sides, *([own.sign, n.plus(*terms)] if terms else []), own.sign, last)

    parts: list[Part] = [
        Prose(
            "The exponents add up to a quadratic in the vector ",
            n.related(w, "=", [*map(scene.names, bell.variables)]),
            ":",
        ),
        Equation(
            scene.chance([*bell.variables], scene.seen),
            "∝",
            n.call("exp", n.minus(n.times(_transposed(shift), w), n.times(half, _transposed(w), precision, w))),
            "∝",
            n.call("exp", n.negated(n.times(half, _transposed(centred), precision, centred))),
        ),
    ]
    own = [n.subscript(precision, 0), n.subscript(shift, 0)]
    theirs = [n.subscript(precision, "data"), n.subscript(shift, "data")]
    if design:
        rows, values, noise = design
        x, y, variance = Letter("X"), Letter("y"), n.power(Letter("σ"), 2)
        theirs = [n.over(n.times(_transposed(x), each), variance) for each in (x, y)]
        shown = elided(range(len(rows)), _DESIGN_ROWS)
        matrices = [
            n.matrix([n.ELLIPSIS] * len(table[0]) if i is None else map(pen, table[i]) for i in shown)
            for table in (rows, [[value] for value in values])
        ]
        parts += [
            Prose(
                "The data are ",
                n.related(y, "=", n.times(x, w)),
                " plus noise of variance ",
                n.related(variance, "=", pen(noise)),
                ":",
            ),
            Equation(
                n.listed(n.related(letter, pen.sign, matrix) for letter, matrix in zip((x, y), matrices, strict=True))
            ),
        ]
    summed = [[before.precision[i][j] + seen.precision[i][j] for j in size] for i in size]
    columns = [
        [[each] for each in vector]
        for vector in (before.shift, seen.shift, [before.shift[i] + seen.shift[i] for i in size])
    ]
    parts += [
        Prose(
            "The prior and the data each give one part of the precision matrix ",
            precision,
            ", and one part of ",
            shift,
            ":",
        ),
        equation(precision, n.plus(own[0], theirs[0]), matrices=[before.precision, seen.precision, summed]),
        equation(shift, n.plus(own[1], theirs[1]), matrices=columns),
        Prose("So the posterior is a multivariate Normal, with this covariance and mean:"),
        equation(spread, n.power(precision, -1), matrices=[bell.covariance]),
        equation(mean, n.times(spread, shift), matrices=[[[each] for each in bell.mean]]),
    ]
    return Step("Complete the square, with matrices", parts)


def _letters(scene: Scene, *choices: str) -> list[Letter]:
    """The first of each pair of letters, or the second if the model uses the first."""
    return [
        Letter(second if first in scene.inquiry.model.variables else first) for first, second in map(tuple, choices)
    ]


def _matrix(rows: Matrix, pen: Pen) -> Math:
    cells = iter(pen.decimals([cell for row in rows for cell in row]))
    return n.matrix([next(cells) for _ in row] for row in rows)


def _transposed(value: Math) -> Math:
    return n.power(value, "T")


def _symbols(*quadratics: Quadratic) -> list[Unknown]:
    parts = [cell for each in quadratics for cell in (*each.precision[0], *each.shift)]
    return [unknown for part in parts for unknown in getattr(part, "unknowns", ())]


def _quadratic(kernel: Kernel, unknowns: Sequence[Unknown]) -> Quadratic | None:
    if len(kernel.terms) != 1:
        return None
    [term] = kernel.terms
    varying = [(base, exponent) for base, exponent in term.powers if is_random(base) or is_random(exponent)]
    if any(base != E for base, _ in varying) or any(is_random(form) for form, _ in term.bounds):
        return None
    coefficient = polynomial(total([exponent for _, exponent in varying]), unknowns, 2)
    size = range(len(unknowns))
    return coefficient and Quadratic(
        [[-(1 + (i == j)) * coefficient(i, j) for j in size] for i in size], list(map(coefficient, size))
    )
