"""What every index answers. A subclass stores the rows and searches one batch for one collector."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nearkin.messages.errors import InputError
from nearkin.native.threads import Progress, each, each_stoppable, slices, thread_count
from nearkin.search.collectors import NO_DISTANCES, NO_ROW, NO_ROWS, Count, Nearest, Table, Within
from nearkin.search.matches import Matches, blocks_of, gather, sort_hits

# Takes a batch's points, their places among all the queries, and the flag that stops a kernel.
BatchTask = Callable[[Any, np.ndarray, np.ndarray], Any]

NEVER_STOP = np.zeros(1, np.uint8)
LEAST_SLACK = 2.0**-1000  # above 0, so that a k-th distance of 0 need not look like a tie
_BATCH_CELLS = 2**18  # of results or queries: a batch stays in the cache
_ROOM_FOR_TIES = 4  # a block whose queries average up to this many times k matches is searched only once


class Index(ABC):
    """An exact index of some rows, which `build_index` makes.

    It owns a copy of its rows and its answers never change, so threads may share it. Neighbours are always
    ordered by distance, then by row.

    Attributes
    ----------
    size : int
        The number of rows.
    width : int
        The number of columns.
    algorithm : str
        The kind of index: "kd_tree" or "ball_tree" for a tree under a norm, and otherwise "brute".

    Examples
    --------
    >>> from nearkin.search import build_index
    >>> index = build_index([[0], [2], [4], [9]])
    >>> index.nearest_with_ties([[3]], k=1).rows.tolist()
    [1, 2]
    >>> index.count_within(None, radius=2).tolist()
    [1, 2, 1, 0]
    """

    algorithm: str
    takes_sparse_queries = False
    size: int
    width: int
    _few_queries: int  # up to this many are searched at once, on the caller's thread
    _largest_batch: int
    _full_pass = 1  # so many share one reading of the rows, and are parted only to keep every thread busy
    _parts = 1  # if more, so many threads share out the rows, and none the queries
    _brief_batch = 0  # up to this many take a moment at worst, so Ctrl-C can wait for them
    _counts_quickly = False  # whether counting the rows in a radius costs little beside listing them
    _least_distance = 0.0  # and so the least radius that is no mistake
    _rebuild: Callable[[Any], Index]  # from rows that it may keep; `build_index` sets it

    def __reduce__(self) -> tuple:
        """Layouts depend on the processor, so a pickle holds the rows and builds the index anew."""
        return self._rebuild, (self._own_points(),)

    def prepare(self, n_jobs: int | None = None) -> Index:
        """Build now whatever would wait for enough queries to repay it, and return this index.

        A service can call this as it starts, so that no later query is held up.
        """
        self._ready_for(math.inf, 0, n_jobs)
        return self

    @abstractmethod
    def rows(self) -> Any:
        """A copy of the rows, in their first order."""

    @abstractmethod
    def _checked(self, queries: Any) -> Any:
        """The queries as a table, unless they are at fault."""

    def _changed(self, **fields: Any) -> Self:
        """An index that shares everything with this one but these fields."""
        index = object.__new__(type(self))
        vars(index).update(vars(self), **fields)
        return index

    def _own_points(self) -> Any:
        """The rows, only to be read."""
        return self.rows()

    def _ready_for(self, queries: float, k: int, n_jobs: int | None) -> Index:
        """The index that is to search for so many queries. It may be built for the occasion.

        `k` is 0 unless just their k nearest are wanted.
        """
        return self

    def _batch(self, points: Any) -> Any:
        """Some of the queries, as `_search` takes them."""
        return np.ascontiguousarray(points, np.float64)

    def _query_cells(self) -> int:
        """How many numbers a query adds to a batch."""
        return self.width

    def _search_order(self, points: Any, threads: int) -> np.ndarray | None:
        """The order in which to search a dense table's queries, if not their own."""
        return None

    def _order_in_reach(self, points: Any, bounds: np.ndarray, threads: int) -> np.ndarray | None:
        """Such an order of just the queries that may have a row within their bounds, if some cannot."""
        return None

    def _slots(self, queries: int, results: float) -> int:
        """How many of these queries a search has under way at once, if each has about so many results."""
        return queries

    def _patience(self, k: int) -> int:
        """How many rows to take in before a limit is tightened: fewer, where each costs more to find."""
        return 2 + k // 4

    @abstractmethod
    def _search(self, points: Any, collector: Any, stop: np.ndarray) -> Any:
        """Run the kernel, and return its own count of the work done."""

    def most_neighbours(self, queries: Any) -> int:
        """The largest k that these queries can ask for."""
        return self.size

    def nearest(
        self,
        queries: ArrayLike | None,
        k: int,
        n_jobs: int | None = None,
        progress: Progress | None = None,
        *,
        max_distance: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find each query's k nearest rows.

        Parameters
        ----------
        queries : array-like of shape (queries, columns), or None
            With `None`, each row is searched for among the others.
        k : int
            How many neighbours each query gets.
        n_jobs : int, optional
            How many threads to use, as in `build_index`.
        progress : function, optional
            It is called with the number of queries that have been finished since its last call.
        max_distance : float or array-like of shape (queries,), optional
            Only rows at most this far away are found. The search starts from it, and so is quicker.

        Returns
        -------
        distances, rows : ndarray of shape (queries, k)
            The distances of the neighbours, and their positions among the rows. A place that no row within
            `max_distance` fills has infinity and -1.
        """
        self._check_k(k, queries)
        points, k = self._points(queries), int(k)
        count = points.shape[0]
        bounds = NO_DISTANCES
        if max_distance is not None:
            bounds = radius_of_each(max_distance, count, "max_distance", self._least_distance)
        index, table = self._ready_for(count, k, n_jobs), Table.empty(count, k)
        if count <= index._few_queries and queries is not None and progress is None:
            index._fill(index._batch(points), table, NEVER_STOP, bounds=bounds)
            return table.distances, table.rows

        def search(batch: Any, places: np.ndarray, stop: np.ndarray) -> None:
            lines = Table(table.distances, table.rows, places)
            index._fill(
                batch, lines, stop, places if queries is None else NO_ROWS, bounds=_some(bounds, places)
            )

        order = None
        if len(bounds) and progress is None:
            order = index._order_in_reach(points, bounds, thread_count(n_jobs))
        if order is not None:  # the other queries are not searched
            table.distances.fill(math.inf)
            table.rows.fill(NO_ROW)
        index._in_batches(points, search, k, n_jobs, progress, order)
        return table.distances, table.rows

    def nearest_with_ties(
        self, queries: ArrayLike | None, k: int, n_jobs: int | None = None, progress: Progress | None = None
    ) -> Matches:
        """Find each query's k nearest, and every other row that is as near as the k-th.

        The parameters are the first four of `nearest`.
        """
        self._check_k(k, queries)
        points = self._points(queries)
        index = self._ready_for(points.shape[0], 0, n_jobs)
        [matches] = index._with_ties(points, self._own_rows(queries), int(k), math.inf, n_jobs, progress)
        return matches

    def nearest_with_ties_in_blocks(
        self, queries: ArrayLike | None, k: int, most_matches: int, n_jobs: int | None = None
    ) -> Iterator[Matches]:
        """`nearest_with_ties` for consecutive blocks of queries, which are found as they are asked for.

        A block holds at most `most_matches` matches, or else one query. Its queries count from 0.
        """
        self._check_k(k, queries)
        if not (isinstance(most_matches, Integral) and most_matches >= 1):
            raise InputError(f"most_matches is {most_matches!r}, but must be a whole number of at least 1.")
        points, own = self._points(queries), self._own_rows(queries)
        index = self._ready_for(points.shape[0], 0, n_jobs)
        step = max(1, int(most_matches) // (_ROOM_FOR_TIES * int(k)))
        parts = (slice(start, start + step) for start in range(0, points.shape[0], step))
        return chain.from_iterable(
            index._with_ties(points[part], _some(own, part), int(k), most_matches, n_jobs) for part in parts
        )

    def within(
        self,
        queries: ArrayLike | None,
        radius: ArrayLike,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        """Find the rows at most `radius` from each query. There may be one radius for each.

        The other parameters are those of `nearest`.
        """
        points = self._points(queries)
        radii = radius_of_each(radius, points.shape[0], least=self._least_distance)
        index = self._ready_for(len(radii), 0, n_jobs)
        return index._within(points, self._own_rows(queries), radii, n_jobs, progress)

    def count_within(
        self,
        queries: ArrayLike | None,
        radius: ArrayLike,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        """Count the rows that `within` would give each query."""
        points = self._points(queries)
        radii = radius_of_each(radius, points.shape[0], least=self._least_distance)
        index = self._ready_for(len(radii), 0, n_jobs)
        return index._count(points, self._own_rows(queries), radii, n_jobs, progress)

    def _own_distances(self, batch: Any, rows: np.ndarray) -> Any:
        """How far each of these rows is from itself."""
        return 0.0

    def _fill(
        self,
        batch: Any,
        table: Table,
        stop: np.ndarray,
        own: np.ndarray = NO_ROWS,
        slack: float = LEAST_SLACK,
        bounds: np.ndarray = NO_DISTANCES,
    ) -> Any:
        """Write a batch's nearest rows to the table. The last arguments are those of `Nearest`."""
        k = table.rows.shape[1]
        patience, slots = self._patience(k), self._slots(batch.shape[0], k)
        return self._search(batch, Nearest.filling(table, own, bounds, slack, patience, slots), stop)

    def _count(
        self,
        points: Any,
        own: np.ndarray,
        radii: np.ndarray,
        n_jobs: int | None,
        progress: Progress | None,
        order: np.ndarray | None = None,
    ) -> np.ndarray:
        counts = np.empty(len(radii), np.int64)

        def search(batch: Any, places: np.ndarray, stop: np.ndarray) -> None:
            collector = Count(radii[places], np.empty(len(places), np.int64))
            self._search(batch, collector, stop)
            counts[places] = collector.totals
            if len(own):
                counts[places] -= self._own_distances(batch, own[places]) <= collector.radii

        self._in_batches(points, search, 1, n_jobs, progress, order)
        return counts

    def _with_ties(
        self,
        points: Any,
        own: np.ndarray,
        k: int,
        most: float,
        n_jobs: int | None,
        progress: Progress | None = None,
    ) -> Iterator[Matches]:
        """The matches in blocks. Ties that outgrow `most` are only counted, and then found again."""
        radii, counts = np.empty(points.shape[0]), np.full(points.shape[0], k)
        usual, spare = [float(k)], [most - k * len(counts)]

        def search(batch: Any, places: np.ndarray, stop: np.ndarray) -> Matches | None:
            table = Table.empty(len(places), k, with_beyond=True)
            distances, rows = table.distances, table.rows
            self._fill(batch, table, stop, _some(own, places))
            radii[places] = distances[:, -1]
            tied = table.beyond <= distances[:, -1]  # only these queries need a second search
            if not tied.any():
                return Matches.of_table(distances, rows)
            batch, chosen = batch[tied], places[tied]
            room = spare[0] + k * len(chosen)
            hits = self._try_within(batch, radii[chosen], _some(own, chosen), stop, usual, room)
            counts[chosen] = hits.totals[:-1]
            spare[0] -= int(hits.totals[-1]) - k * len(chosen)
            if spare[0] < 0:
                return None
            untied = np.flatnonzero(~tied), Matches.of_table(distances[~tied], rows[~tied])
            return gather([untied, (np.flatnonzero(tied), self._matches(batch, hits, stop))], len(places))

        parts = self._in_batches(points, search, k, n_jobs, progress)
        if counts.sum() <= most and all(matches is not None for _, matches in parts):
            yield _gathered(parts, len(counts), n_jobs)
            return
        parts.clear()
        for block in blocks_of(counts, most):
            yield self._within(points[block], _some(own, block), radii[block], n_jobs, None)

    def _within(
        self, points: Any, own: np.ndarray, radii: np.ndarray, n_jobs: int | None, progress: Progress | None
    ) -> Matches:
        usual = [0.0]

        def search(batch: Any, places: Any, stop: np.ndarray) -> Matches:
            hits = self._try_within(batch, radii[places], _some(own, places), stop, usual)
            return self._matches(batch, hits, stop)

        if len(radii) <= self._few_queries and progress is None:
            return search(self._batch(points), slice(None), NEVER_STOP)
        if self._counts_quickly:
            return self._within_counted(points, own, radii, n_jobs, progress)
        return _gathered(self._in_batches(points, search, 128, n_jobs, progress), len(radii), n_jobs)

    def _within_counted(
        self, points: Any, own: np.ndarray, radii: np.ndarray, n_jobs: int | None, progress: Progress | None
    ) -> Matches:
        """Count first, so that each match can be written straight to its place, and is never held twice."""
        order = self._search_order(points, thread_count(n_jobs))
        counts = self._count(points, own, radii, n_jobs, None, order)
        whole = Matches.empty(counts)

        def search(batch: Any, places: np.ndarray, stop: np.ndarray) -> None:
            room = int(counts[places].sum())
            slots = self._slots(len(places), room / len(places))
            hits = Within.with_room(radii[places], _some(own, places), slots, room)
            self._search(batch, hits, stop)
            if np.array_equal(hits.totals[:-1], counts[places]):  # or the search was stopped
                sort_hits(hits, whole, places)

        self._in_batches(
            points, search, 1 + 4 * len(whole.rows) // max(1, len(radii)), n_jobs, progress, order
        )
        return whole

    def _try_within(
        self,
        batch: Any,
        radii: np.ndarray,
        own: np.ndarray,
        stop: np.ndarray,
        usual: list[float],
        most: float = math.inf,
        kind: type[Within] = Within,
    ) -> Within:
        """Search with room for somewhat more matches than a query has had lately, which is `usual[0]`."""
        spare = max(64, min(_BATCH_CELLS // (4 * len(radii) + 1), 512))  # unused room costs no time
        room = min(len(radii) * min(self.size, spare + 1.5 * usual[0]), max(0, most))
        hits = kind.with_room(radii, own, self._slots(len(radii), usual[0]), int(room) + 4096)
        self._search(batch, hits, stop)
        usual[0] = hits.totals.item(-1) / max(1, len(radii))
        return hits

    def _completed(self, batch: Any, hits: Within, stop: np.ndarray) -> Within:
        """All the hits. A batch that had too little room for them is searched again."""
        while hits.overflowed:
            hits = hits.with_room(hits.radii, hits.own, hits.slots, int(hits.totals[-1]))
            self._search(batch, hits, stop)
        return hits

    def _matches(self, batch: Any, hits: Within, stop: np.ndarray) -> Matches:
        """All the hits, in order."""
        hits = self._completed(batch, hits, stop)
        matches = Matches.empty(hits.totals[:-1])
        sort_hits(hits, matches)
        return matches

    def _in_batches(
        self,
        points: Any,
        task: BatchTask,
        results: int,
        n_jobs: int | None,
        progress: Progress | None,
        order: np.ndarray | None = None,
    ) -> list[tuple[np.ndarray, Any]]:
        """Each batch's places among the queries, with what `task` returned for it.

        An `order` may leave some queries out.
        """
        count = points.shape[0] if order is None else len(order)
        if count <= self._few_queries and progress is None:
            places = np.arange(count) if order is None else order.astype(np.int64)
            batch = points if order is None else points.take(places, axis=0)
            return [(places, task(self._batch(batch), places, NEVER_STOP))]
        threads = thread_count(n_jobs) if self._parts == 1 else 1
        order = self._search_order(points, threads) if order is None else order

        def run(part: slice, stop: np.ndarray = NEVER_STOP) -> tuple[np.ndarray, Any]:
            places = np.arange(part.start, part.stop) if order is None else order[part].astype(np.int64)
            batch = points[part] if order is None else points.take(places, axis=0)
            return places, task(self._batch(batch), places, stop)

        largest = max(1, min(self._largest_batch, _BATCH_CELLS // max(results, self._query_cells() // 4)))
        smallest = max(1, self._few_queries // 2, min(self._full_pass, count // threads))
        parts = slices(count, threads, smallest, largest)
        if progress is None and parts[0].stop < self._brief_batch:
            return each(run, parts, threads)
        return each_stoppable(
            run, parts, threads, progress and (lambda part: progress(part.stop - part.start))
        )

    def _points(self, queries: ArrayLike | None) -> Any:
        return self._own_points() if queries is None else self._checked(queries)

    def _own_rows(self, queries: ArrayLike | None) -> np.ndarray:
        """Where the queries are the index's own rows: the row that each is, and so must not find."""
        return np.arange(self.size) if queries is None else NO_ROWS

    def _check_k(self, k: int, queries: Any) -> None:
        check_k(k, self.size, queries is None)

    def _check_width(self, points: Any) -> None:
        if points.shape[1] != self.width:
            raise InputError(
                f"The queries have {points.shape[1]} columns, but the fitted rows have {self.width}."
            )


def check_k(k: int, size: int, own: bool) -> None:
    if not (isinstance(k, (int, Integral)) and k >= 1):
        raise InputError(f"k is {k!r}, but the number of neighbours must be a whole number of at least 1.")
    if k > size - own:
        among = f"each row has only {size - 1:,} others" if own else f"there are only {size:,} rows"
        raise InputError(f"k is {k:,}, but {among}. Ask for fewer neighbours.")


def radius_of_each(radius: ArrayLike, count: int, name: str = "The radius", least: float = 0.0) -> np.ndarray:
    radii = np.empty(count)
    if isinstance(radius, (float, int)) and 0 <= radius < 1e300:  # the usual case, at a tenth of the cost
        radii.fill(radius)
        return radii
    try:
        radii[:] = np.broadcast_to(np.asarray(radius, np.float64), count)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one number, or one for each of the {count:,} queries.") from error
    if not (radii >= least).all():
        raise InputError(f"{name} is {radii.min()}, but it must be a number of at least {least:g}.")
    return radii


def _gathered(parts: list[tuple[np.ndarray, Matches]], count: int, n_jobs: int | None) -> Matches:
    return gather(parts, count, thread_count(n_jobs) if len(parts) > 1 else 1)


def _some(option: np.ndarray, chosen: Any) -> np.ndarray:
    """The chosen queries' part of an array that is empty if it is not in use."""
    return option[chosen] if len(option) else option
