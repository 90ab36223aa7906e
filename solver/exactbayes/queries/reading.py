"""From the text of a query to a formula of `Query`s."""

from collections.abc import Iterable, Sequence
from typing import Any

from exactbayes.algebra.atoms import Unknown
from exactbayes.errors import InputError
from exactbayes.formula import operations as op
from exactbayes.formula import syntax
from exactbayes.formula.resolver import Resolver
from exactbayes.formula.syntax import Invocation, Node
from exactbayes.formula.text import Text
from exactbayes.formula.tree import Const, Expr, Ref, apply, ref, subtract, targets
from exactbayes.formula.values import INFINITY, NUMBER, TRUTH, value_text
from exactbayes.model.definer import Definer
from exactbayes.model.evidence import Evidence, Intervention, as_assignment, conjuncts
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.queries.catalogue import KINDS
from exactbayes.queries.query import RESULT, Kind, Query, Subject, Takes
from exactbayes.queries.structure import Given

_GOALS = ("loss", "utility")
_ABOUT_ARROWS = ("d_separated", "separator", "markov_blanket")


def read_query(text: Text, model: Model, definer: Definer) -> Expr:
    """The formula that a query states. All that it refers to are queries."""
    reader = _QueryReader(text, model, definer)
    formula = reader.expression(reader.root)
    reader.require_queries_only(reader.root, formula)
    if formula.sort not in (NUMBER, TRUTH, RESULT, NUMBER.listed):
        raise text.error(f"`{text}` is {formula.sort}, and not a question", "ask for `P(...)` or `posterior(...)`")
    return formula


