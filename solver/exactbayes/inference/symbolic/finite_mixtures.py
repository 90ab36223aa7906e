"""Recognition of a kernel as a finite mixture of named families."""

from typing import NamedTuple

from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, enclose, total
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.algebra.simplify import simplify
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.symbolic import marginalise
from exactbayes.inference.symbolic.recognition import Recognised, recognise
from exactbayes.runtime import Settings

_MOST_COMPONENTS = 10
_SORTING_BITS = 53


class MixturePart(NamedTuple):
    """A component of a mixture: its `family`, the terms of the `kernel` that are of it, and their `total`."""

    family: Recognised
    kernel: Kernel
    total: Scalar


def mixture_parts(kernel: Kernel, symbol: Symbol, settings: Settings) -> list[MixturePart]:
    """The components, if each term is of a family and none is subtracted. Otherwise there are none."""
    if not 1 < len(kernel.terms) <= 2 * _MOST_COMPONENTS:
        return []
    families: list[Recognised] = []
    kernels: dict[int, Kernel] = {}
    for term, coefficient in kernel.terms.items():
        if (family := recognise(Kernel({term: 1}), [symbol])) is None:
            return []
        if family not in families:
            families.append(family)
        place = families.index(family)
        kernels[place] = Kernel.sum([kernels.get(place), (term, coefficient)])
    if not 1 < len(families) <= _MOST_COMPONENTS:
        return []
    parts = []
    for family, own in zip(families, kernels.values(), strict=True):
        if (size := total_of(own, symbol, settings)) is None:
            return []
        parts.append(MixturePart(family, own, size))
    is_mixture = any(all(is_nonnegative(side * each.total) for each in parts) for side in (1, -1))
    return sorted(parts, key=_by_parameters) if is_mixture else []


def total_of(kernel: Kernel, symbol: Symbol, settings: Settings) -> Scalar | None:
    """The integral or sum of a kernel, if it is finite whatever the values of any symbols."""
    found = marginalise([Factor.of((), kernel)], {}, (), settings, variables=[symbol])
    return None if found.divergent or found.assumptions else simplify(found.cells[0])


def shares(totals: list[Scalar]) -> list[Scalar]:
    whole = total(totals)
    return [simplify(divide(each, whole)) for each in totals]


def _by_parameters(part: MixturePart) -> tuple[str, list[float]]:
    values = map(as_scalar, part.family.parameters.values())
    return part.family.family, [float(enclose(each, _SORTING_BITS)) if has_value(each) else 0 for each in values]
