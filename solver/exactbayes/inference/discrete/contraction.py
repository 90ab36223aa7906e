"""Sums of a product of factors, onto one set of axes or onto each of many, by the planner that suits their size."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

from exactbayes.algebra.approximate import Approximate, approximates
from exactbayes.algebra.scalars import Scalar, enclose
from exactbayes.inference.discrete.arithmetic import ONE, Outputs
from exactbayes.inference.discrete.exact_arithmetic import IntegerArithmetic, common_denominator, quotients
from exactbayes.inference.discrete.float_arithmetic import FloatArithmetic
from exactbayes.inference.discrete.quick_plan import PlanSizes, quick_plan
from exactbayes.inference.factors.arrays import ALL, Sparse
from exactbayes.inference.factors.factor import Axis, Factor
from exactbayes.inference.factors.join import Axes, Operand
from exactbayes.inference.factors.rounding import OutOfRangeError, Scale
from exactbayes.runtime import Settings

Targets = Sequence[Sequence[Axis]]

# The most that a quick plan is made for. Beyond it, pruning and a search for the order pay for themselves.
_QUICK_FACTORS = 600
_FLOAT_SIZES = PlanSizes(most_work=4_000_000, small_step=3000, shared_bits=11, widened_bits=7, fill_bits=14)
_INTEGER_SIZES = PlanSizes(most_work=300_000, small_step=128, shared_bits=7, widened_bits=5, fill_bits=9)
_QUICK_INTEGER_BITS = 10_000
_QUICK_PRODUCT_BITS = 400_000_000
_QUICK_SPARSE_CELLS = 2**12

_QUICK_BYTES = 2**26
"""The memory that a quick plan may take for granted."""

_FLOATS, _INTEGERS = FloatArithmetic(), IntegerArithmetic()


def contract(
    factors: Sequence[Factor],
    observed: Mapping[Axis, int],
    keep: Sequence[Axis],
    settings: Settings,
    *,
    scaled: bool = True,
) -> list[Scalar]:
    """The product, summed over the axes that are neither kept nor observed, flat in C order of `keep`.

    Each kept axis is in some factor, and no cell holds a variable or a marker. Impossible cells are exactly 0. Unless
    `scaled`, the result may be off by one positive constant.
    """
    return _sums(factors, observed, [keep], settings, scaled)[0]


def marginals(
    factors: Sequence[Factor], observed: Mapping[Axis, int], axes: Sequence[Axis], settings: Settings
) -> list[list[Scalar]]:
    """For each axis, what an unscaled `contract` would give for it alone. The axes share their messages."""
    return _sums(factors, observed, [[axis] for axis in axes], settings, scaled=False)


def _sums(
    factors: Sequence[Factor], observed: Mapping[Axis, int], targets: Targets, settings: Settings, scaled: bool
) -> Outputs:
    """The sum onto each target: by a quick plan if the problem is small, and else by a searched one."""

    def searched(scaled: bool) -> Outputs:
        from exactbayes.inference.discrete.sum_product import searched_sums

        return searched_sums(factors, observed, targets, settings, scaled)

    found = quick_sums(factors, observed, targets, settings)
    if found is None:
        return searched(scaled)
    if settings.arithmetic != "numeric":
        denominator = common_denominator([factor.cell_array for factor in factors]) if scaled else 1
        return [quotients(cells, denominator) for cells, _ in found]

    def tighter(bits: int) -> Outputs:
        return [[enclose(cell, bits) for cell in cells] for cells in searched(scaled=True)]

    balls = [_FLOATS.numbers(cells, scale) for cells, scale in found]
    return approximates(balls, Approximate(tighter))


def quick_sums(
    factors: Sequence[Factor], observed: Mapping[Axis, int], targets: Targets, settings: Settings
) -> list[tuple[list[Any], Any]] | None:
    """The cells and the scale of each target's sum, in floats if the settings are numeric and else in integers.

    None unless the problem is small.
    """
    if len(factors) > _QUICK_FACTORS or settings.max_memory < _QUICK_BYTES:
        return None
    numeric = settings.arithmetic == "numeric"
    try:
        found = _plain_inputs(factors, observed, numeric)
    except OutOfRangeError:
        return None
    if found is None:
        return None
    inputs, numbers, sizes = found
    wanted = _numbered(targets, observed, numbers)
    if wanted is None:
        return None
    suited = _FLOAT_SIZES if numeric else _INTEGER_SIZES
    if not numeric and (bits := sum([each.scale for each in inputs])) * suited.most_work > _QUICK_PRODUCT_BITS:
        suited = suited._replace(most_work=int(_QUICK_PRODUCT_BITS / bits))
    plan = quick_plan([operand.axes for operand in inputs], sizes, wanted, suited)
    if plan is None:
        return None
    arithmetic = _FLOATS if numeric else _INTEGERS
    try:
        outputs = plan.run([*inputs, Operand((), *arithmetic.load(ONE))], arithmetic.join)
    except OutOfRangeError:
        return None
    return [(each.arranged(axes).ravel().tolist(), each.scale) for each, axes in zip(outputs, wanted, strict=True)]


def _plain_inputs(
    factors: Sequence[Factor], observed: Mapping[Axis, int], numeric: bool
) -> tuple[list[Operand], dict[Axis, int], list[int]] | None:
    """The factors under the evidence, if they are dense floats with no negative cell, or else short integers.

    With them come the number and the size of each axis that is left. This is one pass, where a `Joint` takes three.
    """
    numbers: dict[Axis, int] = {}
    inputs: list[Operand] = []
    sizes: list[int] = []
    bits = 0.0
    scale: Scale | float
    for factor in factors:
        cells = factor.cell_array
        if not cells.rational:
            return None
        if cells.density < 1:
            if prod(cells.shape) > _QUICK_SPARSE_CELLS:
                return None
            cells = cells.densified
        if numeric:
            array, scale = cells.floats.array, cells.floats.scale
            if cells.floats.signed:
                return None
        else:
            bits += cells.scaled.bits
            if cells.scaled.sum_bits or bits > _QUICK_INTEGER_BITS:
                return None
            array, scale = _INTEGERS.load(cells)
        assert not isinstance(array, Sparse)
        scope: Axes = ()
        for axis in factor.scope:
            number = numbers.get(axis)
            if number is None:
                if axis in observed or (size := array.shape[len(scope)]) == 1:
                    array = array[(ALL,) * len(scope) + (observed.get(axis, 0), ...)]
                    continue
                number = numbers[axis] = len(sizes)
                sizes.append(size)
            scope += (number,)
        inputs.append(Operand(scope, array, scale))
    return inputs, numbers, sizes


def _numbered(targets: Targets, observed: Mapping[Axis, int], numbers: dict[Axis, int]) -> list[Axes] | None:
    """The targets by number, without their axes of one state. None if one holds an axis twice, or an observed one."""
    wanted = []
    for keep in targets:
        axes: Axes = ()
        for axis in keep:
            if axis in numbers and numbers[axis] not in axes:
                axes += (numbers[axis],)
            elif axis in numbers or axis in observed:
                return None
        wanted.append(axes)
    return wanted
