"""The interface of a univariate distribution: its quantiles, credible intervals, density and entropy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from exactbayes.algebra.scalars import Scalar, divide, symbols_of
from exactbayes.algebra.signs import UnresolvedError, is_nonnegative, is_positive
from exactbayes.errors import ExactBayesError, LimitError, NoAnswerError, UndecidedError

SCREENING_BITS = 32
"""Balls of this precision settle nearly every comparison of probabilities. Only near ties cost exact work."""


class Distribution(ABC):
    """The distribution of one numeric quantity, which its errors call by `name`.

    Probabilities lie between 0 and 1, which the caller checks.
    """

    name: str
    curve_points = 41
    """At how many places its density is worth finding for a table."""

    @abstractmethod
    def quantile(self, q: Scalar) -> Scalar:
        """The least x whose CDF reaches q. For q = 0 it is the lower end of the support."""

    def interval(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        """The interval that leaves equal tails on its two sides."""
        return self.quantile(divide(1 - mass, 2)), self.quantile(divide(1 + mass, 2))

    @abstractmethod
    def hdi(self, mass: Scalar) -> tuple[Scalar, Scalar]:
        """The shortest interval that holds `mass`, and the lowest of equals."""

    def cdf(self, x: Scalar) -> Scalar:
        """P(X <= x), as a number that can settle a tie which balls leave open."""
        raise UnresolvedError

    def heights(self, places: Sequence[float]) -> list[float]:
        """The density at some places, or of a count the mass, to the few digits that a picture needs."""
        raise LimitError("this distribution has no density")

    def entropy(self) -> Scalar:
        """The entropy in bits. That of a density is its differential entropy."""
        raise LimitError(f"the entropy of `{self.name}` needs its density, which has no formula")

    def _no_end(self, q: Scalar, *, is_infinite: bool) -> ExactBayesError:
        """The error for the quantile at 0 or 1, where that end of the support is infinite or is not known."""
        cure = "ask for a probability strictly between 0 and 100%"
        if is_infinite:
            return NoAnswerError(f"`{self.name}` has no {'greatest' if q == 1 else 'least'} value", cure=cure)
        return LimitError(f"the ends of the support of `{self.name}` have no closed form", cure=cure)


def reaches(value: Scalar, level: Scalar) -> bool:
    """Whether `value >= level`, which must be proved, and must not depend on what the symbols stand for."""
    gap = value - level
    if is_nonnegative(gap):
        return True
    if is_positive(-gap):
        return False
    raise UndecidedError if symbols_of(gap) else UnresolvedError
