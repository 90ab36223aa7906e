"""A posterior that has no formula, as its moments, its quantiles and a table of its density."""

from collections.abc import Callable

import numpy as np
from flint import fmpq

from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.errors import LimitError, NoAnswerError
from exactbayes.inference.conditioned import Conditioned
from exactbayes.queries import moments
from exactbayes.queries.distributions import Distribution
from exactbayes.queries.number import Number, reported_number
from exactbayes.queries.results import CurveResult
from exactbayes.queries.subjects import Subject

_LEVELS = {"2.5%": fmpq(1, 40), "25%": fmpq(1, 4), "50%": fmpq(1, 2), "75%": fmpq(3, 4), "97.5%": fmpq(39, 40)}
_MARGIN = 0.4
_TABLE_DIGITS = 3


def curve(conditioned: Conditioned, subject: Subject, found: Distribution, is_count: bool) -> CurveResult:
    """The quantiles must be within reach. A moment or a density that is not is left out, with a note."""
    quantiles = {name: reported_number(conditioned, found.quantile(level)) for name, level in _LEVELS.items()}
    mean, sd = (_moment(conditioned.unrecorded(), subject, query) for query in (moments.mean, moments.sd))
    low, *_, high = (float(enclose(each.scalar, 16)) for each in quantiles.values())
    margin = _MARGIN * (high - low) or 1
    decimals = 0 if is_count else _TABLE_DIGITS - int(np.floor(np.log10(margin)))
    places = np.unique(np.linspace(low - margin, high + margin, found.curve_points).round(decimals)).tolist()
    try:
        rows = zip(places, found.heights(places), strict=True)
        table = {place: float(f"{height:.{_TABLE_DIGITS}g}") for place, height in rows if np.isfinite(height)}
    except LimitError:
        conditioned.recorder.note(f"The density of {subject.name} is out of reach, so it has no table.")
        table = {}
    return CurveResult(subject.name, mean, sd, quantiles, tuple(table), tuple(table.values()), not is_count)


def _moment(
    conditioned: Conditioned, subject: Subject, query: Callable[[Conditioned, Subject], Scalar]
) -> Number | None:
    try:
        return reported_number(conditioned, query(conditioned, subject))
    except (NoAnswerError, LimitError) as error:
        conditioned.recorder.note(f"The {query.__name__} is left out: {error.mistakes[0].cause}.")
        return None
