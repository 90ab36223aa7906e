"""The sections of a spec as pydantic models, and their JSON Schema, whose hover text is the descriptions."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Discriminator, Field, GetPydanticSchema, Tag, WithJsonSchema
from pydantic_core import core_schema
from typing_extensions import TypeAliasType

from exactbayes.language.formula.located_text import Text

# pydantic would copy a `str` and lose its place.
_AS_IT_IS = GetPydanticSchema(lambda *_: core_schema.is_instance_schema(Text))

Term: TypeAlias = Annotated[Text, _AS_IT_IS, WithJsonSchema({"type": ["string", "number", "boolean", "null"]})]
Key: TypeAlias = Annotated[Text, _AS_IT_IS, WithJsonSchema({"type": "string"})]

SYMBOL_KINDS = ("probability", "positive", "real", "count")
WORD_MODELS = ("presence", "counts")


def _is_law_key(key: str) -> bool:
    """`formula` is a key only beside `values`, so alone it may be a state."""
    return key in Law.model_fields and key != "formula"


def _shape(node: object) -> str:
    return "list" if isinstance(node, list) else "mapping" if isinstance(node, dict) else "text"


def _law_shape(node: object) -> str:
    """A mapping of plain values is one of states, unless a key of a law is among them."""
    if isinstance(node, dict) and (
        any(map(_is_law_key, node)) or not all(isinstance(value, str) for value in node.values())
    ):
        return "Law"
    return _shape(node)


def _row_shape(node: object) -> str:
    """In a row, a state may be named like a key."""
    if isinstance(node, dict) and all(isinstance(value, str) for value in node.values()):
        return _law_shape(node) if all(key in Law.model_fields for key in node) else "mapping"
    return _law_shape(node)


def _likelihood_shape(node: object) -> str:
    return "Law" if isinstance(node, dict) and node and all(key in Law.model_fields for key in node) else _shape(node)


def _either(choose: Callable[[object], str], **shapes: Any) -> Any:
    """A union whose member is chosen by the node's shape, so that each mistake is reported once.

    The type of its error lists the shapes that it takes, as in "text list".
    """
    first, *others = (Annotated[member, Tag(shape)] for shape, member in shapes.items())
    for other in others:
        first = first | other
    wanted = " ".join(dict.fromkeys("mapping" if shape == "Law" else shape for shape in shapes))
    return Annotated[first, Discriminator(choose, custom_error_type=wanted, custom_error_message="the wrong shape")]


if TYPE_CHECKING:
    Nested: TypeAlias = Text | list["Nested"]
    Constant: TypeAlias = Nested | dict[Text, "Constant"]
    Terms: TypeAlias = Text | list[Text]
    Chances: TypeAlias = Text | list[Text] | dict[Text, Text]
    AnyLaw: TypeAlias = "Text | Law | dict[Text, Text]"
    Row: TypeAlias = "AnyLaw | list[Text]"
    Likelihood: TypeAlias = "Text | Law | list[Text] | dict[Text, Row]"
    Observation: TypeAlias = "Nested | Observed"
    Asked: TypeAlias = "Text | Question"
else:
    Nested = TypeAliasType("Nested", _either(_shape, text=Term, list=list["Nested"]))
    Constant = TypeAliasType("Constant", _either(_shape, text=Term, list=list[Nested], mapping=dict[Key, "Constant"]))
    Terms = _either(_shape, text=Term, list=list[Term])
    Chances = _either(_shape, text=Term, list=list[Term], mapping=dict[Key, Term])
    AnyLaw = _either(_law_shape, text=Term, Law="Law", mapping=dict[Key, Term])
    Row = _either(_row_shape, text=Term, Law="Law", mapping=dict[Key, Term], list=list[Term])
    Likelihood = _either(_likelihood_shape, text=Term, Law="Law", mapping=dict[Key, Row], list=list[Term])
    Observation = _either(_shape, text=Term, list=list[Nested], mapping="Observed")
    Asked = _either(_shape, text=Term, mapping="Question")


def _optional(description: str) -> Any:
    return Field(default=None, description=description)


class Section(BaseModel):
    """A mapping with fixed keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class NoisyOr(Section):
    """A gate that is true unless every cause that is present fails."""

    failure: dict[Key, Term] | None = _optional("For each cause, the chance that it fails to produce the effect.")
    strength: dict[Key, Term] | None = _optional("For each cause, the chance that it alone produces the effect.")
    leak: Term | None = _optional("The chance of the effect when no cause is present. 0 when left out.")


