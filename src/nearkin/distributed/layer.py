"""Many tasks as one layer of a graph. `delayed` makes a layer of each, which is slow for thousands."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import uuid4

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from distributed import get_client, stealing


class Layer:
    def __init__(self) -> None:
        self._name = str(uuid4())
        self._tasks: dict[Any, Any] = {}
        self._inputs: list[Any] = []

    def use(self, value: Any) -> Any:
        """What stands for `value` among a task's arguments."""
        if not isinstance(value, Delayed):
            return value
        self._inputs.append(value)
        return value.key

    def add(self, function: Callable[..., Any], *arguments: Any) -> tuple[str, int]:
        """Returns the task's key, which stands for its result.

        A layer's tasks form groups of their own. Dask hands a large group with few inputs to any worker.
        """
        key = (f"{_prefix(function)}-{self._name}", len(self._tasks))
        self._tasks[key] = (function, *arguments)
        return key

    def result(self, key: tuple[str, int]) -> Delayed:
        return Delayed(key, HighLevelGraph.from_collections(key[0], self._tasks, self._inputs), layer=key[0])


def keep_with_their_inputs(*functions: Callable[..., Any]) -> None:
    """Asks the cluster, if there is one, not to let an idle worker steal these functions' tasks."""
    with suppress(ValueError):  # there is no client
        get_client().run_on_scheduler(_exempt_from_stealing, set(map(_prefix, functions)))


def _exempt_from_stealing(prefixes: set[str]) -> None:
    # Naming a task's worker would do it too, but the task would then wait for ever if that worker died.
    stealing.fast_tasks.update(prefixes)


def _prefix(function: Callable[..., Any]) -> str:
    return f"nearkin_{function.__name__}"
