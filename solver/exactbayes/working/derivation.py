"""From a model and its evidence to the posterior of some variables, by the method that a textbook would choose.

The unknowns behind the data are updated first, by Bayes' theorem, if they are one finite variable or a few with one
density. Whatever else stands between them and the question is then eliminated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import divide
from exactbayes.model.laws import Gate
from exactbayes.model.variable import Variable
from exactbayes.results import notation as n
from exactbayes.results.kinds import Result
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.tables import Table
from exactbayes.working import gaussian, kernels, setting_out
from exactbayes.working.conjugate import Belief, law_of, recognition, update_density
from exactbayes.working.elimination import Elimination
from exactbayes.working.gates import gate_step
from exactbayes.working.hypotheses import Hypotheses, weigh_hypotheses
from exactbayes.working.pen import Pen
from exactbayes.working.scene import Factor, Scene, cell_count, linked
from exactbayes.working.shares import Column, Shares

_MOST_GROUPS = 3
_MOST_JOINT = 8
_MOST_GATES = 3
_MOST_COLUMNS = 4
_SMALL_TABLE = 64


@dataclass(frozen=True)
class Outcome:
    """The steps to a posterior: `shares` if its variables are finite, or else its `law` if it has a formula."""

    steps: Sequence[Step]
    shares: Shares | None = None
    law: Result | None = None


class Derivation:
    """`opening` takes the data into account, after which the question depends on posteriors and the `rest`."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.updates = _updates(scene)
        updated = {each for update in self.updates for each in _variables_of(update)}
        self.rest = [each for each in scene.factors if not (updated and updated.issuperset(each.nodes))]
        steps = [*setting_out.cuts(scene), *setting_out.pruning(scene)]
        gates = [each.source for each in scene.factors if isinstance(getattr(each.source, "law", None), Gate)]
        digits = scene.pen().digits
        gate_steps = [gate_step(each, each.law, scene.fixed, scene.names, digits) for each in gates[:_MOST_GATES]]
        if self.updates:
            steps += [*gate_steps, *(step for update in self.updates for step in update.steps)]
        elif scene.factors:
            steps += [*([setting_out.factorisation(scene)] if len(scene.factors) > 1 else []), *gate_steps]
        self.opening = steps

    @cached_property
    def factors(self) -> list[Factor]:
        return [*map(self._posterior, self.updates), *self.rest]

    @property
    def hypotheses(self) -> Hypotheses | None:
        """The update, if it is that of a single finite unknown."""
        return self.updates[0] if len(self.updates) == 1 and isinstance(self.updates[0], Hypotheses) else None

    @property
    def belief(self) -> Belief | None:
        return self.updates[0] if len(self.updates) == 1 and isinstance(self.updates[0], Belief) else None

    @cached_property
    def pen(self) -> Pen:
        if self.hypotheses:
            return self.hypotheses.shares.pen
        small = [each for each in self.scene.factors[:20] if cell_count(each.nodes) <= _SMALL_TABLE]
        tables = (table for each in small for table in each.tables if table.grid.rational)
        return self.scene.pen(cell for table in tables for cell in table.cells().flat)

    @cached_property
    def elimination(self) -> Elimination:
        return Elimination(self.scene, self.factors, self.pen)

    @cached_property
    def outcome(self) -> Outcome:
        scene, wanted, belief = self.scene, self.scene.wanted, self.belief
        if not wanted:
            known = Prose("The evidence settles it: ", n.listed(map(scene.mention, scene.asked[:_MOST_JOINT])), ".")
            return Outcome(
                [Step("Nothing is unknown", [known])] if scene.asked else [], Shares(scene, [], [1], self.pen)
            )
        if self.hypotheses and wanted == [self.hypotheses.variable]:
            return Outcome(self.opening, self.hypotheses.shares)
        if belief and set(wanted) == set(belief.variables) and (belief.law or len(wanted) == 1):
            return Outcome(self.opening, law=belief.law)
        if belief and belief.bell and len(wanted) == 1 and (step := gaussian.prediction(scene, belief.bell, wanted[0])):
            return Outcome([*self.opening, step], law=law_of(scene.inquiry, wanted))
        steps = [*self.opening, *self._prediction(), *self.elimination.steps()]
        if all(each.states for each in wanted):
            shares = self._shares()
            is_shown = len(shares.columns) == 1 and shares.whole == 1 and len(self.factors) > 1
            return Outcome(steps if is_shown else [*steps, self._normalising(shares)], shares)
        if self.elimination.stuck or any(each.states for each in wanted):
            return Outcome(steps)
        kernel = kernels.multiplied([table for each in self.elimination.left for table in each.folded])
        law = law_of(scene.inquiry, wanted) if len(wanted) == 1 and kernels.is_short(kernel) else None
        return Outcome([*steps, *self._product(kernel), *recognition(scene, wanted, law, scene.given)], law=law)

    def _posterior(self, update: Hypotheses | Belief) -> Factor:
        variables = _variables_of(update)
        if isinstance(update, Belief):
            table = Table.of((), update.kernel)
            if self.rest:
                whole = self.scene.weighed([Factor(None, tuple(variables), [table])], []).cells[0]
                table = Table.of((), update.kernel * divide(1, whole))
        else:
            shares = update.shares
            table = Table.of(
                variables, np.fromiter((w and divide(w, shares.whole) for w in shares.weights), dtype=object)
            )
        return Factor(self.scene.chance(variables, self.scene.seen), tuple(variables), [table])

    def _prediction(self) -> list[Step]:
        """The law of total probability, where the question is about something that the data did not depend on."""
        scene = self.scene
        if not self.updates or not self.rest:
            return []
        right = setting_out.summed_over(scene, scene.others, setting_out.product(scene, self.factors))
        how = Prose("To predict, average over what is still unknown, with the posterior as the weights.")
        return [
            Step(
                "Total probability",
                [
                    *setting_out.the_laws(scene, self.rest),
                    how,
                    Equation(scene.chance(scene.wanted, scene.given), right),
                ],
            )
        ]

    def _shares(self) -> Shares:
        scene, left = self.scene, self.elimination.left
        if self.elimination.stuck or self.elimination.has_masses or len(left) > _MOST_COLUMNS:
            return Shares(scene, scene.wanted, scene.inquiry.task.weights(scene.wanted), self.pen)
        columns = [Column(scene.label(each), scene.weighed([each], scene.wanted).cells) for each in left]
        return Shares(scene, scene.wanted, scene.weighed(left, scene.wanted).cells, self.pen, columns)

    def _normalising(self, shares: Shares) -> Step:
        scene = self.scene
        table = shares.table("posterior" if scene.seen else "probability")
        if not shares.columns:
            return Step("Normalise", [Prose("What remains, divided by its total, is the distribution."), *table])
        if shares.whole == 1:
            lone = setting_out.the_laws(scene, scene.factors) if len(scene.factors) == 1 else []
            return Step("The distribution", [*lone, *table])
        verb = "Multiply the factors that remain, and divide" if len(shares.columns) > 1 else "Divide"
        return Step("Normalise", [Prose(f"{verb} each row by the total."), *table])

    def _product(self, kernel: Kernel | None) -> list[Step]:
        """What remains of a density, as one formula."""
        scene, left = self.scene, self.elimination.left
        if self.updates and not self.rest and len(scene.wanted) == len(scene.nodes):
            return []
        shape = kernels.shape(kernel, scene.names)
        lone = setting_out.the_laws(scene, scene.factors) if len(scene.factors) == 1 else []
        parts: list[Part] = [
            *lone,
            Prose("Keep only what depends on ", *scene.names.sentence(scene.wanted), ":"),
            Equation(
                scene.chance(scene.wanted, scene.given),
                "∝",
                setting_out.product(scene, left),
                *(["∝", shape] if shape else []),
            ),
        ]
        return [Step("Collect the terms", parts)]


