"""Texts as evidence: by the word chances that were learned, or by a true/false variable for each listed word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Const, Ref, item_of
from exactbayes.language.formula.values import NUMBER, TRUTH
from exactbayes.model.build.table_rows import row_number
from exactbayes.model.evidence import Evidence, Observation, SeenText
from exactbayes.model.learning.words import WordTable, one_word, words_of
from exactbayes.model.namespace import Namespace
from exactbayes.model.variable import Variable


@dataclass(frozen=True)
class LearnedText:
    """A `TextReader`: a text weighs each state of the class `variable` by its chance in that class."""

    name: str
    variable: Variable
    words: WordTable

    def __call__(self, text: Text) -> list[Evidence]:
        chances = Const(tuple(self.words.chances(text)), NUMBER.listed)
        weight = item_of(chances, row_number([self.variable]), self.name, 0)
        return [SeenText(f"{self.name} = '{text}'", text.span, weight, text, self.words)]


@dataclass(frozen=True)
class WordFlags:
    """A `TextReader` that sets the variable of each word by whether the text holds that word."""

    name: str
    variables: Mapping[str, Variable]

    def __call__(self, text: Text) -> list[Evidence]:
        present = set(words_of(text))
        words = f"{self.name} = '{text}'"
        return [Observation(words, text.span, each, word in present) for word, each in self.variables.items()]


def word_flags(name: str, listed: Sequence[Text], names: Namespace) -> WordFlags:
    """The reader of a text over true/false variables, each named after its word."""
    variables = {}
    for word in listed:
        found = names.get(word)
        if type(found) is not Ref or found.type != TRUTH:
            raise word.error(
                f"`{word}` is not a true/false variable", f"give it a law such as `{word}: Bernoulli(...)`"
            )
        variables[one_word(word)] = found.target
    return WordFlags(name, variables)
