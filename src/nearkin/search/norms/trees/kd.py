"""The KD-tree: each child's region is the smallest box that holds its rows."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, emitted, steps, when, where
from nearkin.native.jit import keyed_kernel
from nearkin.native.threads import each, slices
from nearkin.native.vectors import bit_count, maximum, minimum, scratch, strips
from nearkin.search.arrays import aligned_empty
from nearkin.search.collectors import NO_ROWS
from nearkin.search.copies import NO_COPIES
from nearkin.search.metrics.minkowski import Norm, block_totals
from nearkin.search.norms.base import Source, slowness, usual_leaf_size
from nearkin.search.norms.leaves import BLOCK, Leaves, move_leaves
from nearkin.search.norms.partition import FANOUT, LEAF, SPARE_ROWS, ByColumn, Nodes, grow_nodes
from nearkin.search.norms.trees.base import TreeIndex, made
from nearkin.search.norms.trees.traversal import Tree
from nearkin.search.stored import all_within, cells

MOST_AT_ONCE = 2048  # rows; so few need no threads, and no merging of copies

_INT32 = np.dtype(np.int32)
_LARGEST = sys.float_info.max
_CELLS_FOR_A_THREAD = 2**18
_spare_scratch = scratch(np.int32, MOST_AT_ONCE + SPARE_ROWS)


class Boxes(NamedTuple):
    """No row in a box is nearer in any column than its nearest point, or further than its furthest corner.

    The other way round a periodic box, the two change places. Rounding keeps that order, so neither total
    needs a margin.
    """

    sides: Any  # [node, column, low or high, child]

    def bounds(self, norm: Norm, point: Memory, node: Value) -> Value:
        """The total to the nearest point of each box."""

        def least(near: Value, far: Value, period: Value | None) -> Value:
            return near if period is None else minimum(period - far, abs(near))

        return self._totals(norm, point, node, least)

    def spans(self, norm: Norm, point: Memory, node: Value) -> Value:
        """The total to the furthest corner of each box."""

        def most(near: Value, far: Value, period: Value | None) -> Value:
            return far if period is None else minimum(minimum(period - abs(near), period * 0.5), far)

        return self._totals(norm, point, node, most)

    def _totals(self, norm: Norm, point: Memory, node: Value, difference: Callable[..., Value]) -> Value:
        def differences(column: Value) -> Value:
            first, at = (node * self.sides.shape[1] + column) * (2 * FANOUT), point[column]
            low, high = (cells(self.sides, first + side * FANOUT, FANOUT) for side in range(2))
            near, far = minimum(maximum(at, low), high) - at, maximum(high - at, 0 - (low - at))
            return difference(near, far, None if norm.periods is None else norm.periods[column])

        return block_totals(norm, FANOUT, differences)


def side_type(dtype: np.dtype) -> np.dtype:
    """The type of the boxes of such rows: their own, if kernels can compare it."""
    return np.dtype(np.float32) if dtype.char == "e" else dtype


class KDTreeIndex(TreeIndex):
    algorithm = "kd_tree"
    _rule = ByColumn

    def _measure_regions(self, source: Source, nodes: Nodes, leaves: Leaves) -> Boxes:
        count, values, key = len(nodes.cuts), leaves.values, self.dtype.char
        sides = aligned_empty((count, self.width, 2, FANOUT), side_type(self.dtype))
        is_large = len(values) > 2 * _CELLS_FOR_A_THREAD
        if is_large:
            per_part = max(1, _CELLS_FOR_A_THREAD * count // len(values))
            parts = slices(count, source.threads, per_part, 64 * per_part)
            each(
                lambda part: _box(key, nodes, values, sides, part.start, part.stop, True, False),
                parts,
                source.threads,
            )
        _box(key, nodes, values, sides, 0, count, not is_large, True)
        return Boxes(sides)

    def under(self, norm: Any) -> Self:
        """The same tree, searched under another norm, as boxes bound them all. It is not for pickling.

        The norm that shaped the tree still puts queries in order.
        """
        brief = self._brief_batch // slowness(norm)
        return self._changed(
            _tree=self._tree._replace(norm=norm),
            _kind=(self.dtype.char, norm.kind),
            _slowness=slowness(norm),
            _brief_batch=brief,
            _few_queries=min(self._few_queries, brief),
            _rebuild=None,
        )

    def unmerged(self) -> "KDTreeIndex":
        """A tree like this one that stores every row, even where they are identical."""
        if not len(self._copies.counts):
            return self
        rows, leaf_size = np.arange(self.size, dtype=np.int32), usual_leaf_size(self.width)
        source = Source(self.rows(), rows, NO_COPIES, self.norm, self._largest_value, leaf_size, 1)
        return KDTreeIndex(source).under(self._tree.norm)

    def leaf_order(self) -> np.ndarray:
        """All the rows, in an order that keeps near ones together."""
        return self.unmerged()._tree.leaves.rows[:-BLOCK]

    def node_count(self) -> int:
        """How many nodes the tree has, with its root and its leaves."""
        return 1 + int(np.count_nonzero(np.diff(self._tree.nodes.cuts)))

    @classmethod
    def at_once(cls, rows: np.ndarray, norm: Norm) -> Self | None:
        """A small tree under a plain norm, built by one kernel; or `None` if a value is not finite.

        The usual way costs ten times what building a hundred rows does.
        """
        (count, width), dtype = rows.shape, rows.dtype
        leaf_size = usual_leaf_size(width)
        room = 1 + count // leaf_size  # with too few nodes, leaves are only larger
        nodes = np.zeros((room, FANOUT + 1), _INT32), np.zeros((room, FANOUT), _INT32)
        boxes = made(Boxes, (np.empty((room, width, 2, FANOUT), dtype),))
        leaves = np.zeros(count * width + BLOCK, dtype), np.empty(count + BLOCK, _INT32), NO_ROWS
        tree = made(Tree, (made(Nodes, nodes), boxes, made(Leaves, leaves), norm, NO_COPIES))
        kind = dtype.char, norm.kind
        if not _plant(kind, rows, leaf_size, tree):
            return None
        index = object.__new__(cls)
        index.size, index.width, index.dtype, index.norm = count, width, dtype, norm
        index._tree, index._kind = tree, kind
        return index


@keyed_kernel
def _plant(rows: np.ndarray, leaf_size: int, tree: Tree) -> bool:
    if not all_within(rows, _LARGEST):
        return False
    nodes, order, values = tree.nodes, tree.leaves.rows, tree.leaves.values
    for row in range(len(rows)):
        order[row] = row
    count = grow_nodes(rows, order, len(rows), _spare_scratch(), ByColumn(tree.norm), leaf_size, nodes)
    move_leaves(rows, order, nodes, values, True)
    for node in range(count - 1, -1, -1):
        for part in range(FANOUT):
            _box_child(nodes, values, tree.regions.sides, node, part)
    return True


@keyed_kernel
def _box(nodes: Nodes, values: Any, sides: Any, first: int, last: int, leaves: bool, others: bool) -> None:
    """Measure the boxes of these nodes' leaves, or of their other children, or both. Children come first."""
    for node in range(last - 1, first - 1, -1):
        for part in range(FANOUT):
            if leaves if nodes.children[node, part] == LEAF else others:
                _box_child(nodes, values, sides, node, part)


