"""The steps along a chain: predict and update, the backward pass of a smoother, and Viterbi's algorithm."""

from collections.abc import Iterable, Sequence

from exactbayes.algebra.scalars import Scalar, as_scalar, total
from exactbayes.inference.derivation.linear_models import Vector
from exactbayes.inference.derivation.recursions import (
    Correction,
    FiniteLink,
    FiniteStep,
    ForwardBackward,
    KalmanRun,
    KalmanStep,
    Link,
    ViterbiRun,
    ViterbiStep,
)
from exactbayes.inference.kalman import Gaussian
from exactbayes.language.formula.values import value_text
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import (
    MOST_ROWS,
    MOST_WORKED_STEPS,
    elided,
    few,
    some_rows,
)
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Binding, Math, Row, Words
from exactbayes.report.steps import Equation, Part, Prose, Step, Table
from exactbayes.runtime import Settings

_MOST_WRITTEN_TERMS = 3

_MEAN, _VARIANCE, _GAIN = n.name("m"), n.name("v"), n.name("K")


def forward_backward_steps(run: ForwardBackward) -> list[Step]:
    numbers, steps = _suiting(step.model for step in run.steps), run.steps[: run.asked + 1]
    found = [
        _finite_step(step, steps[place - 1] if place else None, numbers.fresh())
        for place, step in enumerate(steps[:MOST_WORKED_STEPS])
    ]
    if later := steps[MOST_WORKED_STEPS:]:
        rows = [(step.model.link.state, step.updated) for step in later]
        how = Prose("Each later step is predicted and updated in the same way, which gives:")
        found.append(Step("Go on along the chain", [how, *_by_state(rows, numbers.fresh())]))
    return [*found, *_backward_steps(run, numbers)] if len(run.backward) > 1 else found


def _finite_step(step: FiniteStep, before: FiniteStep | None, numbers: NumberFormat) -> Step:
    (state, seen), transition, likelihood = step.model
    labels, name = state.finite.labels, n.name(state.name)
    parts: list[Part] = []
    if before:
        earlier = n.name(before.model.link.state.name)
        parts.append(Prose("Predict: weight the chance of each move by the belief about ", earlier, ", and add."))
        for place, label in enumerate(labels):
            pairs = [(weight, row[place]) for weight, row in zip(before.updated, transition, strict=True)]
            line = numbers.fresh()
            terms = [n.crossed(line(a), line(b)) for a, b in pairs if a != 0 and b != 0]
            sums = [n.plus(*terms)] if 0 < len(terms) <= _MOST_WRITTEN_TERMS else []
            value = line(step.predicted[place])
            parts.append(_equal(n.chance(n.related(name, "=", label), given=["the past"]), *sums, value, numbers=line))
    elif not seen:
        parts.append(Table([name, "prior"], zip(labels, numbers.column(step.predicted), strict=True)))
    if seen:
        products = [a * b for a, b in zip(step.predicted, likelihood, strict=True)]
        *cells, whole = numbers.column([*products, total(products)])
        columns = [numbers.column(step.predicted), numbers.column(likelihood), cells, numbers.column(step.updated)]
        header = [name, "predicted" if before else "prior", "likelihood", "product", "updated"]
        parts += [
            Prose("Update: multiply by the likelihood of ", _readings(step.model.link), ", and divide by the total."),
            Table(header, zip(labels, *columns, strict=True), ["total", 1, "", whole, 1], keys=1),
        ]
    return Step(_title(step.model.link, is_first=before is None), [*parts, *numbers.remark()])


def _backward_steps(run: ForwardBackward, numbers: NumberFormat) -> list[Step]:
    states = [step.model.link.state for step in run.steps[run.asked :]]
    name = n.name(states[0].name)
    labels = states[0].finite.labels
    last = numbers.fresh()
    i, j = n.name("i"), n.name("j")
    term = n.times(n.chance(j, given=[i]), n.chance("next readings", given=[j]), n.call(_at(n.name("b"), 1), j))
    message = n.call(_at(n.name("b")), i)
    meaning = " be the likelihood of all the readings after a step, given its state. It is 1 at the last step."
    backward = [
        Prose("Later readings bear on earlier steps too. Let ", message, meaning),
        Equation(message, n.big("∑", term, j)),
        *_by_state(list(zip(states, run.backward, strict=True))[::-1], numbers.fresh()),
    ]
    columns = [last.column(each) for each in (run.steps[run.asked].updated, run.backward[0], run.posterior)]
    table = Table([name, "filtered", n.name("b"), "smoothed"], zip(labels, *columns, strict=True), keys=1)
    how = Prose("Multiply the filtered belief by the backward message, and divide by the total.")
    return [Step("The backward pass", backward), Step(f"Smooth {states[0].name}", [how, table, *last.remark()])]


