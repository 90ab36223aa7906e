"""Hidden labels that choose among shared rates, which are counts.

Poisson data weigh a rate r by r^total exp(-r exposure), so the labels sum out to a polynomial in those two sufficient
statistics of each rate. The mean of each monomial is then a derivative of the moment generating function of the prior.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import count
from math import factorial, prod
from operator import mul
from typing import NamedTuple

from flint import arb, ctx, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import LimitError
from exactbayes.inference.generating.backward_pass import pass_backward
from exactbayes.inference.generating.count_laws import PGF, CountLaw, Elementary, NotCountableError
from exactbayes.inference.generating.count_products import CountFactor
from exactbayes.inference.generating.count_stages import (
    CountStage,
    Places,
    Stages,
    SumStage,
    WeightStage,
    longest_chain,
)
from exactbayes.inference.generating.power_series import BALLS, taylor_series
from exactbayes.inference.symbolic.products import MOST_PRODUCT_TERMS
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SAMPLER

FEWEST_LABELS = 6
"""With fewer, elimination is quick, and finds more closed forms."""

_MOST_TERMS_HANDLED = 30_000_000
# Past this total of the data, elimination is quicker wherever it can answer at all.
_HIGHEST_TOTAL = 3_000
# Each observation brings a series as long as the total, whose work is the square of that.
_MOST_SERIES_WORK = 3 * 10**9


class TooManyLabelsError(LimitError):
    """A Markov chain of labels is too large for generating functions, and has too many paths for elimination."""

    def __init__(self) -> None:
        cause = "the sum over this chain of hidden labels would need too many terms"
        super().__init__(cause, cure=f"use fewer data or smaller counts; or {SAMPLER}")


class _Moment(NamedTuple):
    """The prior mean of r^power exp(-r exposure), perhaps only over the r `among` some, with its `value`."""

    prior: PGF
    exposure: fmpq
    power: int
    among: range | None
    value: arb

    def terms(self) -> Iterator[arb]:
        """The share of each r in turn."""
        decay, decayed = arb(-self.exposure).exp(), arb(1)
        masses: Sequence[arb] = ()
        for rate in count():
            if rate == len(masses):
                masses = _masses(self.prior, 2 * rate + 1, ctx.prec)
            yield masses[rate] * decayed * rate**self.power if self.among is None or rate in self.among else arb(0)
            decayed *= decay


class LabelSums:
    """The likelihood of some rates, for each state of the switches that are kept.

    Each rate has two generators: itself, and exp(-unit rate). A known rate has the second for the constant rate 1.
    """

    def __init__(self, stages: Stages, keep: Sequence[Variable]) -> None:
        self._stages = stages
        self._priors: dict[Variable, PGF] = {}
        self._unit = fmpq(0)
        for stage in stages.counts:
            for law in stage.laws.values():
                if stage.is_observed:
                    self._unit = reduce(fmpq.gcd, _exposures(law).values(), self._unit)
                elif stage.switches or set(law) != {None}:
                    raise NotCountableError
                else:
                    self._priors[stage.variable] = law[None]
        self._laws_left = sum(len(stage.laws) for stage in stages.counts)
        self._ring = fmpq_mpoly_ctx.get(("x", 2 * len(self._priors) + 1), "lex")
        generators = self._ring.gens()
        self._rates = dict(zip([*self._priors, None], [*generators[1::2], self.one()], strict=True))
        self._decays = dict(zip([*self._priors, None], generators[::2], strict=True))
        data = [stage.seen for stage in stages.counts if stage.seen is not None]
        if sum(data) > _HIGHEST_TOTAL:
            if self._suits_elimination():
                raise NotCountableError
            if len(data) * sum(data) ** 2 > _MOST_SERIES_WORK:
                raise TooManyLabelsError
        polynomials = pass_backward(stages.in_order, self, (), keep)
        self._terms = {
            places: ([tuple(map(int, powers)) for powers in each.monoms()], each.coeffs())
            for places, each in polynomials.items()
        }

    def _suits_elimination(self) -> bool:
        """Elimination sums independent labels out one by one, but needs a term for each path through a chain."""
        stages = self._stages.in_order
        if longest_chain(stage.switch for stage in reversed(stages) if isinstance(stage, SumStage)) < FEWEST_LABELS:
            return True
        if prod(len(stage.laws) for stage in self._stages.counts) <= MOST_PRODUCT_TERMS:
            return True
        possible = [
            stage.support() if isinstance(stage, WeightStage) else stage
            for stage in stages
            if not isinstance(stage, CountStage)
        ]
        paths = pass_backward(possible, self, (), ())
        return all(each.leading_coefficient() <= MOST_PRODUCT_TERMS for each in paths.values())

    def one(self) -> fmpq_mpoly:
        return self._ring.constant(1)

    def scaled(self, message: fmpq_mpoly, weight: Scalar) -> fmpq_mpoly:
        if not isinstance(weight, RATIONAL):
            raise NotCountableError
        return message * weight

    def added(self, one: fmpq_mpoly, other: fmpq_mpoly) -> fmpq_mpoly:
        return one + other

    def times(self, message: fmpq_mpoly, _: CountFactor, /) -> fmpq_mpoly:
        """The factors of a question wait for `means`."""
        return message

    def observed(self, message: fmpq_mpoly, law: CountLaw, value: int) -> fmpq_mpoly:
        exposures = _exposures(law)
        self._laws_left -= 1
        if len(message) * max(self._laws_left, 1) * (value + 1) ** max(len(law) - 1, 0) > _MOST_TERMS_HANDLED:
            raise NotCountableError if self._suits_elimination() else TooManyLabelsError
        mean = sum((self._rates[rate] * exposure for rate, exposure in exposures.items()), self._ring.constant(0))
        decays = (self._decays[rate] ** int(exposure / self._unit) for rate, exposure in exposures.items())
        return message * reduce(mul, decays, mean**value / factorial(value))

    def averaged(self, message: fmpq_mpoly, _: Variable, __: CountLaw, /) -> fmpq_mpoly:
        """The rates stay in the polynomial until `means`, so that all questions share it."""
        return message

    def means(self, factors: Sequence[CountFactor]) -> dict[Places, arb]:
        """The prior mean of each likelihood times the factors."""
        return {places: self._mean(*terms, factors) for places, terms in self._terms.items()}

    def _mean(
        self, monomials: Sequence[Sequence[int]], coefficients: Sequence[fmpq], factors: Sequence[CountFactor]
    ) -> arb:
        pairs = {(factor.variable, factor.below) for factor in factors if factor.below}
        if not monomials or any((high, low) in pairs for low, high in pairs):
            return arb(0)
        compared: dict[Variable, list[_Moment]] = {rate: [] for pair in pairs for rate in pair}
        *columns, known = zip(*monomials, strict=True)
        decays = {exposure: arb(-self._unit * exposure).exp() for exposure in set(known)}
        terms = list(map(mul, map(decays.__getitem__, known), coefficients))
        for (rate, prior), exposures, totals in zip(self._priors.items(), columns[::2], columns[1::2], strict=True):
            own = [factor.among for factor in factors if factor.variable is rate and not factor.below]
            power, ranges = own.count(None), [each for each in own if each is not None]
            among = range(max(each.start for each in ranges), min(each.stop for each in ranges)) if ranges else None
            # A few spare moments let the mean and the variance share one series.
            length = max(totals) + max(power, 2) + 1
            moments = {each: _moments(prior, self._unit * each, length, among, ctx.prec) for each in set(exposures)}
            if rate in compared:
                for a, k in zip(exposures, totals, strict=True):
                    compared[rate].append(_Moment(prior, self._unit * a, k + power, among, moments[a][k + power]))
            else:
                terms = [term * moments[a][k + power] for term, a, k in zip(terms, exposures, totals, strict=True)]
        for low, high in pairs:
            parts = zip(terms, compared[low], compared[high], strict=True)
            terms = [term * _in_order(lower, higher) for term, lower, higher in parts]
        return sum(terms, arb(0))


def _in_order(low: _Moment, high: _Moment) -> arb:
    """The part of a product of two moments where one rate is below the other. Their tails bound what is left out."""
    whole, low_tail, high_tail = arb(0), low.value, high.value
    negligible = (low_tail * high_tail).mid() * arb(2) ** -ctx.prec
    for low_term, high_term in zip(low.terms(), high.terms(), strict=True):
        low_tail -= low_term
        high_tail -= high_term
        whole += low_term * high_tail
        if (low_tail * high_tail).mid() <= negligible.mid():
            break
    return whole + arb(0, (low_tail * high_tail).abs_upper())


def _exposures(law: CountLaw) -> dict[Variable | None, fmpq]:
    """The coefficient of each rate in the mean of a Poisson count."""
    exposures = {}
    for rate, pgf in law.items():
        match pgf:
            case [[Elementary("Poisson", int() | fmpq() as exposure)]]:
                exposures[rate] = fmpq(exposure)
            case _:
                raise NotCountableError
    return exposures


@lru_cache(maxsize=1024)
def _moments(prior: PGF, exposure: fmpq, length: int, among: range | None, bits: int) -> list[arb]:
    """The prior means of r^k exp(-r exposure) for the first few k, perhaps only over the r `among` some."""
    decay = arb(-exposure).exp()
    if among is None:
        inverses, factorials = _factorials(length, bits)
        series = taylor_series(prior, [decay * each for each in inverses], length, BALLS).coefficients
        return list(map(mul, series, factorials))
    masses = _masses(prior, max(among.stop, 1), bits)
    terms, moments = [masses[rate] * decay**rate for rate in among], []
    for _ in range(length):
        moments.append(sum(terms, arb(0)))
        terms = list(map(mul, terms, among))
    return moments


@lru_cache(maxsize=64)
def _masses(prior: PGF, length: int, _: int) -> Sequence[arb]:
    """The prior probabilities of the first few rates, at one precision."""
    return taylor_series(prior, [0, 1], length, BALLS).coefficients


@lru_cache(maxsize=4)
def _factorials(length: int, _: int) -> tuple[list[arb], list[arb]]:
    """The inverses of the first factorials, and those themselves, at one precision."""
    factorials = [arb.fac_ui(each) for each in range(length)]
    return [1 / each for each in factorials], factorials
