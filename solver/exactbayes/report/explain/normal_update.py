"""The steps of a Normal update or a regression: completing the square, in one variable or as matrix algebra."""

from collections.abc import Sequence

from flint import fmpq

from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.derivation.bayes_updates import CompletedSquare, DensityUpdate
from exactbayes.inference.derivation.linear_models import Design, Line, Matrix, NormalSample, Vector
from exactbayes.model.variable import Variable
from exactbayes.report.explain import kernel_notation
from exactbayes.report.explain.abridging import (
    MOST_CASES,
    MOST_LINES,
    elided,
    some_terms,
)
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math, Row, Sign
from exactbayes.report.steps import Equation, Part, Prose, Step

_MOST_SLOPES_IN_A_RESIDUAL = 3


def square_step(
    graph: GraphNotation, variables: Sequence[Variable], square: CompletedSquare, design: Design | None
) -> Step:
    return _square(graph, variables[0], square) if len(variables) == 1 else _matrices(graph, variables, square, design)


def prediction(graph: GraphNotation, inputs: Sequence[Variable], square: CompletedSquare, line: Line | None) -> Step:
    """The marginal of one of the inputs, or the distribution of a linear function of them, with any Normal noise."""
    [variable] = graph.wanted
    if line is None:
        return _marginal(graph, inputs.index(variable), square, variable)
    parts: list[Part] = [
        *filter(None, [graph.names.cpd(variable)]),
        Prose(
            graph.names(variable),
            " is linear in ",
            *graph.names.sentence(inputs),
            ", so it is Normal too. Its mean is the same function of the posterior mean. Its variance is what the ",
            "posterior passes on." if line.noise == 0 else "posterior passes on, plus that of its own noise.",
        ),
    ]
    for word, (terms, value) in zip(("mean", "variance"), square.moments_of(line), strict=True):
        formatter = graph.in_decimals()
        numbers = n.plus(
            *(n.times(*(formatter(each) for each in (term[1:] if term[:-1] == [1] else term))) for term in terms)
        )
        parts += formatter.reckoning(graph.names.word(word), numbers=numbers, answer=graph.number(value))
    return Step(f"The distribution of {variable.name}", parts)


def _marginal(graph: GraphNotation, place: int, square: CompletedSquare, variable: Variable) -> Step:
    mean, spread = map(graph.names.unused, "mΣ")
    parts: list[Part] = [
        Prose("Each element of a Normal vector is Normal, with its own entries of the mean and the covariance."),
        _parameter(graph, "mean", n.subscript(mean, place + 1), square.mean[place]),
        _parameter(
            graph, "variance", n.subscript(spread, n.listed([place + 1, place + 1])), square.covariance[place][place]
        ),
    ]
    return Step(f"The marginal of {variable.name}", parts)


def _parameter(graph: GraphNotation, word: str, formula: Math, value: Scalar) -> Equation:
    return Equation(graph.names.word(word), formula, graph.number(value))


def _square(graph: GraphNotation, variable: Variable, square: CompletedSquare) -> Step:
    *exponents, [mean], [[variance]] = square
    x = graph.names(variable)
    a, b = map(graph.names.unused, "AB")
    precisions, shifts = [each.precision[0][0] for each in exponents], [each.shift[0] for each in exponents]
    opened = n.minus(n.times(a, n.power(x, 2)), n.times(2, b, x))
    closed = n.times(n.over(a, 2), n.power(n.minus(x, n.over(b, a)), 2))
    parts: list[Part] = [
        Prose("The exponents add up to a quadratic in ", x, ". Collect its terms, and complete the square:"),
        Equation(
            graph.chance([variable], graph.seen),
            "∝",
            n.call("exp", n.negated(n.times(n.over(1, 2), opened))),
            "∝",
            n.call("exp", n.negated(closed)),
        ),
        Prose("The prior and the data each give one part of the precision ", a, ", and one part of ", b, ":"),
    ]
    for letter, (*terms, whole) in ((a, precisions), (b, shifts)):
        formatter = graph.in_decimals()
        numbers = n.plus(*map(formatter, terms))
        parts += formatter.reckoning(letter, numbers=numbers, answer=graph.number(whole))
    parts += [
        Prose("This is the shape of a Normal density, with"),
        _parameter(graph, "mean", n.over(b, a), mean),
        _parameter(graph, "variance", n.over(1, a), variance),
    ]
    return Step("Complete the square", parts)


