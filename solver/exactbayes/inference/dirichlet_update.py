"""The conjugate update of a Dirichlet: its posterior alphas are those of the prior plus the counts."""

from collections.abc import Sequence

from exactbayes.algebra.scalars import Scalar
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.symbolic.recognition import dirichlet_alphas
from exactbayes.language.formula.tree import evaluate
from exactbayes.model.cpds import Parametric
from exactbayes.model.evidence import DrawCounts, Draws, Observation, Summary
from exactbayes.model.variable import Variable


def posterior_alphas(conditioned: Conditioned, shares: Sequence[Variable]) -> list[Scalar]:
    """The alphas of a list, given all its shares but the last. Empty unless the posterior is a Dirichlet."""
    return _by_counting(conditioned, shares) or _from_the_density(conditioned, shares)


def _by_counting(conditioned: Conditioned, shares: Sequence[Variable]) -> list[Scalar]:
    """Where all the data are draws of `Categorical`. This needs no density, which is dear for hundreds of shares."""
    priors = [each.cpd.arguments for each in shares if type(each.cpd) is Parametric]
    if len(priors) < len(shares) or shares[0].parents:
        return []
    alphas = [evaluate(each, {}) for each in [*(own for own, _, _ in priors), priors[-1][1]]]
    whole = conditioned.model.names.built(conditioned.model.lists[shares[0]])
    seen = set[Variable]()
    counts: DrawCounts
    for each in conditioned.evidence:
        if type(each) is Observation and each.variable not in seen:
            seen.add(each.variable)
            variable, counts = each.variable, [((each.value,), 1)]
        elif type(each) is Draws and len(each.elements) == 1 and not isinstance(each.seen, Summary):
            variable, counts = each.elements[0], each.seen
        else:
            return []
        cpd = variable.cpd
        if type(cpd) is not Parametric or cpd.family.name != "Categorical" or cpd.arguments != (whole,):
            return []
        for (value,), count in counts:
            if (place := variable.finite.position(value)) is None:
                return []
            alphas[place] += count
    return alphas


def _from_the_density(conditioned: Conditioned, shares: Sequence[Variable]) -> list[Scalar]:
    lowering = conditioned.lower(shares)
    symbols = [each.symbol for each in shares if each.symbol]
    if any(each in lowering.fixed for each in shares):
        return []
    return dirichlet_alphas(symbols, conditioned.about(lowering, symbols))
