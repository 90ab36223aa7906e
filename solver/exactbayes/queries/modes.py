"""Modes, which are maximum a posteriori (MAP) estimates."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from math import inf, prod
from typing import TYPE_CHECKING, NamedTuple

from exactbayes.algebra.scalars import SCALAR, Scalar, as_rational, as_scalar
from exactbayes.algebra.signs import UnresolvedError
from exactbayes.errors import ImpossibleError, LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned, require_proper
from exactbayes.inference.engine import may_have_chain, may_have_counts, may_have_many_hypotheses
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.lowering.slots import NOT_GENERAL, NoGeneralFormulaError
from exactbayes.language.formula.tree import Expr, Ref, evaluate, ref, replace, targets
from exactbayes.language.formula.values import TRUTH, Undefined, Value, value_text
from exactbayes.model.cpds import Deterministic, Weighted, leaves
from exactbayes.model.variable import Variable
from exactbayes.queries import distributions
from exactbayes.queries.number import Number, reported_number
from exactbayes.queries.posteriors import distribution_from_hypotheses
from exactbayes.queries.results import StatesResult
from exactbayes.queries.subjects import (
    MOST_JOINT_STATES,
    Subject,
    named_or_unobserved,
    variable_of,
)

if TYPE_CHECKING:
    from exactbayes.numerics.optimise.maximum import MaximisationMethod

_MOST_DERIVED_VARIABLES = 8

_Peak = Mapping[Variable, Value]


class Maximised(NamedTuple):
    """The record of a maximum: the method that found it, and the values of the maximised variables at each peak."""

    method: "MaximisationMethod"
    peaks: Sequence[Mapping[Variable, Value]]


def mode(conditioned: Conditioned, subjects: Sequence[Subject]) -> StatesResult:
    parts = named_or_unobserved(conditioned, subjects)
    for special in (_modes_among_counts, _mode_of_a_switchpoint, _mode_of_a_chain):
        if found := special(conditioned, parts):
            return found
    formulas = in_free_variables(conditioned, parts)
    variables = targets(tuple(formulas.values()))
    with conditioned.naming_conflicts():
        if conditioned.model.frequencies:
            from exactbayes.inference.identified_effects import lowered

            lowering, learned = lowered(conditioned, variables)
            return highest_states(conditioned, formulas, variables, lowering, [learned])
        derived = _derived(conditioned, parts, variables)
        lowering = conditioned.lower(variables)
        _require_proper(lowering)
        return highest_states(conditioned, formulas, variables, lowering, [], derived)


def _modes_among_counts(conditioned: Conditioned, parts: Sequence[Subject]) -> StatesResult | None:
    """The modes of one predicted count, or count or switch of a chain. A tie of decimals is left to elimination."""
    if len(parts) != 1 or type(only := parts[0].expr) is not Ref:
        return None
    with suppress(UnresolvedError, NoGeneralFormulaError):
        if not only.target.is_real and (mixture := distribution_from_hypotheses(conditioned, only.target)):
            return StatesResult(tuple({parts[0].name: str(count)} for count in mixture.modes()))
        if may_have_counts(conditioned):
            from exactbayes.queries.distributions.count_distribution import mode_labels

            if labels := mode_labels(conditioned, only.target):
                return StatesResult(tuple({parts[0].name: label} for label in labels))
    return None


def _mode_of_a_chain(conditioned: Conditioned, parts: Sequence[Subject]) -> StatesResult | None:
    """The mode of a few finite variables, in a chain whose unknown parameters are too much for elimination."""
    if not may_have_chain(conditioned):
        return None
    from exactbayes.inference.chains.chain_engine import long_chain

    if (chain := long_chain(conditioned)) is None:
        return None
    variables = [part.expr.target for part in parts if type(part.expr) is Ref and part.expr.target.states]
    if len(variables) < len(parts) or (len(parts) > 1 and not set(variables) <= set(chain.unknowns)):
        refuse_long_chain(conditioned)
        return None
    return _heaviest_states(conditioned, parts, variables)


def _mode_of_a_switchpoint(conditioned: Conditioned, parts: Sequence[Subject]) -> StatesResult | None:
    """The mode of switchpoints that running sums weigh. A tie of decimals is left to elimination."""
    variables = [part.expr.target for part in parts if type(part.expr) is Ref]
    if len(set(variables)) < len(parts) or not may_have_many_hypotheses(conditioned, []):
        return None
    from exactbayes.inference.many_hypotheses import hypotheses_of

    with suppress(*NOT_GENERAL):
        if set(variables) <= set(hypotheses_of(conditioned, variables).record.variables):
            return _heaviest_states(conditioned, parts, variables)
    return None


def _heaviest_states(conditioned: Conditioned, parts: Sequence[Subject], variables: Sequence[Variable]) -> StatesResult:
    from exactbayes.inference.discrete.max_product import greatest

    rows = list(product(*(each.finite.labels for each in variables)))
    names = [part.name for part in parts]
    places = greatest(conditioned.weights(variables))
    return StatesResult(tuple(dict(zip(names, rows[place], strict=True)) for place in places))


def peaks_of(conditioned: Conditioned, parts: Sequence[Subject], variables: Sequence[Variable]) -> list[_Peak]:
    """Each joint mode of the variables that some subjects are."""
    refuse_long_chain(conditioned)
    with conditioned.naming_conflicts():
        derived = _derived(conditioned, parts, variables)
        lowering = conditioned.lower(variables)
        _require_proper(lowering)
        peaks = _peaks(conditioned, variables, lowering, [], derived)
    symbols = [each.symbol for each in variables if each.symbol]
    distributions.require_points([as_scalar(value) for peak in peaks for value in peak.values()], symbols)
    return peaks


def refuse_long_chain(conditioned: Conditioned) -> None:
    """Refuse to look for a peak in a chain with unknown parameters, whose density has no formula that can be had."""
    if may_have_chain(conditioned):
        from exactbayes.inference.chains.chain_engine import require_elimination

        require_elimination(conditioned)


def _require_proper(lowering: Lowering) -> None:
    """An improper posterior has no mode. Only a CPD that is given up to a constant can make it improper."""
    if any(each.symbol and isinstance(leaf, Weighted) for each in lowering.relevant for _, leaf in leaves(each.cpd)):
        # A total that is out of reach does not stand in the way of a peak that can be proved.
        with suppress(LimitError):
            require_proper(lowering.marginalise([]))


def _derived(conditioned: Conditioned, parts: Sequence[Subject], free: Sequence[Variable]) -> list[Factor] | None:
    """Under the textbook policy, record the posterior of the parts. Return its factors, if they are of `free`."""
    if (textbook := conditioned.recorder.textbook) is None:
        return None
    variables = list(dict.fromkeys(variable_of(conditioned, part) for part in parts))
    states = prod(each.states.size for each in variables if each.states)
    if len(variables) > 1 and (states > MOST_JOINT_STATES or len(variables) > _MOST_DERIVED_VARIABLES):
        textbook.factorise(conditioned, variables)
        return None
    factors = textbook.posterior(conditioned, variables)
    return factors if set(variables) == set(free) else None


def in_free_variables(conditioned: Conditioned, parts: Sequence[Subject]) -> dict[str, Expr]:
    """Each subject as a variable to maximise over, or as a formula of the others if they settle it."""
    plain = {part.expr.target for part in parts if type(part.expr) is Ref}
    formulas: dict[str, Expr] = {}
    for part in sorted(parts, key=lambda part: part.expr.target.order if type(part.expr) is Ref else inf):
        formula = _formula_of(part.expr)
        used = targets(formula)
        if formula and any(each.symbol for each in used) and plain.issuperset(used):
            formulas[part.name] = replace(formula, {each: formulas.get(each.name, ref(each)) for each in used})
        else:
            formulas[part.name] = ref(variable_of(conditioned, part))
    return {part.name: formulas[part.name] for part in parts}


def _formula_of(subject: Expr) -> Expr | None:
    """The subject if it is a formula, or the formula that defines it if it is a real variable."""
    if type(subject) is not Ref:
        return subject
    cpd = subject.target.cpd
    return cpd.value if subject.target.is_real and isinstance(cpd, Deterministic) else None


def highest_states(
    conditioned: Conditioned,
    formulas: Mapping[str, Expr],
    variables: Sequence[Variable],
    lowering: Lowering,
    extra: Sequence[Factor],
    derived: Sequence[Factor] | None = None,
) -> StatesResult:
    """The formulas at each highest point over `variables` of the lowered factors times `extra`.

    The textbook policy may have `derived` the same product.
    """
    free = [variable for variable in variables if variable not in lowering.fixed]
    peaks = _peaks(conditioned, free, lowering, extra, derived)
    readings = dict.fromkeys(
        tuple(evaluate(each, {**lowering.fixed, **peak}) for each in formulas.values()) for peak in peaks
    )
    if symbols := [each.symbol for each in free if each.symbol]:
        numbers = [value for values in readings for value in values if isinstance(value, SCALAR)]
        distributions.require_points(numbers, symbols)
    return StatesResult(
        tuple(
            {name: _state(conditioned, formulas[name], value) for name, value in zip(formulas, values, strict=True)}
            for values in readings
        )
    )


def _peaks(
    conditioned: Conditioned,
    free: Sequence[Variable],
    lowering: Lowering,
    extra: Sequence[Factor],
    derived: Sequence[Factor] | None,
) -> list[_Peak]:
    keep = [variable.symbol or variable for variable in free]
    factors = derived or conditioned.about(lowering, keep, *extra)
    found = distributions.estimate_over_data(factors, keep, conditioned.settings) or distributions.estimate_map(
        conditioned.about(lowering.written_out(), keep, *extra), keep, conditioned.settings
    )
    if not found.points:
        raise ImpossibleError
    conditioned.recorder.assume(found.assumptions)
    peaks: list[_Peak] = [
        {each: _value(each, at) for each, at in zip(free, point, strict=True)} for point in found.points
    ]
    conditioned.recorder.add(Maximised(found.method, peaks))
    return peaks


def _value(variable: Variable, at: Scalar) -> Value:
    return at if variable.symbol else variable.finite.values[int(as_rational(at))]


def _state(conditioned: Conditioned, formula: Expr, value: Value) -> str | Number:
    if type(value) is Undefined:
        raise NoAnswerError(f"this has no value where it is most probable: {value.reason}")
    if type(formula) is Ref:
        variable: Variable = formula.target
        if variable.states:
            return variable.states.label(value)
        if not variable.is_real and isinstance(value, int):
            return value_text(value)
    if formula.type == TRUTH:
        return "true" if value else "false"
    return reported_number(conditioned, as_scalar(value))
