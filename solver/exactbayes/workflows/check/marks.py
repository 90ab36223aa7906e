"""Marks: the verdict on each `expect` of a spec, with the right answer."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from exactbayes.errors import InputError, Mistakes, NoAnswerError, Span
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.spec.yaml_nodes import Items, Pairs, YamlNode
from exactbayes.queries import results
from exactbayes.queries.query import Question
from exactbayes.report.answering import entry_for
from exactbayes.report.entries import Entry
from exactbayes.report.notation.unicode_text import linear, one_line
from exactbayes.report.writers.result_kinds import numbers_in
from exactbayes.report.writers.result_parts import ROWS_KEPT, summary
from exactbayes.runtime import Settings
from exactbayes.workflows.check.formula_agreement import FormulaComparer
from exactbayes.workflows.check.result_agreement import compared
from exactbayes.workflows.statement import Statement
from exactbayes.workflows.sweep import setting_texts

_LONGEST_EXACT_TEXT = 120


@dataclass(frozen=True, repr=False)
class Mark:
    """Whether the `expected` answer to a query, which stands at `span`, is right.

    `answer` is the right one, cut down to the rows in question. Where none exists it is None, and `reason` says why.
    Where equality can be neither shown nor refuted, the mark is not right, and `doubt` says why.
    """

    query: str
    settings: Mapping[str, str]
    expected: str
    span: Span
    is_right: bool
    answer: Entry | None
    reason: str | None = None
    doubt: str | None = None

    def __repr__(self) -> str:
        setting = ", ".join(f"{name} = {value}" for name, value in self.settings.items())
        verdict = "right" if self.is_right else "UNDECIDED" if self.doubt else "WRONG"
        head = f"{verdict}  {self.query}{f' with {setting}' if setting else ''}"
        value = _in_short(self.answer.result) if self.answer else f"no answer, since {self.reason}"
        blame = "" if self.is_right else f"; line {self.span.line} expects {self.expected}"
        return one_line(f"{head}: {value}{blame}{f' ({self.doubt})' if self.doubt else ''}")


def mark_all(statement: Statement) -> list[Mark]:
    """A mark for each `expect`, setting by setting. Every malformed one is reported."""
    settings = list(statement.settings())
    marks = []
    mistakes = Mistakes()
    for position, setting in enumerate(settings):
        instance = statement.instance(setting)
        conditioned = statement.conditioned(instance, None, Settings())
        for question in instance.questions or ():
            if question.expect is not None:
                with mistakes.gather(question.expect.span):
                    expected = _of_setting(question.expect, position, len(settings)) if setting else question.expect
                    marks.append(_mark(conditioned, question, expected, setting_texts(setting)))
    mistakes.raise_any()
    return marks


def _of_setting(expect: YamlNode, position: int, count: int) -> YamlNode:
    """What is expected of one of the `count` settings of a sweep. All but a list holds for every setting."""
    if not isinstance(expect, Items):
        return expect
    if len(expect) != count:
        cause = f"this lists {len(expect):,} answers, but the sweep has {count:,} settings"
        raise InputError(cause, expect.span, "give one for each setting, with the last constant changing fastest")
    return expect[position]


def _mark(conditioned: Conditioned, question: Question, expected: YamlNode, settings: Mapping[str, str]) -> Mark:
    unmarked = Mark(" ".join(question.text.split()), settings, _as_typed(expected), expected.span, False, None)
    try:
        entry = entry_for(conditioned, question)
    except NoAnswerError as error:
        return replace(unmarked, reason=error.mistakes[0].cause)
    comparer = FormulaComparer(conditioned.model, entry.conditions)
    agrees, result = compared(comparer, expected, entry.result)
    doubt = comparer.doubt if agrees else None
    answer = replace(entry, result=result, settings=settings)
    return replace(unmarked, is_right=agrees and not doubt, answer=answer, doubt=doubt)


def _as_typed(node: YamlNode) -> str:
    if isinstance(node, Pairs):
        return "{" + ", ".join(f"{key}: {_as_typed(value)}" for key, value in node.items()) + "}"
    return f"[{', '.join(map(_as_typed, node))}]" if isinstance(node, Items) else str(node)


def _in_short(result: results.Result) -> str:
    if isinstance(result, results.TableResult) and len(result.rows) > ROWS_KEPT:
        return _in_short(replace(result, rows=dict(list(result.rows.items())[:ROWS_KEPT]))) + ", …"
    exact, rounded = (linear(summary(result, decimals)) for decimals in (False, True))
    if len(exact) > _LONGEST_EXACT_TEXT and not any(number.is_symbolic for number in numbers_in(result)):
        return rounded
    return exact if exact == rounded or not isinstance(result, results.NumberResult) else f"{exact} ({rounded})"
