"""The picture of a list whose items follow one another in time: a line with its band, and the readings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import nearest_float
from exactbayes.inference.conditioned import Conditioned
from exactbayes.inference.derivation.weight_table import floats
from exactbayes.language.formula.tree import Ref
from exactbayes.language.formula.values import TRUTH
from exactbayes.model.cpds import Parametric
from exactbayes.model.evidence import Observation
from exactbayes.model.time_steps import element_of
from exactbayes.model.variable import Variable
from exactbayes.queries import plot_values
from exactbayes.queries.query import Query, unfiltered
from exactbayes.queries.stand_ins import StandIn, sole_element
from exactbayes.report.pictures import Series

_FEWEST_STEPS = 3
_MOST_LINES = 8


def series_of(conditioned: Conditioned, queries: Sequence[Query]) -> Series | None:
    """None unless each query is about one step of the same chain, under the same evidence."""
    filtered = unfiltered(queries[0]) is not queries[0]
    if any((unfiltered(each) is not each) != filtered or each.given != queries[0].given for each in queries):
        return None
    formulas = [sole_element(conditioned.model, unfiltered(each)) for each in queries]
    variables = [each.target for each in formulas if type(each) is Ref]
    elements = list(filter(None, map(element_of, variables)))
    if len(elements) < max(len(queries), _FEWEST_STEPS) or len({(each.series, each.part) for each in elements}) > 1:
        return None
    if not all(earlier in later.named_parents for earlier, later in pairwise(variables)):
        return None
    under, found = plot_values.along_a_series(conditioned, queries[0], variables)
    times = {each: element.index_value for element, each in zip(elements, variables, strict=True) if each in found}
    if len(times) < _FEWEST_STEPS:
        return None
    role = "given the data so far" if filtered else "given all the data" if under.evidence else "prior"
    picture = Series(elements[0].series + elements[0].part, list(times.values()), {}, role)
    posteriors = [found[each] for each in times]
    if variables[-1].states:
        return _of_states(picture, posteriors)
    return _of_numbers(replace(picture, readings=_readings(under, times)), posteriors)


def _of_numbers(picture: Series, posteriors: Sequence[StandIn]) -> Series | None:
    rows = list(filter(None, map(plot_values.mean_and_interval, posteriors)))
    if len(rows) < len(posteriors):
        return None
    means, lows, highs = map(list, zip(*rows, strict=True))
    return replace(picture, lines={"mean": means}, band=(lows, highs))


def _of_states(picture: Series, posteriors: Sequence[StandIn]) -> Series | None:
    """The probability of each state or, of a number with many values, the mean and the band."""
    labels = list(dict.fromkeys(label for each in posteriors for label in each.variable.finite.labels))
    if len(labels) > _MOST_LINES:
        return _of_numbers(picture, posteriors)
    rows = [dict(zip(each.variable.finite.labels, floats(each.parameters) or [], strict=True)) for each in posteriors]
    shown = ["true"] if posteriors[-1].variable.type == TRUTH and "true" in labels else labels
    lines = {f"{picture.variable} = {label}": [row.get(label, 0.0) for row in rows] for label in shown}
    return replace(picture, lines=lines, is_probability=True)


def _readings(conditioned: Conditioned, times: Mapping[Variable, int]) -> list[tuple[int, float]]:
    """The observations that are Normal around some step, and so are on its scale."""
    readings = []
    for each in conditioned.evidence:
        if type(each) is Observation and isinstance(each.value, RATIONAL):
            cpd = each.variable.cpd
            centre = cpd.arguments[0] if type(cpd) is Parametric and cpd.family.name == "Normal" else None
            if type(centre) is Ref and centre.target in times:
                readings.append((times[centre.target], nearest_float(each.value)))
    return readings