def kalman_steps(run: KalmanRun) -> list[Step]:
    inputs = (number for step in run.steps for number in (*step.motion, *step.link.seen.values()))
    numbers, steps = NumberFormat.suiting(inputs, Settings.digits), run.steps[: run.asked + 1]
    if len(run.smoothed) > 1:
        steps = run.steps
    found = [
        _kalman_step(step, steps[place - 1] if place else None, numbers)
        for place, step in enumerate(steps[:MOST_WORKED_STEPS])
    ]
    if later := steps[MOST_WORKED_STEPS:]:
        how = Prose("Each later step is predicted and updated in the same way, which gives:")
        rows = [(step.link.state, step.updated) for step in later]
        found.append(Step("Go on along the chain", [how, *_table(["mean", "variance"], rows, numbers.fresh())]))
    return [*found, _smoothing_step(run, numbers.fresh())] if len(run.smoothed) > 1 else found


def _kalman_step(step: KalmanStep, before: KalmanStep | None, numbers: NumberFormat) -> Step:
    name = n.name(step.link.state.name)
    slope, shift, noise = step.motion
    line = numbers.fresh()
    if before is None:
        parts: list[Part] = [Prose("The prior of ", name, " has this mean and variance:")]
        parts += [Equation(_MEAN, line(step.predicted.mean)), Equation(_VARIANCE, line(step.predicted.variance))]
    else:
        mean = _line_at(slope, line(before.updated.mean), shift, line)
        variance = n.plus(_scaled(slope * slope, line(before.updated.variance), line), line(noise))
        parts = [
            Prose("Predict: carry the mean forward to ", name, ", and add the variance of the move."),
            _equal(_MEAN, mean, line(step.predicted.mean), numbers=line),
            _equal(_VARIANCE, variance, line(step.predicted.variance), numbers=line),
        ]
    for correction in step.corrections:
        parts += _correction(correction, numbers.fresh())
    return Step(_title(step.link, is_first=before is None), parts)


def _correction(correction: Correction, numbers: NumberFormat) -> list[Part]:
    reading, value, (slope, shift, noise), before, gain, after = correction
    mean, variance, seen = numbers(before.mean), numbers(before.variance), numbers(as_scalar(value))
    weight = n.over(
        _scaled(slope, variance, numbers), n.plus(_scaled(slope * slope, variance, numbers), numbers(noise))
    )
    surprise = n.minus(seen, _line_at(slope, mean, shift, numbers))
    share = n.minus(1, _scaled(slope, numbers(gain), numbers))
    how = ". The gain is how far the mean moves for each unit by which the reading surprises us."
    return [
        Prose("Update by ", n.related(n.name(reading.name), "=", seen), how),
        _equal(_GAIN, weight, numbers(gain), numbers=numbers),
        _equal(_MEAN, n.plus(mean, n.crossed(numbers(gain), surprise)), numbers(after.mean), numbers=numbers),
        _equal(_VARIANCE, n.crossed(share, variance), numbers(after.variance), numbers=numbers),
    ]


def _smoothing_step(run: KalmanRun, numbers: NumberFormat) -> Step:
    rows: list[tuple[Variable, Gaussian]] = [
        (step.link.state, belief) for step, belief in zip(run.steps[run.asked :], run.smoothed, strict=True)
    ]
    gain, slope = n.name("G"), n.name("a")
    mean, variance = _at(_MEAN), _at(_VARIANCE)
    change = [n.minus(_at(each, 1, "smoothed"), _at(each, 1, "predicted")) for each in (_MEAN, _VARIANCE)]
    parts: list[Part] = [
        Prose(
            "Later readings bear on earlier steps too. The Rauch-Tung-Striebel smoother goes back from the last step, ",
            "and corrects each updated mean and variance. The slope of the next move is ",
            slope,
            ".",
        ),
        Equation(gain, n.over(n.times(slope, variance), _at(_VARIANCE, 1, "predicted"))),
        Equation(_at(_MEAN, 0, "smoothed"), n.plus(mean, n.times(gain, change[0]))),
        Equation(_at(_VARIANCE, 0, "smoothed"), n.plus(variance, n.times(n.power(gain, 2), change[1]))),
    ]
    return Step("Smooth backward", [*parts, *_table(["mean", "variance"], rows[::-1], numbers)])


