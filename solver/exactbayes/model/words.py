"""Texts, as the words that they hold."""

import re
from collections.abc import Sequence

from exactbayes.formula.text import Text
from exactbayes.formula.tree import Ref
from exactbayes.formula.values import TRUTH
from exactbayes.model.evidence import Evidence, Observation, TextReader
from exactbayes.model.namespace import Namespace

_WORD = re.compile(r"[^\W_]+")


def words_of(text: str) -> list[str]:
    """The lower-cased runs of letters and digits."""
    return _WORD.findall(text.lower())


def word_flags(name: str, listed: Sequence[Text], names: Namespace) -> TextReader:
    """A text that sets each listed true/false variable by whether it holds that variable's name."""
    variables = {}
    for word in listed:
        found = names[word] if word in names else None
        if type(found) is not Ref or found.sort != TRUTH:
            raise word.error(
                f"`{word}` is not a true/false variable", f"give it a law such as `{word}: Bernoulli(...)`"
            )
        if words_of(word) != [word.lower()]:
            raise word.error(
                f"`{word}` is not one word, so no text can hold it", "a word is a run of letters and digits"
            )
        variables[word.lower()] = found.target

    def read(text: Text) -> list[Evidence]:
        present = set(words_of(text))
        return [Observation(f"{name} = '{text}'", text.span, each, word in present) for word, each in variables.items()]

    return read
