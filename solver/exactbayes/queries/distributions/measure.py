"""The unnormalised measure that a product of factors defines, and the marginal of one variable under it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from flint import arb, fmpq

from exactbayes import numerics
from exactbayes.algebra.approximate import is_estimated
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.kernel import Cell, Kernel
from exactbayes.algebra.piecewise import at_most, less
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational, magnitude, whole_as_int
from exactbayes.algebra.scalars import Scalar, call_of, divide, enclose, is_random
from exactbayes.algebra.signs import is_positive
from exactbayes.algebra.simplify import simplify
from exactbayes.errors import LimitError
from exactbayes.inference.conditioned import improper
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic import Marginal, marginalise
from exactbayes.inference.symbolic.kernel_cells import terms_in
from exactbayes.numerics.curves import Curve
from exactbayes.numerics.evaluators.data_rows import holds_data
from exactbayes.numerics.evaluators.enclosures import NAN
from exactbayes.numerics.pieces import inner_point, limits_of
from exactbayes.numerics.quadrature.adaptive import size_in_bits
from exactbayes.runtime import Settings

if TYPE_CHECKING:
    from exactbayes.numerics.node_curves import NodeCurve
    from exactbayes.numerics.quadrature.shared_nodes import SharedNodes

_FIRST_DIGITS = 3
_MOST_EXACT_DEGREE = 100
_FEW_DATA = 25
_MANY_DATA = 500
_MOST_ELIMINATIONS = 800
_MOST_NARROWINGS = 8
_NOISY_BITS = 4
_MOST_ESTIMATED_BITS = 36


def entangled_unknowns(factors: Sequence[Factor]) -> list[Symbol]:
    """The reals of a product such as `1 - p * s` under a high power, whose integral is too long a polynomial to use."""
    terms = (term for each in factors if len(each.variables) > 1 and not each.scope for term in terms_in(each))
    bases = [base for term in terms for base, n in term.powers if isinstance(n, int) and n >= _MANY_DATA]
    return [
        x
        for base in bases
        if isinstance(base, RationalFunction) and len(base.atoms) > 1 and base.top.total_degree() > 1
        if set(base.atoms) == base.symbols and all(x.random and not x.whole for x in base.symbols)
        for x in sorted(base.symbols)
    ]


class Measure:
    """Integrals against a product of factors, over `symbol` and all other variables. Each is one elimination."""

    def __init__(self, factors: Sequence[Factor], symbol: Symbol, settings: Settings) -> None:
        # Numbers are found at once to the digits of the settings. A search mostly needs fewer, and can ask for more.
        self._settings = replace(settings, digits=_FIRST_DIGITS)
        self._digits = settings.digits
        cells = (cell for factor in factors if factor.variables for cell in factor.cells().flat)
        self.has_many_data = any(holds_data(Kernel.of(cell)) for cell in cells)
        """Whether it holds a log-likelihood, which has no formula to show."""
        self.factors, self.symbol = factors, symbol
        self._weights: dict[Kernel, Scalar] = {}

    @cached_property
    def whole(self) -> Marginal:
        """The total weight, which may be infinite."""
        if (self.has_many_data or entangled_unknowns(self.factors)) and self._over_nodes:
            constant, nodes = self._over_nodes
            return marginalise([Factor.of((), constant * nodes.total(self._digits))], {}, [], self._settings)
        return marginalise(self.factors, {}, [], self._settings, variables=[self.symbol])

    @cached_property
    def node_curve(self) -> "NodeCurve | None":
        """The marginal from one set of nodes, where each value of its CDF would be slow or prove nothing."""
        if not (self._has_slow_cdf or self._has_estimated_cdf()) or not self._over_nodes:
            return None
        from exactbayes.numerics.quadrature.node_rules import UnsettledError

        with suppress(UnsettledError):
            curve = self._over_nodes[1].marginal(RationalFunction.of(self.symbol), self._digits).settled(self._digits)
            if self.has_many_data or entangled_unknowns(self.factors) or curve.has_digits(self._digits):
                return curve
        return None

    def is_past_nodes(self, level: float) -> bool:
        """Whether a quantile is too far out for the `node_curve`, or has more digits from integrals that are quick."""
        if not (curve := self.node_curve):
            return False
        return not (curve.resolves(level) and (self._has_slow_cdf or curve.has_digits(self._digits - 1, [level])))

    @cached_property
    def _has_slow_cdf(self) -> bool:
        """Whether other variables remain behind so many data that each integral of the CDF is slow."""
        if self.has_many_data:
            return True
        if not self._has_others:
            return False
        powers = [pair for factor in self.factors for term in terms_in(factor) for pair in term.powers]
        size = sum(magnitude(n) for base, n in powers if is_random(base) and isinstance(n, RATIONAL))
        has_shape = any(is_random(base) and call_of(base, "gamma") for base, _ in powers)
        return size >= (_FEW_DATA if has_shape or is_estimated(self.of(1)) else _MANY_DATA)

    def _has_estimated_cdf(self) -> bool:
        if self.symbol.whole or not self._has_others:
            return False
        below = at_most(RationalFunction.of(self.symbol), inner_point(*limits_of(self.symbol), self.symbol))
        return is_estimated(self.of(1)) or is_estimated(self.roughly(below))

    @property
    def _has_others(self) -> bool:
        return len({x for factor in self.factors for x in factor.variables}) > 1

    @cached_property
    def _over_nodes(self) -> "tuple[Kernel, SharedNodes] | None":
        if any(factor.scope for factor in self.factors):
            return None
        from exactbayes.inference.symbolic.posterior_means import constant_and_density, nodes_of

        constant, density = constant_and_density([factor.cells().item() for factor in self.factors])
        nodes = nodes_of(density)
        return (constant, nodes) if nodes and self.symbol in nodes.variables else None

    def of(self, factor: Cell) -> Scalar:
        """The total weight times a factor. What is infinitesimal beside the whole is 0."""
        factor = Kernel.of(factor)
        if factor == 1:
            return self.whole.cells[0]
        if factor not in self._weights:
            self._weights[factor] = self._total_of([*self.factors, Factor.of((), factor)], [self.symbol])
        return self._weights[factor]

    def diverges(self, factor: Cell) -> bool:
        """Whether the total weight times a factor is proved not to converge absolutely."""
        factors = [*self.factors, Factor.of((), Kernel.of(factor))]
        return bool(marginalise(factors, {}, [], self._settings, variables=[self.symbol]).divergent)

    def mean(self, factor: Cell) -> Scalar:
        """The probability of a test, or the expectation of a function."""
        return simplify(divide(self.of(factor), self.of(1)))

    def roughly(self, factor: Cell) -> Scalar:
        """The same as `of`, for a search, which has no use for a fraction that takes long to find."""
        if self._high_degree_pair is None:
            return self.of(factor)
        return numerics.integral([self._high_degree_pair, Kernel.of(factor)], self._high_degree_pair.variables)

    def at(self, value: Scalar) -> Scalar:
        """The density or mass at one value of the variable, if no delta holds it."""
        low, high, _ = self.symbol.range
        if (low is not None and is_positive(low - value)) or (high is not None and is_positive(value - high)):
            # The factors leave the range unsaid, and outside it they may have any value or none.
            return 0
        if self._high_degree_pair is not None:
            others = [other for other in self._high_degree_pair.variables if other != self.symbol]
            return numerics.integral([self._high_degree_pair.substitute({self.symbol: value})], others)

        def fixed(cell: Cell) -> Kernel:
            return Kernel.of(cell).substitute({self.symbol: value})

        return self._total_of([each.map(fixed) if self.symbol in each.variables else each for each in self.factors], [])

    @cached_property
    def has_delta(self) -> bool:
        """Whether a formula or a point mass defines the variable, or defines another by it."""
        terms = (term for factor in self.factors if self.symbol in factor.variables for term in terms_in(factor))
        return any(self.symbol in delta.symbols for term in terms for delta in term.deltas)

    @cached_property
    def _high_degree_pair(self) -> Kernel | None:
        """The product of the factors, if it is one term of high degree in this variable and one other real one."""
        if any(factor.scope for factor in self.factors) or self.has_delta:
            return None
        kernels = [Kernel.of(factor.cells().item()) for factor in self.factors]
        if any(len(kernel.terms) != 1 for kernel in kernels) or not (kernel := Kernel.product(kernels)):
            return None
        [term] = kernel.terms
        degree = sum(abs(n) for base, n in term.powers if isinstance(n, int) and is_random(base))
        is_pair = len(kernel.variables) == 2 and self.symbol in kernel.variables
        is_polynomial = not any(x.whole for x in kernel.variables) and not any(is_random(n) for _, n in term.powers)
        return kernel.without_markers() if is_pair and is_polynomial and degree > _MOST_EXACT_DEGREE else None

    def _total_of(self, factors: Sequence[Factor], variables: Sequence[Symbol]) -> Scalar:
        weights = marginalise(factors, {}, [], self._settings, variables=variables)
        if weights.order and weights.order > self.whole.order:
            return 0
        if weights.divergent:
            raise improper(weights.divergent[0])
        return weights.cells[0]


class MarginalCurve(Curve):
    """A variable whose density has no formula that can be proved with, so that each value costs an elimination."""

    def __init__(self, measure: Measure) -> None:
        super().__init__(measure.symbol)
        self._measure = measure
        self._evaluations = count()

    def cdf(self, x: Rational, bits: int) -> arb:
        below = self._measure.roughly(at_most(RationalFunction.of(self.symbol), x))
        return self._ball(below, bits) / self.total(bits)

    def attainable(self, bits: int) -> int:
        accuracy = self.total(_MOST_ESTIMATED_BITS + _NOISY_BITS).rel_accuracy_bits()
        reliable = max(accuracy - _NOISY_BITS, _NOISY_BITS)
        return int(min(bits, _MOST_ESTIMATED_BITS, reliable)) if self.estimated else bits

    def total(self, bits: int) -> arb:
        return self._ball(self._measure.of(1), bits, counted=False)

    def height(self, x: arb, bits: int) -> arb:
        own = RationalFunction.of(self.symbol)
        place = x.mid().fmpq()
        self.estimated = self.estimated or not self.symbol.whole
        if not self._measure.has_delta:
            try:
                return self._ball(self._measure.at(whole_as_int(place)), bits)
            except (ZeroDivisionError, UndefinedError):
                return NAN  # The formula has a pole here, as it may at an end of the range.
        # The mass of a short stretch, whose error is of second order in its length.
        step = fmpq(1, 2) if self.symbol.whole else (abs(place) or fmpq(1, 16)) / 2 ** (bits // 2 + 4)
        for _ in range(_MOST_NARROWINGS):
            stretch = Kernel.of(less(place - step, own)) * Kernel.of(at_most(own, place + step))
            mass = self._ball(self._measure.of(stretch), bits)
            # Short means beside the spread, which the share of the whole that it holds shows.
            excess = size_in_bits(mass / self.total(bits)) + bits // 2
            if self.symbol.whole or excess <= 0:
                return mass * arb(1, arb(2) ** -bits) / (2 * step)
            step /= 2 ** (int(min(excess, bits)) + 4)
        raise LimitError(f"the density of `{self.symbol.name}` has no closed form, and could not be found at a peak")

    def _ball(self, weight: Scalar, bits: int, counted: bool = True) -> arb:
        if counted and next(self._evaluations) > _MOST_ELIMINATIONS:
            raise LimitError(
                f"the distribution of `{self.symbol.name}` has no closed form, and a search of it did not end",
                cure="ask for its `mean` or `sd`, or use a sampler such as PyMC or Stan",
            )
        ball = enclose(weight, bits)
        self.estimated = self.estimated or is_estimated(weight)
        return ball
