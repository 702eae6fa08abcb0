"""What the KD-tree and the ball tree share. They differ in their splits and their regions.

A tree answers one query in less time than the usual checks and batches take. So a few queries that are
plainly sound go straight to the kernel. Any doubt sends them the usual way, which names the fault.
"""

import math
import sys
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from nearkin.native.threads import Progress, each
from nearkin.search.arrays import cached_slices
from nearkin.search.collectors import NO_DISTANCES, NO_ROWS, Count, Nearest, Table, new_workspace
from nearkin.search.copies import NO_COPIES
from nearkin.search.index import LEAST_SLACK, NEVER_STOP, radius_of_each
from nearkin.search.matches import Matches
from nearkin.search.norms.base import NARROW, NormIndex, Source
from nearkin.search.norms.leaves import BLOCK, Leaves
from nearkin.search.norms.partition import Nodes, partition
from nearkin.search.norms.trees.traversal import WAVE, Tree, find_in_reach, new_paths, search

made = tuple.__new__  # a named tuple from all its fields, in half the time of its own constructor

_INT64 = np.dtype(np.int64)
_LARGEST = sys.float_info.max
_MOST_IN_A_WAVE = 128  # results for each query; with more, one query at a time fills the cache
_MOST_IN_RADIUS = 1024  # that one query can list straight away


class _Scratch:
    """What a search needs for a moment. It is kept for the next, as making it takes longer than one query."""

    def __init__(self) -> None:
        self.paths, self.workspace = new_paths(), new_workspace(_MOST_IN_A_WAVE, WAVE)
        table = Table.empty(1, _MOST_IN_RADIUS)._replace(found=np.empty(1, np.int64))
        self.in_radius = Nearest.filling(table, NO_ROWS, np.empty(1), LEAST_SLACK, _MOST_IN_RADIUS, 1)
        self.distances, self.rows = table.distances[0], table.rows[0]


_IDLE: list[_Scratch] = []  # as many as have ever been in use at once


def _scratch() -> _Scratch:
    try:
        return _IDLE.pop()
    except IndexError:
        return _Scratch()


