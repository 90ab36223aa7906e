"""The distribution of one quantity, with its quantiles and intervals, and the peaks of a joint distribution."""

from typing import TYPE_CHECKING

from exactbayes.distributions.base import Distribution
from exactbayes.distributions.tabular import Tabular
from exactbayes.lazy import on_first_use

if TYPE_CHECKING:
    from exactbayes.distributions.continuous import Continuous
    from exactbayes.distributions.formula import DensityFormula
    from exactbayes.distributions.highest import Peaks, peaks

__getattr__ = on_first_use(
    __name__, Continuous="continuous", DensityFormula="formula", Peaks="highest", peaks="highest"
)
__all__ = ["Continuous", "DensityFormula", "Distribution", "Peaks", "Tabular", "peaks"]
