"""Quadrature for the variables that no rule eliminates, after the product is split into its smallest integrals."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import product
from math import prod

from flint import fmpq

from exactbayes import limits
from exactbayes.algebra.atoms import Divergent, Symbol
from exactbayes.algebra.kernel import ONE, ZERO, Cell, Kernel, Term, marked
from exactbayes.algebra.piecewise import less
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import is_positive, sign
from exactbayes.errors import LimitError, listing
from exactbayes.inference.factors.factor import Factor, sizes_of
from exactbayes.inference.symbolic.divergence import divergent_variable, is_somewhere_positive
from exactbayes.inference.symbolic.elimination import eliminate_greedily, scoped_factors
from exactbayes.inference.symbolic.elimination_graph import Node, ScopedFactor, connected, variables_of
from exactbayes.inference.symbolic.kernel_cells import cell_by_cell, constant_and_rest, factor_of
from exactbayes.inference.symbolic.markers import divergence_of, markers_and_deltas
from exactbayes.numerics.budgets import SAMPLER, UnsettledTotalError
from exactbayes.runtime import Settings

_MOST_OPTIONAL_CASES = 64
_NEAR = fmpq(1, 10**9)


class NumericFallback:
    """The rules of elimination, and then the integrals of what they leave, case by case. Too many cases are refused.

    A closed form may cancel, where the formula that it came from does not. One more variable is then left to
    quadrature: if it is seen to cancel, or if it is in no more reals than are `distrusted`.
    """

    def __init__(self, settings: Settings, distrusted: int = 0) -> None:
        self._settings, self._count = settings, 0
        self._is_unwanted = partial(_is_in_few_reals, most=distrusted) if distrusted else _cancels_at_a_pole
        self._most_left = 1 + max(distrusted, 1)

    @staticmethod
    def after(error: UnsettledTotalError, variables: Sequence[Symbol], settings: Settings) -> "NumericFallback | None":
        """The fallback for a second try, if one more of the variables can be afforded. A count makes them dearer."""
        most = limits.NUMERIC_DIMENSIONS - any(each.whole for each in variables)
        return NumericFallback(settings, error.dimension) if error.dimension < min(len(variables), most) else None

    def eliminated(
        self,
        factors: Sequence[ScopedFactor],
        keep: Collection[Node] = (),
        is_unfinished: Callable[[ScopedFactor], bool] = lambda _: True,
    ) -> list[ScopedFactor]:
        """What the rules leave."""
        eliminate = partial(eliminate_greedily, is_unfinished=is_unfinished, settings=self._settings)
        left = eliminate(factors, keep)
        if any(map(self._is_unwanted, left)):
            plainer = eliminate(factors, keep, is_unwanted=self._is_unwanted)
            if all(len(variables_of(group)) <= self._most_left for group in connected(plainer)):
                return plainer
        return left

    def integrated(self, factors: Sequence[ScopedFactor]) -> list[Factor]:
        """The factors, with each group that shares variables replaced by the factor of its integrals."""
        done = [scoped.factor for scoped in factors if not scoped.variables]
        for group in connected(factors):
            members, variables = [scoped.factor for scoped in group], variables_of(group)
            cells = prod(sizes_of(members).values())
            if cells > limits.NUMERIC_INTEGRALS:
                raise _refusal(variables, f"it would take {cells if cells < 10**9 else 'billions of'} integrals")
            self._count = 0
            # A single cell has already been through the rules.
            integrate = self._by_rules if cells > 1 else self._by_quadrature
            done.append(cell_by_cell(members, partial(integrate, variables=variables)))
        return done

    def _by_rules(self, cells: Sequence[Cell], variables: Sequence[Symbol]) -> Kernel:
        """The rules may do for one cell or term what they could not do for all."""
        self._count += 1
        if self._count > limits.NUMERIC_INTEGRALS:
            raise _refusal(variables, "there are too many cases to integrate one by one")
        factors = scoped_factors([factor_of({}, [cell]) for cell in cells], variables)
        left = self.eliminated(factors)
        if not all(each.cell for each in left):
            return ZERO
        constants = [each.cell for each in left if not each.variables]
        values = [self._by_quadrature([each.cell for each in group], variables_of(group)) for group in connected(left)]
        return Kernel.product([*constants, *values])

    def _by_quadrature(self, cells: Sequence[Cell], variables: Sequence[Symbol]) -> Kernel:
        constants, kernels = zip(*(constant_and_rest(Kernel.of(cell)) for cell in cells), strict=True)
        constant = Kernel.product(constants)
        if cases := _split(kernels, len(variables)):
            return constant * Kernel.sum(self._by_rules(case, variables) for case in cases)
        return constant * _integral(kernels, variables, any(map(divergence_of, constant.terms)))


def _is_in_few_reals(scoped: ScopedFactor, most: int) -> bool:
    is_real = not any(each.whole for each in scoped.variables)
    return is_real and 0 < len(scoped.variables) <= most and not scoped.factor.is_rational


def _cancels_at_a_pole(scoped: ScopedFactor) -> bool:
    """Whether a factor in one real variable has terms of both signs that are infinite at an end of its range."""
    if not _is_in_few_reals(scoped, 1):
        return False
    [x] = scoped.variables
    own = RationalFunction.of(x)
    for cell, end in product(scoped.factor.cells().flat, [end for end in x.range[:2] if end is not None]):
        poles = [
            (term, coefficient)
            for term, coefficient in Kernel.of(cell).terms.items()
            if any(base in (own - end, end - own) and isinstance(n, RATIONAL) and n <= -1 for base, n in term.powers)
        ]
        near = Kernel.product([less(own - end, _NEAR), less(end - own, _NEAR)]) if poles else ZERO
        if {1, -1} <= {sign(coefficient) for term, coefficient in poles if Kernel.term(bounds=term.bounds) * near}:
            return True
    return False


def _refusal(variables: Sequence[Symbol], reason: str, cure: str = SAMPLER) -> LimitError:
    names = listing(dict.fromkeys(f"`{variable.name}`" for variable in variables))
    return LimitError(f"no closed form removes {names}, and {reason}", cure=cure)


def _split(kernels: Sequence[Kernel], dimension: int) -> list[list[Kernel]]:
    """Products that add up to that of the kernels, if one of these has to be, or is better, taken apart."""
    parts = [_classes(kernel, by_variables=False) for kernel in kernels]
    if dimension > 1 and all(len(each) == 1 for each in parts):
        finer = [_classes(kernel, by_variables=True) for kernel in kernels]
        parts = finer if prod(map(len, finer)) <= _MOST_OPTIONAL_CASES else parts
    place = next((place for place, each in enumerate(parts) if len(each) > 1), None)
    return [] if place is None else [[*kernels[:place], part, *kernels[place + 1 :]] for part in parts[place]]


def _classes(kernel: Kernel, by_variables: bool) -> list[Kernel]:
    """The terms by their markers and deltas. Terms of unlike sign are not told apart further, as they may cancel."""
    by_variables = by_variables and all(map(is_positive, kernel.terms.values()))
    classes: dict[object, dict[Term, Scalar]] = {}
    for term, coefficient in kernel.terms.items():
        key = markers_and_deltas(term), term.symbols if by_variables else None
        classes.setdefault(key, {})[term] = coefficient
    return [Kernel(terms) for terms in classes.values()]


def _is_odd(kernels: Sequence[Kernel], x: Symbol) -> bool:
    """Whether the integral is 0 by symmetry, which no number of digits could show."""
    low, high, _ = x.range
    if low != (None if high is None else -high):
        return False
    parts = [Kernel.product(each for each in kernels if len(each.terms) == 1)]
    parts += [each for each in kernels if len(each.terms) > 1]
    parity = 1
    for part in parts:
        image = part.substitute({x: -RationalFunction.of(x)})
        parity *= 1 if image == part else -1 if image == -part else 0
        if not parity:
            break
    return parity < 0


def _integral(kernels: Sequence[Kernel], variables: Sequence[Symbol], is_infinite: bool) -> Kernel:
    if symbols := sorted({each for kernel in kernels for each in kernel.symbols if not each.random}):
        names = listing(f"`{symbol.name}`" for symbol in symbols)
        raise _refusal(variables, f"quadrature needs numbers in place of {names}", "move them to `constants`")
    if len(variables) > limits.NUMERIC_DIMENSIONS:
        raise _refusal(variables, f"at most {limits.NUMERIC_DIMENSIONS} variables can be integrated numerically")
    if any(term.deltas for kernel in kernels for term in kernel.terms):
        raise _refusal(variables, "an equation that they must satisfy could not be solved")
    if is_infinite:
        if not is_somewhere_positive(kernels, variables):
            raise _refusal(variables, "it could not be shown that the integral is finite")
        return ONE
    if variable := divergent_variable(kernels, variables):
        return marked(Divergent(variable.name))
    if any(_is_odd(kernels, variable) for variable in variables):
        return ZERO
    from exactbayes.numerics import integral  # Problems with closed forms never load it.

    return Kernel.of(integral(kernels, variables))
