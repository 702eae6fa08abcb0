"""What a search keeps. A traversal asks a collector for a query's `limit`, and `offer`s it rows.

A collector serves one batch of queries, numbered from 0. Between a query's `begin` and `finish`, a traversal
must offer every stored row that is not beyond the limit, each once, and may offer others. A limit is brought
up to date by `settle`, which a traversal calls as often as suits it. It may have `slots` consecutive queries
under way at once. A collector that `ranks` lowers its limit as it goes, and one that `counts` needs no
distances. One that has `take_regions` is shown a node's children first, and names those that a tree need not
search. The methods are emitted code, in which fields are stand-ins.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import (
    Memory,
    Value,
    Variable,
    constant,
    emitted,
    so_long_as,
    steps,
    subroutine,
    when,
    where,
)
from nearkin.native.vectors import bit_length, maximum, minimum, prefetch
from nearkin.search.copies import Copies
from nearkin.search.ranking import LANES, Pairs, bound_on_kth, keep_within, sort_pairs, sorting_room

LARGEST_OFFER = 32  # rows in one `offer_block`
NO_ROW = -1

# An empty array stands for an option that is not in use, so that one kernel serves with and without it.
NO_ROWS, NO_DISTANCES = np.empty(0, np.int64), np.empty(0)

_LIMIT, _COUNT, _DUE, _OWN = range(_STATE := 4)


@emitted(types.none)
def begin(collector: Any, query: Value) -> None:
    collector.begin(query)


@emitted(types.float64)
def limit(collector: Any, query: Value) -> Value:
    return collector.limit(query)


@emitted(types.none)
def offer(collector: Any, query: Value, distance: Value, row: Value, copies: Copies) -> None:
    collector.offer(query, distance, row.to(np.int64), copies)


@emitted(types.none)
def settle(collector: Any, query: Value) -> None:
    collector.settle(query)


@emitted(types.none)
def finish(collector: Any, query: Value) -> None:
    collector.finish(query)


def _optional(array: Memory, at: Value, otherwise: Value) -> Value:
    found = Variable(otherwise)
    with when(array.shape[0] > 0):
        found.value = array[at].to(otherwise.dtype)
    return found.value


def with_its_copies(row: Value, copies: Copies) -> Value:
    """How many rows a stored one stands for."""
    return _optional(copies.counts, row, constant(1, np.int64))


def _own_row(collector: Any, query: Value) -> Value:
    return _optional(collector.own, query, constant(NO_ROW, np.int64))


def _with_copies(row: Value, copies: Copies, most: Value | int, own: Value) -> Iterator[Value]:
    """A run-time loop over up to `most` of a row and its copies, in order, but for the query's `own`."""
    current, taken = Variable(row), Variable(0)
    with so_long_as(lambda: (current.value >= 0) & (taken.value < most)):
        with when(current.value.differs(own), likely=True):
            yield current.value
            taken.value += 1
        current.value = _optional(copies.following, current.value, constant(NO_ROW, np.int64))


class Table(NamedTuple):
    """Where each query's k nearest are written. A place that no row fills gets infinity and `NO_ROW`."""

    distances: Any  # [line, k]
    rows: Any
    lines: Any = NO_ROWS  # each query's line, if not its own number
    beyond: Any = NO_DISTANCES  # if wanted, for each query: no other row is nearer than this
    found: Any = NO_ROWS  # if wanted, in place of filling up the lines: how many rows each query found

    @classmethod
    def empty(cls, queries: int, k: int, with_beyond: bool = False) -> "Table":
        beyond = np.empty(queries) if with_beyond else NO_DISTANCES
        return cls(np.empty((queries, k)), np.empty((queries, k), np.int64), NO_ROWS, beyond)


