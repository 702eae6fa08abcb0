"""Pairs of a query and a row, weighed in bins of distance without being listed."""

import math
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.native.emit import Value, Variable, either, set_bits, so_long_as, steps, when, where
from nearkin.native.vectors import bit_count, maximum, minimum, on_stack
from nearkin.search.collectors import NO_DISTANCES, NO_ROWS, with_its_copies
from nearkin.search.copies import Copies, restore_copies
from nearkin.search.index import Index, radius_of_each
from nearkin.search.metrics.minkowski import grasp, reach, root_of
from nearkin.search.norms.leaves import BLOCK
from nearkin.search.norms.partition import FANOUT
from nearkin.search.norms.trees.base import TreeIndex

_LAST_FEW = 16  # edges that a search compares all at once, in place of halving them further
_FEWEST_RADII = 4  # fewer are counted sooner one by one, as a count needs few distances
_ROWS_FOR_A_COUNT = 64  # so many are made ready for a histogram in the time of one query's count


class Histogram(NamedTuple):
    """A collector of the pairs' weight in each bin.

    Bin i holds the distances above `edges[i - 1]` and at most `edges[i]`. Unless all rows weigh the same, the
    index must be a tree whose rows are numbered by their positions.
    """

    edges: Any  # followed by `_LAST_FEW` infinities
    query_weights: Any
    row_weights: Any  # with a block to spare
    region_weights: Any  # laid out as the nodes' cuts are
    totals: Any

    ranks, counts, slots = False, False, 2**62  # type: ignore[misc]

    @classmethod
    def empty(cls, edges: np.ndarray, of_queries: Any, of_rows: np.ndarray, of_regions: np.ndarray) -> Self:
        padded = np.concatenate([edges, [math.inf] * _LAST_FEW])
        return cls(padded, of_queries, of_rows, of_regions, np.zeros(len(edges)))

    @property
    def radii(self) -> np.ndarray:
        return np.full(len(self.query_weights), self.edges[len(self.totals) - 1])

    def begin(self, query: Value) -> None:
        pass

    def settle(self, query: Value) -> None:
        pass

    def finish(self, query: Value) -> None:
        pass

    def limit(self, query: Value) -> Value:
        return self.edges[self.totals.shape[0] - 1]

    def offer(self, query: Value, distance: Value, row: Value, copies: Copies) -> None:
        with when(distance <= self.limit(query)):
            weight = self.row_weights[row] * with_its_copies(row, copies).to(np.float64)
            self._add(query, self._bin_of(maximum(distance, 0)), weight)  # a function may give less than 0

    def offer_block(self, query: Value, distances: Value, rows: Value, chosen: Value) -> None:
        """Go through the bins that the rows span or, if the rows are fewer, through them."""
        chosen &= (distances <= self.limit(query)).bits()
        lanes, weights = rows.lanes, self.row_weights.after(rows[0])
        with when(chosen.differs(0)):
            first = self._bin_of(where(chosen.truths(lanes), distances, math.inf).fold(minimum))
            last = self._bin_of(where(chosen.truths(lanes), distances, 0).fold(maximum))
            with either(2 * (last - first) < bit_count(chosen)) as (by_bin, by_row):
                with by_bin:
                    left = Variable(where(chosen.truths(lanes), weights.load(0, lanes), 0))
                    for bin_ in steps(first, last + 1):
                        is_in = distances <= self.edges[bin_]
                        self._add(query, bin_, where(is_in, left.value, 0).fold(Value.__add__))
                        left.value = where(~is_in, left.value, 0)
                with by_row:
                    spilt = on_stack(np.float64, lanes)
                    spilt[0] = distances
                    for lane in set_bits(chosen):
                        self._add(query, self._bin_of(spilt[lane]), weights[lane])

    def take_regions(
        self, query: Value, tree: Any, node: Value, wanted: Value, bounds: Value, spans: Value
    ) -> Value:
        """Weigh at once each wanted child of a node that lies wholly in one bin, and tell which those are."""
        norm, totals, taken = tree.norm, on_stack(np.float64, 2 * FANOUT), Variable(0)
        totals[0], totals[FANOUT] = bounds, spans
        for part in set_bits((wanted & (spans <= grasp(norm, self.limit(query)))).bits()):
            near, far = totals[part], totals[FANOUT + part]
            bin_ = self._bin_of(root_of.emit(norm, far))  # only a guess, which the margins then prove
            is_first = bin_.equals(0)
            is_above = is_first | (near > reach.emit(norm, self.edges[bin_ - (~is_first).to(np.int64)]))
            is_whole = is_above & (far <= grasp(norm, self.edges[bin_]))
            self._add(query, bin_, where(is_whole, self.region_weights[node * (FANOUT + 1) + part], 0))
            taken.value |= is_whole.to(np.int64) << part
        return taken.value.truths(FANOUT)

    def _bin_of(self, distance: Value) -> Value:
        """The first bin whose edge is not below a distance, or else the last."""
        first, count = Variable(0), Variable(self.totals.shape[0])
        with so_long_as(lambda: count.value > _LAST_FEW):
            half = count.value >> 1
            # Distances compare as their bits do. A comparison would become a branch, and often be misjudged.
            edge = abs(self.edges[first.value + half - 1])
            first.value += half & ((edge.view(np.int64) - distance.view(np.int64)) >> 63)
            count.value -= half
        below = bit_count((self.edges.load(first.value, _LAST_FEW) < distance).bits())
        return minimum(first.value + below, self.totals.shape[0] - 1)

    def _add(self, query: Value, bin_: Value, weight: Value) -> None:
        self.totals[bin_] += weight * self.query_weights[query]


