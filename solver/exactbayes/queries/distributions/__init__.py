"""The posterior distribution of one quantity, and the MAP estimate of several.

A `Distribution` is a table (`finite_distribution`), or else is searched through a `Curve`, which gives its CDF and its
density as balls (`curve_distribution`). The curve comes from whatever the engine left: a product of kernels
(`kernel_distribution`), single probabilities (`count_distribution`), a formula of arms (`arm_distribution`), thousands
of hypotheses (`mixture_distribution`) or weighted nodes (`node_distribution`).

A `KernelDistribution` splits its factors into point masses and a density (`summands`), takes expectations under them
(`measure`), and tries `closed_forms` before the searches of `numerics`. `density_formula` writes it for people.
`map_estimate` finds joint modes, and `kinked_modes` those of many Laplace data.
"""

from typing import TYPE_CHECKING

from exactbayes.queries.distributions.distribution import Distribution
from exactbayes.queries.distributions.finite_distribution import FiniteDistribution
from exactbayes.runtime import on_first_use

if TYPE_CHECKING:
    from exactbayes.queries.distributions.kernel_distribution import KernelDistribution
    from exactbayes.queries.distributions.kinked_modes import estimate_over_data
    from exactbayes.queries.distributions.map_estimate import estimate_map, require_points

__getattr__ = on_first_use(
    __name__,
    KernelDistribution="kernel_distribution",
    estimate_map="map_estimate",
    estimate_over_data="kinked_modes",
    require_points="map_estimate",
)
__all__ = [
    "Distribution",
    "FiniteDistribution",
    "KernelDistribution",
    "estimate_map",
    "estimate_over_data",
    "require_points",
]
