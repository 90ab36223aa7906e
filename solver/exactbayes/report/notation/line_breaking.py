"""Making long mathematics fit a page: shortening it, and cutting it into pieces between which a line may break."""

from exactbayes.report.notation import maths as m
from exactbayes.report.notation.builders import ELLIPSIS, bracketed, listed
from exactbayes.report.notation.unicode_text import linear, width_of

LINE_WIDTH = 76
"""Characters of typeset mathematics that fit a line of a document."""

_LONGEST_NUMBER = 24
_END_DIGITS = 6
_LONGEST_ROW = 61
_BREAKS_BEFORE = frozenset(map(m.Sign, "+-×=≈<>≤≥∝|·/" + m.JUXTAPOSED))


def shortened(math: m.Math) -> m.Math:
    """The formula without the middles of its very long whole numbers, sums and lists."""
    match math:
        case m.Digits(text) if len(text) > _LONGEST_NUMBER and "." not in text:
            return m.Digits(f"{text[:_END_DIGITS]}…{text[-_END_DIGITS:]}")
        case m.Row(items, binding) if len(items) > _LONGEST_ROW:
            start = _LONGEST_ROW // 4 * 2 + isinstance(items[0], m.Sign)
            math = m.Row((*items[:start], ELLIPSIS, *items[-2:]), binding)
    return m.with_parts(math, shortened)


def typeset_width(math: m.Math) -> int:
    """About how many characters wide a formula is when its fractions are stacked."""
    match math:
        case m.Row(items):
            return sum(typeset_width(item) for item in items if item != m.Sign(m.JUXTAPOSED))
        case m.Quotient(above, below):
            return max(typeset_width(above), typeset_width(below)) + 1
        case m.Scripted(base, below, above):
            return typeset_width(base) + max((typeset_width(part) for part in (below, above) if part), default=0)
        case m.Root(inside) | m.Fenced(inside):
            return typeset_width(inside) + 2
        case m.Array(rows):
            return sum(max(map(typeset_width, column)) + 2 for column in zip(*rows, strict=True)) + 2
    return width_of(linear(math))


def pieces(math: m.Math, width: int = LINE_WIDTH) -> list[m.Math]:
    """Typeset pieces of at most about `width` characters, which read as the formula when set side by side."""
    if typeset_width(math) <= width:
        return [math]
    groups: list[list[m.Math]] = [[]]
    used = 0
    for item in _flattened(math, width):
        size = typeset_width(item)
        if groups[-1] and (item in _BREAKS_BEFORE or groups[-1][-1] == m.Sign(",") or used + size > width + 4):
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += size
    # An empty first operand keeps the sign that starts a piece binary.
    return [m.Row((m.Words(""), *group) if i else tuple(group), m.Binding.LIST) for i, group in enumerate(groups)]


def _flattened(math: m.Math, width: int) -> list[m.Math]:
    """The formula on one level, with whatever is too wide written on the line."""
    if typeset_width(math) <= width:
        return [math]
    match math:
        case m.Digits(text) | m.Words(text):
            return [type(math)(text[start : start + width // 4]) for start in range(0, len(text), width // 4)]
        case m.Row(items):
            return [part for item in items for part in _flattened(item, width)]
        case m.Quotient(above, below):
            sides = [
                _flattened(side if isinstance(side, m.Digits) else m.Fenced(side), width) for side in (above, below)
            ]
            return [*sides[0], m.Sign("/"), *sides[1]]
        case m.Fenced(inside, left, right):
            return [m.Sign(left), *_flattened(inside, width), m.Sign(right)]
        case m.Root(inside):
            return _flattened(m.Scripted(m.Fenced(inside), above=m.Words("1/2")), width)
        case m.Scripted(base, None, above) if above and typeset_width(above) > width // 2:
            return [*_flattened(base, width), m.Words("^"), *_flattened(m.Fenced(above), width)]
        case m.Scripted(base, below, above):
            *start, end = _flattened(base, width)
            return [*start, m.Scripted(end, below, above)]
        case m.Array(rows, is_cases):
            if is_cases:
                return _flattened(bracketed(listed(m.joined(row, m.Words(" ")) for row in rows), "{}"), width)
            return _flattened(bracketed(listed(bracketed(listed(row), "[]") for row in rows), "[]"), width)
    return [math]
