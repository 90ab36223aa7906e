"""The variable whose law is being read."""

from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from exactbayes import limits
from exactbayes.errors import InputError, LimitError, Span
from exactbayes.formula import operations as op
from exactbayes.formula.tree import ONE, Const, Expr, Ref, apply, holds, ref, subtract, walk
from exactbayes.formula.values import States
from exactbayes.model.definer import Definer
from exactbayes.model.laws import Law, Leaf, Point, either, leaves, with_leaves
from exactbayes.model.lists import Chain
from exactbayes.model.namespace import Namespace
from exactbayes.model.variable import Variable


@dataclass(frozen=True)
class Owner:
    """`bound` holds the indices of an element, `declared` its `values`, and `guards` the tests around this part."""

    name: str
    span: Span | None
    names: Namespace
    definer: Definer
    bound: dict[str, Expr] = field(default_factory=dict)
    declared: States | None = None
    guards: tuple[Expr, ...] = ()
    also_parents: tuple[Variable, ...] = ()

    def under(self, test: Expr) -> "Owner":
        return replace(self, guards=(*self.guards, test))

    def define(self, law: Any, *, hidden: bool = False) -> Expr:
        """The variable with this law, or the list of them if its leaves are chains."""
        parts: list[Any] = [leaf for _, leaf in leaves(law)]
        shapes = {(part.length, part.simplex) if isinstance(part, Chain) else None for part in parts}
        if isinstance(law, Point) and law.value.sort.depth:
            # A list is not a variable of its own: its formulas are written out wherever it is used.
            if next(islice(walk(law.value), limits.GENERATED_ITEMS, None), None):
                raise LimitError(f"written out, `{self.name}` has more than {limits.GENERATED_ITEMS:,} parts")
            return law.value
        if len(shapes) > 1 or any(isinstance(part, Point) and part.value.sort.depth for part in parts):
            raise InputError(f"`{self.name}` must be a list of the same length and kind on every branch")
        if (shape := shapes.pop()) is None:
            return ref(self._variable(self.name, law, hidden))
        (length, simplex), elements = shape, list[Ref]()

        def element(chain: Chain) -> Leaf:
            leaf = chain.element(elements, self._hide)
            return leaf if elements else leaf._replace(checks=chain.checks)

        for place in range(1, length + 1 - simplex):
            elements.append(ref(self._variable(f"{self.name}[{place}]", with_leaves(law, element), hidden)))
        if simplex:
            return apply(op.SIMPLEX, *elements, subtract(ONE, apply(op.ADD, *elements)), sort=elements[0].sort.listed)
        return apply(op.LIST, *elements, sort=elements[0].sort.listed)

    def _hide(self, expr: Expr, states: States | None) -> Expr:
        return ref(self.definer.define(self.name, Point(expr), self.span, states=states, hidden=True))

    def _variable(self, name: str, law: Law, hidden: bool) -> Variable:
        variable = self.definer.define(
            name,
            law,
            self.span,
            states=None if hidden else self.declared,
            hidden=hidden,
            also_parents=() if hidden else self.also_parents,
            repeated=bool(self.bound),
        )
        if hidden and variable.faults and self.guards:
            # A draw inside a formula needs a valid law only where the formula uses it.
            self.definer.faulty.remove(variable)
            unused = Point(Const(variable.states.values[0] if variable.states else 0, variable.sort))
            return self.definer.define(name, either(holds(op.AND, *self.guards), law, unused), self.span, hidden=True)
        return variable
