"""The scans that need no codes, and so no more building than a copy of the rows."""

from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.native.emit import Memory, Value, steps, when, where
from nearkin.native.threads import each, slices
from nearkin.native.vectors import minimum, on_stack
from nearkin.search.copies import Copies
from nearkin.search.metrics.minkowski import Norm
from nearkin.search.norms.base import NormIndex, Source
from nearkin.search.norms.leaves import BLOCK, Block, Leaves
from nearkin.search.norms.partition import LEAF, Nodes
from nearkin.search.norms.scans.rough import SIFTED, TOGETHER, Queries, Search
from nearkin.search.norms.scans.row_major import RowMajorIndex
from nearkin.search.panels import PANEL_BYTES, Panels
from nearkin.search.stored import item_size, prefetch_row, row_of

_WORTH_FETCHING = 32  # columns
_PANELS_IN_TURN = 32
_FEW_TO_RANK = 512  # rows


class _Columns(NamedTuple):
    leaves: Leaves
    norm: Norm
    copies: Copies

    def search(self, start: Value, stop: Value, points: Memory, collector: Any, query: Value) -> None:
        for first in steps(0, stop - start, BLOCK):
            block = Block(self.leaves, self.norm, row_of(points, query), start, stop - start, first)
            totals, spilt = block.totals(), on_stack(np.float64, BLOCK)
            with when((survivors := block.survivors(totals, collector.limit(query))).differs(0)):
                spilt[0] = totals
                block.offer(spilt, survivors, self.copies, collector, query)
                collector.settle(query)


class PlainScan(NormIndex):
    """Rows stored column by column, each panel as a leaf: for small tables, and rows that no grid suits."""

    algorithm = "brute"

    def _build(self, source: Source) -> None:
        values, rows = source.values, source.rows
        size = BLOCK * max(1, min(8, PANEL_BYTES // (BLOCK * self.width * self.dtype.itemsize)))
        self._panels, leaves = Panels.of(len(rows), size), Leaves.empty(values, rows)
        per_part = 1 + 2**17 // (size * self.width)
        parts = slices(len(self._panels.order), source.threads, per_part, 64 * per_part)
        each(lambda part: leaves.pack(values, rows, self._nodes(part), 0), parts, source.threads)
        self._stored = _Columns(leaves, self.norm, self._copies)
        self._smallest_batch = max(4, 2**21 // (len(rows) * (self.width + 8)))
        self._largest_batch = min(max(256, self._smallest_batch), 1024)

    def _nodes(self, panels: slice) -> Nodes:
        """Some of the panels, as the leaves of one node."""
        cuts = self._panels.cuts[None, panels.start : panels.stop + 1]
        return Nodes(cuts, np.full((1, panels.stop - panels.start), LEAF, np.int32))

    def _unpack(self, target: np.ndarray) -> None:
        self._stored.leaves.unpack(self._nodes(slice(0, len(self._panels.order))), target)

    def _search(self, points: np.ndarray, collector: Any, stop: np.ndarray) -> None:
        self._panels.scan(self._kind, self._stored, points, len(points), collector, stop)


class _Rows(NamedTuple):
    values: Any
    rows: Any
    norm: Norm
    copies: Copies

    def search(self, start: Value, stop: Value, queries: Queries, collector: Any, query: Value) -> None:
        # Each query of the batch starts to fetch its share of the rows that are likely to come next.
        ahead = where(
            self.values.shape[1] >= _WORTH_FETCHING, minimum(2 * stop - start, self.rows.shape[0]), 0
        )
        for position in steps(stop + query, ahead, queries.points.shape[0]):
            prefetch_row.emit(self.values, self.rows[position])
        search = Search(self.values, self.norm, self.copies, queries, collector, query)
        for first in steps(start, where((query & 1).equals(0), stop, 0), SIFTED):
            search.some_for_two(self.rows.after(first), minimum(stop - first, SIFTED))


class RowScan(RowMajorIndex):
    """Rows as they came. It needs no building, and so suits a few queries."""

    _full_pass = 64

    def _build(self, source: Source) -> None:
        self._stored = _Rows(source.values, source.rows, self.norm, self._copies)
        size = TOGETHER * max(1, PANEL_BYTES // (2 * TOGETHER * self.width * item_size(source.values)))
        if len(source.rows) <= _FEW_TO_RANK:  # deciding takes most of the time, and ranking spares some
            size = max(size, SIFTED)
        self._panels = Panels.of(len(source.rows), size if size < SIFTED else size & -SIFTED, _PANELS_IN_TURN)
        self._smallest_batch = max(1, 2**21 // (len(source.rows) * (self.width + 32)))
        self._largest_batch = min(max(self._full_pass, 4 * self._smallest_batch), 512)

    def _most_parts(self, part_bytes: int) -> int:
        return len(self._stored.rows) * self.width * item_size(self._values) // part_bytes

    def _part(self, number: int, parts: int) -> Self:
        cuts, order = self._panels
        return self._changed(_panels=Panels(cuts, np.array_split(order, parts)[number]))

    def _search(self, points: np.ndarray, collector: Any, stop: np.ndarray) -> None:
        queries = Queries.of(points, self._values, self._is_plain)
        self._panels.scan(self._kind, self._stored, queries, len(points), collector, stop)
