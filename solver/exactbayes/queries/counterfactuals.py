"""Counterfactuals by the twin network (Balke and Pearl, 1994).

What the action bears on is copied, and every other variable is shared. So evidence about the real world reaches the
copies through the noise that they share with it, and a counterfactual is a quantity like any other.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

from exactbayes.algebra.scalars import Scalar, normalised
from exactbayes.errors import LimitError, NoAnswerError, Span, listing
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.lowering.constant_propagation import propagate
from exactbayes.inference.validity import check_laws
from exactbayes.language.formula.tree import Const, Expr, rational, ref, replace, targets
from exactbayes.language.formula.values import TRUTH, Value
from exactbayes.model.cpds import Categorical, Coupled, Deterministic, Leaf, Parametric, Tabular, leaves
from exactbayes.model.families import FAMILIES
from exactbayes.model.twin_network import twins_of
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.query import PossibleWorld

_MOST_NOISE_STATES_SHOWN = 16
_MOST_NOISE_MEANS_SHOWN = 6


class Abducted(NamedTuple):
    """The record of the `noise` that some worlds share with the real one: its joint posterior, or else its means."""

    worlds: Sequence[PossibleWorld]
    noise: Sequence[Variable]
    chances: Sequence[Scalar] = ()
    means: Sequence[Scalar] = ()


def had(quantity: Expr, action: Mapping[Variable, Value], words: str, span: Span | None) -> tuple[Expr, PossibleWorld]:
    """The value that a quantity would have had under an action, and the world in which it has it."""
    twins = twins_of(targets(quantity), action, suffix=f"[{words}]")
    return replace(quantity, {old: ref(new) for old, new in twins.items()}), PossibleWorld(words, span, action, twins)


def entered(conditioned: Conditioned, worlds: Sequence[PossibleWorld]) -> Conditioned:
    """The model ready for questions about some worlds. What `do` has set stays set in them."""
    for world in worlds:
        _refuse_do_on_a_copied_cycle(conditioned, world)
        held = [each for each in conditioned.interventions if each.variables[0] in world.twins]
        conditioned = conditioned.given([e.moved(world.twins) for e in held if e.variables[0] not in world.action])
        cut = {each.variables[0] for each in held}
        known = conditioned.intervened
        propagate(world.twins.values(), known)
        for variable, twin in world.twins.items():
            if variable not in cut and not _is_certain(twin, known):
                raise _undetermined(variable, world)
        faulty = [twin for twin in world.twins.values() if twin.faults]
        conditioned.recorder.assume(check_laws(faulty, conditioned.interventions))
    if conditioned.recorder.textbook:
        conditioned.recorder.add(_abducted(conditioned.unrecorded(), worlds))
    return conditioned


def _refuse_do_on_a_copied_cycle(conditioned: Conditioned, world: PossibleWorld) -> None:
    """Only the members that a quantity names are copied, so `do` on another would be lost."""
    systems = [each.cpd.system for each in world.twins if isinstance(each.cpd, Coupled)]
    for variable in (each.variables[0] for each in conditioned.interventions):
        if isinstance(variable.cpd, Coupled) and variable.cpd.system in systems and variable not in world.twins:
            cause = f"`do` sets `{variable.name}`, which is on a cycle that `had` changes"
            raise LimitError(cause, world.span, "set it inside the `had` instead")


def _is_certain(variable: Variable, known: Mapping[Variable, Value]) -> bool:
    """Whether a CPD leaves nothing to chance once its parents have values, of which some are `known`."""
    values = {each: Const(known[each], each.type) for each in variable.parents if each in known}
    branches = [(replace(guard, values), leaf) for guard, leaf in leaves(variable.cpd)]
    return all(_is_point_mass(leaf, values) for guard, leaf in branches if rational(guard) != 0)


def _is_point_mass(leaf: Leaf, values: Mapping[Variable, Const]) -> bool:
    match leaf:
        case Deterministic() | Coupled():
            return True
        case Parametric(family, (chance,)) if family is FAMILIES["Bernoulli"]:
            return chance.type == TRUTH or rational(replace(chance, values)) in (0, 1)
        case Categorical(_, weights):
            return sum(rational(replace(weight, values)) != 0 for weight in weights) == 1
        case Tabular(_, parents, weights):
            axes = [each.target for each in parents]
            places = [each.finite.position(values[each].value) if each in values else None for each in axes]
            rows = weights[tuple(slice(None) if place is None else place for place in places)]
            return bool(((rows != 0).sum(axis=-1) == 1).all())
    return False


def _undetermined(variable: Variable, world: PossibleWorld) -> NoAnswerError:
    name = variable.name
    causes = listing(f"`{each.name}`" for each in world.action)
    if variable.is_decision:
        cause = f"the model does not say what would have been chosen at `{name}`, a decision that depends on {causes}"
        return NoAnswerError(cause, world.span, f"set `{name}` inside the `had` too")
    cause = (
        f"the model does not say what `{name}` would have been: it is drawn from a law that depends on {causes}, "
        "and draws from two laws can be paired in many ways"
    )
    example = (
        "`U: Normal(0, 1)` and `Y: 2*X + U`"
        if variable.is_real
        else "`U: Uniform(0, 1)` and `Y: U < (0.9 if X else 0.2)`"
    )
    return NoAnswerError(cause, world.span, f"give its noise a variable of its own, as in {example}")


def _abducted(conditioned: Conditioned, worlds: Sequence[PossibleWorld]) -> Abducted:
    twins = {twin for world in worlds for twin in world.twins.values()}
    shared = [each for each in ancestors(twins) if each not in twins]
    noise = [each for each in shared if not _is_certain(each, {})]
    if all(each.states for each in noise) and prod(each.finite.size for each in noise) <= _MOST_NOISE_STATES_SHOWN:
        return Abducted(worlds, noise, chances=normalised(conditioned.weights(noise)) if noise else ())
    if len(noise) <= _MOST_NOISE_MEANS_SHOWN and all(each.symbol for each in noise):
        return Abducted(worlds, noise, means=conditioned.expectations([ref(each) for each in noise]))
    return Abducted(worlds, noise)
