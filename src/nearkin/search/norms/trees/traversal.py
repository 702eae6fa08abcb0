"""The search that the KD-tree and the ball tree share. They differ in their splits and their regions.

A node has up to `FANOUT` children, and one vector operation bounds the distance to all of them. Each child
gets a 32-bit *key*: the upper half of its bound's bits, which sort as the bound does, with the child's lane
in place of the lowest ones. The least key then says both where to go next and whether it is worth it.

Each step of a search waits for the one before, and its branches cannot be foreseen. So a *wave* of queries
goes in rounds: each picks its next child, then those at nodes open them, then those at leaves search them.
Within each of these loops the processor overlaps the queries, and has nothing to guess.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, constant, emitted, set_bits, so_long_as, steps, where
from nearkin.native.jit import keyed_kernel
from nearkin.native.vectors import bit_length, is_set, lane_numbers, maximum, minimum, on_stack
from nearkin.search.copies import Copies
from nearkin.search.metrics.minkowski import Norm, grasp, key_of, reach
from nearkin.search.norms.leaves import BLOCK, Block, Leaves
from nearkin.search.norms.partition import FANOUT, LEAF, MOST_LEVELS, Nodes
from nearkin.search.stored import all_within, row_of

_VISITED = 2**31 - 1  # above the key of any bound, infinity included
WAVE = 32
_QUEUED = 64  # blocks
_WINDOW = 8  # levels whose heads are looked through at once
_LEVELS = _WINDOW + 1 + MOST_LEVELS


class Tree(NamedTuple):
    nodes: Nodes
    regions: Any  # a named tuple with the methods `bounds` and `spans`, which `_open` emits
    leaves: Leaves
    norm: Norm
    copies: Copies


def new_paths() -> np.ndarray:
    """Room for the `_Path` of each query of a wave."""
    return np.empty((WAVE, _LEVELS * (FANOUT + 2)), np.int32)


@keyed_kernel
def search(tree: Tree, points: Any, largest: float, paths: np.ndarray, collector: Any, stop: Any) -> int:
    """Returns the work done, or -1 if a value is not within `largest`. With 0 for that, none is checked."""
    if largest and not all_within(points, largest):
        return -1
    work, first = 0, 0
    while first < len(points):
        first, more = _search_wave(tree, points, first, paths, collector, stop)
        work += more
    return work


@keyed_kernel
def find_in_reach(tree: Tree, points: np.ndarray, limits: np.ndarray, in_reach: np.ndarray) -> None:
    """Mark the points that have some child of the root within their limits. No other can find a row."""
    for query in range(len(points)):
        in_reach[query] = _reaches_root(tree, points, query, limits[query])


@emitted(types.boolean)
def _reaches_root(tree: Tree, points: Memory, query: Value, limit: Value) -> Value:
    bounds, cuts = (
        tree.regions.bounds(tree.norm, row_of(points, query), constant(0, np.int64)),
        tree.nodes.cuts,
    )
    is_used = cuts.load(0, FANOUT) < cuts.load(1, FANOUT)
    return (is_used & ~(bounds > reach.emit(tree.norm, limit))).bits().differs(0)


class _List:
    """Some of a wave's queries, in emitted code."""

    def __init__(self) -> None:
        self._members, self.count = on_stack(np.int64, WAVE + 1), Variable(0)

    def add(self, member: Value, condition: Value | None = None) -> None:
        self._members[self.count.value] = member
        self.count.value += 1 if condition is None else condition.to(np.int64)

    def __getitem__(self, place: Value) -> Value:
        return self._members[place]

    def __iter__(self) -> Iterator[Value]:
        for place in steps(0, self.count.value):
            yield self._members[place]

    def drain(self) -> Iterator[Value]:
        """Empty the list, and loop over those that it held. Each may be added again in its turn."""
        count, self.count.value = self.count.value, constant(0, np.int64)
        for place in steps(0, count):
            yield self._members[place]


class _Path:
    """A query's node at each level, its children's keys, and the least of those, which is the *head*.

    All may be read at the levels just below 0, where nothing is in reach.
    """

    def __init__(self, member: Value, paths: Memory) -> None:
        room = paths.after(member * (_LEVELS * (FANOUT + 2)))
        self._heads, self.nodes = room.after(_WINDOW), room.after(_LEVELS + _WINDOW)
        self._keys = room.after(2 * _LEVELS + FANOUT)

    def begin(self) -> None:
        self._heads[-_WINDOW] = constant(_VISITED, np.int32, _WINDOW)
        self._keys[-FANOUT] = constant(_VISITED, np.int32, FANOUT)
        self.nodes[-1] = constant(0, np.int32, 2)

    def set_keys(self, level: Value, keys: Value) -> None:
        self._keys[level * FANOUT], self._heads[level] = keys, keys.fold(minimum)

    def level_in_reach(self, level: Value, last_key: Value) -> Value:
        """The deepest level with a child in reach, or else the one `_WINDOW` levels up, or -1."""
        in_reach = (self._heads.load(level + 1 - _WINDOW, _WINDOW) <= last_key).bits()
        return maximum(level + bit_length(in_reach) - _WINDOW, -1)

    def take_head(self, level: Value) -> Value:
        """A level's head, which is marked as visited. If it is out of reach, it always will be."""
        head, waiting = self._heads[level], self._keys.load(level * FANOUT, FANOUT)
        # LLVM would make a masked store of a plain choice, and some processors take long over those.
        self.set_keys(level, waiting ^ where(waiting > head, constant(0, np.int32), head ^ _VISITED))
        return head


