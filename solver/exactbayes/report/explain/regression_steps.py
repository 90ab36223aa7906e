"""The matrices of a regression whose noise has an unknown variance."""

from exactbayes.algebra.scalars import divide
from exactbayes.inference.derivation.bayes_updates import DensityUpdate
from exactbayes.inference.derivation.linear_models import Design, Matrix
from exactbayes.report.explain import kernel_notation
from exactbayes.report.explain.graph_notation import GraphNotation
from exactbayes.report.explain.normal_update import design_matrices, rounded_matrix, transposed
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step


def likelihood(graph: GraphNotation, label: Math, design: Design) -> list[Part]:
    """The likelihood, by the sum of the squared residuals."""
    products, cross_products, sum_of_squares = design.sums_of_products()
    w, x, y = map(graph.names.unused, "wXy")
    residuals = n.bracketed(n.minus(y, n.times(x, w)))
    squares = n.times(transposed(residuals), residuals)
    gram, moments, length = (n.times(transposed(a), b) for a, b in ((x, x), (x, y), (y, y)))
    opened = n.plus(length, n.negated(n.times(2, transposed(w), moments)), n.times(transposed(w), gram, w))
    scale = n.power(design.noise, divide(-len(design.rows), 2))
    return [
        Prose("Gather the coefficients in ", n.related(w, "=", [*map(graph.names, design.coefficients)]), "."),
        *design_matrices(graph, design, n.maths(design.noise), graph.in_decimals()),
        Equation(label, "∝", n.times(scale, _falling(squares, design))),
        Prose("The sum of squares is ", opened, ", so the data matter only through"),
        _matrix_equation(graph, gram, products),
        _matrix_equation(graph, moments, [[each] for each in cross_products]),
        Equation(length, graph.number(sum_of_squares)),
    ]


def square_step(graph: GraphNotation, update: DensityUpdate) -> Step | None:
    """The joint posterior with its square completed, where the prior is conjugate."""
    square, design = update.scaled_square, update.likelihood.design
    if square is None or design is None or (rest := kernel_notation.shape(square.rest, graph.names)) is None:
        return None
    w, x, mean, precision, residual = map(graph.names.unused, "wXmΛc")
    centred = n.bracketed(n.minus(w, mean))
    exponent = n.plus(n.times(transposed(centred), precision, centred), residual)
    parts: list[Part] = [
        Prose(
            "The exponents add up to a quadratic in ",
            w,
            ", whose matrix ",
            precision,
            " is that of the prior plus ",
            n.times(transposed(x), x),
            ":",
        ),
        Equation(graph.chance(update.variables, graph.seen), "∝", n.times(rest, _falling(exponent, design))),
        _matrix_equation(graph, precision, square.precision),
        _matrix_equation(graph, mean, [[each] for each in square.mean]),
        Equation(residual, graph.number(square.residual)),
    ]
    return Step("Complete the square, with matrices", parts)


def _falling(squares: Math, design: Design) -> Math:
    return n.call("exp", n.negated(n.over(squares, 2 * design.noise)))


def _matrix_equation(graph: GraphNotation, name: Math, rows: Matrix) -> Equation:
    formatter = graph.in_decimals()
    matrix = rounded_matrix(rows, formatter)
    return Equation(name, formatter.sign, matrix)
