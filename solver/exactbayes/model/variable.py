"""A random variable, which is a node of the network. It holds its parents, and so all that it depends on."""

from collections.abc import Callable, Container, Iterable
from itertools import count
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.graphs import reached_from
from exactbayes.errors import Span
from exactbayes.language.formula.tree import Target, has_plateau
from exactbayes.language.formula.values import NUMBER, States
from exactbayes.model.cpds import CPD, Deterministic, Parametric, Switch, Unspecified, Weighted

_Kept = TypeVar("_Kept")
_serials = count()


class Fault(NamedTuple):
    """The parent states at which a CPD is invalid. `cells` has an axis for each of `axes`, and holds 1, 0 or a test.

    `mentions` are all the variables that the failed check depends on. `reasons` gives the wording for each cell.
    """

    axes: tuple["Variable", ...]
    mentions: tuple["Variable", ...]
    cells: NDArray[Any]
    reasons: NDArray[Any]


class Variable(Target):
    """A node of the model, with its CPD. A finite one has `states`; any other has a `symbol` for use in kernels.

    A `hidden` one is a part of a formula, and carries the name of the variable whose CPD it serves. `order` is
    topological. A `template` is an earlier variable with the same CPD but for its parents, whose factors can be reused.
    """

    def __init__(
        self,
        name: str,
        cpd: CPD,
        parents: Iterable["Variable"],
        domain: States | Symbol,
        span: Span | None,
        *,
        hidden: bool = False,
        faults: tuple[Fault, ...] = (),
        template: "Variable | None" = None,
    ) -> None:
        states = domain if isinstance(domain, States) else None
        super().__init__(name, states.type if states else NUMBER, states)
        self.symbol = domain if isinstance(domain, Symbol) else None
        self.cpd = cpd
        self.parents = tuple(parents)
        self.span = span
        self.hidden = hidden
        self.faults = faults
        self.template = template
        self.urn: Variable | None = None
        """The first element of the `Draw` that this is an element of."""
        self.order = next(_serials)
        self.is_real = self.symbol is not None and not self.symbol.whole
        self.is_atomless = self.is_real and not _may_have_atoms(cpd)
        self.memo: dict[Callable[[Variable], Any], Any] = {}

    @property
    def finite(self) -> States:
        """The states of a variable that is known to have some."""
        assert self.states is not None
        return self.states

    def domain_for(self, name: str) -> States | Symbol:
        """The same values for another variable, under a symbol of its own if this has one."""
        own = self.symbol
        return Symbol(name, own.range, whole=own.whole, random=True) if own else self.finite

    @property
    def is_decision(self) -> bool:
        return isinstance(self.cpd, Unspecified) and self.cpd.is_decision

    @property
    def own_parts(self) -> list["Variable"]:
        """This variable and the hidden ones that its CPD is made of."""
        parts = reached_from([self], lambda part: [parent for parent in part.parents if parent.hidden])
        return sorted(parts, key=attrgetter("order"))

    @property
    def named_parents(self) -> list["Variable"]:
        """The parents as the user sees them, in the order written."""
        found: dict[Variable, None] = {}
        pending = list(self.parents[::-1])
        while pending:
            if (parent := pending.pop()) not in found:
                found[parent] = None
                pending += parent.parents[::-1] if parent.hidden else ()
        return [parent for parent in found if not parent.hidden]


def _may_have_atoms(cpd: CPD) -> bool:
    """Whether the CPD of a real variable may give a single value some probability."""
    match cpd:
        case Parametric():
            return cpd.family.kind != "real"
        case Deterministic():
            return has_plateau(cpd.value)
        case Switch():
            return any(map(_may_have_atoms, cpd.branches))
    return cpd.states is not None or (type(cpd) is Weighted and cpd.whole)


def once_per_variable(compute: Callable[[Variable], _Kept]) -> Callable[[Variable], _Kept]:
    """Memoise a function of a variable. Results refer to their variable, so they are kept in it and go with it."""

    def memoised(variable: Variable) -> _Kept:
        if memoised not in variable.memo:
            variable.memo[memoised] = compute(variable)
        kept: _Kept = variable.memo[memoised]
        return kept

    return memoised


def ancestors(variables: Iterable[Variable], cut: Container[object] = ()) -> list[Variable]:
    """The variables and all that they depend on, parents first. The parents of those in `cut` are not followed."""
    found = reached_from(variables, lambda variable: () if variable in cut else variable.parents)
    return sorted(found, key=attrgetter("order"))
