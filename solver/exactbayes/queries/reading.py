"""From the text of a query to a formula of `Query`s."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from exactbayes.errors import InputError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.calls import list_function
from exactbayes.language.formula.hints import CALLED_ELSEWHERE
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.syntax import Invocation, Syntax
from exactbayes.language.formula.tokens import KEYWORDS
from exactbayes.language.formula.tree import Const, Expr, Ref, apply, items_of, ref, targets
from exactbayes.language.formula.values import NUMBER, TRUTH
from exactbayes.model.build.observations import Observer
from exactbayes.model.divorcing import VariableFactory
from exactbayes.model.evidence import Evidence, Intervention, as_assignment, conjuncts, knowing
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable, once_per_variable
from exactbayes.queries.query import (
    RESULT,
    PossibleWorld,
    Query,
    QueryKind,
    Question,
    Takes,
    Trait,
    Unplayed,
    Unsettled,
    queries_in,
)
from exactbayes.queries.query_arguments import read_arguments, read_variables, require_queries_only
from exactbayes.queries.query_catalogue import KINDS
from exactbayes.queries.subjects import Goal, Subject, unobserved

CALLED_ELSEWHERE.update(dict.fromkeys([*KINDS, "do", "had"], ("part of a query", "queries stand under `ask`")))

_LONE_POSTERIOR = re.compile(r"posterior\((?P<subject>(?P<word>[A-Za-z_][A-Za-z_0-9]*)|`(?P<name>[^`]+)`)\)")
_SQUARED_DEVIATIONS = "mean([({x} - mean({xs}))^2 for {x} in {xs}])"
_TWO_READINGS = {
    "variance": (_SQUARED_DEVIATIONS, "[variance({x}) for {x} in {xs}]"),
    "sd": (f"sqrt({_SQUARED_DEVIATIONS})", "[sd({x}) for {x} in {xs}]"),
    "quantile": ("sorted({xs})[k]", "[quantile({x}, q) for {x} in {xs}]"),
    "mode": ("count({xs}, value) = max(count({xs}, {x}) for {x} in {xs})", "mode({xs})"),
}
"""The queries that could also be a statistic of a list's items, with a spelling of that and one of the query."""


def read_query(text: Text, model: Model, factory: VariableFactory) -> Expr:
    """The formula that a query states. All that it refers to are queries."""
    reader = _QueryReader(text, model, factory)
    formula = reader.expression(reader.root)
    require_queries_only(reader, reader.root, formula)
    if formula.type not in (NUMBER, TRUTH, RESULT, NUMBER.listed):
        raise text.error(f"`{text}` is {formula.type}, and not a question", "ask for `P(...)` or `posterior(...)`")
    return formula


def lone_posterior(query: str, model: Model) -> Question | None:
    """The quick way for what programs mostly ask: the posterior of one finite variable, by its name. Else None."""
    match = _LONE_POSTERIOR.fullmatch(query)
    if match is None or match["word"] in KEYWORDS:
        return None
    name = match["word"] or match["name"]
    subject = model.names.built(name) if name in model.names else None
    if type(subject) is not Ref or not subject.target.states:
        return None
    text = Text.alone(query, "query")
    subjects = [Subject(name, subject, text.place(*match.span("subject")))]
    return Question(text, ref(Query(query, KINDS["posterior"], [subjects], (), text.span)))


