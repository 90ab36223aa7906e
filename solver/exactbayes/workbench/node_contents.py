"""What the nodes of the network show: the posterior of a chance variable, and the policy of a decision."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from heapq import nlargest
from typing import TypeVar

from exactbayes.errors import ExactBayesError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.tree import ref
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable, ancestors
from exactbayes.queries.number import Number
from exactbayes.queries.query import Query, Question
from exactbayes.queries.query_catalogue import KINDS
from exactbayes.queries.results import NumberResult, PolicyResult, Result, StatesResult, TableResult
from exactbayes.queries.subjects import Subject
from exactbayes.report.answering import solver_for
from exactbayes.report.entries import Entry
from exactbayes.report.notation.unicode_text import linear
from exactbayes.report.writers.result_parts import summary
from exactbayes.timeouts import Task, TimeLimitError, bounded
from exactbayes.workbench.clicks import observations
from exactbayes.workbench.network_view import MOST_ROWS, rule_lines, shown_states
from exactbayes.workbench.protocol import Reply

_Found = TypeVar("_Found")

_DIGITS = 3
_ROUNDING = 1e-12
_FILLING_NODES = Task("working out the posteriors in the network", "try a smaller model")
_SUMMARY_SECONDS = 1.5
"""The time for all the means and sds. Nobody asked for them, and the next click waits until they are done."""


def beliefs_reply(conditioned: Conditioned) -> Reply:
    """The posterior of each variable that has one: the rows of a finite one, and the mean and sd of any other."""
    settings = replace(conditioned.settings, digits=_DIGITS, arithmetic="numeric")
    rough = Conditioned.on(conditioned.model, conditioned.findings, settings, conditioned.factory)
    solver, free = solver_for(rough), _free_variables(rough)
    finite = [each for each in free if shown_states(each, rough.model)]
    beliefs, summaries = {}, {}

    def answer(kind: str, variable: Variable) -> Result:
        return solver(_question(kind, variable)).result

    def attempt(work: Callable[..., _Found], *arguments: object) -> _Found | None:
        try:
            return bounded(_FILLING_NODES, settings.timeout, work, *arguments)
        except TimeLimitError:
            raise
        except ExactBayesError:
            return None

    def summarise() -> None:
        for variable in (each for each in free if not each.states):
            with suppress(ExactBayesError):
                mean, sd = (_decimal(answer(kind, variable)) for kind in ("mean", "sd"))
                if mean and sd:
                    summaries[variable.name] = f"mean {mean}, sd {sd}"

    # After one timeout the other bars are left out, since each could take as long.
    with suppress(TimeLimitError):
        if finite:
            attempt(rough.prepare, finite)
        for variable in finite:
            found = attempt(answer, "posterior", variable)
            if isinstance(found, TableResult) and not any(number.is_symbolic for number in found.rows.values()):
                beliefs[variable.name] = _rows({state: number for (state,), number in found.rows.items()})
        bounded(_FILLING_NODES, _SUMMARY_SECONDS, summarise)
    return {"part": "beliefs", "beliefs": beliefs, "summaries": summaries}


def policies_reply(model: Model, entries: Sequence[Entry]) -> Reply:
    """The rules of each decision, from the first answer that has some."""
    policies: dict[str, Reply] = {}
    for entry in entries:
        for name, rules in _rules(entry.result):
            if name in model.variables and name not in policies:
                room = rule_lines(model.variables[name])
                lines = [linear(summary(rule)) for rule in rules[:room]]
                if len(rules) > room:
                    lines[-1:] = [f"… and {len(rules) - room + 1:,} more rules in the answers"]
                policies[name] = {"query": entry.query, "rules": lines}
    return {"part": "policies", "policies": policies}


def _question(kind: str, variable: Variable) -> Question:
    """A query about one variable. It is not read from text, since a formula cannot spell every name."""
    text, subject = f"{kind}({variable.name})", Subject(variable.name, ref(variable))
    return Question(text, ref(Query(text, KINDS[kind], [[subject] if kind == "posterior" else subject], (), None)))


def _free_variables(conditioned: Conditioned) -> list[Variable]:
    """The variables that have no value, and do not wait for a decision."""
    known = {each.variable for each in observations(conditioned.findings)}
    variables = [each for each in conditioned.model.variables.values() if each not in known]
    undecided = {each for each in variables if each.is_decision}
    return [each for each in variables if not (undecided and undecided.intersection(ancestors([each], cut=known)))]


def _rows(chances: Mapping[str, Number]) -> list[tuple[str, float, str | None]]:
    """Of many states, the most probable are kept."""
    shares = {state: float(number) for state, number in chances.items()}
    kept = nlargest(MOST_ROWS, shares, key=shares.__getitem__)
    return [(state, share, _figure(chances[state])) for state, share in shares.items() if state in kept]


def _figure(number: Number) -> str | None:
    """Rounding never claims a certainty that is not there."""
    return ">0.999" if number.decimal == "1.00" and float(number) < 1 - _ROUNDING else number.decimal


def _decimal(result: Result) -> str | None:
    return result.number.decimal if isinstance(result, NumberResult) else None


def _rules(result: Result) -> Iterator[tuple[str, Sequence[Result]]]:
    """Each decision that an answer settles, with a result for each of its rules."""
    match result:
        case PolicyResult(tables):
            for table in tables:
                singles = [table._replace(rows={states: actions}) for states, actions in table.rows.items()]
                yield table.decision, [replace(result, tables=(single,)) for single in singles]
        case StatesResult(ties, expected) if expected:
            yield from ((name, [result]) for name in ties[0])
