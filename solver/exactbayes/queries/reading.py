"""From the text of a query to a formula of `Query`s."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from exactbayes.errors import InputError
from exactbayes.formula import operations as op
from exactbayes.formula import syntax
from exactbayes.formula.resolver import Resolver
from exactbayes.formula.syntax import Invocation, Node
from exactbayes.formula.text import Text
from exactbayes.formula.tree import Const, Expr, apply, ref, targets
from exactbayes.formula.values import NUMBER, TRUTH
from exactbayes.model.definer import Definer
from exactbayes.model.evidence import Evidence, Intervention, as_assignment, conjuncts, knowing
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.queries.arguments import read_arguments, read_variables, require_queries_only
from exactbayes.queries.catalogue import KINDS
from exactbayes.queries.query import RESULT, Kind, Query, Subject, Takes, Unsettled, queries_in
from exactbayes.queries.structure import Given

_ABOUT_ARROWS = ("d_separated", "separator", "markov_blanket")


def read_query(text: Text, model: Model, definer: Definer) -> Expr:
    """The formula that a query states. All that it refers to are queries."""
    reader = _QueryReader(text, model, definer)
    formula = reader.expression(reader.root)
    require_queries_only(reader, reader.root, formula)
    if formula.sort not in (NUMBER, TRUTH, RESULT, NUMBER.listed):
        raise text.error(f"`{text}` is {formula.sort}, and not a question", "ask for `P(...)` or `posterior(...)`")
    return formula


class _QueryReader(Resolver):
    takes_keywords = frozenset(name for name, kind in KINDS.items() if Takes.LOSS in kind.takes)

    def __init__(self, text: Text, model: Model, definer: Definer) -> None:
        super().__init__(text, model.names)
        self._model, self._definer = model, definer
        self._variables_have_values = False

    def callables(self) -> Iterable[str]:
        return KINDS

    def call(self, node: Invocation) -> Expr:
        if node.name == "do":
            raise self.error(node, "`do` stands after the `|` of a query", "write `P(Y | do(X = 1))`")
        if node.name not in KINDS:
            return super().call(node)
        kind = KINDS[node.name]
        read_given = self._given_in_graph if node.name in _ABOUT_ARROWS else self._given
        with self._reading(about_variables=True):
            given = [each for event in node.given for each in read_given(event)]
        with self._reading(about_variables=not kind.wraps_queries):
            arguments = read_arguments(self, node, kind)
        if kind.name == "P" and any(subject.expr.sort != TRUTH for subject in arguments[0]):
            _refuse_constants(arguments[0][1:])
            kind = KINDS["posterior"]
        elif kind.name == "prior":
            inner = self._inside_prior(node, arguments[0])
            kind, arguments = kind._replace(takes=(Takes.QUERY,), sort=inner.sort), [inner]
        elif kind.takes == (Takes.NUMBERS,) and arguments[0].expr.sort.depth:
            return self._over_list(node, kind, arguments[0], given)
        return self._query(node, kind, arguments, given)

    @contextmanager
    def _reading(self, *, about_variables: bool) -> Iterator[None]:
        outer, self._variables_have_values = self._variables_have_values, about_variables
        yield
        self._variables_have_values = outer

    def _query(self, node: Node, kind: Kind, arguments: Sequence[Any], given: Sequence[Evidence] = ()) -> Expr:
        if kind.sort == RESULT and self._variables_have_values:
            cause = f"`{self.spelling(node)}` gives no number, so it cannot stand inside another query"
            raise self.error(
                node, cause, "name the variable itself, as in `mean(X)`: each query is about the posterior"
            )
        return ref(Query(self.spelling(node), kind, arguments, given, self.place(node)))

    def _inside_prior(self, node: Node, subjects: Sequence[Subject]) -> Expr:
        """The question that `prior` wraps. Variables stand for their distribution."""
        if len(subjects) > 1 or not queries_in(subjects[0].expr):
            return self._query(node, KINDS["posterior"], [subjects])
        require_queries_only(self, node, subjects[0].expr)
        return subjects[0].expr

    def _over_list(self, node: Node, kind: Kind, subject: Subject, given: Sequence[Evidence]) -> Expr:
        """One query for each item. But where the items have values, `mean` is their average, as it is in a law."""
        parts, is_random = subject.parts, any(isinstance(each, Variable) for each in targets(subject.expr))
        if kind.name == "mean" and not given and (self._variables_have_values or not is_random):
            return apply(op.DIVIDE, apply(op.ADD, *[part.expr for part in parts]), Const(len(parts)))
        return apply(op.LIST, *[self._query(node, kind, [part], given) for part in parts], sort=NUMBER.listed)

    def _given(self, node: Node) -> list[Evidence]:
        if isinstance(node, Invocation) and node.name == "do":
            return self._interventions(node.arguments or [node])
        if (about_text := self._model.observer.text_event(self, node)) is not None:
            return about_text
        event, words, span = self.event(node), self.spelling(node), self.place(node)
        return [Unsettled(words, span, event)] if queries_in(event) else knowing(event, words, span, self._definer)

    def _interventions(self, arguments: Sequence[Node]) -> list[Evidence]:
        found: list[Evidence] = []
        for argument in arguments:
            for event in conjuncts(self.event(argument)):
                assignment = as_assignment(event)
                if assignment is None or not isinstance(assignment[0], Variable):
                    cure = "write `do(X = 1)`, `do(X)` or `do(not X)`"
                    raise self.error(argument, "`do` sets a variable to a value", cure)
                found.append(Intervention(f"do({self.spelling(argument)})", self.place(argument), *assignment))
        return found

    def _given_in_graph(self, node: Node) -> list[Evidence]:
        """Evidence where only the arrows matter, so that variables of any sort may stand with no value."""
        set_outright = node.arguments if isinstance(node, Invocation) and node.name == "do" else ()
        found: list[Evidence] = []
        for part in set_outright or [node]:
            if not isinstance(part, syntax.Word | syntax.Subscript | syntax.Listing):
                found += self._interventions([part]) if set_outright else self._given(part)
            elif not isinstance(part, syntax.Listing) or part.items:
                words, span = self.spelling(node), self.place(part)
                found += [Given(words, span, each, bool(set_outright)) for each in read_variables(self, part)]
        return found


def _refuse_constants(subjects: Sequence[Subject]) -> None:
    """`P(X = 1, 2)` would otherwise be read as a joint table."""
    for subject in subjects:
        if type(subject.expr) is Const:
            cure = "for one of several values write `X in [1, 2]`"
            raise InputError(f"`{subject.name}` is not an event or a variable", subject.span, cure)
