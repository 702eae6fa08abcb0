"""Rows of truths, or of any two values, as bits.

A pair's *overlap* is the number of set bits that they share. Rows are sorted by how many bits they have set,
so a limit tells the least overlap that a block's rows need. Only those that have it are decided.
"""

from typing import Any, NamedTuple

import numpy as np

from nearkin.native.emit import Value, Variable, set_bits, so_long_as, steps, when
from nearkin.native.threads import each
from nearkin.native.vectors import bit_count, lane_numbers, low_bits, lowest_bit, maximum, minimum
from nearkin.search.arrays import as_rows, cached_slices, spread_sample
from nearkin.search.copies import Copies, merge_copies
from nearkin.search.general.base import IndexSpec
from nearkin.search.general.planes import BLOCK, Columns, Overlaps, planes_of
from nearkin.search.index import Index
from nearkin.search.metrics.formula import ratio
from nearkin.search.metrics.packed import as_packed
from nearkin.search.metrics.ratios import JACCARD, Hamming, Truths
from nearkin.search.panels import Panels
from nearkin.search.stored import row_of

_TRIED = 16  # overlaps at a time, in the search for the least that will do


class Bits(NamedTuple):
    words: np.ndarray  # [row, word]
    width: int
    values: np.ndarray  # what a clear bit and a set one stand for
    rows: np.ndarray | None  # a copy, if those two are not all that the rows hold


