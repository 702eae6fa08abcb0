"""The fast scan: rows are scored as small integers (`coding`, `tile`), and the few survivors are decided.

A query starts in its nearest bucket, whose best scores are decided first and set a close limit. It then
visits every other bucket that is in reach. For a large k, a look at a sample of the rows guesses the limit.
"""

import math
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple, Self

import numpy as np
from numba import types

from nearkin.native.emit import (
    Memory,
    Value,
    Variable,
    constant,
    either,
    emitted,
    set_bits,
    so_long_as,
    steps,
    subroutine,
    when,
    where,
)
from nearkin.native.jit import keyed_kernel
from nearkin.native.vectors import bit_count, is_set, low_bits, maximum, minimum, on_stack, prefetch
from nearkin.search.arrays import aligned_empty
from nearkin.search.collectors import NO_DISTANCES, NO_ROW, NO_ROWS, Nearest, Table, begin, finish
from nearkin.search.copies import Copies
from nearkin.search.index import LEAST_SLACK
from nearkin.search.metrics.minkowski import Norm, reach
from nearkin.search.norms.base import Source
from nearkin.search.norms.partition import FANOUT
from nearkin.search.norms.scans.buckets import (
    Buckets,
    Codes,
    cut_into_buckets,
    encode,
    floors_by_length,
    has_runs,
)
from nearkin.search.norms.scans.coding import Radii, Terms, ceiling, encode_query
from nearkin.search.norms.scans.grid import LARGEST_SCORE, Grid, grid_of
from nearkin.search.norms.scans.rough import Queries, Search
from nearkin.search.norms.scans.row_major import RowMajorIndex
from nearkin.search.norms.scans.tile import LANES, QUERIES, ROWS, Group, Scores, any_passes, score_tile
from nearkin.search.panels import PANEL_BYTES
from nearkin.search.stored import prefetch_row, row_of

_QUEUED = 32  # survivors wait until there are this many, so that their rows are fetched side by side
_MINIMA = 64  # a bucket's scores are ranked by the least in each of so many lanes, if k is under half that
_WORTH_TESTING = 48  # columns; a survivor with fewer gains nothing by a rough test
_CREDIT = 16  # so many tiles are checked after one that is given up
_CELLS_OF_A_BATCH = 2**16  # where there is one bucket
_GUESSED_FROM = 64  # the least k for which a guess repays its cost


class Scan(NamedTuple):
    buckets: Buckets
    codes: Codes
    norm: Norm
    copies: Copies


class Batch(NamedTuple):
    queries: Queries
    first: Any  # the buckets that are scanned
    count: Any
    stride: Any  # one block in this many is scanned
    bounds: Any  # [query, bucket]: the total to the bucket's box
    floors: Any  # if any, other such bounds
    homes: Any  # each query's nearest bucket
    scores: Any  # [QUERIES, position]: one group's, in its home bucket
    # The rest is for the bucket in hand. Each query that visits it has a seat, QUERIES to a group.
    seated: Any  # the query in each seat
    words: Any  # the codes and the offsets, as [group, word, QUERIES]
    allowances: Any  # [seat, run]
    ceilings: Any  # [seat, run]: with the allowances
    shifts: Any  # at most 31, which leaves nothing of a start
    terms: Any  # for each seat: its `Terms`, with the bucket's residual added


