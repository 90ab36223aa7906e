"""Results as bytes that cross between processes. Balls and polynomials do not pickle, so numbers go in final form."""

import io
import pickle
import sys
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any, Literal

from exactbayes.queries.number import Number
from exactbayes.report.entries import Entry


def packed(result: object) -> bytes:
    """Bytes for `pickle.loads`. Entries leave their working and their picture behind."""
    buffer = io.BytesIO()
    _Packer(buffer, pickle.HIGHEST_PROTOCOL).dump(result)
    return buffer.getvalue()


class _Settled(Number):
    """A number whose every form has been worked out."""

    def __init__(self, number: Number) -> None:
        if number.is_rational:
            self._scalar = number.scalar
        self.digits, self.decimal = number.digits, number.decimal
        self.is_symbolic, self.is_exact, self.is_rational = number.is_symbolic, number.is_exact, number.is_rational
        self.has_float = number.has_float
        self._accuracy = number.accuracy
        self._float = float(number) if number.has_float else None
        if number.is_symbolic or (number.is_exact and not number.is_rational):
            self.formula = number.formula

    @property
    def accuracy(self) -> Literal["exact", "proved", "estimated"]:
        return self._accuracy

    def __float__(self) -> float:
        return super().__float__() if self._float is None else self._float


class _Packer(pickle.Pickler):
    def reducer_override(self, part: Any) -> Any:
        if type(part) is Number:
            return object.__new__, (_Settled,), vars(_Settled(part))
        if type(part) is Entry:
            return partial(Entry, **{each.name: getattr(part, each.name) for each in fields(part) if each.compare}), ()
        sympy = sys.modules.get("sympy")
        if sympy and isinstance(part, sympy.Add | sympy.Mul | sympy.Pow | sympy.Function | sympy.Rel):
            return _as_written, (type(part), part.args)
        return NotImplemented


def _as_written(operation: Callable[..., Any], operands: tuple[Any, ...]) -> Any:
    # SymPy's own unpickling would multiply out a tidy form such as 2*(1 - t).
    return operation(*operands, evaluate=False)
