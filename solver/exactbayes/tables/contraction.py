"""Sums of a product of tables: onto one set of axes, or onto each of many."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from exactbayes import limits
from exactbayes.algebra.scalars import Scalar
from exactbayes.errors import LimitError, listing
from exactbayes.settings import Settings
from exactbayes.tables.joint import Joint
from exactbayes.tables.plan import Plan, eliminate, pass_back
from exactbayes.tables.table import Axis, Table
from exactbayes.tables.task import Task
from exactbayes.tables.trace import Elimination, eliminations


def contract(
    tables: Sequence[Table],
    observed: Mapping[Axis, int],
    keep: Sequence[Axis],
    settings: Settings,
    *,
    scaled: bool = True,
    trace: list[Elimination] | None = None,
) -> list[Scalar]:
    """The product, summed over the axes that are neither kept nor observed, flat in C order of `keep`.

    Each kept axis is in some table, and no cell holds a variable or a marker. Impossible cells are exactly 0. Unless
    `scaled`, the result may be off by one positive constant. `trace` gets the eliminations, if they are few and small
    enough to be shown.
    """
    joint = Joint(tables, observed)
    count = kept_cell_count(joint, keep)
    if trace is not None:
        trace += eliminations(tables, observed, keep)
    if joint.impossible or not (scaled or _drop_unconnected(joint, keep, settings)):
        return [0] * count
    [cells] = _summing(joint, keep, settings).solve(scaled)
    return joint.spread(cells, keep)


def marginals(
    tables: Sequence[Table], observed: Mapping[Axis, int], targets: Sequence[Axis], settings: Settings
) -> list[list[Scalar]]:
    """For each target, what an unscaled `contract` would give for it alone. The targets share their messages."""
    joint = Joint(tables, observed)
    if joint.impossible or not targets:
        return [[0] * joint.cell_count([target]) for target in targets]
    wanted = [joint.free([target]) for target in targets]

    def build(order: list[int]) -> Plan:
        return pass_back(eliminate(joint.scopes, joint.sizes, order), [axes[0] if axes else None for axes in wanted])

    outputs = Task(joint, (), build, wanted, settings).solve(scaled=False)
    return [joint.spread(cells, [target]) for cells, target in zip(outputs, targets, strict=True)]


def kept_cell_count(joint: Joint, keep: Sequence[Axis]) -> int:
    """The size of the table over `keep`, which is refused if it is past the limit."""
    count = joint.cell_count(keep)
    if count > limits.KEPT_CELLS:
        raise LimitError(
            f"the table over {listing(f'`{axis.name}`' for axis in keep)} would have more than"
            f" {limits.KEPT_CELLS:,} cells",
            cure="ask about fewer variables at once",
        )
    return count


def _summing(joint: Joint, keep: Sequence[Axis], settings: Settings) -> Task:
    free = joint.free(keep)
    return Task(joint, free, partial(eliminate, joint.scopes, joint.sizes), [free], settings)


def _drop_unconnected(joint: Joint, keep: Sequence[Axis], settings: Settings) -> bool:
    """Leave out the factors that only scale the result, unless the joint is small. False if they make it 0."""
    if joint.small:
        return True
    rest = joint.split_off(keep)
    if rest.plainly_positive():
        return True
    [[weight]] = _summing(rest, [], replace(settings, arithmetic="numeric")).solve(scaled=False)
    return bool(weight != 0)
