"""Work on any `concurrent.futures` executor, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

Result = TypeVar("Result")

IN_FLIGHT = 64
"""Enough pieces to keep workers busy, and few enough to keep in memory."""


def in_order(executor: Executor, work: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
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
