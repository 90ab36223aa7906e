"""Integrals, sums, roots and maxima that have no closed form, as balls.

In one dimension the balls are proved. In more they are estimated, and no tighter than the estimate supports.

- `evaluators` compile a product of kernels, and evaluate it at a point, over an interval, in a tail or on arrays.
- `pieces` cuts the range of one variable where a formula changes, and `components` separates independent variables.
- `free_coordinates` maps all real numbers into a range.
- `concavity` proves that a product has one peak.
- `roots` and `newton` are the searches that the rest share, and `budgets` bounds the work.
- `root_isolation` finds every root of a formula.
- `quadrature` integrates and sums. Its entry is `integral`.
- `curves` gives the CDF, density and quantiles of one variable, and `node_curves` reads them from shared nodes.
- `optimise` finds maxima and highest density intervals.
- `random_variables` tabulates formulas of independent variables.
"""

from typing import TYPE_CHECKING

from exactbayes.runtime import on_first_use

if TYPE_CHECKING:
    from exactbayes.numerics.quadrature.methods import integral

__getattr__ = on_first_use(__name__, integral="quadrature.methods")
__all__ = ["integral"]
