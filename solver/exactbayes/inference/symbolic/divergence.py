"""Proofs that an integral or sum with no closed form is infinite, by the comparison test.

Each variable follows a path: to an end, to a pole, or nowhere. A few values suggest the paths on which the integrand
falls too slowly. The proof is an asymptotic enclosure over a thin tube around such a path, whose integral is infinite.
Where none is found nothing is claimed, and quadrature must prove the integral finite or refuse.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, product
from math import ceil
from typing import NamedTuple

from flint import arb, ctx, fmpq

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.equations import linear_zero
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.piecewise import floor
from exactbayes.algebra.rational_function import RationalFunction
from exactbayes.algebra.rationals import RATIONAL, Rational
from exactbayes.algebra.scalars import Scalar, as_rational, call_of, derivative, divide, symbols_of
from exactbayes.algebra.signs import is_nonnegative, possible_signs
from exactbayes.errors import LimitError
from exactbayes.inference.symbolic.attempt import NO_FORMULA
from exactbayes.inference.symbolic.substitution import put
from exactbayes.numerics.budgets import UNSETTLED_CURE
from exactbayes.numerics.evaluators.asymptotics import Asymptotics, Tail
from exactbayes.numerics.evaluators.enclosures import BallEvaluator
from exactbayes.numerics.evaluators.expansions import CONSTANT, UnboundedError, added
from exactbayes.numerics.evaluators.nodes import Pooled
from exactbayes.numerics.evaluators.program import Program

# Distances are 2 to these powers. A proof may need to start far out, but its constants are tighter nearer in.
_SAMPLED = (32, 64)
_STARTS = (64, 16, 256, 0)
_BITS = 256
_SKETCHED_BINS = 2
_TUBE = arb(1, 2.0**-100)
_MOST_RESTING_POINTS = 3
# Speeds with no simple ratio keep a path off any line that a formula singles out.
_SPEEDS = (fmpq(1031, 1024), fmpq(1409, 512), fmpq(383, 1024))


class Path(NamedTuple):
    """A variable's path to `origin` from the side of `speed`, or to infinity if that is None. At speed 0 it rests."""

    origin: Rational | None
    speed: Rational

    @property
    def power(self) -> int:
        """The power of the path's parameter that the distance covered follows."""
        return 1 if self.origin is None else -1 if self.speed else 0

    def step(self, doublings: int) -> fmpq:
        return self.speed * fmpq(2) ** (self.power * doublings)

    def around(self, doublings: int, whole: bool) -> arb:
        """A short interval on the path or, for a count, one value."""
        if whole:
            return arb(floor((self.origin or 0) + self.step(doublings)))
        return (self.origin or 0) + (self.step(doublings) * _TUBE if self.speed else _TUBE - 1)

    def tube(self, doublings: int, whole: bool, is_thin: bool) -> Tail:
        """The values near the path from some distance on, or those on it if the tube `is_thin`."""
        if not self.speed:
            return Tail.of(self.origin or 0) if whole else Tail.of(self.around(0, whole))
        step = self.step(doublings) if is_thin else self.step(doublings) * _TUBE
        return Tail(added([(CONSTANT, fmpq(self.origin or 0)), ((self.power, 0), step)]), {})


Paths = dict[Symbol, Path]


class _Sketch(BallEvaluator):
    """An evaluator that only suggests, since it takes each row of a log-likelihood at the mean of its bin."""

    def pooled(self, node: Pooled) -> arb:
        bins, total = node.rows.binned(_SKETCHED_BINS), arb(0)
        for count, means in zip(bins.counts.tolist(), bins.means.T.tolist(), strict=True):
            row = dict(zip(node.rows.slots, map(arb, means), strict=True))
            total += count * BallEvaluator({**self._point, **row}, {})(node.argument).log()
        return total


class _UpToAFactor(Asymptotics):
    """Tails that are right up to a bounded factor, which no comparison test minds."""

    def pooled(self, node: Pooled) -> Tail:
        """Only distances have a coefficient. Any other bounded part would just widen a ball until it held 0."""
        tail = super().pooled(node)
        if node.centre or tail.exponent:
            return tail
        return Tail({order: c for order, c in tail.size.items() if order > CONSTANT}, {})