class GridScan(RowMajorIndex):
    _largest_batch, _full_pass = 96 * QUERIES, 4 * QUERIES
    _scan: Scan

    def _build(self, source: Source) -> None:
        self._buckets = cut_into_buckets(source)
        self._scanned, self._has_runs = range(len(self._buckets.cuts) - 1), has_runs(self.norm)
        self._group_size = 32 if len(self._scanned) > (1 if self._has_runs else 7) else 0
        self._smallest_batch = max(4 * QUERIES, 2**24 // (len(source.rows) * (self.width + 8)))
        if len(self._scanned) == 1:  # its codes stay in the cache, unless a large batch drives them out
            self._largest_batch = min(
                self._largest_batch, max(self._full_pass, _CELLS_OF_A_BATCH // self.width)
            )
        self._longest = int(np.diff(self._buckets.cuts).max()) // _MINIMA * _MINIMA + 2 * _MINIMA

    def with_codes(self, code: type, threads: int) -> "GridScan":
        """A scan of the same buckets that is ready to search, with codes of this type."""
        scan = Scan(self._buckets, encode(self._buckets, code, self.norm, threads), self.norm, self._copies)
        return self._changed(_scan=scan, _kind=(*self._kind, code), _brief_batch=8 * self._brief_batch)

    def _most_parts(self, part_bytes: int) -> int:
        """Narrow rows are not parted, as a query seldom visits many of their buckets."""
        most = min(len(self._scanned), self._scan.codes.words.nbytes // part_bytes)
        return most if self._has_runs else 1

    def _part(self, number: int, parts: int) -> Self:
        count = len(self._scanned)
        return self._changed(_scanned=range(count * number // parts, count * (number + 1) // parts))

    def _fill(
        self,
        batch: np.ndarray,
        table: Table,
        stop: np.ndarray,
        own: np.ndarray = NO_ROWS,
        slack: float = LEAST_SLACK,
        bounds: np.ndarray = NO_DISTANCES,
    ) -> Any:
        """A guessed limit is safe, as a query that finds fewer than k rows within it starts again."""
        k = table.rows.shape[1]
        if k < _GUESSED_FROM or len(bounds) or len(self._scanned) < 8:
            return super()._fill(batch, table, stop, own, slack, bounds)
        work = super()._fill(batch, table, stop, own, slack, self._guessed_limits(batch, k, stop))
        lines = table.lines if len(table.lines) else np.arange(len(batch))
        if (is_short := table.rows[lines, -1] == NO_ROW).any():
            again = table._replace(lines=lines[is_short], beyond=table.beyond[: is_short.sum()].copy())
            super()._fill(batch[is_short], again, stop, own[is_short] if len(own) else own, slack)
            if len(table.beyond):
                table.beyond[is_short] = again.beyond
        return work

    def _guessed_limits(self, batch: np.ndarray, k: int, stop: np.ndarray) -> np.ndarray:
        """Distances that about 99 queries in 100 have k rows within, to judge by a sample of the rows."""
        stride = round(1.2 * math.sqrt(k))
        rank = math.ceil(k / stride + 2.5 * math.sqrt(k / stride) + 1)
        sample = Table.empty(len(batch), rank)
        collector = Nearest.filling(
            sample, NO_ROWS, NO_DISTANCES, LEAST_SLACK, self._patience(rank), len(batch)
        )
        self._search(batch, collector, stop, stride)
        return sample.distances[:, -1].copy()

    def _search(
        self, points: np.ndarray, collector: Any, stop: np.ndarray, stride: int = 1
    ) -> tuple[int, int]:
        seats, runs = len(points) + -len(points) % QUERIES, self._scan.codes.starts.shape[1]
        batch = Batch(
            Queries.of(points, self._values, self._is_plain and self.width >= _WORTH_TESTING),
            self._scanned.start,
            len(self._scanned),
            stride,
            np.empty((len(points), len(self._buckets.boxes.sides) * FANOUT)),
            floors_by_length(self._buckets, points),
            np.empty(len(points), np.int64),
            aligned_empty((QUERIES, self._longest), np.int32),
            np.empty(seats, np.int64),
            np.zeros((seats // QUERIES, self._scan.codes.words.shape[1] + runs, QUERIES), np.int32),
            np.empty((seats, runs)),
            np.empty((seats, runs), np.int32),
            np.zeros(seats, np.int32),
            np.empty((seats, 3)),
        )
        return _search((self._kind, type(collector)), self._scan, batch, collector, stop)


@keyed_kernel
def _search(scan: Scan, batch: Batch, collector: Any, stop: Any) -> tuple[int, int]:
    """Search a batch, and return how many pairs were scored and how many survived."""
    cuts, scored, survivors = scan.buckets.cuts, 0, 0
    for query in range(len(batch.queries.points)):
        begin(collector, query)
        _bound_buckets(scan, batch, query)
    for turn in range(2 * batch.count):
        bucket, at_home = batch.first + turn % batch.count, turn < batch.count
        seats, decided = _visit_bucket(scan, batch, collector, bucket, at_home, stop)
        scored += seats * (cuts[bucket + 1] - cuts[bucket])
        survivors += decided
    for query in range(len(batch.queries.points)):
        finish(collector, query)
    return scored, survivors


@emitted(types.none)
def _bound_buckets(scan: Scan, batch: Batch, query: Value) -> None:
    """Write a query's total to each bucket's box, and its home."""
    bounds, boxes, home = row_of(batch.bounds, query), scan.buckets.boxes, Variable(batch.first)
    bounds[0] = constant(0, np.float64)  # a lone bucket is visited sooner than it is bounded
    for node in steps(0, where(scan.buckets.cuts.shape[0] > 2, boxes.sides.shape[0], 0)):
        bounds[node * FANOUT] = boxes.bounds(scan.norm, row_of(batch.queries.points, query), node)
    for bucket in steps(0, batch.floors.shape[1]):
        bounds[bucket] = maximum(bounds[bucket], row_of(batch.floors, query)[bucket])
    least = Variable(bounds[batch.first])
    for bucket in steps(batch.first + 1, batch.first + batch.count):
        home.value = where(bounds[bucket] < least.value, bucket, home.value)
        least.value = minimum(bounds[bucket], least.value)
    batch.homes[query] = home.value


class _Visit(NamedTuple):
    """A batch at one bucket, in emitted code."""

    scan: Scan
    batch: Batch
    collector: Any
    bucket: Value
    grid: Grid
    queue: Memory  # a seat and a row for each survivor that waits
    tally: Memory  # how many wait, and how many were decided


@emitted(types.UniTuple(types.int64, 2))
def _visit_bucket(
    scan: Scan, batch: Batch, collector: Any, bucket: Value, at_home: Value, stop: Memory
) -> tuple:
    """Scan a bucket for the queries whose home it is, or for the others. Count them and the survivors."""
    codes, queue, tally = scan.codes, on_stack(np.int32, 2 * (_QUEUED + ROWS)), on_stack(np.int64, 2)
    visit = _Visit(scan, batch, collector, bucket, grid_of(codes.grids, bucket), queue, tally)
    tally[0] = constant(0, np.int64, 2)
    seats, words = _seat_queries(visit, at_home), codes.words.shape[1]
    # Counted from the first of all, so that a stride gives each row the same chance.
    first = (codes.cuts[bucket] + batch.stride - 1) / batch.stride * batch.stride
    last = codes.cuts[bucket + 1]
    keeps_scores = (
        at_home & collector.bounds.shape[0].equals(0) if collector.ranks else constant(False, np.bool_)
    )
    per_panel = (
        where(keeps_scores, last, constant(PANEL_BYTES // (4 * ROWS), np.int64) / (words + 1) + 1)
        * batch.stride
    )
    credit = Variable(0)
    for panel in steps(first, where(seats > 0, last, 0), per_panel):
        for seat in steps(0, where(is_set.emit(stop).equals(0), seats, 0), QUERIES):
            shifts, kept = batch.shifts.after(seat), Variable(0)
            is_shifted = reduce(or_, (shifts[member] for member in range(QUERIES))).differs(0)
            group = Group(
                batch.words.after(seat * batch.words.shape[1]), shifts, is_shifted, (seats - seat).equals(1)
            )
            for block in steps(panel, minimum(panel + per_panel, last), batch.stride):
                # Where no tile has lately been given up, only a few are checked.
                is_checked = ((credit.value > 0) | (block & 31).equals(0)) & ~keeps_scores
                tops = partial(_ceilings, batch, seat)
                scores, run = score_tile(visit.grid, scan.norm, codes, block, group, is_checked, tops)
                credit.value = where(
                    run + 1 < codes.starts.shape[1], constant(_CREDIT, np.int64), credit.value - 1
                )
                with either(keeps_scores) as (keep, sift):
                    with keep:
                        _keep_scores(batch, scores, kept)
                    with sift:
                        _queue_survivors(visit, scores, tops(run), block, seat, seats)
            if collector.ranks:
                with when(keeps_scores):
                    _decide_best_first(visit, first, kept.value, seat, minimum(seat + QUERIES, seats))
    _decide_queued(visit)
    return seats, tally[1]


def _seat_queries(visit: _Visit, at_home: Value) -> Value:
    """Seat and encode the queries that are to visit the bucket now, and return how many they are."""
    scan, batch, collector, bucket, grid, *_ = visit
    seats = Variable(0)
    for query in steps(0, batch.queries.points.shape[0]):
        batch.seated[seats.value] = query
        in_reach = row_of(batch.bounds, query)[bucket] <= reach.emit(scan.norm, collector.limit(query))
        seats.value += (in_reach & batch.homes[query].equals(bucket).equals(at_home)).to(np.int64)
    for seat in steps(0, seats.value):
        following = batch.seated[minimum(seat + 1, seats.value - 1)]
        prefetch(row_of(batch.queries.points, following), batch.queries.points.shape[1], 2**14)
        point, group = row_of(batch.queries.points, batch.seated[seat]), seat / QUERIES
        words = batch.words.after(group * (batch.words.shape[1] - 1) * QUERIES + seat)
        radii, allowances = (
            Radii(*(scan.codes.radii[2 * bucket + kind] for kind in range(2))),
            row_of(batch.allowances, seat),
        )
        residual, share, shift = encode_query(grid, scan.norm, point, radii, words, QUERIES, allowances)
        terms = row_of(batch.terms, seat)
        terms[0], terms[1], terms[2] = residual + scan.codes.residuals[bucket], share, shift.to(np.float64)
        batch.shifts[seat] = minimum(shift, 31).to(np.int32)
        _set_ceilings(visit, seat)
    for seat in steps(seats.value, (seats.value + QUERIES - 1) / QUERIES * QUERIES):
        batch.shifts[seat] = constant(0, np.int32)
        for run in steps(0, batch.ceilings.shape[1]):
            row_of(batch.ceilings, seat)[run] = constant(-LARGEST_SCORE, np.int32)
    return seats.value


def _set_ceilings(visit: _Visit, seat: Value) -> None:
    """Scores are whole, so cutting off a ceiling's fraction drops none."""
    batch, terms = visit.batch, row_of(visit.batch.terms, seat)
    limit = visit.collector.limit(batch.seated[seat])
    most = ceiling(visit.grid, visit.scan.norm, limit, Terms(terms[0], terms[1], terms[2].to(np.int64)))
    for run in steps(0, batch.ceilings.shape[1]):
        top = minimum(most + row_of(batch.allowances, seat)[run], LARGEST_SCORE)
        row_of(batch.ceilings, seat)[run] = maximum(top, -LARGEST_SCORE).to(np.int32)


def _ceilings(batch: Batch, seat: Value, run: Value) -> list[Value]:
    """Those of a group, after this run."""
    return [row_of(batch.ceilings, seat + member)[run] for member in range(QUERIES)]


def _queue_survivors(
    visit: _Visit, scores: Scores, tops: list[Value], block: Value, seat: Value, seats: Value
) -> None:
    """Queue the pairs of a tile that score at most their query's ceiling, or whose row is a stray."""
    strays = visit.scan.codes.strays[block]
    with when(any_passes(scores, tops) | strays.differs(0), likely=False):
        masks, members = on_stack(np.int64, QUERIES), constant(0, np.int64)
        for member, (of_query, top) in enumerate(zip(scores, tops, strict=True)):
            bits = [(score <= top).bits() << (vector * LANES) for vector, score in enumerate(of_query)]
            masks[member] = mask = reduce(or_, bits, strays)
            members |= mask.differs(0).to(np.int64) << member
        for place in set_bits(members & low_bits(seats - seat)):
            _queue(visit, seat + place, block, masks[place])


def _queue(visit: _Visit, seat: Value, block: Value, mask: Value) -> None:
    """Queue for one seat the rows of a block whose bits are set."""
    (buckets, codes, *_), bucket, tally = visit.scan, visit.bucket, visit.tally
    first = buckets.cuts[bucket] + (block - codes.cuts[bucket]) * ROWS
    for lane in set_bits(mask & low_bits(buckets.cuts[bucket + 1] - first)):  # the rest is padding
        row, at = buckets.rows[first + lane], 2 * tally[0]
        tally[0] += 1
        visit.queue[at], visit.queue[at + 1] = seat.to(np.int32), row
    with when(tally[0] >= _QUEUED, likely=False):
        _decide_queued(visit)


@subroutine()
def _decide_queued(visit: _Visit) -> None:
    (buckets, _, norm, copies), batch, collector, *_ = visit
    for entry in steps(0, visit.tally[0]):
        prefetch_row.emit(buckets.values, visit.queue[2 * entry + 1])
    for entry in steps(0, visit.tally[0]):
        seat, row = visit.queue[2 * entry], visit.queue[2 * entry + 1]
        query = batch.seated[seat]
        limit = collector.limit(query)
        Search(buckets.values, norm, copies, batch.queries, collector, query).one(row)
        if collector.ranks:
            with when(collector.limit(query) < limit):
                _set_ceilings(visit, seat)
    visit.tally[1] += visit.tally[0]
    visit.tally[0] = constant(0, np.int64)


def _keep_scores(batch: Batch, scores: Scores, kept: Variable) -> None:
    for member, of_query in enumerate(scores):
        for vector, score in enumerate(of_query):
            batch.scores[batch.scores.shape[1] * member + kept.value + vector * LANES] = score
    kept.value += ROWS


def _decide_best_first(
    visit: _Visit, first_block: Value, count: Value, first_seat: Value, last_seat: Value
) -> None:
    """Decide each seat's best k or so of `count` kept scores, and then the others that still survive."""
    batch, thresholds = visit.batch, on_stack(np.int32, QUERIES)
    for seat in steps(first_seat, last_seat):
        scores = row_of(batch.scores, seat - first_seat)
        thresholds[seat - first_seat] = _about_kth(scores, count, visit.collector.k + 1)
    for turn in steps(0, constant(2, np.int64)):
        for seat in steps(first_seat, last_seat):
            scores, threshold = row_of(batch.scores, seat - first_seat), thresholds[seat - first_seat]
            block, top = Variable(first_block), row_of(batch.ceilings, seat + 1).after(-1)
            for at in steps(0, count, ROWS):
                found = scores.load(at, ROWS)
                best, survivors = (found <= threshold).bits(), (found <= top[0]).bits()
                rest = (survivors | visit.scan.codes.strays[block.value]) & ~best
                mask = where(turn.equals(0), best, rest)
                with when(mask.differs(0)):
                    _queue(visit, seat, block.value, mask)
                block.value += batch.stride
        _decide_queued(visit)


def _about_kth(scores: Memory, count: Value, k: Value) -> Value:
    """A score that about k of these do not exceed, found by bisection. A poor one costs only time."""
    scores[count] = constant(LARGEST_SCORE, np.int32, _MINIMA)
    lowest, is_small = Variable(scores.load(0, _MINIMA)), k <= _MINIMA // 2
    for at in steps(_MINIMA, count, _MINIMA):
        lowest.value = minimum(scores.load(at, _MINIMA), lowest.value)
    low = Variable(lowest.value.fold(minimum).to(np.int64) - 1)
    high = Variable(where(is_small, lowest.value.fold(maximum), LARGEST_SCORE).to(np.int64))
    with so_long_as(lambda: high.value - low.value > 1):
        middle, below = (low.value + high.value) >> 1, Variable(0)
        with when(is_small):
            below.value = bit_count((lowest.value <= middle.to(np.int32)).bits())
        for at in steps(0, where(is_small, count * 0, count), _MINIMA):
            below.value += bit_count((scores.load(at, _MINIMA) <= middle.to(np.int32)).bits())
        high.value = where(below.value >= k, middle, high.value)
        low.value = where(below.value <= k + (k >> 3), middle, low.value)
    return high.value.to(np.int32)
