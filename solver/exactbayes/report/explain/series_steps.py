"""The steps along a chain: predict and update, the backward pass of a smoother, and Viterbi's algorithm."""

from collections.abc import Callable, Sequence
from functools import partial

from exactbayes.algebra.scalars import as_scalar
from exactbayes.inference.derivation.linear_models import Line, Vector
from exactbayes.inference.derivation.recursions import FiniteLink, ForwardBackward, KalmanRun, Link, ViterbiRun
from exactbayes.inference.derivation.weight_table import WeightTable
from exactbayes.inference.kalman import Gaussian
from exactbayes.language.formula.values import Value, value_text
from exactbayes.model.variable import Variable
from exactbayes.report.explain.abridging import MOST_ROWS, MOST_WORKED_STEPS, Cells, elided, few, some_rows
from exactbayes.report.explain.number_format import NumberFormat
from exactbayes.report.explain.state_tables import Column, tabulated, weight_columns
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.maths import Binding, Math, Row, Words
from exactbayes.report.steps import Equation, Part, Prose, Step, Table
from exactbayes.runtime import Settings

_MOST_WRITTEN_TERMS = 3

_MEAN, _VARIANCE, _GAIN, _SCORE = n.name("m"), n.name("v"), n.name("K"), n.name("delta")
_FILTERED_ALIKE = Prose("Each later step is predicted and updated in the same way, which gives:")


def _along_the_chain(
    states: Sequence[Variable],
    numbers: NumberFormat,
    worked: Callable[[int, NumberFormat], Step],
    how: Prose,
    outcome: Callable[[int], Vector],
) -> list[Step]:
    """The first few steps, each `worked` in full, and then a table of the `outcome` of the rest."""
    places = range(len(states))
    found = [worked(place, numbers.fresh()) for place in places[:MOST_WORKED_STEPS]]
    if later := places[MOST_WORKED_STEPS:]:
        found.append(Step("Go on along the chain", [how, *_by_step(states, later, outcome, numbers.fresh())]))
    return found


def forward_backward_steps(run: ForwardBackward) -> list[Step]:
    numbers, states = _suiting(run.chain), [each.link.state for each in run.chain[: len(run.updates)]]
    found = _along_the_chain(
        states, numbers, partial(_forward_step, run), _FILTERED_ALIKE, lambda place: _chances(run.updates[place])
    )
    return [*found, *_backward_steps(run, numbers)] if len(run.backward) > 1 else found


def _chances(update: WeightTable) -> Vector:
    return list(map(update.chance, range(len(update.weights))))


def _forward_step(run: ForwardBackward, place: int, numbers: NumberFormat) -> Step:
    (link, transition, _), update = run.chain[place], run.updates[place]
    parts: list[Part] = []
    if place:
        earlier, belief = n.name(run.chain[place - 1].link.state.name), _chances(run.updates[place - 1])
        parts.append(Prose("Predict: weight the chance of each move by the belief about ", earlier, ", and add."))
        for column, label in enumerate(link.state.finite.labels):
            pairs = [(weight, row[column]) for weight, row in zip(belief, transition, strict=True)]
            line = numbers.fresh()
            terms = [n.crossed(line(a), line(b)) for a, b in pairs if a != 0 and b != 0]
            sums = [n.plus(*terms)] if 0 < len(terms) <= _MOST_WRITTEN_TERMS else []
            chance = n.chance(n.related(n.name(link.state.name), "=", label), given=["the past"])
            parts.append(_equal(chance, *sums, line(update.entry(0, column)), numbers=line))
    if link.seen:
        columns = weight_columns(update, ["predicted" if place else "prior", "likelihood"], "updated")
        how = Prose("Update: multiply by the likelihood of ", _readings(link), ", and divide by the total.")
        parts += [how, *_by_state(link.state, columns, numbers)]
    elif not place:
        parts += _by_state(link.state, [Column("prior", update.chance)], numbers)
    return Step(_title(link, is_first=not place), parts)


