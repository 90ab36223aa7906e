"""The likelihood of draws that are known only by summary statistics, such as their number and mean.

A summary must be sufficient, which is tested by the Fisher-Neyman factorisation.
"""

from collections.abc import Callable

from exactbayes.algebra.atoms import EVERYWHERE, Arbitrary, Range, Symbol
from exactbayes.algebra.kernel import Cell, Kernel, marked
from exactbayes.algebra.piecewise import at_most
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, is_whole, product, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.errors import InputError
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.lowering.sufficient_statistics import Statistics, Summarised, Unseen
from exactbayes.language.formula.values import Progression
from exactbayes.model.evidence import DrawCounts, Draws, Summary
from exactbayes.model.variable import Variable, once_per_variable


def as_tally(draws: Draws, summary: Summary) -> DrawCounts | None:
    """The counts, where the summary settles them. No draws have the summary if a count is of an impossible value."""
    [variable] = draws.elements
    slot, size, total = _slot(variable), summary.size, summary.total
    low, high, _ = slot.range
    two_valued = variable.states is not None and variable.states.size == 2 and slot.range != EVERYWHERE
    if two_valued and isinstance(sample := _sample(variable, summary), Unseen):
        total = sample.total(RationalFunction.of(slot), 1)
    if total is None:
        return [((summary.least,), size)] if summary.least is not None and summary.least == summary.greatest else None
    mean = divide(total, size)
    is_outside = (low is not None and sign(mean - low) == -1) or (high is not None and sign(high - mean) == -1)
    if is_outside:
        return [((mean,), size)]
    if two_valued and low is not None and high is not None:
        highs = divide(total - size * low, high - low)
        _require_whole(highs, draws, size)
        return [(values, count) for values, count in [((high,), highs), ((low,), size - highs)] if count != 0]
    if slot.whole:
        _require_whole(total, draws, size)
    return [((mean,), size)] if size == 1 or mean in (low, high) else None


def _require_whole(count: Scalar, draws: Draws, size: Scalar) -> None:
    if isinstance(count, RATIONAL) and not is_whole(count):
        cause = f"no {size!r} draws of `{draws.name}` have this sum or mean"
        raise InputError(cause, draws.span, "if the mean was rounded, give the `sum`")


def summarised(draws: Draws, summary: Summary, likelihood_of: Callable[[Scalar], Factor]) -> Factor:
    """The likelihood of a summary, from that of one value.

    A summary is sufficient when all that it lacks is the same factor under every value of the variables.
    """
    [variable] = draws.elements
    slot = _slot(variable)
    lacking: set[frozenset[object]] = set()

    def pooled(cell: Cell) -> Kernel:
        sample, kernel = _sample(variable, summary), Kernel.of(cell)
        result = sample.pool(kernel) if len(kernel.terms) == 1 else None
        if result is None or result:
            lacking.add(frozenset(sample.lacking))
        mentioned = {
            symbol for parts in sample.lacking for part in parts if part is not None for symbol in symbols_of(part)
        }
        if result is None or len(lacking) > 1 or (result and any(each.random and each != slot for each in mentioned)):
            cause = f"this summary of `{draws.name}` is not sufficient: the posterior depends on more than it says"
            cure = "give the draws themselves, or add `mean`, `sample_variance`, `min` or `max`"
            raise InputError(cause, draws.span, cure)
        why = f"the summary of `{draws.name}` fits sequences of different probabilities"
        return result * marked(Arbitrary(why)) if sample.lacking else result

    factor = likelihood_of(RationalFunction.of(slot)).map(pooled)
    low, high, _ = slot.range
    given = [value for value in (summary.least, summary.greatest) if value is not None]
    tests = [at_most(*pair) for value in given for pair in ((low, value), (value, high)) if None not in pair]
    return factor if product(tests) != 0 else Factor.of((), 0)


def _sample(variable: Variable, summary: Summary) -> Summarised:
    if symbols_of(summary.size) and summary == Summary(summary.size):
        return Unseen(_slot(variable), summary, _statistics(variable))
    return Summarised(_slot(variable), summary)


@once_per_variable
def _statistics(_: Variable) -> Statistics:
    return {}


@once_per_variable
def _slot(variable: Variable) -> Symbol:
    """The symbol that stands for one draw, the same in every query."""
    if variable.symbol:
        return Symbol(variable.name, variable.symbol.range, whole=variable.symbol.whole, random=True)
    values = variable.finite.values
    ends = [values[0], values[-1]] if isinstance(values, Progression) else values
    numbers = [end for end in ends if isinstance(end, RATIONAL)]
    within = Range(min(numbers), max(numbers), closed=True) if len(numbers) == len(ends) else EVERYWHERE
    return Symbol(variable.name, within, whole=all(is_whole(as_scalar(value)) for value in values), random=True)