@emitted(types.UniTuple(types.int64, 2))
def _search_wave(
    tree: Tree, points: Memory, first: Value, paths: Memory, collector: Any, stop: Memory
) -> tuple[Value, Value]:
    """Search depth first, nearest child first. Returns the next query, and the rows and regions compared."""
    count, work = minimum(minimum(points.shape[0] - first, collector.slots), WAVE), Variable(0)
    active, at_nodes, at_leaves = _List(), _List(), _List()
    levels, spans = on_stack(np.int64, WAVE), on_stack(np.int32, 2 * WAVE)
    last_keys = on_stack(np.int32, WAVE)

    for member in steps(0, count):
        collector.begin(first + member)
        _Path(member, paths).begin()
        levels[member] = constant(0, np.int64)
        active.add(member)
        at_nodes.add(member)
    with so_long_as(lambda: (active.count.value > 0) & is_set.emit(stop).equals(0)):
        work.value += at_nodes.count.value * (4 * FANOUT)
        for member in at_nodes.drain():
            path, level, query = _Path(member, paths), levels[member], first + member
            node = path.nodes[level].to(np.int64)
            path.set_keys(level, _open(tree, node, row_of(points, query), collector, query))
        for member in active:
            last_keys[member] = key_of(reach.emit(tree.norm, collector.limit(first + member))) | (FANOUT - 1)
            levels[member] = _Path(member, paths).level_in_reach(levels[member], last_keys[member])
        for member in active.drain():
            path, level = _Path(member, paths), levels[member]
            nodes, head = path.nodes, path.take_head(level)
            part = (head & (FANOUT - 1)).to(np.int64)
            node, is_found = nodes[level].to(np.int64), head <= last_keys[member]
            nodes[level + 1] = child = tree.nodes.children[node * FANOUT + part]
            spans[2 * member] = tree.nodes.cuts.load(node * (FANOUT + 1) + part, 2)
            descends = is_found & child.differs(LEAF)
            levels[member] = level + descends.to(np.int64)
            active.add(member, level >= 0)
            at_nodes.add(member, descends)
            at_leaves.add(member, is_found & child.equals(LEAF))
        work.value += _search_leaves(tree, points, first, at_leaves, spans, collector)
        for member in at_leaves.drain():
            collector.settle(first + member)
    for member in steps(0, count):
        collector.finish(first + member)
    return first + count, work.value


def _search_leaves(
    tree: Tree, points: Memory, first: Value, members: _List, spans: Memory, collector: Any
) -> Value:
    """Search each member's leaf, and return how many rows were compared.

    One loop runs through all the blocks and queues those that have survivors, and another offers them.
    """
    queue, totals = on_stack(np.int64, 3 * _QUEUED), on_stack(np.float64, BLOCK * _QUEUED)
    place, offset, work = Variable(0), Variable(0), Variable(0)

    def block_of(member: Value, offset: Value) -> Block:
        start, stop = (spans[2 * member + side].to(np.int64) for side in range(2))
        return Block(tree.leaves, tree.norm, row_of(points, first + member), start, stop - start, offset)

    with so_long_as(lambda: place.value < members.count.value):
        queued = Variable(0)
        with so_long_as(lambda: (place.value < members.count.value) & (queued.value < _QUEUED)):
            member, entry = members[place.value], queue.after(3 * queued.value)
            block = block_of(member, offset.value)
            totals[BLOCK * queued.value] = found = block.totals()
            survivors = block.survivors(found, collector.limit(first + member))
            entry[0], entry[1], entry[2] = member, offset.value, survivors
            queued.value += survivors.differs(0).to(np.int64)
            goes_on = (offset.value + BLOCK - block.size) >> 63  # all ones, or none
            work.value += block.size & ~goes_on
            place.value, offset.value = place.value + 1 + goes_on, (offset.value + BLOCK) & goes_on
        for at in steps(0, queued.value):
            member, start, survivors = (queue[3 * at + field] for field in range(3))
            block_of(member, start).offer(
                totals.after(BLOCK * at), survivors, tree.copies, collector, first + member
            )
    return work.value


def _open(tree: Tree, node: Value, point: Memory, collector: Any, query: Value) -> Value:
    """The keys of a node's children, but for those that the collector can deal with as a whole."""
    cuts = tree.nodes.cuts.after(node * (FANOUT + 1))
    is_waiting = cuts.load(0, FANOUT) < cuts.load(1, FANOUT)
    if collector.counts:
        is_within = tree.regions.spans(tree.norm, point, node) <= grasp(tree.norm, collector.limit(query))
        for part in set_bits((is_waiting & is_within).bits()):
            collector.add(query, tree.leaves.rows_between(*tree.nodes.span(node, part)))
        is_waiting &= ~is_within
    bounds = tree.regions.bounds(tree.norm, point, node)
    if hasattr(collector, "take_regions"):
        spans = tree.regions.spans(tree.norm, point, node)
        is_waiting &= ~collector.take_regions(query, tree, node, is_waiting, bounds, spans)
    return where(is_waiting, (key_of(bounds) & -FANOUT) | lane_numbers(FANOUT), _VISITED)
