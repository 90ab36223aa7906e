"""The Kalman filter and smoother of a linear Gaussian network: the mean and variance of many variables at once.

The factors are multiplied as a balanced tree along the series, and not one after another, as in a parallel prefix sum.
The work is still linear. But each number then passes through only log n steps, so balls stay tight and few fractions
are long.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, approximates
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rationals import RATIONAL, whole_as_int
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.linear_gaussian import CanonicalForm, NotLinearGaussianError, Residual, pooled, residual_of
from exactbayes.inference.series_pass import Readout, SeriesPass, series_pass
from exactbayes.inference.series_size import are_fractions_too_long
from exactbayes.model.variable import Variable

_MOST_UNKNOWNS_AT_ONCE = 16
_MOST_COEFFICIENTS = 64
"""So few unknowns may all be needed at once, as in a regression."""
_SPARE_BITS = 64


class Gaussian(NamedTuple):
    """The posterior of one variable. One that is known has a variance of 0."""

    mean: Scalar
    variance: Scalar


class _Slice(NamedTuple):
    """A leaf of the tree: some CPDs, and the variable whose posterior is read there."""

    residuals: list[Residual]
    variable: Variable | None = None


def gaussians(
    conditioned: Conditioned, wanted: Sequence[Variable], *, filtered: bool, fewest: int
) -> dict[Variable, Gaussian]:
    """The posterior of each variable, or under `filtered` that given its past.

    It is empty if the method does not apply, or there are fewer than `fewest` unknowns.
    """
    with suppress(NotLinearGaussianError):
        if series := series_pass(conditioned, wanted, filtered=filtered):
            tree = _Tree(_slices(series), filtered)
            if fewest <= len(tree.spans) and (
                len(tree.spans) <= _MOST_COEFFICIENTS or tree.width <= _MOST_UNKNOWNS_AT_ONCE
            ):
                values = {each: series.known.get(each) for each in wanted}
                found = _solved(conditioned, tree, [each for each, value in values.items() if value is None])
                return found | {each: Gaussian(x, 0) for each, x in values.items() if isinstance(x, RATIONAL)}
    return {}


def _slices(series: SeriesPass) -> list[_Slice]:
    slices: list[_Slice] = []
    for step in series.steps:
        if isinstance(step, Readout):
            slices.append(_Slice([], step.variable))
        elif step in series.known and slices and slices[-1].residuals:
            slices[-1].residuals.append(residual_of(step, series.known))
        else:
            slices.append(_Slice([residual_of(step, series.known)], None if step in series.known else step))
    return slices


class _Tree:
    """The slices of a series. `spans` has the first and the last slice that needs each unknown."""

    def __init__(self, slices: Sequence[_Slice], filtered: bool) -> None:
        self._slices, self._filtered = slices, filtered
        self._read_at = {each.variable: place for place, each in enumerate(slices)}
        self.spans: dict[Variable, tuple[int, int]] = {}
        self.bits = 0
        self._factors = [pooled(each.residuals, _MOST_COEFFICIENTS) for each in slices]
        for place, (residuals, gram) in enumerate(self._factors):
            for key in filter(None, [slices[place].variable, *gram, *(key for each in residuals for key in each.form)]):
                self.spans[key] = self.spans.get(key, (place,))[0], place
            for form, variance in residuals:
                self.bits += variance.height_bits() + sum(form[key].height_bits() for key in form if key)
            self.bits += sum(max(map(fmpq.height_bits, row.values())) for row in gram.values())

    @property
    def width(self) -> int:
        """The most unknowns that are needed at once."""
        changes = [0] * (len(self._slices) + 1)
        for first, last in self.spans.values():
            changes[first] += 1
            changes[last + 1] -= 1
        return max(accumulate(changes))

    def moments(self, wanted: Sequence[Variable], number: Callable[[fmpq], Any]) -> list[list[Any]]:
        """The mean and the variance of each variable, in fractions or balls."""
        spans = self.spans
        found = {}
        places = {self._read_at[variable] for variable in wanted}
        wanted_before = list(accumulate((place in places for place in range(len(self._slices))), initial=0))

        @cache
        def inside(start: int, stop: int) -> CanonicalForm:
            """The product of a stretch of slices, over the variables that it shares with the rest."""
            if stop - start == 1:
                return CanonicalForm.of(*self._factors[start], number)
            middle = (start + stop) // 2
            halves = inside(start, middle), inside(middle, stop)
            return CanonicalForm.product(halves, lambda each: spans[each][0] < start or spans[each][1] >= stop)

        def descend(start: int, stop: int, around: Sequence[CanonicalForm]) -> None:
            """`around` is all that lies outside a stretch or, for the filter, all that lies before it."""
            if stop - start == 1:
                variable = self._slices[start].variable
                assert variable
                own = CanonicalForm.product([*around, inside(start, stop)], lambda each: each is variable)
                found[variable] = list(own.mean_and_variance(variable))
                return
            outside = CanonicalForm.product(around, lambda each: spans[each][0] < stop and spans[each][1] >= start)
            middle = (start + stop) // 2
            if wanted_before[middle] > wanted_before[start]:
                descend(start, middle, [outside] if self._filtered else [outside, inside(middle, stop)])
            if wanted_before[stop] > wanted_before[middle]:
                descend(middle, stop, [outside, inside(start, middle)])

        # The whole product shows any exact observations that conflict.
        inside(0, len(self._slices))
        if wanted:
            descend(0, len(self._slices), [])
        return [found[variable] for variable in wanted]


def _solved(conditioned: Conditioned, tree: _Tree, wanted: Sequence[Variable]) -> dict[Variable, Gaussian]:
    def exactly(variables: Sequence[Variable]) -> dict[Variable, Gaussian]:
        rows = zip(variables, tree.moments(variables, fmpq), strict=True)
        return {variable: Gaussian(*map(whole_as_int, row)) for variable, row in rows}

    def balls(bits: int) -> list[list[arb]]:
        with ctx.workprec(bits + GUARD_BITS + _SPARE_BITS):
            return [list(map(arb, row)) for row in tree.moments(wanted, arb)]

    settings = conditioned.settings
    if settings.arithmetic != "numeric" and not are_fractions_too_long(settings, len(wanted), tree.bits):
        return exactly(wanted)
    first = balls(bits_for(settings.digits))
    found = {v: Gaussian(*row) for v, row in zip(wanted, approximates(first, Approximate(balls)), strict=True)}
    # Only its fraction can show that a mean which has cancelled is 0.
    return found | exactly([v for v, (mean, _) in zip(wanted, first, strict=True) if mean.rad() and mean.contains(0)])
