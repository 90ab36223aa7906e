"""Evaluation at many whole numbers at once, with every floor and comparison decided exactly or marked as in doubt."""

from collections.abc import Mapping, Sequence
from functools import reduce
from math import lcm, prod
from typing import Any

import numpy as np

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.rationals import RATIONAL, bit_size
from exactbayes.numerics.evaluators import nodes
from exactbayes.numerics.evaluators.floats import FLOAT_BITS, LARGEST_WHOLE, Array
from exactbayes.numerics.evaluators.nodes import Node
from exactbayes.numerics.evaluators.vectorised import FloatEvaluator, Plain, Values, batches, constant_in_floats

_MOST_DEGREE = 8
_NEAR_A_JUMP = 1e-10


def logs_at_counts(node: Node, size: int, counts: Sequence[Symbol], points: Array) -> tuple[Array, Array, Any]:
    """The logarithm and the sign of a node at each row, and the rows that floats cannot be trusted with."""
    logs, signs, doubtful = np.empty(len(points)), np.empty(len(points)), np.empty(len(points), bool)
    with np.errstate(all="ignore"):
        for rows, columns in batches(size, counts, points):
            evaluator = _CountEvaluator(columns)
            values = evaluator(node)
            logs[rows], signs[rows], doubtful[rows] = values.log, values.sign, evaluator.doubtful
    return logs, signs, doubtful | ~(logs < np.inf) | np.isnan(signs)


class _CountEvaluator(FloatEvaluator):
    """The evaluator in floats at whole numbers. It marks as `doubtful` each point where rounding may decide a jump."""

    def __init__(self, points: Mapping[Symbol, Array]) -> None:
        super().__init__(points, {})
        self.doubtful: Any = False
        self._multiples: dict[Node, tuple[Any, int] | None] = {}

    def special(self, node: nodes.Special) -> Values:
        if not node.call.whole:
            return super().special(node)
        if exact := self._multiple(node):
            return Plain(exact[0])
        argument = self(node.arguments[0]).plain
        self.doubtful |= ~(np.abs(argument - np.round(argument)) > _NEAR_A_JUMP * (1 + np.abs(argument)))
        return Plain(np.floor(argument))

    def sum(self, node: nodes.Sum) -> Values:
        exact = self._multiple(node)
        return Plain(exact[0] / exact[1]) if exact else super().sum(node)

    def either(self, node: nodes.Cases) -> Values:
        test = node.test
        if not (node.is_continuous or self._multiple(test)):
            parts = [(c, self(term)) for c, term in test.terms] if isinstance(test, nodes.Sum) else []
            size = sum(np.abs(constant_in_floats(c).plain * term.plain) for c, term in parts) if parts else 1
            self.doubtful |= ~(np.abs(self(test).plain) > _NEAR_A_JUMP * size) & (np.abs(self(test).plain) != np.inf)
        return super().either(node)

    def _multiple(self, node: Node) -> tuple[Any, int] | None:
        """Whole numerators and their denominator, if the node is a polynomial whose floats cannot have rounded."""
        if node not in self._multiples:
            found = self._numerators(node)
            is_exact = found and max(np.max(np.abs(found[0])), found[1]) < LARGEST_WHOLE
            self._multiples[node] = found if is_exact else None
        return self._multiples[node]

    def _numerators(self, node: Node) -> tuple[Any, int] | None:
        if isinstance(node, nodes.Coordinate):
            return self(node).plain, 1
        if isinstance(node, nodes.Constant) and isinstance(node.value, RATIONAL) and bit_size(node.value) < FLOAT_BITS:
            return np.float64(int(node.value.numerator)), int(node.value.denominator)
        if isinstance(node, nodes.Special) and node.call.whole and (inner := self._multiple(node.arguments[0])):
            return inner[0] // inner[1], 1
        if isinstance(node, nodes.Product) and all(n in range(1, _MOST_DEGREE) for _, n in node.powers):
            parts = [self._multiple(base) for base, n in node.powers for _ in range(int(n))]
            if len(known := [part for part in parts if part]) == len(parts):
                return reduce(np.multiply, (top for top, _ in known)), prod(bottom for _, bottom in known)
        if isinstance(node, nodes.Sum):
            parts = [self._multiple(nodes.Product([(c, 1), (term, 1)])) for c, term in node.terms]
            parts.append(self._multiple(node.start))
            if len(known := [part for part in parts if part]) == len(parts):
                common = lcm(*(bottom for _, bottom in known))
                tops = [top * (common // bottom) for top, bottom in known] if common < LARGEST_WHOLE else [np.inf]
                return (sum(tops), common) if np.max(sum(map(np.abs, tops))) < LARGEST_WHOLE else None
        return None
