"""The types and values of formulas, and the states of a finite variable."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactbayes import limits
from exactbayes.algebra.rationals import (
    RATIONAL,
    Rational,
    decimal_or_fraction,
    fraction_text,
    parse_number,
    whole_as_int,
)
from exactbayes.algebra.scalars import Scalar, settled
from exactbayes.errors import InputError, LimitError, listing, suggest

TRUTH_SPELLINGS = {"true": True, "yes": True, "t": True, "1": True, "false": False, "no": False, "f": False, "0": False}

_MOST_SUGGESTED_STATES = 1000
_PADDED = re.compile(r"0\d")


class Type(NamedTuple):
    """The type of a formula. `depth` counts the lists around it."""

    base: str
    depth: int = 0

    def __str__(self) -> str:
        return "a list" if self.depth else self.base

    @property
    def item(self) -> "Type":
        return Type(self.base, self.depth - 1)

    @property
    def listed(self) -> "Type":
        return Type(self.base, self.depth + 1)


TRUTH = Type("true or false")
NUMBER = Type("a number")
STATE = Type("a named state")
INFINITY = Type("infinite")


class Undefined:
    """The value of a formula that has none, such as 1/0. It is an error only on a branch that can happen."""

    def __init__(self, reason: str) -> None:
        self.reason = reason

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Undefined) and self.reason == other.reason

    def __hash__(self) -> int:
        return hash(self.reason)


Value: TypeAlias = Scalar | str | Undefined | Sequence["Value"]
"""A scalar (true and false are 1 and 0), a state's name, a sequence of values, or `Undefined`."""


class Progression(Sequence[Rational]):
    """An arithmetic progression of rationals, whose items are made only when they are used."""

    def __init__(self, start: Rational, step: Rational, length: int, in_decimals: bool = False) -> None:
        self.start, self.step, self.length, self.in_decimals = start, step, max(length, 0), in_decimals

    @staticmethod
    def between(low: Rational, high: Rational) -> "Progression":
        return Progression(int(low), 1, int(high - low) + 1)

    def __len__(self) -> int:
        if self.length > limits.RANGE_LENGTH:
            cause = f"this range has more than the limit of {limits.RANGE_LENGTH:,} values"
            raise LimitError(cause, cure="use a shorter range, a longer step, or `..inf`")
        return self.length

    def __getitem__(self, position: Any) -> Any:
        if not -self.length <= position < self.length:
            raise IndexError(position)
        return whole_as_int(self.start + position % self.length * self.step)

    def __iter__(self) -> Iterator[Rational]:
        if isinstance(self.start, int) and isinstance(self.step, int):
            return iter(range(self.start, self.start + len(self) * self.step, self.step))
        return (whole_as_int(self.start + position * self.step) for position in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Progression) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self.length)

    def position(self, value: Value) -> int | None:
        if not isinstance(value, RATIONAL):
            return None
        steps = (value - self.start) * self.step.denominator
        position, rest = divmod(int(steps.numerator), int(steps.denominator * self.step.numerator))
        return position if not rest and 0 <= position < self.length else None


