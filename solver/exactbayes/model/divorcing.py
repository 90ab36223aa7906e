"""Making variables, with wide formulas cut into chains of hidden ones so that no factor grows exponentially.

This is parent divorcing (Olesen and others, 1989): a sum of 100 dice becomes 99 sums of two. A symmetric formula
that no chain would make narrow is kept whole instead, for `pools` to count.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from math import prod

from exactbayes import limits
from exactbayes.algebra.atoms import Symbol
from exactbayes.errors import LimitError, Span
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import (
    Apply,
    Const,
    Expr,
    Ref,
    apply,
    holds,
    is_continuous,
    is_finite,
    operations_in,
    ref,
    signature,
    targets,
    with_operands,
)
from exactbayes.language.formula.values import NUMBER, TRUTH, States, Undefined
from exactbayes.model.check_proofs import holds_for_any_predictor, holds_on_both_branches, proving
from exactbayes.model.cpds import CPD, Categorical, Check, Deterministic, Parametric, Switch, Tabular, parents_of
from exactbayes.model.domains import domain_of, faults_of
from exactbayes.model.families import FAMILIES, Family
from exactbayes.model.pools.urns import POOLED, may_be_pooled
from exactbayes.model.state_grid import LARGE_GRID, SMALL_GRID, StateGrid
from exactbayes.model.undefined_regions import missing_values, undefined_regions_of
from exactbayes.model.variable import Variable

_STATES_PER_LINK = 64
"""A formula over more than a `SMALL_GRID` of joint states is cut into links of about this many."""
_MOST_STATES_OF_A_SWITCH = 200
FEWEST_ROWS_OF_A_SWITCH = 100
_MOST_AXES_OF_A_GRID = 4
_MOST_CELLS_OF_A_GRID = 1_000_000
_PREDICTOR_OPERATIONS = {"+", "-", "*", "exp", "logistic"}
_MOST_VALUES_OF_A_LINK = 100_000
_MOST_TESTS_SUMMED = 8


class VariableFactory:
    """The maker of the variables of one model or query, and of the hidden ones that their formulas are cut into."""

    def __init__(self) -> None:
        self.faulty: list[Variable] = []
        self._templates: dict[Hashable, Variable] = {}
        self._parts: dict[Hashable, Variable] = {}
        self._verdicts: dict[Expr, bool] = {}
        self._switch_rows = Counter[frozenset[Variable]]()
        self._cells = 0

    def define(
        self,
        name: str,
        cpd: CPD,
        span: Span | None,
        *,
        states: States | None = None,
        hidden: bool = False,
        also_parents: Iterable[Variable] = (),
        repeated: bool = False,
    ) -> Variable:
        """A variable with this CPD. Declared `states` are trusted. A `repeated` CPD is likely to have a template."""
        is_part = hidden and isinstance(cpd, Deterministic)
        regions = [] if is_part else undefined_regions_of(cpd, lambda event: self.narrow(event, name, span))
        cpd = self._narrow_cpd(cpd, name, span)
        parents = parents_of(cpd)
        key, template = None, None
        if repeated and not isinstance(cpd, Tabular) and all(parent.states for parent in parents):
            key = states, signature(cpd, {parent: (place, parent.states) for place, parent in enumerate(parents)})
            template = self._templates.get(key)
        domain = states or (template and template.states) or domain_of(cpd, StateGrid(parents), name)
        if isinstance(domain, States) and not hidden and type(domain.values[-1]) is Undefined:
            domain = domain.without_undefined()
        faults = () if template else tuple(faults_of(cpd, regions, tolerate_undefined=hidden))
        parents += [parent for parent in also_parents if parent not in parents]
        variable = Variable(name, cpd, parents, domain, span, hidden=hidden, faults=faults, template=template)
        if faults:
            self.faulty.append(variable)
        elif key and not template and not isinstance(domain, Symbol):
            self._templates[key] = variable
        return variable

    def variable_for(self, expr: Expr, name: str, span: Span | None = None) -> Variable:
        """The variable that an expression is, or a hidden one that it defines."""
        return expr.target if type(expr) is Ref else self.define(name, Deterministic(expr), span, hidden=True)

    def narrow(self, expr: Expr, name: str, span: Span | None = None) -> Expr:
        """An equal expression that is over few joint states, as far as hidden variables can make it so."""
        if not is_finite(expr):
            if op.SORTED in operations_in(expr):
                from exactbayes.model.pools.ranks import with_plain_ranks

                expr = self._with_order_statistics(with_plain_ranks(expr), name, span)
            expr = self._with_counted_tests(expr, name, span)
        self._cells = 0
        return self._narrow(expr, name, span)

    def _narrow_cpd(self, cpd: CPD, name: str, span: Span | None) -> CPD:
        def narrow(expr: Expr) -> Expr:
            return expr if type(expr) is not Apply else self.narrow(expr, name, span)

        def narrow_argument(expr: Expr, family: Family) -> Expr:
            return expr if _is_over_a_grid(expr) or self._is_in_a_long_switch(expr, family) else narrow(expr)

        def narrow_check(check: Check) -> Check:
            if holds_on_both_branches(check.test, self._verdicts) or holds_for_any_predictor(check.test):
                return check._replace(proved=True)
            check = proving(check)
            test = check.test if check.proved else narrow(check.test)
            return check if test is check.test else proving(check._replace(test=test))

        if isinstance(cpd, Switch):
            selector = narrow(self._with_finite_tests(cpd.selector, name, span))
            return Switch(selector, tuple(self._narrow_cpd(branch, name, span) for branch in cpd.branches))
        if cpd.checks:
            cpd = cpd._replace(checks=tuple(map(narrow_check, cpd.checks)))
        if isinstance(cpd, Deterministic):
            if cpd.value.type == TRUTH and not is_finite(cpd.value):
                return Parametric(FAMILIES["Bernoulli"], (narrow(cpd.value),), cpd.checks)
            return Deterministic(narrow(self._with_finite_tests(cpd.value, name, span)), cpd.checks)
        if isinstance(cpd, Parametric):
            return cpd._replace(arguments=tuple(narrow_argument(each, cpd.family) for each in cpd.arguments))
        return cpd._replace(weights=tuple(map(narrow, cpd.weights))) if isinstance(cpd, Categorical) else cpd

    def _is_in_a_long_switch(self, expr: Expr, family: Family) -> bool:
        """Whether many rows have chosen among reals as this does. Running sums weigh them, with no hidden variable."""
        if type(expr) is not Apply or is_finite(expr) or not _is_a_switch(expr) or targets(family.ends):
            return False
        self._switch_rows[variables := frozenset(targets(expr))] += 1
        return self._switch_rows[variables] > FEWEST_ROWS_OF_A_SWITCH

    def _with_finite_tests(self, expr: Expr, name: str, span: Span | None) -> Expr:
        """Each test of a real variable or a symbol becomes a true/false variable, so what it chooses can be finite."""
        if expr.type == TRUTH and not is_finite(expr):
            # Whether a test is reached where it has no value is judged for the whole formula.
            is_partial = missing_values(expr, lambda part: self.narrow(part, name, span))
            return self.hidden(holds(op.AND, holds(op.HAS_VALUE, expr), expr) if is_partial else expr, name, span)
        return with_operands(expr, lambda part: self._with_finite_tests(part, name, span))

    def _with_order_statistics(self, expr: Expr, name: str, span: Span | None) -> Expr:
        """Each order statistic of real draws becomes a variable, which can have a density of its own."""
        from exactbayes.model.pools.ranks import ranked_reals

        if type(expr) is not Apply or expr.operation is POOLED:
            return expr
        if not (draws := ranked_reals(expr)) or (own := draws[0].symbol) is None:
            return with_operands(expr, lambda part: self._with_order_statistics(part, name, span))
        # However the list is spelt, one rank of it is one variable.
        key = POOLED, frozenset(draws), expr.operands[1]
        if key not in self._parts:
            cpd = Deterministic(Apply(POOLED, (expr,), expr.type))
            self._parts[key] = Variable(name, cpd, draws, Symbol(name, own.range, random=True), span, hidden=True)
        return ref(self._parts[key])

    def _with_counted_tests(self, expr: Expr, name: str, span: Span | None, *, is_tested: bool = False) -> Expr:
        """A long sum of tests of reals that is itself tested becomes finite. Its cases would grow exponentially."""
        is_long_sum = type(expr) is Apply and expr.operation is op.ADD and len(expr.operands) > _MOST_TESTS_SUMMED
        if is_tested and is_long_sum and not is_continuous(expr):
            return self._with_finite_tests(expr, name, span)
        is_tested = is_tested or expr.type == TRUTH
        return with_operands(expr, lambda part: self._with_counted_tests(part, name, span, is_tested=is_tested))

    def _narrow(self, expr: Expr, name: str, span: Span | None) -> Expr:
        if type(expr) is not Apply:
            return expr
        width = _width(expr)
        if width <= _MOST_STATES_OF_A_SWITCH or (width <= SMALL_GRID and not _chooses_among_reals(expr)):
            return expr
        if pooled := self._pooled(expr, width, name, span):
            return pooled
        if width <= LARGE_GRID and [_width(operand) for operand in expr.operands].count(width) > 1:
            # Parts that each hold all the variables would have more joint values than those do.
            return expr
        if (spelt := _item_by_item(expr)) is not None:
            return self._narrow(spelt, name, span)
        operands = [self._narrow(operand, name, span) for operand in expr.operands]
        if not expr.operation.associative:
            return expr._replace(operands=tuple(self._link(operand, name, span) for operand in operands))
        chain, others = None, []
        for operand in operands:
            if type(operand) is Const or not is_finite(operand):
                others.append(operand)
            elif chain is None:
                chain = operand
            else:
                if _width((chain, operand)) > _STATES_PER_LINK:
                    chain, operand = self._link(chain, name, span), self._link(operand, name, span)
                chain = Apply(expr.operation, (chain, operand), expr.type)
        if chain is not None and any(type(other) is not Const for other in others):
            chain = self._link(chain, name, span)
        return apply(expr.operation, *([chain] if chain else []), *others, type_=expr.type)

    def _pooled(self, expr: Apply, width: int, name: str, span: Span | None) -> Ref | None:
        """A hidden variable for a whole formula of exchangeable draws, if counting them beats a chain."""
        if not may_be_pooled(expr):
            return None
        key = POOLED, expr
        if key not in self._parts:
            from exactbayes.model.pools.pooling import pooled_states

            if (states := pooled_states(expr, width)) is None:
                return None
            cpd = Deterministic(Apply(POOLED, (expr,), expr.type))
            self._parts[key] = Variable(name, cpd, parents_of(cpd), states, span, hidden=True)
        return ref(self._parts[key])

    def _link(self, expr: Expr, name: str, span: Span | None) -> Expr:
        is_wide_test = type(expr) is Apply and expr.type == TRUTH and _width(expr) > _STATES_PER_LINK
        if expr.type.depth or (len(targets(expr)) < 2 and not is_wide_test) or not is_finite(expr):
            return expr
        self._cells += _width(expr)
        longest = max(target.states.size for target in targets(expr))
        if self._cells > 2 * limits.TABLE_CELLS or (
            longest > _MOST_VALUES_OF_A_LINK and any(each.hidden for each in targets(expr))
        ):
            raise LimitError(f"the parts of `{name}` have too many joint values", span, "use fewer terms or values")
        return self.hidden(expr, name, span)

    def hidden(self, expr: Expr, name: str, span: Span | None) -> Ref:
        """A hidden variable for a formula. Equal formulas share one."""
        if expr not in self._parts:
            cells = self._cells
            self._parts[expr] = self.define(name, Deterministic(expr), span, hidden=True, repeated=True)
            self._cells = cells
        return ref(self._parts[expr])


def _chooses_among_reals(expr: Expr) -> bool:
    """Whether a formula has a choice that is not finite. Its cells are formulas, which are dearer than numbers."""
    return not is_finite(expr) and op.IF in operations_in(expr)


def _is_a_switch(expr: Expr) -> bool:
    """Whether a formula only chooses among reals and constants, by comparing finite variables with constants."""
    match expr:
        case Apply(op.IF, [Apply(op.LESS | op.AT_MOST, [Const(), Ref(x)] | [Ref(x), Const()]), *branches]):
            return bool(x.states) and all(map(_is_a_switch, branches))
    return type(expr) is Const or (type(expr) is Ref and expr.target.is_real)


def _is_over_a_grid(expr: Expr) -> bool:
    """Whether a formula combines a few grids of fractions, so that its parts would have as many values."""
    if type(expr) is not Apply or not SMALL_GRID < _width(expr) <= _MOST_CELLS_OF_A_GRID:
        return False
    variables = targets(expr)
    return (
        len(variables) <= _MOST_AXES_OF_A_GRID
        and is_finite(expr)
        and all(operation.name in _PREDICTOR_OPERATIONS for operation in operations_in(expr))
        and not any(each.hidden for each in variables)
        and any(type(value) is not int for each in variables for value in islice(each.states.values, 2))
    )


def _item_by_item(expr: Apply) -> Expr | None:
    """A search of a list of variables, or a choice from one, in parts that can be cut apart."""
    match expr:
        case Apply(op.MEMBER, [value, Apply(op.LIST, items)]):
            return holds(op.OR, *[holds(op.EQUAL, value, item) for item in items])
        case Apply(op.INDEX, [Apply(op.LIST, items), Ref(target) as index, Const(int(first)), _]) if target.states:
            is_inside = set(target.states.values) <= set(range(first, first + len(items)))
            return _chosen(items, index, first) if is_inside and not expr.type.depth else None
    return None


def _chosen(items: Sequence[Expr], index: Expr, first: int) -> Expr:
    if (half := len(items) // 2) == 0:
        return items[0]
    early, late = _chosen(items[:half], index, first), _chosen(items[half:], index, first + half)
    type_ = early.type if early.type == late.type else NUMBER
    return apply(op.IF, holds(op.LESS, index, Const(first + half)), early, late, type_=type_)


def _width(node: Expr | tuple[Expr, ...]) -> int:
    return prod(target.states.size for target in targets(node) if target.states)
