"""Normal linear models: the quadratic in the exponent of a Normal kernel, and the rows of a regression."""

from collections.abc import Sequence
from typing import NamedTuple

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.elementary import E
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.matrices import Quadratic, dot
from exactbayes.algebra.rationals import RATIONAL
from exactbayes.algebra.scalars import Scalar, as_scalar, divide, is_random, polynomial_in, symbols_of, total
from exactbayes.inference.derivation.factor_graph import FactorGraph, FactorGroup
from exactbayes.language.formula.tree import targets
from exactbayes.model.cpds import Deterministic, Parametric
from exactbayes.model.evidence import Draws, Summary
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable

Vector = Sequence[Scalar]
Matrix = Sequence[Vector]


class Line(NamedTuple):
    """A linear function of some variables, plus Normal noise of the variance `noise`, which may be 0."""

    offset: Scalar
    slopes: Vector
    noise: Scalar


class Design(NamedTuple):
    """A regression on some `coefficients`: its design matrix, its responses, and the variance of the noise in each."""

    coefficients: Sequence[Variable]
    rows: Matrix
    responses: Vector
    noise: Scalar

    @property
    def has_unknown_noise(self) -> bool:
        return is_random(self.noise)

    def sums_of_products(self) -> tuple[Matrix, Vector, Scalar]:
        """The sufficient statistics XᵀX, Xᵀy and yᵀy."""
        columns, y = list(zip(*self.rows, strict=True)), self.responses
        return [[dot(a, b) for b in columns] for a in columns], [dot(each, y) for each in columns], dot(y, y)


class NormalSample(NamedTuple):
    """Draws from one Normal: their number, their mean and their sample variance."""

    name: str
    size: Scalar
    mean: Scalar
    variance: Scalar


class ScaledSquare(NamedTuple):
    """A kernel as `rest` times exp(-((w - mean)ᵀ·precision·(w - mean) + residual)/(2·noise))."""

    rest: Kernel
    precision: Matrix
    mean: Vector
    residual: Scalar


def quadratic_of(kernel: Kernel, variables: Sequence[Variable]) -> Quadratic | None:
    """The exponent of a kernel, if it is the exponential of a quadratic."""
    if len(kernel.terms) != 1:
        return None
    [term] = kernel.terms
    varying = [(base, exponent) for base, exponent in term.powers if is_random(base) or is_random(exponent)]
    if any(base != E for base, _ in varying) or any(is_random(form) for form, _ in term.bounds):
        return None
    symbols = [each.symbol for each in variables if each.symbol]
    exponent = total([exponent for _, exponent in varying])
    return Quadratic.of(exponent, symbols) if _is_only_in(exponent, symbols) else None


def scaled_square(kernel: Kernel, design: Design) -> ScaledSquare | None:
    """The completed square of a posterior, where the prior's variances are multiples of the noise's."""
    if len(kernel.terms) != 1:
        return None
    [term] = kernel.terms
    powers = [(base, exponent) for base, exponent in term.powers if base == E and is_random(exponent)]
    symbols = [each.symbol for each in design.coefficients if each.symbol]
    exponent = total([exponent for _, exponent in powers]) * design.noise
    rest = kernel.without(powers=powers)
    quadratic = Quadratic.of(exponent, symbols) if _is_only_in(exponent, symbols) else None
    if quadratic is None or not rest.symbols.isdisjoint(symbols):
        return None
    try:
        mean, _ = quadratic.mean_and_covariance()
    except ZeroDivisionError:
        return None
    return ScaledSquare(rest, quadratic.precision, mean, -2 * quadratic.constant - dot(mean, quadratic.shift))


def line_of(graph: FactorGraph, variable: Variable, inputs: Sequence[Variable]) -> Line | None:
    """The CPD of a variable, if it is linear in the inputs and its noise is known."""
    line = _line(graph, variable, inputs)
    return None if line is None or is_random(line.noise) else line


