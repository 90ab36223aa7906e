"""The weighted sum of one product under the findings: the choice of a method from its predicted size, and the work."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from math import inf
from typing import NamedTuple

import numpy as np
from flint import arb, ctx

from exactbayes.algebra.approximate import GUARD_BITS, Approximate
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.elementary import exp
from exactbayes.algebra.rationals import whole_as_int
from exactbayes.algebra.scalars import Scalar, total
from exactbayes.errors import LimitError
from exactbayes.inference.generating.backward_pass import pass_backward
from exactbayes.inference.generating.count_laws import NotCountableError
from exactbayes.inference.generating.count_products import CountFactor, Product
from exactbayes.inference.generating.count_record import CountMethod, CountsSummedOut
from exactbayes.inference.generating.count_stages import Findings, Places, Stages
from exactbayes.inference.generating.label_sums import LabelSums
from exactbayes.inference.generating.pass_sizes import PassSize, pass_size
from exactbayes.inference.generating.power_series import BALLS, FRACTIONS, NotRationalError
from exactbayes.inference.generating.taylor_messages import TaylorMessages
from exactbayes.inference.generating.truncation import Cutoff, cutoff_for
from exactbayes.language.formula.tree import Expr
from exactbayes.model.variable import Variable
from exactbayes.numerics.budgets import SAMPLER
from exactbayes.runtime import Settings

MOST_WORK = 6_000_000
_MOST_WORK_WITHOUT_A_CUTOFF = 300_000
_MOST_TERMS_WITHOUT_A_CUTOFF = 8
# Past these, even the bound on what a cutoff leaves out would take long.
_MOST_SLOTS_WITH_A_CUTOFF = 2
_MOST_COUNTS_WITH_A_CUTOFF = 100
# The digits of a fraction grow with the length of the series times the number of steps.
_MOST_EXACT_SIZE = 200
_MOST_READABLE_TERMS = 4
_MOST_EXACT_WORK = 30_000
_MOST_FORCED_EXACT_WORK = 10**9
_FEWEST_BITS = 96
_BITS_PER_OBSERVATION = 6


class Sum(NamedTuple):
    """The predicted work of a sum, its record, and a way to its cell for each joint state of what is kept."""

    work: float
    record: CountsSummedOut
    cells: Callable[[], list[Scalar]]


class CountSums:
    """The sums under some findings, each of which is found once. With `has_labels`, those are summed out first."""

    def __init__(self, findings: Findings, settings: Settings, *, has_labels: bool) -> None:
        self._settings, self._has_labels = settings, has_labels
        self._bits = max(_FEWEST_BITS, bits_for(settings.digits) + GUARD_BITS)
        self._stages = lru_cache(maxsize=8)(partial(Stages, findings))
        self._label_sums = lru_cache(maxsize=4)(LabelSums)
        self.of = lru_cache(maxsize=256)(self._sum)

    def _sum(self, product: Product, keep: tuple[Variable, ...]) -> Sum:
        pairs = {(factor.variable, factor.below) for factor in product.factors if factor.below}
        if pairs and (not self._has_labels or len(set(map(frozenset, pairs))) > 1):
            raise NotCountableError
        counts = [*(factor.variable for factor in product.factors), *(high for _, high in pairs)]
        stages = self._stages_for([*counts, *keep], product.weights)
        if any(each not in stages.slots for each in counts):
            raise NotCountableError
        if not self._has_labels:
            return self._along_a_chain(stages, product.factors, keep)
        means = partial(self._label_sums(stages, keep).means, product.factors)
        return Sum(0, _record("labels", stages), cache(partial(self._decimals, means, keep)))

    def _stages_for(self, asked: Sequence[Variable], weights: tuple[Expr, ...]) -> Stages:
        """Those of the findings alone serve for most questions."""
        plain = self._stages((), weights)
        is_served = all(each in (plain.switches if each.states else plain.slots) for each in asked)
        return plain if is_served else self._stages(tuple(dict.fromkeys(asked)), weights)

    def _along_a_chain(self, stages: Stages, factors: Sequence[CountFactor], keep: Sequence[Variable]) -> Sum:
        size = pass_size(stages, factors, keep, MOST_WORK)
        is_forced = self._settings.arithmetic == "exact"
        if size.work > _MOST_WORK_WITHOUT_A_CUTOFF and size.terms > _MOST_TERMS_WITHOUT_A_CUTOFF and not is_forced:
            truncated = self._with_a_cutoff(stages, factors, keep)
            if truncated and truncated.work < size.work:
                return truncated
        if size.work == inf:
            raise past_reach()

        def balls() -> dict[Places, arb]:
            return _in_balls(stages, factors, keep, None)

        def cells() -> list[Scalar]:
            if self._is_worth_fractions(stages, size):
                with suppress(NotRationalError):
                    return _in_fractions(stages, factors, keep, inf if is_forced else _MOST_READABLE_TERMS)
            return self._decimals(balls, keep)

        return Sum(size.work, _record("chain", stages), cache(cells))

    def _with_a_cutoff(self, stages: Stages, factors: Sequence[CountFactor], keep: Sequence[Variable]) -> Sum | None:
        slots = set(stages.slots.values())
        if len(slots) > _MOST_SLOTS_WITH_A_CUTOFF or len(stages.slots) > _MOST_COUNTS_WITH_A_CUTOFF:
            return None
        record = _record("truncated chain", stages)
        # What is left out must be small beside the chance of the data.
        bits_of_the_data = _BITS_PER_OBSERVATION * record.observations

        @cache
        def planned(bits: int) -> tuple[Cutoff, float]:
            with ctx.workprec(_FEWEST_BITS):
                cutoff = cutoff_for(stages, factors, bits - 2 * GUARD_BITS + bits_of_the_data)
            return cutoff, pass_size(stages, factors, keep, MOST_WORK, cutoff.length).work

        def balls() -> dict[Places, arb]:
            cutoff, work = planned(ctx.prec)
            if work == inf:
                raise past_reach()
            return _in_balls(stages, factors, keep, cutoff)

        return Sum(planned(self._bits + GUARD_BITS)[1], record, cache(partial(self._decimals, balls, keep)))

    def _is_worth_fractions(self, stages: Stages, size: PassSize) -> bool:
        digits = size.length * len(stages.slots)
        if self._settings.arithmetic == "exact":
            return size.work * digits <= _MOST_FORCED_EXACT_WORK
        return self._settings.arithmetic == "auto" and digits <= _MOST_EXACT_SIZE and size.work <= _MOST_EXACT_WORK

    def _decimals(self, balls: Callable[[], dict[Places, arb]], keep: Sequence[Variable]) -> list[Scalar]:
        @cache
        def at(bits: int) -> dict[Places, arb]:
            with ctx.workprec(bits + GUARD_BITS):
                return balls()

        def cell(places: Places) -> Scalar:
            if places not in at(self._bits) or at(self._bits)[places].is_zero():
                return 0
            return Approximate(lambda bits: at(max(bits, self._bits))[places])

        return [cell(places) for places in _joint_states(keep)]


def past_reach() -> LimitError:
    cause = "the generating functions of these counts would need too many terms"
    return LimitError(cause, cure=f"use fewer steps, smaller counts or fewer populations; or {SAMPLER}")


def _joint_states(keep: Sequence[Variable]) -> list[Places]:
    return list(np.ndindex(*[each.finite.size for each in keep]))


def _in_balls(
    stages: Stages, factors: Sequence[CountFactor], keep: Sequence[Variable], cutoff: Cutoff | None
) -> dict[Places, arb]:
    messages = TaylorMessages(stages.slots, BALLS, cutoff.length if cutoff else None)
    found = pass_backward(stages.in_order, messages, factors, keep)
    loss = cutoff.loss if cutoff else arb(0)
    return {places: sum((array.item() for array in terms.values()), loss) for places, terms in found.items()}


def _in_fractions(
    stages: Stages, factors: Sequence[CountFactor], keep: Sequence[Variable], most_terms: float
) -> list[Scalar]:
    found = pass_backward(stages.in_order, TaylorMessages(stages.slots, FRACTIONS), factors, keep)
    if any(len(terms) > most_terms for terms in found.values()):
        raise NotRationalError
    return [
        total([whole_as_int(array.item()) * exp(centre.exponent) for centre, array in found.get(places, {}).items()])
        for places in _joint_states(keep)
    ]


def _record(method: CountMethod, stages: Stages) -> CountsSummedOut:
    names = [stage.variable.name for stage in reversed(stages.counts) if not stage.is_observed]
    observations = sum(stage.is_observed for stage in stages.counts)
    return CountsSummedOut(method, list(dict.fromkeys(names)), len(stages.switches), observations)