class _QueryReader(Resolver):
    takes_keywords = frozenset(name for name, kind in KINDS.items() if Takes.LOSS in kind.takes)

    def __init__(self, text: Text, model: Model, definer: Definer) -> None:
        super().__init__(text, model.names)
        self._model, self._definer = model, definer

    def callables(self) -> Iterable[str]:
        return KINDS

    def require_queries_only(self, node: Node, formula: Expr) -> None:
        for target in targets(formula):
            if isinstance(target, Variable):
                name = target.name
                cure = f"ask for `{'P' if target.sort == TRUTH else 'posterior'}({name})`, or put it inside a query"
                raise self.error(node, f"`{name}` is a variable, and has no single value", cure)

    def call(self, node: Invocation) -> Expr:
        if node.name == "do":
            raise self.error(node, "`do` stands after the `|` of a query", "write `P(Y | do(X = 1))`")
        if node.name not in KINDS:
            return super().call(node)
        kind, span = KINDS[node.name], self.place(node)
        read_given = self._given_in_graph if node.name in _ABOUT_ARROWS else self._given
        given = [each for event in node.given for each in read_given(event)]
        arguments = self._arguments(node, kind)
        if kind.name == "P" and any(subject.expr.sort != TRUTH for subject in arguments[0]):
            kind = KINDS["posterior"]
            if constants := [subject for subject in arguments[0][1:] if type(subject.expr) is Const]:
                cure = "for one of several values write `X in [1, 2]`"
                raise InputError(f"`{constants[0].name}` is not an event or a variable", constants[0].span, cure)
        if kind.name == "prior":
            inner = arguments[0][0].expr
            if len(arguments[0]) > 1 or not any(isinstance(target, Query) for target in targets(inner)):
                inner = ref(Query(self.spelling(node), KINDS["posterior"], arguments, (), span))
            self.require_queries_only(node, inner)
            kind, arguments = kind._replace(takes=(Takes.QUERY,), sort=inner.sort), [inner]
        if kind.takes == (Takes.NUMBER,) and isinstance(arguments[0], list):
            parts = [ref(Query(self.spelling(node), kind, [item], given, span)) for item in arguments[0]]
            return apply(op.LIST, *parts, sort=NUMBER.listed)
        return ref(Query(self.spelling(node), kind, arguments, given, span))

    def _given(self, node: Node) -> list[Evidence]:
        if not (isinstance(node, Invocation) and node.name == "do"):
            outer = Resolver(self.text, self.scope, self.bound)
            return self._model.observer.event(outer, node, self._definer)
        return self._interventions(node.arguments or [node])

    def _interventions(self, arguments: Sequence[Node]) -> list[Evidence]:
        found: list[Evidence] = []
        for argument in arguments:
            for event in conjuncts(self.event(argument)):
                assignment = as_assignment(event)
                if assignment is None or not isinstance(assignment[0], Variable):
                    raise self.error(
                        argument, "`do` sets a variable to a value", "write `do(X = 1)`, `do(X)` or `do(not X)`"
                    )
                span = self.place(argument)
                found.append(Intervention(f"do({self.spelling(argument)})", span, *assignment))
        return found

    def _given_in_graph(self, node: Node) -> list[Evidence]:
        """Evidence where only the arrows matter, so that variables of any sort may stand with no value."""
        is_set = isinstance(node, Invocation) and node.name == "do" and bool(node.arguments)
        found: list[Evidence] = []
        for part in node.arguments if isinstance(node, Invocation) and is_set else [node]:
            if isinstance(part, syntax.Listing) and not part.items:
                continue
            if isinstance(part, syntax.Word | syntax.Subscript | syntax.Listing):
                span = self.text.place(part.start, part.end)
                found += [Given(self.spelling(node), span, each, is_set) for each in self._variables(part, False)]  # type: ignore[union-attr]
            else:
                found += self._interventions([part]) if is_set else self._given(part)
        return found

    def _arguments(self, node: Invocation, kind: Kind) -> list[Any]:
        usage = f"write `{kind.usage}`"
        positional = [takes for takes in kind.takes if takes is not Takes.LOSS]
        gathers = bool(positional) and positional[-1].value.endswith("...")
        least = len(positional) - (positional[-1:] == [Takes.ANY_SUBJECTS])
        if len(node.arguments) < least or (len(node.arguments) > len(positional) and not gathers):
            raise self.error(
                node, f"`{kind.name}` has too {'few' if len(node.arguments) < least else 'many'} arguments", usage
            )
        arguments = [
            self._argument(
                takes,
                node.arguments[place:] if takes.value.endswith("...") else node.arguments[place : place + 1],
                kind,
            )
            for place, takes in enumerate(positional)
        ]
        if Takes.LOSS in kind.takes:
            if len(node.keywords) != 1 or node.keywords[0].name not in _GOALS:
                raise self.error(node, f"`{kind.name}` needs one of `loss=` and `utility=`", usage)
            [goal] = node.keywords
            subject = self._subject(goal.value, self.number(goal.value))
            arguments.append(subject if goal.name == "loss" else subject._replace(expr=apply(op.NEGATE, subject.expr)))
        return arguments

    def _subject(self, node: Node, expr: Expr) -> Subject:
        if expr.sort == INFINITY:
            raise self.wrong_sort(node, expr, NUMBER, None)
        name = (
            node.name
            if isinstance(node, syntax.Word)
            else expr.target.name
            if type(expr) is Ref and self.bound
            else self.spelling(node)
        )
        return Subject(name, expr, self.place(node))

    def _argument(self, takes: Takes, nodes: Sequence[Node], kind: Kind) -> Any:
        if takes in (Takes.SUBJECTS, Takes.ANY_SUBJECTS):
            return [self._subject(node, self.expression(node)) for node in nodes]
        if takes is Takes.EVENTS:
            return [self._subject(node, self.event(node)) for node in nodes]
        [node] = nodes
        if takes is Takes.EVENT:
            return self._subject(node, self.event(node))
        if (
            takes is Takes.NUMBER
            and len(kind.takes) == 1
            and (found := self.expression(node)).sort in (NUMBER.listed, TRUTH.listed)
        ):
            return self._subject(node, found).parts
        if takes in (Takes.NUMBER, Takes.LEVEL):
            subject = self._subject(node, self.number(node))
            if takes is Takes.LEVEL:
                self.require_queries_only(node, subject.expr)
            return subject
        if takes in (Takes.VARIABLE, Takes.VARIABLES):
            return self._variables(node, takes is Takes.VARIABLE)
        return self._symbol(node) if takes is Takes.SYMBOL else self._query(node, takes is Takes.EQUATION)

    def _variables(self, node: Node, just_one: bool) -> Variable | list[Variable]:
        nodes = node.items if isinstance(node, syntax.Listing) else [node]
        parts = [part.expr for each in nodes for part in self._subject(each, self.expression(each)).parts]
        variables = [part.target for part in parts if type(part) is Ref and isinstance(part.target, Variable)]
        if not parts or len(variables) < len(parts) or (just_one and len(parts) > 1):
            raise self.error(
                node,
                f"`{self.spelling(node)}` must be {'one variable' if just_one else 'a variable or a list of them'}",
            )
        return variables[0] if just_one else variables

    def _symbol(self, node: Node) -> Unknown:
        found = self.expression(node)
        symbol = getattr(found.value, "atom", None) if type(found) is Const else None
        if not isinstance(symbol, Unknown):
            name = self.spelling(node)
            what = f"the constant {value_text(found.value)}" if type(found) is Const else "not a symbol"
            raise self.error(node, f"`{name}` is {what}", f"leave it open under `symbols`, as in `{name}: probability`")
        return symbol

    def _query(self, node: Node, is_equation: bool) -> Expr:
        if is_equation and not (isinstance(node, syntax.Chain) and node.operators == ("=",)):
            raise self.error(node, f"`{self.spelling(node)}` must be an equation", "write it like `P(Ill) = 1/2`")
        formula = subtract(*map(self.number, node.operands)) if is_equation else self.number(node)  # type: ignore[attr-defined]
        self.require_queries_only(node, formula)
        return formula
