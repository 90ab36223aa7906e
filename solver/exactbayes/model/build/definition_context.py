"""The variables that a spec declares, and the context in which the CPD of each is read."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from exactbayes import limits
from exactbayes.algebra.atoms import Symbol
from exactbayes.errors import InputError, LimitError, Mistakes, Span
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import ONE, Const, Expr, Ref, apply, holds, items_of, ref, subtract, targets, walk
from exactbayes.language.formula.values import States
from exactbayes.model.build.indexed_keys import Element
from exactbayes.model.cpds import CPD, Checks, Deterministic, Leaf, Unspecified, either, leaves, with_leaves
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.namespace import Namespace
from exactbayes.model.variable import Variable

Hide = Callable[[Expr, States | None], Expr]
"""Makes a hidden variable for a formula, with these states if they are given."""


@dataclass(frozen=True)
class ChainRule:
    """A multivariate CPD, for which `element(previous, hide)` gives the CPD of the next element.

    The last element of a `simplex` is one minus the others. `order` has the places of the elements, from 0, in the
    order of the chain, if that is not their own.
    """

    length: int
    element: Callable[[Sequence[Ref], Hide], Leaf]
    checks: Checks
    simplex: bool = False
    order: Sequence[int] = ()
    is_from_an_urn: bool = False

    def __post_init__(self) -> None:
        if self.length > limits.LIST_ELEMENTS:
            raise LimitError(f"a list-valued family has at most {limits.LIST_ELEMENTS:,} elements")


@dataclass(frozen=True)
class DefinitionContext:
    """The variable that is being defined, and the names that its CPD can use.

    `bound` holds the indices of an element, `declared` its `values`, and `guards` the tests around this branch.
    `seen` has the names that the spec observes, which may guide how a CPD is factorised.
    """

    name: str
    span: Span | None
    names: Namespace
    factory: VariableFactory
    bound: dict[str, Expr] = field(default_factory=dict)
    seen: Container[str] = ()
    declared: States | None = None
    guards: tuple[Expr, ...] = ()
    also_parents: tuple[Variable, ...] = ()

    def under(self, test: Expr) -> "DefinitionContext":
        return replace(self, guards=(*self.guards, test))

    def define(self, cpd: Any, *, hidden: bool = False) -> Expr:
        """The variable with this CPD, or the list of them if its leaves are chains."""
        parts: list[Any] = [leaf for _, leaf in leaves(cpd)]
        shapes = {(part.length, part.simplex) if isinstance(part, ChainRule) else None for part in parts}
        if isinstance(cpd, Deterministic) and cpd.value.type.depth:
            # A list is not a variable of its own: its formulas are written out wherever it is used.
            if next(islice(walk(cpd.value), limits.GENERATED_ITEMS, None), None):
                raise LimitError(f"written out, `{self.name}` has more than {limits.GENERATED_ITEMS:,} parts")
            if not hidden:
                self._name_draws(cpd.value)
            return cpd.value
        if len(shapes) > 1 or any(isinstance(part, Deterministic) and part.value.type.depth for part in parts):
            raise InputError(f"`{self.name}` must be a list of the same length and kind on every branch")
        if len(parts) > 1 and any(isinstance(part, Unspecified) for part in parts):
            raise InputError(f"a `Decision` must be the whole law of `{self.name}`")
        if (shape := shapes.pop()) is None:
            return ref(self._variable(self.name, cpd, hidden))
        length, simplex = shape
        elements = list[Ref]()

        def element(chain: ChainRule) -> Leaf:
            leaf = chain.element(elements, self._hide)
            return leaf if elements else leaf._replace(checks=chain.checks)

        order = parts[0].order or range(length - 1 if simplex else length)
        for place in order:
            name, own = f"{self.name}[{place + 1}]", with_leaves(cpd, element)
            if simplex and elements and not elements[0].target.parents:
                # With constant alphas there is nothing to check, and each share would take longer than the last.
                share = Symbol(name, elements[0].target.symbol.range, random=True)
                variable = Variable(name, own, [each.target for each in elements], share, self.span, hidden=hidden)
            else:
                variable = self._variable(name, own, hidden)
            elements.append(ref(variable))
        elements = [elements[order.index(place)] for place in range(len(order))]
        if parts[0].is_from_an_urn and len(parts) == 1 and not (hidden and self.guards):
            for each in elements:
                each.target.urn = elements[0].target
        if simplex:
            return apply(op.SIMPLEX, *elements, subtract(ONE, apply(op.ADD, *elements)), type_=elements[0].type.listed)
        return apply(op.LIST, *elements, type_=elements[0].type.listed)

    def _name_draws(self, formula: Expr) -> None:
        """Give a name to each draw in a list. Left hidden, it would pass for a part of each law that uses it."""
        items = items_of(formula) or ()
        places = {item.target: place for place, item in enumerate(items, 1) if type(item) is Ref}
        for number, draw in enumerate((each for each in targets(formula) if each.hidden), 1):
            self.names.lists_of_draws.add(self.name)
            draw.hidden = False
            draw.name = f"{self.name}[{places[draw]}]" if draw in places else f"{self.name}_draw{number}"
            if draw.symbol:
                draw.symbol.name = draw.name

    def _hide(self, expr: Expr, states: States | None) -> Expr:
        return ref(self.factory.define(self.name, Deterministic(expr), self.span, states=states, hidden=True))

    def _variable(self, name: str, cpd: CPD, hidden: bool) -> Variable:
        states = None if hidden else self.declared
        if self.bound and not hidden and states is None and isinstance(cpd, Deterministic):
            from exactbayes.model.build.stage_states import with_reachable_states

            cpd, states = with_reachable_states(cpd, name)
        variable = self.factory.define(
            name,
            cpd,
            self.span,
            states=states,
            hidden=hidden,
            also_parents=() if hidden else self.also_parents,
            repeated=bool(self.bound),
        )
        if hidden and variable.faults and self.guards:
            # A draw inside a formula needs a valid CPD only where the formula uses it.
            self.factory.faulty.remove(variable)
            unused = Deterministic(Const(variable.states.values[0] if variable.states else 0, variable.type))
            return self.factory.define(name, either(holds(op.AND, *self.guards), cpd, unused), self.span, hidden=True)
        return variable


Recipe = Callable[[DefinitionContext], Expr]


class Declarations:
    """The variables that have been named, each with the recipe that will define it.

    `declared` has the full names in the order written. The arrows of `graph` add to the parents that a CPD has.
    """

    def __init__(self, mistakes: Mistakes) -> None:
        self.mistakes = mistakes
        self.names = Namespace(mistakes)
        self.factory = VariableFactory()
        self.graph: Mapping[str, Sequence[Text]] = {}
        self.declared: list[str] = []
        self.seen: Container[str] = ()
        self._spans: dict[str, Span | None] = {}

    def context(self, name: str, span: Span | None, bound: dict[str, Expr] | None = None) -> DefinitionContext:
        return DefinitionContext(name, span, self.names, self.factory, bound or {}, self.seen)

    def declare(self, name: str, recipe: Recipe, span: Span | None, element: Element = ((), {})) -> None:
        indices, bound = element

        def build() -> Expr:
            context = self.context(full_name, span, bound)
            arrows = self.graph.get(full_name)
            return recipe(replace(context, also_parents=tuple(map(self._node, arrows))) if arrows else context)

        self.names.variables.add(name)
        full_name = self.names.declare(name, build, span, indices)
        self.declared.append(full_name)
        self._spans[full_name] = span

    def define(self, names: Iterable[str]) -> None:
        """Build some names, and gather their mistakes."""
        for name in names:
            with self.mistakes.gather():
                self.names[name]

    def _node(self, name: Text) -> Variable:
        found = self.names[name]
        if type(found) is not Ref or not isinstance(found.target, Variable):
            raise name.error(f"`{name}` is not a single variable, so it cannot be a node of `graph`")
        return found.target

    def variables(self) -> tuple[dict[str, Variable], dict[Variable, str]]:
        """Every variable that was built, by name, and for each part of a list-valued family the name of its list."""
        variables, lists = dict[str, Variable](), dict[Variable, str]()
        for name in self.declared:
            built = self.names.built(name)
            if type(built) is Ref:
                variables[name] = built.target
                continue
            for part in targets(built):
                # A list of formulas may mention another variable whose name starts alike, from another place.
                if part.name.startswith((f"{name}[", f"{name}_")) and part.span is self._spans[name]:
                    variables[part.name] = part
                    if name not in self.names.lists_of_draws:
                        lists[part] = name
        return variables, lists
