"""What the general indexes share: a gate for rows that may be sparse, and ways to feed a collector."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nearkin.messages.errors import InputError, RowError
from nearkin.native.jit import keyed_kernel
from nearkin.search.arrays import as_rows, refuse_wild_values
from nearkin.search.collectors import begin, finish, limit, offer, settle
from nearkin.search.copies import Copies, merge_copies
from nearkin.search.index import Index
from nearkin.search.matches import Matches, Runs


class IndexSpec(NamedTuple):
    """How to build an index, but for its rows."""

    metric: Any
    algorithm: str
    leaf_size: int | None
    threads: int


class GeneralIndex(Index):
    algorithm = "brute"
    takes_sparse_queries = True
    _few_queries = 1
    _largest_batch = 256

    def __init__(self, rows: Any, spec: IndexSpec) -> None:
        """The index keeps `rows` as its own."""
        (self.size, self.width), self._rows, self._spec = rows.shape, rows, spec

    def rows(self) -> Any:
        return self._rows.copy()

    def _own_points(self) -> Any:
        return self._rows

    def _slots(self, queries: int, results: float) -> int:
        return 1


class FormulaIndex(GeneralIndex):
    """An index of dense rows under a `Formula`."""

    takes_sparse_queries = False

    def __init__(self, rows: np.ndarray, spec: IndexSpec) -> None:
        super().__init__(rows, spec)
        self._formula, self._least_distance = spec.metric, spec.metric.least_distance
        self._values = self._formula.prepared(rows)
        self._distinct, self._copies = merge_copies(self._values)

    def _checked(self, queries: Any) -> np.ndarray:
        points = as_rows(queries, "queries")
        self._check_width(points)
        self._formula.check(points, "queries")
        return points

    def _batch(self, points: np.ndarray) -> np.ndarray:
        return super()._batch(self._formula.prepared(points))

    def _own_distances(self, batch: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self._distances(batch, np.arange(len(rows)), rows)

    def _distances(self, points: np.ndarray, queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The distance from each of `points[queries]` to the matching one of `rows`."""
        return self._formula.measure(self._values, points, _numbers(queries), _numbers(rows))


def offer_runs(collector: Any, queries: np.ndarray, runs: Matches, copies: Copies) -> None:
    """Search for these queries from start to finish, by offering each one its run of rows, in any order."""
    _offer_runs(type(collector), collector, _numbers(queries), runs.flat, copies)


@keyed_kernel
def _offer_runs(collector: Any, queries: np.ndarray, runs: Runs, copies: Copies) -> None:
    for run, query in enumerate(queries):
        begin(collector, query)
        for pair in range(np.uint64(runs.starts[run]), np.uint64(runs.starts[run + 1])):
            if runs.distances[pair] <= limit(collector, query):
                settle(collector, query)  # not afterwards: a run is often just the k nearest
                offer(collector, query, runs.distances[pair], runs.rows[pair], copies)
        finish(collector, query)


def _numbers(positions: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(positions, np.int64)


def as_table(given: Any, name: str) -> Any:
    """Finite rows: as `as_rows` gives them, or a float64 CSR copy with each row's columns in order."""
    if not sparse.issparse(given):
        rows = as_rows(given, name)
        refuse_wild_values(rows, name, math.inf)
        return rows
    if given.ndim != 2:
        raise InputError(f"Expected 2D input: the sparse {name} must be rows by columns. Reshape your data.")
    table = given.tocsr(copy=True)
    table.sum_duplicates()
    table.data = as_rows(table.data[None], name)[0].astype(np.float64, copy=False)
    if not (is_finite := np.isfinite(table.data)).all():
        at = is_finite.argmin()
        raise RowError(
            f"The {name} hold {'NaN' if np.isnan(table.data[at]) else 'infinity'}, first in row "
            f"{{row}}, column {table.indices[at]}. Fill or drop it.",
            int(np.searchsorted(table.indptr, at, "right") - 1),
        )
    return table


def merge_any_copies(table: Any) -> tuple[np.ndarray, Copies]:
    """`merge_copies` for any table. Sparse rows are merged by a random sum, unless that confuses two."""
    if not sparse.issparse(table):
        return merge_copies(table)
    distinct, copies = merge_copies((table @ np.random.default_rng(0).random(table.shape[1]))[:, None])
    if len(rows := np.flatnonzero(copies.following >= 0)):
        first, second = table[rows], table[copies.following[rows]]
        if not all(
            np.array_equal(getattr(first, part), getattr(second, part))
            for part in ("indptr", "indices", "data")
        ):
            return merge_copies(_kinds_of_rows(table)[:, None])
    return distinct, copies


def _kinds_of_rows(table: Any) -> np.ndarray:
    """A number for each sparse row, which only its copies share. This is sure, but slower than a sum."""
    kinds: dict[tuple[bytes, bytes], int] = {}
    runs = (slice(*ends) for ends in pairwise(table.indptr.tolist()))
    contents = ((table.indices[run].tobytes(), table.data[run].tobytes()) for run in runs)
    return np.array([kinds.setdefault(content, len(kinds)) for content in contents], np.int64)
