"""A result set out for reading, as equations, tables and prose. A kind with no case here is shown on one line."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from math import fsum, isclose
from typing import Any, NamedTuple, assert_never

from exactbayes.queries import results
from exactbayes.queries.number import Number
from exactbayes.report.entries import LONGEST_TABLE
from exactbayes.report.notation import builders as n
from exactbayes.report.notation.line_breaking import LINE_WIDTH, shortened
from exactbayes.report.notation.maths import Math, separated
from exactbayes.report.notation.unicode_text import linear
from exactbayes.report.steps import (
    Bar,
    Code,
    Equation,
    Part,
    Prose,
    Table,
    assigned,
    forms_of,
    policy_part,
    with_gaps,
    with_support,
)
from exactbayes.report.writers.result_kinds import case_text, numbers_in

ROWS_KEPT = 20
"""The rows that are shown of a table that is too long."""

_LONGEST_MATRIX_CELL = 15
_MOST_DECISION_TABLES = 12
_LONGEST_RANKED_NUMBER = 24
_MOST_RANKED_COLUMNS = 6
_REMARKS = {"exact": "", "proved": "digits proved", "estimated": "estimated, not proved"}


class Shown(NamedTuple):
    """The parts that show an answer, and whether rows were left out of them."""

    parts: list[Part]
    is_cut: bool = False


def shown(query: str, result: results.Result, whole: bool) -> Shown:
    """A query with its result. `whole` leaves nothing out."""
    asked, remark = Code(query), remark_on(numbers_in(result))
    match result:
        case results.StatesResult(ties, expected) if expected:
            choice = shown(query, results.StatesResult(ties), whole)
            return Shown([*choice.parts, _worth(expected)], choice.is_cut)
        case results.PolicyResult(tables, expected):
            kept = tables if whole else tables[:_MOST_DECISION_TABLES]
            parts = [Prose(asked), *(policy_part(table, whole) for table in kept)]
            is_cut = not whole and any(len(table.rows) > LONGEST_TABLE for table in kept)
            if left := len(tables) - len(kept):
                parts.append(Prose(f"… and the tables of {left:,} more."))
            return Shown([*parts, _worth(expected)], bool(left) or is_cut)
        case results.NumberResult(number) if not whole and _is_long_fraction(number):
            (_, fraction), (sign, decimal) = forms_of(number)
            return Shown([Equation(asked, sign, decimal), Prose("exactly ", fraction)])
        case results.NumberResult(number):
            return Shown([Equation(asked, number, remark=remark)])
        case results.TableResult():
            table = _ranking(result, whole) if isinstance(result, results.RankedResult) else _tabulated(result, whole)
            return Shown([Prose(asked), *table.parts], table.is_cut)
        case results.DensityResult(mixture=mixture) if mixture:
            return Shown([Prose(asked), *_mixture(result), *([_density(result)] if whole else [])])
        case results.DensityResult():
            return Shown([Prose(asked), _density(result)])
        case results.CurveResult():
            return Shown([Prose(asked, " has no formula"), *_curve(result, remark, whole)])
        case results.FamilyResult():
            family = _family(result, remark, whole)
            # The family says it all, so its density is given only while it is easy to read.
            found = result.density
            lines = [_density(found)] if found and (whole or len(linear(n.maths(found.formula))) <= LINE_WIDTH) else []
            return Shown([Prose(asked), *family.parts, *lines], family.is_cut)
        case results.StatesResult(ties) if len(ties) > 1:
            is_cut = len(ties) > LONGEST_TABLE and not whole
            rows = [list(tie.values()) for tie in (ties[:ROWS_KEPT] if is_cut else ties)]
            heading = Prose(asked, f" has {len(ties):,} ties", f" ({remark}):" if remark else ":")
            return Shown([heading, Table(list(ties[0]), [*rows, None] if is_cut else rows)], is_cut)
        case results.TruthResult(estimand=estimand) if estimand:
            from exactbayes.report.notation.estimands import sides_of

            return Shown([Prose(asked, ": ", summary(result)), Equation(*sides_of(estimand))])
        case results.IndependenciesResult(statements) if statements:
            listed = statements if whole else statements[:LONGEST_TABLE]
            rows = [[f"{one} ⊥ {other}", ", ".join(given) or "nothing"] for one, other, *given in listed]
            is_cut = len(listed) < len(statements)
            return Shown([Prose(asked), Table(["independent", "given"], [*rows, None] if is_cut else rows)], is_cut)
        case results.TruthResult(_, reasons):
            return Shown([Prose(asked, ": ", summary(result)), *(Prose(reason) for reason in reasons)])
        case results.NumbersResult() | results.IntervalResult() if not whole and _has_long_fractions(result):
            decimals = Equation(asked, "≈", summary(result, decimals=True))
            return Shown([decimals, Prose("exactly ", summary(result))])
        case results.NumbersResult() | results.IntervalResult():
            sign = "≈" if remark else "="
            return Shown([Equation(asked, sign, summary(result), *_decimal_side(result), remark=remark)])
    return Shown([Prose(asked, ": ", summary(result), f" ({remark})" if remark else "")])


def summary(result: results.Result, decimals: bool = False) -> Math:
    """A result as one formula, in exact numbers where it has them unless `decimals` are wanted."""

    def written(part: results.Nested) -> Any:
        return results.with_numbers(part, lambda number: forms_of(number)[-1 if decimals else 0][1])

    match result:
        case results.NumberResult(number):
            return n.maths(written(number))
        case results.NumbersResult(numbers):
            return n.bracketed(n.listed(written(numbers)), "{}") if numbers else n.maths("none")
        case results.IntervalResult(low, high):
            return n.maths(written((low, high)))
        case results.TableResult(_, rows):
            return n.listed(n.worded(f"{', '.join(states)}: ", written(number)) for states, number in rows.items())
        case results.DensityResult(mixture=mixture) if mixture:
            weights, laws = [written(each.weight) for each in mixture], [summary(law, decimals) for _, law in mixture]
            return n.call("Mixture", weights, laws)
        case results.DensityResult():
            return n.maths(result.formula)
        case results.CurveResult():
            return n.listed(n.worded(f"{name}: ", written(number)) for name, number in result.summaries.items())
        case results.FamilyResult(_, name, parameters):
            return n.call(name, *(n.related(key, "=", written(part)) for key, part in parameters.items()))
        case results.StatesResult(ties):
            each = [n.listed(assigned(n.name(name), state) for name, state in tie.items()) for tie in ties]
            return n.either(each or ["none"])
        case results.PolicyResult(tables):
            rules = [_rule(table, states) for table in tables for states in table.rows]
            return n.worded(*separated(rules, "; "))
        case results.TruthResult(value):
            return n.maths("yes" if value else "no")
        case results.NamesResult(names):
            return n.maths("there is none") if names is None else n.bracketed(n.listed(names), "{}")
        case results.NameSetsResult(sets):
            each = [n.bracketed(n.listed(names), "{}") for names in sets]
            return n.listed(each) if sets else n.maths("there is none")
        case results.NoResult():
            return n.maths("no answer")
    assert_never(result)


def _rule(table: results.DecisionTable, states: tuple[str, ...]) -> Math:
    ties = separated((assigned(n.name(table.decision), action) for action in table.rows[states]), " or ")
    return n.worded(*ties, *([f" if {case_text(table, states)}"] if states else []))


def _density(result: results.DensityResult) -> Equation:
    variable = n.name(result.variable)
    taken = {result.variable, *(each.name for each in result.formula.free_symbols)}
    left = n.call(n.name(next((each for each in "pfg" if each not in taken), "density")), variable)
    return Equation(left, "=" if result.is_exact else "≈", with_support(result))


def _mixture(result: results.DensityResult) -> list[Part]:
    """A mixture on one line, or else as a table of its components."""
    variable = n.name(result.variable)
    exact = summary(result)
    rounded = summary(result, decimals=True)
    remark = remark_on(number for weight, law in result.mixture for number in (weight, *numbers_in(law)))
    if len(linear(exact)) <= LINE_WIDTH:
        is_rounded = any(forms_of(weight)[-1][0] == "≈" for weight, _ in result.mixture)
        return [Equation(variable, "∼", exact, *(["≈", rounded] if is_rounded else []), remark=remark)]
    rows: dict[tuple[str, ...], Number] = {(linear(summary(law)),): weight for weight, law in result.mixture}
    table = _tabulated(results.TableResult(("component",), rows, "weight"), whole=True)
    return [Prose(variable, f" is a mixture of {len(rows)} laws:"), *table.parts]


def _curve(curve: results.CurveResult, remark: str, whole: bool) -> list[Part]:
    """The summaries, and the table of the density too if it is wanted whole."""
    rows = [
        [f"{name} quantile" if name in curve.quantiles else name, forms_of(number)[-1][1]]
        for name, number in curve.summaries.items()
    ]
    parts: list[Part] = [Table(["summary", "value"], rows), *([Prose(f"Decimals: {remark}.")] if remark else [])]
    if whole and curve.points:
        heights = [
            [n.figures(f"{x:.12g}"), n.figures(f"{y:g}")] for x, y in zip(curve.points, curve.heights, strict=True)
        ]
        parts.append(Table([curve.variable, "density" if curve.is_density else "probability"], heights))
    return parts


def _tabulated(table: results.TableResult, whole: bool, *, in_decimals: bool = False) -> Shown:
    """A table with exact values, decimals and bars. Of a long distribution it keeps the most probable rows."""
    rows = list(table.rows.items())
    has_bars = table.heading == "probability" and not any(number.is_symbolic for _, number in rows)
    sizes = [float(number) for _, number in rows] if has_bars else []
    kept: Sequence[int] = range(len(rows))
    remarks = []
    if len(rows) > LONGEST_TABLE and not whole:
        kept, words = _rows_that_matter(len(rows), sizes)
        remarks.append(words)
    numbers = [rows[position][1] for position in kept]
    has_exact = not in_decimals and any(number.is_exact or number.is_symbolic for number in numbers)
    has_decimals = not has_exact or any(
        len(forms_of(number)) > 1 or not number.is_exact for number in numbers if not number.is_symbolic
    )
    tallest = max(sizes, default=0)

    def cells(position: int) -> list[object]:
        states, number = rows[position]
        line: list[object] = [*states]
        if has_exact:
            line.append(number if number.is_exact or number.is_symbolic else "")
        if has_decimals:
            decimal = number.decimal or ""
            line.append(n.figures(decimal) if decimal.startswith("0e") else decimal)
        if tallest:
            line.append(Bar(sizes[position], tallest))
        return line

    lines = [None if position is None else cells(position) for position in with_gaps(kept, len(rows))]
    headings = [table.heading, "decimal"] if has_exact and has_decimals else [table.heading]
    if tallest:
        headings.append("")
    if remark := remark_on(numbers):
        remarks.append(f"Decimals: {remark}.")
    footer = [Prose(" ".join(remarks))] if remarks else []
    return Shown([Table([*table.columns, *headings], lines), *footer], len(kept) < len(rows))


def _ranking(table: results.RankedResult, whole: bool) -> Shown:
    """A ranking is read by size, so it is shown in decimals unless its exact values are short, or wanted whole."""
    if not table.rows:
        return Shown([Prose("There is nothing to rank.")])
    numbers, baseline = list(numbers_in(table)), table.baseline
    in_decimals = not whole and not any(each.is_symbolic for each in numbers) and not all(map(_is_short, numbers))
    above: list[Part] = []
    if len(table.columns) > _MOST_RANKED_COLUMNS:
        states = zip(table.columns, next(iter(table.rows)), strict=True)
        above.append(Prose("The most probable is ", ", ".join(f"{name} = {state}" for name, state in states), "."))
        rows = zip(["none", *table.differences()], table.rows.values(), strict=True)
        table = results.RankedResult(("changes",), {(changes,): number for changes, number in rows})
    body = _tabulated(table, whole, in_decimals=in_decimals)
    below = [Equation(n.maths("with every finding"), baseline)] if baseline else []
    return Shown([*above, *body.parts, *below], body.is_cut or (in_decimals and all(each.is_exact for each in numbers)))


def _is_long_fraction(number: Number) -> bool:
    """Whether a fraction will be shortened, so that its decimal tells more."""
    forms = forms_of(number) if number.is_rational else []
    return len(forms) == 2 and shortened(forms[0][1]) != forms[0][1]


def _has_long_fractions(result: results.Result) -> bool:
    numbers = list(numbers_in(result))
    return all(each.is_exact for each in numbers) and any(map(_is_long_fraction, numbers))


def _is_short(number: Number) -> bool:
    return number.is_rational and len(number.exact or "") <= _LONGEST_RANKED_NUMBER


def _worth(expected: results.Expected) -> Equation:
    return Equation(f"expected {expected.noun}", expected.number, remark=remark_on([expected.number]))


def remark_on(numbers: Iterable[Number]) -> str:
    """What is known of the least certain of some numbers."""
    found = {number.accuracy for number in numbers}
    return _REMARKS["estimated" if "estimated" in found else "proved" if "proved" in found else "exact"]


def _family(family: results.FamilyResult, remark: str, whole: bool) -> Shown:
    """A family on one line, or else with its parameters set out below it."""
    variable, in_short = n.name(family.variable), summary(family)
    if all(len(linear(form)) <= LINE_WIDTH for form in (in_short, summary(family, decimals=True))):
        return Shown([Equation(variable, "∼", in_short, *_decimal_side(family), remark=remark)])
    parts: list[Part] = [Equation(variable, "∼", n.call(family.name, *family.parameters), remark=remark)]
    is_cut = False
    for key, value in family.parameters.items():
        if isinstance(value, Number):
            parts.append(Equation(n.maths(key), value))
            continue
        if isinstance(value[0], Number):
            rows: dict[tuple[str, ...], Number] = {(str(i),): number for i, number in enumerate(_leaves(value), 1)}
            more = _tabulated(results.TableResult(("element",), rows, key), whole)
        else:
            more = _matrix(key, [list(_leaves(row)) for row in value], whole)
        parts += more.parts
        is_cut |= more.is_cut
    return Shown(parts, is_cut)


def _matrix(name: str, rows: list[list[Number]], whole: bool) -> Shown:
    """Unless it is wanted whole, a matrix is given by its corner, and in decimals if its fractions are long."""
    kept = rows if whole else [row[:ROWS_KEPT] for row in rows[:ROWS_KEPT]]
    forms = [[forms_of(number) for number in row] for row in kept]
    is_long = not whole and any(
        len(f) > 1 and len(linear(f[0][1])) > _LONGEST_MATRIX_CELL for row in forms for f in row
    )
    cells = [[str(i), *(f[-1 if is_long else 0][1] for f in row)] for i, row in enumerate(forms, 1)]
    header = [f"{name}, rounded" if is_long else name, *(str(i) for i in range(1, len(kept[0]) + 1))]
    is_cut = len(kept) < len(rows)
    return Shown([Table(header, [*cells, None] if is_cut else cells, keys=1)], is_long or is_cut)


def _leaves(part: results.Nested) -> Iterator[Number]:
    return iter([part]) if isinstance(part, Number) else (leaf for item in part for leaf in _leaves(item))


def _decimal_side(result: results.Result) -> list[str | Math]:
    """The same again in decimals, where some exact value is not a short decimal."""
    is_rounded = any(number.is_exact and forms_of(number)[-1][0] == "≈" for number in numbers_in(result))
    return ["≈", summary(result, decimals=True)] if is_rounded else []


def _rows_that_matter(count: int, sizes: list[float]) -> tuple[Sequence[int], str]:
    if not isclose(fsum(sizes), 1, abs_tol=1e-3):
        return range(ROWS_KEPT), f"The first {ROWS_KEPT} of {count:,} rows."
    kept = sorted(position for position in nlargest(ROWS_KEPT, range(count), key=sizes.__getitem__) if sizes[position])
    share = fsum(sizes[position] for position in kept)
    held = "over 99.9%" if share > 0.999 else f"about {100 * share:.3g}%"
    return kept, f"The {len(kept)} most probable of {count:,} rows, which hold {held} of the probability."
