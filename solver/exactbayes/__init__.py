"""Exact fractions and symbolic posteriors for Bayesian problems stated in YAML, with the working."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactbayes.errors import ExactBayesError, ImpossibleError, InputError, LimitError, NoAnswerError

if TYPE_CHECKING:
    from exactbayes.answer import Answer, Answers
    from exactbayes.problem import Case, Problem, load, loads

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Answers",
    "Case",
    "ExactBayesError",
    "ImpossibleError",
    "InputError",
    "LimitError",
    "NoAnswerError",
    "Problem",
    "load",
    "loads",
]


def __getattr__(name: str) -> Any:
    # Commands such as `examples`, and worker processes, start without the solver's imports.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.problem"), name)
