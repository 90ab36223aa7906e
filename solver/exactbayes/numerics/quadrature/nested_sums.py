"""Series whose terms are integrals or sums: cut short by a dominating series, or else by a covering."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import Approximate
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import absolute
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.errors import NoAnswerError
from exactbayes.numerics.budgets import BALL_OPERATIONS, Budget
from exactbayes.numerics.components import smallest_factors
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.evaluators.program import merged
from exactbayes.numerics.pieces import Panel
from exactbayes.numerics.quadrature.adaptive import Quadrature, total_of
from exactbayes.numerics.quadrature.covering import Covering, up_to
from exactbayes.numerics.quadrature.lattice_sums import MOST_ERROR_OF_A_SUM, lattice_sum
from exactbayes.numerics.quadrature.univariate import Univariate

Integral = Callable[[Sequence[Kernel], Sequence[Symbol]], Scalar]

_MOST_TERMS = 1_500


class NestedSum:
    """The sum over `count` of the integral over `inner`.

    It is proved where the product is one part in the count, one in the rest, and a link between them that lies
    between 0 and 1, such as a comparison or a CDF. The first two then bound every term.
    """

    def __init__(self, factors: Sequence[Kernel], count: Symbol, inner: Sequence[Symbol], integral: Integral) -> None:
        self._factors, self._count, self._inner, self._integral = merged(factors), count, inner, integral
        self._terms: dict[int, Scalar] = {}
        self._has_reals = not all(symbol.whole for symbol in inner)
        self.estimated = False

    def ball(self, bits: int) -> arb:
        with ctx.workprec(working_bits(bits)):
            # A proof for three counts takes a sum of balls for every pair of values, so floats come first.
            is_quick = len(self._inner) > 1 and not self._has_reals and self._in_floats.is_finite()
            ball = NAN if is_quick else self._bounded(bits)
            if not ball.is_finite():
                self.estimated, ball = True, self._covered(bits) if self._has_reals else self._in_floats
        if any(isinstance(term, Approximate) and term.estimated for term in self._terms.values()):
            self.estimated = True
        return ball

    @cached_property
    def _in_floats(self) -> arb:
        return lattice_sum(self._factors, [self._count, *self._inner])

    @cached_property
    def _covering(self) -> Covering:
        return Covering(self._factors, [self._count, *self._inner])

    def _term(self, n: int, bits: int) -> arb:
        if n not in self._terms:
            if len(self._terms) >= _MOST_TERMS:
                return NAN
            self._terms[n] = self._integral(self._factors_at(n), self._inner)
        return enclose(self._terms[n], bits)

    def _factors_at(self, n: int) -> list[Kernel]:
        try:
            return [factor.substitute({self._count: n}) for factor in self._factors]
        except (ZeroDivisionError, UndefinedError) as error:
            reason = error if isinstance(error, UndefinedError) else "it divides by zero"
            cause = f"a formula has no value where `{self._count.name}` is {n}: {reason}"
            raise NoAnswerError(cause, cure="give it one there with `if`, or rule that value out") from None

    def _bounded(self, bits: int) -> arb:
        if not self._inner or (parts := _separated(self._factors, self._count)) is None:
            return NAN
        line = Univariate(parts[0], self._count)
        try:
            ceiling = enclose(self._integral(parts[1], self._inner), 8).abs_upper()
            if not (ceiling * line.total(8)).is_finite():
                return NAN
        except NoAnswerError:
            return NAN
        run = _Termwise(bits, ceiling, lambda n: self._term(n, bits))
        return total_of(run.integrals([piece.whole for piece in line.pieces]))

    def _covered(self, bits: int) -> arb:
        """The terms in the heaviest boxes, until the bound on all other boxes is small."""
        boxes = self._covering.kept.chosen(np.argsort(-self._covering.kept.log_mass, kind="stable"))
        rests = np.logaddexp.accumulate([self._covering.log_left_out, *boxes.log_mass[::-1]])[::-1]
        terms: dict[int, arb] = {}
        size, taken = arb(0), 0
        while taken < len(boxes.lows) and not arb(rests[taken]).exp() < size * arb(2) ** -bits:
            low, high = int(boxes.lows[taken, 0]), int(boxes.highs[taken, 0])
            if high - low + len(self._terms) >= _MOST_TERMS:
                break
            for n in sorted(set(range(low, high + 1)) - terms.keys()):
                terms[n] = self._term(n, bits)
                size += terms[n].abs_lower()
            taken += 1
        rest = up_to(rests[taken])
        return sum(terms.values(), rest) if abs(rest) <= size * MOST_ERROR_OF_A_SUM else NAN


class _Termwise(Quadrature):
    """Adaptive summation of the dominating series, which takes the true terms where that is not negligible."""

    def __init__(self, bits: int, ceiling: arb, term: Callable[[int], arb]) -> None:
        super().__init__(bits, Budget())
        self._ceiling, self._term = ceiling, term

    def rough(self, panel: Panel) -> arb:
        return super().rough(panel) * arb(0, self._ceiling)

    def fine(self, panel: Panel) -> arb | None:
        if panel.start is None or panel.start != panel.stop:
            return None
        if not (term := self._term(int(panel.start))).is_finite():
            self._budget.spend(BALL_OPERATIONS)
            return self.rough(panel)
        return self._counted([term])


def _separated(factors: Sequence[Kernel], count: Symbol) -> tuple[list[Kernel], list[Kernel]] | None:
    """Kernels in the count alone, and kernels without it, whose product is at least the size of the given one."""
    own: list[Kernel] = []
    rest: list[Kernel] = []
    for factor in factors:
        for part in smallest_factors(factor):
            value = part.scalar()
            if count not in part.symbols or part.symbols == {count}:
                plain = all(
                    is_nonnegative(c) and all(is_nonnegative(b) for b, _ in t.powers) for t, c in part.terms.items()
                )
                (own if count in part.symbols else rest).append(part if plain else Kernel.of(absolute(value)))
            elif not (is_nonnegative(value) and is_nonnegative(1 - value)):
                return None
    return own, rest
