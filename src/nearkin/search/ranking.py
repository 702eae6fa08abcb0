"""Emitted code that selects and sorts (distance, row) pairs: by distance, then by row.

Both steps compare whole vectors and have almost no branch, so they cost less than keeping a heap would.
"""

import math
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from nearkin.native.emit import (
    Memory,
    Value,
    Variable,
    constant,
    either,
    set_bits,
    so_long_as,
    steps,
    subroutine,
    when,
    where,
)
from nearkin.native.vectors import bit_count, bit_length, joined, lane_numbers, maximum, minimum, store_chosen

LANES = 16  # pairs are read and written this many at a time, so their arrays need as many to spare

_SHORT_RUN = 16
_LARGEST = 2**63 - 1


class Pairs(NamedTuple):
    distances: Memory
    rows: Memory

    def after(self, at: Value) -> "Pairs":
        return Pairs(self.distances.after(at), self.rows.after(at))

    def put(self, at: Value, distance: Value, row: Value) -> None:
        self.distances[at], self.rows[at] = distance, row.to(self.rows.dtype)

    def put_chosen(self, at: Value, distances: Value, rows: Value, chosen: Value) -> Value:
        """Write the lanes whose bit is `chosen`, from `at` on. Returns where they end."""
        store_chosen(chosen, at, (self.distances, distances), (self.rows, rows))
        return at + bit_count(chosen)

    def copy(self, count: Value, target: "Pairs") -> None:
        for at in steps(0, count & -LANES, LANES):
            target.put(at, self.distances.load(at, LANES), self.rows.load(at, LANES))
        for at in steps(count & -LANES, count):
            target.put(at, self.distances[at], self.rows[at])


def _inside(at: Value, count: Value) -> Value:
    return lane_numbers(LANES) < (count - at).to(np.int32)


