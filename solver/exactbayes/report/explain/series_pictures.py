"""The picture of a list whose items follow one another in time: a line with its band, and the readings."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.inference.conditioned import Conditioned
from exactbayes.language.formula.tree import Ref
from exactbayes.language.formula.values import NUMBER, TRUTH
from exactbayes.model.cpds import Parametric
from exactbayes.model.evidence import Observation
from exactbayes.model.time_steps import element_of
from exactbayes.model.variable import Variable
from exactbayes.queries.evaluation import opened
from exactbayes.queries.one_pass import posteriors_of
from exactbayes.queries.query import Query, unfiltered
from exactbayes.queries.stand_ins import StandIn, sole_element
from exactbayes.report.explain.number_format import floats
from exactbayes.report.pictures import Series

_FEWEST_STEPS = 3
_MOST_LINES = 8
_FLOAT_BITS = 53
_TAIL = 0.025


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
    rough = replace(conditioned, settings=replace(conditioned.settings, arithmetic="numeric"), marginals={})
    under = rough if filtered else opened(rough, queries[0])[0]
    found = posteriors_of(under, variables, filtered=filtered, fewest=1) if not under.model.has_symbols else {}
    times = [element.index_value for element, each in zip(elements, variables, strict=True) if each in found]
    if len(times) < _FEWEST_STEPS:
        return None
    role = "given the data so far" if filtered else "given all the data" if under.evidence else "prior"
    picture = Series(elements[0].series + elements[0].part, times, {}, role)
    known = [found[each] for each in variables if each in found]
    return _of_states(picture, known) if variables[-1].states else _of_normals(picture, known, under)


def _of_normals(picture: Series, posteriors: Sequence[StandIn], conditioned: Conditioned) -> Series:
    means, variances = np.array([list(map(_float, each.parameters)) for each in posteriors]).T
    reach = NormalDist().inv_cdf(1 - _TAIL) * np.sqrt(variances)
    times = {each.variable: time for each, time in zip(posteriors, picture.times, strict=True)}
    readings = [
        (times[state], _float(each.value))
        for each in conditioned.evidence
        if type(each) is Observation and isinstance(each.value, RATIONAL)
        if (state := _measured_by(each.variable)) in times
    ]
    band = (means - reach).tolist(), (means + reach).tolist()
    return replace(picture, lines={"mean": means.tolist()}, band=band, readings=readings)


def _measured_by(reading: Variable) -> Variable | None:
    """The variable around which a reading is Normal, so that both are on one scale."""
    cpd = reading.cpd
    centre = cpd.arguments[0] if type(cpd) is Parametric and cpd.family.name == "Normal" else None
    return centre.target if type(centre) is Ref else None


def _of_states(picture: Series, posteriors: Sequence[StandIn]) -> Series | None:
    """The mean and band of a number with many values, and else the probability of each state."""
    variables = [each.variable for each in posteriors]
    chances = [floats(each.parameters) or [] for each in posteriors]
    labels = list(dict.fromkeys(label for each in variables for label in each.finite.labels))
    if len(labels) <= _MOST_LINES:
        rows = [dict(zip(v.finite.labels, row, strict=True)) for v, row in zip(variables, chances, strict=True)]
        shown = ["true"] if variables[-1].type == TRUTH and "true" in labels else labels
        lines = {f"{picture.variable} = {label}": [row.get(label, 0.0) for row in rows] for label in shown}
        return replace(picture, lines=lines, is_probability=True)
    if any(each.type != NUMBER or not all(isinstance(x, RATIONAL) for x in each.finite.values) for each in variables):
        return None
    means, lows, highs = [], [], []
    for variable, row in zip(variables, chances, strict=True):
        values, weights = np.array(sorted(zip(map(float, variable.finite.array), row, strict=True))).T
        low, high = values[np.searchsorted(np.cumsum(weights), [_TAIL, 1 - _TAIL])]
        means.append(values @ weights)
        lows.append(low)
        highs.append(high)
    return replace(picture, lines={"mean": means}, band=(lows, highs))


def _float(value: Scalar) -> float:
    return float(enclose(value, _FLOAT_BITS))
