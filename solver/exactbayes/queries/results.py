"""The kinds of answer. `kind` names each in JSON, and `value` is its form in Python."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeAlias

from exactbayes.algebra.scalars import Scalar, total
from exactbayes.errors import ExactBayesError
from exactbayes.queries.number import Number

if TYPE_CHECKING:
    from exactbayes.model.identification import Estimand

Nested: TypeAlias = "Number | tuple[Nested, ...]"


@dataclass(frozen=True, eq=False)
class NumberResult:
    """One number."""

    kind: ClassVar[str] = "number"
    number: Number

    @property
    def value(self) -> Any:
        return self.number.value


@dataclass(frozen=True, eq=False)
class NumbersResult:
    """A list of numbers, such as the roots that `threshold` finds."""

    kind: ClassVar[str] = "numbers"
    numbers: tuple[Number, ...]

    @property
    def value(self) -> list[Any]:
        return list(_plain(self.numbers))


@dataclass(frozen=True, eq=False)
class IntervalResult:
    """An interval that holds both its ends."""

    kind: ClassVar[str] = "interval"
    low: Number
    high: Number

    @property
    def value(self) -> tuple[Any, Any]:
        return self.low.value, self.high.value


@dataclass(frozen=True, eq=False)
class TableResult:
    """A number for each row of states, which has one state for each of `columns`.

    `heading` says what the numbers are: "probability", "count", "bits" and so on.
    """

    kind: ClassVar[str] = "table"
    columns: tuple[str, ...]
    rows: Mapping[tuple[str, ...], Number]
    heading: str = "probability"

    @property
    def value(self) -> dict[str, Any]:
        return {", ".join(states): number.value for states, number in self.rows.items()}


@dataclass(frozen=True, eq=False)
class RankedResult(TableResult):
    """A table whose rows come greatest first: by their distance from `baseline` if there is one, and else by size."""

    baseline: Number | None = None

    @property
    def total(self) -> Scalar:
        return total([number.scalar for number in self.rows.values()])

    def differences(self) -> Iterator[str]:
        """Each row after the first, as the states in which it differs from that one."""
        first, *others = self.rows
        for row in others:
            cells = zip(self.columns, row, first, strict=True)
            yield ", ".join(f"{name} = {state}" for name, state, usual in cells if state != usual)


class Component(NamedTuple):
    """One family of a mixture, with its probability."""

    weight: Number
    family: "FamilyResult"


@dataclass(frozen=True, eq=False)
class DensityResult:
    """A normalised density, or the mass function of an unbounded count, as a SymPy expression.

    An end of None is infinite. `is_exact` is false when the formula holds a decimal. If it is a mixture of a few
    named families, `mixture` lists them.
    """

    kind: ClassVar[str] = "density"
    variable: str
    formula: Any
    low: Number | None
    high: Number | None
    is_exact: bool = True
    mixture: tuple[Component, ...] = ()

    @property
    def value(self) -> Any:
        return self.formula


@dataclass(frozen=True, eq=False)
class CurveResult:
    """A distribution that has no formula. A moment of None does not exist, or is out of reach.

    `quantiles` are by their levels, as in "2.5%". `heights` are the density at `points`, or the masses of a count.
    """

    kind: ClassVar[str] = "curve"
    variable: str
    mean: Number | None
    sd: Number | None
    quantiles: Mapping[str, Number]
    points: tuple[float, ...]
    heights: tuple[float, ...]
    is_density: bool = True

    @property
    def summaries(self) -> dict[str, Number]:
        """The moments that it has, and then the quantiles."""
        moments = {"mean": self.mean, "sd": self.sd}
        return {name: number for name, number in moments.items() if number} | dict(self.quantiles)

    @property
    def value(self) -> dict[str, Any]:
        summaries = {"mean": self.mean, "sd": self.sd, "quantiles": self.quantiles}
        return {**_plain(summaries), "density": list(zip(self.points, self.heights, strict=True))}


class NamedFamily(NamedTuple):
    """The Python value of a family: `("Beta", {"a": Fraction(5), "b": Fraction(7)})`."""

    name: str
    parameters: dict[str, Any]


@dataclass(frozen=True, eq=False)
class FamilyResult:
    """A distribution by its family and parameters. A family of single numbers has its `density` too."""

    kind: ClassVar[str] = "family"
    variable: str
    name: str
    parameters: Mapping[str, Nested]
    density: DensityResult | None = None

    @property
    def value(self) -> NamedFamily:
        return NamedFamily(self.name, _plain(self.parameters))


class Expected(NamedTuple):
    """What the best choice is worth. `noun` is "utility" or "loss"."""

    noun: str
    number: Number


@dataclass(frozen=True)
class StatesResult:
    """Every tie for the best: each gives a state, or a number for a real variable, to each variable."""

    kind: ClassVar[str] = "states"
    ties: tuple[Mapping[str, str | Number], ...]
    expected: Expected | None = None

    @property
    def value(self) -> list[dict[str, Any]]:
        return list(_plain(self.ties))


class DecisionTable(NamedTuple):
    """A decision's best actions, with every tie, for each row of states of what it is `given`."""

    decision: str
    given: tuple[str, ...]
    rows: Mapping[tuple[str, ...], tuple[str | Number, ...]]


@dataclass(frozen=True, eq=False)
class PolicyResult:
    """A table for each decision, and what following them is worth."""

    kind: ClassVar[str] = "policy"
    tables: tuple[DecisionTable, ...]
    expected: Expected

    @property
    def value(self) -> dict[str, dict[str, list[Any]]]:
        return {
            table.decision: {", ".join(states): _plain(actions) for states, actions in table.rows.items()}
            for table in self.tables
        }


@dataclass(frozen=True)
class TruthResult:
    """Yes or no, with the reasons in short sentences. `path` names the nodes of an open path that is one of them.

    The reason why an effect is identifiable is its `estimand`.
    """

    kind: ClassVar[str] = "truth"
    value: bool
    reasons: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    estimand: "Estimand | None" = None


@dataclass(frozen=True)
class NamesResult:
    """A set of variables. None, when there is no such set, differs from the empty one."""

    kind: ClassVar[str] = "names"
    value: list[str] | None


@dataclass(frozen=True)
class NameSetsResult:
    """Several sets of variables."""

    kind: ClassVar[str] = "name_sets"
    value: list[list[str]]


class IndependenciesResult(NameSetsResult):
    """Lists of names, of which the first two are independent given the rest."""


@dataclass(frozen=True, eq=False)
class NoResult:
    """What stands in the place of an answer that does not exist or could not be found, beside others that could."""

    kind: ClassVar[str] = "none"
    value: ClassVar[None] = None
    error: ExactBayesError

    @property
    def reason(self) -> str:
        return self.error.mistakes[0].cause


Result: TypeAlias = (
    NumberResult
    | NumbersResult
    | IntervalResult
    | TableResult
    | DensityResult
    | CurveResult
    | FamilyResult
    | StatesResult
    | PolicyResult
    | TruthResult
    | NamesResult
    | NameSetsResult
    | NoResult
)


def with_numbers(part: Any, write: Callable[[Number], Any]) -> Any:
    """A part of a result as plain lists and dicts, with each number in it written in some way."""
    if isinstance(part, Number):
        return write(part)
    if isinstance(part, Mapping):
        return {key: with_numbers(each, write) for key, each in part.items()}
    return [with_numbers(each, write) for each in part] if isinstance(part, list | tuple) else part


def _plain(part: Any) -> Any:
    return with_numbers(part, lambda number: number.value)
