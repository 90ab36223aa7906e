"""Variable elimination, one variable at a time, with the table or formula that each leaves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exactbayes.algebra.atoms import Divergent, Infinitesimal
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import Scalar
from exactbayes.calculus import Removal, remove
from exactbayes.model.variable import Variable
from exactbayes.results import notation as n
from exactbayes.results.maths import Letter, Math, Row
from exactbayes.results.steps import Equation, Grid, Part, Prose, Step
from exactbayes.tables import Table, multiply
from exactbayes.tables.trace import eliminations
from exactbayes.working import kernels
from exactbayes.working.expressions import few
from exactbayes.working.pen import Pen, elided, length
from exactbayes.working.scene import Factor, Scene, cell_count, handle
from exactbayes.working.setting_out import MASS_BEATS_DENSITY, product, summed_over
from exactbayes.working.shares import states_at, with_gaps

_MOST_SUMS = 60
_MOST_INTEGRALS = 12
_IN_FULL = 6
_NUMBERS_IN_A_CELL = 9
_LONGEST_SUM = 45
_LONGEST_HEADING = 24
_ROWS_IN_FULL = 8
_ROWS_KEPT = 6
_LARGEST_TABLE = 800


class Elimination:
    """Removes all but the wanted variables from some factors. `left` are the factors at the end.

    `stuck` are the variables that no rule removed, or all of them if the work is too long to follow.
    """

    def __init__(self, scene: Scene, factors: Sequence[Factor], pen: Pen) -> None:
        self._scene, self._pen = scene, pen
        self.left = list(factors)
        present = {node for factor in factors for node in factor.nodes}
        self.stuck = [each for each in scene.others if each in present]
        self.is_followed = len(self.stuck) <= _MOST_SUMS and all(each.is_small for each in factors)
        self.has_masses = self.is_followed and kernels.holds(
            Infinitesimal, [t for each in factors for t in each.tables]
        )
        self.is_followed &= not self.has_masses
        self._done: list[tuple[Variable, list[Factor], Factor, Removal | None]] = []
        if self.stuck and self.is_followed:
            tables = [table for factor in factors for table in factor.folded]
            has_formulas = any(isinstance(c, Kernel) for t in tables if not t.grid.rational for c in t.cells().flat)
            if has_formulas or any(each.unknown for each in present):
                self._integrate(tables)
            else:
                self._sum(tables)

    def steps(self) -> list[Step]:
        if self.has_masses:
            return [Step("Mass beats density", [MASS_BEATS_DENSITY])]
        if self.stuck and not self.is_followed:
            return [self._summary()]
        if len(self._done) <= _IN_FULL:
            steps = [self._step(*each) for each in self._done]
        else:
            steps = [*(self._step(*each) for each in self._done[:2]), self._listing(), self._step(*self._done[-1])]
        if self.stuck:
            how = Prose(
                "No rule removes ",
                *self._scene.names.sentence(self.stuck),
                " in closed form here, so what is asked has to be found from this:",
            )
            left = summed_over(self._scene, self.stuck, product(self._scene, self.left))
            posterior = self._scene.chance(self._scene.wanted, self._scene.given)
            steps.append(
                Step("What is left", [how, Equation(posterior, "∝", left) if self._scene.wanted else Equation(left)])
            )
        return steps

    def _sum(self, tables: Sequence[Table]) -> None:
        done = eliminations(tables, {}, self._scene.wanted) if len(self.left) <= 3 * _MOST_SUMS else []
        self.is_followed = {each.axis for each in done} == set(self.stuck)
        for each in done if self.is_followed else ():
            self._replace(each.axis, [each.result], None)

    def _integrate(self, tables: Sequence[Table]) -> None:
        """The solver's own order is followed, with the constants kept that it sets aside."""
        self.is_followed = len(self.stuck) <= _MOST_INTEGRALS
        if not self.is_followed:
            return
        trace: list[Removal] = []
        unknowns = [each.unknown for each in self.stuck if each.unknown]
        left = _mentioned(remove(tables, list(map(handle, self._scene.wanted)), trace, variables=unknowns))
        places = {each.variable: place for place, each in enumerate(trace)}
        for variable in sorted(self.stuck, key=lambda each: (places.get(handle(each), -1), -each.order)):
            if handle(variable) not in left:
                bucket = [each for each in self.left if variable in each.nodes]
                own: list[Removal] = []
                others = [handle(node) for each in bucket for node in each.nodes if node is not variable]
                within = [table for each in bucket for table in each.folded]
                result = remove(within, others, own, variables=[variable.unknown] if variable.unknown else [])
                if handle(variable) not in _mentioned(result) and not kernels.holds(Divergent, result):
                    self._replace(variable, result, own[-1] if own else None)

    def _replace(self, variable: Variable, tables: Sequence[Table], removal: Removal | None) -> None:
        bucket = [each for each in self.left if variable in each.nodes]
        nodes = sorted({node for each in bucket for node in each.nodes} - {variable}, key=lambda each: each.order)
        name = n.subscript(Letter("f"), len(self._done) + 1)
        made = Factor(n.call(name, few(list(map(self._scene.names, nodes)))) if nodes else name, tuple(nodes), tables)
        self.left = [*(each for each in self.left if variable not in each.nodes), made]
        self.stuck = [each for each in self.stuck if each is not variable]
        self._done.append((variable, bucket, made, removal))

    def _step(self, variable: Variable, bucket: list[Factor], made: Factor, removal: Removal | None) -> Step:
        scene, pen = self._scene, self._pen.fresh()
        verb = "Integrate" if variable.is_real else "Sum"
        sides: list[Any] = [scene.label(made), summed_over(scene, [variable], product(scene, bucket))]
        parts: list[Part] = []
        if made is self._done[0][2]:
            first = "Multiply just the factors that mention ", scene.names(variable), f", and {verb.lower()} it out."
            parts.append(Prose(*first, " The result is a new factor that takes their place."))
        if variable.unknown and removal:
            parts += _rule(scene, variable, removal)
        axes = [each for each in made.nodes if each.states]
        if cell_count(axes) > _LARGEST_TABLE:
            parts += [Equation(*sides), Prose(f"Its table has {cell_count(axes):,} rows.")]
        elif axes:
            parts += [Equation(*sides), self._table(variable, bucket, made, axes, pen)]
        elif made.nodes:
            shape = kernels.shape(kernels.multiplied(made.tables), scene.names)
            parts.append(Equation(*sides, *(["∝", shape] if shape else [])))
        else:
            terms = _terms(variable, bucket, [], [0], pen)
            value = pen(_plain(multiply(made.tables).cells()[()]))
            parts.append(Equation(*sides, *([pen.sign, *terms] if terms else []), pen.sign, value))
        return Step(f"{verb} out {scene.names.text(variable)}", [*parts, *(pen.remark() if axes else [])])

    def _table(self, variable: Variable, bucket: list[Factor], made: Factor, axes: list[Variable], pen: Pen) -> Grid:
        cells = _spread(made.tables, axes)
        rows = range(len(cells) if len(cells) <= _ROWS_IN_FULL else _ROWS_KEPT)
        if len(axes) < len(made.nodes):
            values = [kernels.written(cells[row], self._scene.names) or n.ELLIPSIS for row in rows]
        else:
            values = pen.column([_plain(cells[row]) for row in rows])
        terms = _terms(variable, bucket, axes, rows, pen)
        columns = [terms, values] if terms else [values]
        lines = ((row, [*states_at(axes, row), *(each[row] for each in columns)]) for row in rows)
        over = ["the sum"] * bool(terms)
        label = self._scene.label(made)
        heading = label if length(label) <= _LONGEST_HEADING or not isinstance(label, Row) else label.items[0]
        return Grid(
            [*map(self._scene.names, axes), *over, heading],
            with_gaps(lines, len(cells)),
            keys=len(axes),
        )

    def _listing(self) -> Step:
        scene = self._scene
        rows = [
            each and [scene.names.text(each[0]), str(len(each[1])), scene.label(each[2]), cell_count(each[2].nodes)]
            for each in elided(self._done[2:-1], _ROWS_IN_FULL)
        ]
        how = Prose("The others go the same way, in an order that keeps the tables small.")
        return Step(
            f"Remove {len(self._done) - 3} more variables", [how, Grid(["variable", "factors", "result", "rows"], rows)]
        )

    def _summary(self) -> Step:
        count = len(self.stuck)
        how = Prose(
            f"That leaves {count:,} variable{'s' * (count > 1)} to remove from {len(self.left):,} factors: ",
            *self._scene.names.sentence(self.stuck),
            ". For each in turn, the factors that mention it are multiplied, and it is summed or integrated out. ",
            "The order is chosen to keep the results small, but here they are too many or too large to show.",
        )
        return Step("Remove the other variables", [how])