class TreeIndex(NormIndex):
    _rule: ClassVar[type]
    _tree: Tree
    _few_queries, _brief_batch, _largest_batch = 512, 8192, 8192  # as they are for a small tree

    def _build(self, source: Source) -> None:
        leaves, is_narrow = Leaves.empty(source.values, source.rows), self.width <= NARROW
        rule, rows = self._rule(self.norm), leaves.rows[:-BLOCK]
        nodes = partition(source.values, rows, rule, source.leaf_size, source.threads, leaves.pack)
        regions = self._measure_regions(source, nodes, leaves)
        self._tree = Tree(nodes, regions, leaves.with_copies(self._copies), self.norm, self._copies)
        self._counts_quickly, self._group_size = is_narrow, 64 if leaves.values.nbytes > 2**19 else 0
        self._smallest_batch, self._largest_batch = (512, 8192) if is_narrow else (128, 2048)

    @abstractmethod
    def _measure_regions(self, source: Source, nodes: Nodes, leaves: Leaves) -> Any:
        """The region of each node's every child."""

    def _unpack(self, target: np.ndarray) -> None:
        self._tree.leaves.unpack(self._tree.nodes, target)

    def numbered(self) -> Self:
        """The same tree, with each stored row named by its position in the leaves, and with no copies."""
        nodes, regions, leaves, norm, _ = self._tree
        positions = Leaves(leaves.values, np.arange(len(leaves.rows), dtype=np.int32))
        return self._changed(_tree=Tree(nodes, regions, positions, norm, NO_COPIES), _copies=NO_COPIES)

    def _patience(self, k: int) -> int:
        if self._slowness > 1:
            return 1 + k // 4
        return k + 6 if self.width <= NARROW else k // 2 + 4

    def _slots(self, queries: int, results: float) -> int:
        return min(queries, WAVE if results <= _MOST_IN_A_WAVE else 1)

    def _search(self, points: np.ndarray, collector: Any, stop: np.ndarray) -> int:
        scratch, key = _scratch(), (self._rule, self._kind, type(collector))
        work = search(key, self._tree, points, 0.0, scratch.paths, collector, stop)
        _IDLE.append(scratch)
        return work

    def _order_in_reach(self, points: np.ndarray, bounds: np.ndarray, threads: int) -> np.ndarray | None:
        in_reach, key = np.empty(len(points), bool), (self._rule, self._kind)
        each(
            lambda part: find_in_reach(
                key, self._tree, self._batch(points[part]), bounds[part], in_reach[part]
            ),
            cached_slices(points, threads),
            threads,
        )
        if in_reach.all():
            return None
        places = np.flatnonzero(in_reach)
        order = self._search_order(points.take(places, axis=0), threads)
        return places if order is None else places[order]

    def _searched_at_once(self, queries: np.ndarray, collector: Any, scratch: _Scratch) -> bool:
        """Search an array of rows of floats, unless it is at fault."""
        if queries.dtype.char not in "df" or queries.shape[1] != self.width:
            return False
        key, points = (self._rule, self._kind, type(collector)), np.ascontiguousarray(queries, np.float64)
        largest = _LARGEST if self._largest_value == math.inf else self._largest_value
        return search(key, self._tree, points, largest, scratch.paths, collector, NEVER_STOP) >= 0

    def nearest(
        self,
        queries: Any,
        k: int,
        n_jobs: int | None = None,
        progress: Progress | None = None,
        *,
        max_distance: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        is_plain = type(queries) is np.ndarray and queries.ndim == 2 and type(k) is int and progress is None
        if is_plain and len(queries) <= self._few_queries and 0 < k <= _MOST_IN_A_WAVE and k <= self.size:
            shape, scratch, bounds = (len(queries), k), _scratch(), NO_DISTANCES
            if max_distance is not None:
                bounds = radius_of_each(max_distance, len(queries), "max_distance")
            found = np.empty(shape), np.empty(shape, _INT64)
            table = made(Table, (*found, NO_ROWS, NO_DISTANCES, NO_ROWS))
            fields = table, NO_ROWS, bounds, LEAST_SLACK, self._patience(k), WAVE, scratch.workspace
            is_done = self._searched_at_once(queries, made(Nearest, fields), scratch)
            _IDLE.append(scratch)
            if is_done:
                return found
        return super().nearest(queries, k, n_jobs, progress, max_distance=max_distance)

    def within(
        self,
        queries: Any,
        radius: ArrayLike,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Matches:
        if _is_one_query(queries, radius) and progress is None:
            scratch, matches = _scratch(), None
            if (count := self._listed_at_once(queries, radius, scratch)) < _MOST_IN_RADIUS:
                matches = Matches(
                    np.array((0, count)), scratch.distances[:count].copy(), scratch.rows[:count].copy()
                )
            _IDLE.append(scratch)
            if matches:
                return matches
        return super().within(queries, radius, n_jobs, progress)

    def few_rows_within(self, query: np.ndarray, radius: float) -> list[int] | None:
        """The rows within a radius of a table's one query, rising; or `None` if it needs the usual way."""
        scratch, found = _scratch(), None
        if (count := self._listed_at_once(query, radius, scratch)) < _MOST_IN_RADIUS:
            rows = scratch.rows[:count]
            rows.sort()
            found = rows.tolist()
        _IDLE.append(scratch)
        return found

    def _listed_at_once(self, query: np.ndarray, radius: Any, scratch: _Scratch) -> int:
        """The rows in a radius are the nearest under that bound, unless they are too many. Count them.

        They are left in the scratch. A query at fault counts as one with too many.
        """
        collector = scratch.in_radius
        collector.bounds[0] = radius
        is_done = self._searched_at_once(query, collector, scratch)
        return collector.table.found.item() if is_done else _MOST_IN_RADIUS

    def count_within(
        self,
        queries: Any,
        radius: ArrayLike,
        n_jobs: int | None = None,
        progress: Progress | None = None,
    ) -> np.ndarray:
        if _is_one_query(queries, radius) and progress is None:
            scratch, collector = _scratch(), Count(np.array((radius,), np.float64), np.empty(1, np.int64))
            is_done = self._searched_at_once(queries, collector, scratch)
            _IDLE.append(scratch)
            if is_done:
                return collector.totals
        return super().count_within(queries, radius, n_jobs, progress)


def _is_one_query(queries: Any, radius: Any) -> bool:
    is_one = type(queries) is np.ndarray and queries.ndim == 2 and len(queries) == 1
    return is_one and isinstance(radius, (float, int)) and 0 <= radius <= _LARGEST
