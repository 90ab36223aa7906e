"""What to draw for an answer: the network with its posteriors, or one variable's prior against its posterior."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from exactbayes import limits
from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.distributions import Continuous
from exactbayes.errors import ExactBayesError
from exactbayes.formula.tree import Expr, Ref, ref, targets
from exactbayes.formula.values import NUMBER, Undefined, value_text
from exactbayes.inference.task import Task
from exactbayes.model.evidence import Intervention, Observation
from exactbayes.model.laws import Unspecified
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.posteriors import distribution
from exactbayes.queries.query import Inquiry, Query, Subject, flattened
from exactbayes.queries.structure import Given
from exactbayes.results.kinds import Interval, Names, Result, Truth
from exactbayes.results.pictures import Bars, Curves, Diagram, Node, Picture
from exactbayes.working.pen import floats

# The moments of a formula are found without its distribution, which may cost far more than they did.
_OF_A_DISTRIBUTION = ("posterior", "median", "quantile", "interval", "hdi")
_FORMULA_OPERATIONS = 2_000
_FEWEST_NODES = 3
_MOST_BARS = 12
_NODE_STATES = 100
_MOST_POINTS = 200_000
_POINTS = 161
_TAIL = fmpq(1, 400)
_MARGIN = 0.3
_DIGITS = 4
_MEMORY_BYTES = 2**28


def picture_of(inquiry: Inquiry, question: Expr, result: Result, drawn: dict[Any, Any]) -> Picture | None:
    """`drawn` keeps the pictures that several questions share."""
    queries: list[Query] = targets(question)
    if len(queries) != 1:
        return None
    [query] = queries
    inquiry, arguments = inquiry.opened(query)
    if query.kind.name == "prior":
        return picture_of(inquiry, arguments[0], result, drawn)
    if type(question) is Ref and isinstance(result, Truth | Names):
        return _marked(inquiry, result)
    subject = _subject(arguments[0]) if arguments and query.kind.name not in ("mle", "p_value") else None
    if subject and type(subject.expr) is not Ref and query.kind.name not in _OF_A_DISTRIBUTION:
        subject = None
    variable = subject and inquiry.variable(subject)
    is_number = variable is not None and _is_on_a_line(variable, result)
    evidence = inquiry.task.evidence
    if not is_number and query.kind.reads_evidence:
        if evidence not in drawn:
            drawn[evidence] = _attempt(_network, inquiry)
        if drawn[evidence]:
            return drawn[evidence]  # type: ignore[no-any-return]
    if variable is None:
        return None
    if (key := (evidence, variable, is_number)) not in drawn:
        drawn[key] = _attempt(_curves if is_number else _bars, inquiry, variable)
    picture: Bars | Curves | None = drawn[key]
    if picture and not _has_data(inquiry):
        picture = replace(picture, role="prior")
    if isinstance(picture, Curves) and isinstance(result, Interval) and not result.low.is_symbolic:
        label = f"{arguments[1].name} {'interval' if query.kind.name == 'interval' else 'HDI'}"
        return replace(picture, interval=(float(result.low), float(result.high)), interval_label=label)
    return picture


def graph_of(inquiry: Inquiry, shares: dict[Variable, dict[str, float]] | None = None) -> Diagram | None:
    """The model's graph under the evidence, if it is small enough to draw."""
    variables = inquiry.model.variables.values()
    if len(variables) > limits.DRAWN_NODES:
        return None
    seen = {each.variable: each for each in inquiry.task.evidence if isinstance(each, Observation)}
    nodes = []
    for variable in variables:
        fact = seen.get(variable)
        parents = [] if type(fact) is Intervention else [each.name for each in variable.named_parents]
        value = (variable.states.label if variable.states else value_text)(fact.value) if fact else None
        nodes.append(Node(variable.name, parents, (shares or {}).get(variable, {}), value))
    return Diagram(nodes)


def _marked(inquiry: Inquiry, result: Truth | Names) -> Diagram | None:
    """The graph of a question about its structure, with what is given shaded and an open path or the answer marked."""
    graph = graph_of(inquiry)
    if graph is None:
        return None
    given = {each.variable.name: each for each in inquiry.task.evidence if isinstance(each, Given)}
    nodes = [
        replace(node, observed="", parents=() if given[node.name].is_set else node.parents)
        if node.name in given
        else node
        for node in graph.nodes
    ]
    if isinstance(result, Truth):
        return Diagram(nodes, result.path)
    return Diagram(nodes, path_label="the answer", marked=result.value or ())


def _attempt(draw: Any, *arguments: Any) -> Any:
    """A picture asks more than its answer did. What is improper, undecided or past a limit is left out."""
    try:
        return draw(*arguments)
    except ExactBayesError:
        return None


