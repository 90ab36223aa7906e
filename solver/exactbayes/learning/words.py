"""Texts as words, and the chance of a text in each class."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from math import prod
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from exactbayes.formula.text import Text
from exactbayes.rationals import Rational

_WORD = re.compile(r"[^\W_]+")
_ASCII_WORDS = bytes(ord(each.lower()) if each.isalnum() else ord(" ") for each in map(chr, range(128))).ljust(256)


def words_of(text: str) -> list[str]:
    """The lower-cased runs of letters and digits."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def one_word(text: Text) -> str:
    """A listed word, as it is spelt among the words of a text."""
    if not _WORD.fullmatch(unicodedata.normalize("NFC", text)):
        raise text.error(f"`{text}` is not one word, so no text can hold it", "a word is a run of letters and digits")
    return words_of(text)[0]


class WordTable:
    """The chance of each word in each class, as `weights[word, class] / totals[class]` in whole numbers.

    `by_counts`, a text is a sequence of independent words. Otherwise it is whether each word is present or absent.
    """

    def __init__(self, vocabulary: Sequence[str], weights: NDArray[Any], totals: Sequence[int], by_counts: bool):
        self.vocabulary = {word: place for place, word in enumerate(vocabulary)}
        self.weights, self.totals, self.by_counts = weights, totals, by_counts

    @staticmethod
    def fitted(
        counts: Sequence[Mapping[str, int]],
        texts: Sequence[int],
        vocabulary: Sequence[str] | None,
        smoothing: Rational,
        by_counts: bool,
    ) -> "WordTable":
        """From each class's counts of words and its number of texts. With no `vocabulary`, all words seen are used."""
        words = list(dict.fromkeys(chain(*counts) if vocabulary is None else vocabulary))
        seen = np.array([list(map(each.get, words, repeat(0))) for each in counts], dtype=object).T
        added, scale = int(smoothing.numerator), int(smoothing.denominator)
        weights = seen * scale + added
        totals = weights.sum(axis=0).tolist() if by_counts else [count * scale + 2 * added for count in texts]
        return WordTable(words, weights, totals, by_counts)

    def places(self, text: str) -> list[int]:
        """The known words of a text: each time that they occur, or once each if only presence counts."""
        words = words_of(text) if self.by_counts else dict.fromkeys(words_of(text))
        return [place for place in map(self.vocabulary.get, words) if place is not None]

    def chances(self, text: str) -> list[fmpq]:
        """P(text | class) for each class."""
        places = self.places(text)
        found = []
        for column, total in enumerate(self.totals):
            present = Counter(self.weights[places, column].tolist())
            weight = _product(present) * (1 if self.by_counts else _product(self._absent(column, present)))
            found.append(weight / fmpq(total) ** (len(places) if self.by_counts else len(self.vocabulary)))
        return found

    def _absent(self, column: int, present: Counter[int]) -> dict[int, int]:
        others = self._distinct_weights[column] - present
        return {self.totals[column] - weight: times for weight, times in others.items()}

    @cached_property
    def _distinct_weights(self) -> list[Counter[int]]:
        return [Counter(column) for column in self.weights.T.tolist()]


def _product(factors: Mapping[int, int]) -> fmpq:
    return prod((fmpq(factor) ** times for factor, times in factors.items()), start=fmpq(1))
