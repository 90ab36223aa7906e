"""One-way sensitivity analysis: the derivative of a probability or a mean in every entry of every table.

The answer is a ratio of two sums that are linear in each entry, so two backward passes of a circuit give all the
derivatives (Darwiche, 2003). They are exact, since a difference of decimals could never show that one is 0.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, product
from math import prod
from typing import NamedTuple

from exactbayes.algebra.scalars import Scalar, as_scalar, divide, total
from exactbayes.errors import ImpossibleError, InputError, LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.discrete.gradient import ratio_gradient
from exactbayes.inference.factors.arrays import Dense, objects
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.gate_factors import gate_factors
from exactbayes.inference.variable_elimination import MOMENT, moment_factor
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Const, Expr, holds, targets
from exactbayes.language.formula.values import Undefined
from exactbayes.model.cpds import Gate
from exactbayes.model.evidence import Draws, JeffreyEvidence
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable
from exactbayes.queries.cpt import conditional_table, is_drawn
from exactbayes.queries.evaluation import evaluate, opened
from exactbayes.queries.query import lone_query
from exactbayes.queries.ranking import ranked
from exactbayes.queries.results import RankedResult
from exactbayes.queries.subjects import Subject, narrowed

_MOST_GATE_ENTRIES = 2**12
"""A gate with a larger table is differentiated in the chances of its causes."""

_CURE = "put a symbol in place of a number, and ask for the `derivative`"


class _Row(NamedTuple):
    """A distribution of one variable under a condition, and the partial derivative in each of its chances."""

    condition: str
    chances: Sequence[Scalar]
    partials: Sequence[Scalar]


def sensitivity(conditioned: Conditioned, question: Expr) -> RankedResult:
    inner, formula = _averaged(conditioned.unrecorded(), question)
    # The steps show the answer itself first, and its errors come before any others.
    evaluate(conditioned, question)
    relevant = _relevant(inner, formula)
    cut = inner.intervened
    tabled = [each for each in relevant if each not in cut and _has_table(each)]
    own = {variable: _own_factors(inner, variable) for variable in tabled}
    varied = [factor for factors in own.values() for factor in factors]
    axes = [axis for factor in varied for axis in factor.scope if isinstance(axis, Variable)]
    lowering = inner.lower([*axes, *targets(formula)], flat=tabled)
    grid = StateGrid(targets(formula), lowering.fixed)
    if any(axis in lowering.fixed and axis not in lowering.observed for axis in axes):
        raise LimitError("a variable is set to a value outside its states, which no table has a row for", cure=_CURE)
    if Undefined in map(type, grid.filled(grid.evaluate(formula)).flat):
        raise NoAnswerError("a change in a table could open a branch on which this has no value", cure=_CURE)
    others = [*lowering.factors, moment_factor([formula], grid)]
    gradient = ratio_gradient(varied, others, lowering.observed, MOMENT, inner.settings)
    if gradient is None:
        raise ImpossibleError
    slopes = {}
    partials = dict(zip(varied, gradient.partials, strict=True))
    for variable, factors in own.items():
        rows = _gate_rows if _is_wide_gate(variable) else _table_rows
        for row in rows(variable, factors, [partials[factor] for factor in factors]):
            for label, slope in zip(variable.finite.labels, _slopes(row), strict=False):
                if slope != 0:
                    slopes[f"{variable.name} = {label}{row.condition}"] = divide(slope, gradient.denominator)
    return ranked(conditioned, "entry", "derivative", slopes)


def _averaged(conditioned: Conditioned, question: Expr) -> tuple[Conditioned, Expr]:
    """The model under all the evidence of a query, and the formula whose mean it asks for."""
    query = lone_query(question)
    if query is None or query.kind.name not in ("P", "mean", "E"):
        raise InputError("`sensitivity` takes one probability or one mean", cure="write `sensitivity(P(Ill))`")
    inner, [argument] = opened(conditioned, query)
    if query.has_inner_query:
        raise InputError("`sensitivity` takes a query with no other inside it", cure=_CURE)
    formula = holds(op.AND, *(each.expr for each in argument)) if isinstance(argument, list) else argument.expr
    return inner, narrowed(inner, Subject(query.name, formula))


def _relevant(conditioned: Conditioned, formula: Expr) -> list[Variable]:
    """The variables that bear on the answer, if it is a ratio of sums that are linear in their tables."""
    for evidence in conditioned.evidence:
        if isinstance(evidence, Draws | JeffreyEvidence):
            raise LimitError(f"`sensitivity` cannot follow the tables into the evidence `{evidence.words}`", cure=_CURE)
    lowering = conditioned.lower(targets(formula))
    for each in lowering.relevant:
        if each.states is None and each not in lowering.fixed:
            raise InputError(f"`sensitivity` is about tables, and `{each.name}` is not finite", cure=_CURE)
        if each.faults and not conditioned.model.has_symbols:
            cause = f"a change in a table could open a branch on which the law of `{each.name}` is invalid"
            raise NoAnswerError(cause, each.span, _CURE)
    return lowering.relevant


def _has_table(variable: Variable) -> bool:
    """Whether a variable is finite and drawn by chance. A formula of its parents has no entries to change."""
    if variable.hidden or not all(each.states for each in (*variable.named_parents, variable)):
        return False
    return variable.finite.size > 1 and is_drawn(variable)


def _is_wide_gate(variable: Variable) -> bool:
    entries = prod(each.finite.size for each in (*variable.named_parents, variable))
    return isinstance(variable.cpd, Gate) and entries > _MOST_GATE_ENTRIES


def _own_factors(conditioned: Conditioned, variable: Variable) -> list[Factor]:
    if isinstance(variable.cpd, Gate) and _is_wide_gate(variable):
        return gate_factors(variable, variable.cpd, {})
    family, cells = conditional_table(variable, replace(conditioned.settings, arithmetic="auto"))
    return [Factor.of(family, objects(cells).reshape([each.finite.size for each in family]))]


def _table_rows(variable: Variable, factors: Sequence[Factor], partials: Sequence[Dense]) -> Iterator[_Row]:
    facts = [[f"{parent.name} = {label}" for label in parent.finite.labels] for parent in variable.named_parents]
    rows = (each.reshape(-1, variable.finite.size).tolist() for each in (factors[0].cells(), partials[0]))
    for given, chances, slopes in zip(product(*facts), *rows, strict=True):
        yield _Row(f" | {', '.join(given)}" if given else "", chances, slopes)


def _gate_rows(variable: Variable, _: Sequence[Factor], partials: Sequence[Dense]) -> Iterator[_Row]:
    """What each cause produces alone. Its factor holds the running sums of those chances, where it is present."""
    assert isinstance(variable.cpd, Gate)
    ranks = [variable.cpd.levels.index(value) for value in variable.finite.values]
    for cause, cells in zip(variable.cpd.causes, partials[1:], strict=True):
        grid = StateGrid(targets(cause))
        present = grid.filled(grid.evaluate(cause.event)) == 1
        by_bound = cells[present].sum(axis=0).tolist()
        at_most = [0, *(as_scalar(each.value) for each in cause.at_most if type(each) is Const)]
        if len(at_most) <= len(ranks) or len(grid.axes) > 1 or any(each.hidden for each in grid.axes):
            cause_text = f"the gate `{variable.name}` is too wide for a table, and its causes are not plain"
            raise LimitError(cause_text, variable.span, "name each cause as a variable, and give it a fixed chance")
        chances = [at_most[rank + 1] - at_most[rank] for rank in ranks]
        yield _Row(_alone(grid, present), chances, [total(by_bound[rank:]) for rank in ranks])


def _alone(grid: StateGrid, present: Dense) -> str:
    if not grid.axes:
        return " | the leak alone"
    [parent] = grid.axes
    return f" | {parent.name} = {' or '.join(compress(parent.finite.labels, present))} alone"


def _slopes(row: _Row) -> Iterator[Scalar]:
    """The derivative in each chance, with the others moving in proportion, or evenly where they are all 0."""
    if not any(each != 0 for each in row.partials):
        return
    mean = total([chance * partial for chance, partial in zip(row.chances, row.partials, strict=True)])
    count = len(row.chances)
    for chance, partial in zip(row.chances[: 1 if count == 2 else count], row.partials, strict=False):
        if chance == 1:
            yield divide(count * partial - total(row.partials), count - 1)
        else:
            yield divide(partial - mean, 1 - chance)
