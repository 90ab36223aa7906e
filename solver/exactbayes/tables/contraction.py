"""Sums of a product of tables: onto one set of axes, or onto each of many."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from exactbayes import limits
from exactbayes.algebra.approximate import has_value
from exactbayes.algebra.scalars import Scalar
from exactbayes.algebra.signs import sign
from exactbayes.errors import LimitError, listing
from exactbayes.settings import Settings
from exactbayes.tables.joint import Joint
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
    task = Task(joint, keep, settings)
    if not task.is_quick():
        joint.prune()
        if joint.impossible or not (scaled or _is_possible(joint.split_off(keep), settings)):
            return [0] * count
        task = Task(joint, keep, settings)
    return task.solve(scaled)[0]


def marginals(
    tables: Sequence[Table], observed: Mapping[Axis, int], targets: Sequence[Axis], settings: Settings
) -> list[list[Scalar]]:
    """For each target, what an unscaled `contract` would give for it alone. The targets share their messages."""
    joint = Joint(tables, observed)
    task = Task(joint, targets, settings, separately=True)
    if not task.is_quick():
        joint.prune()
        task = Task(joint, targets, settings, separately=True)
    return task.solve(scaled=False)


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


def _is_possible(joint: Joint, settings: Settings) -> bool:
    """Whether the sum of a joint is not 0, which decimals prove as well as fractions."""
    if joint.plainly_positive():
        return True
    [[weight]] = Task(joint, [], replace(settings, arithmetic="numeric")).solve(scaled=False)
    return bool(sign(weight) != 0 if has_value(weight) else weight != 0)
