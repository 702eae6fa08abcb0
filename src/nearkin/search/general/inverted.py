"""Sparse rows. Each row's overlap with a query is summed, which bounds their distance.

A scan sums it for many queries in one pass over the rows. An inverted index sums it for one query, from the
rows that share a column with it. That is quicker where queries come singly or such rows are few.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from scipy import sparse

from nearkin.native.emit import Memory, Value, Variable, constant, emitted, steps, when, where
from nearkin.native.jit import helper, keyed_kernel
from nearkin.native.vectors import is_set, low_bits, lowest_bit, minimum, on_stack
from nearkin.search.arrays import aligned_empty, scattered_runs, spread_sample
from nearkin.search.collectors import begin, finish, limit, offer, settle
from nearkin.search.copies import Copies
from nearkin.search.deferred import DeferredIndex
from nearkin.search.general.base import GeneralIndex, IndexSpec, as_table, merge_any_copies
from nearkin.search.index import Index
from nearkin.search.metrics.cosine import Cosine
from nearkin.search.metrics.minkowski import PARTIAL_SUMS, rounding_margin
from nearkin.search.metrics.sparse import Runs, furthest_total, sparse_distance, sparse_metric
from nearkin.search.ranking import LANES, bound_on_kth
from nearkin.search.stored import row_of

_LANES = 16  # overlaps that are summed or tested at once
_FIRST_ROWS = 4096  # of these, a ranking decides the best first
_MINIMA = 4 * _LANES
_RUN = 64  # rows that are scanned in their own order


class _Side(NamedTuple):
    """The stored rows, or a batch of queries."""

    rows: Runs
    filtered: Any  # the same values, as the filter sees them
    sizes: Any  # rounded down by more than any sum of overlaps can be off; with `_LANES` to spare


class _Search(NamedTuple):
    metric: Any
    stored: _Side
    queries: _Side
    row_at: Any  # the row at each position
    copies: Copies
    least_size: float
    pair: Any  # room for two dense rows


def build_sparse_index(rows: Any, spec: IndexSpec) -> Index:
    scan = SparseScan(rows, spec)
    # By a sample: how many rows share each column with a query that is like them, all told.
    sample = rows[spread_sample(scan.size, min(scan.size, 64))]
    shared = np.unique(sample.indices, return_counts=True)[1]
    entries = scan.size * (shared @ (shared - 1.0)) / max(1, sample.shape[0] - 1) / sample.shape[0]

    def waste(queries: float) -> float:
        return max(0.0, scan.price(queries) - _inverted_price(scan.size, queries, queries * entries))

    return DeferredIndex(scan, lambda *_: InvertedIndex(scan), waste, price=1e6 + 15 * rows.nnz)


def _inverted_price(size: int, queries: float, entries: float) -> float:
    return 0.4 * size * queries + entries


class SparseScan(GeneralIndex):
    _full_pass = _LANES

    def __init__(self, rows: Any, spec: IndexSpec) -> None:
        super().__init__(rows, spec)
        distinct, self._copies = merge_any_copies(rows)
        # In their own order, sorted rows would each be nearer to a query than the last, and all be decided.
        self._row_at = distinct[scattered_runs(len(distinct), _RUN)]
        self._longest, self._stored = int(np.diff(rows.indptr).max()), self._side(rows)
        self._least_size = float(self._stored.sizes[: self.size].min())
        # A batch costs as much as a scan of a small table, as SciPy's slices are slow.
        self._few_queries = min(max(_LANES, 2**21 // (rows.nnz + self.size)), 256) if rows.nnz < 2**26 else 1
        self._largest_batch = 4 * max(_LANES, self._few_queries)
        self._brief_batch = 2**29 // (rows.nnz + self.size)

    def price(self, queries: float) -> float:
        """About how many nanoseconds a scan takes, with the rows that it decides on the way."""
        passes, decided = (queries + _LANES - 1) / _LANES, queries * min(self.size, 30)
        return passes * (1.2 * self._rows.nnz + 8 * self.size) + decided * 8 * self._rows.nnz / self.size

    def _side(self, table: Any) -> _Side:
        """No overlap exceeds the two sizes in its column, so the margin on these covers its rounding too."""
        runs = _runs(table)
        filtered, sizes = sparse_metric(self._spec.metric, 1, self.width).filtered(runs)
        sizes = np.minimum(sizes, 1e300) * (1 - rounding_margin(self.width))
        return _Side(runs, filtered, np.append(sizes, np.zeros(_LANES)))

    def _checked(self, queries: Any) -> Any:
        points = as_table(queries, "queries")
        self._check_width(points)
        return points

    def _batch(self, points: Any) -> Any:
        return points if sparse.issparse(points) else sparse.csr_array(super()._batch(points))

    def _slots(self, queries: int, results: float) -> int:
        return min(queries, _LANES)

    def _query_cells(self) -> int:
        return self._longest

    def _own_distances(self, batch: Any, rows: np.ndarray) -> Any:
        """Each row's distance from itself, which is 1 for a row of zeros under cosine."""
        return 1.0 * (self._stored.sizes[rows] == 0) if isinstance(self._spec.metric, Cosine) else 0.0

    def _search_of(self, points: Any, collector: Any) -> tuple[tuple, _Search]:
        """The key to the types of a search, and the search."""
        room = PARTIAL_SUMS * (1 + self._longest + int(np.diff(points.indptr).max(initial=0)))
        metric, queries = sparse_metric(self._spec.metric, room, self.width), self._side(points)
        key = (
            metric.kind,
            self._stored.rows.members.dtype.char,
            queries.rows.members.dtype.char,
            type(collector),
        )
        stored = self._stored, queries, self._row_at, self._copies, self._least_size
        return key, _Search(metric, *stored, np.empty((2, room)))

    def _search(self, points: Any, collector: Any, stop: np.ndarray) -> None:
        key, search = self._search_of(points, collector)
        lines, starts = np.zeros(self.width, np.int32), search.queries.rows.starts
        for first in range(0, points.shape[0], _LANES):
            # The values of some queries, one to a lane, with a line for each column that any of them uses.
            cuts = starts[first : first + _LANES + 1]
            columns = points.indices[cuts[0] : cuts[-1]]
            lines[columns] = np.arange(1, len(columns) + 1)
            table = aligned_empty((len(columns) + 1, _LANES), np.float64)
            table.fill(0)
            lanes = np.arange(len(cuts) - 1).repeat(np.diff(cuts))
            table[lines[columns], lanes] = search.queries.filtered[cuts[0] : cuts[-1]]
            _scan(key, search, first, len(cuts) - 1, lines, table, np.zeros(_LANES), collector, stop)
            lines[columns] = 0


