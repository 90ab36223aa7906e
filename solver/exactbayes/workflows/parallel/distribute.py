"""An ordered map of a job over pieces of work, in this process or on any `concurrent.futures` executor."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, islice, tee
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from exactbayes.errors import ExactBayesError
from exactbayes.runtime import SOLVING, Settings, in_order
from exactbayes.timeouts import LOADING, PRINTING, TimeLimitError, bounded
from exactbayes.workflows.parallel.pickling import packed
from exactbayes.workflows.statement import Statement

if TYPE_CHECKING:
    from concurrent.futures import Executor

Piece = TypeVar("Piece")
Result = TypeVar("Result")
Job: TypeAlias = Callable[[Statement, Settings], Callable[[Piece], Result]]
"""Makes the function that does one piece. It must pickle."""


def results(
    job: Job[Piece, Result], pieces: Iterable[Piece], statement: Statement, settings: Settings
) -> Iterator[Result]:
    """The result of each piece, in order. A lone piece is done here, so that its slices have the executor."""
    pieces = iter(pieces)
    first = list(islice(pieces, 2))
    pieces = chain(first, pieces)
    if settings.executor is None or len(first) < 2:
        return map(partial(_done_here, job(statement, settings)), pieces)
    return _done_on_executor(job, pieces, statement, replace(settings, executor=None), settings.executor)


def _done_here(work: Callable[[Piece], Result], piece: Piece) -> Result:
    with SOLVING:
        return work(piece)


def _done_on_executor(
    job: Job[Piece, Result], pieces: Iterator[Piece], statement: Statement, settings: Settings, executor: "Executor"
) -> Iterator[Result]:
    order = pickle.dumps(_WorkOrder(job, settings, pickle.dumps(statement)))
    kept, sent = tee(pieces)
    found = in_order(executor, _done_by_worker, ((order, pickle.dumps(piece)) for piece in sent))
    for data, piece in zip(found, kept, strict=True):
        # A piece that failed is done again here, so that its error points into the user's own files.
        yield _done_here(job(statement, settings), piece) if data is None else pickle.loads(data)


class _WorkOrder(NamedTuple):
    """All that a worker needs. The statement stays pickled until its loading can be timed."""

    job: Job[Any, Any]
    settings: Settings
    statement: bytes


def _done_by_worker(order: bytes, piece: bytes) -> bytes | None:
    """The packed result of a piece, or None if it has an error. One that ran out of time is not worth doing again."""
    with SOLVING:
        try:
            work, timeout = _unpacked(order)
            return bounded(PRINTING, timeout, packed, work(pickle.loads(piece)))
        except TimeLimitError:
            raise
        except ExactBayesError:
            return None


@lru_cache(maxsize=1)
def _unpacked(data: bytes) -> tuple[Callable[[Any], Any], float | None]:
    """The function that does a piece, and the timeout."""
    order: _WorkOrder = pickle.loads(data)
    statement = bounded(LOADING, order.settings.timeout, pickle.loads, order.statement)
    return order.job(statement, order.settings), order.settings.timeout
