"""A string with its place in the user's file, so that an error can underline any part of it."""

import re
from itertools import pairwise
from typing import Self

from exactbayes.errors import InputError, Source, Span

_WORD = re.compile(r"\S+")


class Text(str):
    """A string with its place. It is `plain` unless it was written in quotes."""

    span: Span
    plain: bool

    def __new__(cls, value: str, span: Span, plain: bool = True) -> Self:
        text = super().__new__(cls, value)
        text.span, text.plain = span, plain
        return text

    @classmethod
    def alone(cls, value: str, origin: str) -> Self:
        """Text that stands in no file, such as an option's value."""
        return cls(value, Span(Source(origin, value), 1, 1, len(value)))

    def part(self, start: int, end: int) -> "Text":
        """A slice, without the spaces around it, that knows its own place."""
        piece = self[start:end]
        start += len(piece) - len(piece.lstrip())
        return Text(piece.strip(), self.place(start, start + len(piece.strip())), self.plain)

    def split_outside_brackets(self) -> list["Text"]:
        """The parts between the commas that no bracket encloses."""
        if "," not in self:
            return [self]
        cuts, depth = [-1], 0
        for place, character in enumerate(self):
            depth += (character in "([") - (character in ")]")
            if character == "," and depth == 0:
                cuts.append(place)
        return [self.part(start + 1, end) for start, end in pairwise([*cuts, len(self)])]

    def place(self, start: int, end: int) -> Span:
        """Where `self[start:end]` stands in the source."""
        source, line, column, width = self.span
        if self.plain and width == len(self):
            return Span(source, line, column + start, end - start)
        if width == len(self) + 2:
            return Span(source, line, column + start + 1, end - start)
        # YAML has folded lines or removed quotes, so count only the characters that are not spaces.
        skipped = sum(map(len, self[:start].split()))
        opening = source.lines[line - 1][column - 1 : column] if 0 < line <= len(source.lines) else ""
        line, column = (line + 1, 1) if opening in (">", "|") else (line, column + (opening in ("'", '"')))
        for number in range(max(line, 1), len(source.lines) + 1):
            for word in _WORD.finditer(source.lines[number - 1], column - 1 if number == line else 0):
                if skipped < len(word[0]):
                    return Span(source, number, word.start() + skipped + 1, end - start)
                skipped -= len(word[0])
        return self.span

    def error(self, cause: str, cure: str | None = None) -> InputError:
        """An error that underlines this text."""
        return InputError(cause, self.span, cure)

    def __reduce__(self) -> tuple[type[Self], tuple[str, Span, bool]]:
        return type(self), (str(self), self.span, self.plain)