def count_pairs(index: Index, queries: Any, radii: np.ndarray) -> np.ndarray:
    """For each radius, how many pairs of a query and a row are within it. Many radii share one search."""
    points, radii = index._checked(queries), radius_of_each(radii, len(radii))
    if len(radii) < _FEWEST_RADII or _ROWS_FOR_A_COUNT * len(points) * len(radii) < index.size:
        return np.array([index.count_within(points, radius).sum() for radius in radii], np.int64)
    index, edges = index._ready_for(len(points), 0, None), np.sort(radii)
    if isinstance(index, TreeIndex):
        counts = weigh_pairs(index, points, None, edges, None, None)
    else:
        empty = Histogram.empty(edges, None, np.ones(index.size + BLOCK), NO_DISTANCES)
        counts = _fill_bins(empty, index, points, None, np.int64)
    return counts.cumsum()[edges.searchsorted(radii)]


def weigh_pairs(
    index: TreeIndex,
    queries: np.ndarray,
    order: np.ndarray | None,
    edges: np.ndarray,
    query_weights: np.ndarray | None,
    row_weights: np.ndarray | None,
) -> np.ndarray:
    """For each bin of these rising edges, the sum over its pairs of the product of their two weights.

    With no weights at all, these are exact counts. The queries are searched in the given order, if any.
    """
    tree, dtype = index._tree, np.int64 if query_weights is None and row_weights is None else np.float64
    if not (len(queries) and len(edges)):
        return np.zeros(len(edges), dtype)
    if len(edges) == 1 and dtype is np.int64:  # a plain count takes no roots
        return index._count(queries, NO_ROWS, edges.repeat(len(queries)), None, None, order).sum(
            keepdims=True
        )
    stored, weights = tree.leaves.rows[:-BLOCK], np.zeros(len(tree.leaves.rows))
    if len(tree.copies.counts):
        firsts = np.arange(index.size)
        restore_copies(firsts[:, None], tree.copies)  # each row now names the one that is stored for it
        row_weights = np.bincount(firsts, row_weights)
    weights[:-BLOCK] = 1 if row_weights is None else row_weights[stored]
    # Each region is summed apart: a difference of running sums would lose small weights beside a large one.
    regions = np.add.reduceat(weights, tree.nodes.cuts.ravel())
    empty = Histogram.empty(edges, query_weights, weights, regions)
    return _fill_bins(empty, index.numbered(), queries, order, dtype)


def _fill_bins(empty: Histogram, index: Index, queries: Any, order: Any, dtype: type) -> np.ndarray:
    def search(batch: np.ndarray, places: np.ndarray, stop: np.ndarray) -> np.ndarray:
        factors = np.ones(len(places)) if empty.query_weights is None else empty.query_weights[places]
        collector = empty._replace(query_weights=factors, totals=empty.totals.copy())
        index._search(batch, collector, stop)
        return collector.totals.astype(dtype)  # one batch has too few pairs for float64 to round their count

    return reduce(np.add, (part for _, part in index._in_batches(queries, search, 1, None, None, order)))
