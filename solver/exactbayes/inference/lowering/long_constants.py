"""Unnormalised densities, for when the constant is long and would only cancel, as `choose(10^7, x)` does."""

from dataclasses import replace
from functools import cache

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.inference.lowering.grid_factors import Fixed
from exactbayes.language.formula.tree import evaluate, targets
from exactbayes.model.cpds import Parametric
from exactbayes.model.families import Family
from exactbayes.model.variable import Variable

_LONG_FROM = 100_000
"""The size of a parameter or a count from which the constant is long."""

_KERNELS = {
    "Binomial": (("x", "n"), "p^x * (1 - p)^(n - x)"),
    "Poisson": (("x",), "rate^x * exp(-rate)"),
    "Beta": (("a", "b"), "x^(a - 1) * (1 - x)^(b - 1)"),
    "Gamma": (("shape", "rate"), "x^(shape - 1) * exp(-rate * x)"),
}
"""For each family, what its long constant depends on, and its density without that."""


def without_long_constants(cpd: Parametric, variable: Variable, fixed: Fixed) -> Parametric:
    """A CPD that is proportional to this one."""
    if cpd.family.name not in _KERNELS:
        return cpd
    names, _ = _KERNELS[cpd.family.name]
    known = {"x": fixed.get(variable)}
    for name, argument in zip(cpd.family.parameters, cpd.arguments, strict=True):
        if name in names and all(each in fixed for each in targets(argument)):
            known[name] = evaluate(argument, fixed)
    values = [value for name in names if isinstance(value := known.get(name), RATIONAL)]
    if len(values) < len(names) or min(values) < 0 or max(values) < _LONG_FROM:
        return cpd
    return cpd._replace(family=_proportional(cpd.family))


@cache
def _proportional(family: Family) -> Family:
    return replace(family, formula=_KERNELS[family.name][1])
