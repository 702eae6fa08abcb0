"""What the general indexes share, and how distances found outside a kernel reach a collector."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.native.jit import kernel
from nearkin.search.arrays import as_rows, frozen
from nearkin.search.collectors import begin, limit, offer
from nearkin.search.copies import Copies, merge_copies
from nearkin.search.general.formula import distance
from nearkin.search.index import Index


class Recipe(NamedTuple):
    """How to build an index, but for its rows."""

    metric: Any
    algorithm: str
    leaf_size: int | None


class GeneralIndex(Index):
    algorithm = "brute"
    takes_sparse_queries = True
    _few_queries = 1
    _largest_batch = 256

    def __init__(self, rows: Any, recipe: Recipe) -> None:
        """`rows` become the index's own."""
        (self.size, self.width), self._rows, self._recipe = rows.shape, rows, recipe

    def __reduce__(self) -> tuple:
        from nearkin.search.general.choice import build_any_index

        return build_any_index, (self._rows, *self._recipe)

    def rows(self) -> Any:
        return self._rows.copy()


class FormulaIndex(GeneralIndex):
    """Dense rows under a `Formula`."""

    takes_sparse_queries = False

    def __init__(self, rows: np.ndarray, recipe: Recipe) -> None:
        super().__init__(rows, recipe)
        self._formula = recipe.metric
        self._values = frozen(self._formula.prepared(rows))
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
        """From each of `points[queries]` to the matching one of `rows`."""
        distances = np.empty(len(rows))
        _measure(self._formula, self._values, points, _numbers(queries), _numbers(rows), distances)
        return distances


@kernel
def _measure(formula: Any, values: Any, points: Any, queries: Any, rows: Any, distances: Any) -> None:
    for pair in range(len(rows)):
        distances[pair] = distance(formula, values[rows[pair]], points[queries[pair]])


def restart(collector: Any, queries: np.ndarray) -> np.ndarray:
    """Make a collector forget what these queries were offered. Returns their limits."""
    limits = np.empty(len(queries))
    _restart(collector, _numbers(queries), limits)
    return limits


@kernel
def _restart(collector: Any, queries: np.ndarray, limits: np.ndarray) -> None:
    for place in range(len(queries)):
        begin(collector, queries[place])
        limits[place] = limit(collector, queries[place])


def offer_pairs(
    collector: Any, queries: np.ndarray, distances: np.ndarray, rows: Any, copies: Copies
) -> None:
    _offer_pairs(collector, _numbers(queries), frozen(distances), _numbers(rows), copies)


@kernel
def _offer_pairs(collector: Any, queries: Any, distances: Any, rows: Any, copies: Copies) -> None:
    for pair in range(len(rows)):
        if distances[pair] <= limit(collector, queries[pair]):
            offer(collector, queries[pair], distances[pair], rows[pair], copies)


def _numbers(positions: np.ndarray) -> np.ndarray:
    return frozen(positions.astype(np.int64, copy=False))