def _rule(scene: Scene, variable: Variable, removal: Removal) -> list[Part]:
    name, family = scene.names(variable), removal.family
    shape = (
        ["As a function of ", name, f", the product has the shape of the {family.family} family. "] if family else []
    )
    return [Prose(*shape, "To remove ", name, f", use {removal.rule}.")]


def _terms(variable: Variable, bucket: list[Factor], axes: list[Variable], rows: Sequence[int], pen: Pen) -> list[Math]:
    """For each row, the sum of products with its numbers in it, if that is short."""
    if not all(node.states for each in bucket for node in each.nodes):
        return []
    size = variable.finite.size
    if size * len(bucket) > _NUMBERS_IN_A_CELL:
        return []
    tables = [_spread(each.folded, [*axes, variable]) for each in bucket]
    own, sums = pen.fresh(), []
    for row in rows:
        products = [[_plain(cells[row * size + state]) for cells in tables] for state in range(size)]
        sums.append(n.plus(*(n.times(*map(own, each)) for each in products if size == 2 or 0 not in each)))
    if max(map(length, sums)) > _LONGEST_SUM:
        return []
    pen.has_rounded |= own.has_rounded
    return sums


def _spread(tables: Sequence[Table], axes: Sequence[Variable]) -> list[Scalar]:
    """The product of some tables for each joint state of the axes."""
    return list(
        multiply([Table.of(axes, np.ones([each.finite.size for each in axes], dtype=object)), *tables]).cells().flat
    )


def _plain(cell: Scalar) -> Scalar:
    return cell.without_markers().scalar() if isinstance(cell, Kernel) else cell


def _mentioned(tables: Sequence[Table]) -> set[Any]:
    return {each for table in tables for each in (*table.scope, *table.variables)}
