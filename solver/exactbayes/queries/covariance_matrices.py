"""The posterior of a covariance matrix whose prior is an inverse Wishart."""

from collections.abc import Sequence
from typing import NamedTuple

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import E
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.matrices import Matrix
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.scalars import Scalar, collect, derivative, divide, is_random, substitute, total
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic import eliminate
from exactbayes.language.formula.tree import Apply, targets
from exactbayes.model.cpds import Deterministic
from exactbayes.model.families import FAMILIES
from exactbayes.model.inverse_wishart import Regression, WishartEntry, decomposed, regressions_behind
from exactbayes.model.variable import Variable
from exactbayes.queries.distributions.summands import kernels_of, summands_of
from exactbayes.queries.number import reported_number
from exactbayes.queries.results import FamilyResult
from exactbayes.queries.subjects import Subject


class MatrixUpdated(NamedTuple):
    """The record of a conjugate update of a covariance matrix. The data add `deviations` and their `scatter`."""

    prior: WishartEntry
    deviations: Scalar
    scatter: Matrix
    df: Scalar
    scale: Matrix


def posterior(conditioned: Conditioned, subject: Subject) -> FamilyResult | None:
    """None unless the subject is a whole matrix with this prior."""
    if (matrix := decomposed(subject.expr)) is None:
        return None
    name = subject.name
    prior, chain = matrix
    if (found := _updated(conditioned, chain)) is None:
        cure = f"ask about its elements, as in `mean({name}[1][1])`"
        raise LimitError(f"the posterior of `{name}` is not an inverse Wishart, and has no other formula", cure=cure)
    df, scale = found
    pairs = zip(scale, prior.scale, strict=True)
    scatter = tuple(tuple(new - old for new, old in zip(*rows, strict=True)) for rows in pairs)
    conditioned.recorder.add(MatrixUpdated(prior, df - prior.df, scatter, df, scale))
    numbers = tuple(tuple(reported_number(conditioned, each) for each in row) for row in scale)
    return FamilyResult(name, "InverseWishart", {"df": reported_number(conditioned, df), "scale": numbers})


def diagonal_entry(conditioned: Conditioned, variable: Variable) -> Factor | None:
    """The InverseGamma density of a query's subject, if it is on the diagonal of an inverse Wishart."""
    entry = variable.cpd.value if variable.hidden and isinstance(variable.cpd, Deterministic) else None
    if (
        type(entry) is not Apply
        or not isinstance(entry.operation, WishartEntry)
        or entry.operands[0] != entry.operands[1]
    ):
        return None
    if variable.symbol is None or (found := _updated(conditioned, regressions_behind(entry))) is None:
        return None
    df, scale = found
    parameters = {"shape": divide(df - len(scale) + 1, 2), "scale": divide(scale[-1][-1], 2)}
    return Factor.of((), FAMILIES["InverseGamma"].kernel(RationalFunction.of(variable.symbol), parameters))


def _updated(conditioned: Conditioned, chain: Sequence[Regression]) -> tuple[Scalar, Matrix] | None:
    """The posterior's df and scale, read from the kernel of the last regression and checked against all of it."""
    variables = targets(tuple(chain))
    symbols = [each.symbol for each in variables]
    rows = [[each.symbol for each in targets(regression)] for regression in chain]
    quiet = conditioned.unrecorded()
    with quiet.naming_conflicts():
        summands = summands_of(kernels_of(eliminate(quiet.about(quiet.lower(variables), symbols), symbols)), symbols)
    if summands == []:
        quiet.weights([])
    if not summands or len(summands) > 1 or summands[0].defined:
        return None
    kernel = Kernel.product(summands[0].factors)
    found = _parameters(kernel, rows[-1]) if len(kernel.terms) == 1 else None
    if found is None or (kernel * _inverse_kernel(*found, rows)).variables:
        return None
    conditioned.recorder.assume(summands[0].assumptions)
    return found


def _parameters(kernel: Kernel, last: Sequence[Symbol]) -> tuple[Scalar, Matrix] | None:
    *slopes, variance = last
    [term] = kernel.terms
    powers = dict(term.powers)
    df = -2 * powers.get(RationalFunction.of(variance), 0) - len(last) - 1
    squares = -2 * (collect(powers.get(E, 0), [variance]) or {}).get((-1,), 0)

    def entry(*places: int) -> Scalar:
        """`squares` is the scale's quadratic form in minus each slope, and 1."""
        value, inner = squares, [slopes[place] for place in places if place < len(slopes)]
        for slope in inner:
            value = -derivative(value, slope)
        return divide(substitute(value, dict.fromkeys(slopes, 0)), 2 if inner else 1)

    scale = tuple(tuple(entry(i, j) for j in range(len(last))) for i in range(len(last)))
    return None if is_random(df) or any(is_random(each) for row in scale for each in row) else (df, scale)


def _inverse_kernel(df: Scalar, scale: Matrix, rows: Sequence[Sequence[Symbol]]) -> Kernel:
    """One over the density of the regressions, up to a constant."""
    factors = []
    for row in rows:
        *slopes, variance = map(RationalFunction.of, row)
        residual: list[Scalar] = [*(-slope for slope in slopes), 1]
        squares = total([a * b * scale[i][j] for i, a in enumerate(residual) for j, b in enumerate(residual)])
        factors += [
            Kernel.of(variance, divide(df - len(rows) + 1, 2) + len(row)),
            Kernel.of(E, divide(squares, 2 * variance)),
        ]
    return Kernel.product(factors)