class States:
    """The values of a finite variable, in order, with their spelling where the user typed one."""

    def __init__(self, values: Sequence[Value], type_: Type, labels: Mapping[Value, str] | None = None) -> None:
        self.values: Sequence[Value] = tuple(values) if isinstance(values, list) else values
        self.type = type_
        self.size = values.length if isinstance(values, Progression) else len(values)
        self._labels = labels or {}

    @staticmethod
    @lru_cache(maxsize=1024)
    def spelt(labels: tuple[str, ...]) -> "States":
        """States from their names: true and false, or distinct numbers, or else just names."""
        names = [str(label) for label in labels]
        if sorted(name.lower() for name in names) == ["false", "true"]:
            truths = [name.lower() == "true" for name in names]
            return States(truths, TRUTH, dict(zip(truths, names, strict=True)))
        by_number: dict[Value, str] = {number: name for name in names if (number := state_number(name)) is not None}
        return States(names, STATE) if len(by_number) < len(names) else States(list(by_number), NUMBER, by_number)

    @staticmethod
    @lru_cache(maxsize=16)
    def between(first: int, last: int) -> "States":
        """A run of whole numbers. The steps of a chain get the same object, and so can share their factors."""
        return States(Progression.between(first, last), NUMBER)

    def without_undefined(self) -> "States":
        defined = [value for value in self.values if not isinstance(value, Undefined)]
        return States(defined or [0], self.type, self._labels)

    @cached_property
    def array(self) -> NDArray[np.object_]:
        return np.fromiter(self.values, dtype=object, count=len(self.values))

    @cached_property
    def labels(self) -> list[str]:
        return [self.label(value) for value in self.values]

    @cached_property
    def _positions(self) -> dict[Value, int]:
        return {value: position for position, value in enumerate(self.values)}

    def position(self, value: Value) -> int | None:
        """Where a value stands, or None if it is not among the states."""
        return self.values.position(value) if isinstance(self.values, Progression) else self._positions.get(value)

    def positions(self, values: Iterable[Value]) -> list[int]:
        """Where each of many values stands, or -1."""
        known = self._positions
        return [known.get(value, -1) for value in values]

    def label(self, value: Value) -> str:
        if self._labels and value in self._labels:
            return self._labels[value]
        if self.type == TRUTH and value in (0, 1):
            return "true" if value else "false"
        in_decimals = isinstance(self.values, Progression) and self.values.in_decimals
        return decimal_or_fraction(value) if in_decimals and isinstance(value, RATIONAL) else value_text(value)

    def find(self, spelling: str) -> Value | None:
        """The value that a spelling means. Any number can be one of a numeric variable, if an impossible one."""
        if self.type == TRUTH:
            return TRUTH_SPELLINGS.get(spelling.strip().lower())
        if self.type == NUMBER:
            number = parse_number(spelling.strip())
            if number is None and self.size <= 2 and all(value in (0, 1) for value in self.values):
                return TRUTH_SPELLINGS.get(spelling.strip().lower())
            return number
        if spelling in self._positions:
            return str(spelling)
        alike = self._alike(spelling)
        return alike[0] if len(alike) == 1 else None

    def match(self, spelling: str, owner: str) -> Value:
        """The same, with an error where there is no such value."""
        value = self.find(spelling)
        if value is not None:
            return value
        if self.type == STATE and (alike := self._alike(spelling)):
            raise InputError(
                f"`{spelling}` matches {listing(alike)}, which are different states of `{owner}`",
                cure="match its letter case",
            )
        if self.type == NUMBER and spelling.lower() in TRUTH_SPELLINGS:
            cause = f"`{owner}` is a number and is never `{spelling}`"
            raise InputError(cause, cure="for a chance of being true write `Bernoulli(...)`, or `chance:` for `table:`")
        shown = [self.label(self.values[place]) for place in range(min(self.size, _MOST_SUGGESTED_STATES))]
        raise InputError(f"`{owner}` has no state `{spelling}`", cure=suggest(spelling, shown, "states"))

    def _alike(self, spelling: str) -> list[str]:
        return self._by_folded_name.get(spelling.strip().casefold(), [])

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        alike: dict[str, list[str]] = {}
        for name in self.values:
            if isinstance(name, str):
                alike.setdefault(name.strip().casefold(), []).append(name)
        return alike


BOOLEAN = States((True, False), TRUTH)


def state_number(label: str) -> Rational | None:
    """The number that a state's name spells. `007` is a name, and not 7."""
    return None if _PADDED.match(label) else parse_number(label)


def value_text(value: Value) -> str:
    """A value as the language writes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, RATIONAL):
        return fraction_text(value)
    if isinstance(value, str):
        return value
    if isinstance(value, Undefined):
        return "undefined"
    if isinstance(value, Sequence):
        return f"[{', '.join(map(value_text, value))}]"
    from exactbayes.algebra.sympy_export import to_sympy

    return str(to_sympy(value)).replace("**", "^")


def as_list(value: Value) -> Sequence[Value]:
    """The value of a formula whose type is a list. Anything else is a fault of the program."""
    if not isinstance(value, Sequence):
        raise TypeError(f"{value!r} is not a list")
    return value


def as_key(value: Value) -> Value:
    """A value in the form in which it is a state."""
    return value if isinstance(value, (int, str, Undefined, Sequence)) else settled(value)
