"""A CPD written as a formula, such as `Normal(a + b * x, sd=1)`. Each call of a family is an independent draw."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

from exactbayes.algebra.atoms import Range
from exactbayes.algebra.rationals import RATIONAL, parse_number
from exactbayes.errors import placed
from exactbayes.language.formula import operations as op
from exactbayes.language.formula import syntax
from exactbayes.language.formula.hints import CALLED_ELSEWHERE
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.reader import ONLY_AN_END
from exactbayes.language.formula.resolver import Resolver
from exactbayes.language.formula.syntax import Invocation, Syntax
from exactbayes.language.formula.tokens import tokenise
from exactbayes.language.formula.tree import (
    MINUS_INFINITY,
    PLUS_INFINITY,
    TRUE,
    Apply,
    Const,
    Expr,
    Ref,
    Target,
    apply,
    evaluate,
    holds,
    rational,
)
from exactbayes.language.formula.values import INFINITY, NUMBER, STATE, TRUTH, States
from exactbayes.model.build.definition_context import ChainRule, DefinitionContext
from exactbayes.model.cpds import CPD, Deterministic, Parametric, Switch, Unspecified, either, parametric
from exactbayes.model.families import FAMILIES, Family
from exactbayes.model.families.call_arguments import LIST_PARAMETERS, arguments_of, family_arguments

DRAWS = frozenset([*FAMILIES, *LIST_PARAMETERS, "Draw", "Decision", "Jeffreys"])
CALLED_ELSEWHERE.update(dict.fromkeys(DRAWS, ("a law", "give the draw a name of its own under `variables`")))


def has_draw(text: Text) -> bool:
    """Whether a formula calls a family, perhaps a misspelt one."""
    tokens = tokenise(text)
    spelt = {name.lower() for name in DRAWS} - {"gamma"}
    return any(
        word.kind == "word" and after.kind == "(" and (word.text[0].isupper() or word.text in spelt)
        for word, after in pairwise(tokens)
    )


def formula_cpd(text: Text, context: DefinitionContext, *, may_be_a_state: bool) -> Any:
    """The CPD that a formula states. Only where `may_be_a_state` is a lone unknown word the name of a state."""
    declared = context.declared
    is_literal = declared and declared.type != NUMBER and text not in context.names
    if declared and is_literal and (value := declared.find(text)) is not None:
        context.names.vet_spelling(text, value, context.name, text.span)
        return Deterministic(Const(value, declared.type))
    if may_be_a_state and not declared and _is_phrase(text, context):
        return Deterministic(Const(str(text), STATE))
    resolver = CPDResolver(text, context)
    if not may_be_a_state and resolver.is_state(resolver.root):
        return Deterministic(resolver.expression(resolver.root))
    return resolver.cpd(resolver.root)


def _is_phrase(text: Text, context: DefinitionContext) -> bool:
    """Whether a text is like `very high` or `low-risk`: words that name nothing, and so cannot be a formula."""
    tokens = tokenise(text)[:-1]
    words = [token.text for token in tokens if token.kind == "word"]
    is_plain = all(token.kind in ("word", "-") for token in tokens)
    return len(words) > 1 and is_plain and not any(word in context.names or word in context.bound for word in words)


class CPDResolver(Resolver):
    """Resolves a formula in the CPD of one variable."""

    takes_keywords = DRAWS

    def __init__(self, text: Text, context: DefinitionContext) -> None:
        super().__init__(text, context.names, context.bound)
        self.context = context
        self._draws: dict[Target, str] = {}
        self._latest: dict[Syntax, tuple[dict[str, Expr], Expr]] = {}

    def callables(self) -> Iterable[str]:
        return sorted(DRAWS)

    def call(self, node: Invocation) -> Expr:
        if node.name not in DRAWS:
            return super().call(node)
        # A call is one draw for each pass of a loop, however often it is read, as the middle of `a < b != c` is.
        if node in self._latest and self._latest[node][0] is self.bound:
            return self._latest[node][1]
        draw = self.context.define(self._draw(node), hidden=True)
        self._latest[node] = self.bound, draw
        if type(draw) is Ref:
            self._draws[draw.target] = self.spelling(node)
        return draw

    def expression(self, node: Syntax) -> Expr:
        expr = super().expression(node)
        if len(self._draws) > 1:
            from exactbayes.model.build.mixtures import refuse_weighted_sum

            refuse_weighted_sum(self, node, expr, self._draws)
        return expr

    def branch(self, test: Expr, node: Syntax) -> Expr:
        with self._under(test):
            return self.expression(node)

    @contextmanager
    def _under(self, test: Expr) -> Iterator[None]:
        outer = self.context
        self.context = self.context.under(test)
        try:
            yield
        finally:
            self.context = outer

    def cpd(self, node: Syntax) -> Any:
        """The CPD of a node whose value is the variable's own."""
        if isinstance(node, Invocation) and node.name in DRAWS:
            return self._draw(node)
        if not isinstance(node, syntax.IfElse):
            return Deterministic(self._result(node))
        test = self.event(node.test)
        if type(test) is Const and isinstance(test.value, RATIONAL):
            return self.cpd(node.then if test.value else node.otherwise)
        with self._under(test):
            then = self.cpd(node.then)
        with self._under(holds(op.NOT, test)):
            otherwise = self.cpd(node.otherwise)
        for side, other in ((node.then, otherwise), (node.otherwise, then)):
            is_lone_word = isinstance(side, syntax.Word) and self.is_state(side)
            if is_lone_word and not self.context.declared and _gives_numbers(other):
                # Beside numbers it is a misspelt name, which resolving it reports.
                self.expression(side)
        if isinstance(then, Deterministic) and isinstance(otherwise, Deterministic):
            type_ = self.common_type(node, [then.value, otherwise.value])
            return Deterministic(apply(op.IF, test, then.value, otherwise.value, type_=type_))
        return either(test, then, otherwise)

    def _result(self, node: Syntax) -> Expr:
        declared = self.context.declared
        spelling = self.state_name(node)
        named = declared is not None and declared.type != NUMBER
        is_name = isinstance(node, syntax.Word) and self.knows(spelling)
        if declared and named and is_name and spelling in declared.labels:
            cure = f"write '{spelling}' in quotes for the state, or in backticks for the name"
            raise self.error(node, f"`{spelling}` is both a state of `{self.context.name}` and a name", cure)
        if declared and (self.is_state(node) or (named and isinstance(node, syntax.Numeral))):
            return self.state(node, declared, spelling, self.context.name)
        if self.is_state(node):
            return Const(spelling, STATE)
        value = self.expression(node)
        if value.type == INFINITY:
            raise self.error(node, f"`{self.context.name}` cannot be infinite", ONLY_AN_END)
        return value._replace(label=spelling) if type(value) is Const and parse_number(spelling) is not None else value

    def _draw(self, node: Invocation) -> CPD | ChainRule:
        if node.given:
            raise self.error(node.given[0], f"`{node.name}` takes no `|`", "make its parameters depend on the parents")
        with placed(self.place(node)):
            if node.name in FAMILIES:
                return self._from_family(node, FAMILIES[node.name])
            if node.name == "Decision":
                return self._decision(node)
            if node.name == "Jeffreys":
                return self._jeffreys(node)
            if node.name == "Mixture":
                return self._mixture(*arguments_of(self, node, LIST_PARAMETERS[node.name]))
            from exactbayes.model.build.multivariate import multivariate_cpd

            return multivariate_cpd(self, node)

    def _jeffreys(self, node: Invocation) -> CPD:
        from exactbayes.model.build.jeffreys import jeffreys

        [data] = arguments_of(self, node, ["data"])
        if node is not self.root or not isinstance(data, syntax.Word):
            raise self.error(node, "`Jeffreys` is a whole law, and takes the name of the data", "write `Jeffreys(y)`")
        return jeffreys(data.name, self.context.name, self.context.names)

    def _decision(self, node: Invocation) -> Unspecified:
        keywords = {each.name for each in node.keywords}
        parameters = ["range" if "range" in keywords and not node.arguments else "actions"]
        if "given" in keywords or len(keywords) + len(node.arguments) > 1:
            parameters.append("given")
        actions, *seen = arguments_of(self, node, parameters)
        given = tuple(dict.fromkeys(each for part in seen for each in self._seen(part)))
        if parameters[0] == "range":
            return Unspecified(None, is_decision=True, given=given, within=self._action_range(actions))
        return Unspecified(States.spelt(tuple(dict.fromkeys(self.labels(actions)))), is_decision=True, given=given)

    def _seen(self, node: Syntax) -> list[Ref]:
        """A variable, or those of a list, whose types may differ."""
        if isinstance(node, syntax.Listing):
            return [each for item in node.items for each in self._seen(item)]
        found = self.expression(node)
        items = self.items_in(node, found) if found.type.depth else [found]
        if any(type(item) is Apply or (type(item) is Ref and item.target.hidden) for item in items):
            cause = f"a decision sees variables, and `{self.spelling(node)}` is a formula"
            raise self.error(node, cause, "give the formula a name of its own under `variables`")
        return [item for item in items if type(item) is Ref]

    def _action_range(self, node: Syntax) -> Range:
        ends = list(map(self.expression, node.items)) if isinstance(node, syntax.Listing) else []
        if len(ends) == 2:
            low, high = map(rational, ends)
            are_ends = (low is not None or ends[0] == MINUS_INFINITY) and (high is not None or ends[1] == PLUS_INFINITY)
            if are_ends and (low is None or high is None or low < high):
                return Range(low, high, closed=True)
        cause = "the range of a decision is two plain numbers, the lower first"
        raise self.error(node, cause, "write `range=[0, 1]` or `range=[0, inf]`")

    def _mixture(self, weights: Syntax, laws: Syntax) -> Switch:
        """One of several laws, picked by a hidden variable."""
        from exactbayes.model.build.mixtures import component_cpd

        chances = self.expression(weights)
        count = len(self.numbers(weights, chances))
        component = self.context.define(component_cpd(chances, self.context.name), hidden=True)
        branches: list[CPD] = []

        def add(node: Syntax) -> None:
            with self._under(holds(op.EQUAL, component, Const(len(branches)))):
                branches.append(self.cpd(node))

        if isinstance(laws, syntax.Listing):
            for law in laws.items:
                add(law)
        elif isinstance(laws, syntax.Comprehension):
            for test in self._passes(laws.loops, TRUE):
                if type(test) is not Const:
                    raise self.error(laws, "the length of this list depends on a variable")
                add(laws.item)
        else:
            branches += map(Deterministic, self.items(laws))
        if len(branches) != count:
            raise self.error(laws, f"`Mixture` needs a law for each weight: {count}, and not {len(branches)}")
        return Switch(component, tuple(branches))

    def numbers(self, node: Syntax, expr: Expr) -> Sequence[Expr]:
        items = self.items_in(node, expr)
        if not items or any(item.type not in (NUMBER, TRUTH) for item in items):
            raise self.error(node, f"`{self.spelling(node)}` must be a list of numbers")
        return items

    def labels(self, node: Syntax) -> list[str]:
        """The spellings in a constant list of states or numbers."""
        if isinstance(node, syntax.Listing) and any(map(self.is_state, node.items)):
            return [self.state_name(item) for item in node.items]
        items = self.items(node)
        if not items or any(type(item) is not Const or item.type.depth for item in items):
            raise self.error(node, f"`{self.spelling(node)}` must be a list of states or numbers")
        states = States(evaluate(self.expression(node), {}), items[0].type)
        return states.labels

    def _from_family(self, node: Invocation, family: Family) -> Parametric:
        family, nodes = family_arguments(self, node, family)
        arguments = []
        for name, argument in zip(family.parameters, nodes, strict=True):
            arguments.append(self.expression(argument) if name in family.lists else self.number(argument))
            if name in family.lists and arguments[-1].type not in (NUMBER.listed, TRUTH.listed):
                raise self.wrong_type(argument, arguments[-1], NUMBER.listed, f"write `{family.name}([0.2, 0.8])`")
        return parametric(family, arguments, self.context.name)


def _gives_numbers(cpd: CPD | ChainRule) -> bool:
    return cpd.value.type != STATE if isinstance(cpd, Deterministic) else isinstance(cpd, Parametric)
