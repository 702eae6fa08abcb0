"""Many tasks as one layer of a graph. `delayed` makes a layer of each, which is slow for thousands."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph


class Layer:
    def __init__(self) -> None:
        self._tasks: dict[Any, Any] = {}
        self._inputs: list[Any] = []

    def use(self, value: Any) -> Any:
        """What stands for `value` among a task's arguments."""
        if not isinstance(value, Delayed):
            return value
        self._inputs.append(value)
        return value.key

    def add(self, function: Callable[..., Any], *arguments: Any) -> str:
        """Returns the task's key, which stands for its result."""
        key = f"{function.__name__}-{uuid4()}"
        self._tasks[key] = (function, *arguments)
        return key

    def result(self, key: str) -> Delayed:
        return Delayed(key, HighLevelGraph.from_collections(key, self._tasks, self._inputs))
