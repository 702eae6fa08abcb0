"""Groups nearby rows: the shape of both trees, and the order in which a batch of queries is searched.

Only row numbers move. A node is a range of them, cut into up to `FANOUT` parts by splitting its largest
part again and again. A node is recorded as its `FANOUT + 1` cuts; unused parts are empty and come last.

A rule for splitting picks a measure from a sample, and a threshold on it. The threshold is the sample's
mean, which is near its median but drawn to gaps between groups. The two extremes are left out of it, so
that one wild row cannot drag it away from all the others.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, constant, emitted, so_long_as, steps, when, where
from nearkin.native.jit import keyed_kernel
from nearkin.native.threads import each
from nearkin.native.vectors import (
    bit_count,
    lane_numbers,
    lowest_bit,
    maximum,
    minimum,
    on_stack,
    store_chosen,
    strips,
)
from nearkin.search.metrics.minkowski import Norm, row_total
from nearkin.search.stored import Scaled, cells, kind_of, prefetch_row, row_of

FANOUT = 8
LEAF = -1
SPARE_ROWS = 16

# A split leaves at least 1/32 of a part on each side, so a node's seven splits leave at most 0.81 of its
# rows in one child, and 2**31 rows need about 100 levels at worst.
_LEAST_SHARE = 32
MOST_LEVELS = 128

_PIECE_BYTES = 2**23  # so many bytes of rows are copied side by side, and then stay in the cache
_MEASURED = 256  # rows at a time, in a loop so short that many are fetched at once
_SAMPLE = 16
_LARGE_SAMPLE = 128

# Takes a table, the order of its rows, their nodes, and the position of the first among all the rows.
OnPiece = Callable[[np.ndarray, np.ndarray, "Nodes", int], object]


class Nodes(NamedTuple):
    """A tree's shape, with one row for each node. A parent comes before its children."""

    cuts: Any  # child i holds the positions cuts[i]:cuts[i + 1]
    children: Any  # the node of each child, or LEAF

    def leaves(self) -> tuple[np.ndarray, ...]:
        """The node and the part of each leaf that has rows."""
        return np.nonzero((self.children == LEAF) & (self.cuts[:, :-1] < self.cuts[:, 1:]))

    def span(self, node: Value, part: Value) -> tuple[Value, Value]:
        """Emit where a child's positions start and stop."""
        cuts = self.cuts.after(node * (self.children.shape[1] + 1) + part)
        return cuts[0].to(np.int64), cuts[1].to(np.int64)


