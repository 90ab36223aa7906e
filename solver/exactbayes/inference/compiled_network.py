"""The engine for a finite network that is asked again: its tables are made once, and compiled to an arithmetic circuit.

Elimination pays Python's cost for each table in each query. The circuit pays it once, but cannot leave out the tables
that a query does not need, so each query takes whichever is quicker. No answer is kept.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from flint import arb

from exactbayes.algebra.approximate import Approximate, approximates
from exactbayes.algebra.scalars import Scalar, enclose, normalised
from exactbayes.errors import ExactBayesError, LimitError
from exactbayes.inference import variable_elimination
from exactbayes.inference.discrete.circuit import PRODUCT_BYTES, ROOT, Circuit, circuit_plan, recentred
from exactbayes.inference.discrete.contraction import contract, quick_sums
from exactbayes.inference.discrete.exact_arithmetic import LONG_BITS
from exactbayes.inference.discrete.plan import Plan
from exactbayes.inference.engine import JointWeights, Request, SeparateWeights, WeightedSums
from exactbayes.inference.factors.arrays import Dense, as_dense
from exactbayes.inference.factors.factor import Axis
from exactbayes.inference.factors.rounding import SAFE_EXPONENT, in_range, share_error
from exactbayes.inference.network_tables import NetworkTables
from exactbayes.inference.records import SLOW_FRACTIONS
from exactbayes.inference.symbolic import Marginal
from exactbayes.inference.variable_elimination import MOST_STATES_SUMMED_DIRECTLY
from exactbayes.model.cpds import Coupled, Gate, Parametric, Tabular, leaves
from exactbayes.model.namespace import Namespace
from exactbayes.model.state_grid import StateGrid
from exactbayes.model.variable import Variable, ancestors
from exactbayes.runtime import Settings

if TYPE_CHECKING:
    from exactbayes.inference.conditioned import Conditioned


class _Budget(NamedTuple):
    """The largest circuit that is compiled in order to find one posterior, or many.

    `formula_entries` counts the cells of the tables that must first be worked out from formulas.
    """

    variables: int
    formula_entries: int
    products: int


_MOST_QUICK_ENTRIES = 200_000
"""In a larger network a quick plan is too seldom good enough to be tried before `contract`, which tries one too."""

_MOST_ENTRIES = 1_000_000
_STATES_PER_ENTRY = 32
_FOR_ONE = _Budget(variables=120, formula_entries=12_000, products=80_000)
_FOR_FRACTIONS = _FOR_ONE._replace(products=40_000)
_FOR_MANY = _Budget(variables=5_000, formula_entries=_MOST_ENTRIES, products=12_000_000)

# Rough figures, which serve only to choose between the circuit and elimination.
_SECONDS_PER_LEVEL = 3e-6
_SECONDS_PER_FLOAT_PRODUCT = 6e-9
_SECONDS_PER_INTEGER_PRODUCT = 6e-8
_ELIMINATION_SECONDS = 3e-5
_ELIMINATION_SECONDS_PER_VARIABLE = 7e-6
_ELIMINATION_SECONDS_PER_FLOAT_PRODUCT = 2e-9
_MESSAGES_SECONDS_PER_VARIABLE = 6e-5


class Posteriors(NamedTuple):
    """The cells of each of some variables: whole weights, or floats within a share `error` of the probabilities."""

    cells: list[list[Any]]
    error: float = 0


class CompiledNetwork:
    """A model's tables and circuit. Each stage of making them waits until it is wanted."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self._variables = ancestors(variables)
        # A gate has negative cells, and an invalid CPD would spoil the answers that have no need of it.
        self._is_plain = len(self._variables) <= _FOR_MANY.variables and all(
            each.states and not each.faults and not isinstance(each.cpd, Gate | Coupled) for each in self._variables
        )
        self._entries = self._formula_entries = 0
        for variable in self._variables if self._is_plain else ():
            entries = prod(each.finite.size for each in (*variable.parents, variable))
            self._entries += entries
            self._formula_entries += entries * _entry_cost(variable)

    def observed(self, asked: Sequence[Variable], conditioned: "Conditioned") -> dict[Axis, int] | None:
        """The evidence as positions in the tables, if there are any that suit it and these variables."""
        budget = _FOR_MANY if len(asked) > 1 else _FOR_ONE
        if not self._is_plain or self._entries > _MOST_ENTRIES or self._formula_entries > budget.formula_entries:
            return None
        if self._tables is None or not all(map(self._tables.factors.__contains__, asked)):
            return None
        return self._tables.observed(conditioned.evidence)

    def by_circuit(
        self, asked: Sequence[Variable], observed: Mapping[Axis, int], is_numeric: bool
    ) -> Posteriors | None:
        """Only where the circuit `is_quicker`. None if the evidence is impossible or floats cannot tell."""
        return self._in_floats(asked, observed) if is_numeric else self._in_integers(asked[0], observed)

    def by_quick_plan(self, variable: Variable, observed: Mapping[Axis, int], settings: Settings) -> Posteriors | None:
        """None if the evidence is impossible, floats cannot tell, or the work is large enough for a searched plan."""
        if self._live_entries > _MOST_QUICK_ENTRIES:
            return None
        found = quick_sums(self.tables.requisite(variable, observed), observed, [[variable]], settings)
        if found is None:
            return None
        [(cells, scale)] = found
        if not any(cells):
            return None
        if settings.arithmetic != "numeric":
            return Posteriors([self.tables.spread(variable, list(map(int, cells)))])
        whole = sum(cells)
        if min(filter(None, cells)) / whole < 2.0**-SAFE_EXPONENT:
            return None
        shares = self.tables.spread(variable, [cell / whole for cell in cells])
        return Posteriors([shares], share_error(scale.roundings, len(cells)))

    def weights(self, variable: Variable, observed: Mapping[Axis, int], settings: Settings) -> list[Scalar]:
        """The weights of an unobserved variable, by an elimination of any size."""
        factors = self.tables.requisite(variable, observed)
        return self.tables.spread(variable, contract(factors, observed, [variable], settings, scaled=False))

    def is_quicker(self, asked: Sequence[Variable], observed: Mapping[Axis, int], settings: Settings) -> bool:
        """Whether the circuit fits the memory, and is a quicker way to these posteriors than elimination."""
        is_many = len(asked) > 1
        is_numeric = settings.arithmetic == "numeric"
        if not is_numeric and (is_many or not self._has_short_integers):
            return False
        budget = _FOR_MANY if is_many else _FOR_ONE if is_numeric else _FOR_FRACTIONS
        most = min(budget.products, settings.max_memory / PRODUCT_BYTES)
        if len(self._variables) > budget.variables or self._live_entries > most:
            return False
        if self._plan is None or self._plan.work > most:
            return False
        seconds = self._circuit.depth * _SECONDS_PER_LEVEL - _ELIMINATION_SECONDS
        seconds += self._circuit.products * (_SECONDS_PER_FLOAT_PRODUCT if is_numeric else _SECONDS_PER_INTEGER_PRODUCT)
        each_product = _ELIMINATION_SECONDS_PER_FLOAT_PRODUCT if is_numeric else _SECONDS_PER_INTEGER_PRODUCT
        each_table = _MESSAGES_SECONDS_PER_VARIABLE if is_many else _ELIMINATION_SECONDS_PER_VARIABLE
        # Elimination takes as long once it needs this many of the tables.
        tables = seconds / (each_table + each_product * self._plan.work / len(self._variables))
        return tables <= len(asked) + len(observed) or tables <= len(self.tables.relevant([*asked, *observed]))

    def _in_floats(self, asked: Sequence[Variable], observed: Mapping[Axis, int]) -> Posteriors | None:
        circuit = self._circuit
        indicators = self._indicators(observed, float)
        with np.errstate(all="ignore"):
            values = circuit.update(self._float_values, indicators)
            derivatives = circuit.backward(values, axis=self.tables.numbers[asked[0]] if len(asked) == 1 else None)
        whole = values.item(ROOT)
        if not (whole > 0 and (self._is_always_in_range or (in_range(values) and in_range(derivatives)))):
            return None
        shares = (derivatives[circuit.indicators] * indicators / whole).tolist()
        cells = [self.tables.spread(each, shares[self._places[each]]) for each in asked]
        return Posteriors(cells, share_error(circuit.roundings, 1))

    def _in_integers(self, variable: Variable, observed: Mapping[Axis, int]) -> Posteriors | None:
        """The states' weights side by side in one long integer take one forward pass (Kronecker substitution)."""
        indicators = self._indicators(observed, object)
        width = self._width
        shifts = range(0, width * len(self.tables.positions[variable]), width)
        indicators[self._places[variable]] *= np.array([1 << shift for shift in shifts], dtype=object)
        packed = self._circuit.update(self._integer_values, indicators)[ROOT]
        weights = [(packed >> shift) & ((1 << width) - 1) for shift in shifts]
        return Posteriors([self.tables.spread(variable, weights)]) if packed else None

    def _indicators(self, observed: Mapping[Axis, int], kind: type) -> Dense:
        indicators: Dense = np.ones(self._circuit.starts[-1], kind)
        for variable, state in observed.items():
            places = self._places[variable]
            indicators[places] = 0
            indicators[places.start + state] = 1
        return indicators

    @cached_property
    def _tables(self) -> NetworkTables | None:
        return NetworkTables.of(self._variables)

    @property
    def tables(self) -> NetworkTables:
        assert self._tables is not None
        return self._tables

    @cached_property
    def _live_entries(self) -> int:
        return sum(prod(each.shape) for each in self.tables.factors.values())

    @cached_property
    def _is_always_in_range(self) -> bool:
        """Whether the least and greatest entries rule out underflow and overflow, whatever the evidence."""
        scales = [each.cell_array.floats.scale for each in self.tables.factors.values()]
        greatest = sum(each.high for each in scales) + sum(size.bit_length() for size in self._sizes)
        return greatest - sum(each.low for each in scales) < SAFE_EXPONENT

    @cached_property
    def _scopes(self) -> list[tuple[int, ...]]:
        numbers = self.tables.numbers
        return [tuple(numbers[axis] for axis in factor.scope) for factor in self.tables.factors.values()]

    @cached_property
    def _sizes(self) -> list[int]:
        return list(map(len, self.tables.positions.values()))

    @cached_property
    def _plan(self) -> Plan | None:
        with suppress(ExactBayesError):
            return recentred(circuit_plan(self._scopes, self._sizes, _FOR_MANY.products * PRODUCT_BYTES))
        return None

    @cached_property
    def _circuit(self) -> Circuit:
        assert self._plan is not None
        circuit = Circuit(self._scopes, self._sizes, self._plan, self._floats > 0)
        circuit.keep_derivatives(circuit.indicators)
        return circuit

    @cached_property
    def _places(self) -> dict[Axis, slice]:
        """Where each variable's states lie among the indicators."""
        starts = self._circuit.starts
        return {each: slice(starts[number], starts[number + 1]) for each, number in self.tables.numbers.items()}

    @cached_property
    def _floats(self) -> Dense:
        return np.concatenate([as_dense(each.cell_array.floats.array).ravel() for each in self.tables.factors.values()])

    @cached_property
    def _has_short_integers(self) -> bool:
        """Whether the entries have short products, over a common denominator for each table."""
        # All tables are scaled at once, so that later eliminations find theirs ready.
        scaled = [each.cell_array.scaled for each in self.tables.factors.values()]
        return not any(each.sum_bits for each in scaled) and sum(each.bits for each in scaled) <= LONG_BITS

    @cached_property
    def _float_values(self) -> Dense:
        """The nodes of the circuit. Each query works out all but the entries afresh."""
        with np.errstate(all="ignore"):
            return self._circuit.forward(self._floats, self._indicators({}, float))

    @cached_property
    def _integer_values(self) -> Dense:
        entries = [as_dense(each.cell_array.scaled.array).ravel() for each in self.tables.factors.values()]
        return self._circuit.forward(np.concatenate(entries), self._indicators({}, object))

    @cached_property
    def _width(self) -> int:
        """The bits of the sum with no evidence, which no weight exceeds."""
        return int(self._circuit.update(self._integer_values, self._indicators({}, object))[ROOT]).bit_length() + 1