class NoisyMax(Section):
    """A gate that takes the strongest of what its causes produce. `values` run from absent to strongest."""

    effects: dict[Key, Chances] = Field(description="For each cause, the law of what it alone produces.")
    leak: Chances | None = _optional("The law when no cause is present. Always absent when left out.")


class Law(Section):
    """How a variable gets its value."""

    values: Terms | None = _optional("The variable's values, as a list or a range. Alone, they are equally likely.")
    weight: Chances | None = _optional("Weights to be normalised: a mapping, a list in `values` order, or a formula.")
    formula: Term | None = _optional("Beside `values`: the formula that gives one of them.")
    range: list[Terms] | None = _optional("The ends of a real variable, such as [0, inf], or of each of several.")
    density: Term | None = _optional("A formula for the density on `range`, up to a constant.")
    given: Terms | None = _optional("The parents, in the order of the row keys of `table` or `chance`.")
    table: dict[Key, Row] | None = _optional("A law for each row of the parents' states. `_` is any; `else` the rest.")
    chance: dict[Key, Term] | None = _optional("The chance of being true for each row of the parents' states.")
    noisy_or: NoisyOr | None = _optional("A noisy-OR gate.")
    noisy_max: NoisyMax | None = _optional("A noisy-MAX gate.")
    words: list[Term] | None = _optional("A text, which sets each of these true/false variables by holding its name.")


class Observed(Section):
    """Past draws by their summary, or soft evidence."""

    n: Term | None = _optional("The number of past draws.")
    sum: Term | None = _optional("Their sum.")
    mean: Term | None = _optional("Their mean.")
    sample_variance: Term | None = _optional("Their variance, with the divisor n - 1.")
    sample_sd: Term | None = _optional("Their standard deviation, with the divisor n - 1.")
    min: Term | None = _optional("The least of them.")
    max: Term | None = _optional("The greatest of them.")
    counts: dict[Key, Term] | None = _optional("How many past draws gave each state.")
    likelihood: Chances | None = _optional("Soft evidence: a mapping or formula that multiplies in.")
    marginal: Chances | None = _optional("Jeffrey's rule: the posterior that the variable is set to.")


class Question(Section):
    """A query with a label, an expected answer or an order of elimination."""

    query: Term = Field(description="The query, such as P(Rain | Wet).")
    label: Term | None = _optional("Words to show with the answer.")
    expect: Any = _optional("The right answer, for `exactbayes check`. A decimal holds to the digits typed.")
    order: list[Term] | None = _optional("The variables that the steps sum out, in the order that they are to take.")


class Learn(Section):
    """Tables fitted from a data file."""

    source: Term = Field(alias="from", description="The path of a CSV or TSV file.")
    columns: list[Term] | None = _optional("The names of the columns, only for a file with no header.")
    naive_bayes: Term | None = _optional("The class column. Leave it out to fit the tables of `graph`.")
    text: Term | None = _optional("A column of free text.")
    words: Term | None = _optional("How a text is read: `presence` of each word (the default), or their `counts`.")
    smoothing: Term | None = _optional("What is added to every count but the class's. 1 when left out.")
    vocabulary: list[Term] | None = _optional("The only words to use.")
    normal: list[Term] | None = _optional("Numeric columns, each Normal with its class's sample mean and variance.")
    frequency: Term | None = _optional("A column that says how many times each row counts.")
    missing: list[Term] | None = _optional("Marks of a missing cell, besides an empty one.")
    structure: Term | None = _optional("Finds the arrows, by `bic`, `bdeu` or `tan`. Those of `graph` must be there.")
    forbid: Terms | None = _optional("Arrows that `structure` may not use, such as `A -> B`.")
    max_parents: Term | None = _optional("The most parents that `structure` may give a variable.")
    bins: dict[Key, Terms] | None = _optional("For a numeric column, a list of cuts or a number of equal bins.")


