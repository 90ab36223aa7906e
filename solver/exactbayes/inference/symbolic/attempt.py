"""One attempt to eliminate a variable in closed form: how hard it may try, and which rules it has used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from typing import TypeAlias

from exactbayes.algebra.atoms import Assumption, Symbol
from exactbayes.algebra.bounds import inequalities_of
from exactbayes.algebra.elementary import UndefinedError
from exactbayes.algebra.equations import NoClosedFormError
from exactbayes.algebra.kernel import Kernel
from exactbayes.algebra.rational_function import FormulaTooLongError
from exactbayes.runtime import Settings


class Effort(IntEnum):
    """The tiers of rules. Each is tried on every variable before the next, which leaves harder formulas."""

    WHOLE = 0
    """A variable's own definition, or a kernel over its whole support."""
    LINEAR = 1
    """A linear equation that is solved for the variable."""
    PARTIAL = 2
    """Part of a support, in elementary functions."""
    INVERSE = 3
    """Any other equation that is solved for the variable."""
    SPECIAL = 4
    """Part of a support, in special functions."""


class Rule(Enum):
    """A way to eliminate a variable. Its value is how the worked steps name it."""

    DEFINITION = "its definition"
    STATES = "a sum over its states"
    ONE_VALUE = "the one value that it can have"
    FEW_VALUES = "a sum of its few values"
    CHANGE_OF_VARIABLE = "a change of variable"
    POLYNOMIAL = "the integral of a polynomial"
    POWER = "the integral of a power"
    BETA = "the Beta integral"
    PARETO = "the Pareto integral"
    INCOMPLETE_BETA = "the incomplete Beta function"
    GAMMA = "the Gamma integral"
    INCOMPLETE_GAMMA = "the incomplete Gamma function"
    BY_PARTS = "integration by parts"
    EULER = "Euler's formula for sines and cosines"
    UNBOUNDED_EXPONENTIAL = "an exponential that grows without bound"
    GAUSSIAN = "the Gaussian integral"
    NORMAL_CDF = "the normal distribution function"
    STUDENT = "Student's integral"
    LOGISTIC = "the moments of the logistic distribution"
    PARTIAL_FRACTIONS = "partial fractions"
    EXPONENTIAL_SERIES = "the exponential series"
    BINOMIAL_SERIES = "the geometric or negative binomial series"
    BINOMIAL_THEOREM = "the binomial theorem"
    VANDERMONDE = "Vandermonde's identity"
    GAUSS_SUM = "a telescoping or Gauss sum"
    ZETA = "the zeta function"
    FLOOR_STEPS = "a sum over the steps of `floor`"
    FUBINI = "a swap of two integrals"
    LEIBNIZ = "a derivative under the integral sign"


class DeferredError(Exception):
    """A rule applies, but only at the effort `needed`."""

    def __init__(self, needed: Effort) -> None:
        super().__init__()
        self.needed = needed


NO_FORMULA = (NoClosedFormError, FormulaTooLongError, UndefinedError, ZeroDivisionError)
"""Why a rule may give no formula. One may be undefined just where its term is zero, which quadrature never looks at."""

EXACT = Settings(arithmetic="exact")
"""For callers that have no quadrature to fall back on."""


@dataclass(frozen=True)
class Attempt:
    """The elimination of `variable` with no more than `effort`. `rules` gathers the rules used, each once, in order."""

    variable: Symbol
    effort: Effort = Effort.SPECIAL
    rules: dict[Rule, None] = field(default_factory=dict)
    known: Sequence[Assumption] = ()
    """What is known of the other symbols."""
    may_rewrite: bool = True
    """False inside a change of variable, so that such changes never go round in circles."""
    settings: Settings = EXACT
    """Unless they ask for exact arithmetic, an integral that would be a very long fraction is left to quadrature."""

    def within(self, guard: Kernel) -> "Attempt":
        """The same attempt where a guard holds."""
        return replace(self, known=inequalities_of(guard.shared_bounds))

    def require(self, effort: Effort) -> None:
        if effort > self.effort:
            raise DeferredError(effort)

    def use(self, rule: Rule, effort: Effort = Effort.WHOLE) -> None:
        self.require(effort)
        self.rules[rule] = None


Eliminate: TypeAlias = Callable[[Kernel, Attempt], Kernel]
"""The rules as a whole, which a rewriting calls on what it has made."""
