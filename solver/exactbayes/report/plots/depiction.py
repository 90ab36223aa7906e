"""What to draw for an answer: the network with its posteriors, or one variable's prior against its posterior."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from exactbayes import limits
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula import operations as op
from exactbayes.language.formula.tree import Apply, Expr, Ref, ref, targets, walk
from exactbayes.language.formula.values import NUMBER, value_text
from exactbayes.model.evidence import Intervention, Observation
from exactbayes.model.variable import Variable
from exactbayes.queries import plot_values
from exactbayes.queries.evaluation import opened
from exactbayes.queries.number import Number
from exactbayes.queries.query import Query, QueryKind, Takes, Trait
from exactbayes.queries.results import (
    CurveResult,
    DecisionTable,
    Expected,
    IntervalResult,
    NamesResult,
    PolicyResult,
    RankedResult,
    Result,
    StatesResult,
    TruthResult,
)
from exactbayes.queries.structure import Given
from exactbayes.queries.subjects import Subject, flattened, variable_of
from exactbayes.report.pictures import Bars, Curves, Diagram, DiagramNode, Forest, Overlay, Picture, Tornado
from exactbayes.report.plots.series_pictures import series_of

_COMPARING = ("P", "odds", "mean", "E")
_COMPARISONS = (op.LESS, op.AT_MOST, op.MAX, op.MIN)
_FEWEST_NODES = 3
_MOST_OVERLAID = 20
_MOST_FOREST_ITEMS = 1_000
_MOST_BARS = 12
_MOST_RULES = 6
_MOST_RANKED_BARS = 20
_MOST_NAMED_STATES = 4
_LONGEST_TITLED_EVIDENCE = 40


class PictureChooser:
    """Chooses the picture of each answer, and keeps those that several answers share."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Picture | None] = {}

    def picture(self, conditioned: Conditioned, question: Expr, result: Result) -> Picture | None:
        if isinstance(result, RankedResult):
            return _tornado(result)
        queries: list[Query] = targets(question)
        if queries and question.type == NUMBER.listed:
            if series := plot_values.attempt(series_of, conditioned, queries):
                return series
            if 1 < len(queries) <= _MOST_FOREST_ITEMS and (variables := _summarised(queries)):
                return self._once(_forest, opened(conditioned, queries[0])[0], *variables)
        if len(queries) != 1:
            return None
        [query] = queries
        conditioned, arguments = opened(conditioned, query)
        if Trait.WRAPS_QUESTION in query.kind.traits:
            return self.picture(conditioned, arguments[0], result)
        if type(question) is Ref and isinstance(result, TruthResult | NamesResult):
            return _marked(conditioned, result)
        if isinstance(result, StatesResult | PolicyResult) and result.expected:
            return _influence_diagram(conditioned, query, result, result.expected)
        if isinstance(result, CurveResult):
            role = _role(conditioned)
            curve = Curves(result.variable, result.points, result.heights, is_density=result.is_density, role=role)
            return curve if result.points else None
        return self._of_posteriors(conditioned, query.kind, arguments, result)

    def _of_posteriors(
        self, conditioned: Conditioned, kind: QueryKind, arguments: Sequence[Any], result: Result
    ) -> Picture | None:
        """The densities that a query compares, or the curve of its number, or the network, or else its bars."""
        compared = _compared(arguments[0]) if kind.name in _COMPARING else []
        if len(compared) > 1 and (overlay := self._once(_overlay, conditioned, *compared)):
            return overlay
        subject = _subject(arguments[0]) if arguments and Trait.FREQUENTIST not in kind.traits else None
        if subject and type(subject.expr) is not Ref and Trait.READS_DISTRIBUTION not in kind.traits:
            # The distribution of a formula may cost far more than its moments did.
            subject = None
        variable = subject and variable_of(conditioned, subject)
        if variable is None or not _is_on_a_line(variable, result):
            network = self._once(_network, conditioned) if kind.reads_evidence else None
            return network or (self._once(_bars, conditioned, variable) if variable else None)
        picture = self._once(_curves, conditioned, variable)
        if isinstance(picture, Curves) and isinstance(result, IntervalResult) and not result.low.is_symbolic:
            label = f"{arguments[1].name} {kind.legend or kind.name}"
            return replace(picture, interval=(float(result.low), float(result.high)), interval_label=label)
        return picture

    def _once(
        self, make: Callable[..., Picture | None], conditioned: Conditioned, *variables: Variable
    ) -> Picture | None:
        if (key := (make, conditioned.evidence, variables)) not in self._made:
            self._made[key] = plot_values.attempt(make, conditioned, *variables)
        return self._made[key]