def _matrices(
    graph: GraphNotation, variables: Sequence[Variable], square: CompletedSquare, design: Design | None
) -> Step:
    exponents = square.before, square.seen, square.after
    w, shift, mean, precision, spread = map(graph.names.unused, "whmΛΣ")
    centred = n.minus(w, mean)
    half = n.over(1, 2)
    parts: list[Part] = [
        Prose("The exponents add up to a quadratic in ", n.related(w, "=", [*map(graph.names, variables)]), ":"),
        Equation(
            graph.chance([*variables], graph.seen),
            "∝",
            n.call("exp", n.minus(n.times(_transposed(shift), w), n.times(half, _transposed(w), precision, w))),
            "∝",
            n.call("exp", n.negated(n.times(half, _transposed(centred), precision, centred))),
        ),
    ]
    own = [n.subscript(precision, 0), n.subscript(shift, 0)]
    theirs = [n.subscript(precision, "data"), n.subscript(shift, "data")]
    if design:
        formatter = graph.in_decimals()
        x, y, sd = map(graph.names.unused, "Xyσ")
        variance = n.power(sd, 2)
        theirs = [n.over(n.times(_transposed(x), each), variance) for each in (x, y)]
        noisy = n.related(variance, "=" if formatter.exact(design.noise) else "≈", formatter(design.noise))
        parts += _design_matrices(graph, design, noisy, formatter)
    precisions, shifts = [each.precision for each in exponents], [_column(each.shift) for each in exponents]
    parts += [
        Prose("The prior and the data each give one part of the precision matrix ", precision, " and of ", shift, ":"),
        _matrix_equation(graph, precision, n.plus(own[0], theirs[0]), terms=precisions[:2], value=precisions[2]),
        _matrix_equation(graph, shift, n.plus(own[1], theirs[1]), terms=shifts[:2], value=shifts[2]),
        Prose("So the posterior is a multivariate Normal, with this covariance and mean:"),
        _matrix_equation(graph, spread, n.power(precision, -1), value=square.covariance),
        _matrix_equation(graph, mean, n.times(spread, shift), value=_column(square.mean)),
    ]
    return Step("Complete the square, with matrices", parts)


def _design_matrices(graph: GraphNotation, design: Design, noise: Math, formatter: NumberFormat) -> list[Part]:
    w, x, y = map(graph.names.unused, "wXy")
    shown = elided(range(len(design.rows)), MOST_LINES)
    matrices = [
        n.matrix([n.ELLIPSIS] * len(table[0]) if i is None else map(formatter, table[i]) for i in shown)
        for table in (design.rows, [[value] for value in design.responses])
    ]
    return [
        Prose("The data are ", n.related(y, "=", n.times(x, w)), " plus noise of variance ", noise, ":"),
        Equation(n.listed([n.related(x, formatter.sign, matrices[0]), n.related(y, formatter.sign, matrices[1])])),
    ]


def sample_summary(graph: GraphNotation, sample: NormalSample) -> list[Part]:
    """The sufficient statistics of Normal data, and why they are all that the likelihood needs."""
    name, size, mean, variance = sample
    count, spread, centre = map(graph.names.unused, ("n", "s", "c"))
    bar, i = graph.names.unused(f"{name}bar" if len(name) == 1 else "xbar"), graph.names.unused("i")
    squares = n.big("∑", n.power(n.minus(n.subscript(n.name(name), i), centre), 2), i)
    split = n.plus(n.times(count, n.power(n.minus(centre, bar), 2)), n.times(n.minus(count, 1), n.power(spread, 2)))
    return [
        Prose("Normal data matter only through three statistics:"),
        Equation(n.worded("number ", count), size),
        Equation(n.worded("mean ", bar), graph.number(mean)),
        Equation(n.worded("sample variance ", n.power(spread, 2)), graph.number(variance)),
        Prose("That is because ", n.related(squares, "=", split), " for any centre ", centre, ". So"),
    ]


def _transposed(value: Math) -> Math:
    return n.power(value, "T")


