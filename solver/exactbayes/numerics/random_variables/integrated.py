"""A random variable whose density is a kernel of no named family.

The proved quadrature covers its range with panels, so that no mass is missed. Within those the CDF is a Gauss rule in
floats, and the amounts by which it differs from their proved masses are its error.
"""

from functools import cache
from math import ceil, inf, log
from typing import NamedTuple

import numpy as np
from flint import arb

from exactbayes.algebra.atoms import Symbol
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.scalars import enclose
from exactbayes.numerics.evaluators.floats import FLOAT_BITS
from exactbayes.numerics.evaluators.vectorised import logs_and_signs
from exactbayes.numerics.quadrature.adaptive import DivergenceError
from exactbayes.numerics.quadrature.univariate import Univariate
from exactbayes.numerics.random_variables.convolutions import Errors, Powers, RandomVariable
from exactbayes.numerics.random_variables.log_odds import Fineness, Floats, Tails, UnresolvedTableError, gauss_rule

_LEAST_BITS = 56
_CELLS_PER_PANEL = 8
_MOST_NOISE = 1e-9


class _Cells(NamedTuple):
    """Intervals in order, with the mass before and after each, and the logarithm of the kernel's total."""

    starts: Floats
    stops: Floats
    before: Floats
    after: Floats
    log_total: float
    errors: Errors


class Integrated(RandomVariable):
    """The variable of a kernel. No moment is known to be finite unless its range is."""

    def __init__(self, kernel: Kernel, symbol: Symbol) -> None:
        self._line, self._symbol = Univariate([kernel], symbol), symbol
        if not (pieces := self._line.pieces) or not self._line.program.smooth:
            raise UnresolvedTableError
        low = -inf if pieces[0].low is None else float(enclose(pieces[0].low, FLOAT_BITS))
        high = inf if pieces[-1].high is None else float(enclose(pieces[-1].high, FLOAT_BITS))
        super().__init__([low, high], Powers())
        self._cells = cache(self._cells_at)

    def errors(self, fineness: Fineness) -> Errors:
        return self._cells(fineness).errors

    def tails(self, x: Floats, fineness: Fineness) -> Tails:
        starts, stops, before, after, log_total, _ = self._cells(fineness)
        cells = np.searchsorted(starts[1:], x)
        x = np.clip(x, starts[cells], stops[cells])
        below, above = self._masses(np.array([starts[cells], x]), np.array([x, stops[cells]]), log_total, fineness)
        return before[cells] + below, after[cells] + above

    def _cells_at(self, fineness: Fineness) -> _Cells:
        try:
            integrals = self._line.panel_integrals(max(_LEAST_BITS, ceil(fineness.depth / log(2))))
        except DivergenceError:
            raise UnresolvedTableError from None  # Elimination will say which posterior is improper.
        total = sum((each.ball for each in integrals), arb(0))
        finite = [(panel, ends, ball / total) for panel, ball in integrals if (ends := panel.ends)]
        if not finite or not total.is_finite() or total.contains(0):
            raise UnresolvedTableError
        limits = np.array([[float(panel.piece.place(end)) for end in ends] for panel, ends, _ in finite])
        edges = np.linspace(limits[:, 0], limits[:, 1], _CELLS_PER_PANEL + 1, axis=1)
        starts, stops, log_total = edges[:, :-1].ravel(), edges[:, 1:].ravel(), float(abs(total).log())
        masses = self._masses(starts, stops, log_total, fineness)
        proved = np.array([float(share) for _, _, share in finite])
        gaps = abs(masses.reshape(len(finite), -1).sum(axis=1) - proved)
        noise = np.minimum(gaps, _MOST_NOISE * abs(proved))
        unsure = (each.ball.rad() if each.panel.ends else each.ball.abs_upper() for each in integrals)
        lost = (gaps - noise).sum() + float(sum(unsure, arb(0)) / abs(total))
        before, after = np.cumsum([0, *masses[:-1]]), np.cumsum([0, *masses[:0:-1]])[::-1]
        return _Cells(starts, stops, before, after, log_total, Errors(noise.sum(), lost))

    def _masses(self, starts: Floats, stops: Floats, log_total: float, fineness: Fineness) -> Floats:
        places, shares = gauss_rule(fineness.order)
        nodes = starts[..., None] + (stops - starts)[..., None] * places
        program = self._line.program
        logs, _ = logs_and_signs(program.root, program.size, [self._symbol], nodes.reshape(-1, 1), {})
        # A density may have no value at an end of its range.
        heights = np.nan_to_num(np.exp(logs - log_total), posinf=0).reshape(nodes.shape)
        masses: Floats = (stops - starts) * (heights @ shares)
        return masses
