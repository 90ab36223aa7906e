"""The state of the process while anything is worked out."""

import gc
from threading import RLock

ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000


class _Solving:
    """Threads take turns, since FLINT has one precision for the whole process.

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


SOLVING = _Solving()
