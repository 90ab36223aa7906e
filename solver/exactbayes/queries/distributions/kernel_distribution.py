"""The posterior distribution of one real variable or unbounded count.

Each summary is sought in closed form first, from the recognised family or the formula, and otherwise numerically.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from math import prod
from typing import NamedTuple

from flint import arb, ctx

from exactbayes import limits
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import exp, log
from exactbayes.algebra.infinity import OO
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import at_most, equal, less
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import whole_as_int
from exactbayes.algebra.scalars import SCALAR, Scalar, divide, enclose, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import ImpossibleError, LimitError, NoAnswerError, UndecidedError
from exactbayes.inference.conditioned import improper
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic import Recognised, recognise
from exactbayes.inference.symbolic.finite_mixtures import MixturePart, mixture_parts
from exactbayes.inference.symbolic.region import calls_holding
from exactbayes.model.families import FAMILIES
from exactbayes.numerics.budgets import SEARCH_BITS
from exactbayes.numerics.curves import Curve, FormulaCurve
from exactbayes.numerics.evaluators.nodes import working_bits
from exactbayes.numerics.evaluators.program import merged
from exactbayes.numerics.optimise.hdi import HdiCandidates
from exactbayes.numerics.pieces import Support, limits_of
from exactbayes.numerics.roots import simplest_rational
from exactbayes.queries.distributions import closed_forms
from exactbayes.queries.distributions.curve_distribution import CurveDistribution, Ends
from exactbayes.queries.distributions.density_formula import (
    DensityFormula,
    density_formula,
    in_one_piece,
    without_outer_bounds,
)
from exactbayes.queries.distributions.distribution import reaches
from exactbayes.queries.distributions.finite_distribution import FiniteDistribution
from exactbayes.queries.distributions.measure import MarginalCurve, Measure
from exactbayes.queries.distributions.summands import kernels_of, summands_of
from exactbayes.runtime import Settings

_MOST_RECOGNISED_TERMS = 200
_COINCIDENCE_BITS = 10
_FINITENESS_BITS = 4


class _Formula(NamedTuple):
    """The factors of a density, and the place and weight of each point mass beside it."""

    factors: list[Kernel]
    masses: list[tuple[Scalar, Scalar]]


class KernelDistribution(CurveDistribution):
    """The marginal distribution of `symbol` under a product of factors, in which other variables may remain.

    It may have a density, point masses or both, and is proper under its `assumptions`. Where the terms of its density
    cancel, all integrals are taken of `unreduced`, which has the same marginal.
    """

    def __init__(
        self, factors: Sequence[Factor], symbol: Symbol, settings: Settings, unreduced: Sequence[Factor] = ()
    ) -> None:
        self._factors, self.symbol, self._settings = factors, symbol, settings
        self.name = symbol.name
        self._own = RationalFunction.of(symbol)
        self._cancels = bool(unreduced)
        self._measure = Measure(unreduced or factors, symbol, settings)
        whole = self._measure.whole
        if whole.divergent:
            raise improper(whole.divergent[0])
        if whole.cells[0] == 0:
            raise ImpossibleError
        self.assumptions = whole.assumptions
        # The factors may be off by a negative constant, as when they hold 1 - n for a count that is above 1.
        if sign(whole.cells[0]) == -1:
            self._factors = [*factors, Factor.of((), -1)]
            self._measure = Measure([*(unreduced or factors), Factor.of((), -1)], symbol, settings)

    def density(self) -> DensityFormula:
        """The formula of the density, or of a count the mass."""
        if self._explicit is None:
            reason = (
                "it has a factor for each datum"
                if self._measure.has_many_data
                else "other variables remain in an integral"
            )
            raise LimitError(
                f"the density of `{self.name}` has no formula, since {reason}",
                cure="ask for its `mean`, `sd`, `median` or `interval`, or for a probability",
            )
        support = None if self._has_symbols else self._support
        return density_formula(*self._explicit, self.symbol, self._measure.of(1), support, self._settings.digits)

    def cdf(self, x: Scalar) -> Scalar:
        return self._measure.mean(at_most(self._own, x))

    def quantile(self, q: Scalar) -> Scalar:
        if self.tabular:
            return self.tabular.quantile(q)
        if q in (0, 1):
            return self._end(q)
        if self.family and (place := self._family_quantile(self.family, q)) is not None:
            return place
        if self._logarithm:
            return exp(self._logarithm.quantile(q))
        if self._has_symbols or symbols_of(q):
            if (place := self._solved_quantile(q, self._support, None)) is None:
                raise UndecidedError
            return place
        return super().quantile(q)

    def hdi(self, mass: Scalar) -> Ends:
        if self.tabular:
            return self.tabular.hdi(mass)
        if mass == 1 or (self.family and FAMILIES[self.family.family].centre):
            return self.interval(mass)
        if not self.symbol.whole and self._density and (trend := closed_forms.trend(self._density, self.symbol)):
            return (self._end(0), self.quantile(mass)) if trend < 0 else (self.quantile(1 - mass), self._end(1))
        return super().hdi(mass)

    def _at_landmarks(self, found: HdiCandidates, mass: Scalar) -> Iterator[Ends]:
        for start in dict.fromkeys(found.starts):
            if reaches(1, level := self._measure.mean(less(self._own, start)) + mass):
                yield start, self.quantile(_clamped_to_end(level))
        for stop in dict.fromkeys(found.stops):
            if reaches(level := self.cdf(stop) - mass, 0) and (sign(level) or self._support[0] is not None):
                yield self.quantile(_clamped_to_end(level)), stop

    def _is_mirrored(self, centre: Scalar) -> bool:
        return self._density is not None and closed_forms.is_mirrored(self._density, self.symbol, centre)

    def entropy(self) -> Scalar:
        if self.tabular:
            return self.tabular.entropy()
        if self._explicit is None:
            return super().entropy()
        name = self.name
        factors, masses = self._explicit
        if masses:
            raise NoAnswerError(f"`{name}` is partly point masses and partly a density, so it has no entropy")
        logs = Kernel.sum(closed_forms.log_of(factor) for factor in merged(factors))
        if not self._measure.diverges(logs):
            return simplify(divide(log(self._measure.of(1)) - self._measure.mean(logs), log(2)))
        height = Kernel.product(factors).scalar()
        tall, low = logs * less(1, height), logs * at_most(height, 1)
        peaks, tails = self._measure.diverges(tall), self._measure.diverges(low)
        if peaks and tails:
            raise NoAnswerError(f"the entropy of `{name}` does not exist: its peaks and its tails are both infinite")
        if not (peaks or tails):
            raise LimitError(f"the entropy of `{name}` is not finite, and its sign could not be decided")
        # The other part must be finite, which its first enclosure proves.
        enclose(self._measure.of(low if peaks else tall), _FINITENESS_BITS)
        return -OO if peaks else OO

    @cached_property
    def _explicit(self) -> _Formula | None:
        """The distribution as a formula, if no other variable is left in it."""
        if any(other != self.symbol for factor in self._factors for other in factor.variables):
            return None
        if self._measure.has_many_data or (summands := summands_of(kernels_of(self._factors), [self.symbol])) is None:
            return None
        summands = [summand for summand in summands if summand.order == self._measure.whole.order]
        masses = [(p.defined[self.symbol], Kernel.product(p.factors).scalar()) for p in summands if p.defined]
        factors = next((summand.factors for summand in summands if not summand.defined), [Kernel.of(0)])
        return _Formula(factors, [(place, weight) for place, weight in masses if weight != 0])

    @cached_property
    def _density(self) -> list[Kernel] | None:
        """The factors of the density, if it has a formula and there are no point masses."""
        return self._explicit.factors if self._explicit and not self._explicit.masses else None

    @cached_property
    def _has_symbols(self) -> bool:
        cells = (cell for factor in self._measure.factors if not factor.is_rational for cell in factor.cells().flat)
        return any(not symbol.random for cell in cells for symbol in symbols_of(cell))

    @cached_property
    def family(self) -> Recognised | None:
        """The family that it belongs to, if any."""
        if self._density is None:
            return None
        factors = [factor for factor in merged(self._density) if factor.variables or len(factor.terms) == 1]
        if prod(len(factor.terms) for factor in factors) > _MOST_RECOGNISED_TERMS:
            return None
        kernel = Kernel.product(factors)
        return recognise(in_one_piece(kernel, self.symbol) if len(kernel.terms) > 1 else kernel, [self.symbol])

    @cached_property
    def mixture(self) -> list[MixturePart]:
        """The families that it is a mixture of, if any."""
        factors = [factor for factor in self._density or () if factor.variables]
        if prod(len(factor.terms) for factor in factors) > _MOST_RECOGNISED_TERMS:
            return []
        return mixture_parts(Kernel.product(factors), self.symbol, self._settings)

    @cached_property
    def _logarithm(self) -> "KernelDistribution | None":
        """The distribution of the variable's logarithm, if its density is written in that."""
        if self._density is None or self.symbol.whole or self.symbol.range[:2] != (0, None):
            return None
        terms = [term for factor in self._density for term in factor.terms]
        if not any(
            RationalFunction.of(call) == log(self._own) for term in terms for call in calls_holding(term, self.symbol)
        ):
            return None
        x = Symbol(self.name, random=True)
        image = exp(RationalFunction.of(x))
        factors = [Kernel.of(image), *(factor.substitute({self.symbol: image}) for factor in self._density)]
        return KernelDistribution([Factor.of((), factor) for factor in factors], x, self._settings)

    @cached_property
    def tabular(self) -> FiniteDistribution | None:
        """The same distribution as a table, if it has only finitely many values."""
        if self._explicit is None:
            return None
        factors, masses = self._explicit
        curve = self._formula_curve
        if masses and (not all(merged(factors)) or (curve and not curve.line.pieces)):
            return FiniteDistribution(*zip(*masses, strict=True))
        low, high = self._support if curve else without_outer_bounds(factors, self.symbol)[1]
        if not (self.symbol.whole and isinstance(low, int) and isinstance(high, int)) or high - low > limits.TIES:
            return None
        kernel = Kernel.product(factors)
        return FiniteDistribution(
            range(low, high + 1), [kernel.substitute({self.symbol: n}).scalar() for n in range(low, high + 1)]
        )

    @cached_property
    def _formula_curve(self) -> FormulaCurve | None:
        return FormulaCurve(*self._explicit, self.symbol) if self._explicit and not self._has_symbols else None

    @cached_property
    def curve(self) -> Curve:  # type: ignore[override]
        if self._has_symbols:
            raise UndecidedError
        curve = self._formula_curve
        if curve and not self._cancels and curve.is_proved():
            return curve
        return self._measure.node_curve or MarginalCurve(self._measure)

    @cached_property
    def _support(self) -> Support:
        if self._density and self._has_symbols:
            return without_outer_bounds(self._density, self.symbol)[1]
        return self._formula_curve.support() if self._formula_curve else limits_of(self.symbol)

    def _end(self, side: Scalar) -> Scalar:
        if self._explicit is None or (end := self._support[1 if side == 1 else 0]) is None:
            raise self._no_end(side, is_infinite=self._explicit is not None)
        return end

    def _chance_of(self, value: int) -> Scalar:
        curve = self._formula_curve or self.curve
        return divide(curve.number(partial(curve.height, arb(value))), self._measure.of(1))

    def _curve_at(self, q: Scalar) -> Curve:
        is_too_far = self._measure.is_past_nodes(float(enclose(q, SEARCH_BITS)))
        return MarginalCurve(self._measure) if is_too_far else self.curve

    def _real_quantile(self, q: Scalar) -> Scalar:
        curve, number = self.curve, super()._real_quantile(q)
        if self._measure.has_many_data:
            return number
        ball = enclose(number, SEARCH_BITS)
        with ctx.workprec(working_bits(SEARCH_BITS)):
            near = [place for place in curve.landmarks if enclose(place, SEARCH_BITS).overlaps(ball)]
            guess = simplest_rational(ball)
            # A fraction with a long denominator lies in any ball, and so means nothing.
            if ball.rad() * guess.q**2 * 2**_COINCIDENCE_BITS < max(1, abs(guess)):
                near.append(whole_as_int(guess))
            elif 2 * q == 1 and self._density and ball.rel_accuracy_bits() < SEARCH_BITS // 2:
                # Between two humps the CDF is all but level, and only symmetry can place the median.
                quartiles = (curve.quantile(arb(level), SEARCH_BITS) for level in (15 / 64, 49 / 64))
                near.append(whole_as_int(simplest_rational(sum(quartiles) / 2)))
        for place in dict.fromkeys(near):
            if self._is_quantile(place, q):
                return place
        solved = self._solved_quantile(q, stretch, ball) if (stretch := curve.stretch_around(ball)) else None
        return number if solved is None else solved

    def _solved_quantile(self, q: Scalar, stretch: Support, near: arb | None) -> Scalar | None:
        if self._explicit is None or (near is None and self._explicit.masses):
            return None
        return closed_forms.solved_quantile(self._measure, self._explicit.factors, self.symbol, q, stretch, near)

    def _family_quantile(self, found: Recognised, q: Scalar) -> Scalar | None:
        """By the family's own formula or, where only its place and scale are symbols, from its standard member."""
        family = FAMILIES[found.family]
        parameters = found.parameters
        if (place := family.quantile(q, parameters)) is not None or not self._has_symbols:
            return place
        scalars = {name: value for name, value in parameters.items() if isinstance(value, SCALAR)}
        if family.centre and 2 * q == 1:
            return scalars[family.centre]
        standard = {**scalars, **family.standard}
        if not family.standard or any(map(symbols_of, standard.values())):
            return None
        x = Symbol(self.name, random=True)
        place = KernelDistribution(
            [Factor.of((), family.kernel(RationalFunction.of(x), standard))], x, self._settings
        ).quantile(q)
        return family.from_standard(place, scalars)

    def _is_quantile(self, place: Scalar, q: Scalar) -> bool:
        """Whether a place that is all but the quantile can be proved to be it."""
        follows_gap = self.curve.is_gap(place, -1)
        if 2 * q == 1 and not follows_gap and self._is_mirrored(place):
            return True
        below = self.cdf(place)
        if self._measure.has_delta and (mass := self._measure.mean(equal(self._own, place))) != 0:
            return reaches(below, q) and sign(q - below + mass) in ((1,) if follows_gap else (0, 1))
        gap = simplify(below - q)
        return not follows_gap and (gap == 0 or (self.curve.is_gap(place, 1) and sign(gap) == 0))


def _clamped_to_end(level: Scalar) -> Scalar:
    return next((end for end in (0, 1) if sign(level - end) == 0), level)
