"""Blocks of rows of bits, stored column by column: a *plane* holds one bit of each row.

Adding up a query's planes counts, for all the rows at once, the set bits that each shares with it. That takes
only logical instructions, and only the columns that the query has set. The counts are planes too: one *digit*
for each place of a binary number.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, constant, emitted, set_bits, steps
from nearkin.native.jit import keyed_kernel
from nearkin.native.threads import each, slices
from nearkin.native.vectors import add_bits, bit_length, minimum, on_stack
from nearkin.search.arrays import aligned_empty
from nearkin.search.stored import prefetch_row, row_of

LANES = 8  # words in a plane
BLOCK = 64 * LANES

_LOW_DIGITS = 4  # these stay in registers
_GROUP = 2**_LOW_DIGITS  # planes that are added at a time


def planes_of(words: np.ndarray, rows: np.ndarray, threads: int) -> np.ndarray:
    """These rows as [block, column, LANES]. Each block ends in an empty plane, and the last is padded."""
    planes = aligned_empty((-(-len(rows) // BLOCK), 64 * words.shape[1] + 1, LANES), np.int64)
    each(
        lambda part: _transpose(None, words, rows[BLOCK * part.start : BLOCK * part.stop], planes[part]),
        slices(len(planes), threads, 1 + 128 // words.shape[1], len(planes)),
        threads,
    )
    return planes


@keyed_kernel
def _transpose(words: np.ndarray, rows: np.ndarray, planes: np.ndarray) -> None:
    _transpose_blocks(words, rows, planes)


@emitted(types.none)
def _transpose_blocks(words: Memory, rows: Memory, planes: Memory) -> None:
    """Each lane of 64 planes is a square of bits, which is turned by swapping ever smaller quarters."""
    count, last = words.shape[1], rows.shape[0] - 1
    for block in steps(0, planes.shape[0]):
        target = planes.after(block * planes.shape[1] * LANES)
        for member in steps(0, constant(BLOCK, np.int64)):
            prefetch_row.emit(words, rows[minimum(block * BLOCK + member + 16, last)])
            row = row_of(words, rows[minimum(block * BLOCK + member, last)])
            for word in steps(0, count):
                target[(64 * word + (member & 63)) * LANES + (member >> 6)] = row[word]
        for half in (32, 16, 8, 4, 2, 1):
            lower = sum(1 << bit for bit in range(64) if not bit & half)
            for pair in steps(0, 32 * count):
                at = (pair + (pair & -half)) * LANES
                first, second = target.load(at, LANES), target.load(at + half * LANES, LANES)
                changes = ((first >> half) ^ second) & lower
                target[at], target[at + half * LANES] = first ^ (changes << half), second ^ changes
        target[64 * count * LANES] = constant(0, np.int64, LANES)


class Columns(NamedTuple):
    """Where each query's planes start in a block. Its list is filled up to whole groups by the empty one."""

    places: Any
    cuts: Any

    @classmethod
    def of(cls, words: np.ndarray, counts: np.ndarray) -> "Columns":
        """Those of queries with these words, and so many set bits."""
        columns = cls(
            np.empty(counts.sum() + _GROUP * len(counts), np.int64), np.empty(len(counts) + 1, np.int64)
        )
        _list(None, words, columns)
        return columns


@keyed_kernel
def _list(words: np.ndarray, columns: Columns) -> None:
    _list_columns(words, columns)


@emitted(types.none)
def _list_columns(words: Memory, columns: Columns) -> None:
    end = Variable(0)
    columns.cuts[0] = end.value
    for query in steps(0, words.shape[0]):
        for word in steps(0, words.shape[1]):
            for bit in set_bits(row_of(words, query)[word]):
                columns.places[end.value] = (64 * word + bit) * LANES
                end.value += 1
        columns.places[end.value] = (words.shape[1] * 64 * LANES).spread(_GROUP)
        columns.cuts[query + 1] = end.value = (end.value + _GROUP - 1) & -_GROUP


class Overlaps:
    """Emits the count of the set bits that each row of a block shares with a query."""

    def __init__(self, planes: Memory, block: Value, columns: Columns, query: Value) -> None:
        planes, nothing = planes.after(block * planes.shape[1] * LANES), constant(0, np.int64, LANES)
        start, stop = columns.cuts[query], columns.cuts[query + 1]
        self._digits, self._end = on_stack(np.int64, 64 * LANES), bit_length(stop - start) * LANES
        low = [Variable(nothing) for _ in range(_LOW_DIGITS)]

        def carry_from(first: Value, digits: int) -> Value:
            """Add `2**digits` planes to so many of the lowest digits, and return what they cannot hold."""
            if not digits:
                return planes.load(columns.places[first], LANES)
            left, right = (carry_from(first + half * 2 ** (digits - 1), digits - 1) for half in range(2))
            carry, low[digits - 1].value = add_bits(left, right, low[digits - 1].value)
            return carry

        for at in steps(_LOW_DIGITS * LANES, self._end, LANES):
            self._digits[at] = nothing
        for first in steps(start, stop, _GROUP):
            carry = Variable(carry_from(first, _LOW_DIGITS))
            for at in steps(_LOW_DIGITS * LANES, self._end, LANES):
                digit = self._digits.load(at, LANES)
                self._digits[at], carry.value = digit ^ carry.value, digit & carry.value
        for place, variable in enumerate(low):
            self._digits[place * LANES] = variable.value

    def at_least(self, count: Value) -> Value:
        """A plane with the bit of each row that shares at least so many, up to all that the query has."""
        passes, rest = Variable(constant(-1, np.int64, LANES)), Variable(count)
        for at in steps(0, self._end, LANES):
            digit, is_spare = self._digits.load(at, LANES), (rest.value & 1) - 1
            passes.value = (passes.value & digit) | ((passes.value | digit) & is_spare)
            rest.value >>= 1
        return passes.value
