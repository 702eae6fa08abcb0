"""An index that is built only once its queries can repay it. Until then, a simpler one answers them."""

import math
import os
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from nearkin.search.index import Index

Builder = Callable[[int | None], Index]  # it takes `n_jobs`


class DeferredIndex(Index):
    """Both indexes give the same answers, so only the time shows which is in use.

    The second is built when the time that the first has wasted, with the batch in hand, would pay for it. So
    whatever queries come, they take at most about twice as long as under the better choice.
    """

    def __init__(self, first: Index, build: Builder, waste: Callable[[float], float], price: float) -> None:
        """`waste` is how much longer the first index takes over a batch of so many queries.

        It is in the units of `price`, which is the time that `build` takes.
        """
        self.current, self._waste, self._unpaid = first, waste, price
        self._build: Builder | None = build
        self._locks: dict[int, Lock] = {}  # one for each process, as a fork may copy one that is held
        self.size, self.width, self.takes_sparse_queries = first.size, first.width, first.takes_sparse_queries

    @property
    def algorithm(self) -> str:  # type: ignore[override]
        return self.current.algorithm

    def _ready_for(self, queries: float, k: int, n_jobs: int | None) -> Index:
        if self._build is not None and (queries == math.inf or self._pay(queries)):
            with self._locks.setdefault(os.getpid(), Lock()):
                if self._build is not None:
                    self.current, self._build = self._build(n_jobs), None
        return self.current._ready_for(queries, k, n_jobs)

    def _pay(self, queries: float) -> bool:
        """Set a batch's waste against the price, and tell whether all of it is now paid."""
        self._unpaid -= self._waste(queries)
        return self._unpaid < 0

    def rows(self) -> Any:
        return self.current.rows()

    def _own_points(self) -> Any:
        return self.current._own_points()

    def _checked(self, queries: Any) -> Any:
        return self.current._checked(queries)

    def _batch(self, points: Any) -> Any:
        return self.current._batch(points)

    def _own_distances(self, batch: Any, rows: np.ndarray) -> Any:
        return self.current._own_distances(batch, rows)

    def _search(self, points: Any, collector: Any, stop: np.ndarray) -> Any:
        raise AssertionError("searches go to the index that `_ready_for` returns")
