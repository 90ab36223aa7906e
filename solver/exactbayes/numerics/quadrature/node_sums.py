"""Sums over weighted nodes, each refined until it has the digits wanted or the next stage is too dear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate
from exactbayes.numerics.evaluators.floats import Array
from exactbayes.numerics.quadrature.node_rules import NodeRule, Nodes, QuasiMonteCarlo, UnsettledError
from exactbayes.runtime import Settings

_USUAL_OPERATIONS = 8e7
_MOST_OPERATIONS = 7e8
"""The cost of a stage. The second holds for the first three digits, and where more than the usual are asked for."""
_OPERATIONS_FOR_A_SMALL_NUMBER = 2e8
_USUAL_ERROR = 1e-7
_LEAST_ERROR = 3e-10
"""What the edges of a lattice leave in doubt."""

LEAST_CHANCE = 0.1
"""A smaller probability is found to three decimal places, and not to three digits."""

Sample = Callable[[int, Nodes], tuple[Array, Array]]
"""The values of a quantity, and their weights, at some nodes of the rule for one peak. A node may have several."""

Cost = Callable[[int], float]
"""The operations of each stage."""


class Estimate(NamedTuple):
    """A value, its error, and the `scale` beside which the error is judged if the value itself is smaller."""

    value: float
    error: float
    scale: float

    @property
    def size(self) -> float:
        return max(abs(self.value), self.scale)


@dataclass(frozen=True)
class NodeSums:
    """The `rules` of a density, one for each peak. No relative error is sought below the `finest`."""

    rules: Sequence[NodeRule]
    finest: float = _LEAST_ERROR
    other_errors: float = 0.0
    usual_error: float = _USUAL_ERROR
    usual_operations: float = _USUAL_OPERATIONS

    @property
    def rounding(self) -> float:
        """The relative error that no stage removes."""
        return _LEAST_ERROR / 3 + 1e-14 * max(abs(rule.peak.height) for rule in self.rules) + self.other_errors

    def off_by(self, error: float) -> "NodeSums":
        """The same nodes, with a further relative error that no stage removes."""
        return replace(self, other_errors=self.other_errors + error)

    def to_digits(self, digits: int) -> "NodeSums":
        """The same nodes, with the patience that suits so many digits."""
        return self if digits <= Settings.digits else replace(self, usual_error=0, usual_operations=_MOST_OPERATIONS)

    def dearer(self, factor: float) -> "NodeSums":
        """The same nodes, for a quantity that makes each cost so many times more."""
        return replace(self, usual_operations=self.usual_operations / factor)

    def for_chances(self) -> "NodeSums":
        """The same nodes, for a CDF, whose small values are not worth more places than its large ones."""
        return replace(self, finest=max(self.finest, self.usual_error))

    def cost(self, stage: int) -> float:
        return sum(rule.cost(stage) for rule in self.rules)

    def first_nodes(self) -> Nodes:
        """The finest nodes of the first stage, for all the peaks together."""
        sets = [rule.stage(0)[-1] for rule in self.rules]
        log_total = float(np.logaddexp.reduce([nodes.log_total for nodes in sets]))
        weights = np.concatenate([nodes.weights * np.exp(nodes.log_total - log_total) for nodes in sets])
        return Nodes(np.concatenate([nodes.points for nodes in sets]), weights, log_total)

    def shares(self, stage: int) -> Array:
        """The share of each peak in the mass, with a column for each set of nodes."""
        if len(self.rules) == 1:
            return np.ones((1, 1))
        logs = np.array([[nodes.log_total for nodes in rule.stage(stage)] for rule in self.rules])
        return np.asarray(np.exp(logs - np.logaddexp.reduce(logs)))

    @np.errstate(all="ignore")
    def total(self) -> Approximate:
        """The integral of the density."""
        rules = [rule.plain for rule in self.rules]
        log_unit = max(rule.peak.log_mass for rule in rules)

        def estimate(stage: int) -> Estimate:
            totals = np.exp([[nodes.log_total - log_unit for nodes in rule.stage(stage)] for rule in rules])
            value, error = rules[0].combined(totals.sum(axis=0))
            lost = totals[:, -1] @ [rule.stage(stage)[-1].lost for rule in rules]
            return Estimate(float(value), float(error + lost), float(value))

        number = self.number(estimate, lambda stage: sum(rule.cost(stage) for rule in rules))
        return Approximate(lambda _, ball: ball * arb(log_unit).exp(), number)

    def mean(self, sample: Sample, scale: float = 0, *, has_kinks: bool = False) -> Approximate:
        """The expectation of a quantity. Unless a `scale` is given, it is the mean distance from that."""

        def estimate(stage: int) -> Estimate:
            means, spreads, doubts = [], [], []
            centre = None
            for place, rule in enumerate(self.rules):
                terms = []
                for nodes in rule.stage(stage):
                    values, weights = sample(place, nodes)
                    centre = (weights * values).sum() if centre is None else centre
                    gaps = (weights * (values - centre)).reshape(len(nodes.weights), -1)
                    terms.append(gaps.sum(axis=1))
                sizes = np.abs(gaps).sum(axis=1)
                means.append(rule.means(stage, terms))
                spreads.append(sizes.sum())
                doubts.append((sizes * nodes.doubts).sum())
            shares = self.shares(stage)
            spread = shares[:, -1] @ spreads
            # A rule judges how fast the sums converge beside their size, which for this purpose is the spread.
            value, error = rule.combined(spread + (shares * means).sum(axis=0), has_kinks)
            value += centre - spread
            if isinstance(rule, QuasiMonteCarlo) and set(np.unique(values[:64])) <= {0.0, 1.0}:
                # An event that no node meets is not thereby impossible.
                return Estimate(float(value), float(error + 1 / values.size), LEAST_CHANCE)
            return Estimate(float(value), float(error + shares[:, -1] @ doubts), scale or float(spread))

        return self.number(estimate, self.cost)

    @np.errstate(all="ignore")
    def number(self, estimate: Callable[[int], Estimate], cost: Cost) -> Approximate:
        """A number that is refined when its digits are asked for. It is refused if it has fewer than two."""
        estimate = cache(estimate)
        estimate(0)  # What fails at once can still be left to another method.

        def enclose(bits: int) -> arb:
            found = estimate(self.settled_stage(estimate, cost, bits))
            if not found.error <= 10 * _error_of_three_digits(found.size):
                raise UnsettledError
            return arb(found.value, found.error + self.rounding * found.size)

        return Approximate(enclose, estimated=True)

    @np.errstate(all="ignore")
    def settled_stage(self, estimate: Callable[[int], Estimate], cost: Cost, bits: int) -> int:
        """The first stage whose estimate has so many bits, or the last that can be afforded."""
        found = estimate(0)
        for stage in count():
            if not cost(stage + 1) < self._patience(found, bits):
                break
            try:
                found = estimate(stage + 1)
            except UnsettledError:
                break
        return stage

    def _patience(self, found: Estimate, bits: int) -> float:
        """The operations that it is worth to better an estimate."""
        value, error, scale = abs(found.value), found.error, found.scale
        if error <= max(self.rounding, _LEAST_ERROR) * found.size:
            return 0
        # Three digits of a number near 1000 may say nothing of where it lies in its own spread, and a number near 0
        # needs a digit of its own, or else a small bound.
        if not error <= min(_error_of_three_digits(found.size), scale / 100, max(value / 200, 9e-4)):
            return _MOST_OPERATIONS
        # A number that is small beside its scale is worth some more work, once it shows one digit of three.
        if _error_of_three_digits(value) < error < value / 10:
            return max(self.usual_operations, _OPERATIONS_FOR_A_SMALL_NUMBER)
        # A number that is large beside its scale may be wanted for its last digits.
        goal = max(2.0**-bits * value, self.usual_error * min(value, 100 * scale), self.finest * found.size)
        return self.usual_operations if error > goal else 0


def _error_of_three_digits(size: float) -> float:
    return float(0.4 * 10 ** (np.floor(np.log10(size)) - 2)) if size > 0 else 0.0
