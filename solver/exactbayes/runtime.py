"""How work is run: the user's settings, the lock around the solver, executors and lazy imports."""

import gc
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from threading import RLock
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from exactbayes import limits
from exactbayes.errors import InputError, LimitError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future


def optional_library(module: str) -> Any:
    """A module of a library that the package does not require, or an error that says what to install."""
    library = module.partition(".")[0]
    if not find_spec(library):
        raise InputError(f"this needs {library}, which is not installed", cure=f"pip install {library}")
    return import_module(module)


def on_first_use(package: str, **modules: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package. `modules` maps each name to the module, inside it, that defines that name."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        found = getattr(import_module(f"{package}.{modules[name]}"), name)
        setattr(sys.modules[package], name, found)
        return found

    return find


@dataclass(frozen=True)
class Settings:
    """The user's options. `arithmetic` is "auto" for exact answers wherever their predicted cost is reasonable.

    A `timeout` of None is the default, which spares work whose time was predicted.
    """

    digits: int = 6
    arithmetic: Literal["auto", "exact", "numeric"] = "auto"
    max_memory: int = limits.MEMORY_BYTES
    executor: "Executor | None" = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        require_timeout(self.timeout)
        if self.digits < 1:
            raise InputError(f"an answer cannot have {self.digits} digits", cure="ask for 1 or more")
        if self.digits > limits.DIGITS:
            raise LimitError(f"at most {limits.DIGITS:,} digits can be asked for", cure="the exact value has them all")


def require_timeout(timeout: float | None) -> None:
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise InputError(f"a timeout cannot be {timeout!r}", cure="give seconds above 0, or `math.inf` for no limit")


_SET_PARENT_DEATH_SIGNAL = 1


def end_with_parent(parent: int) -> None:
    """Have Linux end this process when its parent ends, even inside a call of FLINT."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)


ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


class _SolverLock:
    """The lock around the solver. Threads take turns, since FLINT has one precision for the whole process.

    The cycle collector runs seldom: a large model is millions of small objects that all stay alive, and at its usual
    pace it would spend more time going over them than the solver spends making them.
    """

    def __init__(self) -> None:
        self._lock = RLock()
        self._thresholds: list[tuple[int, ...]] = []

    def __enter__(self) -> None:
        self._lock.acquire()
        usual = gc.get_threshold()
        self._thresholds.append(usual)
        gc.set_threshold(usual[0] and max(usual[0], ALLOCATIONS_BETWEEN_COLLECTIONS))

    def __exit__(self, *_: object) -> None:
        gc.set_threshold(self._thresholds.pop()[0])
        self._lock.release()


SOLVING = _SolverLock()


Result = TypeVar("Result")

IN_FLIGHT = 64
"""The most calls that are with an executor at one time."""


def in_order(executor: "Executor", work: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
    """The result of each call. Unlike `Executor.map`, this does not submit them all at once."""
    running: deque[Future[Result]] = deque()
    try:
        for arguments in calls:
            running.append(executor.submit(work, *arguments))
            if len(running) == IN_FLIGHT:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
