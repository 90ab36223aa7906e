"""Which variable is the class, and which columns of a file say what."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from exactbayes.errors import InputError, listing
from exactbayes.files import Embedded
from exactbayes.language.data.datafile import DataFile
from exactbayes.language.formula.tree import targets
from exactbayes.language.spec.sections import Learn
from exactbayes.language.spec.validation import SHORT_FORM_KEYS
from exactbayes.model.evidence import TextReader
from exactbayes.model.learning.bins import Bins
from exactbayes.model.model import Model
from exactbayes.model.variable import Variable
from exactbayes.queries.subjects import Subject
from exactbayes.workflows.classify.features import Category, Feature, Quantity, TextFeature
from exactbayes.workflows.statement import Statement


def open_rows(path: Path | Embedded, learn: Learn | None, encoding: str | None) -> DataFile:
    """The file to classify. Where the training file has no header, this one need not have one, nor the class."""
    if learn is None or not learn.columns:
        return DataFile(path, encoding=encoding)
    inputs = [name for name in learn.columns if name.casefold() != (learn.naive_bayes or "").casefold()]
    with suppress(InputError):
        data = DataFile(path, encoding=encoding)
        header = {name.casefold() for name in data.columns}
        named = [name for name in learn.columns if name.casefold() in header]
        if set(named) & set(inputs) and 2 * len(named) >= min(len(header), len(learn.columns)):
            return data
    for columns in (learn.columns, inputs, [name for name in inputs if name != learn.frequency]):
        data = DataFile(path, columns, encoding)
        with suppress(InputError):
            next(data.rows(), None)
            return data
    return DataFile(path, learn.columns, encoding)


def read_features(data: DataFile, model: Model, missing: frozenset[str], bins: Mapping[str, Bins]) -> list[Feature]:
    """A feature for each variable or text that a column is named after. The class is among them if it has a column."""
    names: dict[str, Variable | TextReader] = {**model.variables, **model.texts}
    found: list[Feature] = []
    for name, named in names.items():
        column = data.find_column(name)
        if column is None or (data.columns[column] != name and data.columns[column] in names):
            continue
        if isinstance(named, Variable) and named.states:
            found.append(Category(name, column, named, missing, model.names.state_owners, bins.get(name)))
        elif isinstance(named, Variable):
            found.append(Quantity(name, column, [named], missing))
        else:
            found.append(TextFeature(str(name), column, named, missing))
    return found


def class_of(statement: Statement, features: Sequence[Feature]) -> Variable:
    """The class of `learn`, the short form's unknown, or else the variable that the spec leaves no doubt about."""
    spec = statement.spec
    variables = statement.base.model.variables
    if spec.learn and spec.learn.naive_bayes:
        candidates = [variables[spec.learn.naive_bayes]]
    elif any(getattr(spec, key) is not None for key in SHORT_FORM_KEYS):
        candidates = [variables[name] for name in [spec.unknown or "H"] if name in variables]
    else:
        filled = {variable for feature in features for variable in feature.variables}
        absent = [each for each in variables.values() if each not in filled]
        guesses = (_hubs(variables.values()), _asked_about(statement), absent)
        candidates = next((guess for guess in guesses if len(guess) == 1), [])
    if not candidates:
        cure = "let the spec ask about just that variable, as in `ask: [posterior(Disease)]`"
        raise InputError("it is not clear which variable is the class", cure=cure)
    if candidates[0].states is None:
        raise InputError(f"`{candidates[0].name}` is not finite, so it has no classes", candidates[0].span)
    return candidates[0]


def _hubs(variables: Collection[Variable]) -> list[Variable]:
    """The only root, if it is a parent of every other variable."""
    roots = [each for each in variables if not each.parents]
    return roots if len(roots) == 1 and all(roots[0] in (each, *each.named_parents) for each in variables) else []


def _asked_about(statement: Statement) -> list[Variable]:
    queries = [query for question in statement.base.questions or () for query in targets(question.formula)]
    subjects = [each for query in queries for part in query.arguments if isinstance(part, list) for each in part]
    formulas = tuple(each.expr for each in subjects if isinstance(each, Subject))
    return [target for target in targets(formulas) if isinstance(target, Variable)]


def require_inputs(data: DataFile, model: Model, label: Variable, features: Sequence[Feature]) -> list[str]:
    """Refuse a file that says nothing about the class, and return notes on the columns that do not match the model."""
    filled = {variable for feature in features for variable in feature.variables}
    named = {feature.name for feature in features}
    lacking = [name for name, each in model.variables.items() if each is not label and each not in filled]
    lacking = [*(name for name in model.texts if name not in named), *lacking]
    if named <= {label.name}:
        cure = f"its header needs some of {listing(lacking)}, and has {listing(data.columns)}"
        raise InputError(f"no column of `{data.name}` is named after a feature", cure=cure)
    used = {feature.column for feature in features}
    spare = [name for place, name in enumerate(data.columns) if place not in used]
    unused = f", and nothing is named {listing(spare)}" if spare else ""
    return [f"The file has no column for {listing(lacking)}{unused}."] if lacking else []
