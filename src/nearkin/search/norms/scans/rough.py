"""Rows against one query: first roughly, in their own precision and any order, and then exactly."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import (
    Memory,
    Value,
    Variable,
    constant,
    either,
    emitted,
    so_long_as,
    steps,
    when,
    where,
)
from nearkin.native.jit import keyed_kernel
from nearkin.native.target import VECTOR_BITS
from nearkin.native.vectors import fold_each, least_lane, low_bits, lowest_bit, minimum, on_stack, strips
from nearkin.search.copies import Copies
from nearkin.search.metrics.minkowski import (
    TINY,
    Euclidean,
    Norm,
    combine,
    decide,
    key_of,
    reach,
    row_total,
    total_of,
)
from nearkin.search.metrics.rough_powers import may_be_within
from nearkin.search.stored import Scaled, item_size, row_of

SIFTED = 32  # rows at a time

TOGETHER = 4  # rows that share each load of two queries
_NO_POINTS = np.empty((0, 0), np.float32)


class Queries(NamedTuple):
    points: Any
    rough: Any  # the same in float32, unless the rows are float64
    residuals: Any  # no rough point is further from its own; infinite where there is to be no rough test

    @classmethod
    def of(cls, points: np.ndarray, values: Any, is_tested: bool) -> "Queries":
        """The queries for a table. Only one whose source `is_plain` may be tested roughly."""
        is_double = item_size(values) == 8
        if not is_tested:
            return cls(points, points if is_double else _NO_POINTS, np.full(len(points), math.inf))
        if is_double:
            return cls(points, points, np.zeros(len(points)))
        queries = cls(points, np.empty(points.shape, np.float32), np.empty(len(points)))
        _round(None, queries)
        return queries


@keyed_kernel
def _round(queries: Queries) -> None:
    _round_points(queries)


@emitted(types.none)
def _round_points(queries: Queries) -> None:
    for query in steps(0, queries.points.shape[0]):
        point, moves = row_of(queries.points, query), Variable(constant(0, np.float64, 8))
        for column, inside in strips(point.shape[0], 8):
            exact = point.load(column, 8, inside)
            row_of(queries.rough, query).store(column, exact.to(np.float32), inside)
            moves.value += abs(exact - exact.to(np.float32).to(np.float64))
        queries.residuals[query] = moves.value.fold(Value.__add__)


class Search(NamedTuple):
    """Emits the offer of rows that are within the collector's limit for one query."""

    values: Any
    norm: Norm
    copies: Copies
    queries: Queries
    collector: Any
    query: Value

    @property
    def _is_tested(self) -> Value:
        return self.queries.residuals[self.query] < math.inf

    def one(self, row: Value) -> None:
        survives = Variable(constant(True, np.bool_))
        with when(self._is_tested & (self.collector.limit(self.query) < math.inf)):
            survives.value = self._rough_totals([row], [self.query]) <= self._rough_reach()
        with when(survives.value):
            self._decide(row)

    def some_for_two(self, rows: Memory, count: Value) -> None:
        """Up to `SIFTED` rows, for this query and for the next, if there is one."""
        residuals, totals = self.queries.residuals, on_stack(np.float64, 2 * SIFTED)
        both = [self.query, minimum(self.query + 1, residuals.shape[0] - 1)]
        totals[0] = constant(0, np.float64, 2 * SIFTED)
        with when(minimum(*(residuals[query] for query in both)) < math.inf):
            for first in steps(0, count, TOGETHER):
                found = self._rough_totals(
                    [rows[minimum(first + at, count - 1)] for at in range(TOGETHER)], both
                )
                totals[first], totals[SIFTED + first] = (
                    found.pick(range(at, at + TOGETHER)) for at in (0, TOGETHER)
                )
        for query in steps(both[0], both[1] + 1):
            self._replace(query=query)._sift(rows, count, totals.after(SIFTED * (query - both[0])))

    def _sift(self, rows: Memory, count: Value, totals: Memory) -> None:
        """A ranking gets the nearest first, and so its limit spares the most others."""
        with either(self._is_tested) as (tested, untested):
            with untested:
                for at in steps(0, count):
                    self._decide(rows[at])
            with tested:
                keys = key_of(totals.load(0, SIFTED))
                left = Variable(low_bits(count) & (keys <= key_of(self._rough_reach())).bits())
                with so_long_as(lambda: left.value.differs(0)):
                    lane = (
                        least_lane(keys, left.value) if self.collector.ranks else lowest_bit.emit(left.value)
                    )
                    self._decide(rows[lane])
                    left.value &= ~(1 << lane) & (keys <= key_of(self._rough_reach())).bits()

    def _decide(self, row: Value) -> None:
        values, norm, copies, queries, collector, query = self
        stored, point = row_of(values, row), row_of(queries.points, query)
        found = Variable(constant(0, np.float64))
        with either(self._is_tested) as (unweighted, weighted):
            with unweighted:  # a wide row is read the sooner without its weights
                found.value = row_total(norm._replace(weights=None), stored, point)
            with weighted:
                found.value = row_total(norm, stored, point)
        total, limit, stride = found.value, collector.limit(query), constant(1, np.int64)
        with when(total <= reach.emit(norm, limit)), when(may_be_within(norm, limit, stored, stride, point)):
            collector.offer(query, decide(norm, total, stored, stride, point), row.to(np.int64), copies)
            collector.settle(query)

    def _rough_totals(self, rows: list[Value], queries: list[Value]) -> Value:
        """A lane for each query's each row. One that overflows is 0, as it shows nothing."""
        norm, rough, stored = self.norm, self.queries.rough, [row_of(self.values, row) for row in rows]
        # A lone row takes four vectors, so that no sum waits for the last.
        lanes = VECTOR_BITS // 8 // rough.dtype.itemsize * (4 if len(rows) == 1 else 1)
        totals = [Variable(constant(0, rough.dtype, lanes)) for _ in range(len(rows) * len(queries))]
        for column, inside in strips(rough.shape[1], lanes):
            points = [row_of(rough, query).load(column, lanes, inside) for query in queries]
            for place, row in enumerate(stored):
                values = (
                    (row.values if isinstance(row, Scaled) else row)
                    .load(column, lanes, inside)
                    .to(rough.dtype)
                )
                if isinstance(row, Scaled):
                    values *= row.factors.to(rough.dtype)
                for total, point in zip(totals[place :: len(rows)], points, strict=True):
                    gaps = values - point
                    is_squared = isinstance(norm, Euclidean)
                    total.value = (
                        gaps.apply("fmuladd", gaps, total.value)
                        if is_squared
                        else combine(norm, total.value, abs(gaps))
                    )
        found = fold_each([total.value for total in totals], lambda a, b: combine(norm, a, b))
        return where(found < math.inf, found, 0).to(np.float64)

    def _rough_reach(self) -> Value:
        """A row whose rough total is above this is further than the limit.

        By the triangle inequality, a row within the limit is within the residual more of the rough point. Its
        total has a rounding of 2**-24 for each column and three besides, and underflow adds under 2**-149 for
        each. A scaled row, of length 1, moves by two roundings of its own.
        """
        norm, limit = self.norm, self.collector.limit(self.query)
        moved = self.queries.residuals[self.query] + (2.0**-22 if isinstance(self.values, Scaled) else TINY)
        margin = 1 + (norm.weights.shape[0] + 16).to(np.float64) * 2.0**-23
        return total_of.emit(norm, (limit * norm.stretch + moved) * margin) + 2.0**-100