def graph_of(conditioned: Conditioned, chances: dict[Variable, dict[str, float]] | None = None) -> Diagram | None:
    """The model's graph under the evidence, if it is small enough to draw."""
    variables = conditioned.model.variables.values()
    if len(variables) > limits.DRAWN_NODES:
        return None
    seen = {each.variable: each for each in conditioned.evidence if isinstance(each, Observation)}
    nodes = []
    utilities = conditioned.model.utilities
    for variable in variables:
        fact = seen.get(variable)
        parents = [] if type(fact) is Intervention else [each.name for each in variable.named_parents]
        value = (variable.states.label if variable.states else value_text)(fact.value) if fact else None
        kind = "decision" if variable.is_decision else "utility" if variable.name in utilities else "chance"
        if variable in conditioned.model.latent:
            kind = "hidden"
        shares = {} if kind == "utility" else (chances or {}).get(variable, {})
        nodes.append(DiagramNode(variable.name, parents, shares, value, kind))
    return Diagram(nodes)


def _tornado(result: RankedResult) -> Tornado | None:
    rows = dict(islice(result.rows.items(), _MOST_RANKED_BARS))
    numbers = [*rows.values(), *filter(None, [result.baseline])]
    if not rows or any(number.is_symbolic for number in numbers):
        return None
    labels, remark = [", ".join(states) for states in rows], ""
    if len(result.columns) > _MOST_NAMED_STATES:
        labels = ["the most probable", *islice(result.differences(), len(rows) - 1)]
        remark = "of each state, named by how it differs from the first"
    elif len(result.columns) > 1:
        remark = f"of {', '.join(result.columns)}"
    elif result.baseline:
        remark = "with that finding left out; the line is the answer with them all"
    values = list(map(float, rows.values()))
    return Tornado(labels, values, result.heading, len(result.rows), float(result.baseline or 0), remark)


def _influence_diagram(
    conditioned: Conditioned, query: Query, result: StatesResult | PolicyResult, expected: Expected
) -> Diagram | None:
    """The graph with the best actions in the decisions. A utility that is only a formula gets a node of its own."""
    graph = graph_of(conditioned)
    if graph is None:
        return None
    if isinstance(result, PolicyResult):
        remarks = {table.decision: _rules(table) for table in result.tables}
    else:
        remarks = {name: [f"best: {_action(action)}"] for name, action in result.ties[0].items()}
    nodes = {node.name: replace(node, remarks=remarks.get(node.name, ())) for node in graph.nodes}
    subject = query.arguments[-1].subject
    terms = [each.name for each in targets(subject.expr) if each.name in nodes]
    if type(subject.expr) is Ref and terms and not any(terms[0] in node.parents for node in graph.nodes):
        goal = nodes[terms[0]]
    else:
        goal = DiagramNode("total" if subject.name in nodes else subject.name, terms)
    worth = [f"expected: {float(expected.number):.4g}"] if expected.number.decimal else []
    return Diagram(list((nodes | {goal.name: replace(goal, kind="utility", remarks=worth)}).values()))


def _rules(table: DecisionTable) -> list[str]:
    lines = [f"{', '.join(row) or 'best'}: {' or '.join(map(_action, best))}" for row, best in table.rows.items()]
    kept = lines if len(lines) <= _MOST_RULES else [*lines[: _MOST_RULES - 1], "…"]
    return [f"best, by {', '.join(table.given)}", *kept] if table.given else kept


def _action(action: str | Number) -> str:
    return action if isinstance(action, str) else action.decimal or action.exact or ""


def _marked(conditioned: Conditioned, result: TruthResult | NamesResult) -> Diagram | None:
    """The graph of a question about its structure, with what is given shaded and an open path or the answer marked."""
    graph = graph_of(conditioned)
    if graph is None:
        return None
    given = {each.variable.name: each for each in conditioned.evidence if isinstance(each, Given)}
    nodes = [
        replace(node, observed="", parents=() if given[node.name].is_set else node.parents)
        if node.name in given
        else node
        for node in graph.nodes
    ]
    if isinstance(result, TruthResult):
        return Diagram(nodes, result.path)
    # The items of `arrows()` are no nodes.
    marked = [name for name in result.value or () if name in conditioned.model.variables]
    return Diagram(nodes, path_label="the answer", marked=marked)


