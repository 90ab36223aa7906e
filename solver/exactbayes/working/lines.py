"""Variables that are linear in others, with or without Normal noise: the rows of a regression."""

from collections.abc import Sequence
from typing import Any

from exactbayes.algebra.atoms import Unknown
from exactbayes.algebra.scalars import Scalar, collect, divide, is_random
from exactbayes.formula.tree import Expr, targets
from exactbayes.model.grid import Grid as ValueGrid
from exactbayes.model.laws import Chance, Point
from exactbayes.model.variable import Variable
from exactbayes.results import notation as n
from exactbayes.results.maths import Math, Row, Sign
from exactbayes.working.pen import Pen, elided
from exactbayes.working.scene import Factor, Scene

Vector = Sequence[Scalar]
Matrix = Sequence[Vector]
Design = tuple[Matrix, Vector, Scalar]

_TERMS_IN_A_ROW = 3


def polynomial(value: Scalar, unknowns: Sequence[Unknown], degree: int) -> Any:
    """What gives the coefficient of the product of the unknowns at some places, or None if the degree is higher."""
    terms = collect(value, unknowns)
    if terms is None or any(min(powers) < 0 or sum(powers) > degree or is_random(c) for powers, c in terms.items()):
        return None
    return lambda *places: terms.get(tuple(map(places.count, range(len(unknowns)))), 0)


def line_of(scene: Scene, variable: Variable, inputs: Sequence[Variable]) -> tuple[Scalar, Vector, Scalar] | None:
    """The offset, the slopes on the inputs and the variance of the noise of a variable that is linear in them."""
    law = variable.law
    is_normal = isinstance(law, Chance) and law.family.name == "Normal"
    formulas: Sequence[Expr] = (
        law.arguments if isinstance(law, Chance) else [law.value] if isinstance(law, Point) else []
    )
    if not (is_normal or isinstance(law, Point)) or any(
        each not in inputs and each not in scene.fixed for each in targets(tuple(formulas))
    ):
        return None
    mean, *spread = map(ValueGrid((), scene.fixed).evaluate, formulas)
    noise = 0
    if isinstance(law, Chance):
        noise = {"sd": spread[0] * spread[0], "precision": divide(1, spread[0])}.get(
            law.family.parameters[1], spread[0]
        )
    coefficient = polynomial(mean, [each.unknown for each in inputs if each.unknown], 1)
    if coefficient is None or is_random(noise):
        return None
    return coefficient(), list(map(coefficient, range(len(inputs)))), noise


def design_of(scene: Scene, inputs: Sequence[Variable], data: Sequence[Factor]) -> Design | None:
    """The design matrix, the responses and the variance of a regression whose rows are all equally noisy."""
    responses = [
        each for factor in data for each in (factor.source if isinstance(factor.source, tuple) else [factor.source])
    ]
    if len(responses) < 2 or not all(isinstance(each, Variable) for each in responses):
        return None
    lines: list[tuple[Scalar, Vector, Scalar]] = []
    for response in responses:
        line = line_of(scene, response, inputs)
        if line is None or line[0] != 0 or line[2] == 0 or (lines and line[2] != lines[0][2]):
            return None
        lines.append(line)
    return [slopes for _, slopes, _ in lines], [scene.fixed[each] for each in responses], lines[0][2]


def residuals(scene: Scene, variables: Sequence[Variable], design: Design, pen: Pen) -> Math | None:
    """The likelihood of a regression, as the sum of its squared residuals."""
    rows, values, noise = design
    own, squares = pen.fresh(), []
    for row in elided(range(len(rows)), 4):
        terms = (
            []
            if row is None
            else [(-slope, scene.names(x)) for slope, x in zip(rows[row], variables, strict=True) if slope != 0]
        )
        fitted = [_multiple(own(slope), x) for slope, x in terms]
        squares.append(n.ELLIPSIS if row is None else n.power(n.plus(own(values[row]), *fitted), 2))
    shape = n.call("exp", n.negated(n.over(n.plus(*squares), n.times(2, own(noise)))))
    return None if own.has_rounded or sum(slope != 0 for slope in rows[0]) > _TERMS_IN_A_ROW else shape


def _multiple(number: Math, x: Math) -> Math:
    """A term of a sum, with its sign in front and no factor of 1."""
    if isinstance(number, Row) and number.items[0] == Sign("-") and len(number.items) == 2:
        return n.negated(_multiple(number.items[1], x))
    return x if number == n.maths(1) else n.times(number, x)
