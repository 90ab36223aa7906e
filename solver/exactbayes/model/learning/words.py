"""Texts as bags of words, under the multinomial and Bernoulli models of naive Bayes (McCallum and Nigam, 1998)."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import compress, count, repeat
from math import prod
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes.algebra.rationals import Rational
from exactbayes.language.formula.located_text import Text

_WORD = re.compile(r"[^\W_]+")
_OTHER_SIGN = re.compile(r"[^\x00-\x7f](?<!\w)")
_SPACED = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)).lower()
_END = b"\xff"
"""Stands between texts, so that many are split at once. UTF-8 has no such byte."""
_END_PLACE, _UNKNOWN = -1, -2


def words_of(text: str) -> list[str]:
    """The lower-cased runs of letters and digits."""
    return [word.decode() for word in _split([text])]


def one_word(text: Text) -> str:
    """A listed word, as it is spelt among the words of a text."""
    if not _WORD.fullmatch(unicodedata.normalize("NFC", text)):
        raise text.error(f"`{text}` is not one word, so no text can hold it", "a word is a run of letters and digits")
    return words_of(text)[0]


def _split(texts: Iterable[str]) -> list[bytes]:
    plain = [
        text if text.isascii() else _OTHER_SIGN.sub(" ", unicodedata.normalize("NFC", text).lower()) for text in texts
    ]
    return (b" %b " % _END).join(map(str.encode, plain)).translate(_SPACED).split()


class Occurrences(NamedTuple):
    """For each word found in some texts, the number of its text and its place in a vocabulary."""

    texts: NDArray[np.int64]
    places: NDArray[np.int64]


def _occurrences(places: Iterable[int], by_counts: bool) -> Occurrences:
    found = np.fromiter(places, np.int64)
    texts, found = np.cumsum(found == _END_PLACE)[found >= 0], found[found >= 0]
    if by_counts:
        return Occurrences(texts, found)
    pairs = np.sort(texts << 32 | found, kind="stable")  # Quickest on what is nearly in order.
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    return Occurrences(pairs >> 32, pairs & (2**32 - 1))


class Vocabulary:
    """Words in a fixed order. Unless `by_counts`, a word counts once in each text that holds it."""

    def __init__(self, words: Iterable[bytes], by_counts: bool) -> None:
        self._places = dict(zip(words, count()))
        self._places[_END] = _END_PLACE
        self.size, self.by_counts = len(self._places) - 1, by_counts

    def find(self, texts: Iterable[str]) -> Occurrences:
        """Where its words occur. Any other word is skipped."""
        return _occurrences(map(self._places.get, _split(texts), repeat(_UNKNOWN)), self.by_counts)


class WordCounts:
    """How many texts each class has, and how often each word was seen in them."""

    def __init__(self, by_counts: bool) -> None:
        self._by_counts = by_counts
        self._places = defaultdict[bytes, int](count().__next__, {_END: _END_PLACE})
        self._texts = Counter[str]()
        self._seen: dict[str, NDArray[Any]] = {}

    def add(self, label: str, texts: Sequence[str], times: int) -> None:
        """Count texts of one class, each `times` over."""
        found = np.bincount(_occurrences(map(self._places.__getitem__, _split(texts)), self._by_counts).places)
        seen = self._seen.get(label, np.zeros(0, object))
        if len(seen) < len(found):
            seen = np.concatenate([seen, np.zeros(len(found) - len(seen), object)])
        places = np.flatnonzero(found)
        seen[places] += found[places].astype(object) * times
        self._seen[label] = seen
        self._texts[label] += len(texts) * times

    def table(
        self, positions: Mapping[str, int], classes: int, listed: Sequence[str] | None, smoothing: Rational
    ) -> "WordTable":
        """The smoothed chances of the `listed` words, or else of all that were seen. `positions` places each label."""
        words = [word.encode() for word in dict.fromkeys(listed or ())]
        chosen: Any = [self._places[word] for word in words]
        seen = np.zeros((len(self._places) - 1, classes), object)
        texts = [0] * classes
        for label in filter(self._seen.__contains__, positions):
            seen[: len(self._seen[label]), positions[label]] += self._seen[label]
            texts[positions[label]] += self._texts[label]
        if listed is None:
            chosen = seen.astype(bool).any(axis=1)
            words = list(compress(list(self._places)[1:], chosen.tolist()))
        added, scale = int(smoothing.numerator), int(smoothing.denominator)
        weights = seen[chosen] * scale + added
        totals = weights.sum(axis=0).tolist() if self._by_counts else [each * scale + 2 * added for each in texts]
        return WordTable(Vocabulary(words, self._by_counts), weights, totals)


class WordTable:
    """The chance of each word in each class, as `weights[word, class] / totals[class]` in whole numbers.

    By counts, a text is a sequence of independent words. Otherwise it is whether each word is present or absent.
    """

    def __init__(self, vocabulary: Vocabulary, weights: NDArray[Any], totals: Sequence[int]) -> None:
        self.vocabulary, self.weights, self.totals = vocabulary, weights, totals

    def chances(self, text: str) -> list[fmpq]:
        """P(text | class) for each class."""
        places = self.vocabulary.find([text]).places
        found = []
        for column, total in enumerate(self.totals):
            factors = Counter(self.weights[places, column].tolist())
            if not self.vocabulary.by_counts:
                absent = self._distinct_weights[column] - factors
                factors.update({total - weight: times for weight, times in absent.items()})
            found.append(prod((fmpq(weight, total) ** times for weight, times in factors.items()), start=fmpq(1)))
        return found

    @cached_property
    def _distinct_weights(self) -> list[Counter[int]]:
        return [Counter(column) for column in self.weights.T.tolist()]
