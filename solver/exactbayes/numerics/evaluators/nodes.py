"""The expression graph of a compiled kernel, and the memoising visitor that every evaluator extends."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from flint import arb, ctx, fmpq

from exactbayes.algebra.approximate import is_exact
from exactbayes.algebra.atoms import Call, Symbol
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.algebra.signs import Signs
from exactbayes.numerics.evaluators.data_rows import DataRows
from exactbayes.numerics.evaluators.long_polynomials import LongPolynomial

Value = TypeVar("Value")

_SPARE_BITS = 64


def working_bits(bits: int) -> int:
    """The precision for a result of `bits` bits. Doubling it keeps `1 - x` accurate right up to an end."""
    return 2 * bits + _SPARE_BITS


class Node:
    """A part of a formula. An `Evaluator` visits it by the method that has the name of its class, in lower case."""

    rule: ClassVar[str]

    def __init_subclass__(cls) -> None:
        cls.rule = cls.__name__.lower()


@dataclass(eq=False)
class Constant(Node):
    value: Scalar
    _balls: dict[int, arb] = field(default_factory=dict)

    def ball(self) -> arb:
        """A ball at the working precision. What is itself found numerically gets only the bits of the result."""
        precision = ctx.prec
        if precision not in self._balls:
            bits = precision if is_exact(self.value) else max(precision - _SPARE_BITS, _SPARE_BITS) // 2
            self._balls[precision] = arb(self.value) if isinstance(self.value, RATIONAL) else enclose(self.value, bits)
        return self._balls[precision]

    def exact_or_ball(self) -> fmpq | arb:
        """A rational stays exact, so that `1 - x` is seen to vanish at 1."""
        return fmpq(self.value) if isinstance(self.value, RATIONAL) else self.ball()


@dataclass(eq=False)
class Coordinate(Node):
    symbol: Symbol


@dataclass(eq=False)
class Sum(Node):
    start: Constant
    terms: list[tuple[Constant, Node]]


@dataclass(eq=False)
class Product(Node):
    powers: list[tuple[Node, Rational]]


@dataclass(eq=False)
class Unary(Node):
    argument: Node


@dataclass(eq=False)
class Polynomial(Unary):
    polynomial: LongPolynomial


class Exp(Unary):
    """The exponential."""


@dataclass(eq=False)
class Power(Exp):
    """A power whose exponent is not rational. It is the `Exp` of its logarithm wherever the base is positive."""

    base: Node
    exponent: Node


class Log(Unary):
    """The natural logarithm."""


class Logistic(Unary):
    """1 / (1 + exp(-argument))."""


class Gamma(Unary):
    """Euler's gamma function."""


@dataclass(eq=False)
class Rising(Unary):
    """gamma(argument + steps) / gamma(argument). As one node it stays accurate where both are enormous."""

    steps: Rational


@dataclass(eq=False)
class Progression(Node):
    """The product of (start + k * stride)^n over some `powers` (k, n), all positive. Only boxes evaluate it."""

    start: Node
    stride: Node
    powers: list[tuple[float, float]]


@dataclass(eq=False)
class Special(Node):
    """Any other call, with its partial derivative in each argument where that has a closed form."""

    call: Call
    arguments: list[Node]
    slopes: list[Node | None]


@dataclass(eq=False)
class Pooled(Unary):
    """The sum of the logarithm of the argument over some `rows`: with a `centre`, minus their distances from it."""

    rows: DataRows
    centre: Node | None


@dataclass(eq=False)
class Band(Node):
    """The standard normal probability of an interval, which is also the `difference` of two CDFs. Only boxes use it."""

    difference: Node
    centre: Node
    width: Node


@dataclass(eq=False)
class Cases(Node):
    """`yes` where `test`, the node of `form`, has one of the signs `passing`, and `no` elsewhere."""

    form: Scalar
    test: Node
    passing: Signs
    yes: Node
    no: Node
    is_continuous: bool = False
    """Whether the two agree where the test is 0, as for `abs` and `max`."""


Decided = Mapping[Node, int]
"""The signs that some tests are taken to have, whatever their values."""


class Evaluator(ABC, Generic[Value]):
    """A visitor that evaluates nodes in one arithmetic. A call gives a node's value, which is computed once."""

    def __init__(self, decided: Decided) -> None:
        self.decided = decided
        self._known: dict[Node, Value] = {}

    def __call__(self, node: Node) -> Value:
        value = self._known.get(node)
        if value is None:
            value = self._known[node] = getattr(self, node.rule)(node)
        return value

    def cases(self, node: Cases) -> Value:
        sign = self.decided.get(node.test)
        signs = self.signs(node.test, node.form) if sign is None else {sign}
        if signs <= node.passing:
            return self(node.yes)
        return self(node.no) if signs.isdisjoint(node.passing) else self.either(node)

    @abstractmethod
    def signs(self, test: Node, form: Scalar) -> Signs:
        """The signs that a test, which is the node of `form`, may have here."""

    @abstractmethod
    def either(self, node: Cases) -> Value:
        """The value of cases whose test goes both ways."""


def vanishes(node: Node, decided: Decided) -> bool:
    """Whether the decided tests alone make a node zero."""
    if isinstance(node, Cases) and node.test in decided:
        return vanishes(node.yes if decided[node.test] in node.passing else node.no, decided)
    if isinstance(node, Cases):
        return vanishes(node.yes, decided) and vanishes(node.no, decided)
    if isinstance(node, Product):
        return any(exponent > 0 and vanishes(base, decided) for base, exponent in node.powers)
    if isinstance(node, Sum):
        return node.start.value == 0 and all(vanishes(term, decided) for _, term in node.terms)
    return isinstance(node, Constant) and node.value == 0
