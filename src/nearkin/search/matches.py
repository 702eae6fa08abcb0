"""Results whose length differs from query to query."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple, SupportsIndex, overload

import numpy as np
from numba import types

from nearkin.messages.errors import InputError
from nearkin.native.emit import Memory, Value, emitted
from nearkin.native.jit import helper, keyed_kernel
from nearkin.native.threads import each
from nearkin.search.collectors import NO_ROWS, Within
from nearkin.search.ranking import LANES, Pairs, sort_pairs, sorting_room


class Runs(NamedTuple):
    """The arrays of `Matches`, as kernels take them."""

    starts: np.ndarray
    distances: np.ndarray
    rows: np.ndarray


@dataclass(eq=False, slots=True)
class Matches:
    """Neighbours whose number differs from query to query.

    It is a sequence with an item for each query: the distances of its matches, and their rows.

    Parameters
    ----------
    starts : ndarray of shape (queries + 1,)
        Query i has the places `starts[i]:starts[i + 1]`, ordered by distance, then by row.
    distances : ndarray
        The distance of each match.
    rows : ndarray
        The row of each match.

    Examples
    --------
    >>> from nearkin.search import build_index
    >>> found = build_index([[0], [2], [9]]).within([[8], [1]], radius=1)
    >>> len(found), found[1]
    (2, (array([1., 1.]), array([0, 1])))
    >>> found.to_pairs().tolist()
    [[0, 2], [1, 0], [1, 1]]
    """

    starts: np.ndarray
    distances: np.ndarray
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, query: SupportsIndex) -> tuple[np.ndarray, np.ndarray]: ...
    @overload
    def __getitem__(self, query: slice) -> Matches: ...
    def __getitem__(self, query: SupportsIndex | slice) -> tuple[np.ndarray, np.ndarray] | Matches:
        """One query's distances and rows, as views, or the matches of a slice of the queries."""
        if isinstance(query, slice):
            counts = np.diff(self.starts)[query]
            starts = np.append(0, counts.cumsum())
            places = np.arange(starts[-1]) + np.repeat(self.starts[:-1][query] - starts[:-1], counts)
            return Matches(starts, self.distances[places], self.rows[places])
        if not -len(self) <= (at := operator.index(query)) < len(self):
            raise IndexError(f"There is no query {at} among these {len(self):,}.")
        run = slice(self.starts[:-1][at], self.starts[1:][at])
        return self.distances[run], self.rows[run]

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for start, stop in pairwise(self.starts.tolist()):
            yield self.distances[start:stop], self.rows[start:stop]

    @property
    def flat(self) -> Runs:
        """`starts`, `distances` and `rows` as a named tuple."""
        return Runs(
            np.ascontiguousarray(self.starts, np.int64),
            np.ascontiguousarray(self.distances, np.float64),
            np.ascontiguousarray(self.rows, np.int64),
        )

    def to_pairs(self) -> np.ndarray:
        """The query and the row of each match, in an array of shape (matches, 2) that follows `distances`."""
        return np.column_stack([np.arange(len(self)).repeat(np.diff(self.starts)), self.rows])

    def to_sparse(self, columns: int | None = None) -> Any:
        """The distances as a SciPy `csr_array` of queries by rows. A distance of 0 is stored too.

        It has so many `columns`, or by default just enough for the last row that is matched.
        """
        from scipy import sparse

        least, needed = self.rows.min(initial=0), int(self.rows.max(initial=-1)) + 1
        if least < 0 or needed > np.iinfo(np.int64).max:
            wild = least if least < 0 else needed - 1
            raise InputError(f"A sparse matrix has no column for the id {wild}. Use to_pairs() instead.")
        if not (columns is None or (isinstance(columns, Integral) and columns >= needed)):
            raise InputError(f"columns is {columns!r}, but must be a whole number of at least {needed:,}.")
        shape = len(self), needed if columns is None else columns
        # A copy, as SciPy would sort these arrays in place.
        return sparse.csr_array((self.distances, self.rows, self.starts), shape, copy=True)

    @classmethod
    def empty(cls, counts: np.ndarray) -> Matches:
        starts = np.zeros(len(counts) + 1, np.int64)
        np.add.accumulate(counts, out=starts[1:])
        return cls(starts, np.empty(starts[-1]), np.empty(starts[-1], np.int64))

    @classmethod
    def of_table(cls, distances: np.ndarray, rows: np.ndarray) -> Matches:
        return cls(np.arange(len(rows) + 1) * rows.shape[1], distances.ravel(), rows.ravel())

    def without(self, own: np.ndarray) -> Matches:
        """Drop from each query's matches the row `own[query]`."""
        return self.only(self.rows != np.repeat(own, np.diff(self.starts)))

    def only(self, kept: np.ndarray) -> Matches:
        dropped_before = np.searchsorted(np.flatnonzero(~kept), self.starts)
        return Matches(self.starts - dropped_before, self.distances[kept], self.rows[kept])


