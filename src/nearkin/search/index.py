"""What every index answers. A subclass stores the rows and searches one batch for one collector."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from nearkin.errors import InputError
from nearkin.native.threads import Progress, each_stoppable, slices, thread_count
from nearkin.search.arrays import as_rows, refuse_wild_values
from nearkin.search.collectors import LONGEST_LIST, Count, Within, nearest_collector
from nearkin.search.copies import Copies, restore_copies
from nearkin.search.matches import Matches, gather, group_by_query, sort_matches
from nearkin.search.metrics import Minkowski, Norm
from nearkin.search.partition import nearby_order

# Takes a batch's points, their places among all the queries, and the flag that stops a kernel.
BatchTask = Callable[[np.ndarray, Any, np.ndarray], Any]

_NEVER_STOP = np.zeros(1, np.uint8)
_BATCH_CELLS = 2**16  # of results or queries: a batch stays in the cache
_MOMENT = 2**27  # cells that even a full scan compares in a fraction of a second


class Source(NamedTuple):
    """What an index is built from."""

    values: np.ndarray
    rows: np.ndarray  # those to store
    copies: Copies  # the others
    norm: Norm
    leaf_size: int
    threads: int


class Index(ABC):
    """Owns a copy of its rows, and never changes. Make one with `build_index`.

    Every query takes `n_jobs`, and a `progress` function that is told how many more queries are done.
    With `queries=None`, each row is searched for among the others.
    """

    algorithm: ClassVar[str]
    _smallest_batch: int
    _largest_batch: int
    _sorts_queries = False  # so that one after another, they find the rows that they need in the cache

    def __init__(self, source: Source) -> None:
        (self.size, self.width), self.dtype = source.values.shape, source.values.dtype
        self.norm, self.leaf_size, self._copies = source.norm, source.leaf_size, source.copies
        self._largest_value = largest_value(self.norm)
        self._build(source.values, source.rows.copy(), source.threads)
        slowness = 1 if self.norm.p == self.norm.power else 64  # type: ignore[attr-defined]
        self._few_queries = min(self._smallest_batch, _MOMENT // (source.values.size * slowness))

    @abstractmethod
    def _build(self, source: np.ndarray, rows: np.ndarray, threads: int) -> None:
        """Store `source[rows]`. `rows` is the index's to keep or reorder."""

    @abstractmethod
    def _unpack(self, target: np.ndarray) -> None:
        """Write each stored row to its place in `target`."""

    @abstractmethod
    def _search(self, points: np.ndarray, collector: Any, stop: np.ndarray) -> Any:
        """Run the kernel, and return its own count of the work done."""

    def __reduce__(self) -> tuple:
        """Layouts depend on the processor, so a pickle holds the rows and builds the index anew."""
        from nearkin.search.choice import build_index

        metric = Minkowski(self.norm.p, self.norm.weights, self.norm.caps)
        return build_index, (self.rows(), metric, self.algorithm, self.leaf_size)

    def rows(self) -> np.ndarray:
        """A copy of the rows, in their first order."""
        rows = np.empty((self.size, self.width), self.dtype)
        self._unpack(rows)
        if len(self._copies.counts):
            restore_copies(rows, self._copies)
        return rows

    def nearest(
        self, queries: ArrayLike | None, k: int, n_jobs: int | None = None, progress: Progress | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distances and rows of each query's k nearest, ordered by distance, then by row."""
        own = queries is None
        self._check_k(k, own)
        points = self._points(queries, n_jobs)
        if len(points) <= self._few_queries and not own and progress is None:
            found = self._nearest(np.array(points, np.float64, order="C"), int(k), _NEVER_STOP)
            return np.ascontiguousarray(found[0]), np.ascontiguousarray(found[1])
        distances, rows = np.empty((len(points), k)), np.empty((len(points), k), np.int64)

        def search(batch: np.ndarray, places: np.ndarray, stop: np.ndarray) -> None:
            found = self._nearest(batch, int(k) + own, stop)
            distances[places], rows[places] = _without(places, *found) if own else found

        self._in_batches(points, search, k, n_jobs, progress)
        return distances, rows

    def nearest_with_ties(
        self, queries: ArrayLike | None, k: int, n_jobs: int | None = None, progress: Progress | None = None
    ) -> Matches:
        """Each query's k nearest, and every other row that is as near as the k-th."""
        own = queries is None
        self._check_k(k, own)
        wanted, usual = int(k) + own, [float(k)]

        def search(batch: np.ndarray, places: np.ndarray, stop: np.ndarray) -> Matches:
            # One more neighbour shows whether the k-th is tied. Only those queries need a second search.
            distances, rows = self._nearest(batch, min(wanted + 1, self.size), stop)
            tied = (distances[:, wanted:] == distances[:, wanted - 1 : wanted]).any(axis=1)
            plain = Matches.of_table(distances[~tied, :wanted], rows[~tied, :wanted])
            parts = [(np.flatnonzero(~tied), plain)]
            if tied.any():
                parts.append(
                    (np.flatnonzero(tied), self._within(batch[tied], distances[tied, wanted], stop, usual))
                )
            found = gather(parts, len(batch))
            return found.without(places) if own else found

        points = self._points(queries, n_jobs)
        return gather(self._in_batches(points, search, k, n_jobs, progress), len(points))

    def within(
        self,
        queries: ArrayLike | None,
        radius: ArrayLike,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """The rows at most `radius` from each query. There may be one radius for each."""
        points = self._points(queries, n_jobs)
        radii, usual = _radii(radius, len(points)), [0.0]

        def search(batch: np.ndarray, places: np.ndarray, stop: np.ndarray) -> Matches:
            found = self._within(batch, radii[places], stop, usual)
            return found.without(places) if queries is None else found

        return gather(self._in_batches(points, search, 128, n_jobs, progress), len(points))

    def count_within(
        self,
        queries: ArrayLike | None,
        radius: ArrayLike,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """How many rows `within` would give each query."""
        points = self._points(queries, n_jobs)
        radii, counts = _radii(radius, len(points)), np.empty(len(points), np.int64)

        def search(batch: np.ndarray, places: np.ndarray, stop: np.ndarray) -> None:
            collector = Count(radii[places], np.empty(len(batch), np.int64))
            self._search(batch, collector, stop)
            counts[places] = collector.counts - (queries is None)

        self._in_batches(points, search, 1, n_jobs, progress)
        return counts

    def work(self, points: np.ndarray, k: int) -> Any:
        """The kernel's count of its work in finding the k nearest, on average over `points`."""
        batch = np.array(points, np.float64, order="C")
        return np.divide(self._search(batch, nearest_collector(len(batch), k), _NEVER_STOP), len(batch))

    def _nearest(self, batch: np.ndarray, k: int, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distances, rows, _ = collector = nearest_collector(len(batch), k)
        self._search(batch, collector, stop)
        if k > LONGEST_LIST and not stop[0]:
            sort_matches(Matches.of_table(distances, rows))
        return distances[:, :k], rows[:, :k]

    def _within(self, batch: np.ndarray, radii: np.ndarray, stop: np.ndarray, usual: list[float]) -> Matches:
        """`usual[0]` is how many matches a query has had lately. A batch with too many is searched again."""
        room = int(len(batch) * min(self.size, 64 + 1.5 * usual[0])) + 1024
        while True:
            hits = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32)
            collector = Within(radii, np.zeros(len(batch), np.int64), np.zeros(1, np.int64), *hits)
            self._search(batch, collector, stop)
            usual[0] = collector.total[0] / max(1, len(batch))
            if collector.total[0] <= room:
                return sort_matches(group_by_query(collector))
            room = int(collector.total[0])

    def _in_batches(
        self, points: np.ndarray, task: BatchTask, results: int, n_jobs: int | None, progress: Progress | None
    ) -> list[tuple[np.ndarray, Any]]:
        """Each batch's places among the queries, with what `task` returned for it."""
        few = len(points) <= self._few_queries and progress is None
        threads = 1 if few else thread_count(n_jobs)
        order = (
            nearby_order(points, self.norm, threads) if self._sorts_queries and len(points) > 512 else None
        )

        def run(part: slice, stop: np.ndarray) -> tuple[np.ndarray, Any]:
            places = np.arange(part.start, part.stop) if order is None else order[part].astype(np.intp)
            batch = points[part] if order is None else points.take(places, axis=0)
            return places, task(np.array(batch, np.float64, order="C"), places, stop)

        if few:
            return [run(slice(0, len(points)), _NEVER_STOP)]
        largest = max(1, min(self._largest_batch, 4 * _BATCH_CELLS // max(results, self.width // 4)))
        parts = slices(len(points), threads, max(1, self._few_queries), largest)
        return each_stoppable(
            run, parts, threads, progress and (lambda part: progress(part.stop - part.start))
        )

    def _points(self, queries: ArrayLike | None, n_jobs: int | None) -> np.ndarray:
        if queries is None:
            return self.rows()
        points = as_rows(queries, "queries")
        if points.shape[1] != self.width:
            raise InputError(
                f"The queries have {points.shape[1]} columns, but the fitted rows have {self.width}."
            )
        refuse_wild_values(points, "queries", self._largest_value)
        return points

    def _check_k(self, k: int, own: bool) -> None:
        if not (isinstance(k, (int, Integral)) and k >= 1):
            raise InputError(
                f"k is {k!r}, but the number of neighbours must be a whole number of at least 1."
            )
        if k > self.size - own:
            among = (
                f"each row has only {self.size - 1:,} others" if own else f"there are only {self.size:,} rows"
            )
            raise InputError(f"k is {k:,}, but {among}. Ask for fewer neighbours.")


def largest_value(norm: Norm) -> float:
    """A difference that overflows is an infinite gap, which is true unless its weight would shrink it."""
    return math.inf if (norm.weights >= 1).all() else 2.0**1022


def _radii(radius: ArrayLike, count: int) -> np.ndarray:
    try:
        radii = np.broadcast_to(np.asarray(radius, np.float64), count)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The radius must be one number, or one for each of the {count:,} queries."
        ) from error
    if not (radii >= 0).all():
        raise InputError(f"The radius is {radii.min()}, but it must be a number of at least 0.")
    return radii


def _without(own: np.ndarray, distances: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each query's own row or, where earlier copies crowded it out, the last."""
    others = rows != own[:, None]
    others[others.all(axis=1), -1] = False
    return distances[others].reshape(len(own), -1), rows[others].reshape(len(own), -1)
