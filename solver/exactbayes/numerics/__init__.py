"""What is left after every closed-form step: integrals, sums, roots and maxima as balls.

In one dimension the balls are proved. In more they are estimated, and no tighter than the estimate supports.
"""

from exactbayes.numerics.integrals import integral

__all__ = ["integral"]