def packed(rows: np.ndarray, metric: Any, threads: int) -> Bits | None:
    """The rows as bits, or `None` if this metric tells apart more than two of their values."""
    sample, is_truths = rows[spread_sample(len(rows), min(len(rows), 64))], isinstance(metric, Truths)
    low, high = sample.min(), sample.max()
    values = np.array((0, 1) if is_truths or (low == high and low in (0, 1)) else (low, high), rows.dtype)
    if not is_truths and (values[0] == values[1] or not ((sample == low) | (sample == high)).all()):
        return None
    words = np.empty((len(rows), -(-rows.shape[1] // 64)), np.int64)

    def pack(part: slice) -> bool:
        is_set = rows[part] != values[0]
        words[part] = _words(is_set)
        return np.count_nonzero(is_set) == np.count_nonzero(rows[part] == values[1])

    if all(each(pack, cached_slices(rows, threads), threads)):
        return Bits(words, rows.shape[1], values, None)
    return Bits(words, rows.shape[1], values, rows.copy()) if is_truths else None


def _words(truths: np.ndarray) -> np.ndarray:
    if truths.shape[1] % 8:
        return _packed_words(np.packbits(truths, axis=1))
    return _packed_words(np.packbits(truths).reshape(len(truths), truths.shape[1] // 8))  # twice as quick


def _packed_words(rows: np.ndarray) -> np.ndarray:
    if spare := -rows.shape[1] % 8:
        rows = np.hstack([rows, np.zeros((len(rows), spare), np.uint8)])
    return np.ascontiguousarray(rows).view(np.int64)


def _counts(words: np.ndarray) -> np.ndarray:
    return np.einsum("ij->i", np.bitwise_count(words.view(np.uint64)), dtype=np.int32)


class _Queries(NamedTuple):
    words: Any
    others: Any  # where a query holds neither of the rows' values, and so differs from every row
    counts: Any
    columns: Columns

    @classmethod
    def of(cls, words: np.ndarray, others: np.ndarray | None = None) -> "_Queries":
        counts = _counts(words)
        return cls(
            words, np.zeros_like(words) if others is None else others, counts, Columns.of(words, counts)
        )


class _Blocks(NamedTuple):
    words: Any  # [row, word]
    planes: Any
    counts: Any  # the set bits at each position, rising
    rows: Any  # the row at each position
    width: Any
    metric: Any
    copies: Copies

    def search(self, start: Value, stop: Value, queries: _Queries, collector: Any, query: Value) -> None:
        in_query = queries.counts[query]
        most = minimum(self.counts[stop - 1], in_query).to(np.int64)
        least = self._least_overlap(self.counts[start], in_query, most, collector.limit(query))
        with when(least <= most):
            overlaps = Overlaps(self.planes, start / BLOCK, queries.columns, query)
            passes = Variable(overlaps.at_least(least))
            waiting = Variable(passes.value.differs(0).bits() & low_bits((stop - start + 63) >> 6))
            with so_long_as(lambda: waiting.value.differs(0)):
                lane = lowest_bit.emit(waiting.value)
                first = start + 64 * lane
                for bit in set_bits(passes.value[lane] & low_bits(stop - first)):
                    row = self.rows[first + bit].to(np.int64)
                    collector.offer(query, self._distance(row, queries, query), row, self.copies)
                collector.settle(query)
                waiting.value &= waiting.value - 1
                with when(waiting.value.differs(0)):  # the limit may have fallen, and the counts have risen
                    fewest = self.counts[start + 64 * lowest_bit.emit(waiting.value)]
                    passes.value = overlaps.at_least(
                        self._least_overlap(fewest, in_query, most, collector.limit(query))
                    )
                    waiting.value &= passes.value.differs(0).bits()

    def _least_overlap(self, fewest: Value, in_query: Value, most: Value, limit: Value) -> Value:
        """No row with `fewest` set bits or more is within the limit with less. Past `most`, none is at all.

        At the same overlap, a row that has fewer bits set is no further under any of the metrics.
        """
        # Each side has a few roundings of 2**-24, as it only adds and multiplies counts. No distance
        # reaches 2**31, and a finite limit keeps 0 times it from being NaN.
        furthest = (minimum(limit, 2**31) * (1 + 2.0**-20)).to(np.float32)
        first, passes = Variable(-_TRIED), Variable(0)
        with so_long_as(lambda: passes.value.equals(0)):
            first.value += _TRIED
            tried = lane_numbers(_TRIED) + first.value.to(np.int32)
            part, whole = self._fraction(tried, maximum(tried, fewest), in_query, np.float32)
            passes.value = ((part <= whole * furthest) | (tried > most.to(np.int32))).bits()
        return first.value + lowest_bit.emit(passes.value)

    def _distance(self, row: Value, queries: _Queries, query: Value) -> Value:
        words, asked, others = row_of(self.words, row), *(row_of(table, query) for table in queries[:2])
        both, in_row = Variable(0), Variable(0)
        for word in steps(0, words.shape[0]):
            both.value += bit_count(words[word] & asked[word])
            in_row.value += bit_count(words[word] | others[word])
        counts = both.value.to(np.int32), in_row.value.to(np.int32), queries.counts[query]
        return ratio(*self._fraction(*counts, np.float64))

    def _fraction(self, both: Value, in_row: Value, in_query: Value, dtype: type) -> tuple[Value, Value]:
        return self.metric.fraction(both, in_row, in_query, self.width.to(np.int32), dtype)


class BitIndex(Index):
    algorithm = "brute"
    _largest_batch, _full_pass = 512, 16

    def __init__(self, bits: Bits, spec: IndexSpec) -> None:
        self.size, self.width, self._bits = len(bits.words), bits.width, bits
        (rows, copies), counts = merge_copies(bits.words), _counts(bits.words)
        narrow = counts[rows].astype(np.min_scalar_type(counts.max()))  # NumPy sorts 16 bits by radix
        rows = rows[np.argsort(narrow, kind="stable")]
        planes = planes_of(bits.words, rows, spec.threads)
        self._blocks = _Blocks(bits.words, planes, counts[rows], rows, self.width, spec.metric, copies)
        self._panels = Panels.of(len(rows), BLOCK)
        self._brief_batch = 2**29 // planes.size
        self._few_queries = max(1, min(2**21 // planes.size, self._largest_batch))

    def rows(self) -> np.ndarray:
        words, width, values, rows = self._bits
        return (
            values[np.unpackbits(words.view(np.uint8), axis=1, count=width)] if rows is None else rows.copy()
        )

    def _checked(self, queries: Any) -> np.ndarray:
        points = as_rows(queries, "queries")
        self._check_width(points)
        self._blocks.metric.check(points, "queries")
        return points

    def _query_cells(self) -> int:
        return self._blocks.planes.shape[1]

    def _batch(self, points: np.ndarray) -> np.ndarray:
        return points

    def _own_distances(self, batch: np.ndarray, rows: np.ndarray) -> Any:
        return self._blocks.metric.own_distances(np.count_nonzero(batch, axis=1), self.width)

    def _queries(self, points: np.ndarray) -> _Queries:
        if isinstance(self._blocks.metric, Truths):
            return _Queries.of(_words(points != 0))
        clear, value = self._bits.values
        is_set = points == value
        return _Queries.of(_words(is_set), _words((points != clear) & ~is_set))

    def _search(self, points: np.ndarray, collector: Any, stop: np.ndarray) -> None:
        kind = type(self._blocks.metric)
        self._panels.scan(kind, self._blocks, self._queries(points), len(points), collector, stop)


class PackedBitIndex(BitIndex):
    """The same scan, of rows and queries that come packed."""

    def __init__(self, rows: np.ndarray, spec: IndexSpec) -> None:
        metric = Truths(JACCARD) if spec.metric.is_tanimoto else Hamming()
        bits = Bits(_packed_words(rows), rows.shape[1], np.arange(2), rows)
        super().__init__(bits, spec._replace(metric=metric))
        # Hamming's share of one column is its count. Jaccard makes no use of the width.
        self._blocks = self._blocks._replace(width=1)

    def _checked(self, queries: Any) -> np.ndarray:
        points = as_packed(queries, "queries")
        self._check_width(points)
        return points

    def _queries(self, points: np.ndarray) -> _Queries:
        return _Queries.of(_packed_words(points))