class Nearest(NamedTuple):
    """The k nearest rows. Offers are held unordered, thinned out now and then, and sorted once at the end."""

    table: Table
    own: Any  # if any, the row that each query must not find
    bounds: Any  # if any, the limit with which each query starts
    slack: Any  # how far the limit stays beyond the k-th row, so that `table.beyond` can too
    patience: Any  # how many offers are taken between one thinning and the next
    slots: Any  # a power of two, or all the queries
    workspace: Any  # each slot's state, each slot's pairs, the pairs of one more, and room to sort

    ranks, counts = True, False  # type: ignore[misc]

    @classmethod
    def filling(
        cls, table: Table, own: np.ndarray, bounds: np.ndarray, slack: float, patience: int, slots: int
    ) -> "Nearest":
        return cls(table, own, bounds, slack, patience, slots, new_workspace(table.rows.shape[1], slots))

    @property
    def k(self) -> Any:
        return self.table.rows.shape[1]

    def begin(self, query: Value) -> None:
        state = self._state(query)
        state[_LIMIT] = _optional(self.bounds, query, constant(math.inf, np.float64)).view(np.int64)
        state[_COUNT], state[_OWN] = constant(0, np.int64), _own_row(self, query)
        state[_DUE] = where(self.k > 1, self.k, LANES // 2)  # `offer` itself keeps the limit of one row fresh
        for line in self._line(query):
            prefetch(line, self.k)

    def limit(self, query: Value) -> Value:
        return self._state(query)[_LIMIT].view(np.float64)

    def offer(self, query: Value, distance: Value, row: Value, copies: Copies) -> None:
        state = self._state(query)
        with when(distance <= self.limit(query)):
            for each in _with_copies(row, copies, self.k + 1, state[_OWN]):
                held = self._held(self._slot(query))
                with when(self.k.equals(1)):
                    nearer = _lower_limit(state, distance, self.slack)
                    state[_COUNT] -= (state[_COUNT].equals(1) & (held.distances[0] > nearer)).to(np.int64)
                held.put(state[_COUNT], distance, each)
                self._set_count(query, state[_COUNT] + 1)

    def offer_block(self, query: Value, distances: Value, rows: Value, chosen: Value) -> None:
        """Offer the lanes whose bit is `chosen`. None of their rows may have copies."""
        state = self._state(query)
        chosen &= rows.differs(state[_OWN].to(np.int32)).bits()
        self._set_count(
            query, self._held(self._slot(query)).put_chosen(state[_COUNT], distances, rows, chosen)
        )

    def settle(self, query: Value) -> None:
        """Bring the limit down to about the k-th distance, if enough has been offered since the last time."""
        with when(self._state(query)[_COUNT] >= self._state(query)[_DUE]):
            self._tighten(query)

    def finish(self, query: Value) -> None:
        state, ordered, line = self._state(query), self._held(self.slots), self._line(query)
        with when(state[_COUNT] > self.k + (self.k >> 2) + LANES // 2):
            self._tighten(query)
        count = Variable(state[_COUNT])
        sort_pairs(self._held(self._slot(query)), count.value, ordered, self._held(self.slots + 1).distances)
        with so_long_as(lambda: (count.value > 0) & (ordered.distances[count.value - 1] > self.limit(query))):
            count.value -= 1  # a block may offer rows just beyond the limit
        with when(self.table.found.shape[0] > 0):
            self.table.found[query] = count.value
        with when(self.table.found.shape[0].equals(0)):
            for place in steps(count.value, self.k + 1):
                ordered.put(place, constant(math.inf, np.float64), constant(NO_ROW, np.int64))
            count.value = self.k
        ordered.copy(minimum(count.value, self.k), line)
        with when(self.table.beyond.shape[0] > 0):
            self.table.beyond[query] = minimum(ordered.distances[self.k], self.limit(query))

    def _tighten(self, query: Value) -> None:
        _thin_out(
            self._state(query),
            self._held(self._slot(query)),
            self._held(self.slots),
            self.k,
            self.slack,
            self.patience,
        )

    def _set_count(self, query: Value, count: Value) -> None:
        self._state(query)[_COUNT] = count
        with when(count >= _most_held(self.k), likely=False):
            self._tighten(query)

    def _slot(self, query: Value) -> Value:
        return query.to(np.int64) & ((1 << bit_length(self.slots - 1)) - 1)

    def _state(self, query: Value) -> Memory:
        return self.workspace.view(np.int64).after(self._slot(query) * _STATE)

    def _held(self, slot: Value) -> Pairs:
        capacity = _capacity(self.k)
        distances = self.workspace.after(self.slots * _STATE).aligned().after(slot * (capacity >> 1) * 3)
        return Pairs(distances, distances.after(capacity).view(np.int32))

    def _line(self, query: Value) -> Pairs:
        line = _optional(self.table.lines, query, query.to(np.int64))
        return Pairs(self.table.distances, self.table.rows).after(line * self.k)


def new_workspace(k: int, slots: int) -> np.ndarray:
    """Room for `Nearest`, with at most this k and so many slots."""
    capacity = _capacity(k)
    return np.empty(_STATE * slots + (slots + 1) * 3 * capacity // 2 + sorting_room(capacity) // 2 + LANES)


def _most_held(k: Any) -> Any:
    return 2 * k + 2 * LARGEST_OFFER


def _capacity(k: Any) -> Any:
    return (_most_held(k) + LARGEST_OFFER + 2 * LANES) & -LANES


def _lower_limit(state: Memory, bound: Value, slack: Value) -> Value:
    """Bring the limit down to just beyond a distance that k rows are within, and return it."""
    nearer = minimum(bound + abs(bound) * 2.0**-24 + slack, state[_LIMIT].view(np.float64))
    state[_LIMIT] = nearer.view(np.int64)
    return nearer


@subroutine()
def _thin_out(state: Memory, held: Pairs, spare: Pairs, k: Value, slack: Value, patience: Value) -> None:
    """Drop the pairs that at least k others come before. The room to sort follows `spare`."""
    nearer = _lower_limit(state, bound_on_kth(held.distances, state[_COUNT], k), slack)
    state[_COUNT] = keep_within(held, state[_COUNT], nearer)
    with when(state[_COUNT] > k + (k >> 1) + LARGEST_OFFER, likely=False):  # only rows can break so many ties
        sort_pairs(held, state[_COUNT], spare, spare.rows.after(_capacity(k)))
        spare.copy(k, held)
        state[_LIMIT], state[_COUNT] = spare.distances[k - 1].view(np.int64), k
    state[_DUE] = minimum(maximum(state[_COUNT], k) + patience, _most_held(k))


class Count(NamedTuple):
    """How many rows are within each query's radius."""

    radii: Any
    totals: Any

    ranks, counts, slots = False, True, 2**62  # type: ignore[misc]

    def begin(self, query: Value) -> None:
        self.totals[query] = constant(0, np.int64)

    def limit(self, query: Value) -> Value:
        return self.radii[query]

    def offer(self, query: Value, distance: Value, row: Value, copies: Copies) -> None:
        with when(distance <= self.radii[query]):
            self.add(query, with_its_copies(row, copies))

    def add(self, query: Value, count: Value) -> None:
        """Count rows that are known to be within the limit, in place of offering them."""
        self.totals[query] += count

    def settle(self, query: Value) -> None:
        pass

    def finish(self, query: Value) -> None:
        pass


class Within(NamedTuple):
    """The rows within each query's radius, in the order met. Those that do not fit are still counted."""

    radii: Any
    own: Any  # if any, the row that each query must not find
    slots: Any  # with one, the hits come grouped by query
    totals: Any  # for each query, and then for all
    queries: Any
    distances: Any
    rows: Any

    ranks, counts = False, False  # type: ignore[misc]

    @classmethod
    def with_room(cls, radii: np.ndarray, own: np.ndarray, slots: int, room: int) -> "Within":
        room += LARGEST_OFFER
        hits = np.empty(room, np.int32), np.empty(room), np.empty(room, np.int32)
        return cls(radii, own, slots, np.zeros(len(radii) + 1, np.int64), *hits)

    @property
    def overflowed(self) -> bool:
        return self.totals[-1] > len(self.rows) - LARGEST_OFFER

    def begin(self, query: Value) -> None:
        pass

    def settle(self, query: Value) -> None:
        pass

    def finish(self, query: Value) -> None:
        pass

    def limit(self, query: Value) -> Value:
        return self.radii[query]

    def offer(self, query: Value, distance: Value, row: Value, copies: Copies) -> None:
        with when(distance <= self.radii[query]):
            for each in _with_copies(row, copies, 2**62, _own_row(self, query)):
                at = self._next_place()
                self.queries[at] = query.to(np.int32)
                Pairs(self.distances, self.rows).put(at, distance, each)
                self._add(query, 1)

    def offer_block(self, query: Value, distances: Value, rows: Value, chosen: Value) -> None:
        chosen &= ((distances <= self.radii[query]) & rows.differs(_own_row(self, query).to(np.int32))).bits()
        at = self._next_place()
        self.queries[at] = query.to(np.int32).spread(rows.lanes)
        self._add(query, Pairs(self.distances, self.rows).put_chosen(at, distances, rows, chosen) - at)

    def _next_place(self) -> Value:
        """Where to write. Once the room is full, that is always the margin at its end."""
        return minimum(self.totals[self.radii.shape[0]], self.rows.shape[0] - LARGEST_OFFER)

    def _add(self, query: Value, count: Value | int) -> None:
        self.totals[query] += count
        self.totals[self.radii.shape[0]] += count
