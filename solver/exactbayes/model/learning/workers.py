"""The executor for the independent pieces of a long fit, and the report of its progress."""

from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from exactbayes.runtime import in_order
from exactbayes.timeouts import Task, bounded

if TYPE_CHECKING:
    from concurrent.futures import Executor

Result = TypeVar("Result")

_LEARNING = Task("learning from the data", "use fewer columns, states or parents")


def _unwatched(items: Iterable[Any], unit: str) -> Iterable[Any]:
    return items


class Workers(NamedTuple):
    """An executor, if there is one. `watch` passes some items through, and may count them in a unit."""

    executor: "Executor | None" = None
    watch: Callable[[Iterable[Any], str], Iterable[Any]] = _unwatched

    def map(self, work: Callable[..., Result], calls: Sequence[tuple[Any, ...]], unit: str) -> list[Result]:
        """The result of each call. The timeout holds for each one, since their number is bounded."""
        found = in_order(self.executor, work, calls) if self.executor and len(calls) > 1 else starmap(work, calls)
        return [bounded(_LEARNING, None, found.__next__) for _ in self.watch(calls, unit)]


ALONE = Workers()