def _variables_of(update: Hypotheses | Belief) -> Sequence[Variable]:
    return [update.variable] if isinstance(update, Hypotheses) else update.variables


def _updates(scene: Scene) -> list[Hypotheses | Belief]:
    """An update for each independent group of the unknowns behind the data, or none unless all have one."""
    behind = _behind_the_data(scene)
    factors = [each for each in scene.factors if behind.issuperset(each.nodes)]
    updates: list[Hypotheses | Belief] = []
    while factors:
        group = linked(factors, factors[0].nodes)
        variables = sorted({node for each in group for node in each.nodes}, key=lambda each: each.order)
        update: Hypotheses | Belief | None = None
        if len(variables) == 1 and variables[0].states:
            update = weigh_hypotheses(scene, variables[0], group)
        elif 0 < len(variables) <= _MOST_JOINT and not scene.is_whole and all(each.unknown for each in variables):
            update = update_density(scene, variables, group)
        if update is None or len(updates) == (1 if scene.is_whole else _MOST_GROUPS):
            return []
        updates.append(update)
        taken = set(group)
        factors = [each for each in factors if each not in taken]
    return updates


def _behind_the_data(scene: Scene) -> set[Variable]:
    """The unknowns that the data depend on. With no data, a lone finite cause of the question counts as one."""
    behind = {node for each in scene.factors if each.is_data for node in each.nodes}
    for factor in scene.factors[::-1]:
        if isinstance(factor.source, Variable) and factor.source in behind:
            behind.update(factor.nodes)
    others = scene.others
    if not behind and len(others) == 1 and others[0].states and scene.nodes[0] is others[0]:
        return set(others)
    return behind