class InvertedIndex(SparseScan):
    def __init__(self, scan: SparseScan) -> None:
        vars(self).update(vars(scan))
        filtered = sparse.csr_array(
            (self._stored.filtered, self._rows.indices, self._rows.indptr), self._rows.shape
        )
        self._columns = _runs(filtered[self._row_at].tocsc())
        self._sizes_at = np.append(self._stored.sizes[self._row_at], np.zeros(_LANES))

    def _search(self, points: Any, collector: Any, stop: np.ndarray) -> None:
        starts, count = self._columns.starts, points.shape[0]
        entries = (starts[points.indices + 1] - starts[points.indices]).sum()
        if self.price(count) < _inverted_price(self.size, count, entries):
            super()._search(points, collector, stop)
            return
        key, search = self._search_of(points, collector)
        _look_up(key, search, self._columns, self._sizes_at, np.empty(len(self._sizes_at)), collector, stop)


def _runs(table: Any) -> Runs:
    members = np.ascontiguousarray(table.indices, np.int32 if max(table.shape) < 2**31 else np.int64)
    return Runs(table.indptr.astype(np.int64), members, np.ascontiguousarray(table.data))


# In both searches an overlap is -0.0 until a shared column adds to it. Rows that share none tie in great
# numbers, so they come last, once the limit is close.


@keyed_kernel
def _scan(
    search: _Search, first: int, count: int, lines: Any, table: Any, furthest: Any, collector: Any, stop: Any
) -> None:
    for lane in range(count):
        begin(collector, first + lane)
        furthest[lane] = furthest_total(search.metric, limit(collector, first + lane))
    for shares in (True, False):
        wanting = 0
        for lane in range(count):
            wanting |= (
                shares or search.queries.sizes[first + lane] + search.least_size <= furthest[lane]
            ) << lane
        for row in search.row_at:
            if not wanting or is_set(stop):
                break
            survivors = _surviving_queries(search, row, first, lines, table, furthest, shares) & wanting
            while survivors:
                lane, survivors = lowest_bit(survivors), survivors & (survivors - 1)
                furthest[lane] = _decide(search, row, first + lane, shares, collector)
    for lane in range(count):
        finish(collector, first + lane)