class _QueryReader(Resolver):
    takes_keywords = frozenset(name for name, kind in KINDS.items() if Takes.LOSS in kind.takes)

    def __init__(self, text: Text, model: Model, factory: VariableFactory) -> None:
        super().__init__(text, model.names)
        self._model, self._factory = model, factory
        self._variables_have_values = False
        self._worlds: list[PossibleWorld] = []

    def callables(self) -> Iterable[str]:
        return [*KINDS, "had"]

    def call(self, node: Invocation) -> Expr:
        if node.name == "do":
            raise self.error(node, "`do` stands after the `|` of a query", "write `P(Y | do(X = 1))`")
        if node.name == "had":
            return self._had(node)
        if node.name not in KINDS:
            return super().call(node)
        kind = KINDS[node.name]
        outer_worlds = self._worlds
        self._worlds = []
        if Takes.LATE_QUERY in kind.takes:
            with self._reading(about_variables=False):
                from exactbayes.queries.long_run import read_limit

                questions = read_limit(self, node, self._model.names)
            require_queries_only(self, node, questions[0])
            return self._query(node, kind._replace(type=questions[0].type), [questions])
        read_given = self._given_in_graph if Trait.ARROWS_ONLY in kind.traits else self._given
        with self._reading(about_variables=True):
            given = [each for event in node.given for each in read_given(event)]
        with self._reading(about_variables=not kind.wraps_queries):
            arguments = read_arguments(self, node, kind)
        given += self._worlds
        self._worlds = outer_worlds
        if Trait.TABULATES_VARIABLES in kind.traits and any(subject.expr.type != TRUTH for subject in arguments[0]):
            _refuse_constants(arguments[0][1:])
            kind = KINDS["posterior"]
        elif Trait.WRAPS_QUESTION in kind.traits:
            inner = self._inside_prior(node, arguments[0])
            if Trait.READS_THE_PAST in kind.traits and inner.type == NUMBER.listed:
                return self._each_filtered(node, kind._replace(takes=(Takes.QUERY,)), inner, given)
            kind, arguments = kind._replace(takes=(Takes.QUERY,), type=inner.type), [inner]
        elif kind.takes[:1] == (Takes.NUMBERS,) and arguments[0].expr.type.depth:
            return self._over_list(node, kind, arguments, given)
        elif (
            Takes.CANDIDATES in kind.takes and len(arguments[1]) == 1 and type(node.arguments[1]) is not syntax.Listing
        ):
            from exactbayes.queries.mutual_information import between

            kind = kind._replace(run=between, type=NUMBER)
        elif node.name == "mode" and len(arguments[0]) == 1 and self._is_about_items(node, arguments[0][0]):
            raise self._ambiguous(node)
        return self._query(node, kind, arguments, given)

    def _had(self, node: Invocation) -> Expr:
        from exactbayes.queries.counterfactuals import had

        if not self._variables_have_values:
            cure = f"ask for `P({self.spelling(node)})` or `E({self.spelling(node)})`"
            raise self.error(node, "`had` gives a quantity, which has no single value", cure)
        if len(node.arguments) < 2 or node.given:
            raise self.error(node, "`had` takes a quantity and what is set", "write `had(Y, X = 1)`")
        quantity, *settings = node.arguments
        set_outright = self._interventions(settings, "had")
        action = {each.variable: each.value for each in set_outright if isinstance(each, Intervention)}
        if len(action) < len(set_outright):
            raise self.error(node, "this `had` sets a variable twice", "give each world a `had` of its own")
        words = ", ".join(map(self.spelling, settings))
        value, world = had(self.expression(quantity), action, words, self.place(node))
        self._worlds.append(world)
        return value

    @contextmanager
    def _reading(self, *, about_variables: bool) -> Iterator[None]:
        outer = self._variables_have_values
        self._variables_have_values = about_variables
        yield
        self._variables_have_values = outer

    def _query(self, node: Syntax, kind: QueryKind, arguments: Sequence[Any], given: Sequence[Evidence] = ()) -> Expr:
        if kind.type == RESULT and self._variables_have_values:
            cause = f"`{self.spelling(node)}` gives no number, so it cannot stand inside another query"
            raise self.error(
                node, cause, "name the variable itself, as in `mean(X)`: each query is about the posterior"
            )
        return ref(Query(self.spelling(node), kind, arguments, given, self.place(node)))

    def _inside_prior(self, node: Syntax, subjects: Sequence[Subject]) -> Expr:
        """The question that `prior` or `filtered` wraps. Variables stand for their distribution."""
        if len(subjects) > 1 or not queries_in(subjects[0].expr):
            return self._query(node, KINDS["posterior"], [subjects])
        require_queries_only(self, node, subjects[0].expr)
        return subjects[0].expr

    def _each_filtered(self, node: Syntax, kind: QueryKind, whole: Expr, given: Sequence[Evidence]) -> Expr:
        """Each item of a list has a past of its own."""
        items = items_of(whole)
        if items is None:
            raise self.error(node, "the length of this list is not known", "put `filtered` around each of its items")
        queries = []
        for item in items:
            name = f"filtered({item.target.name})" if type(item) is Ref and not given else self.spelling(node)
            queries.append(ref(Query(name, kind, [item], given, self.place(node))))
        return apply(op.LIST, *queries, type_=NUMBER.listed)

    def _over_list(
        self, node: Invocation, kind: QueryKind, arguments: Sequence[Any], given: Sequence[Evidence]
    ) -> Expr:
        """One query for each item. But where the items have values, `mean` and `median` are as they are in a law."""
        subject, *others = arguments
        if self._is_about_items(node, subject):
            if Trait.IS_LIST_FUNCTION in kind.traits:
                return list_function(self, node, subject.expr)
            if node.name in _TWO_READINGS:
                raise self._ambiguous(node)
        rest = "".join(f", {each.name}" for each in others)
        if node.given:
            rest += f" | {', '.join(map(self.spelling, node.given))}"
        queries = [
            ref(Query(f"{node.name}({part.name}{rest})", kind, [part, *others], given, self.place(node)))
            for part in subject.parts
        ]
        return apply(op.LIST, *queries, type_=NUMBER.listed)

    def _is_about_items(self, node: Invocation, subject: Subject) -> bool:
        """Whether a call is of a list whose items have values: they are constants, or it is inside a query."""
        is_random = any(isinstance(each, Variable) for each in targets(subject.expr))
        return subject.expr.type.depth > 0 and not node.given and (self._variables_have_values or not is_random)

    def _ambiguous(self, node: Invocation) -> InputError:
        names = {"xs": self.spelling(node.arguments[0]), "x": "item" if self.knows("x") else "x"}
        of_items, of_posterior = (each.format(**names) for each in _TWO_READINGS[node.name])
        cause = f"`{self.spelling(node)}` could be about the items of the list, or about their posterior"
        return self.error(node, cause, f"for the first write `{of_items}`; for the second ask for `{of_posterior}`")

    def _given(self, node: Syntax) -> list[Evidence]:
        if isinstance(node, Invocation) and node.name == "do":
            return self._interventions(node.arguments or [node])
        if (about_text := Observer(self._model).text_event(self, node)) is not None:
            return about_text
        event, words, span = self.event(node), self.spelling(node), self.place(node)
        return [Unsettled(words, span, event)] if queries_in(event) else knowing(event, words, span, self._factory)

    def _interventions(self, arguments: Sequence[Syntax], word: str = "do") -> list[Evidence]:
        found: list[Evidence] = []
        for argument in arguments:
            if isinstance(argument, Invocation) and argument.name == "best" and word == "do":
                with self._reading(about_variables=False):
                    [query] = queries_in(self.call(argument))
                from exactbayes.queries.decisions import played

                found.append(Unplayed(f"do({query.name})", self.place(argument), partial(played, query)))
                continue
            for event in conjuncts(self.event(argument)):
                assignment = as_assignment(event)
                if assignment is None or not isinstance(assignment[0], Variable):
                    cure = "write `do(X = 1)`, `do(X)` or `do(not X)`" if word == "do" else "write `had(Y, X = 1)`"
                    raise self.error(argument, f"`{word}` sets a variable to a value", cure)
                found.append(Intervention(f"do({self.spelling(argument)})", self.place(argument), *assignment))
        return found

    def _given_in_graph(self, node: Syntax) -> list[Evidence]:
        """Evidence where only the arrows matter, so that variables of any type may stand with no value."""
        from exactbayes.queries.structure import Given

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


