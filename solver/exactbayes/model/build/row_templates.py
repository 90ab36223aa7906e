"""The many rows of an indexed key, whose formula is resolved once and then filled in for each row.

This is partial evaluation. The formula is resolved with its indices left open. Each part that depends on the indices
alone, such as `x[i]`, becomes a slot for a constant, and each element such as `theta[g[i]]` gets a stand-in. A
row that is in any way unusual is read in the ordinary way, which also words any mistake.
"""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.errors import ExactBayesError, InputError
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax, tree
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.reader import Indexed
from exactbayes.language.formula.tree import (
    Apply,
    Const,
    Expr,
    Ref,
    Target,
    apply,
    evaluate,
    is_finite,
    is_undefined,
    ref,
    targets,
    walk,
    with_operands,
)
from exactbayes.language.formula.values import STATE, States
from exactbayes.model.build.cpd_formulas import DRAWS, CPDResolver
from exactbayes.model.build.definition_context import DefinitionContext, Recipe
from exactbayes.model.check_proofs import holds_for_any_predictor, holds_on_both_branches
from exactbayes.model.cpds import CPD, Check, Deterministic, Leaf, Parametric, leaves, parametric, with_leaves
from exactbayes.model.families import FAMILIES
from exactbayes.model.variable import Variable

_ROWS_READ_FIRST = 3
"""The first steps of a chain often differ from the rest in the states of their parents."""

Row = dict[str, Expr]
"""The values of the indices of one element."""


class _Element(NamedTuple):
    """An element such as `theta[g[i]]`: its stand-in, its indexed variable, and its `indices` in each row."""

    stand_in: Variable
    whole: Indexed
    indices: Sequence[Sequence[Const]]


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

    def __init__(self, text: Text, rows: Sequence[Row], context: DefinitionContext) -> None:
        bound: Row = {}
        self.indices: dict[Target, list[Expr]] = {}
        for name, example in context.bound.items():
            states = States([evaluate(example, {})], STATE) if example.type == STATE else None
            index = Target(name, example.type, states)
            bound[name] = ref(index)
            self.indices[index] = [row[name] for row in rows]
        super().__init__(text, replace(context, bound=bound))
        self._row_count = len(rows)
        self._example = rows.index(context.bound)
        self.elements: dict[Hashable, _Element] = {}

    def is_of_the_row(self, expr: Expr) -> bool:
        """Whether an expression depends on the indices, and on nothing else."""
        return type(expr) is not Const and all(each in self.indices for each in targets(expr))

    def column(self, expr: Expr) -> list[Any]:
        """The constant that a formula of the indices is in each row."""
        if isinstance(expr, Apply):
            rows = zip(*map(self.column, expr.operands), strict=True)
            return [apply(expr.operation, *operands, type_=expr.type) for operands in rows]
        return self.indices[expr.target] if type(expr) is Ref else [expr] * self._row_count

    def lookup(self, node: syntax.Syntax) -> Expr | Indexed:
        root, subscripts = syntax.subscripts_of(node)
        if subscripts and isinstance(whole := self.lookup(root), Indexed):
            positions = list(map(self.expression, subscripts))
            if self.is_of_the_row(apply(op.LIST, *positions)):
                return ref(self._stand_in(whole, positions))
        return super().lookup(node)

    def _stand_in(self, whole: Indexed, positions: list[Expr]) -> Variable:
        key = whole.name, *positions
        if key not in self.elements:
            indices = list(zip(*map(self.column, positions), strict=True))
            like = _element(whole, indices[self._example]).target
            stand_in = Variable(like.name, like.cpd, (), like.symbol or like.finite, like.span)
            self.elements[key] = _Element(stand_in, whole, indices)
        return self.elements[key].stand_in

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
    """A CPD with slots for constants and stand-ins for variables. `example` is the row that `context` has defined.

    Finding the domain of a draw and proving its checks cost more than reading it. So a row takes them from an earlier
    one that agrees with it in the domains of its parents, and in all the constants that could bear on them.
    """

    def __init__(self, text: Text, rows: Sequence[Row], context: DefinitionContext, example: Variable) -> None:
        self._resolver = resolver = _RowResolver(text, rows, context)
        self._slots: dict[Expr, Target] = {}
        cpd = resolver.cpd(resolver.root)
        if any(type(leaf) is Deterministic and resolver.is_of_the_row(leaf.value) for _, leaf in leaves(cpd)):
            raise _UnusualError
        cpd = with_operands(cpd, self._cut)
        self._unchecked = with_leaves(cpd, lambda leaf: leaf._replace(checks=()))
        self._parents = [each for each in targets(cpd) if isinstance(each, Variable)]
        self._places = {tuple(row.values()): place for place, row in enumerate(rows)}
        self._columns = {slot: resolver.column(expr) for expr, slot in self._slots.items()}
        self._unusual = {
            place
            for column in self._columns.values()
            for place, cell in enumerate(column)
            if not isinstance(cell.value, RATIONAL) and (is_undefined(cell) or not is_finite(cell))
        }
        # The factor of a variable with finite parents is reused, so there every constant counts.
        self._is_tabled = bool(example.states or example.parents) and all(each.states for each in example.parents)
        deciding = self._columns if self._is_tabled or type(cpd) is not Parametric else _deciding(cpd)
        self._deciding = [slot for slot in self._columns if slot in deciding]
        self._earlier: dict[Hashable, Variable] = {}
        if self._filled(self._contents(context), context.name) != CPDResolver(text, context).cpd(resolver.root):
            raise _UnusualError

    def define(self, context: DefinitionContext) -> Expr:
        contents = self._contents(context)
        cpd = self._filled(contents, context.name)
        parents = [contents[each].target if each in contents else each for each in self._parents]
        if type(cpd) is not Parametric or len(set(parents)) < len(parents):
            return context.define(cpd)
        symbols = [each.symbol for each in parents]
        key = (
            *[contents[slot] for slot in self._deciding],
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

    def _contents(self, context: DefinitionContext) -> dict[Target, Any]:
        """What takes the place of each slot and stand-in, in one row."""
        place = self._places[tuple(context.bound.values())]
        if place in self._unusual:
            raise _UnusualError
        contents: dict[Target, Expr] = {slot: column[place] for slot, column in self._columns.items()}
        for stand_in, whole, indices in self._resolver.elements.values():
            contents[stand_in] = element = _element(whole, indices[place])
            if element.target.states is not stand_in.states or element.target.is_real != stand_in.is_real:
                raise _UnusualError
        return contents

    def _filled(self, contents: Mapping[Target, Expr], name: str) -> CPD:
        """The CPD of one row, with its own checks."""

        def checked(leaf: Leaf) -> Leaf:
            return parametric(leaf.family, leaf.arguments, name) if type(leaf) is Parametric else leaf

        return with_leaves(tree.replace(self._unchecked, contents), checked)

    def _cut(self, expr: Expr) -> Expr:
        """The expression with a slot for each largest part that depends on the indices alone."""
        if not self._resolver.is_of_the_row(expr):
            return with_operands(expr, self._cut)
        parts = [part for part in walk(expr) if type(part) is Apply and part.operation is not op.INDEX]
        if expr.type.base == STATE.base or any(each.type.base == STATE.base for x in parts for each in x.operands):
            # A constant state is matched against the states beside it, ignoring letter case.
            raise _UnusualError
        return ref(self._slots.setdefault(expr, Target("a slot", expr.type)))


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
