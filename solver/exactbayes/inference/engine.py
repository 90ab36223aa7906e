"""Engines: the methods of inference, and the requests that they answer.

An engine is a module with a function `marginal(conditioned, request)`. It starts from the conditioned model, before any
factor is made, so it can use structure that lowering would lose. Each of the `SPECIAL_ENGINES` is asked in turn, and
gives None unless it applies and is the better way. Variable elimination takes what they leave.

Where the evidence is impossible, an engine gives cells of 0 or raises `ImpossibleError`.
"""

from collections.abc import Callable, Sequence
from importlib import import_module
from math import prod
from typing import TYPE_CHECKING, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from exactbayes.inference.lowering.slots import FEWEST_CELLS
from exactbayes.inference.symbolic import Marginal
from exactbayes.language.formula.tree import Apply, Const, Expr, targets, walk
from exactbayes.model.cpds import Deterministic, Parametric, Weighted
from exactbayes.model.divorcing import FEWEST_ROWS_OF_A_SWITCH, VariableFactory
from exactbayes.model.evidence import Observation
from exactbayes.model.namespace import Namespace
from exactbayes.model.state_grid import LARGE_GRID
from exactbayes.model.variable import Variable

if TYPE_CHECKING:
    from exactbayes.inference.conditioned import Conditioned

_FEWEST_ROWS_OR_GROUPS = 3
_FEWEST_DATA_OF_A_CHAIN = 5
_FEWEST_STEPS_OF_A_CHAIN = 4
_MOST_COUNTS_LOOKED_AT = 20
_VAST_COUNT = 100_000


class JointWeights(NamedTuple):
    """A request for the weight of each joint state of some finite variables, the last changing fastest."""

    variables: Sequence[Variable]


class SeparateWeights(NamedTuple):
    """A request for the cells of each of some finite variables on its own, one variable after another."""

    variables: Sequence[Variable]


class TotalWeight(NamedTuple):
    """A request for one cell: the probability of the evidence, which may be off by a constant unless `scaled`."""

    scaled: bool

    @property
    def variables(self) -> Sequence[Variable]:
        return ()


class WeightedSums(NamedTuple):
    """A request for the total weight, and then the weighted sum of each formula. Their ratios are expectations."""

    formulas: Sequence[Expr]

    @property
    def variables(self) -> Sequence[Variable]:
        return targets(tuple(self.formulas))


Request: TypeAlias = JointWeights | SeparateWeights | TotalWeight | WeightedSums


class Engine(NamedTuple):
    """An engine by the name of its module, which is imported only once the quick test `may_apply` has passed."""

    module: str
    may_apply: Callable[["Conditioned", Request], bool]


_FIRST_ASKED = WeakKeyDictionary[Namespace, VariableFactory]()


def is_asked_again(conditioned: "Conditioned") -> bool:
    """Whether a model has been asked something before. Each asking has a factory of its own."""
    return _FIRST_ASKED.setdefault(conditioned.model.names, conditioned.factory) is not conditioned.factory


def _has_latent_variables(conditioned: "Conditioned", _: Request) -> bool:
    return conditioned.model.frequencies is not None


def _may_be_compiled(conditioned: "Conditioned", _: Request) -> bool:
    return not conditioned.recorder.textbook and is_asked_again(conditioned)


def may_have_nodes(conditioned: "Conditioned", _: object = None) -> bool:
    """Whether there are enough data, the first or last of which hang on a real unknown, for a regression or groups."""
    evidence = conditioned.evidence
    if len(evidence) < _FEWEST_ROWS_OR_GROUPS:
        return False
    ends = (*evidence[0].variables, *evidence[-1].variables)
    return any(each.is_real or any(parent.is_real for parent in each.parents) for each in ends)


def may_have_chain(conditioned: "Conditioned", _: object = None) -> bool:
    """Whether the last of some data lies below a long series, and close below an unknown that is no part of that."""
    if len(conditioned.evidence) < _FEWEST_DATA_OF_A_CHAIN or type(last := conditioned.evidence[-1]) is not Observation:
        return False
    if not last.variable.name.endswith("]"):
        return False
    level, above = [last.variable], list[Variable]()
    for _step in range(_FEWEST_STEPS_OF_A_CHAIN):
        level = list(dict.fromkeys(parent for each in level for parent in each.parents))
        above += level
    return any(each.parents for each in level) and not all(each.parents for each in above)


