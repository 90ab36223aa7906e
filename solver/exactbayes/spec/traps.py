"""The ways in which YAML would quietly change what was meant, and hints for its own errors."""

import re
from itertools import pairwise

from exactbayes.errors import InputError, Mistakes, Source, Span
from exactbayes.formula.text import Text
from exactbayes.spec.nodes import Items

_QUOTE_IT = "put the text in quotes, or write the list or mapping with one item on each line"
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")


def check_not_cut(text: Text) -> None:
    """Inside `[...]` or `{...}` a comma ends the text, even between a formula's brackets."""
    if text.count("(") > text.count(")"):
        raise text.error(f"YAML cuts the formula at its comma, leaving `{text}`", _QUOTE_IT)


def check_not_folded(text: Text, last_line: int) -> None:
    """An item that is indented too far becomes the tail of the item above it."""
    source, first_line = text.span.source, text.span.line
    for number, line in enumerate(source.text.split("\n", last_line)[first_line:last_line], first_line + 1):
        if line.lstrip().startswith("- "):
            span = Span(source, number, line.index("-") + 1, len(line.strip()))
            cause = "this item is indented too far, so YAML joins it to the one above"
            raise InputError(cause, span, "line its `-` up with the others; end a line with `-` to subtract")


def check_commas(node: Items, mistakes: Mistakes) -> None:
    """In a list that is otherwise spaced, `1,200` or `2,5` is more likely one number than two."""
    if not all(isinstance(item, Text) for item in node):
        return
    neighbours = list(pairwise(node))
    tight = [b.span[1:3] == (a.span.line, a.span.column + a.span.width + 1) for a, b in neighbours]
    if all(tight) or not any(tight):
        return
    in_twos = all(tight[::2]) and not any(tight[1::2])
    for (left, right), joined in zip(neighbours, tight, strict=True):
        text = f"{left},{right}"
        if joined and (_THOUSANDS.fullmatch(text) or (in_twos and _DECIMAL_COMMA.fullmatch(text))):
            one = f"{left}{right}" if _THOUSANDS.fullmatch(text) else f"{left}.{right}"
            cure = f"write `{one}` for one number, or `{left}, {right}` for two"
            mistakes.add(f"`{text}` could be one number or two", left.span._replace(width=len(text)), cure)


def tag_error(tag: str, span: Span) -> InputError:
    return InputError(
        f"YAML reads `{tag}` as a tag and would drop it", span._replace(width=len(tag)), "for negation write `not`"
    )


def empty_error(key: Text | None, span: Span, block_scalar: bool, in_flow: bool) -> InputError:
    """The error of a value that YAML reads as nothing."""
    if key is None:
        return InputError("this item is empty", span, "remove it, or write `null` for a missing observation")
    cure = "give it a value, indented below it or on the same line; quote a value that starts with `#`"
    if block_scalar:
        cure = (
            "YAML reads `>` and `|` as the start of a paragraph: put a state in quotes, and an event under `condition`"
        )
    elif in_flow and key.isdigit():
        cure = "write a decimal point, not a comma"
    elif in_flow:
        cure = f"write `{key}: value`; a key with a comma needs quotes here, and a plain list goes in `[...]`"
    return key.error(f"`{key}` has no value", cure)


def syntax_error(source: Source, problem: str, line: int, column: int) -> InputError:
    """One of YAML's own errors, with the likely cure."""
    lines = source.text.split("\n")
    line = min(line, len(source.text.rstrip().split("\n")))
    cure = (
        "check the indentation and brackets; put text that holds `: `, ` #`, `[`, `{` or starts with a sign in quotes"
    )
    if "\t" in lines[line - 1][: column + 1]:
        problem, cure = "this line is indented with a tab", "YAML allows only spaces for indentation"
    elif "unexpected ':'" in problem:
        cure = "put a space after the colon, or quotes around a state such as '12:30'"
    elif lines[line - 1][column - 1 : column] == "`":
        cure = 'a formula that starts with a backtick goes in quotes: "`light-on` and x"'
    return InputError(f"this is not valid YAML: {problem}", Span(source, line, column), cure)