@keyed_kernel
def _look_up(search: _Search, columns: Runs, sizes: Any, overlaps: Any, collector: Any, stop: Any) -> None:
    for query in range(len(search.queries.rows.starts) - 1):
        begin(collector, query)
        _sum_overlaps(search, columns, query, overlaps)
        size, furthest = search.queries.sizes[query], furthest_total(search.metric, limit(collector, query))
        best = _best_total(sizes, overlaps, size, collector)
        for turn in range(3):
            is_best, shares = turn == 0, turn < 2
            if is_set(stop) or (not shares and size + search.least_size > furthest):
                break
            for first in range(
                0, min(len(search.row_at), _FIRST_ROWS) if is_best else len(search.row_at), _LANES
            ):
                survivors = _surviving_rows(sizes, overlaps, first, size, furthest, shares)
                if shares and first < _FIRST_ROWS:
                    among_best = _surviving_rows(sizes, overlaps, first, size, best, shares)
                    survivors &= among_best if is_best else ~among_best
                while survivors:
                    lane, survivors = lowest_bit(survivors), survivors & (survivors - 1)
                    furthest = _decide(search, search.row_at[first + lane], query, shares, collector)
                    survivors &= _surviving_rows(sizes, overlaps, first, size, furthest, shares)
        finish(collector, query)


@helper
def _decide(search: _Search, row: int, query: int, shares: bool, collector: Any) -> float:
    """Offer a row, and return the furthest total that is then in reach."""
    found = sparse_distance(
        search.metric, search.stored.rows, row, search.queries.rows, query, shares, search.pair
    )
    offer(collector, query, found, row, search.copies)
    settle(collector, query)
    return furthest_total(search.metric, limit(collector, query))


def _survivors(sizes: Value, overlaps: Value, furthest: Value, shares: Value) -> Value:
    """A bit for each pair in reach that shares a column, or that does not. A NaN total is in reach."""
    is_shared = overlaps.view(np.int64).differs(-(2**63))
    return (~(sizes - overlaps > furthest) & is_shared.equals(shares)).bits()


@emitted(types.int64)
def _surviving_queries(
    search: _Search, row: Value, first: Value, lines: Memory, table: Memory, furthest: Memory, shares: Value
) -> Value:
    (starts, members, _), values, sizes = search.stored
    overlaps = Variable(constant(-0.0, np.float64, _LANES))
    both, limits = search.queries.sizes.load(first, _LANES) + sizes[row], furthest.load(0, _LANES)
    # A pair that shares no column is in reach by its sizes alone.
    end = where(shares | _survivors(both, overlaps.value, limits, shares).differs(0), starts[row + 1], 0)
    for entry in steps(starts[row], end):
        others = row_of(table, lines[members[entry]]).load(0, _LANES)
        summed = overlaps.value + search.metric.overlap(others, values[entry])
        overlaps.value = where(others.differs(0), summed, overlaps.value)
    return _survivors(both, overlaps.value, limits, shares)


@emitted(types.int64)
def _surviving_rows(
    sizes: Memory, overlaps: Memory, first: Value, size: Value, furthest: Value, shares: Value
) -> Value:
    survivors = _survivors(sizes.load(first, _LANES) + size, overlaps.load(first, _LANES), furthest, shares)
    return survivors & low_bits(sizes.shape[0] - _LANES - first)


@emitted(types.float64)
def _best_total(sizes: Memory, overlaps: Memory, size: Value, collector: Any) -> Value:
    """A total that somewhat over k of the first rows do not exceed. A poor one costs only time."""
    best, least = Variable(constant(-math.inf, np.float64)), on_stack(np.float64, _MINIMA + LANES)
    if collector.ranks:
        with when(collector.k < _MINIMA):
            least[0] = constant(math.inf, np.float64, _MINIMA + LANES)
            for first in steps(0, minimum(sizes.shape[0] - _LANES, _FIRST_ROWS) & -_LANES, _LANES):
                totals, at = (
                    sizes.load(first, _LANES) + size - overlaps.load(first, _LANES),
                    first & (_MINIMA - 1),
                )
                least[at] = minimum(totals, least.load(at, _LANES))
            best.value = bound_on_kth(least, constant(_MINIMA, np.int64), collector.k + 1)
    return best.value


@emitted(types.none)
def _sum_overlaps(search: _Search, columns: Runs, query: Value, overlaps: Memory) -> None:
    (starts, members, _), values, _ = search.queries
    for first in steps(0, overlaps.shape[0] - _LANES, _LANES):
        overlaps[first] = constant(-0.0, np.float64, _LANES)
    for cell in steps(starts[query], starts[query + 1]):
        column, value = members[cell].to(np.int64), values[cell]
        for entry in steps(columns.starts[column], columns.starts[column + 1]):
            overlaps[columns.members[entry]] += search.metric.overlap(columns.values[entry], value)