def partition(
    source: Any, rows: np.ndarray, rule: Any, leaf_size: int, threads: int, on_piece: OnPiece | None = None
) -> Nodes:
    """Reorder `rows` in place into leaves of at most twice `leaf_size`.

    A large range gets one node, whose children can go to different threads. Any other is a *piece*, which
    one thread finishes, and then hands to `on_piece` while it is still in the cache.
    """
    piece_size = max(_PIECE_BYTES // (source.shape[1] * source.dtype.itemsize), 2 * leaf_size)
    if threads > 1:
        piece_size = min(piece_size, max(len(rows) // threads, 2**14, 2 * leaf_size))

    def grow_range(start: int, stop: int) -> Nodes:
        members = rows[start:stop]
        if len(members) > piece_size:
            return group(source, members, rule, leaf_size, 1)
        if len(members) < 16 * leaf_size or len(members) == source.shape[0] or isinstance(source, Scaled):
            nodes = group(source, members, rule, leaf_size)
            if on_piece:
                on_piece(source, members, nodes, start)
            return nodes
        table, order = copy_rows(source, members), np.arange(len(members), dtype=np.int32)
        nodes = group(table, order, rule, leaf_size)
        if on_piece:
            on_piece(table, order, nodes, start)
        members[:] = members.take(order)
        return nodes

    top = grow_range(0, len(rows))
    return top if len(rows) <= piece_size else _grow_below(top, grow_range, piece_size, threads)


def group(table: Any, rows: np.ndarray, rule: Any, leaf_size: int, room: int | None = None) -> Nodes:
    """Reorder `rows` in place on this thread, and return their nodes, or the first `room` of them."""
    # A node has over `2 * leaf_size` rows, and at least 0.19 of them are not in its largest child.
    room = room or 1 + 4 * len(rows) // leaf_size
    nodes = Nodes(np.empty((room, FANOUT + 1), np.int32), np.empty((room, FANOUT), np.int32))
    key, spare = (kind_of(table), type(rule), rule.norm.kind), np.empty(len(rows) + SPARE_ROWS, np.int32)
    count = _grow(key, table, rows, spare, rule, leaf_size, nodes)
    return Nodes(nodes.cuts[:count].copy(), nodes.children[:count].copy())


def _grow_below(top: Nodes, grow_range: Callable[[int, int], Nodes], piece_size: int, threads: int) -> Nodes:
    """Grow each child of a large range's node, a level at a time, and join all the nodes."""
    grown, parents, count = [top], [top], 1
    while parents:
        waiting: list[Any] = [
            (parent, part, *parent.cuts[0, part : part + 2].tolist())
            for parent in parents
            for part in parent.leaves()[1]
        ]
        waiting.sort(key=lambda child: child[2] - child[3])  # the largest first, so that threads end together
        below, parents = each(lambda child: grow_range(*child[2:]), waiting, threads), []
        for (parent, part, start, stop), nodes in zip(waiting, below, strict=True):
            parent.children[0, part] = count
            children = np.where(nodes.children == LEAF, LEAF, nodes.children + count)
            grown.append(Nodes(nodes.cuts + start, children))
            count += len(children)
            if stop - start > piece_size:
                parents.append(grown[-1])
    return Nodes(*map(np.concatenate, zip(*grown, strict=True)))


def leaf_cuts(nodes: Nodes) -> np.ndarray:
    """Where each leaf starts, and where the last one stops."""
    return np.append(np.sort(nodes.cuts[nodes.leaves()]), nodes.cuts[0, -1]).astype(np.int64)


def nearby_order(points: np.ndarray, norm: Norm, threads: int, group_size: int) -> np.ndarray:
    """An order of the points in which most follow one that is near them, as they come in groups."""
    order = np.arange(len(points), dtype=np.int32)
    partition(np.ascontiguousarray(points), order, ByColumn(norm), group_size, threads)
    return order


def copy_rows(source: np.ndarray, rows: np.ndarray) -> np.ndarray:
    table = np.empty((len(rows), source.shape[1]), source.dtype)
    _copy_rows(None, source.view(np.uint8), rows, table.view(np.uint8))
    return table


@keyed_kernel
def _copy_rows(source: np.ndarray, rows: np.ndarray, table: np.ndarray) -> None:
    for place in range(len(rows)):
        if place + 24 < len(rows):
            prefetch_row(source, rows[place + 24])
        _copy_row(source, rows[place], table, place)


@emitted(types.none)
def _copy_row(source: Memory, row: Value, table: Memory, place: Value) -> None:
    for at, inside in strips(table.shape[1], 32):
        row_of(table, place).store(at, row_of(source, row).load(at, 32, inside), inside)


@keyed_kernel
def _grow(source: Any, rows: Any, spare: Any, rule: Any, leaf_size: int, nodes: Nodes) -> int:
    return grow_nodes(source, rows, len(rows), spare, rule, leaf_size, nodes)


@emitted(types.int64)
def grow_nodes(
    source: Any, rows: Memory, size: Value, spare: Memory, rule: Any, leaf_size: Value, nodes: Nodes
) -> Value:
    """Record the node of `size` rows and, depth first, as many below it as there is room for.

    It returns how many it recorded. `spare` is room for the rows and `SPARE_ROWS` more.
    """
    pending = on_stack(np.int64, FANOUT * MOST_LEVELS)  # children to be nodes, as `FANOUT * node + part`
    start, stop, waiting, count = Variable(0), Variable(size), Variable(0), Variable(0)
    with so_long_as(lambda: start.value < stop.value):
        cuts = row_of(nodes.cuts, count.value)
        _cut_node(source, rows, spare, rule, leaf_size, cuts, start.value, stop.value)
        nodes.children[count.value * FANOUT] = constant(LEAF, np.int32, FANOUT)
        for part in range(FANOUT - 1, -1, -1):
            pending[waiting.value] = FANOUT * count.value + part
            # A node for only two leaves would cost a search more than it saves.
            waiting.value += ((cuts[part + 1] - cuts[part]).to(np.int64) > 2 * leaf_size).to(np.int64)
        count.value, stop.value = count.value + 1, start.value
        with when((waiting.value > 0) & (count.value < nodes.cuts.shape[0])):
            waiting.value -= 1
            child = pending[waiting.value]
            nodes.children[child] = count.value.to(np.int32)
            start.value, stop.value = nodes.span(child / FANOUT, child & (FANOUT - 1))
    return count.value


def _cut_node(
    source: Any,
    rows: Memory,
    spare: Memory,
    rule: Any,
    leaf_size: Value,
    cuts: Memory,
    start: Value,
    stop: Value,
) -> None:
    lanes = lane_numbers(FANOUT)
    starts = Variable(where(lanes > 0, stop.to(np.int32), start.to(np.int32)))
    cuts[FANOUT] = stop.to(np.int32)
    for _ in steps(0, constant(FANOUT - 1, np.int64)):
        stops = starts.value.pick(range(1, FANOUT + 1), stop.to(np.int32).spread(FANOUT))
        sizes = stops - starts.value
        most = sizes.fold(maximum)
        with when(most.to(np.int64) > leaf_size):
            largest = lowest_bit.emit(sizes.equals(most).bits())
            first = starts.value[largest].to(np.int64)
            middle = first + _split(source, rows.after(first), spare, rule, most.to(np.int64))
            later = maximum(starts.value.pick([0, *range(FANOUT - 1)]), middle.to(np.int32))
            starts.value = where(lanes > largest.to(np.int32), later, starts.value)
    cuts[0] = starts.value


def _split(source: Any, rows: Memory, spare: Memory, rule: Any, size: Value) -> Value:
    """Split the first `size` rows in two, each half in its old order, and return where the second starts."""
    sample = on_stack(np.int32, _LARGE_SAMPLE)
    count = where(size > 16 * _LARGE_SAMPLE, constant(_LARGE_SAMPLE, np.int64), _SAMPLE)
    for pick in steps(0, count):  # steps of the golden ratio fall in with no pattern in the rows' order
        sample[pick] = rows[(((pick + 1) * 0x9E3779B9) & 0xFFFFFFFF) * size >> 32]
    measure, threshold, spreads = rule.choose(source, sample, count)
    middle = Variable(size >> 1)
    with when(spreads, likely=True):
        low, measures = Variable(0), on_stack(np.float64, _MEASURED)
        for first in steps(0, size, _MEASURED):
            length = minimum(size - first, _MEASURED)
            for member in steps(0, length):
                measures[member] = measure(rows[first + member])
            for at, inside in strips(length, 16):
                members, count = rows.load(first + at, 16, inside), minimum(length - at, 16)
                is_low = (measures.load(at, 16) <= threshold).bits() & ((1 << count) - 1)
                store_chosen(is_low ^ ((1 << count) - 1), first + at - low.value, (spare, members))
                store_chosen(is_low, low.value, (rows, members), exactly=inside is not None)
                low.value += bit_count(is_low)
        for at, inside in strips(size - low.value, 16):
            rows.store(low.value + at, spare.load(at, 16, inside), inside)
        # Regions are measured from the rows that they get, so any cut is a right one.
        least = size / _LEAST_SHARE + 1
        middle.value = minimum(maximum(low.value, least), size - least)
    return middle.value


class ByColumn(NamedTuple):
    """The widest column, which gives boxes that do not overlap."""

    norm: Norm

    def choose(self, source: Any, sample: Memory, count: Value) -> tuple[Callable, Value, Value]:
        """A measure of a row, its threshold, and whether the sample spreads along it at all."""
        column, mean = _widest_column(self.norm, source, sample, count)
        return lambda row: cells(row_of(source, row), column), mean, column >= 0


class ByPoles(NamedTuple):
    """The direction between two rows that are far apart, which gives small balls at any slant."""

    norm: Norm

    def choose(self, source: Any, sample: Memory, count: Value) -> tuple[Callable, Value, Value]:
        north = _furthest(self.norm, source, sample, count, row_of(source, sample[0]))
        south = _furthest(self.norm, source, sample, count, north)

        def measure(row: Value) -> Value:
            values = row_of(source, row)
            return row_total(self.norm, values, north) - row_total(self.norm, values, south)

        low, high, mean = _summary(lambda pick: measure(sample[pick]), count, 1)
        return measure, mean, low < high


def _furthest(norm: Norm, source: Any, sample: Memory, count: Value, origin: Any) -> Any:
    furthest, most = Variable(sample[0]), Variable(constant(-1, np.float64))
    for pick in steps(0, count):
        total = row_total(norm, row_of(source, sample[pick]), origin)
        furthest.value = where(total > most.value, sample[pick], furthest.value)
        most.value = maximum(total, most.value)
    return row_of(source, furthest.value)


def _summary(values_of: Callable[[Value], Value], count: Value, lanes: int) -> tuple[Value, Value, Value]:
    """The least and the greatest of `count` values, and a mean of the rest that is below the greatest."""
    low, high, total = (Variable(constant(first, np.float64, lanes)) for first in (math.inf, -math.inf, 0))
    for pick in steps(0, count):
        values = values_of(pick)
        low.value, high.value = minimum(low.value, values), maximum(high.value, values)
        total.value += values
    mean = (total.value - low.value - high.value) / (count - 2).to(np.float64)
    return low.value, high.value, where((mean >= low.value) & (mean < high.value), mean, low.value)


def _widest_column(norm: Norm, source: Any, sample: Memory, count: Value) -> tuple[Value, Value]:
    """The column in which the sampled rows spread furthest (-1 if none does), and their mean in it."""
    lanes, width = 8, source.shape[1]
    widest, columns, means = (Variable(constant(first, type(first), lanes)) for first in (0.0, -1, 0.0))
    for first in steps(0, width, lanes):
        inside = lane_numbers(lanes) < (width - first).to(np.int32)

        def strip(pick: Value, first: Value = first, inside: Value = inside) -> Value:
            return cells(row_of(source, sample[pick]), first, lanes, inside)

        low, high, mean = _summary(strip, count, lanes)
        spread = (high - low) * norm.weights.load(first, lanes, inside)
        if norm.caps is not None:
            spread = minimum(spread, norm.caps.load(first, lanes, inside))
        wider = spread > widest.value
        widest.value, means.value = where(wider, spread, widest.value), where(wider, mean, means.value)
        columns.value = where(wider, lane_numbers(lanes, np.int64) + first, columns.value)
    lane = lowest_bit.emit(widest.value.equals(widest.value.fold(maximum)).bits())
    return columns.value[lane], means.value[lane]
