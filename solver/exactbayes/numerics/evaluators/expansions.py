"""Asymptotic expansions with rigorous remainders: sums of c y^p log(y)^q that hold for every y from `START` on.

A coefficient is a rational, or a ball within which it may vary with y.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

from flint import arb, fmpq

from exactbayes.algebra.rationals import Rational
from exactbayes.numerics.evaluators.enclosures import UP_TO_ONE

Order = tuple[Rational, int]
"""The p and q of y^p log(y)^q. The greater order grows faster."""

Coefficient: TypeAlias = int | fmpq | arb
Expansion = dict[Order, Coefficient]

START = 4
CONSTANT: Order = (0, 0)
LOGARITHM: Order = (0, 1)

_MOST_TERMS = 4


class UnboundedError(Exception):
    """No enclosure of this kind was found. There may be one that starts further out."""


def added(terms: Iterable[tuple[Order, Coefficient]]) -> Expansion:
    """The sum of terms, greatest first. The least of them are folded into the last that is kept."""
    sums: Expansion = {}
    for order, coefficient in terms:
        sums[order] = sums[order] + coefficient if order in sums else coefficient
    kept = sorted((term for term in sums.items() if not term[1] == 0), key=lambda term: term[0], reverse=True)  # noqa: SIM201
    if len(kept) > _MOST_TERMS:
        last = kept[_MOST_TERMS - 1][0]
        kept[_MOST_TERMS - 1 :] = [(last, relative_to(dict(kept[_MOST_TERMS - 1 :]), last))]
    return dict(kept)


def plus(*parts: Expansion) -> Expansion:
    return added(term for part in parts for term in part.items())


def times(left: Expansion, right: Expansion) -> Expansion:
    return added(((p + r, q + s), a * b) for (p, q), a in left.items() for (r, s), b in right.items())


def scaled(expansion: Expansion, factor: Coefficient) -> Expansion:
    return added((order, coefficient * factor) for order, coefficient in expansion.items())


def leading(expansion: Expansion) -> Order:
    """The order of the greatest term."""
    return next(iter(expansion), CONSTANT)


def relative_to(expansion: Expansion, order: Order) -> arb:
    """A ball around the expansion divided by y^p log(y)^q."""
    ball = arb(0)
    for (p, q), coefficient in expansion.items():
        ball += coefficient if (p, q) == order else coefficient * UP_TO_ONE * greatest((p - order[0], q - order[1]))
    return ball


def bounded(expansion: Expansion) -> arb:
    """A ball around all values."""
    return relative_to(expansion, CONSTANT)


@lru_cache(maxsize=1024)
def greatest(order: Order) -> arb:
    """An upper bound of y^p log(y)^q."""
    p, q = order
    if order > CONSTANT:
        raise UnboundedError
    at = arb(START).log()
    if q > 0:
        at = at.max(arb(q) / -p)
    return ((p * at).exp() * at**q).upper()


def factored(expansion: Expansion) -> tuple[Coefficient, Order, Expansion]:
    """The c, order and e that write an expansion as c y^p log(y)^q (1 + e), where e dies away and stays above -1/2.

    Where there is no such e it is empty, and c is a wide ball.
    """
    order = leading(expansion)
    first = expansion.get(order, 0)
    if not arb(first).contains(0):
        rest = {(p - order[0], q - order[1]): c / first for (p, q), c in expansion.items() if (p, q) != order}
        if abs(bounded(rest)) < 0.5:
            return first, order, rest
    return relative_to(expansion, order), order, {}