class Spec(Section):
    """A Bayesian problem: what is unknown, what was seen, and what is asked."""

    title: Term | None = _optional("A name for the problem.")
    description: Term | None = _optional("The problem in words.")
    constants: dict[Key, Constant] | None = _optional("Names for formulas of constants and symbols, lists or mappings.")
    symbols: dict[Key, Term] | None = _optional("Names left open, each a `probability`, `positive`, `real` or `count`.")
    data: Term | None = _optional("The path of a CSV or TSV file. Each column becomes a list constant.")
    encoding: Term | None = _optional("The encoding of any file that is not UTF-8, such as `windows-1251`.")
    variables: dict[Key, AnyLaw] | None = _optional("Each variable's law, in any order.")
    network: Term | None = _optional("The path of a BIF, XMLBIF, Hugin, XDSL or UAI file.")
    graph: Terms | None = _optional(
        "Arrows with no numbers, such as `A -> C -> D`. `A <-> B` is a hidden common cause."
    )
    hidden: Terms | None = _optional("Nodes of `graph` that are never measured and have no law.")
    learn: Learn | None = _optional("Tables fitted from a data file.")
    unknown: Term | None = _optional("Short form: the name of the unknown. `H` when left out.")
    hypotheses: Terms | None = _optional("Short form: the values of the unknown.")
    prior: Row | None = _optional("Short form: the law of the unknown. Uniform when left out.")
    likelihood: Likelihood | None = _optional("Short form: the law of one draw `x`, or P(data | hypothesis) itself.")
    observe: dict[Key, Observation] | None = _optional("What was seen: values, past draws, summaries or soft evidence.")
    condition: Terms | None = _optional("Events that are known to be true.")
    ask: list[Asked] | None = _optional("The queries. When left out, the posterior of every unobserved variable.")
    sweep: dict[Key, Terms] | None = _optional("Values for constants. Every query is answered for each combination.")


def texts_in(node: object) -> Iterator[Text]:
    """Each key and value that the user wrote in a part of a spec."""
    if isinstance(node, Text):
        yield node
    elif isinstance(node, list | tuple | dict | Section):
        for part in node.items() if isinstance(node, dict) else node:
            yield from texts_in(part)


def spec_schema() -> dict[str, Any]:
    """The JSON Schema of a spec, in draft 7, which editors read. It leaves the formulas to `exactbayes check`."""
    import json

    text = json.dumps(Spec.model_json_schema(ref_template="#/definitions/{model}"))
    # A YAML mapping can fit two members of a union, so "exactly one of" would refuse good specs.
    schema: dict[str, Any] = json.loads(text.replace('"oneOf"', '"anyOf"').replace('"$defs"', '"definitions"'))
    sections = schema["properties"]
    by_name, _ = sections["observe"]["anyOf"]
    sections["observe"]["anyOf"] += by_name["additionalProperties"]["anyOf"]
    sections["ask"]["anyOf"].append({"type": "string"})
    sections["symbols"]["anyOf"][0]["additionalProperties"] = {"enum": list(SYMBOL_KINDS)}
    schema["definitions"]["Learn"]["properties"]["words"]["anyOf"] = [{"enum": list(WORD_MODELS)}]
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, "title": "exactbayes spec"}
