"""The engine for a finite network that is asked again: its whole joint, compiled once into an arithmetic circuit.

Elimination pays Python's cost for each table in each query. The circuit pays it once, but cannot leave out the tables
that a query does not need, so it answers only where it is sure to be quicker. No answer is kept.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from math import prod
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate, approximates
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.scalars import Scalar, enclose, normalised
from exactbayes.errors import ExactBayesError, LimitError
from exactbayes.inference import variable_elimination
from exactbayes.inference.discrete.circuit import PRODUCT_BYTES, ROOT, Circuit, circuit_plan, in_range
from exactbayes.inference.discrete.exact_arithmetic import LONG_BITS
from exactbayes.inference.discrete.plan import Plan
from exactbayes.inference.engine import JointWeights, Request, SeparateWeights, WeightedSums
from exactbayes.inference.factors.arrays import Dense, as_dense
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.rounding import ROUNDING, SAFE_EXPONENT, OutOfRangeError
from exactbayes.inference.lowering.lowering import Lowering
from exactbayes.inference.symbolic import Marginal
from exactbayes.model.cpds import Coupled, Gate
from exactbayes.model.evidence import Observation
from exactbayes.model.namespace import Namespace
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors
from exactbayes.runtime import Settings

if TYPE_CHECKING:
    from exactbayes.inference.conditioned import Conditioned


class _Budget(NamedTuple):
    """The largest network that is compiled in order to find one posterior, or many."""

    variables: int
    entries: int
    products: int


_FOR_ONE = _Budget(variables=120, entries=12_000, products=80_000)
_FOR_MANY = _Budget(variables=5_000, entries=1_000_000, products=12_000_000)

# Rough figures, which serve only to choose between the circuit and elimination.
_SECONDS_PER_LEVEL = 6e-6
_SECONDS_PER_FLOAT_PRODUCT = 8e-9
_SECONDS_PER_INTEGER_PRODUCT = 6e-8
_ELIMINATION_SECONDS = 1e-4
_ELIMINATION_SECONDS_PER_VARIABLE = 1.5e-5
_ELIMINATION_SECONDS_PER_PRODUCT = 2e-9
_MESSAGES_PER_VARIABLE = 4


class CompiledNetwork:
    """A model's circuit. Each stage of making it waits until it is wanted, and is None if the model does not suit."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = ancestors(variables)
        self.numbers: dict[Axis, int] = {variable: number for number, variable in enumerate(self._variables)}
        families = [(*each.parents, each) for each in self._variables]
        # A gate has negative cells, and an invalid CPD would spoil the answers that have no need of it.
        self._is_plain = all(
            each.states and not each.faults and not isinstance(each.cpd, Gate | Coupled) for each in self._variables
        )
        self._entry_count = sum(prod(each.finite.size for each in family) for family in families if self._is_plain)

    def suits(self, asked: Sequence[Variable], conditioned: "Conditioned") -> bool:
        """Whether the circuit takes this evidence, fits the memory, and is the quicker way to these posteriors."""
        evidence = conditioned.evidence
        settings = conditioned.settings
        is_many = len(asked) > 1
        budget = _FOR_MANY if is_many else _FOR_ONE
        if not self._is_plain or len(self.numbers) > budget.variables or self._entry_count > budget.entries:
            return False
        seen = [each.variable for each in evidence if type(each) is Observation]
        if len(seen) < len(evidence) or not all(each in self.numbers for each in (*asked, *seen)):
            return False
        most = min(budget.products, settings.max_memory / PRODUCT_BYTES)
        if self._plan is None or self._plan.work > most:
            return False
        seconds = self.circuit.depth * _SECONDS_PER_LEVEL
        if settings.arithmetic == "numeric":
            seconds += self.circuit.products * _SECONDS_PER_FLOAT_PRODUCT
        elif is_many or self._integers is None:
            return False
        else:
            seconds += self.circuit.products * _SECONDS_PER_INTEGER_PRODUCT
        seconds -= _ELIMINATION_SECONDS
        if is_many:
            seconds = (seconds - self._plan.work * _ELIMINATION_SECONDS_PER_PRODUCT) / _MESSAGES_PER_VARIABLE
        tables = seconds / _ELIMINATION_SECONDS_PER_VARIABLE
        return tables <= len(asked) + len(seen) or tables <= len(ancestors([*asked, *seen]))

    def posteriors(self, asked: Sequence[Variable], conditioned: "Conditioned") -> list[list[float]] | None:
        """Each within a share `error` of its true value. None if the evidence is impossible or floats cannot tell."""
        circuit = self.circuit
        indicators = self._indicators(conditioned, float)
        first = circuit.indicators[self._places[asked[0]].start] if len(asked) == 1 else 0
        with np.errstate(all="ignore"):
            values = circuit.forward(self._floats, indicators)
            derivatives = circuit.backward(values, first=first)
        if not (values[ROOT] > 0 and (self._is_always_in_range or (in_range(values) and in_range(derivatives)))):
            return None
        shares = (derivatives.take(circuit.indicators) * indicators / values[ROOT]).tolist()
        return [shares[self._places[variable]] for variable in asked]

    @cached_property
    def error(self) -> float:
        """A posterior is a quotient of two sums of products."""
        return (2 * self.circuit.roundings + 2) * ROUNDING

    @cached_property
    def _is_always_in_range(self) -> bool:
        """Whether the least and greatest entries rule out underflow and overflow, whatever the evidence."""
        scales = [each.cell_array.floats.scale for each in self._factors or ()]
        greatest = sum(each.high for each in scales) + sum(size.bit_length() for size in self._sizes)
        return greatest - sum(each.low for each in scales) < SAFE_EXPONENT

    def proves(self, digits: int) -> bool:
        return self.error <= 2.0 ** -bits_for(digits)

    def exact_weights(self, variable: Variable, conditioned: "Conditioned") -> list[Scalar]:
        """The states' weights side by side in one long integer take one forward pass (Kronecker substitution)."""
        assert self._integers is not None
        indicators = self._indicators(conditioned, object)
        width = self._width
        shifts = range(0, width * variable.finite.size, width)
        indicators[self._places[variable]] *= np.array([1 << shift for shift in shifts], dtype=object)
        packed = self.circuit.forward(self._integers, indicators)[ROOT]
        return [(packed >> shift) & ((1 << width) - 1) for shift in shifts]

    def _indicators(self, conditioned: "Conditioned", kind: type) -> Dense:
        indicators: Dense = np.ones(self.circuit.starts[-1], kind)
        for each in conditioned.evidence:
            assert isinstance(each, Observation)
            places = self._places[each.variable]
            state = each.variable.finite.position(each.value)
            is_allowed = state is not None and indicators[places.start + state] == 1
            indicators[places] = 0
            if state is not None and is_allowed:
                indicators[places.start + state] = 1
        return indicators

    @cached_property
    def _factors(self) -> list[Factor] | None:
        """The tables, if they are fractions that floats hold as they are."""
        with suppress(ExactBayesError, OutOfRangeError):
            lowering = Lowering((), self._variables, Settings())
            factors = lowering.factors
            if not lowering.fixed and all(
                each.is_rational and all(map(self.numbers.__contains__, each.scope)) for each in factors
            ):
                floats = [each.cell_array.floats for each in factors]
                return None if any(each.signed or each.scale.exponent for each in floats) else factors
        return None

    @cached_property
    def _scopes(self) -> list[tuple[int, ...]]:
        return [tuple(self.numbers[axis] for axis in factor.scope) for factor in self._factors or ()]

    @cached_property
    def _sizes(self) -> list[int]:
        return [each.finite.size for each in self._variables]

    @cached_property
    def _plan(self) -> Plan | None:
        if self._factors:
            with suppress(ExactBayesError):
                return circuit_plan(self._scopes, self._sizes, _FOR_MANY.products * PRODUCT_BYTES)
        return None

    @cached_property
    def circuit(self) -> Circuit:
        assert self._plan is not None
        circuit = Circuit(self._scopes, self._sizes, self._plan, self._floats > 0)
        circuit.keep_derivatives(circuit.indicators)
        return circuit

    @cached_property
    def _places(self) -> dict[Axis, slice]:
        """Where each variable's states lie among the indicators."""
        starts = self.circuit.starts
        return {variable: slice(starts[number], starts[number + 1]) for variable, number in self.numbers.items()}

    @cached_property
    def _floats(self) -> Dense:
        return np.concatenate([as_dense(each.cell_array.floats.array).ravel() for each in self._factors or ()])

    @cached_property
    def _integers(self) -> Dense | None:
        """The entries over a common denominator for each table, if their products are short."""
        scaled = [each.cell_array.scaled for each in self._factors or ()]
        if any(each.sum_bits for each in scaled) or sum(each.bits for each in scaled) > LONG_BITS:
            return None
        return np.concatenate([as_dense(each.array).ravel() for each in scaled])

    @cached_property
    def _width(self) -> int:
        """The bits of the sum with no evidence, which no weight exceeds."""
        assert self._integers is not None
        return (
            int(self.circuit.forward(self._integers, np.ones(self.circuit.starts[-1], object))[ROOT]).bit_length() + 1
        )


