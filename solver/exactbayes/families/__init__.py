"""The families of distributions, each stated once, as data."""

from exactbayes.families.catalogue import FAMILIES
from exactbayes.families.family import Family, as_kernel

__all__ = ["FAMILIES", "Family", "as_kernel"]
