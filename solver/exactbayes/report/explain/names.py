"""What the steps call the variables of a model, their values and their CPDs."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar
from exactbayes.language.formula.tree import Const, Expr, evaluate, targets
from exactbayes.language.formula.values import TRUTH, Value
from exactbayes.model.cpds import Deterministic, Parametric, Switch, Weighted
from exactbayes.model.families import OWN
from exactbayes.model.families.family_catalogue import SHARE_OF_REST
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import MOST_CASES, MOST_LINES, few
from exactbayes.report.explain.model_notation import constant, cpd_formula, density, is_short, written
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import PRIME, Letter, Math, Words, first_of, separated
from exactbayes.report.steps import Equation


class Names:
    """The names of variables. A hidden one is a numbered part of its owner or, if it is `asked` about, its formula."""

    def __init__(self, model: Model, variables: Iterable[Variable] = (), asked: Sequence[Variable] = ()) -> None:
        self._special: dict[Variable, str] = {}
        parts: dict[str, int] = {}
        for variable in variables:
            if variable.hidden and variable not in asked:
                # The owner may be a whole formula, which is too long to stand in another.
                owner = variable.name if variable.name in model.variables else ""
                parts[owner] = parts.get(owner, 0) + 1
                self._special[variable] = f"{owner}[part {parts[owner]}]" if owner else f"part {parts[owner]}"
            elif not variable.hidden and model.variables.get(variable.name, variable) is not variable:
                self._special[variable] = f"{variable.name}[past]"
        self._model = model
        self._asked = asked
        self._lists = model.lists
        self.stand_ins: Mapping[Symbol, Scalar] = {
            old: RationalFunction.of(Symbol(name, old.range, whole=old.whole, random=True))
            for variable, name in self._special.items()
            if (old := variable.symbol)
        }

    def __call__(self, variable: Variable) -> Math:
        return n.name(self.text(variable))

    def text(self, variable: Variable) -> str:
        return self._special.get(variable, variable.name)

    def unused(self, text: str) -> Math:
        """A name that the steps bring in. It gets a prime if the model has it too, with or without an index."""
        name = n.name(text)
        return Letter(name.text, PRIME) if isinstance(name, Letter) and name in self._taken else name

    def word(self, text: str) -> Math:
        """The same for an upright word, such as "data"."""
        return self.unused(text) if Letter(text) in self._taken else Words(text)

    @cached_property
    def _taken(self) -> set[Math]:
        stems = {each.partition("[")[0] for each in (*self._model.names.keys(), *self._model.variables)}
        return {first_of(n.name(each)) for each in stems}

    def having(self, variable: Variable, value: Value) -> Math:
        """The event that a variable has a value."""
        if variable.type == TRUTH and value in (0, 1) and not variable.hidden:
            return self(variable) if value else n.worded("not ", self(variable))
        is_state = variable.states is not None and variable.states.position(value) is not None
        return n.related(self(variable), "=", variable.finite.label(value) if is_state else constant(value))

    def listed(self, variables: Sequence[Variable]) -> Math:
        return few(list(map(self, variables)))

    def sentence(self, variables: Sequence[Variable]) -> list[Any]:
        """`A, B and C`, as the parts of a paragraph."""
        shown = variables if len(variables) <= MOST_LINES else variables[: MOST_LINES - 2]
        items: list[Math | str] = [*map(self, shown)]
        if len(shown) < len(variables):
            items.append(f"{len(variables) - len(shown):,} more")
        parts = separated(items, ", ")
        return [*parts[:-2], " and ", parts[-1]] if len(items) > 1 else parts

    def expression(self, expr: Expr, own: Variable | None = None) -> Math | None:
        """An expression, with the hidden parts of it written out."""
        return written(expr, lambda target: self._leaf(own if target is OWN else target)) if is_short(expr) else None

    def cpd(self, variable: Variable) -> Equation | None:
        """A variable's CPD as a line of a model, where it has a formula."""
        cpd = variable.cpd
        if variable in self._lists:
            return self._list_cpd(self._lists[variable])
        if isinstance(cpd, Weighted):
            weight = self.expression(cpd.weight, variable)
            left = (density if variable.is_real else n.chance)(self(variable))
            if cpd.states and type(cpd.weight) is Const:
                return Equation(left, n.over(1, cpd.states.size), remark="uniform")
            return Equation(left, "∝", weight) if weight else None
        right = cpd_formula(cpd, self._leaf) if len(variable.own_parts) <= MOST_LINES else None
        right = right or self._by_parent(variable)
        is_settled = isinstance(cpd, Deterministic) and all(
            isinstance(part.cpd, Deterministic) for part in variable.own_parts
        )
        return Equation(self(variable), "=" if is_settled else "∼", right) if right else None

    def _list_cpd(self, name: str) -> Equation | None:
        """A Dirichlet, from the chain that it is kept as. The links of other chains would mean nothing to a reader."""
        cpds = [each.cpd for each, owner in self._lists.items() if owner == name]
        links = [cpd.arguments for cpd in cpds if isinstance(cpd, Parametric) and cpd.family is SHARE_OF_REST]
        if not links:
            return None
        alpha = [self.expression(each) or n.ELLIPSIS for each in [*(link[0] for link in links), links[-1][1]]]
        return Equation(n.name(name), "∼", n.call("Dirichlet", n.bracketed(few(alpha), "[]")))

    def _by_parent(self, variable: Variable) -> Math | None:
        """A short table of families, by the value of its one parent."""
        cpd = variable.cpd
        if not isinstance(cpd, Switch) or len(parents := targets(cpd.selector)) != 1:
            return None
        [parent] = parents
        if parent.states is None or parent.states.size > MOST_CASES:
            return None
        rows = [(evaluate(cpd.selector, {parent: value}), value) for value in parent.states.values]
        cpds = [
            cpd_formula(cpd.branches[int(row)], self._leaf) if isinstance(row, RATIONAL) else None for row, _ in rows
        ]
        tests = [self.having(parent, value) for _, value in rows]
        return n.cases(*zip(cpds, tests, strict=True)) if all(cpds) else None

    def _leaf(self, variable: Any) -> Math:
        is_part = variable.hidden and variable not in self._asked and len(variable.own_parts) <= MOST_LINES
        return (is_part and cpd_formula(variable.cpd, self._leaf)) or self(variable)
