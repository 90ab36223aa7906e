"""The steps of a decision problem: sum out, maximise and record the decision function, from the last decision back."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import listing
from exactbayes.inference.factors.factor import Factor
from exactbayes.inference.policy_elimination import Mask, MaximisedOut, SummedOut
from exactbayes.inference.records import Record
from exactbayes.model.information_structure import Information
from exactbayes.model.variable import Variable
from exactbayes.queries.decisions import Controlled, Gain, table_of
from exactbayes.queries.number import Number, reported_number
from exactbayes.queries.real_choices import RealAction, RealReading
from exactbayes.queries.results import TableResult
from exactbayes.queries.strategies import MOST_WORKED_ACTIONS, ExpectedValue, Solved
from exactbayes.queries.subjects import Goal
from exactbayes.report.explain import moment_steps
from exactbayes.report.explain.abridging import MOST_WORKED_STEPS, ROWS_IN_FULL, elided, some_rows
from exactbayes.report.explain.explained_query import ExplainedQuery
from exactbayes.report.explain.names import Names
from exactbayes.report.explain.number_format import NumberFormat, formula
from exactbayes.report.explain.state_tables import Column, state_columns, tabulated
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Math
from exactbayes.report.steps import Equation, Part, Prose, Step, Table, both_forms, forms_of, policy_part


def best(explained: ExplainedQuery, decisions: Sequence[Variable], goal: Goal) -> list[Step]:
    steps = _StrategySteps(explained, goal).of(explained.last(Solved))
    if isinstance(explained.result, TableResult):
        how = "Which action is best depends on the symbols. With each in turn, and any other decisions at their best,"
        steps.append(Step("The worth of each action", [Prose(f"{how} the expected {goal.noun} is a formula of them.")]))
    return steps


def value_of_information(
    explained: ExplainedQuery, news: Sequence[Variable], decisions: Sequence[Variable], goal: Goal
) -> list[Step]:
    writer = _StrategySteps(explained, goal)
    without, *informed = explained.every(Solved)
    steps, names = writer.of(without), listing(dict.fromkeys(each.name for each in news))
    parts: list[Part] = [Prose(f"Now let {names} be seen before {_names(decisions)}, and choose again.")]
    for reading in explained.every(RealReading):
        if written := formula(writer.stated(reading.formula)):
            parts += [Prose(f"After seeing {names}, the best expected {goal.noun} is"), Equation(written)]
        parts.append(Prose(f"Its mean over {names} is the best expected {goal.noun} with the information."))
    steps.append(Step("Deciding with the information", parts))
    steps += [replace(step, title=f"{step.title}, with the information") for s in informed for step in writer.of(s)]
    return [*steps, writer.gain("information")]


def value_of_control(explained: ExplainedQuery, variable: Variable, goal: Goal) -> list[Step]:
    writer = _StrategySteps(explained, goal)
    without = explained.last(Solved)
    how = Prose(f"Set {variable.name} to each value in turn, and make every decision again.")
    table = writer.comparison(variable.name, *explained.last(Controlled))
    return [*writer.of(without), Step(f"Choosing {variable.name}", [how, *table]), writer.gain("control")]


class _StrategySteps:
    """The writer of the records of one query. The solver maximises, so a loss has its sign changed back here."""

    def __init__(self, explained: ExplainedQuery, goal: Goal) -> None:
        self._explained, self._goal = explained, goal
        self._names = Names(explained.conditioned.model)
        self._noun, self._extreme = f"expected {goal.noun}", "greatest" if goal.is_utility else "least"

    def of(self, solved: Solved) -> list[Step]:
        information, strategy, records = solved
        steps = [step for record in elided(records, ROWS_IN_FULL) for step in self._steps(record)]
        if information.chance_seen:
            steps.insert(0, _order(information))
        if not steps or information.chance_seen or len(information.decisions) > 1:
            how = Prose(f"Every variable is gone. What is left adds up to the {self._noun} of the best policy.")
            steps.append(Step(f"The best {self._noun}", [how, Equation(self._noun, self._number(strategy.value))]))
        return steps

    def stated(self, utility: Scalar) -> Scalar:
        return utility if self._goal.is_utility else -utility

    def gain(self, of: str) -> Step:
        answer, (before, after) = self._explained.number, self._explained.last(Gain)
        formatter = self._explained.formatter().for_difference(before, answer.scalar)
        new, old = (formatter(self.stated(each)) for each in (after, before))
        change = n.minus(new, old) if self._goal.is_utility else n.minus(old, new)
        how = Prose(f"The {of} is worth the change in the best {self._noun}.")
        return Step(
            f"The value of the {of}", [how, *formatter.reckoning(f"value of {of}", numbers=change, answer=answer)]
        )

    def comparison(
        self, heading: str, labels: Sequence[str], values: Sequence[Scalar], best: Sequence[bool]
    ) -> list[Part]:
        """A row for each action. Of many, those around the best are kept."""
        formatter, middle = self._explained.formatter(), int(np.argmax(best))
        start = max(0, min(middle - ROWS_IN_FULL // 2, len(labels) - ROWS_IN_FULL))
        kept = range(len(labels))[start : start + ROWS_IN_FULL]
        rows: list[list[Math | str] | None] = [None] if start else []
        rows += [[labels[at], self._comparable(values[at], formatter), "best" if best[at] else ""] for at in kept]
        if kept.stop < len(labels):
            rows.append(None)
        return [Table([heading, self._noun, ""], rows), *formatter.remark()]

    def _steps(self, record: Record) -> list[Step]:
        match record:
            case None:
                return [Step("And so on", [Prose("The steps in between are of the same kinds, and are left out.")])]
            case ExpectedValue(action, subject, value, records) if records:
                *before, last = moment_steps.mean(replace(self._explained.about(value), records=records), subject)
                words = ", ".join(each.variable.finite.label(each.value) for each in action)
                return [*before, Step(f"The {self._noun} of {words}" if words else f"The {self._noun}", last.parts)]
            case SummedOut():
                return [self._summed(record)]
            case MaximisedOut():
                return [self._maximised(record)]
            case RealAction():
                return [self._real(record)]
        return []

    def _summed(self, record: SummedOut) -> Step:
        variable, chance, utilities = record
        name, noun = f"a part of {variable.name}" if variable.hidden else variable.name, self._goal.noun
        how = f"Average each term of the {noun} that mentions it, weighting by its probability given the rest."
        parts: list[Part] = [
            Prose(f"No decision that is left sees {name}. ", how if utilities else "Only the probabilities change.")
        ]
        for utility in utilities:
            parts += self._factor(utility, chance, self._noun, self.stated)
        if len(set(chance.cells().flat)) > 1:
            parts.append(Prose(f"The probabilities that mention {name}, multiplied and summed over it, leave:"))
            parts += self._factor(chance, chance, "weight", lambda weight: weight)
        return Step(f"Sum out {name}" if utilities else f"Sum out {name}, which is in no term of the {noun}", parts)

    def _factor(self, factor: Factor, chance: Factor, heading: str, read: Callable[[Scalar], Scalar]) -> list[Part]:
        """The rows of a factor that the `chance` allows."""
        cells, formatter = factor.cells().ravel(), self._explained.formatter()
        scope = [each for each in factor.scope if isinstance(each, Variable)]
        if not scope:
            return [Equation(heading, formatter(read(cells[0]))), *formatter.remark()]
        wider = [*scope, *(each for each in chance.scope if isinstance(each, Variable) and each not in scope)]
        possible = (chance.aligned(wider) != 0).any(axis=tuple(range(len(scope), len(wider))))
        return self._table(
            scope, np.broadcast_to(possible, factor.shape), [Column(heading, lambda at: read(cells[at]))]
        )

    def _table(self, variables: Sequence[Variable], possible: Mask, columns: Sequence[Column]) -> list[Part]:
        rows = elided(np.flatnonzero(possible).tolist(), ROWS_IN_FULL)
        return tabulated(rows, state_columns(variables, self._names), columns, self._explained.formatter())

    def _maximised(self, record: MaximisedOut) -> Step:
        function, values, possible, greatest = record
        decision, seen = function.decision, function.seen
        labels, name = decision.finite.labels, decision.name
        if not seen:
            kept = np.flatnonzero(possible)
            table = self.comparison(name, [labels[at] for at in kept], list(values[kept]), list(function.best[kept]))
            how = Prose(f"Take the action with the {self._extreme} {self._noun}, in the terms that mention {name}.")
            return Step(f"Compare the actions of {name}", [how, *table])
        cells, allowed, marks = (each.reshape(-1, len(labels)) for each in (values, possible, function.best))

        def worth(action: int, at: int) -> Scalar | str:
            return self.stated(cells[at, action]) if allowed[at, action] else ""

        if len(labels) <= MOST_WORKED_ACTIONS:
            columns = [Column(label, partial(worth, action)) for action, label in enumerate(labels)]
        else:
            columns = [Column(self._noun, lambda at: self.stated(greatest.flat[at]))]
        columns.append(Column("best", lambda at: " or ".join(labels[each] for each in np.flatnonzero(marks[at]))))
        parts: list[Part] = [
            Prose(
                f"Add the terms that mention {name}. For each case of {_names(seen)} that can occur, ",
                f"take the action with the {self._extreme} {self._noun}, and carry that number on.",
            ),
            *self._table(seen, np.asarray(allowed.any(-1)), columns),
        ]
        reduced = function.reduced()
        if not np.array_equal(marks.any(-1), allowed.any(-1)):
            parts.append(Prose("Where no action is marked, the best depends on the symbols."))
        elif dropped := [each for each in seen if each not in reduced.seen]:
            parts.append(Prose(f"The choice can be made without {_names(dropped)}. Record the decision function:"))
            parts.append(policy_part(table_of(self._explained.conditioned, reduced)))
        else:
            parts.append(Prose(f"Record the last column as the decision function of {name}."))
        return Step(f"Maximise over {name}" if self._goal.is_utility else f"Minimise over {name}", parts)

    def _real(self, record: RealAction) -> Step:
        decision, written, actions, value = record
        name, conditioned = n.name(decision.name), self._explained.conditioned
        parts: list[Part] = [
            Prose("With ", name, f" left as a symbol, the {self._noun} is a formula of it."),
            Equation(self._noun, formula(written) or n.ELLIPSIS),
            Prose("Over the range of ", name, f", with its ends and any corners, this is {self._extreme} at"),
            *(Equation(name, reported_number(conditioned, each)) for each in actions),
            Equation(self._noun, reported_number(conditioned, value)),
        ]
        return Step(f"The best value of {decision.name}", parts)

    def _number(self, utility: Scalar) -> Number:
        return reported_number(self._explained.conditioned, self.stated(utility))

    def _comparable(self, utility: Scalar, formatter: NumberFormat) -> Math:
        """A fraction with its decimal beside it."""
        number = self._number(utility)
        has_both = len(forms_of(number)) > 1 and formatter.exact(number.scalar)
        return both_forms(number) if has_both else formatter(number.scalar)


def _order(information: Information) -> Step:
    def row(decision: Variable) -> list[str]:
        return [decision.name, _names(sorted(information.seen[decision], key=lambda seen: seen.order))]

    rows = some_rows(information.decisions, row, MOST_WORKED_STEPS)
    how = Prose(
        "Work back from the last decision. Sum out what it does not see, choose its best action for each thing ",
        "that it may see, and go on to the one before.",
    )
    return Step("The order of the decisions", [Table(["decision", "is made knowing"], rows), how])


def _names(variables: Sequence[Variable]) -> str:
    return listing((each.name for each in variables), most=5) or "nothing"
