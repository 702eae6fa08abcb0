"""The scans that keep the source's own table, in its order, and so take no room for a copy.

A few queries spend their time waiting for memory. So threads share out the rows, and not the queries.
"""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from nearkin.native.threads import each, thread_count
from nearkin.search.collectors import NO_DISTANCES, NO_ROWS, Table
from nearkin.search.index import LEAST_SLACK, Index
from nearkin.search.norms.base import NormIndex, Source

_PART_BYTES = 2**23  # fewer are read sooner than a thread is woken
_LARGEST_K = 48  # each part finds k rows, which for a larger k costs more than the parting saves


class RowMajorIndex(NormIndex):
    algorithm = "brute"

    def __init__(self, source: Source) -> None:
        self._values, self._is_plain = source.values, source.is_plain
        super().__init__(source)

    def _own_points(self) -> np.ndarray:
        return self._values

    def _unpack(self, target: np.ndarray) -> None:
        target[:] = self._values

    @abstractmethod
    def _most_parts(self, part_bytes: int) -> int:
        """Into how many parts of about this size the rows can be cut."""

    @abstractmethod
    def _part(self, number: int, parts: int) -> Self:
        """A scan of one of so many parts of the rows."""

    def _ready_for(self, queries: float, k: int, n_jobs: int | None) -> Index:
        if 0 < k <= _LARGEST_K and queries <= self._full_pass and (most := self._most_parts(_PART_BYTES)) > 1:
            return self._changed(_parts=min(most, thread_count(n_jobs)))
        return self

    def _fill(
        self,
        batch: np.ndarray,
        table: Table,
        stop: np.ndarray,
        own: np.ndarray = NO_ROWS,
        slack: float = LEAST_SLACK,
        bounds: np.ndarray = NO_DISTANCES,
    ) -> Any:
        if self._parts == 1:
            return super()._fill(batch, table, stop, own, slack, bounds)

        def search(number: int) -> Table:
            found = Table.empty(len(batch), table.rows.shape[1], with_beyond=True)
            Index._fill(self._part(number, self._parts), batch, found, stop, own, slack, bounds)
            return found

        _merge(each(search, range(self._parts), self._parts), table)
        return None


def _merge(parts: list[Table], table: Table) -> None:
    """Write the nearest of all the parts' rows to a table."""
    distances, rows = (np.concatenate([part[field] for part in parts], axis=1) for field in range(2))
    k, lines = table.rows.shape[1], table.lines if len(table.lines) else slice(None)
    # Without a sign, an unfilled place comes after any row.
    first = np.arange(len(rows))[:, None], np.lexsort((rows.view(np.uint64), distances))[:, : k + 1]
    distances, rows = distances[first], rows[first]
    table.distances[lines], table.rows[lines] = distances[:, :k], rows[:, :k]
    if len(table.beyond):
        table.beyond[:] = np.min([distances[:, k], *(part.beyond for part in parts)], axis=0)