def default_questions(conditioned: Conditioned) -> list[Question]:
    """The posterior of every unobserved variable. A list of real ones is asked as a whole.

    Of an influence diagram, it is the best policy for the sum of the utility nodes.
    """
    if conditioned.model.utilities:
        from exactbayes.queries.decisions import open_decisions

        if decisions := open_decisions(conditioned):
            return [_best_policy(conditioned.model, decisions)]
    model = conditioned.model
    questions: dict[str, Question] = {}
    for variable in unobserved(conditioned):
        name = model.lists.get(variable) if variable.symbol else None
        if name is None:
            questions[variable.name] = _own_posterior(variable)
        elif name not in questions and (listed := model.names.built(name)):
            questions[name] = _posterior_of(Subject(name, listed))
    return list(questions.values())


@once_per_variable
def _own_posterior(variable: Variable) -> Question:
    return _posterior_of(Subject(variable.name, ref(variable)))


def evidence_question() -> Question:
    """All that is left to ask when every variable is observed."""
    return Question("evidence()", ref(Query("evidence()", KINDS["evidence"], [], (), None)))


def _best_policy(model: Model, decisions: Sequence[Variable]) -> Question:
    utility = Subject(" + ".join(model.utilities), apply(op.ADD, *(ref(model.variables[n]) for n in model.utilities)))
    text = f"best({', '.join(each.name for each in decisions)}, utility={utility.name})"
    return Question(text, ref(Query(text, KINDS["best"], [decisions, Goal(utility, is_utility=True)], (), None)))


def _posterior_of(subject: Subject) -> Question:
    text = f"posterior({subject.name})"
    return Question(text, ref(Query(text, KINDS["posterior"], [[subject]], (), None)))
