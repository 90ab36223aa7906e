"""Trading two positive variables for their sum and one's share of it, where only their ratio is asked about.

For parts of a Dirichlet, or Gammas of one rate, the two are independent, so the sum then drops out.
"""

from collections.abc import Collection, Iterator, Sequence

from exactbayes.algebra.atoms import POSITIVE, PROBABILITY, Unknown
from exactbayes.algebra.kernel import Kernel, Term
from exactbayes.algebra.ratio import Ratio
from exactbayes.algebra.scalars import Scalar, call_of, substitute, unknowns_of
from exactbayes.algebra.signs import is_nonnegative
from exactbayes.calculus.attempt import DeclinedError
from exactbayes.calculus.solving import lies, range_sides
from exactbayes.rationals import RATIONAL
from exactbayes.tables import Table


def partner_of(x: Unknown, tables: Sequence[Table], keep: Collection[object]) -> Unknown | None:
    """A variable that a curved bound or a definition holds only through its ratio to x."""
    terms = (term for table in tables for cell in table.cells().flat for term in Kernel.of(cell).terms)
    for formula in (each for term in terms for each in _formulas(term)) if _is_size(x) else ():
        if x in unknowns_of(formula) and (formula.top.total_degree() > 1 or not formula.bottom.is_one()):
            for y in sorted(unknowns_of(formula) - {x}):
                if _is_size(y) and y not in keep and _is_homogeneous(formula, x, y):
                    return y
    return None


def share_and_sum(x: Unknown, y: Unknown) -> tuple[Unknown, Unknown]:
    """The new variables."""
    both = f"({x.name} + {y.name})"
    return Unknown(f"({x.name}/{both})", PROBABILITY, random=True), Unknown(both, POSITIVE, random=True)


def traded(kernel: Kernel, old: Sequence[Unknown], new: Sequence[Unknown]) -> Kernel:
    """A density in the `new` share and sum. It is declined unless it keeps the two apart."""
    share, whole = map(Ratio.of, new)
    images = dict(zip(old, (share * whole, (1 - share) * whole), strict=True))
    kernel = kernel.substitute(images)
    for term in kernel.terms:
        parts = [*(part for pair in term.powers for part in pair), *(form for form, _ in term.bounds)]
        if any(unknowns_of(part).issuperset(new) for part in parts):
            raise DeclinedError
    return Kernel.product([kernel, whole, *(lies(image, range_sides(x)) for x, image in images.items())])


def _formulas(term: Term) -> Iterator[Scalar]:
    yield from (form for form, _ in term.bounds)
    yield from (call.arguments[1] for base, _ in term.powers if (call := call_of(base, "delta")))


def _is_size(x: Unknown) -> bool:
    return x.random and not x.whole and is_nonnegative(Ratio.of(x))


def _is_homogeneous(formula: Ratio, x: Unknown, y: Unknown) -> bool:
    return isinstance(substitute(formula, {x: 2 * Ratio.of(x), y: 2 * Ratio.of(y)}) / formula, RATIONAL)
