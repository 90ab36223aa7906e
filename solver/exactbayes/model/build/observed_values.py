"""Reading what was observed of a variable: one value, or a sample of draws as a list, as counts or as a summary."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

from exactbayes.algebra.rationals import RATIONAL, parse_number
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, is_whole, symbols_of
from exactbayes.algebra.signs import sign
from exactbayes.errors import Mistakes, listing, placed, suggest
from exactbayes.language.formula.located_text import Text
from exactbayes.language.formula.tree import Const, Expr, Ref, evaluate, items_of, require_items
from exactbayes.language.formula.values import NUMBER, STATE, TRUTH, TRUTH_SPELLINGS, Value, as_list, value_text
from exactbayes.language.spec.sections import Nested, Observed
from exactbayes.language.spec.yaml_nodes import is_null
from exactbayes.model.build.constants import constant, is_formula
from exactbayes.model.evidence import UNSEEN, DrawCounts, Draws, Summary
from exactbayes.model.namespace import Namespace
from exactbayes.model.variable import Variable

_DRAWS_SHOWN = 10


def plain_value(text: str, variable: Variable) -> Value | None:
    """The value that a text spells outright, with no name or formula to look up."""
    return variable.states.find(text) if variable.states else parse_number(text)


def observed_value(text: Text, variable: Variable, names: Namespace) -> Value:
    """A state or a number, typed as it is or as a formula of constants and symbols."""
    if (value := plain_value(text, variable)) is not None:
        names.vet_spelling(text, value, variable.name, text.span)
        return value
    if text.startswith(("<", ">", "!=", "≤", "≥", "≠")) and variable.type == NUMBER:
        raise text.error(f"`{text}` is not a value of `{variable.name}`", f"write `condition: {variable.name} {text}`")
    if text.plain and (is_formula(text, names) or (variable.type == NUMBER and not text.isidentifier())):
        found = constant(text, names)
        if found.type == STATE:
            text = Text(value_text(found.value), text.span)
        elif found.type in (NUMBER, TRUTH) and variable.type != STATE:
            return found.value
    if variable.states is None or (variable.type == NUMBER and text.lower() not in TRUTH_SPELLINGS):
        cure = suggest(text, names.keys(), "names") if text.isidentifier() and text.plain else None
        raise text.error(f"`{variable.name}` is a number, and `{text}` is not", cure)
    with placed(text.span):
        value = variable.states.match(text, variable.name)
    names.vet_spelling(text, value, variable.name, text.span)
    return value


def named_list(text: Text, names: Namespace) -> list[Nested] | None:
    """The items of the list that a text names or makes, if it does. A data column outranks a variable of its name."""
    if not text.plain:
        return None
    built = names.built(text)
    if name := text if text in names.lists else None if type(built) is Const else names.column_named(text):
        names.used.add(name)
        return names.lists[name]()
    if (built is None or type(built) is Const) and (is_formula(text, names) or ".." in text):
        found = constant(text, names)
        require_items(found)
        return [_spelt(value, text) for value in as_list(found.value)] if found.type.depth else None
    return None


def _spelt(value: Value, origin: Text) -> Nested:
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [_spelt(item, origin) for item in value]
    return Text(value_text(value), origin.span, plain=not isinstance(value, str))


def paired(key: Text, subject: Expr, row: Nested) -> list[tuple[Expr, Text]]:
    """Each element of a subject with its text in one value. A plain variable has just one."""
    parts = (items_of(subject) or ()) if subject.type.depth else [subject]
    texts = [item for item in row if isinstance(item, Text)] if isinstance(row, list) else [row]
    if (
        isinstance(row, list) != bool(subject.type.depth)
        or len(texts) != len(parts)
        or (isinstance(row, list) and len(row) != len(texts))
    ):
        wanted = f"a list of {len(parts)} values" if subject.type.depth else "a single value, not a list"
        raise key.error(f"each value of `{key}` is {wanted}")
    return list(zip(parts, texts, strict=True))


def listed_draws(key: Text, subject: Expr, rows: Sequence[Nested], names: Namespace) -> Draws:
    """Draws in their order. Each distinct spelling is read once."""
    spellings: list[Hashable] = [row if isinstance(row, Text) else f"[{', '.join(map(str, row))}]" for row in rows]
    values, mistakes = {}, Mistakes()
    for spelling, row in dict(zip(spellings[::-1], rows[::-1], strict=True)).items():
        with mistakes.gather():
            values[spelling] = _one_draw(key, subject, row, names)
    mistakes.raise_any()
    shown = ", ".join(map(str, spellings[:_DRAWS_SHOWN]))
    if len(rows) > _DRAWS_SHOWN:
        shown += f", ... ({len(rows):,} draws)"
    tally = [(values[spelling], count) for spelling, count in Counter(spellings).items()]
    parts = (items_of(subject) or ()) if subject.type.depth else [subject]
    elements = tuple(part.target for part in parts if type(part) is Ref)
    return _draws(key, f"{key} = {shown}", elements, tally, [values[spelling] for spelling in spellings])


def _one_draw(key: Text, subject: Expr, row: Nested, names: Namespace) -> tuple[Value, ...]:
    parts = paired(key, subject, row)
    values = {
        part.target: UNSEEN if is_null(text) and not part.target.is_real else observed_value(text, part.target, names)
        for part, text in parts
        if type(part) is Ref
    }
    for part, text in parts:
        if type(part) is not Ref and evaluate(part, values) != _scalar(text, names):
            raise text.error(f"the elements of each draw of `{key}` must sum to 1")
    return tuple(values.values())


def counted_draws(key: Text, variable: Variable, counts: Mapping[Text, Text], names: Namespace) -> Draws:
    tally = [((observed_value(state, variable, names),), _count(count, 0, names)) for state, count in counts.items()]
    for state, ((value,), _) in zip(counts, tally, strict=True):
        if variable.states and variable.states.position(value) is None and symbols_of(as_scalar(value)):
            raise state.error(f"`{state}` is a symbol, and not a state of `{key}`", "write `counts: {state: count}`")
    seen = [f"{state} (once)" if count == "1" else f"{state} ({count} times)" for state, count in counts.items()]
    words = f"{key} = {listing(seen)}"
    return _draws(key, words, (variable,), [each for each in tally if each[1] != 0])


def is_of_no_draws(node: Observed, names: Namespace) -> bool:
    """Whether a summary is `{n: 0}` or `{n: 0, sum: 0}`, as at the start of a sweep."""
    is_sum = node.n is not None and node.model_fields_set <= {"n", "sum"}
    return is_sum and all(_scalar(text, names) == 0 for text in (node.n, node.sum) if text)


def summarised_draws(key: Text, variable: Variable, node: Observed, names: Namespace) -> Draws:
    from exactbayes.model.build.feasibility import obstacle_to

    if node.n is None or (node.sum and node.mean) or (node.sample_sd and node.sample_variance):
        cure = "give `n`, at most one of `sum` and `mean`, and at most one of `sample_variance` and `sample_sd`"
        raise key.error(f"this is not a summary of the draws of `{key}`", cure)
    if variable.type == STATE:
        raise key.error(f"`{key}` has named states, which have no sum or order", "give `counts: {state: k}`")
    given = {name: _scalar(text, names) for name, text in node if text is not None}
    spread = node.sample_variance or node.sample_sd
    size = _count(node.n, 2 if spread else 1, names)
    total = size * given["mean"] if node.mean else given.get("sum")
    squares = None
    if spread:
        if total is None or sign(_scalar(spread, names)) == -1:
            raise spread.error("a spread must not be negative, and needs `mean` or `sum` beside it")
        variance = given["sample_sd"] ** 2 if node.sample_sd else given["sample_variance"]
        squares = (size - 1) * variance + divide(total * total, size)
    summary = Summary(size, total, squares, given.get("min"), given.get("max"))
    if obstacle := obstacle_to(summary, variable):
        cure = "check the figures; if one was rounded, give it exactly or leave it out"
        raise key.error(f"no draws of `{key}` have this summary: {obstacle}", cure)
    parts = [f"{name.replace('_', ' ')} {text}" for name, text in node if text is not None and name != "n"]
    words = f"{node.n} draws of {key} with {listing(parts)}" if parts else f"{node.n} draws of {key}"
    return _draws(key, words, (variable,), summary)


def _draws(
    key: Text,
    words: str,
    elements: tuple[Variable, ...],
    seen: DrawCounts | Summary,
    sequence: Sequence[tuple[Value, ...]] = (),
) -> Draws:
    draws = Draws(words, key.span, str(key), elements, seen, sequence)
    if not draws.variables:
        cause = f"these are past draws of `{key}`, but they share no unknown and so tell nothing"
        raise key.error(cause, f"for one of several values write `condition: {key} in [...]`")
    return draws


def _count(text: Text, least: int, names: Namespace) -> Scalar:
    count = _scalar(text, names)
    if (isinstance(count, RATIONAL) and not is_whole(count)) or sign(count - least) == -1:
        raise text.error(f"this number of draws must be a whole number, {least} or more")
    return int(count) if isinstance(count, RATIONAL) else count


def _scalar(text: Text, names: Namespace) -> Scalar:
    found = constant(text, names)
    if found.type not in (NUMBER, TRUTH):
        raise text.error(f"`{text}` is {found.type}, but must be a number here")
    return as_scalar(found.value)
