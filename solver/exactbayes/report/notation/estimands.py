"""The formula of an identified effect, as a textbook prints it."""

from collections.abc import Mapping

from exactbayes.model.identification import Conditional, Divided, Estimand, Formula, Summed, Term, free_in
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Letter, Math, Scripted


def sides_of(estimand: Estimand) -> tuple[Math, Math]:
    """`P(Y | do(X))`, and its formula in observed probabilities."""
    action = [n.call("do", *map(n.name, estimand.causes))] if estimand.causes else []
    effect = n.chance(*map(n.name, estimand.effects), given=[*action, *map(n.name, estimand.given)])
    taken = {*estimand.effects, *estimand.causes, *estimand.given, *free_in(estimand.formula)}
    return effect, _product(estimand.formula, dict.fromkeys(taken, 0))


def _product(formula: Formula, primes: Mapping[str, int]) -> Math:
    """Sums come last, so that only those before another need brackets."""
    factors = sorted(formula, key=lambda factor: isinstance(factor, Summed))
    return n.times(*[_factor(factor, primes) for factor in factors]) if factors else n.maths(1)


def _factor(factor: Term, primes: Mapping[str, int]) -> Math:
    match factor:
        case Conditional(variables, given):
            return n.chance(*_names(variables, primes), given=_names(given, primes))
        case Summed(variables, body):
            inner = {**primes, **{name: primes.get(name, -1) + 1 for name in variables}}
            return n.big("∑", _product(body, inner), n.listed(_names(variables, inner)))
        case Divided(above, below):
            return n.over(_product(above, primes), _product(below, primes))


def _names(names: tuple[str, ...], primes: Mapping[str, int]) -> list[Math]:
    """A variable that is summed over gets a prime if its name is in use."""
    return [_primed(name, "′" * primes[name]) for name in names]


def _primed(name: str, primes: str) -> Math:
    plain = n.name(name)
    if primes and isinstance(plain, Scripted) and isinstance(plain.base, Letter) and not plain.base.accent:
        return Scripted(n.name(plain.base.text + primes), plain.below)
    return n.name(name + primes)
