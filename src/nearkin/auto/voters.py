"""Who votes on a new row: its k nearest training rows, and every row tied with the k-th.

Identical rows are one point with a count, so a million copies cost no more than one. Points are sorted
by their content, so every sum over voters runs in one order, whatever the order of the table.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nearkin.search import Matches, Minkowski, build_index

_LARGEST_BLOCK = 16_384  # queries
_CELLS_IN_A_BLOCK = 2_000_000  # matches, or votes by class


@dataclass(frozen=True, eq=False)
class Voters:
    """One entry for each query and point that votes on it, ordered by query, then by distance."""

    queries: int
    query: np.ndarray
    point: np.ndarray
    distance: np.ndarray
    weight: np.ndarray  # of each single row at the point

    def total(self, per_point: np.ndarray) -> np.ndarray:
        """For each query, the weighted sum of a quantity over its voters."""
        return np.bincount(self.query, self.weight * per_point[self.point], minlength=self.queries)


class Electorate:
    """The training rows, merged and indexed."""

    def __init__(self, rows: np.ndarray, metric: Minkowski, n_jobs: int | None) -> None:
        points, self.point_of_row = merge_identical(rows)
        self.counts = np.bincount(self.point_of_row)
        self._index = build_index(points, metric, n_jobs=n_jobs)

    def poll(
        self,
        rows: np.ndarray,
        decide: Callable[[Voters], np.ndarray],
        *,
        k: int,
        by_distance: bool,
        classes: int,
        n_jobs: int | None,
    ) -> np.ndarray:
        """What `decide` makes of the voters of each row. It may keep a count for each of `classes`."""
        queries, query_of_row = merge_identical(rows)
        blocks = self._search(queries, k, classes, n_jobs)
        answers = [decide(self._voters(matches, k, by_distance=by_distance)) for matches in blocks]
        return np.concatenate(answers)[query_of_row]

    def _search(self, queries: np.ndarray, k: int, classes: int, n_jobs: int | None) -> Iterator[Matches]:
        """In blocks that stay small while many points tie, so that memory is never queries x rows."""
        points = len(self.counts)
        start, size = 0, _CELLS_IN_A_BLOCK // points
        while start < len(queries):
            size = max(1, min(size, _LARGEST_BLOCK, _CELLS_IN_A_BLOCK // classes))
            matches = self._index.nearest_with_ties(queries[start : start + size], min(k, points), n_jobs)
            yield matches
            start += size
            size = min(8 * size, _CELLS_IN_A_BLOCK * size // len(matches.rows))

    def _voters(self, matches: Matches, k: int, *, by_distance: bool) -> Voters:
        """The k nearest points hold at least k rows, so the k-th row may come well before the last."""
        starts, distances = matches.starts[:-1], matches.distances
        query = np.repeat(np.arange(len(starts)), np.diff(matches.starts))
        rows_before = np.concatenate([[0], np.cumsum(self.counts[matches.rows])])
        kth_row = np.searchsorted(rows_before, rows_before[starts] + k) - 1
        votes = distances <= distances[kth_row][query]
        query, distance = query[votes], distances[votes]
        weight = np.ones(len(distance))
        if by_distance:
            # 1 / distance, relative to the nearest: it cannot overflow, and exact matches take all the vote.
            nearest = distances[starts][query]
            np.divide(nearest, distance, out=weight, where=distance > nearest)
        return Voters(len(starts), query, matches.rows[votes], distance, weight)


def merge_identical(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, sorted by their bytes, and the position of each row among them."""
    rows = np.add(rows, 0, order="C")  # turns -0.0 into 0.0
    as_bytes = rows.view(np.dtype((np.void, rows.shape[1] * rows.itemsize))).ravel()
    distinct, positions = np.unique(as_bytes, return_inverse=True)
    return distinct.view(rows.dtype).reshape(-1, rows.shape[1]), positions
