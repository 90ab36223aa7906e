"""The many rows of an indexed key, whose formula is resolved once and then filled in for each row.

This is partial evaluation. The formula is resolved with its indices left open. Each part that depends on the indices
alone, such as `x[i]`, becomes a slot for a constant, and each element such as `theta[g[i]]` a slot for a variable. A
row that is in any way unusual is read in the ordinary way, which also words any mistake.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import ExactBayesError, InputError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.reader import Indexed
from exactbayes.language.formula.tree import (
    Apply,
    Const,
    Expr,
    Ref,
    Target,
    apply,
    is_finite,
    is_undefined,
    item_of,
    ref,
    targets,
    walk,
    with_operands,
)
from exactbayes.language.formula.values import STATE, States
from exactbayes.model.build.cpd_formulas import DRAWS, CPDResolver
from exactbayes.model.build.definition_context import DefinitionContext, Recipe
from exactbayes.model.check_proofs import holds_for_any_predictor, holds_on_both_branches
from exactbayes.model.cpds import CPD, Check, Deterministic, Parametric, Switch, parametric
from exactbayes.model.families import FAMILIES
from exactbayes.model.variable import Variable

_ROWS_READ_FIRST = 3
"""The first steps of a chain often differ from the rest in the states of their parents."""

Row = dict[str, Expr]
"""The values of the indices of one element."""

_Filler = Callable[[Sequence[Expr]], Expr]
"""Makes a formula from what stands in each slot."""


class _UnusualError(Exception):
    """A formula, or one row of it, must be read in the ordinary way."""


def from_a_template(recipe: Recipe, text: Text, rows: Sequence[Row]) -> Recipe:
    """The same recipe for the elements of a key whose law is a formula, but quicker for all but the first few."""
    template: _RowTemplate | None = None
    count = 0

    def define(context: DefinitionContext) -> Expr:
        nonlocal template, count
        if template and not context.also_parents:
            with suppress(_UnusualError, InputError):
                return template.define(context)
        found = recipe(context)
        count += 1
        if count == _ROWS_READ_FIRST and type(found) is Ref:
            with suppress(_UnusualError, ExactBayesError):
                template = _RowTemplate(text, rows, context, found.target)
        return found

    return define


class _RowResolver(CPDResolver):
    """Resolves a formula with its indices left open. `elements` has a stand-in for each element that they pick."""

    def __init__(self, text: Text, context: DefinitionContext) -> None:
        self._example = context.bound
        self.indices = {_open_index(name, value): name for name, value in context.bound.items()}
        super().__init__(text, replace(context, bound={name: ref(index) for index, name in self.indices.items()}))
        self.elements: dict[Variable, tuple[Indexed, list[Expr]]] = {}
        self._stand_ins: dict[Hashable, Variable] = {}

    def is_of_the_row(self, expr: Expr) -> bool:
        """Whether an expression depends on the indices, and on nothing else."""
        return type(expr) is not Const and all(each in self.indices for each in targets(expr))

    def column(self, expr: Expr, rows: Sequence[Row]) -> list[Any]:
        """The constant that a formula of the indices is in each row."""
        match expr:
            case Ref(index):
                return [row[self.indices[index]] for row in rows]
            case Apply(op.INDEX, [items, position, Const(1), Const(str(name))], type_):
                return [
                    Const(whole.value[place.value - 1], type_)
                    if type(whole.value) is tuple and type(place.value) is int and 0 < place.value <= len(whole.value)
                    else item_of(whole, place, name)
                    for whole, place in zip(self.column(items, rows), self.column(position, rows), strict=True)
                ]
            case Apply(operation, operands, type_):
                columns = [self.column(operand, rows) for operand in operands]
                return [apply(operation, *parts, type_=type_) for parts in zip(*columns, strict=True)]
        return [expr] * len(rows)

    def lookup(self, node: syntax.Syntax) -> Expr | Indexed:
        root, subscripts = node, list[syntax.Syntax]()
        while isinstance(root, syntax.Subscript):
            subscripts.insert(0, root.index)
            root = root.base
        if subscripts and isinstance(whole := self.lookup(root), Indexed):
            positions = list(map(self.expression, subscripts))
            if self.is_of_the_row(apply(op.LIST, *positions)):
                return ref(self._stand_in(whole, positions))
        return super().lookup(node)

    def _stand_in(self, whole: Indexed, positions: list[Expr]) -> Variable:
        key = whole.name, *positions
        if key not in self._stand_ins:
            like = _element(whole, [self.column(each, [self._example])[0] for each in positions]).target
            self._stand_ins[key] = Variable(like.name, like.cpd, (), like.symbol or like.finite, like.span)
            self.elements[self._stand_ins[key]] = whole, positions
        return self._stand_ins[key]

    def event(self, node: syntax.Syntax) -> Expr:
        # Such a test decides which parts of a row are read at all.
        if self.is_of_the_row(test := super().event(node)):
            raise _UnusualError
        return test

    def call(self, node: syntax.Invocation) -> Expr:
        if node.name in DRAWS:
            raise _UnusualError
        return super().call(node)

    def cpd(self, node: syntax.Syntax) -> Any:
        if isinstance(node, syntax.Invocation) and node.name in DRAWS and node.name not in FAMILIES:
            raise _UnusualError
        return super().cpd(node)


def _open_index(name: str, value: Expr) -> Target:
    assert type(value) is Const
    return Target(name, value.type, States([value.value], STATE) if value.type == STATE else None)


def _element(whole: Indexed, positions: Sequence[Const]) -> Ref:
    found: Expr | Indexed = whole
    for index, _, _ in positions:
        if type(found) is not Indexed or found.is_endless or type(index) is not type(found.indices[0]):
            raise _UnusualError
        found = found.element(index)
    if type(found) is not Ref:
        raise _UnusualError
    return found


class _RowTemplate:
    """A CPD with slots, first for constants and then for variables. `example` is the row that `context` has defined.

    Finding the domain of a draw and proving its checks cost more than reading it. So a row takes them from an earlier
    one that agrees with it in the domains of its parents, and in all the constants that could bear on them.
    """

    def __init__(self, text: Text, rows: Sequence[Row], context: DefinitionContext, example: Variable) -> None:
        self._resolver = resolver = _RowResolver(text, context)
        self._constants: dict[Expr, Target] = {}
        cpd = self._with_slots(resolver.cpd(resolver.root))
        slots = [*self._constants.values(), *resolver.elements]
        self._slots = {slot: place for place, slot in enumerate(slots)}
        self._places = {tuple(row.values()): place for place, row in enumerate(rows)}
        self._columns = [resolver.column(expr, rows) for expr in self._constants]
        self._unusual = {
            place
            for column in self._columns
            for place, cell in enumerate(column)
            if not isinstance(cell.value, RATIONAL) and (is_undefined(cell) or not is_finite(cell))
        }
        self._elements = [
            (stand_in, whole, list(zip(*[resolver.column(each, rows) for each in positions], strict=True)))
            for stand_in, (whole, positions) in resolver.elements.items()
        ]
        self._fill = self._cpd_filler(cpd)
        self._parents = [self._filler(ref(each)) for each in targets(cpd) if isinstance(each, Variable)]
        # The factor of a variable with finite parents is reused, so there every constant counts.
        self._is_tabled = bool(example.states or example.parents) and all(each.states for each in example.parents)
        deciding = slots if self._is_tabled or type(cpd) is not Parametric else _deciding(cpd)
        self._deciding = [place for place, slot in enumerate(slots[: len(self._columns)]) if slot in deciding]
        self._earlier: dict[Hashable, Variable] = {}
        if self._fill(self._contents(context), context.name) != CPDResolver(text, context).cpd(resolver.root):
            raise _UnusualError

    def define(self, context: DefinitionContext) -> Expr:
        contents = self._contents(context)
        cpd = self._fill(contents, context.name)
        parents: list[Any] = [filler(contents)[0] for filler in self._parents]
        if type(cpd) is not Parametric or len(set(parents)) < len(parents):
            return context.define(cpd)
        symbols = [each.target.symbol for each in contents[len(self._columns) :]]
        key = (
            *[contents[place] for place in self._deciding],
            *[symbol and (symbol.range, symbol.whole) for symbol in symbols],
        )
        if like := self._earlier.get(key):
            domain = like.domain_for(context.name)
            template = (like.template or like) if self._is_tabled else None
            return ref(
                Variable(context.name, _proved_like(cpd, like), parents, domain, context.span, template=template)
            )
        found = context.define(cpd)
        assert type(found) is Ref
        if not found.target.faults and _proved_like(cpd, found.target) == found.target.cpd:
            self._earlier[key] = found.target
        return found

    def _contents(self, context: DefinitionContext) -> list[Any]:
        """What stands in each slot for one row."""
        place = self._places[tuple(context.bound.values())]
        if place in self._unusual:
            raise _UnusualError
        contents = [column[place] for column in self._columns]
        for stand_in, whole, positions in self._elements:
            contents.append(element := _element(whole, positions[place]))
            if element.target.states is not stand_in.states or element.target.is_real != stand_in.is_real:
                raise _UnusualError
        return contents

    def _with_slots(self, cpd: CPD) -> CPD:
        if type(cpd) is Switch:
            return Switch(self._cut(cpd.selector), tuple(map(self._with_slots, cpd.branches)))
        if type(cpd) is Parametric:
            checks = tuple(Check(self._cut(check.test), check.words) for check in cpd.checks)
            return Parametric(cpd.family, tuple(map(self._cut, cpd.arguments)), checks)
        if type(cpd) is not Deterministic or self._resolver.is_of_the_row(cpd.value):
            raise _UnusualError
        return Deterministic(self._cut(cpd.value))

    def _cut(self, expr: Expr) -> Expr:
        """The expression with a slot for each largest part that depends on the indices alone."""
        if not self._resolver.is_of_the_row(expr):
            return with_operands(expr, self._cut)
        parts = [part for part in walk(expr) if type(part) is Apply and part.operation is not op.INDEX]
        if expr.type.base == STATE.base or any(each.type.base == STATE.base for x in parts for each in x.operands):
            # A constant state is matched against the states beside it, ignoring letter case.
            raise _UnusualError
        return ref(self._constants.setdefault(expr, Target("a slot", expr.type)))

    def _cpd_filler(self, cpd: CPD) -> Callable[[Sequence[Expr], str], CPD]:
        if type(cpd) is Switch:
            selector, branches = self._filler(cpd.selector), list(map(self._cpd_filler, cpd.branches))
            return lambda contents, name: Switch(selector(contents), tuple(each(contents, name) for each in branches))
        if type(cpd) is Parametric:
            arguments = list(map(self._filler, cpd.arguments))
            return lambda contents, name: parametric(cpd.family, [each(contents) for each in arguments], name)
        assert type(cpd) is Deterministic
        value = self._filler(cpd.value)
        return lambda contents, _: Deterministic(value(contents))

    def _filler(self, expr: Expr) -> _Filler:
        if type(expr) is Ref and expr.target in self._slots:
            return itemgetter(self._slots[expr.target])
        if type(expr) is not Apply or self._slots.keys().isdisjoint(targets(expr)):
            return lambda _: expr
        operation, operands, type_ = expr
        parts = list(map(self._filler, operands))
        return lambda contents: Apply(operation, tuple([part(contents) for part in parts]), type_)


def _deciding(cpd: Parametric) -> list[Target]:
    """All that could bear on the domain of a draw, or on whether its CPD is valid."""
    tests = [check.test for check in cpd.checks if not holds_for_any_predictor(check.test)]
    tests = [test for test in tests if not holds_on_both_branches(test, {})]
    fallible = [part for part in walk(cpd.arguments) if type(part) is Apply and part.operation.can_fail]
    return targets((*tests, *fallible, cpd.family.bound(cpd.family.ends, cpd.arguments)))


def _proved_like(cpd: Parametric, like: Variable) -> Parametric:
    """The CPD with those checks marked as proved that are so in an earlier row."""
    earlier = like.cpd.checks if type(like.cpd) is Parametric else ()
    checks = [Check(check.test, check.words, other.proved) for check, other in zip(cpd.checks, earlier, strict=False)]
    return Parametric(cpd.family, cpd.arguments, tuple(checks))