def _subject(argument: object) -> Subject | None:
    """The one quantity that a query is about. That of an event is its variable."""
    arguments = argument if isinstance(argument, list) else [argument]
    subjects = [each for each in arguments if isinstance(each, Subject)]
    if len(subjects) < len(arguments) or len(parts := flattened(subjects)) != 1:
        return None
    [subject] = parts
    variables = targets(subject.expr)
    if subject.expr.type == NUMBER and variables:
        return subject
    return Subject(variables[0].name, ref(variables[0])) if len(variables) == 1 else None


def _compared(argument: Subject | list[Subject]) -> list[Variable]:
    """The real variables of a formula that sets them against each other, by an inequality or an extreme."""
    formulas = tuple(each.expr for each in (argument if isinstance(argument, list) else [argument]))
    variables: list[Variable] = targets(formulas)
    compares = any(type(part) is Apply and part.operation in _COMPARISONS for part in walk(formulas))
    if not compares or len(variables) > _MOST_OVERLAID or not all(each.is_real for each in variables):
        return []
    return sorted(variables, key=lambda each: each.order)


def _is_on_a_line(variable: Variable, result: Result) -> bool:
    """Whether a variable is drawn along a number line, and not as a bar for each state."""
    if variable.states is None:
        return True
    return variable.type == NUMBER and (variable.states.size > _MOST_BARS or isinstance(result, IntervalResult))


def _role(conditioned: Conditioned) -> str:
    return "posterior" if plot_values.has_data(conditioned) else "prior"


def _network(conditioned: Conditioned) -> Diagram | None:
    variables = conditioned.model.variables.values()
    if not _FEWEST_NODES <= len(variables) <= limits.DRAWN_NODES or not any(each.parents for each in variables):
        return None
    if (chances := plot_values.network_chances(conditioned)) is None:
        return None
    if not all(chances.values()):
        graph, title = graph_of(conditioned), "The network"
    else:
        bars = {each: dict(zip(each.finite.labels, found or (), strict=True)) for each, found in chances.items()}
        graph, title = graph_of(conditioned, bars), f"The {_role(conditioned)} of every variable"
    facts = list(dict.fromkeys(each.words for each in conditioned.evidence))
    if facts and len(given := ", ".join(facts)) <= _LONGEST_TITLED_EVIDENCE:
        title += f", given {given}"
    return graph and replace(graph, title=title)


def _summarised(queries: Sequence[Query]) -> tuple[Variable, ...]:
    """The variables of a list of summaries, if each is of another real variable and all have the same evidence."""
    if any(each.kind.takes[:1] != (Takes.NUMBERS,) or list(each.given) != list(queries[0].given) for each in queries):
        return ()
    formulas = [each.arguments[0].expr for each in queries]
    variables = tuple(dict.fromkeys(each.target for each in formulas if type(each) is Ref and each.target.is_real))
    return variables if len(variables) == len(queries) else ()


def _forest(conditioned: Conditioned, *variables: Variable) -> Forest | None:
    rows = plot_values.five_quantiles(conditioned, variables)
    return Forest([each.name for each in variables], rows) if rows else None


def _overlay(conditioned: Conditioned, *variables: Variable) -> Overlay | None:
    curves = []
    for variable in variables:
        if (heights := plot_values.posterior_heights(conditioned, variable)) is None:
            return None
        curves.append(Curves(variable.name, *heights, role=_role(conditioned)))
    return Overlay(curves)


def _bars(conditioned: Conditioned, variable: Variable) -> Bars | None:
    prior, posterior = plot_values.state_chances(conditioned, variable)
    return Bars(variable.name, variable.finite.labels, posterior, prior, _role(conditioned)) if posterior else None


def _curves(conditioned: Conditioned, variable: Variable) -> Curves | None:
    heights = plot_values.prior_and_posterior_heights(conditioned, variable)
    return heights and Curves(variable.name, *heights, is_density=variable.is_real, role=_role(conditioned))
