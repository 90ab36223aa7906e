"""A scanner that reads a network file by regular expressions, and keeps count of lines for its errors."""

import re
from itertools import islice

from exactbayes.errors import InputError, Source, Span

STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
"""A quoted string with backslash escapes."""

C_COMMENT = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_SPACE = re.compile(r"\s*")
_NEXT_WORD = re.compile(r"\w{1,30}|\S")


class Scanner:
    """Reads a source from left to right. `text` is the source with spaces in place of its comments."""

    def __init__(self, source: Source, comment: str, string: str = STRING) -> None:
        self.source = source
        # The closing quote is optional here, so that an unclosed string is passed over once and not at each `\"`.
        self.text = re.sub(f"{string}?|{comment}", _blank_comment, source.text)
        self.position = 0
        self._counted_to = self._line_start = 0
        self._line = 1

    def take(self, pattern: str) -> re.Match[str] | None:
        """Pass over spaces and then, if it is next, over the pattern."""
        space = _SPACE.match(self.text, self.position)
        self.position = space.end() if space else self.position
        if match := re.compile(pattern).match(self.text, self.position):
            self.position = match.end()
        return match

    def expect(self, pattern: str, wanted: str) -> re.Match[str]:
        """Take the pattern, or say that `wanted` should have come here."""
        if match := self.take(pattern):
            return match
        raise self.unexpected(wanted)

    def unexpected(self, wanted: str) -> InputError:
        """The error of finding something other than `wanted` at the cursor."""
        if found := _NEXT_WORD.search(self.text, self.position):
            return InputError(f"expected {wanted}, but found `{found[0]}`", self.span(*found.span()))
        end = len(self.text.rstrip())
        return InputError(f"expected {wanted}, but the file ends", self.span(end, end))

    def span(self, start: int, end: int) -> Span:
        """The place of `text[start:end]`. Places asked in the order of the text cost one pass in all."""
        if start < self._counted_to:
            return self.source.span(start, end)
        self._line += self.text.count("\n", self._counted_to, start)
        self._line_start = max(self._line_start, self.text.rfind("\n", self._counted_to, start) + 1)
        self._counted_to = start
        return Span(self.source, self._line, start - self._line_start + 1, end - start)

    def nth_span(self, pattern: str, start: int, index: int) -> Span:
        """The place of one of the matches of a pattern after `start`, counting from 0."""
        match = next(islice(re.compile(pattern).finditer(self.text, start), index, None))
        return self.span(*match.span())


def _blank_comment(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else "\n".join(" " * len(line) for line in match[0].split("\n"))
