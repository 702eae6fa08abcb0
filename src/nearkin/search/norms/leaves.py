"""Rows stored leaf by leaf, and column by column within a leaf, so that one vector holds many rows."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, emitted, so_long_as, steps, when
from nearkin.native.jit import keyed_kernel
from nearkin.native.target import VECTOR_BITS
from nearkin.native.vectors import bit_count, least_lane, lowest_bit, minimum
from nearkin.search.arrays import aligned_empty
from nearkin.search.collectors import NO_ROWS
from nearkin.search.copies import Copies
from nearkin.search.metrics.minkowski import (
    Norm,
    block_totals,
    decide,
    grasp,
    key_of,
    reach,
    root_of,
    roots_are_distances,
)
from nearkin.search.metrics.rough_powers import may_be_within
from nearkin.search.norms.partition import LEAF, Nodes
from nearkin.search.stored import cells

BLOCK = VECTOR_BITS // 16  # rows compared at once: four vectors


class Leaves(NamedTuple):
    """A leaf holds the positions `start:stop`; column c starts at `start * width + c * (stop - start)`.

    The values and the rows are one block longer than needed, as loads overrun a leaf.
    """

    values: Any  # in the rows' own type
    rows: Any  # the row at each position
    before: Any = NO_ROWS  # where rows have copies: how many rows all the earlier positions stand for

    @classmethod
    def empty(cls, source: np.ndarray, rows: np.ndarray) -> "Leaves":
        """Room for these rows of the source, in an order that may still be changed."""
        size = len(rows) * source.shape[1]
        values, padded = aligned_empty((size + BLOCK,), source.dtype), np.empty(len(rows) + BLOCK, np.int32)
        values[size:], padded[: len(rows)] = 0, rows
        return cls(values, padded)

    def pack(self, table: np.ndarray, order: np.ndarray, nodes: Nodes, start: int) -> None:
        """Copy `table[order]` to the positions from `start` on, in the leaves of these nodes."""
        _move(table.dtype.char, table, order, nodes, self.values[start * table.shape[1] :], True)

    def unpack(self, nodes: Nodes, table: np.ndarray) -> None:
        """Write each stored row to its place in the table."""
        _move(table.dtype.char, table, self.rows, nodes, self.values, False)

    def with_copies(self, copies: Copies) -> "Leaves":
        if not len(copies.counts):
            return self
        return self._replace(
            before=np.append(0, np.cumsum(copies.counts[self.rows[:-BLOCK]], dtype=np.int64))
        )

    def rows_between(self, start: Value, stop: Value) -> Value:
        """Emit how many rows these positions stand for."""
        count = Variable(stop - start)
        with when(self.before.shape[0] > 0):
            count.value = self.before[stop] - self.before[start]
        return count.value


@keyed_kernel
def _move(table: np.ndarray, order: np.ndarray, nodes: Nodes, values: np.ndarray, packing: bool) -> None:
    move_leaves(table, order, nodes, values, packing)


@emitted(types.none)
def move_leaves(table: Memory, order: Memory, nodes: Nodes, values: Memory, packing: Value) -> None:
    """Copy the rows of these nodes' leaves from `table[order]` to `values` if `packing`, and else back."""
    width, (count, parts) = table.shape[1], nodes.children.shape
    for node in steps(0, count):
        for part in steps(0, parts):
            start, stop = nodes.span(node, part)
            with when(nodes.children[node * parts + part].equals(LEAF)):
                for column in steps(0, width):
                    run = values.after(start * width + column * (stop - start) - start)
                    with when(packing):
                        for position in steps(start, stop):
                            run[position] = table[order[position].to(np.int64) * width + column]
                    with when(~packing):
                        for position in steps(start, stop):
                            table[order[position].to(np.int64) * width + column] = run[position]


class Block(NamedTuple):
    """A query at some rows of a leaf, in emitted code."""

    leaves: Leaves
    norm: Norm
    point: Memory
    start: Value  # the leaf's first position
    size: Value  # its number of rows
    first: Value  # the block's place among them

    @property
    def _values(self) -> Memory:
        return self.leaves.values.after(self.start * self.point.shape[0] + self.first)

    def totals(self) -> Value:
        def differences(column: Value) -> Value:
            return cells(self._values, column * self.size, BLOCK) - self.point[column]

        return block_totals(self.norm, BLOCK, differences)

    def survivors(self, totals: Value, limit: Value) -> Value:
        """A bit for each row that may be within the limit."""
        return self._in_reach(key_of(totals), limit) & ((1 << minimum(self.size - self.first, BLOCK)) - 1)

    def offer(self, totals: Memory, survivors: Value, copies: Copies, collector: Any, query: Value) -> None:
        """Most survivors are dealt with all at once. The others need `decide`, or have copies."""
        norm, rows, left = self.norm, self.leaves.rows.after(self.start + self.first), Variable(survivors)
        # If only the nearest row is wanted, offering it usually leaves no other.
        with when(copies.counts.shape[0].equals(0) & (collector.k > 1 if collector.ranks else True)):
            found = totals.load(0, BLOCK)
            if collector.counts:
                easy = survivors & (found <= grasp(norm, collector.limit(query))).bits()
                collector.add(query, bit_count(easy))
            else:
                easy = survivors & roots_are_distances(norm, key_of(found))
                collector.offer_block(query, root_of.emit(norm, found), rows.load(0, BLOCK), easy)
            left.value ^= easy
        with when(left.value.differs(0)):
            keys = key_of(totals.load(0, BLOCK))
            lane = Variable(least_lane(keys, left.value) if collector.ranks else lowest_bit.emit(left.value))
            with so_long_as(lambda: left.value.differs(0)):
                row = self._values.after(lane.value), self.size, self.point
                with when(may_be_within(norm, collector.limit(query), *row)):
                    distance = decide(norm, totals[lane.value], *row)
                    collector.offer(query, distance, rows[lane.value].to(np.int64), copies)
                left.value ^= 1 << lane.value
                if collector.ranks:  # deciding may be slow, so the limit is kept fresh to spare the next rows
                    collector.settle(query)
                    left.value &= self._in_reach(keys, collector.limit(query))
                lane.value = lowest_bit.emit(left.value | 1 << BLOCK)

    def _in_reach(self, keys: Value, limit: Value) -> Value:
        return (keys <= key_of(reach.emit(self.norm, limit))).bits()