def bound_on_kth(distances: Memory, count: Value, k: Value) -> Value:
    """A distance that at least k of these do not exceed, and seldom many more. There must be k of them.

    It is the least of some pivots that passes. Any number is a fair pivot, so they may lie past the end.
    """
    stride = maximum(count >> 2, LANES // 4)
    pivots = joined([distances.load(stride * quarter, LANES // 4) for quarter in range(4)])
    covered, furthest = Variable(constant(0, np.int64, LANES)), Variable(distances[0])
    for item in steps(0, count):
        covered.value = where(pivots >= distances[item], covered.value + 1, covered.value)
        furthest.value = maximum(distances[item], furthest.value)
    return minimum(where(covered.value >= k, pivots, math.inf).fold(minimum), furthest.value)


def keep_within(pairs: Pairs, count: Value, limit: Value) -> Value:
    """Drop the pairs beyond `limit`, and return how many are left."""
    kept = Variable(0)
    for at in steps(0, count, LANES):
        distances, rows = pairs.distances.load(at, LANES), pairs.rows.load(at, LANES)
        chosen = ((distances <= limit) & _inside(at, count)).bits()
        kept.value = pairs.put_chosen(kept.value, distances, rows, chosen)
    return kept.value


def sorting_room(count: int) -> int:
    """How many 32-bit numbers `sort_pairs` needs for this many pairs: their keys, then the pending runs."""
    return count + 2 * LANES + 2 * (count // _SHORT_RUN + 1)


def sort_pairs(source: Pairs, count: Value, target: Pairs, room: Memory) -> None:
    """Write the pairs to `target` in order. `source` is spoilt."""
    with either(count.equals(1)) as (alone, others):
        with alone:
            target.put(count - 1, source.distances[0], source.rows[0])
        with others:
            _sort_by_keys(source, count, target, room)


@subroutine()
def _sort_by_keys(source: Pairs, count: Value, target: Pairs, room: Memory) -> None:
    """Sort by 32-bit keys: a coarse distance, and below it the pair's place. A run that shares a
    coarse distance is sorted again, by insertion if it is short, and else by keys for its own narrower range.
    """
    keys, pending = room.view(np.uint32), room.view(np.int32).after(count + 2 * LANES)
    start, size, waiting = Variable(0), Variable(count), Variable(0)
    with so_long_as(lambda: size.value > 0):
        unsorted, ordered, length = source.after(start.value), target.after(start.value), size.value
        place_bits = maximum(bit_length(length - 1), 4)
        _write_keys(unsorted, length, place_bits, keys)
        _merge_sorted_vectors(keys, length)
        for item in steps(0, length):
            place = keys[item].to(np.int64) & ((1 << place_bits) - 1)
            ordered.put(item, unsorted.distances[place], unsorted.rows[place])
        for first, last in _tied_runs(keys, length, place_bits.to(np.uint32)):
            with when(last - first <= _SHORT_RUN):
                _insertion_sort(ordered.after(first), last - first)
            with when(last - first > _SHORT_RUN):
                for item in steps(first, last):
                    unsorted.put(item, ordered.distances[item], ordered.rows[item])
                pending[waiting.value] = (start.value + first).to(np.int32)
                pending[waiting.value + 1] = (last - first).to(np.int32)
                waiting.value += 2
        size.value = constant(0, np.int64)
        with when(waiting.value > 0, likely=False):
            waiting.value -= 2
            start.value, size.value = (pending[waiting.value + field].to(np.int64) for field in range(2))


def sort_numbers(numbers: Memory, count: Value, room: Memory) -> None:
    """Sort 32-bit integers in place. `room` takes as many, padded to whole vectors."""
    for at in steps(0, count, LANES):
        inside = _inside(at, count)
        room[at] = _sorted_vector(where(inside, numbers.load(at, LANES, inside), 2**31 - 1))
    _merge_sorted_vectors(room, count)
    for at in steps(0, count, LANES):
        numbers.store(at, room.load(at, LANES), _inside(at, count))


def _ordered_bits(distances: Value) -> Value:
    """Integers in the order of the distances, which a function may make negative."""
    bits = distances.view(np.int64)
    return where(bits < 0, 0 - (bits & _LARGEST), bits)


def _write_keys(pairs: Pairs, count: Value, place_bits: Value, keys: Memory) -> None:
    """Write the keys, padded to whole vectors, and with each vector sorted."""
    low, shift, by_row = Variable(-_LARGEST), Variable(36), Variable(constant(False, np.bool_))
    with when(count > _SHORT_RUN):  # so few can do without the range
        low.value, high, by_row.value = _range(pairs, count)
        shift.value = maximum(bit_length(high - low.value) + place_bits - 32, 0)
    for at in steps(0, count, LANES):
        bits = _ordered_bits(pairs.distances.load(at, LANES))
        bits = where(by_row.value, pairs.rows.load(at, LANES).to(np.int64), bits)
        coarse = (maximum(bits, low.value) - low.value).view(np.uint64) >> shift.value
        places = lane_numbers(LANES, np.uint32) + at.to(np.uint32)
        found = (coarse.to(np.uint32) << place_bits.to(np.uint32)) | places
        keys[at] = _sorted_vector(where(_inside(at, count), found, 2**32 - 1))


def _range(pairs: Pairs, count: Value) -> tuple[Value, Value, Value]:
    """What the coarse distances must span to tell the first pair from the last, and whether that is rows.

    Rows stand in where all distances are equal. Distances of 0 are left out, as their bits lie far below all
    others; the range starts just below the next, so they still come first.
    """
    least, least_above_0, most = (
        Variable(constant(first, np.int64, LANES)) for first in (_LARGEST, _LARGEST, -_LARGEST)
    )
    for at in steps(0, count, LANES):
        bits = _ordered_bits(where(_inside(at, count), pairs.distances.load(at, LANES), pairs.distances[0]))
        least.value, most.value = minimum(bits, least.value), maximum(bits, most.value)
        least_above_0.value = minimum(where(bits.differs(0), bits, _LARGEST), least_above_0.value)
    low, high = Variable(least_above_0.value.fold(minimum) - 1), Variable(most.value.fold(maximum))
    by_row = least.value.equals(high.value).bits().equals(2**LANES - 1)
    with when(by_row, likely=False):
        low.value = high.value = constant(0, np.int64)
        for item in steps(0, count):
            high.value = maximum(pairs.rows[item].to(np.int64), high.value)
    return low.value, high.value, by_row


def _exchanged(keys: Value, flip: int) -> Value:
    """Compare each lane with the one whose number differs by the bits of `flip`, and put the lesser first."""
    others = keys.pick([lane ^ flip for lane in range(LANES)])
    order = [lane if lane < lane ^ flip else LANES + lane for lane in range(LANES)]
    return minimum(keys, others).pick(order, maximum(keys, others))


def _sorted_vector(keys: Value) -> Value:
    """Batcher's bitonic sort, in the form whose every comparison puts the lesser first."""
    return reduce(_exchanged, (1, 3, 1, 7, 2, 1, 15, 4, 2, 1), keys)


def _merge_sorted_vectors(keys: Memory, count: Value) -> None:
    """The same sort across vectors. Keys past the end count as infinite, and so need never be compared."""
    backwards = range(LANES - 1, -1, -1)
    size = Variable(LANES)
    with so_long_as(lambda: size.value < count):
        for upper in _upper_halves(size.value, count):
            lower = upper ^ (2 * size.value - LANES)
            first, second = keys.load(lower, LANES), keys.load(upper, LANES).pick(backwards)
            keys[lower], keys[upper] = minimum(first, second), maximum(first, second).pick(backwards)
        gap = Variable(size.value >> 1)
        with so_long_as(lambda: gap.value >= LANES):
            for upper in _upper_halves(gap.value, count):
                first, second = keys.load(upper - gap.value, LANES), keys.load(upper, LANES)
                keys[upper - gap.value], keys[upper] = minimum(first, second), maximum(first, second)
            gap.value >>= 1
        for at in steps(0, count, LANES):
            keys[at] = reduce(_exchanged, (8, 4, 2, 1), keys.load(at, LANES))
        size.value *= 2


def _upper_halves(half: Value, count: Value) -> Iterator[Value]:
    """Where each vector starts that is in the second half of a stretch of `2 * half` keys."""
    at = Variable(half)
    with so_long_as(lambda: at.value < count):
        yield at.value
        at.value = (at.value + LANES) | half


def _tied_runs(keys: Memory, count: Value, place_bits: Value) -> Iterator[tuple[Value, Value]]:
    """Where each run of sorted keys with one coarse distance starts and ends, if it has two or more."""
    end = Variable(0)
    for at in steps(0, count - 1, LANES):
        ties = ((keys.load(at, LANES) ^ keys.load(at + 1, LANES)) >> place_bits).equals(0)
        for lane in set_bits((ties & _inside(at, count - 1)).bits()):
            first = at + lane
            with when(first >= end.value):
                end.value = first + 2

                def still_tied(first: Value = first) -> Value:
                    return (end.value < count) & ((keys[end.value] ^ keys[first]) >> place_bits).equals(0)

                with so_long_as(still_tied):
                    end.value += 1
                yield first, end.value


def _insertion_sort(pairs: Pairs, count: Value) -> None:
    for item in steps(1, count):
        distance, row, hole = pairs.distances[item], pairs.rows[item], Variable(item)

        def comes_earlier(distance: Value = distance, row: Value = row, hole: Variable = hole) -> Value:
            before = maximum(hole.value - 1, 0)
            other = pairs.distances[before]
            return (hole.value > 0) & (
                (distance < other) | (distance.equals(other) & (row < pairs.rows[before]))
            )

        with so_long_as(comes_earlier):
            pairs.put(hole.value, pairs.distances[hole.value - 1], pairs.rows[hole.value - 1])
            hole.value -= 1
        pairs.put(hole.value, distance, row)