@emitted(types.none)
def _box_child(nodes: Nodes, values: Memory, sides: Memory, node: Value, part: Value) -> None:
    """An unused child gets the box of whatever value follows it. It is never visited."""
    width, child = sides.shape[1], nodes.children[node * FANOUT + part].to(np.int64)
    start, stop = nodes.span(node, part)
    for column in steps(0, width):
        target = sides.after((node * width + column) * (2 * FANOUT) + part)
        with when(child.equals(LEAF)):
            run = values.after(start * width + column * (stop - start))
            _enclose(run, run, stop - start, target)
        with when(child.differs(LEAF)):
            used = bit_count((nodes.cuts.load(child * (FANOUT + 1), FANOUT) < stop.to(np.int32)).bits())
            lows = sides.after((child * width + column) * (2 * FANOUT))
            _enclose(lows, lows.after(FANOUT), used, target)


def _enclose(lows: Memory, highs: Memory, count: Value, target: Memory) -> None:
    """Set a pair of sides to the least of `count` lows and the greatest of as many highs."""
    least, most = (Variable(values[0].to(target.dtype).spread(8)) for values in (lows, highs))
    for first, inside in strips(count, 8):
        for extreme, values, pick in ((least, lows, minimum), (most, highs, maximum)):
            found = pick(values.load(first, 8).to(target.dtype), extreme.value)
            extreme.value = found if inside is None else where(inside, found, extreme.value)
    target[0], target[FANOUT] = least.value.fold(minimum), most.value.fold(maximum)