def viterbi_steps(run: ViterbiRun) -> list[Step]:
    numbers = _suiting(step.model for step in run.steps)
    score = n.name("delta")
    i = n.name("i")
    j = n.name("j")
    now, then = _at(score), _at(score, -1)
    best = n.call(n.subscript("max", i), n.times(n.call(then, i), n.chance(j, given=[i])))
    idea: list[Part] = [
        Prose("Let ", n.call(now, j), " be the probability of the best path that ends in state ", j, ", together with "
              "the readings so far. A back-pointer notes which earlier state gave the maximum."),
        Equation(n.call(now, j), n.times(best, n.chance("readings", given=[j]))),
    ]  # fmt: skip
    found = [Step("Viterbi's algorithm", idea)]
    for place, step in enumerate(run.steps[:MOST_WORKED_STEPS]):
        found.append(_viterbi_step(step, run.steps[place - 1], score, numbers.fresh()))
    if later := run.steps[MOST_WORKED_STEPS:]:
        rows = [(step.model.link.state, step.scores) for step in later]
        how = Prose("Each later step is found in the same way, which gives these values of ", score, ":")
        found.append(Step("Go on along the chain", [how, *_by_state(rows, numbers.fresh())]))
    states = [step.model.link.state for step in run.steps]
    path = [[n.name(state.name), state.finite.labels[place]] for state, place in zip(states, run.path, strict=True)]
    how = Prose("Take the last state with the greatest ", score, ", and follow the back-pointers to the start.")
    return [*found, Step("Trace back", [how, Table(["step", "state"], elided(path[::-1], MOST_ROWS))])]


def _viterbi_step(step: ViterbiStep, before: ViterbiStep, score: Math, numbers: NumberFormat) -> Step:
    link, transition, likelihood = step.model
    name = n.name(link.state.name)
    labels = link.state.finite.labels
    scores = numbers.column(step.scores)
    seen = [" The likelihood is that of ", _readings(link), "."] if link.seen else []
    if step.pointers is None:
        summed = " Earlier steps are not asked about, and are summed out." if len(transition) > 1 else ""
        how = Prose("Start from the probability of each state together with the readings so far.", summed, *seen)
        table = Table([name, "likelihood", score], zip(labels, numbers.column(likelihood), scores, strict=True))
        return Step(f"Start at {link.state.name}", [how, table, *numbers.remark()])
    earlier = before.model.link.state.finite.labels
    columns = [
        numbers.column([weight * chance for chance in row])
        for weight, row in zip(before.scores, transition, strict=True)
    ]
    pointers = [earlier[place] if each != 0 else "" for place, each in zip(step.pointers, step.scores, strict=True)]
    header = [name, *(f"from {label}" for label in earlier), "back-pointer", "likelihood", score]
    table = Table(header, zip(labels, *columns, pointers, numbers.column(likelihood), scores, strict=True), keys=1)
    how = Prose("Multiply each earlier ", score, " by the chance of the move, and keep the greatest.", *seen)
    return Step(f"Extend to {link.state.name}", [how, table, *numbers.remark()])


def _at(letter: Math, offset: int = 0, kind: str = "") -> Math:
    """A letter at step t, or so many steps later, after the word for its kind."""
    indexed = n.subscript(letter, n.plus(n.name("t"), offset) if offset else n.name("t"))
    return Row((Words(f"{kind} "), indexed), Binding.CALL) if kind else indexed


def _suiting(models: Iterable[FiniteLink]) -> NumberFormat:
    cells = (cell for model in models for row in (*model.transition, model.likelihood) for cell in row)
    return NumberFormat.suiting(cells, Settings.digits)


def _title(link: Link, *, is_first: bool) -> str:
    return f"{'Start at' if is_first else 'Predict and update' if link.seen else 'Predict'} {link.state.name}"


def _readings(link: Link) -> Math:
    return few(
        [
            n.related(n.name(each.name), "=", each.states.label(value) if each.states else value_text(value))
            for each, value in link.seen.items()
        ]
    )


def _by_state(rows: Sequence[tuple[Variable, Vector]], numbers: NumberFormat) -> list[Part]:
    """A table with a column for each state that some step has."""
    labels = list(dict.fromkeys(label for variable, _ in rows for label in variable.finite.labels))
    cells = [(variable, dict(zip(variable.finite.labels, values, strict=True))) for variable, values in rows]
    return _table(labels, [(variable, [row.get(label, 0) for label in labels]) for variable, row in cells], numbers)


def _table(header: Sequence[str], rows: Sequence[tuple[Variable, Vector]], numbers: NumberFormat) -> list[Part]:
    lines = some_rows(rows, lambda row: [n.name(row[0].name), *numbers.column(row[1])])
    return [Table(["step", *header], lines, keys=1), *numbers.remark()]


def _equal(first: Math, *sides: Math, numbers: NumberFormat) -> Equation:
    return Equation(first, *(part for side in sides for part in (numbers.sign, side)))


def _scaled(factor: Scalar, value: Math, numbers: NumberFormat) -> Math:
    return value if factor == 1 else n.crossed(numbers(factor), value)


def _line_at(slope: Scalar, value: Math, shift: Scalar, numbers: NumberFormat) -> Math:
    scaled = _scaled(slope, value, numbers)
    return scaled if shift == 0 else n.plus(scaled, numbers(shift))
