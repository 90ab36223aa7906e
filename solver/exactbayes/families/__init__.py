"""The families of distributions, each stated once, as data."""

from exactbayes.families.catalogue import FAMILIES
from exactbayes.families.family import OWN, Family, as_kernel, support

__all__ = ["FAMILIES", "OWN", "Family", "as_kernel", "support"]
