"""The Kalman filter and smoother of a linear Gaussian network: the mean and variance of many variables at once.

The factors are multiplied as a balanced tree along the series, and not one after another, as in a parallel prefix sum.
The work is still linear. But each number then passes through only log n steps, so balls stay tight and few fractions
are long.
"""

from bisect import bisect_left
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import accumulate, starmap
from typing import NamedTuple

from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import GUARD_BITS, Approximate, approximates
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rationals import RATIONAL, whole_as_int
from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.linear_gaussian import (
    CanonicalForm,
    Entry,
    NotLinearGaussianError,
    Residual,
    pooled,
    residual_of,
)
from exactbayes.inference.series_pass import Readout, SeriesPass, series_pass
from exactbayes.inference.series_size import are_fractions_too_long
from exactbayes.model.variable import Variable
from exactbayes.runtime import Settings

_MOST_UNKNOWNS_AT_ONCE = 16
_MOST_COEFFICIENTS = 64
"""So few unknowns may all be needed at once, as in a regression."""
_SPARE_BITS = 64


class Gaussian(NamedTuple):
    """The posterior of one variable. One that is known has a variance of 0."""

    mean: Scalar
    variance: Scalar


class Slice(NamedTuple):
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
            kalman = KalmanFilter(slices := _slices(series))
            unknowns = len(kalman.spans)
            if fewest <= unknowns and (unknowns <= _MOST_COEFFICIENTS or kalman.width <= _MOST_UNKNOWNS_AT_ONCE):
                read_at = {each.variable: place for place, each in enumerate(slices)}
                places = {each: read_at[each] for each in wanted if each not in series.known}
                found = kalman.posteriors(list(places.values()), conditioned.settings, filtered=filtered)
                values = {each: series.known.get(each) for each in wanted}
                fixed = {each: Gaussian(x, 0) for each, x in values.items() if isinstance(x, RATIONAL)}
                return {each: found[place] for each, place in places.items()} | fixed
    return {}


def _slices(series: SeriesPass) -> list[Slice]:
    slices: list[Slice] = []
    for step in series.steps:
        if isinstance(step, Readout):
            slices.append(Slice([], step.variable))
        elif step in series.known and slices and slices[-1].residuals:
            slices[-1].residuals.append(residual_of(step, series.known))
        else:
            slices.append(Slice([residual_of(step, series.known)], None if step in series.known else step))
    return slices


class KalmanFilter:
    """The tree over some slices. `spans` has the first and the last slice that needs each unknown.

    It keeps the product of each stretch, so that one more posterior costs only a walk down the tree.
    """

    def __init__(self, slices: Sequence[Slice]) -> None:
        self._slices = slices
        self.spans: dict[Variable, tuple[int, int]] = {}
        self._factors = [pooled(each.residuals, _MOST_COEFFICIENTS) for each in slices]
        self._products: dict[tuple[int, int, int | None], CanonicalForm] = {}
        self._bits = 0
        for place, (residuals, gram) in enumerate(self._factors):
            for key in filter(None, [slices[place].variable, *gram, *(key for each in residuals for key in each.form)]):
                self.spans[key] = self.spans.get(key, (place,))[0], place
            for form, variance in residuals:
                self._bits += variance.height_bits() + sum(form[key].height_bits() for key in form if key)
            self._bits += sum(max(map(fmpq.height_bits, row.values())) for row in gram.values())

    @property
    def width(self) -> int:
        """The most unknowns that are needed at once."""
        changes = [0] * (len(self._slices) + 1)
        for first, last in self.spans.values():
            changes[first] += 1
            changes[last + 1] -= 1
        return max(accumulate(changes))

    def posteriors(self, places: Sequence[int], settings: Settings, *, filtered: bool) -> dict[int, Gaussian]:
        """That of the variable of each of some slices, given all the slices or, under `filtered`, no later one.

        They are fractions unless those would be too long.
        """
        is_exact = settings.arithmetic != "numeric" and not are_fractions_too_long(settings, len(places), self._bits)
        bits = None if is_exact else bits_for(settings.digits)
        # The whole product shows any exact observations that conflict.
        with _working_at(bits):
            self._product(0, len(self._slices), bits)
        return self._exactly(places, filtered) if bits is None else self._in_balls(places, filtered, bits)

    def _exactly(self, places: Sequence[int], filtered: bool) -> dict[int, Gaussian]:
        rows = self._moments(places, filtered, None)
        return {place: Gaussian(*map(whole_as_int, row)) for place, row in rows.items()}

    def _in_balls(self, places: Sequence[int], filtered: bool, bits: int) -> dict[int, Gaussian]:
        def balls(bits: int) -> list[list[arb]]:
            rows = self._moments(places, filtered, bits)
            with _working_at(bits):
                return [list(map(arb, rows[place])) for place in places]

        first = balls(bits)
        found = dict(zip(places, starmap(Gaussian, approximates(first, Approximate(balls))), strict=True))
        # Only its fraction can show that a mean which has cancelled is 0.
        cancelled = [place for place, (mean, _) in zip(places, first, strict=True) if mean.contains(0)]
        return found | self._exactly(cancelled, filtered)

    def _product(self, start: int, stop: int, bits: int | None) -> CanonicalForm:
        """That of a stretch of slices, over the variables that it shares with the rest. With no `bits` it is exact."""
        if found := self._products.get((start, stop, bits)):
            return found
        if stop - start == 1:
            found = CanonicalForm.of(*self._factors[start], fmpq if bits is None else arb)
        else:
            middle, spans = (start + stop) // 2, self.spans
            halves = self._product(start, middle, bits), self._product(middle, stop, bits)
            found = CanonicalForm.product(halves, lambda each: spans[each][0] < start or spans[each][1] >= stop)
        self._products[start, stop, bits] = found
        return found

    def _moments(self, places: Sequence[int], filtered: bool, bits: int | None) -> dict[int, tuple[Entry, Entry]]:
        """The mean and the variance at each place."""
        spans, rising = self.spans, sorted(places)
        found = {}

        def is_wanted(start: int, stop: int) -> bool:
            return bisect_left(rising, start) < bisect_left(rising, stop)

        def descend(start: int, stop: int, around: Sequence[CanonicalForm]) -> None:
            """`around` is all that lies outside a stretch or, for the filter, all that lies before it."""
            if stop - start == 1:
                variable = self._slices[start].variable
                assert variable
                own = CanonicalForm.product([*around, self._product(start, stop, bits)], lambda each: each is variable)
                found[start] = own.mean_and_variance(variable)
                return
            outside = CanonicalForm.product(around, lambda each: spans[each][0] < stop and spans[each][1] >= start)
            middle = (start + stop) // 2
            if is_wanted(start, middle):
                descend(start, middle, [outside] if filtered else [outside, self._product(middle, stop, bits)])
            if is_wanted(middle, stop):
                descend(middle, stop, [outside, self._product(start, middle, bits)])

        if places:
            with _working_at(bits):
                descend(0, len(self._slices), [])
        return found


def _working_at(bits: int | None) -> AbstractContextManager[object]:
    return nullcontext() if bits is None else ctx.workprec(bits + GUARD_BITS + _SPARE_BITS)
