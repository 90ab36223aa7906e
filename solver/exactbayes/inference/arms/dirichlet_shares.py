"""Formulas of the shares of a Dirichlet posterior, rewritten in independent variables with the same distribution.

The shares are independent Gammas over their sum, which cancels from a formula that no scaling changes. A linear formula
is nested in the independent Betas that break the stick.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache

from exactbayes.algebra.atoms import POSITIVE, PROBABILITY, Symbol
from exactbayes.algebra.rationals import Rational, magnitude
from exactbayes.algebra.scalars import Scalar, total
from exactbayes.inference.arms.independence import dirichlet_of
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.linear_forms import terms_of
from exactbayes.language.formula.tree import (
    ONE,
    ZERO,
    Apply,
    Const,
    Expr,
    Ref,
    apply,
    holds,
    rational,
    ref,
    subtract,
    targets,
    with_operands,
    with_parts,
)
from exactbayes.language.formula.values import NUMBER
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import FAMILIES
from exactbayes.model.families.family_catalogue import SHARE_OF_REST
from exactbayes.model.variable import Variable

_MOST_SHARES = 50
_COMPARISONS = (op.LESS, op.AT_MOST, op.EQUAL)


def without_shares(conditioned: Conditioned, formula: Expr, *, for_its_mean: bool = False) -> Expr:
    """A formula in which independent variables stand for the shares of each Dirichlet, where they can.

    It has the same distribution or, if it is wanted only `for_its_mean`, perhaps just the same mean.
    """
    variables: list[Variable] = targets(formula)
    chains: dict[Variable, list[list[Variable]]] = {}
    for variable in sorted(variables, key=lambda each: each.order):
        if type(cpd := variable.cpd) is Parametric and cpd.family is SHARE_OF_REST:
            chain = [*targets(cpd.arguments[2]), variable]
            if len(chain) > _MOST_SHARES:
                return formula
            chains.setdefault(chain[0], []).append(chain)
    for *earlier, shares in chains.values():
        if earlier and (alpha := dirichlet_of(conditioned, shares, variables)):
            degree = _homogeneity(formula, _parts(shares))
            if degree == 0:
                formula = _up_to_scale(formula, shares, alpha)
            elif linear := _linear(formula, shares, alpha):
                formula = linear
            elif degree == 1 and for_its_mean:
                # The total of the Gammas is independent of the shares, and at this rate its mean is 1.
                formula = with_parts(formula, _gammas(shares, alpha, rate=total(alpha)).items())
    return formula


@lru_cache(maxsize=256)
def _stand_in(share: Variable, name: str, family: str, *parameters: Scalar) -> Expr:
    """A variable with no parents. Those for different Dirichlets are told apart by a `share`."""
    symbol = Symbol(name, POSITIVE if family == "Gamma" else PROBABILITY, random=True)
    cpd = Parametric(FAMILIES[family], tuple(map(Const, parameters)))
    return ref(Variable(name, cpd, (), symbol, share.span, hidden=True))


def _parts(shares: Sequence[Variable]) -> dict[Expr, str]:
    """The formula and the name of each share, and of their rest."""
    rest = subtract(ONE, apply(op.ADD, *map(ref, shares)))
    return dict(zip([*map(ref, shares), rest], [*(each.name for each in shares), "rest"], strict=True))


def _gammas(shares: Sequence[Variable], alpha: Sequence[Scalar], rate: Scalar) -> dict[Expr, Expr]:
    return {
        part: _stand_in(shares[0], f"T·{name}", "Gamma", shape, rate)
        for (part, name), shape in zip(_parts(shares).items(), alpha, strict=True)
    }


def _up_to_scale(formula: Expr, shares: Sequence[Variable], alpha: Sequence[Scalar]) -> Expr:
    """A formula that no scaling changes, in Gammas or, if it has just two shares, in one Beta."""
    images, names = _gammas(shares, alpha, rate=1), _parts(shares)
    present = list(map(ref, targets(with_parts(formula, images.items()))))
    used = {part: shape for part, shape in zip(images, alpha, strict=True) if images[part] in present}
    if len(used) == 2:
        first, second = used
        fraction = _stand_in(shares[0], f"{names[first]}/({names[first]} + {names[second]})", "Beta", *used.values())
        images = {first: fraction, second: subtract(ONE, fraction)}
    return with_parts(formula, images.items())


def _homogeneity(formula: Expr, scaled: Collection[Expr]) -> int | None:
    """The k for which multiplying some parts by any positive t multiplies a formula by t^k, if one is plain."""
    if formula in scaled or type(formula) is not Apply:
        return int(formula in scaled)
    found = [_homogeneity(each, scaled) for each in formula.operands]
    degrees = [each for each in found if each is not None]
    if len(degrees) < len(found):
        return None
    if formula.operation is op.MULTIPLY:
        return sum(degrees)
    if formula.operation is op.DIVIDE:
        return degrees[0] - degrees[1]
    if not any(degrees):
        return 0
    shared = {degree for degree, operand in zip(degrees, formula.operands, strict=True) if operand != ZERO}
    if len(shared) == 1 and formula.operation in (op.ADD, op.NEGATE, op.MAX, op.MIN, *_COMPARISONS):
        return 0 if formula.operation in _COMPARISONS else shared.pop()
    return None


def _linear(formula: Expr, shares: Sequence[Variable], alpha: Sequence[Scalar]) -> Expr | None:
    """The formula, if the shares enter it through just one linear combination."""
    combinations: set[Expr] = set()

    def has_shares(part: Expr) -> bool:
        return any(each in shares for each in targets(part))

    def replaced(part: Expr) -> Expr:
        if not has_shares(part):
            return part
        if type(part) is Apply and part.operation in _COMPARISONS and part.operands[0].type == NUMBER:
            return holds(part.operation, replaced(subtract(*part.operands)), ZERO)
        terms = terms_of(part) if part.type == NUMBER else [part]
        slopes: dict[Variable, Rational] = dict.fromkeys(shares, 0)
        for term in filter(has_shares, terms):
            match term:
                case Apply(op.MULTIPLY, [factor, Ref(share)]) if (slope := rational(factor)) is not None:
                    slopes[share] += slope
                case _:
                    assert type(part) is Apply
                    return with_operands(part, replaced)
        combinations.add(combination := _broken_stick(shares, [*slopes.values(), 0], alpha))
        return apply(op.ADD, combination, *(term for term in terms if not has_shares(term)))

    found = replaced(formula)
    return found if len(combinations) == 1 and targets(*combinations) else None


def _broken_stick(shares: Sequence[Variable], slopes: Sequence[Rational], alpha: Sequence[Scalar]) -> Expr:
    """A combination of all the shares. Those with one slope act as one share, and each such joins those before it."""
    names = list(_parts(shares).values())
    first, *others = sorted(set(slopes), key=lambda slope: (-magnitude(slope), -slope))
    combination: Expr = Const(first)
    taken = [place for place, each in enumerate(slopes) if each == first]
    for slope in others:
        added = [place for place, each in enumerate(slopes) if each == slope]
        name, whole = (" + ".join(names[place] for place in sorted(part)) for part in (taken, taken + added))
        name = f"({name})" if taken[1:] else name
        if slope != others[-1]:
            name = f"{name}/({whole})"
        a, b = (total([alpha[place] for place in part]) for part in (taken, added))
        part = apply(op.MULTIPLY, _stand_in(shares[0], name, "Beta", a, b), subtract(combination, Const(slope)))
        combination, taken = apply(op.ADD, part, Const(slope)), taken + added
    return combination
