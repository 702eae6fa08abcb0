"""A scan in panels: runs of rows that stay in the first-level cache while a batch of queries passes over."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Value, emitted
from nearkin.native.jit import keyed_kernel
from nearkin.native.vectors import is_set
from nearkin.search.arrays import scattered, scattered_runs
from nearkin.search.collectors import begin, finish

PANEL_BYTES = 2**15

_LEAST_STRETCHES = 128


class Panels(NamedTuple):
    cuts: np.ndarray
    order: np.ndarray  # in their own, sorted rows would each be nearer than the last, and all be offered

    @classmethod
    def of(cls, count: int, size: int, in_turn: int = 1) -> "Panels":
        """Panels of a size. Up to so many come `in_turn`, which is how memory is read the quickest."""
        if count <= size:
            return cls(np.array((0, count), np.int32), _ONLY_ONE)
        cuts = np.append(np.arange(0, count, size), count).astype(np.int32)
        in_turn = max(1, min(in_turn, len(cuts) // _LEAST_STRETCHES))
        return cls(cuts, scattered_runs(len(cuts) - 1, in_turn))

    def scan(
        self, kind: object, stored: Any, points: Any, count: int, collector: Any, stop: np.ndarray
    ) -> None:
        """Search for `count` queries. `kind` fixes the types of `stored` and `points`.

        `stored` is a named tuple whose method `search(start, stop, points, collector, query)` emits the offer
        of one panel's rows.
        """
        _scan((type(stored), kind, type(collector)), self, stored, points, count, collector, stop)


_ONLY_ONE = scattered(1)


@keyed_kernel
def _scan(panels: Panels, stored: Any, points: Any, count: int, collector: Any, stop: Any) -> None:
    for query in range(count):
        begin(collector, query)
    for panel in panels.order:
        for query in range(0 if is_set(stop) else count):
            _search_panel(stored, panels.cuts[panel], panels.cuts[panel + 1], points, collector, query)
    for query in range(count):
        finish(collector, query)


@emitted(types.none)
def _search_panel(stored: Any, start: Value, stop: Value, points: Any, collector: Any, query: Value) -> None:
    stored.search(start.to(np.int64), stop.to(np.int64), points, collector, query)