def _entry_cost(variable: Variable) -> int:
    """The work of one cell of a table, in cells of a plain formula. A binomial's masses are as long as its count."""
    if isinstance(variable.cpd, Tabular):
        return 0
    is_long = any(type(leaf) is Parametric and leaf.family.has_long_masses for _, leaf in leaves(variable.cpd))
    return 1 + variable.finite.size // _STATES_PER_ENTRY if is_long else 1


_NETWORKS = WeakKeyDictionary[Namespace, CompiledNetwork]()


def _network_of(conditioned: "Conditioned") -> CompiledNetwork:
    model = conditioned.model
    if (network := _NETWORKS.get(model.names)) is None:
        network = _NETWORKS[model.names] = CompiledNetwork(list(model.variables.values()))
    return network


def posteriors(conditioned: "Conditioned", asked: Sequence[Variable]) -> Posteriors | None:
    """The posteriors as plain numbers, if the circuit or a quick plan finds them."""
    network, settings = _network_of(conditioned), conditioned.settings
    if (observed := network.observed(asked, conditioned)) is None:
        return None
    if network.is_quicker(asked, observed, settings):
        return network.by_circuit(asked, observed, settings.arithmetic == "numeric")
    return network.by_quick_plan(asked[0], observed, settings) if len(asked) == 1 else None


def marginal(conditioned: "Conditioned", request: Request) -> Marginal | None:
    asked = request.variables
    if len(asked) != 1 and not isinstance(request, SeparateWeights):
        return None
    if len(asked) == 1 and asked[0] in conditioned.marginals:
        return None
    network, settings = _network_of(conditioned), conditioned.settings
    if isinstance(request, WeightedSums) and asked[0].states and asked[0].states.size > MOST_STATES_SUMMED_DIRECTLY:
        return None
    if (observed := network.observed(asked, conditioned)) is None:
        return None
    if not network.is_quicker(asked, observed, settings):
        if len(asked) > 1 or asked[0] in observed:
            return None
        weights = network.weights(asked[0], observed, settings)
        if settings.arithmetic == "auto" and Approximate in map(type, weights):
            conditioned.recorder.note(SLOW_FRACTIONS)
    elif (found := network.by_circuit(asked, observed, settings.arithmetic == "numeric")) is None:
        return None
    elif not found.error:
        [weights] = found.cells
    else:
        unit = arb(1, found.error)
        balls = [[unit * share for share in shares] for shares in found.cells]
        tighter = Approximate(partial(_tighter, conditioned, asked))
        weights = [weight for each in approximates(balls, tighter) for weight in each]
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
