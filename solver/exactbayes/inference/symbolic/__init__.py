"""Variable elimination over finite, count and real variables together, in closed form where there is one.

`elimination` takes the variables in the order that `elimination_graph` finds cheapest. For each term of each cell,
`rules` solves an equation (`substitution`), or else finds the limits (`region`) and reads the term as a function of the
variable (`integrand`). Each kernel is stated once, in `beta`, `gamma`, `gaussian`, `logistic` or `hypergeometric`, and
serves both to integrate and, in `recognition`, to name a family. `rewriting` brings other terms to these kernels, and
what is still left goes through `numeric_fallback` to quadrature, or behind many data to `posterior_means`. `totals`
runs all this and makes the `Marginal`.

The rules are loaded only when a factor holds a kernel, so that finite problems start quickly.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from exactbayes.algebra.atoms import Symbol
from exactbayes.inference.discrete import contract
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.symbolic.marginal import Marginal, holds_kernels
from exactbayes.runtime import Settings, on_first_use

if TYPE_CHECKING:
    from exactbayes.inference.symbolic.elimination import Removal, eliminate
    from exactbayes.inference.symbolic.recognition import Recognised, recognise

__getattr__ = on_first_use(
    __name__, Removal="elimination", eliminate="elimination", Recognised="recognition", recognise="recognition"
)
__all__ = ["Marginal", "Recognised", "Removal", "eliminate", "marginalise", "recognise"]


def marginalise(
    factors: Sequence[Factor],
    observed: Mapping[Axis, int],
    keep: Sequence[Axis],
    settings: Settings,
    *,
    scaled: bool = True,
    variables: Iterable[Symbol] = (),
) -> Marginal:
    """Like `contract`, but cells may hold variables and markers, and every variable is integrated or summed.

    `variables` adds those that no cell shows, as when a density is flat over its variable's whole range.
    """
    variables = tuple(variables)
    if not variables and all(factor.is_rational or not holds_kernels(factor) for factor in factors):
        return Marginal(contract(factors, observed, keep, settings, scaled=scaled))
    from exactbayes.inference.symbolic.totals import totals

    return totals(factors, observed, keep, settings, scaled, variables)
