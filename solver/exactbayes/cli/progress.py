"""A line on the terminal that tells how far a long run has come."""

import sys
from collections.abc import Iterable, Iterator, Sized
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 2.0
_REFRESH_SECONDS = 0.2
_ERASE_LINE = "\x1b[K"


def progress(items: Iterable[Item], unit: str, total: int | None = None) -> Iterator[Item]:
    """The items, counted in `unit` (a plural) on standard error once the run is long, if that is a terminal."""
    if not sys.stderr.isatty():
        return iter(items)
    return _counted(items, unit, len(items) if total is None and isinstance(items, Sized) else total)


def _counted(items: Iterable[Item], unit: str, total: int | None) -> Iterator[Item]:
    start = monotonic()
    due, shown = start + _QUIET_SECONDS, False
    try:
        for done, item in enumerate(items, 1):
            if (now := monotonic()) >= due:
                due, shown = now + _REFRESH_SECONDS, True
                _show(_status(done, total, unit, now - start))
            yield item
    finally:
        if shown:
            _show("")


def _status(done: int, total: int | None, unit: str, seconds: float) -> str:
    if total is None:
        return f"{done:,} {unit} in {seconds:.0f} s"
    return f"{done:,} of {total:,} {unit}, about {seconds * (total - done) / done:.0f} s left"


def _show(text: str) -> None:
    # The cursor goes back to the margin, so that an error message starts there.
    print(f"{_ERASE_LINE}{text}\r", end="", file=sys.stderr, flush=True)
