"""What a search keeps. A traversal asks a collector for a query's `limit`, and `offer`s it rows.

A collector serves one batch of queries, numbered from 0. A traversal must offer every stored row that is
not beyond the limit, each once, and may offer others.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.native.jit import method
from nearkin.search.arrays import MOST_ROWS
from nearkin.search.copies import Copies
from nearkin.search.ranking import LANES, NO_ROW, comes_before, insert_sorted, sift_down

# Up to here, shifting a whole sorted list with vectors beats the branches of a heap.
LONGEST_LIST = 16 * LANES


@method
def begin(collector: Any, query: int) -> None: ...


@method
def limit(collector: Any, query: int) -> Any: ...


@method
def offer(collector: Any, query: int, distance: float, row: int, copies: Copies) -> None: ...


@method
def wanted(collector: Any) -> Any:
    """A row that this many others are nearer than need not be offered."""


class Nearest(NamedTuple):
    """The k nearest rows, for a small k: a sorted list for each query."""

    distances: np.ndarray  # [query, place], with k rounded up to whole vectors
    rows: np.ndarray
    k: int

    def begin(self, query: int) -> None:
        for place in range(self.rows.shape[1]):
            self.distances[np.uint64(query), place] = np.inf
            self.rows[np.uint64(query), place] = NO_ROW

    def limit(self, query: int) -> float:
        return self.distances[np.uint64(query), np.uint64(self.k - 1)]

    def wanted(self) -> int:
        return self.k

    def offer(self, query: int, distance: float, row: int, copies: Copies) -> None:
        while True:
            insert_sorted(self.distances, self.rows, query, distance, row)
            row = copies.following[row] if len(copies.following) else -1
            if row < 0 or not comes_before(distance, row, limit(self, query), self.rows[query, self.k - 1]):
                return


class ManyNearest(Nearest):
    """The k nearest rows, for a large k: a heap for each query, left unsorted."""

    def limit(self, query: int) -> float:
        return self.distances[query, 0]

    def offer(self, query: int, distance: float, row: int, copies: Copies) -> None:
        distances, rows, top = self.distances[query], self.rows[query], np.int64(0)
        while row >= 0 and comes_before(distance, row, distances[top], rows[top]):
            sift_down(distances, rows, top, self.k, top, distance, np.int64(row))
            row = copies.following[row] if len(copies.following) else -1


def nearest_collector(queries: int, k: int) -> Nearest:
    kind, shape = (Nearest, (queries, k + -k % LANES)) if k <= LONGEST_LIST else (ManyNearest, (queries, k))
    return kind(np.empty(shape), np.empty(shape, np.int64), k)


class Count(NamedTuple):
    """How many rows are within each query's radius."""

    radii: np.ndarray
    counts: np.ndarray

    def begin(self, query: int) -> None:
        self.counts[query] = 0

    def limit(self, query: int) -> float:
        return self.radii[query]

    def wanted(self) -> int:
        return MOST_ROWS

    def offer(self, query: int, distance: float, row: int, copies: Copies) -> None:
        if distance <= self.radii[query]:
            self.counts[query] += copies.counts[row] if len(copies.counts) else 1


class Within(NamedTuple):
    """The rows within each query's radius, in the order met. Those that do not fit are still counted."""

    radii: np.ndarray
    counts: np.ndarray
    total: np.ndarray  # one number: the sum of the counts
    queries: np.ndarray
    distances: np.ndarray
    rows: np.ndarray

    @classmethod
    def with_room(cls, radii: np.ndarray, room: int) -> "Within":
        hits = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32)
        return cls(radii, np.zeros(len(radii), np.int64), np.zeros(1, np.int64), *hits)

    def begin(self, query: int) -> None:
        self.counts[query] = 0

    def limit(self, query: int) -> float:
        return self.radii[query]

    def wanted(self) -> int:
        return MOST_ROWS

    def offer(self, query: int, distance: float, row: int, copies: Copies) -> None:
        while row >= 0 and distance <= self.radii[query]:
            place = self.total[0]
            if place < len(self.rows):
                self.queries[place], self.distances[place], self.rows[place] = query, distance, row
            self.total[0] += 1
            self.counts[query] += 1
            row = copies.following[row] if len(copies.following) else -1
