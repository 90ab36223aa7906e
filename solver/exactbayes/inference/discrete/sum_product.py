"""Sum-product elimination by a searched plan: the choice of its arithmetic, and its results as scalars."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from flint import arb, ctx

from exactbayes import limits
from exactbayes.algebra.approximate import GUARD_BITS, Approximate, approximates, has_value, is_estimated, is_exact
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.rational_function import FormulaTooLongError
from exactbayes.algebra.rationals import Rational
from exactbayes.algebra.scalars import Scalar, divide, settled
from exactbayes.algebra.signs import UnresolvedError, sign
from exactbayes.inference.discrete.arithmetic import Arithmetic, Outputs
from exactbayes.inference.discrete.cost import CostModel, cheapest_plan, require
from exactbayes.inference.discrete.exact_arithmetic import common_denominator, exact_arithmetic, quotients
from exactbayes.inference.discrete.float_arithmetic import FloatArithmetic, is_signed
from exactbayes.inference.discrete.formula_arithmetic import FormulaArithmetic, may_have_closed_form
from exactbayes.inference.discrete.joint import Joint
from exactbayes.inference.discrete.plan import Plan, pass_back, plan_elimination
from exactbayes.inference.discrete.slicing import Slicing, sliced, sliced_cells
from exactbayes.inference.factors.arrays import Array, values_of
from exactbayes.inference.factors.cell_array import CellArray, constant_of
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.rounding import OutOfRangeError
from exactbayes.runtime import Settings
from exactbayes.timeouts import predicted

_SPARE_BITS = 8
_CANCELLING_BITS = (128, 512, 2048)
"""The precisions at which a sum that cancels is tried, beyond what is asked for."""

_FLOATS_WORTHWHILE_SECONDS = 0.5
"""Predicted time in balls from which irrational cells are rounded to floats."""

_SPARSE_CELL_BYTES = 32


def searched_sums(
    factors: Sequence[Factor],
    observed: Mapping[Axis, int],
    targets: Sequence[Sequence[Axis]],
    settings: Settings,
    scaled: bool,
) -> Outputs:
    """The sum onto each target. Factors that one unscaled target does not reach need only be shown to be possible."""
    joint = Joint(factors, observed)
    counts = list(map(joint.kept_cell_count, targets))
    joint.prune()
    if len(targets) == 1 and not scaled and not joint.impossible:
        joint, rest = joint.split(targets[0])
        if not _is_possible(rest, settings):
            return [[0] * counts[0]]
    return SumProduct(joint, targets, settings).solve(scaled)


def _is_possible(joint: Joint, settings: Settings) -> bool:
    """Whether the sum of a joint is not 0, which decimals prove as well as fractions unless signs cancel."""
    if joint.plainly_positive():
        return True
    cancels = joint.is_rational and any(each.signed for each in joint.cell_arrays)
    settings = replace(settings, arithmetic="auto" if cancels else "numeric")
    [[weight]] = SumProduct(joint, [[]], settings).solve(scaled=False)
    if not has_value(weight):
        return bool(weight != 0)
    if (side := sign(weight)) is None:
        raise UnresolvedError("the probability of the evidence and 0")
    return side != 0


class SumProduct:
    """The sum of a joint onto each of some targets. Unless there is just one, each target is one axis."""

    def __init__(self, joint: Joint, targets: Sequence[Sequence[Axis]], settings: Settings) -> None:
        self._joint = joint
        self._targets = targets
        self._wanted = [joint.free(axes) for axes in targets]
        self._settings = settings
        self._rational = joint.is_rational

    def solve(self, scaled: bool) -> Outputs:
        """The cells of each output, flat in C order. Unless `scaled`, they may be off by one positive constant."""
        if self._joint.impossible:
            return [[0] * self._joint.cell_count(axes) for axes in self._targets]
        return list(map(self._joint.spread, self._cells(scaled), self._targets))

    def _cells(self, scaled: bool) -> Outputs:
        """In the arithmetic that suits the cells, the settings and the cost."""
        cell_arrays, mode = self._joint.cell_arrays, self._settings.arithmetic
        if self._rational and mode != "numeric":
            arithmetic = exact_arithmetic(cell_arrays)
            slicing = self._planned(arithmetic)
            seconds, memory = slicing.cost
            if mode == "exact" or (seconds <= limits.REASONABLE_SECONDS and memory <= self._settings.max_memory):
                return list(map(quotients, self._run(arithmetic, slicing), self._denominators(scaled)))
        elif self._joint.is_symbolic:
            return self._formulas(FormulaArithmetic(cell_arrays), scaled)
        elif mode != "numeric" and all(map(may_have_closed_form, cell_arrays)):
            with suppress(FormulaTooLongError):
                return self._formulas(FormulaArithmetic(cell_arrays, optional=True), scaled)
        return self._approximates()

    def _denominators(self, scaled: bool) -> list[Rational]:
        """For each output, what undoes the scaling of its factors to whole numbers."""
        return [common_denominator(self._joint.cell_arrays) if scaled else 1] * len(self._targets)

    def _build(self, order: list[int]) -> Plan:
        plan = plan_elimination(self._joint.scopes, self._joint.sizes, order)
        return plan if len(self._wanted) == 1 else pass_back(plan, self._wanted)

    def _planned(self, arithmetic: Arithmetic) -> Slicing:
        joint, memory = self._joint, self._settings.max_memory
        cost_model = CostModel(joint.cell_arrays, arithmetic)
        keep = self._wanted[0] if len(self._wanted) == 1 else ()
        plan, cost = cheapest_plan(joint.scopes, joint.sizes, keep, self._build, cost_model, memory)
        return sliced(plan, cost, cost_model, memory)

    def _run(self, arithmetic: Arithmetic, slicing: Slicing) -> Outputs:
        seconds = limits.EXACT_SECONDS if self._settings.arithmetic == "exact" else limits.WORK_SECONDS
        require(slicing.cost, seconds, self._settings.max_memory)
        arithmetic.most_cells = self._settings.max_memory // _SPARSE_CELL_BYTES
        inputs = self._joint.operands(arithmetic)
        # How formulas grow is not known beforehand.
        with predicted(0 if isinstance(arithmetic, FormulaArithmetic) else slicing.cost.seconds):
            return sliced_cells(slicing, inputs, arithmetic, self._wanted, self._joint.sizes, self._settings.executor)

    def _formulas(self, arithmetic: FormulaArithmetic, scaled: bool) -> Outputs:
        slicing = self._planned(arithmetic)
        if slicing.cost.seconds > limits.FORMULA_SECONDS:
            raise FormulaTooLongError
        outputs = zip(self._run(arithmetic, slicing), self._denominators(scaled), strict=True)
        return [[_tidy(constant_of(cell) * divide(1, below)) for cell in cells] for cells, below in outputs]

    def _approximates(self) -> Outputs:
        """Each cell starts with a ball, so that zeros are known. Tighter ones come from a run that all cells share."""
        first = self._floats() or self._balls(bits_for(self._settings.digits) + _SPARE_BITS)
        # A rational cell that has cancelled may be exactly 0, which only more precision can tell.
        if self._rational and any(ball.rel_accuracy_bits() <= 0 for balls in first for ball in balls):
            first = self._balls(bits_for(self._settings.digits) + _SPARE_BITS)

        def enclose(bits: int) -> Outputs:
            balls = self._balls(bits)
            shared.estimated = self._estimated()
            return balls

        shared = Approximate(enclose, estimated=self._estimated())
        return approximates(first, shared)

    def _irrational_cells(self) -> Iterator[Scalar]:
        return (
            cell
            for cell_array in self._joint.cell_arrays
            if not cell_array.rational
            for cell in values_of(cell_array.scalars)
        )

    def _estimated(self) -> bool:
        return not self._rational and any(map(is_estimated, self._irrational_cells()))

    def _floats(self) -> Outputs | None:
        """Balls from float64, unless it cannot hold the cells or would ask too much of irrational ones."""
        if not self._rational and self._planned(_BallArithmetic(0)).cost.seconds < _FLOATS_WORTHWHILE_SECONDS:
            return None
        try:
            signed = is_signed(self._joint.cell_arrays)
            magnitudes = FloatArithmetic(magnitudes=signed)
            slicing = self._planned(magnitudes)
            bounds = self._run(magnitudes, slicing)
            if not signed:
                return bounds
            values = self._run(FloatArithmetic(signed=True), slicing)
        except OutOfRangeError:
            return None
        return [
            [value + arb(0, bound.rad()) for value, bound in zip(*pair, strict=True)]
            for pair in zip(values, bounds, strict=True)
        ]

    def _balls(self, bits: int) -> Outputs:
        """Balls that aim at `bits` right bits. From rational cells they have them, however much cancels."""
        for extra in (0, *_CANCELLING_BITS):
            arithmetic = _BallArithmetic(bits + extra)
            with ctx.workprec(bits + extra + GUARD_BITS):
                outputs = [list(map(arb, cells)) for cells in self._run(arithmetic, self._planned(arithmetic))]
            tight = all(ball.rel_accuracy_bits() >= bits for balls in outputs for ball in balls)
            # An approximate cell may be dear, and whoever needs more of it will ask again.
            if tight or not all(map(is_exact, self._irrational_cells())):
                return outputs
        if not self._rational:
            return outputs
        exact = exact_arithmetic(self._joint.cell_arrays)
        fractions = zip(self._run(exact, self._planned(exact)), self._denominators(scaled=True), strict=True)
        with ctx.workprec(bits + GUARD_BITS):
            return [[arb(cell) / denominator for cell in cells] for cells, denominator in fractions]


class _BallArithmetic(Arithmetic):
    """Arb's balls, at the precision of the caller. It asks irrational cells for `bits` right bits."""

    picklable = False

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def load(self, cell_array: CellArray) -> tuple[Array, None]:
        return cell_array.balls(self._bits), None

    def seconds(self, products: float, cells: float, left_bits: float, right_bits: float) -> float:
        return products * (2.5e-7 + 4e-10 * self._bits)

    def cell_bytes(self, bits: float) -> float:
        return 96 + self._bits / 8


def _tidy(value: Scalar) -> Scalar:
    return value if isinstance(value, Approximate) else settled(value)