def divergent_variable(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> Symbol | None:
    """A variable over which the size of the product of the factors is proved to have no finite integral, if any."""
    doubted = None
    with ctx.workprec(_BITS):
        for kernels, candidates in [(factors, _all_paths(factors, variables)), *_along_poles(factors, variables)]:
            program = Program(kernels)
            for paths in candidates:
                moving = [x for x, path in paths.items() if path.speed]
                is_suspect = moving and _falls_slowly(program, paths)
                if is_suspect and any(_is_proved_infinite(program, paths, doublings) for doublings in _STARTS):
                    return moving[0]
                if is_suspect and program.plates and _is_level(program, paths):
                    doubted = moving[0]
    if doubted:
        # Behind many data such a tail is far too low for boxes to notice.
        raise LimitError(f"it could not be shown that the total over `{doubted.name}` is finite", cure=UNSETTLED_CURE)
    return None


def is_somewhere_positive(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> bool:
    """Whether the product of the factors is proved not to be zero throughout one of a few small boxes."""
    program = Program(factors)
    with ctx.workprec(_BITS):
        return any(_mass(program, paths, _SAMPLED[0]) > 0 for paths in _all_paths(factors, variables))


def _mass(program: Program, paths: Paths, doublings: int, evaluator: type[BallEvaluator] = BallEvaluator) -> arb:
    """The size of the integrand, times the volume that one doubling covers up to a constant."""
    box = {x: path.around(doublings, x.whole) for x, path in paths.items()}
    return abs(evaluator(box, {})(program.root)) * arb(2) ** (doublings * sum(p.power for p in paths.values()))


def _falls_slowly(program: Program, paths: Paths) -> bool:
    near, far = (_mass(program, paths, doublings, _Sketch) for doublings in _SAMPLED)
    return not (far.is_zero() or far < near / 4)


def _is_level(program: Program, paths: Paths) -> bool:
    """Whether the values are known, and do not fall, where `_falls_slowly` may only have lost them."""
    near, far = (_mass(program, paths, doublings, _Sketch) for doublings in _SAMPLED)
    return bool(far > near / 4)


def _is_proved_infinite(program: Program, paths: Paths, doublings: int) -> bool:
    """The first variable that moves is the tube's parameter y, and each other that moves gives it a width."""
    first = next(x for x, path in paths.items() if path.speed)
    tubes = {x: path.tube(doublings, x.whole, x == first) for x, path in paths.items()}
    volume = Tail({(sum(path.power for path in paths.values()) - 1, 0): 1}, {})
    with suppress(UnboundedError):
        return _UpToAFactor(tubes, {})(program.root).times(volume).has_infinite_integral()
    return False


def _all_paths(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> Iterator[Paths]:
    choices = [_paths(factors, variable, _SPEEDS[place % len(_SPEEDS)]) for place, variable in enumerate(variables)]
    for paths in sorted(product(*choices), key=lambda paths: sum(bool(path.speed) for path in paths)):
        yield dict(zip(variables, paths, strict=True))
    if len(variables) > 1 and all(variable.range[:2] == (None, None) for variable in variables):
        yield from _separating_paths(factors, variables)


def _along_poles(
    factors: Sequence[Kernel], variables: Sequence[Symbol]
) -> Iterator[tuple[Sequence[Kernel], Iterator[Paths]]]:
    """The product in the distance from each pole that lies at no rational place, such as `x = -y`, and paths to it."""
    for base in _divisors(factors):
        zeros = ((x, linear_zero(base, x)) for x in variables if not x.whole)
        x, zero = next((pair for pair in zeros if pair[1] is not None), (variables[0], None))
        if zero is not None and not isinstance(zero, RATIONAL):
            distance = Symbol(x.name, random=True)
            with suppress(*NO_FORMULA):
                moved = [put(each, x, zero + RationalFunction.of(distance)) for each in factors]
                paths = _all_paths(moved, [distance, *(other for other in variables if other != x)])
                yield moved, _only_to_zero(paths, distance)


def _only_to_zero(candidates: Iterator[Paths], x: Symbol) -> Iterator[Paths]:
    return (paths for paths in candidates if paths[x].origin == 0 and paths[x].speed)


def _divisors(factors: Sequence[Kernel]) -> list[Scalar]:
    """The bases that may be zero under a negative power, and what stands inside an `abs` among them."""
    pairs = (pair for factor in factors for term in factor.terms for pair in term.powers)
    bases = (base for base, n in pairs if isinstance(base, RationalFunction) and not is_nonnegative(n))
    inner = (call.arguments[0] if (call := call_of(base, "abs")) else base for base in bases)
    return [base for base in dict.fromkeys(inner) if 0 in possible_signs(base)]


def _separating_paths(factors: Sequence[Kernel], variables: Sequence[Symbol]) -> Iterator[Paths]:
    """A direction in which every logistic factor tends to 1. With separable data it lies in a cone that may be thin."""
    rows = []
    for base in (base for factor in factors for term in factor.terms for base, _ in term.powers):
        for side, chance in ((1, base), (-1, 1 - base)):
            if call := call_of(chance, "logistic"):
                slopes = [derivative(call.arguments[0], variable) for variable in variables]
                if all(isinstance(slope, RATIONAL) for slope in slopes):
                    rows.append([-side * float(as_rational(slope)) for slope in slopes])
    if rows:
        from scipy.optimize import linprog

        found = linprog([0] * len(variables), rows, [-1] * len(rows), bounds=(None, None))
        if found.success:
            speeds = (fmpq(*float(speed or 2.0**-40).as_integer_ratio()) for speed in found.x)
            yield {x: Path(None, speed) for x, speed in zip(variables, speeds, strict=True)}


def _paths(factors: Sequence[Kernel], x: Symbol, speed: Rational) -> list[Path]:
    low, high, _ = x.range
    terms = [term for factor in factors for term in factor.terms]

    def is_inside(point: Rational) -> bool:
        return (low is None or point >= low) and (high is None or point <= high)

    edges = [
        _root(form - end, x) for term in terms for form, ends in term.bounds for end in ends[:2] if end is not None
    ]
    cuts = sorted({edge for edge in (*edges, low, high) if edge is not None and is_inside(edge)}) or [0]
    padded = [*([cuts[0] - 2] if low is None else []), *cuts, *([cuts[-1] + 2] if high is None else [])]
    rests = [left + divide(right - left, 1 + speed) for left, right in pairwise(padded)] or cuts
    rests = rests[:: ceil(len(rests) / _MOST_RESTING_POINTS)]
    paths = [Path(-floor(-rest) if x.whole else rest, 0) for rest in rests]
    paths += [Path(None, side * speed) for side, end in ((-1, low), (1, high)) if end is None]
    if not x.whole:
        roots = [_root(base, x) for base in _divisors(factors)]
        poles = [pole for pole in dict.fromkeys([*roots, 0]) if pole is not None and is_inside(pole)]
        paths += [Path(pole, side * speed) for pole in poles for side, end in ((-1, low), (1, high)) if pole != end]
    return paths


def _root(value: Scalar, x: Symbol) -> Rational | None:
    root = linear_zero(value, x) if symbols_of(value) == {x} else None
    return root if isinstance(root, RATIONAL) else None