def blocks_of(counts: np.ndarray, most: float) -> Iterator[slice]:
    """Consecutive runs of queries, each of one query or with `counts` that add up to at most `most`."""
    before, start = np.append(0, np.cumsum(counts)), 0
    while start < len(counts) - 1 and before[-1] - before[start] > most:
        stop = max(start + 1, int(np.searchsorted(before, before[start] + most, "right")) - 1)
        yield slice(start, stop)
        start = stop
    yield slice(start, len(counts))


def sort_hits(hits: Within, matches: Matches, places: np.ndarray = NO_ROWS) -> None:
    """Write each query's hits, in order, to the matches of the query with its place. The hits are spoilt."""
    distances, rows = hits.distances, hits.rows
    if hits.slots > 1:
        distances, rows = np.empty_like(distances), np.empty_like(rows)
        _group(None, hits, np.cumsum(hits.totals[:-1]), distances, rows)
    longest = int(hits.totals[0] if len(hits.radii) == 1 else hits.totals[:-1].max(initial=0))
    room = np.empty(sorting_room(longest) + LANES, np.int32)
    _sort(None, hits.totals, distances, rows, matches.flat, places, room)


@keyed_kernel
def _group(hits: Within, ends: np.ndarray, distances: np.ndarray, rows: np.ndarray) -> None:
    for hit in range(hits.totals[-1]):
        query = np.uint64(hits.queries[hit])
        ends[query] -= 1
        distances[np.uint64(ends[query])], rows[np.uint64(ends[query])] = hits.distances[hit], hits.rows[hit]


@keyed_kernel
def _sort(totals: Any, distances: Any, rows: Any, matches: Runs, places: Any, room: Any) -> None:
    at = 0
    for query in range(len(totals) - 1):
        start = matches.starts[places[query] if len(places) else query]
        _sort_run(distances, rows, at, totals[query], matches, start, room)
        at += totals[query]


@emitted(types.none)
def _sort_run(
    distances: Memory, rows: Memory, at: Value, count: Value, matches: Any, start: Value, room: Memory
) -> None:
    target = Pairs(matches.distances, matches.rows).after(start)
    sort_pairs(Pairs(distances, rows).after(at), count, target, room.aligned())


def gather(parts: list[tuple[np.ndarray, Matches]], count: int, threads: int = 1) -> Matches:
    """Join batches, each given with the places of its queries. Empties `parts`, to free them on the way."""
    counts = np.empty(count, np.int64)
    for places, part in parts:
        counts[places] = np.diff(part.starts)
    whole = Matches.empty(counts)

    def place_last(_: int) -> None:
        places, part = parts.pop()
        _place(None, places, part.flat, whole.flat)

    each(place_last, range(len(parts)), threads)
    return whole


@keyed_kernel
def _place(places: np.ndarray, part: Runs, whole: Runs) -> None:
    for query in range(len(places)):
        shift = whole.starts[places[query]] - part.starts[query]
        for item in range(part.starts[query], part.starts[query + 1]):
            whole.distances[np.uint64(item + shift)] = part.distances[np.uint64(item)]
            whole.rows[np.uint64(item + shift)] = part.rows[np.uint64(item)]


def interleaved(left: Matches, right: Matches, k: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Merge two searches for the same queries, keeping the k nearest of each query, or all.

    Returns the `starts` of the result, and each match's place in those of `left` and then of `right`.
    """
    total = len(left.rows) + len(right.rows)
    most = total if k is None else min(int(k), total)
    starts, order = np.empty(len(left.starts), np.int64), np.empty(min(total, most * len(left)), np.int64)
    _interleave(None, left.flat, right.flat, most, starts, order)
    return starts, order[: starts[-1]]


@keyed_kernel
def _interleave(left: Runs, right: Runs, most: int, starts: np.ndarray, order: np.ndarray) -> None:
    starts[0] = 0
    for query in range(len(starts) - 1):
        at_left, left_end = left.starts[query], left.starts[query + 1]
        at_right, right_end = right.starts[query], right.starts[query + 1]
        starts[query + 1] = starts[query] + min(most, left_end - at_left + right_end - at_right)
        for place in range(starts[query], starts[query + 1]):
            if at_right == right_end or (at_left < left_end and _precedes(left, at_left, right, at_right)):
                order[place] = at_left
                at_left += 1
            else:
                order[place] = len(left.rows) + at_right
                at_right += 1


@helper
def _precedes(left: Runs, at_left: int, right: Runs, at_right: int) -> bool:
    if left.distances[at_left] == right.distances[at_right]:
        return left.rows[at_left] < right.rows[at_right]
    return left.distances[at_left] < right.distances[at_right]