def _line(graph: FactorGraph, variable: Variable, inputs: Sequence[Variable]) -> Line | None:
    cpd = variable.cpd
    if isinstance(cpd, Deterministic):
        formulas = [cpd.value]
    elif isinstance(cpd, Parametric) and cpd.family.name == "Normal":
        formulas = list(cpd.arguments)
    else:
        return None
    if any(each not in inputs and each not in graph.fixed for each in targets(tuple(formulas))):
        return None
    mean, *spreads = (as_scalar(StateGrid((), graph.fixed).evaluate(each)) for each in formulas)
    noise: Scalar = 0
    if isinstance(cpd, Parametric):
        [spread] = spreads
        noise = {"sd": spread * spread, "precision": divide(1, spread)}.get(cpd.family.parameters[1], spread)
    symbols = [each.symbol for each in inputs if each.symbol]
    if not _is_only_in(mean, symbols) or (terms := polynomial_in(mean, symbols, 1)) is None:
        return None
    return Line(terms.get((), 0), [terms.get((place,), 0) for place in range(len(inputs))], noise)


def design_of(graph: FactorGraph, unknowns: Sequence[Variable], data: Sequence[FactorGroup]) -> Design | None:
    """The data as a regression on several real unknowns, if all its rows have the same noise."""
    if len(unknowns) < 2 or not all(each.is_real for each in unknowns):
        return None
    lines: list[Line] = []
    values = []
    for response in _sources(data):
        if not isinstance(response, Variable) or (line := _line(graph, response, unknowns)) is None:
            return None
        if line.offset != 0 or line.noise == 0 or (lines and line.noise != lines[0].noise):
            return None
        lines.append(line)
        values.append(as_scalar(graph.fixed[response]))
    if len(lines) < 2:
        return None
    noise, places = lines[0].noise, list(range(len(unknowns)))
    if is_random(noise):
        # The unknown behind the noise is no coefficient.
        places = [place for place in places if any(line.slopes[place] != 0 for line in lines)]
    rows = [[line.slopes[place] for place in places] for line in lines]
    return Design([unknowns[place] for place in places], rows, values, noise) if len(places) > 1 else None


def sample_of(graph: FactorGraph, data: Sequence[FactorGroup]) -> NormalSample | None:
    """The sufficient statistics of the data, if they are several values from one Normal."""
    tally: list[tuple[Variable, Scalar, Scalar]] = []
    for source in _sources(data):
        if isinstance(source, Variable) and source.is_real:
            tally.append((source, as_scalar(graph.fixed[source]), 1))
        elif isinstance(source, Draws) and not isinstance(source.seen, Summary) and source.elements[0].is_real:
            if len(source.elements) > 1:
                return None
            tally += [(source.elements[0], as_scalar(value), count) for (value,), count in source.seen]
        else:
            return None
    size = total([count for _, _, count in tally])
    if not isinstance(size, RATIONAL) or size < 2:
        return None
    first = tally[0][0]
    if not (isinstance(first.cpd, Parametric) and first.cpd.family.name == "Normal"):
        return None
    law = first.cpd.family, first.cpd.arguments
    if not all(isinstance(v.cpd, Parametric) and (v.cpd.family, v.cpd.arguments) == law for v, _, _ in tally):
        return None
    mean = divide(total([value * count for _, value, count in tally]), size)
    deviations = total([count * (value - mean) * (value - mean) for _, value, count in tally])
    return NormalSample(first.name.partition("[")[0], size, mean, divide(deviations, size - 1))


def _sources(data: Sequence[FactorGroup]) -> list[object]:
    """What was observed, with each member of a plate on its own."""
    sources = [each.source for each in data]
    return [each for source in sources for each in (source if isinstance(source, tuple) else [source])]


def _is_only_in(value: Scalar, symbols: Sequence[Symbol]) -> bool:
    return all(each in symbols for each in symbols_of(value) if each.random)