def as_residuals(graph: GraphNotation, design: Design) -> Math | None:
    """The likelihood of a regression, as the sum of its squared residuals."""
    variables, rows, responses, noise = design
    formatter = graph.in_decimals()

    def square(row: int) -> Math:
        slopes = zip(rows[row], variables, strict=True)
        fitted = [_multiple(formatter(-slope), graph.names(x)) for slope, x in slopes if slope != 0]
        return n.power(n.plus(formatter(responses[row]), *fitted), 2)

    squares = some_terms(range(len(rows)), square, MOST_CASES)
    shape = n.call("exp", n.negated(n.over(n.plus(*squares), n.times(2, formatter(noise)))))
    is_wide = sum(slope != 0 for slope in rows[0]) > _MOST_SLOPES_IN_A_RESIDUAL
    return None if formatter.has_rounded or is_wide else shape


def _multiple(number: Math, x: Math) -> Math:
    """A term of a sum, with its sign in front and no factor of 1."""
    if isinstance(number, Row) and number.items[0] == Sign("-") and len(number.items) == 2:
        return n.negated(_multiple(number.items[1], x))
    return x if number == n.maths(1) else n.times(number, x)


def regression_likelihood(graph: GraphNotation, label: Math, design: Design) -> list[Part]:
    """The likelihood of a regression with unknown noise, by the sum of the squared residuals."""
    products, cross_products, sum_of_squares = design.sums_of_products()
    w, x, y = map(graph.names.unused, "wXy")
    residuals = n.bracketed(n.minus(y, n.times(x, w)))
    squares = n.times(_transposed(residuals), residuals)
    gram, moments, length = (n.times(_transposed(a), b) for a, b in ((x, x), (x, y), (y, y)))
    opened = n.plus(length, n.negated(n.times(2, _transposed(w), moments)), n.times(_transposed(w), gram, w))
    scale = n.power(design.noise, fmpq(-len(design.rows), 2))
    return [
        Prose("Gather the coefficients in ", n.related(w, "=", [*map(graph.names, design.coefficients)]), "."),
        *_design_matrices(graph, design, n.maths(design.noise), graph.in_decimals()),
        Equation(label, "∝", n.times(scale, kernel_notation.normal_shape(squares, design.noise))),
        Prose("The sum of squares is ", opened, ", so the data matter only through"),
        _matrix_equation(graph, gram, value=products),
        _matrix_equation(graph, moments, value=_column(cross_products)),
        Equation(length, graph.number(sum_of_squares)),
    ]


def scaled_square_step(graph: GraphNotation, update: DensityUpdate) -> Step | None:
    """The joint posterior with its square completed, where the prior is conjugate."""
    square, design = update.scaled_square, update.likelihood.design
    if square is None or design is None or (rest := kernel_notation.shape(square.rest, graph.names)) is None:
        return None
    w, x, mean, precision, residual = map(graph.names.unused, "wXmΛc")
    centred = n.bracketed(n.minus(w, mean))
    exponent = n.plus(n.times(_transposed(centred), precision, centred), residual)
    parts: list[Part] = [
        Prose(
            "The exponents add up to a quadratic in ",
            w,
            ", whose matrix ",
            precision,
            " is that of the prior plus ",
            n.times(_transposed(x), x),
            ":",
        ),
        Equation(
            graph.chance(update.variables, graph.seen),
            "∝",
            n.times(rest, kernel_notation.normal_shape(exponent, design.noise)),
        ),
        _matrix_equation(graph, precision, value=square.precision),
        _matrix_equation(graph, mean, value=_column(square.mean)),
        Equation(residual, graph.number(square.residual)),
    ]
    return Step("Complete the square, with matrices", parts)


def _matrix_equation(graph: GraphNotation, *sides: Math, terms: Sequence[Matrix] = (), value: Matrix) -> Equation:
    """Equal `sides`, then any sum of `terms`, and then their `value`."""
    formatter = graph.in_decimals()

    def written(rows: Matrix) -> Math:
        cells = iter(formatter.decimals([cell for row in rows for cell in row]))
        return n.matrix([next(cells) for _ in row] for row in rows)

    *added, last = map(written, [*terms, value])
    return Equation(*sides, *([formatter.sign, n.plus(*added)] if added else []), formatter.sign, last)


def _column(vector: Vector) -> Matrix:
    return [[each] for each in vector]