def _backward_steps(run: ForwardBackward, numbers: NumberFormat) -> list[Step]:
    states = [each.link.state for each in run.chain[-len(run.backward) :]]
    i, j = n.name("i"), n.name("j")
    term = n.times(n.chance(j, given=[i]), n.chance("next readings", given=[j]), n.call(_at(n.name("b"), 1), j))
    message = n.call(_at(n.name("b")), i)
    meaning = " be the likelihood of all the readings after a step, given its state. It is 1 at the last step."
    backward = [
        Prose("Later readings bear on earlier steps too. Let ", message, meaning),
        Equation(message, n.big("∑", term, j)),
        *_by_step(states, range(len(states))[::-1], run.backward.__getitem__, numbers.fresh()),
    ]
    columns = [
        Column("filtered", run.updates[-1].chance),
        Column(n.name("b"), run.backward[0].__getitem__),
        Column("smoothed", run.smoothed.chance),
    ]
    how = Prose("Multiply the filtered belief by the backward message, and divide by the total.")
    table = _by_state(states[0], columns, numbers.fresh())
    return [Step("The backward pass", backward), Step(f"Smooth {states[0].name}", [how, *table])]


def kalman_steps(run: KalmanRun) -> list[Step]:
    lines = ((run.line(link.state), link.seen.values()) for link in run.links)
    inputs = (number for (offset, slopes, noise), seen in lines for number in (*slopes, offset, noise, *seen))
    numbers, states = NumberFormat.suiting(inputs, Settings.digits), [link.state for link in run.links]
    found = _along_the_chain(
        states, numbers, partial(_kalman_step, run), _FILTERED_ALIKE, lambda place: run.updated(run.links[place])
    )
    return [*found, _smoothing_step(run, states, numbers.fresh())] if run.asked < len(states) - 1 else found


def _kalman_step(run: KalmanRun, place: int, numbers: NumberFormat) -> Step:
    link = run.links[place]
    name, belief = n.name(link.state.name), run.after(link.state)
    if place:
        motion, before = run.line(link.state), run.updated(run.links[place - 1])
        mean = _mean_through(motion, numbers(before.mean), numbers)
        variance = _variance_through(motion, numbers(before.variance), numbers)
        parts: list[Part] = [
            Prose("Predict: carry the mean forward to ", name, ", and add the variance of the move."),
            _equal(_MEAN, mean, numbers(belief.mean), numbers=numbers),
            _equal(_VARIANCE, variance, numbers(belief.variance), numbers=numbers),
        ]
    else:
        parts = [
            Prose("The prior of ", name, " has this mean and variance:"),
            _equal(_MEAN, numbers(belief.mean), numbers=numbers),
            _equal(_VARIANCE, numbers(belief.variance), numbers=numbers),
        ]
    for reading, value in link.seen.items():
        parts += _correction(run, reading, value, belief, numbers.fresh())
        belief = run.after(reading)
    return Step(_title(link, is_first=not place), parts)


def _correction(run: KalmanRun, reading: Variable, value: Value, before: Gaussian, numbers: NumberFormat) -> list[Part]:
    line, after = run.line(reading), run.after(reading)
    mean, variance, seen = numbers(before.mean), numbers(before.variance), numbers(as_scalar(value))
    weight = n.over(_scaled(line, variance, numbers), _variance_through(line, variance, numbers))
    surprise = n.minus(seen, _mean_through(line, mean, numbers))
    gain = numbers(run.gain(reading))
    share = n.minus(1, _scaled(line, gain, numbers))
    how = ". The gain is how far the mean moves for each unit by which the reading surprises us."
    return [
        Prose("Update by ", n.related(n.name(reading.name), "=", seen), how),
        _equal(_GAIN, weight, gain, numbers=numbers),
        _equal(_MEAN, n.plus(mean, n.crossed(gain, surprise)), numbers(after.mean), numbers=numbers),
        _equal(_VARIANCE, n.crossed(share, variance), numbers(after.variance), numbers=numbers),
    ]


def _smoothing_step(run: KalmanRun, states: Sequence[Variable], numbers: NumberFormat) -> Step:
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
    table = _by_step(states, range(run.asked, len(states))[::-1], lambda place: run.smoothed(run.links[place]), numbers)
    return Step("Smooth backward", [*parts, *table])