def _subject(argument: Any) -> Subject | None:
    """The one quantity that a query is about. That of an event is its variable."""
    subjects = argument if isinstance(argument, list) else [argument]
    if not all(isinstance(each, Subject) for each in subjects) or len(parts := flattened(subjects)) != 1:
        return None
    [subject] = parts
    variables = targets(subject.expr)
    if subject.expr.sort == NUMBER and variables:
        return subject
    return Subject(variables[0].name, ref(variables[0])) if len(variables) == 1 else None


def _is_on_a_line(variable: Variable, result: Result) -> bool:
    """Whether a variable is drawn along a number line, and not as a bar for each state."""
    if variable.states is None:
        return True
    return variable.sort == NUMBER and (variable.states.size > _MOST_BARS or isinstance(result, Interval))


def _has_data(inquiry: Inquiry) -> bool:
    return len(inquiry.interventions) < len(inquiry.task.evidence)


def _rough(inquiry: Inquiry) -> Task:
    settings = inquiry.task.settings
    return Task(
        inquiry.task.evidence,
        replace(settings, digits=_DIGITS, arithmetic="numeric", max_memory=min(settings.max_memory, _MEMORY_BYTES)),
    )


def _network(inquiry: Inquiry) -> Diagram | None:
    variables = list(inquiry.model.variables.values())
    if not _FEWEST_NODES <= len(variables) <= limits.DRAWN_NODES or not any(each.parents for each in variables):
        return None
    known = {each.variable for each in inquiry.task.evidence if isinstance(each, Observation)}
    if any(each.states is None for each in ancestors(variables) if each not in known):
        return None
    undecided = {each for each in variables if isinstance(each.law, Unspecified) and each not in known}
    free = [
        each
        for each in variables
        if each not in known
        and each.finite.size <= _NODE_STATES
        and (not undecided or undecided.isdisjoint(ancestors([each])))
    ]
    task = _rough(inquiry)
    task.prepare(free)
    shares = {each: floats(task.weights([each])) for each in free}
    if not all(shares.values()):
        return graph_of(inquiry)
    return graph_of(
        inquiry, {each: dict(zip(each.finite.labels, found or (), strict=True)) for each, found in shares.items()}
    )


def _prior_and_posterior(inquiry: Inquiry, variable: Variable) -> tuple[list[float] | None, list[float] | None]:
    def shares(of: Inquiry) -> list[float] | None:
        return floats(of.task.weights([variable]))

    if variable.finite.size > _MOST_POINTS:
        return None, None
    return _attempt(shares, inquiry.before_evidence()) if _has_data(inquiry) else None, shares(inquiry)


def _bars(inquiry: Inquiry, variable: Variable) -> Bars | None:
    prior, posterior = _prior_and_posterior(inquiry, variable)
    return Bars(variable.name, variable.finite.labels, posterior, prior) if posterior else None


def _curves(inquiry: Inquiry, variable: Variable) -> Curves | None:
    if variable.states:
        prior, posterior = _prior_and_posterior(inquiry, variable)
        values = variable.states.values if posterior else ()
        places = {row: _float(x) for row, x in enumerate(values) if type(x) is not Undefined and has_value(x)}
        rows = sorted(places, key=places.__getitem__)
        if not posterior or not rows:
            return None
        return Curves(
            variable.name,
            [places[row] for row in rows],
            [posterior[row] for row in rows],
            prior and [prior[row] for row in rows],
            False,
        )
    after = _explicit(inquiry, variable)
    if after is None or not (points := _points(after, variable)):
        return None
    law = _attempt(_explicit, inquiry.before_evidence(), variable) if _has_data(inquiry) else None
    return Curves(
        variable.name, points, _heights(after, points), law and _attempt(_heights, law, points), variable.is_real
    )


def _explicit(inquiry: Inquiry, variable: Variable) -> Continuous | None:
    """A distribution that has a formula. Any other would cost an integral for each point of its curve."""
    found = distribution(inquiry, Subject(variable.name, ref(variable)))
    if not isinstance(found, Continuous) or found.tabular():
        return None
    return found if found.density().formula.count_ops() <= _FORMULA_OPERATIONS else None


def _points(law: Continuous, variable: Variable) -> list[float]:
    """Places that span nearly all of a distribution, and reach the ends of its range where those are near."""
    assert variable.unknown
    ends = [law.quantile(level) for level in (_TAIL, 1 - _TAIL)]
    if not all(map(has_value, ends)):
        return []
    low, high = map(_float, ends)
    margin = (high - low) * _MARGIN or 1
    least, most, _ = variable.unknown.range
    low = _float(least) if least is not None and low - 3 * margin < _float(least) else low - margin
    high = _float(most) if most is not None and high + 3 * margin > _float(most) else high + margin
    if variable.is_real:
        inset = (high - low) * 1e-4
        return list(map(float, np.linspace(low + inset, high - inset, _POINTS)))
    return list(map(float, np.unique(np.linspace(low, high, _POINTS).round())))


def _heights(law: Continuous, points: Sequence[float]) -> list[float]:
    return [law.height(point) for point in points]


def _float(value: Scalar) -> float:
    return float(value) if isinstance(value, int) else float(enclose(value, 53))