_NETWORKS = WeakKeyDictionary[Namespace, CompiledNetwork]()


def network_for(conditioned: "Conditioned", asked: Sequence[Variable]) -> CompiledNetwork | None:
    """The model's circuit, if that is the quicker way to these posteriors."""
    model = conditioned.model
    if (network := _NETWORKS.get(model.names)) is None:
        network = _NETWORKS[model.names] = CompiledNetwork(list(model.variables.values()))
    return network if network.suits(asked, conditioned) else None


def marginal(conditioned: "Conditioned", request: Request) -> Marginal | None:
    asked = request.variables
    if len(asked) != 1 and not isinstance(request, SeparateWeights):
        return None
    if (network := network_for(conditioned, asked)) is None:
        return None
    if conditioned.settings.arithmetic != "numeric":
        weights = network.exact_weights(asked[0], conditioned)
    elif (posteriors := network.posteriors(asked, conditioned)) is None:
        return None
    else:
        unit = arb(1, network.error)
        balls = [[unit * share for share in shares] for shares in posteriors]
        found = approximates(balls, Approximate(partial(_tighter, conditioned, asked)))
        weights = [weight for each in found for weight in each]
    if isinstance(request, WeightedSums):
        return variable_elimination.sums_over_states(request.formulas, StateGrid(asked), weights)
    return Marginal(weights)


def _tighter(conditioned: "Conditioned", asked: Sequence[Variable], bits: int) -> list[list[arb]]:
    """The same posteriors by elimination, for more digits than floats have."""
    try:
        cells = iter(variable_elimination.marginal(conditioned, SeparateWeights(asked)).cells)
        weights = [list(islice(cells, each.finite.size)) for each in asked]
    except LimitError:
        weights = [variable_elimination.marginal(conditioned, JointWeights([each])).cells for each in asked]
    return [[enclose(share, bits) for share in normalised(each)] for each in weights]
