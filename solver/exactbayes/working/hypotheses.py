"""Bayes' theorem for one finite unknown: prior times likelihood, over their total."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from exactbayes.algebra.scalars import Scalar
from exactbayes.model.variable import Variable
from exactbayes.results import notation as n
from exactbayes.results.steps import Equation, Part, Prose, Step
from exactbayes.working import observations
from exactbayes.working.pen import quick_total
from exactbayes.working.scene import Factor, Scene
from exactbayes.working.setting_out import MASS_BEATS_DENSITY, the_data, the_laws, why_a_product
from exactbayes.working.shares import Column, Shares

_SAMPLED = 20


@dataclass(frozen=True)
class Hypotheses:
    """The steps from the prior of `variable` to its posterior, which `shares` holds."""

    variable: Variable
    steps: Sequence[Step]
    shares: Shares
    prior: Column
    likelihood: Sequence[Scalar]


def weigh_hypotheses(scene: Scene, variable: Variable, factors: Sequence[Factor]) -> Hypotheses | None:
    """None where the likelihood cannot be told apart from the prior."""
    data = [each for each in factors if each.is_data]
    weights = scene.weighed([each for each in factors if not each.is_data], [variable]).cells
    found = scene.weighed(data, [variable])
    products = [
        chance and likelihood and chance * likelihood for chance, likelihood in zip(weights, found.cells, strict=True)
    ]
    if found.divergent or all(each == 0 for each in products):
        return None
    prior = Column("prior", weights, quick_total(weights), 1)
    pieces = observations.pieces(scene, variable, data) if found.order == 0 else None
    inputs = chain.from_iterable(piece.cells for piece in pieces) if pieces else found.cells
    pen = scene.pen(chain(map(prior.at, range(min(len(weights), _SAMPLED))), inputs))
    columns = [prior, *[Column("likelihood", found.cells)] * bool(data)]
    shares = Shares(scene, [variable], products, pen, columns, prior.scale)
    name = scene.names(variable)
    if not data:
        parts = [Prose("Nothing that is observed bears on ", name, "."), *shares.table("prior")]
        return Hypotheses(variable, [Step(f"The prior of {variable.name}", parts)], shares, prior, found.cells)
    notes = []
    if found.arbitrary:
        notes.append(Prose("The likelihood is known only up to a constant factor, which cancels."))
    if found.order < 0:
        notes.append(MASS_BEATS_DENSITY)
    how = Prose("Multiply each prior by its likelihood, add up the products, and divide each product by the total.")
    steps = [
        Step("Bayes' theorem", _theorem(scene, variable, factors)),
        *observations.likelihood_steps(shares, pieces, found.cells, why_a_product(scene, [variable], data)),
        Step("Prior times likelihood", [how, *notes, *shares.table("posterior")]),
        *(observations.one_at_a_time(shares, data, prior) if found.order == 0 else []),
    ]
    return Hypotheses(variable, steps, shares, prior, found.cells)


def _theorem(scene: Scene, variable: Variable, factors: Sequence[Factor]) -> list[Part]:
    name, seen = scene.names(variable), scene.seen
    joint = n.times(n.chance(name, given=scene.before(factors)), scene.likelihood([name], factors))
    size = variable.finite.size
    return [
        Prose("The unknown is ", name, f", and its {size:,} values are the hypotheses."),
        *the_data(scene),
        *the_laws(scene, factors),
        Equation(
            n.chance(name, given=seen),
            n.over(joint, scene.likelihood([], factors)),
            n.over(joint, n.big("∑", joint, name)),
        ),
    ]
