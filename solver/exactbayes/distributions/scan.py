"""The estimated peak of a density that can only be had value by value."""

from collections.abc import Callable
from functools import cache

import numpy as np
from flint import arb, ctx, fmpq

from exactbayes.algebra.logic import floor
from exactbayes.distributions.curves import BITS, Curve
from exactbayes.errors import LimitError
from exactbayes.numerics.cells import stretched
from exactbayes.numerics.maximum import FLAT_OR_RECEDING, UNBOUNDED, Maximum
from exactbayes.numerics.nodes import working_bits
from exactbayes.numerics.pieces import limits_of
from exactbayes.numerics.roots import rising_root

_PLACES = 48
_LEVEL = 1e-6


def scanned_maximum(curve: Curve) -> Maximum:
    """Scan places on every scale, and then close in between the neighbours of the highest."""
    unknown = curve.unknown
    low, high = limits_of(unknown)
    free = np.sinh(np.linspace(-1, 1, _PLACES) * (15 if low is None and high is None else 3.9))
    with np.errstate(all="ignore"):
        spread = stretched(free, -np.inf if low is None else float(low), np.inf if high is None else float(high))[0]
    places = sorted({round(x) if unknown.whole else fmpq(*x.as_integer_ratio()) for x in spread.tolist()})
    height = cache(lambda x, bits=BITS: curve.height(arb(x), bits))
    with ctx.workprec(working_bits(BITS)):
        heights = [height(x, BITS // 4) for x in places]
        best = max(range(len(places)), key=lambda at: heights[at].mid())
        if not heights[best] > 0:
            raise LimitError(f"the density of `{unknown.name}` has no closed form, and its peak was not found")
        for edge, inner, end in ((0, 1, low), (-1, -2, high)):
            if heights[edge] * (1 + _LEVEL) > heights[best] and not (unknown.whole and end is not None):
                if end is None or heights[len(places) // 2] * (1 + _LEVEL) > heights[best]:
                    return Maximum({}, None, trouble=FLAT_OR_RECEDING)
                bounded = heights[inner] * (1 + _LEVEL) > heights[edge]
                return Maximum({unknown: end}, heights[best], trouble=None if bounded else UNBOUNDED)
        before, after = places[max(best - 1, 0)], places[min(best + 1, len(places) - 1)]
        if unknown.whole:
            while before < after:
                middle = floor(fmpq(before + after, 2))
                before, after = (middle + 1, after) if height(middle + 1) > height(middle) else (before, middle)
            return Maximum({unknown: before}, height(before))

    def located(bits: int) -> arb:
        # Differences over a step h are off by h^2, and blurred by the error of the heights over h.
        finer = bits * 3 // 2 + 16
        with ctx.workprec(working_bits(finer)):
            known = min(finer, height(places[best], finer).rel_accuracy_bits())
            roots = [
                _level_place(height, before, after, (after - before) / 2 ** (known // 3 + n), finer, bits)
                for n in (3, 4)
            ]
            return roots[1] + arb(0, abs(roots[1] - roots[0]).upper())

    return Maximum({unknown: curve.number(located)}, heights[best])


def _level_place(height: Callable[[fmpq, int], arb], low: fmpq, high: fmpq, step: fmpq, finer: int, bits: int) -> arb:
    """Where the density is equally high a step before and a step after."""

    def fall(x: fmpq) -> arb:
        before, after = height(max(x - step, low), finer), height(min(x + step, high), finer)
        return (
            arb(1 if x > (low + high) / 2 else -1)
            if (before + after).is_zero()
            else (before - after) / (before + after)
        )

    return rising_root(fall, low, high, bits)
