"""One elimination: its plan, the choice of its arithmetic, and its results as scalars."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from flint import arb, ctx, fmpq

from exactbayes import limits
from exactbayes.algebra.approximate import GUARD_BITS, Approximate, is_estimated
from exactbayes.algebra.decimals import bits_for
from exactbayes.algebra.ratio import FormulaTooLongError
from exactbayes.algebra.scalars import Scalar, settled
from exactbayes.settings import Settings
from exactbayes.tables.arithmetic import Arithmetic
from exactbayes.tables.arrays import values_of
from exactbayes.tables.balls import Balls, as_scalar, scalars
from exactbayes.tables.cost import Pricer, Slicing, cheapest_plan, require, sliced
from exactbayes.tables.exact import common_denominator, exact_arithmetic, quotients
from exactbayes.tables.execute import output_cells
from exactbayes.tables.floats import Floats, OutOfRangeError, in_floats
from exactbayes.tables.formulas import Formulas, may_have_closed_form
from exactbayes.tables.join import Axes
from exactbayes.tables.joint import Joint
from exactbayes.tables.plan import Plan

Outputs = list[list[Any]]

_SPARE_BITS = 8
_CANCELLING_BITS = (128, 512, 2048)
"""The precisions at which a sum that cancels is tried, beyond what is asked for."""

_FLOATS_WORTHWHILE_SECONDS = 0.5


class Task:
    """Sum a joint over the axes outside `keep`. `build` makes the plan for an order, with outputs over `wanted`."""

    def __init__(
        self, joint: Joint, keep: Axes, build: Callable[[list[int]], Plan], wanted: Sequence[Axes], settings: Settings
    ) -> None:
        self._joint = joint
        self._keep = keep
        self._build = build
        self._wanted = wanted
        self._settings = settings
        self._rational = all(grid.rational for grid in joint.grids)

    def solve(self, scaled: bool) -> Outputs:
        """The cells of each output, in the arithmetic that suits the cells, the settings and the cost."""
        grids, mode = self._joint.grids, self._settings.arithmetic
        if self._rational:
            seconds = limits.EXACT_SECONDS if mode == "exact" else limits.REASONABLE_SECONDS
            if mode != "numeric":
                arithmetic = exact_arithmetic(grids)
                slicing = self._planned(arithmetic)
                if mode == "exact" or (
                    slicing.cost.seconds <= seconds and slicing.cost.bytes <= self._settings.max_memory
                ):
                    denominator = common_denominator(grids) if scaled else 1
                    return [quotients(cells, denominator) for cells in self._run(arithmetic, slicing, seconds)]
        elif any(grid.symbolic for grid in grids):
            return self._formulas(Formulas(grids), scaled)
        elif mode != "numeric" and all(map(may_have_closed_form, grids)):
            with suppress(FormulaTooLongError):
                return self._formulas(Formulas(grids, optional=True), scaled)
        return self._approximates()

    def _planned(self, arithmetic: Arithmetic) -> Slicing:
        joint, memory = self._joint, self._settings.max_memory
        pricer = Pricer(joint.grids, arithmetic)
        plan, cost = cheapest_plan(joint.scopes, joint.sizes, self._keep, self._build, pricer, memory)
        return sliced(plan, cost, pricer, memory)

    def _run(self, arithmetic: Arithmetic, slicing: Slicing, seconds: float = limits.WORK_SECONDS) -> Outputs:
        require(slicing.cost, seconds, self._settings.max_memory)
        inputs = arithmetic.inputs(self._joint)
        return output_cells(slicing, inputs, arithmetic, self._wanted, self._joint.sizes, self._settings.executor)

    def _formulas(self, arithmetic: Formulas, scaled: bool) -> Outputs:
        slicing = self._planned(arithmetic)
        if slicing.cost.seconds > limits.FORMULA_SECONDS:
            raise FormulaTooLongError
        unit = fmpq(1, common_denominator(self._joint.grids)) if scaled else 1
        return [[_tidy(as_scalar(cell) * unit) for cell in cells] for cells in self._run(arithmetic, slicing)]

    def _approximates(self) -> Outputs:
        """Each cell starts with a ball, so that zeros are known. Tighter ones come from a run that all cells share."""
        first = self._floats() or self._balls(bits_for(self._settings.digits) + _SPARE_BITS)
        if self._rational and any(ball.contains(0) and not ball.is_zero() for balls in first for ball in balls):
            first = self._balls(bits_for(self._settings.digits) + _SPARE_BITS)

        def enclose(bits: int) -> Outputs:
            balls = self._balls(bits)
            shared.estimated = self._estimated()
            return balls

        shared = Approximate(enclose, estimated=self._estimated())
        return [
            [
                0
                if ball.is_zero()
                else Approximate(partial(_pick, output, place), shared, estimated=shared.estimated, known=ball)
                for place, ball in enumerate(balls)
            ]
            for output, balls in enumerate(first)
        ]

    def _estimated(self) -> bool:
        irrational = (grid for grid in self._joint.grids if not grid.rational)
        return any(is_estimated(cell) for grid in irrational for cell in values_of(scalars(grid)))

    def _floats(self) -> Outputs | None:
        """Balls from float64, unless it cannot hold the cells or would ask too much of irrational ones."""
        if not self._rational and self._planned(Balls(0)).cost.seconds < _FLOATS_WORTHWHILE_SECONDS:
            return None
        try:
            signed = any(in_floats(grid)[2] for grid in self._joint.grids)
            magnitudes = Floats(magnitudes=signed)
            slicing = self._planned(magnitudes)
            bounds = self._run(magnitudes, slicing)
            if not signed:
                return bounds
            values = self._run(Floats(signed=True), slicing)
        except OutOfRangeError:
            return None
        return [
            [value + arb(0, bound.rad()) for value, bound in zip(*pair, strict=True)]
            for pair in zip(values, bounds, strict=True)
        ]

    def _balls(self, bits: int) -> Outputs:
        """Balls that aim at `bits` right bits. From rational cells they have them, however much cancels."""
        for extra in (0, *_CANCELLING_BITS):
            arithmetic = Balls(bits + extra)
            with ctx.workprec(bits + extra + GUARD_BITS):
                outputs = [list(map(arb, cells)) for cells in self._run(arithmetic, self._planned(arithmetic))]
            # Irrational cells may be dear, and whoever needs more of them will ask again.
            if not self._rational or all(ball.rel_accuracy_bits() >= bits for balls in outputs for ball in balls):
                return outputs
        exact = exact_arithmetic(self._joint.grids)
        outputs = self._run(exact, self._planned(exact))
        denominator = common_denominator(self._joint.grids)
        with ctx.workprec(bits + GUARD_BITS):
            return [[arb(cell) / denominator for cell in cells] for cells in outputs]


def _pick(output: int, place: int, _: int, balls: Outputs) -> arb:
    return balls[output][place]


def _tidy(value: Scalar) -> Scalar:
    return value if isinstance(value, Approximate) else settled(value)
