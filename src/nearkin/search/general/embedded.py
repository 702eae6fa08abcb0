"""A norm's index over embedded rows finds the candidates, and the formula decides among them."""

from typing import Any

import numpy as np

from nearkin.search.collectors import NO_ROW, NO_ROWS, Table, Within
from nearkin.search.copies import NO_COPIES
from nearkin.search.general.base import FormulaIndex, IndexSpec, offer_runs
from nearkin.search.index import LEAST_SLACK, Index
from nearkin.search.matches import Matches, blocks_of
from nearkin.search.metrics.formula import Embedding
from nearkin.search.metrics.minkowski import Minkowski
from nearkin.search.norms.base import Source
from nearkin.search.norms.trials import build_norm_index, keeps_table

_MOST_CANDIDATES = 2**18


class EmbeddedIndex(FormulaIndex):
    _filter: Any  # the norm's index that is in use; `_ready_for` sets it

    def __init__(self, rows: np.ndarray, spec: IndexSpec, embedding: Embedding) -> None:
        super().__init__(rows, spec)
        placed = embedding.table(self._values, keeps_table(rows.shape, spec.algorithm), spec.threads)
        source = Source.of(placed, embedding.norm, spec.leaf_size, spec.threads, (self._distinct, NO_COPIES))
        source = source._replace(afar=embedding.afar)
        self._embedding, self._count_stored = embedding, len(self._distinct)
        self._norm_index, self._distinct = build_norm_index(source, spec.algorithm), NO_ROWS

    def _ready_for(self, queries: float, k: int, n_jobs: int | None) -> Index:
        chosen = self._norm_index._ready_for(queries, k, n_jobs)
        return self._changed(
            _filter=chosen,
            _few_queries=chosen._few_queries,
            _largest_batch=chosen._largest_batch,
            _parts=chosen._parts,
            _full_pass=chosen._full_pass,
            _brief_batch=chosen._brief_batch // 64,  # at worst, the formula decides every row
        )

    def _search_order(self, points: np.ndarray, threads: int) -> np.ndarray | None:
        """An order by the raw queries, which are a fair guide: placing them all at once would copy them."""
        return self._filter.order_under(Minkowski().norm(self.width), points, threads)

    def _search(self, points: np.ndarray, collector: Any, stop: np.ndarray) -> None:
        placed, queries = self._filter._batch(self._embedding.place(points)), np.arange(len(points))
        if not collector.ranks:
            self._offer_within(points, placed, queries, self._reach(collector.radii, points), collector, stop)
            return
        # The k rows placed nearest set a limit. Usually no other row is placed within its reach.
        count = min(collector.k + (len(collector.own) > 0), self._count_stored)
        nearest = Table.empty(len(points), count, with_beyond=True)
        with np.errstate(over="ignore"):
            slack = LEAST_SLACK + self._embedding.slack(points)
        bounds = collector.bounds
        starts = self._reach(bounds, points) if len(bounds) else bounds
        self._filter._fill(placed, nearest, stop, slack=slack, bounds=starts)
        if stop[0]:
            return
        rows, may_miss = nearest.rows, count < self._count_stored
        distances = self._distances(points, queries.repeat(count), rows.ravel()).reshape(-1, count)
        if len(bounds):  # a query with an unfilled place has met every row within reach of its bound
            distances[rows == NO_ROW] = np.inf
            may_miss &= rows[:, -1] != NO_ROW
        limits = distances.max(axis=1) if count > 1 else distances[:, 0]
        reaches = self._reach(limits, points)
        if (is_open := (reaches >= nearest.beyond) & may_miss).any():
            self._offer_within(points, placed, queries[is_open], reaches[is_open], collector, stop)
            queries, distances, rows = queries[~is_open], distances[~is_open], rows[~is_open]
        offer_runs(collector, queries, Matches.of_table(distances, rows), self._copies)
        if len(beyond := collector.table.beyond):  # nothing is known of the rows past these limits
            np.minimum(beyond, np.nextafter(limits, np.inf), out=beyond)

    def _reach(self, limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self._embedding.reach(np.ascontiguousarray(limits), points)

    def _offer_within(
        self,
        points: Any,
        placed: Any,
        queries: np.ndarray,
        reaches: np.ndarray,
        collector: Any,
        stop: np.ndarray,
    ) -> None:
        """Offer these queries every row that is placed within their reach, in groups of bounded size."""
        room = min(len(queries) * self._count_stored, _MOST_CANDIDATES)
        hits = Within.with_room(reaches, NO_ROWS, self._filter._slots(len(queries), 0), room)
        self._filter._search(placed[queries], hits, stop)
        if hits.overflowed and len(queries) > 1:
            for block in blocks_of(hits.totals[:-1], _MOST_CANDIDATES):
                self._offer_within(points, placed, queries[block], reaches[block], collector, stop)
            return
        starts, _, rows = self._filter._matches(placed[queries], hits, stop).flat
        distances = self._distances(points, queries.repeat(np.diff(starts)), rows)
        offer_runs(collector, queries, Matches(starts, distances, rows), self._copies)