def may_have_arms(conditioned: "Conditioned", formulas: Sequence[Expr]) -> bool:
    """Whether some formulas, or the definitions behind them, hold several real unknowns, or one behind vast counts."""
    variables: list[Variable] = targets(tuple(formulas))
    if all(each.states and not any(parent.is_real for parent in each.parents) for each in variables):
        return False
    if len(variables) > 1 or variables[0].parents:
        return True
    seen = [each for each in conditioned.evidence[:_MOST_COUNTS_LOOKED_AT] if isinstance(each, Observation)]
    parts = walk((variables[0].cpd, *(each.variable.cpd for each in seen)))
    numbers = [*(each.value for each in seen), *(part.value for part in parts if type(part) is Const)]
    return any(type(number) is int and number > _VAST_COUNT for number in numbers)


def _may_average_arms(conditioned: "Conditioned", request: Request) -> bool:
    return isinstance(request, WeightedSums) and may_have_arms(conditioned, request.formulas)


_HAS_COUNTS = WeakKeyDictionary[Namespace, bool]()


def may_have_counts(conditioned: "Conditioned", _: object = None) -> bool:
    """Whether one unbounded count depends on another."""
    model = conditioned.model
    if model.names not in _HAS_COUNTS:
        counts = (each for each in model.variables.values() if each.symbol and not each.is_real)
        _HAS_COUNTS[model.names] = any(each.symbol and not each.is_real for count in counts for each in count.parents)
    return _HAS_COUNTS[model.names]


def may_have_many_hypotheses(conditioned: "Conditioned", asked: Sequence[Variable]) -> bool:
    """Whether draws from laws are asked about whose parents have many states, or long data may have a switchpoint."""
    defined = [each for each in asked if each.symbol and type(each.cpd) is Deterministic]
    behind = [*asked, *(parent for each in defined for parent in each.parents)]
    draws = [each for each in behind if type(each.cpd) in (Parametric, Weighted)]
    unbounded = {parent for each in draws if each.symbol for parent in each.parents}
    for parents in (unbounded, *(each.parents for each in draws)):
        if prod(each.states.size for each in parents if each.states) >= FEWEST_CELLS:
            return True
    if len(conditioned.evidence) < FEWEST_ROWS_OF_A_SWITCH:
        return False
    middle = conditioned.evidence[len(conditioned.evidence) // 2]
    given = [parent for each in middle.variables for parent in each.parents]
    return any(each.symbol for each in given) and any(each.states for each in given)


def _may_weigh_hypotheses(conditioned: "Conditioned", request: Request) -> bool:
    return isinstance(request, JointWeights | WeightedSums) and may_have_many_hypotheses(conditioned, request.variables)


def _may_predict_counts(conditioned: "Conditioned", request: Request) -> bool:
    asked = request.variables
    are_counts = isinstance(request, WeightedSums) and all(each.symbol and not each.is_real for each in asked)
    return are_counts and may_have_many_hypotheses(conditioned, asked)


def _may_pair_predictions(conditioned: "Conditioned", request: Request) -> bool:
    asked = request.variables
    are_reals = isinstance(request, WeightedSums) and all(each.is_real for each in asked)
    return are_reals and len(asked) == 2 and may_have_many_hypotheses(conditioned, asked)


def _may_compare_grids(_: "Conditioned", request: Request) -> bool:
    if not isinstance(request, WeightedSums) or type(request.formulas[0]) is not Apply:
        return False
    return prod(each.states.size if each.states else 0 for each in request.variables) > LARGE_GRID


SPECIAL_ENGINES = [
    Engine("exactbayes.inference.identified_effects", _has_latent_variables),
    Engine("exactbayes.inference.chains.chain_engine", may_have_chain),
    Engine("exactbayes.inference.multilevel.node_engine", may_have_nodes),
    Engine("exactbayes.inference.many_hypotheses", _may_weigh_hypotheses),
    Engine("exactbayes.inference.predicted_counts", _may_predict_counts),
    Engine("exactbayes.inference.arms.arm_engine", _may_average_arms),
    Engine("exactbayes.inference.arms.paired_predictions", _may_pair_predictions),
    Engine("exactbayes.inference.grid_comparisons", _may_compare_grids),
    Engine("exactbayes.inference.generating.count_engine", may_have_counts),
    Engine("exactbayes.inference.compiled_network", _may_be_compiled),
]


def by_special_engine(conditioned: "Conditioned", request: Request) -> Marginal | None:
    """The answer of the first special engine that takes a request."""
    for engine in SPECIAL_ENGINES:
        if engine.may_apply(conditioned, request):
            found: Marginal | None = import_module(engine.module).marginal(conditioned, request)
            if found is not None:
                return found
    return None
