"""The ways in which YAML would quietly change what was meant, and hints for its own errors."""

import re
from collections.abc import Iterator
from itertools import compress, pairwise

from exactbayes.algebra.rationals import could_be_thousands
from exactbayes.errors import InputError, Mistakes, Source, Span
from exactbayes.language.formula.located_text import Text
from exactbayes.language.spec.yaml_nodes import Items

_QUOTE_IT = "put the text in quotes, or write the list or mapping with one item on each line"
_PARAGRAPH = "YAML reads `>` and `|` as the start of a paragraph: put a state in quotes, and an event under `condition`"
_AFTER_COLON = "put a space after the colon, or quotes around a state such as '12:30'"
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")


def check_not_cut(text: Text) -> None:
    """Inside `[...]` or `{...}` a comma ends the text, even between a formula's brackets."""
    if text.count("(") > text.count(")"):
        raise text.error(f"YAML cuts the formula at its comma, leaving `{text}`", _QUOTE_IT)


def check_not_folded(text: Text, last_line: int) -> None:
    """An item that is indented too far becomes the tail of the item above it."""
    for span in _dashes(text.span.source, range(text.span.line + 1, last_line + 1)):
        cause = "this item is indented too far, so YAML joins it to the one above"
        raise InputError(cause, span, "line its `-` up with the others; end a line with `-` to subtract")


def check_not_items(text: Text, last_line: int) -> None:
    """Where a list may stand, `-P(A)` on a line of its own is an item whose dash would be read as a minus."""
    for span in _dashes(text.span.source, range(text.span.line, last_line + 1)):
        cure = "an item of a list starts with `- `, with the space, and the list has no `|` or `>` before it"
        raise InputError("this `-` would be read as a minus sign, and not as the start of an item", span, cure)


def _dashes(source: Source, numbers: range) -> Iterator[Span]:
    """The lines among `numbers` that start with `-`."""
    for number, line in zip(numbers, source.lines[numbers.start - 1 : numbers.stop - 1], strict=False):
        if line.lstrip().startswith("-"):
            yield Span(source, number, line.index("-") + 1, len(line.strip()))


def check_commas(node: Items, mistakes: Mistakes) -> None:
    """In a list that is otherwise spaced, `1,200` or `2,5` is more likely one number than two."""
    texts = [item for item in node if isinstance(item, Text)]
    if len(texts) < len(node):
        return
    tight = [b.span[1:3] == (a.span.line, a.span.column + a.span.width + 1) for a, b in pairwise(texts)]
    if not any(tight):
        return
    # Lines end where they must, so only a comma inside one tells how the list is spaced.
    is_spaced = any(
        a.span.line == b.span.line and not each for (a, b), each in zip(pairwise(texts), tight, strict=True)
    )
    in_twos = len(tight) > 1 and all(tight[::2]) and not any(tight[1::2])
    for left, right in compress(pairwise(texts), tight):
        text = f"{left},{right}"
        is_thousands = could_be_thousands(left, right, is_spaced or in_twos)
        if is_thousands or (in_twos and _DECIMAL_COMMA.fullmatch(text)):
            one = text.replace(",", "" if is_thousands else ".")
            cure = f"write `{one}` for one number, or `{left}, {right}` for two"
            mistakes.add(f"`{text}` could be one number or two", left.span._replace(width=len(text)), cure)


def tag_error(tag: str, span: Span) -> InputError:
    cure = "for negation write `not`" if tag != "!=" else "an event such as `X != 3` goes under `condition`"
    return InputError(f"YAML reads `{tag}` as a tag and would drop it", span._replace(width=len(tag)), cure)


def empty_error(key: Text | None, span: Span, block_scalar: bool, in_flow: bool) -> InputError:
    """The error of a value that YAML reads as nothing."""
    if key is None:
        return InputError("this item is empty", span, "remove it, or write `null` for a missing observation")
    cure = "give it a value, indented below it or on the same line; quote a value that starts with `#`"
    if block_scalar:
        cure = _PARAGRAPH
    elif in_flow and key.plain and ":" in key:
        cure = _AFTER_COLON
    elif in_flow and key.isdigit():
        cure = "a number has a decimal point, not a comma, and no thousands separator"
    elif in_flow:
        cure = f"write `{key}: value`; a key with a comma needs quotes here, and a plain list goes in `[...]`"
    return key.error(f"`{key}` has no value", cure)


def syntax_error(source: Source, problem: str, line: int, column: int) -> InputError:
    """One of YAML's own errors, with the likely cure."""
    line = min(line, source.text.rstrip().count("\n") + 1)
    before, after = source.lines[line - 1][: column - 1], source.lines[line - 1][column - 1 :]
    cure = (
        "check the indentation and brackets; put text that holds `: `, ` #`, `[`, `{` or starts with a sign in quotes"
    )
    if "\t" in before + after[:2]:
        problem, cure = "this line has a tab", "YAML allows only spaces for indentation"
    elif "unexpected ':'" in problem:
        cure = _AFTER_COLON
    elif after.startswith("```"):
        problem, cure = "this is the fence of a Markdown code block", "delete this line and the one that closes it"
    elif after.startswith("`"):
        cure = 'a formula that starts with a backtick goes in quotes: "`light-on` and x"'
    elif after.startswith("[") and before[-1:].isalnum():
        cure = 'inside `[...]` or `{...}`, text with an index goes in quotes: "x[1]"; or leave the outer brackets off'
    elif after.startswith(",") and before.rstrip().endswith((",", "[")):
        cure = "remove the extra comma, or write `null` for a missing observation"
    elif before.rstrip().endswith(">"):
        cure = _PARAGRAPH
    return InputError(f"this is not valid YAML: {problem}", Span(source, line, column), cure)
