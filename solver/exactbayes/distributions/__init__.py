"""The distribution of one quantity, with its quantiles and intervals, and the peaks of a joint distribution."""

from exactbayes.distributions.base import Distribution
from exactbayes.distributions.continuous import Continuous
from exactbayes.distributions.formula import DensityFormula
from exactbayes.distributions.peaks import Peaks, peaks
from exactbayes.distributions.tabular import Tabular

__all__ = ["Continuous", "DensityFormula", "Distribution", "Peaks", "Tabular", "peaks"]
