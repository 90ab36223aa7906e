"""The distribution of one quantity, with its quantiles and intervals, and the peaks of a joint distribution."""

from exactbayes.distributions.base import Distribution
from exactbayes.distributions.tabular import Tabular

__all__ = ["Distribution", "Tabular"]
