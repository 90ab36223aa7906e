"""Reading noisy-OR (Pearl, 1988) and noisy-MAX (Díez, 1993) gates, whose causes act independently."""

from exactbayes.errors import InputError, Mistakes
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.tree import ONE, TRUE, ZERO, Expr, Ref, holds, subtract
from exactbayes.language.formula.values import BOOLEAN, TRUTH
from exactbayes.language.spec.sections import NoisyMax, NoisyOr
from exactbayes.model.build.definition_context import DefinitionContext
from exactbayes.model.build.weighted_cpds import listed_cpd, number
from exactbayes.model.cpds import Cause, Check, Gate, cause, open_checks


def noisy_or(gate: NoisyOr, context: DefinitionContext) -> Gate:
    if (gate.failure is None) == (gate.strength is None):
        cure = "`failure` is the chance that a cause does not produce the effect, and `strength` that it does"
        raise InputError(f"the gate of `{context.name}` needs exactly one of `failure` and `strength`", cure=cure)
    states = context.declared or BOOLEAN
    if states.type != TRUTH:
        raise InputError(
            f"`{context.name}` is a noisy-OR, so it is true or false", cure="for other values use `noisy_max`"
        )
    causes = list[Cause]()
    checks = list[Check]()
    mistakes = Mistakes()
    links = [(key, text, gate.failure is None) for key, text in (gate.failure or gate.strength or {}).items()]
    for key, text, is_strength in [*links, *([(None, gate.leak, True)] if gate.leak else [])]:
        with mistakes.gather(text.span):
            event = _event(key, context) if key else TRUE
            chance = number(text, context)
            inside = holds(op.AND, holds(op.AT_MOST, ZERO, chance), holds(op.AT_MOST, chance, ONE))
            checks += open_checks(
                [Check(inside, "each chance must lie between 0 and 1")], f"`{context.name}` has a bad gate"
            )
            causes.append(Cause(event, (subtract(ONE, chance) if is_strength else chance, ONE)))
    mistakes.raise_any()
    return Gate(states, (False, True), tuple(causes), tuple(checks))


def noisy_max(gate: NoisyMax, context: DefinitionContext) -> Gate:
    states = context.declared
    if states is None:
        raise InputError(f"`{context.name}` is a noisy-MAX, so it needs `values`, from absent to strongest")
    causes = list[Cause]()
    checks = list[Check]()
    mistakes = Mistakes()
    for key, effect in [*gate.effects.items(), *([(None, gate.leak)] if gate.leak else [])]:
        with mistakes.gather(key.span if key else None):
            cpd = listed_cpd(
                {effect: Text("1", effect.span)} if isinstance(effect, Text) else effect,
                states,
                context,
                summing_to_one=True,
            )
            checks += cpd.checks
            causes.append(cause(_event(key, context) if key else TRUE, cpd.weights))
    mistakes.raise_any()
    return Gate(states, tuple(states.values), tuple(causes), tuple(checks))


def _event(key: Text, context: DefinitionContext) -> Expr:
    if type(named := context.names.get(key)) is Ref and named.type == TRUTH:
        return named
    resolver = Resolver(key, context.names, context.bound)
    return context.factory.narrow(resolver.event(resolver.root), context.name, key.span)