def viterbi_steps(run: ViterbiRun) -> list[Step]:
    i, j = n.name("i"), n.name("j")
    now, then = _at(_SCORE), _at(_SCORE, -1)
    best = n.call(n.subscript("max", i), n.times(n.call(then, i), n.chance(j, given=[i])))
    idea: list[Part] = [
        Prose("Let ", n.call(now, j), " be the probability of the best path that ends in state ", j, ", together with "
              "the readings so far. A back-pointer notes which earlier state gave the maximum."),
        Equation(n.call(now, j), n.times(best, n.chance("readings", given=[j]))),
    ]  # fmt: skip
    alike = Prose("Each later step is found in the same way, which gives these values of ", _SCORE, ":")
    numbers, states = _suiting(run.chain), [each.link.state for each in run.chain]
    found = _along_the_chain(states, numbers, partial(_viterbi_step, run), alike, lambda place: run.steps[place].scores)
    path = [[n.name(state.name), state.finite.labels[place]] for state, place in zip(states, run.path, strict=True)]
    how = Prose("Take the last state with the greatest ", _SCORE, ", and follow the back-pointers to the start.")
    table = Table(["step", "state"], elided(path[::-1], MOST_ROWS))
    return [Step("Viterbi's algorithm", idea), *found, Step("Trace back", [how, table])]


def _viterbi_step(run: ViterbiRun, place: int, numbers: NumberFormat) -> Step:
    (link, transition, likelihood), step = run.chain[place], run.steps[place]
    state = link.state
    seen = [" The likelihood is that of ", _readings(link), "."] if link.seen else []
    last = [Column("likelihood", likelihood.__getitem__), Column(_SCORE, step.scores.__getitem__)]
    if not place:
        summed = " Earlier steps are not asked about, and are summed out." if len(transition) > 1 else ""
        how = Prose("Start from the probability of each state together with the readings so far.", summed, *seen)
        return Step(f"Start at {state.name}", [how, *_by_state(state, last, numbers)])
    earlier = run.chain[place - 1].link.state.finite.labels
    paths = [Column(f"from {label}", row.__getitem__) for label, row in zip(earlier, step.paths, strict=True)]
    pointers = [earlier[best] if each != 0 else "" for best, each in zip(step.pointers, step.scores, strict=True)]
    table = _by_state(state, [*paths, Column("back-pointer", pointers.__getitem__), *last], numbers)
    how = Prose("Multiply each earlier ", _SCORE, " by the chance of the move, and keep the greatest.", *seen)
    return Step(f"Extend to {state.name}", [how, *table])


def _at(letter: Math, offset: int = 0, kind: str = "") -> Math:
    """A letter at step t, or so many steps later, after the word for its kind."""
    indexed = n.subscript(letter, n.plus(n.name("t"), offset) if offset else n.name("t"))
    return Row((Words(f"{kind} "), indexed), Binding.CALL) if kind else indexed


def _suiting(chain: Sequence[FiniteLink]) -> NumberFormat:
    cells = (cell for each in chain for row in (*each.transition, each.likelihood) for cell in row)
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


def _by_state(state: Variable, columns: Sequence[Column], numbers: NumberFormat) -> list[Part]:
    """A table with a row for each state of one step."""
    labels = Column(n.name(state.name), state.finite.labels.__getitem__)
    return tabulated(range(state.finite.size), [labels], columns, numbers)


def _by_step(
    states: Sequence[Variable], places: range, values: Callable[[int], Vector], numbers: NumberFormat
) -> list[Part]:
    """A table with a row for each of some steps, and a column for each state that one has, or for two moments."""

    def headings(state: Variable) -> Sequence[str]:
        return state.finite.labels if state.states else ["mean", "variance"]

    header = list(dict.fromkeys(heading for place in places for heading in headings(states[place])))

    def row(place: int) -> Cells:
        cells = dict(zip(headings(states[place]), values(place), strict=True))
        return [n.name(states[place].name), *numbers.column([cells.get(heading, 0) for heading in header])]

    return [Table(["step", *header], some_rows(places, row), keys=1), *numbers.remark()]


def _equal(first: Math, *sides: Math, numbers: NumberFormat) -> Equation:
    return Equation(first, *(part for side in sides for part in (numbers.sign, side)))


def _scaled(line: Line, value: Math, numbers: NumberFormat) -> Math:
    [slope] = line.slopes
    return value if slope == 1 else n.crossed(numbers(slope), value)


def _mean_through(line: Line, mean: Math, numbers: NumberFormat) -> Math:
    scaled = _scaled(line, mean, numbers)
    return scaled if line.offset == 0 else n.plus(scaled, numbers(line.offset))


def _variance_through(line: Line, variance: Math, numbers: NumberFormat) -> Math:
    [slope] = line.slopes
    scaled = variance if slope in (1, -1) else n.crossed(n.power(numbers(slope), 2), variance)
    return n.plus(scaled, numbers(line.noise))
