"""The metrics of sparse rows. Each is decided by its dense function, on the columns that either row uses.

For the filter, each is a *total*: the sum of both rows' sizes, less an overlap for each column they share.
"""

import math
from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, constant, emitted, looping, steps, when, where
from nearkin.native.jit import keyed_kernel, method
from nearkin.native.vectors import lane_numbers, maximum, minimum, on_stack
from nearkin.search.metrics.cosine import Cosine, unit_rows
from nearkin.search.metrics.formula import column_sums, distance
from nearkin.search.metrics.minkowski import (
    PARTIAL_SUMS,
    TINY,
    Euclidean,
    Minkowski,
    Norm,
    decide,
    reach,
    rounding_margin,
    row_total,
)

_NO_COLUMN = 2**62


class Runs(NamedTuple):
    """Run i is `starts[i]:starts[i + 1]`: a row's columns in order, or a column's rows."""

    starts: Any
    members: Any
    values: Any


@method
def furthest_total(metric: Any, limit: float) -> Any: ...


@method
def sparse_distance(
    metric: Any, rows: Runs, row: int, points: Runs, query: int, shares: bool, pair: Any
) -> Any:
    """The distance. `shares` is false only if the two have no overlap; `pair` is room for two dense rows."""


class SparseNorm(namedtuple("SparseNorm", "norm")):
    """Manhattan or Euclidean, with at least as many weights of 1 as `pair` has columns."""

    @property
    def kind(self) -> Any:
        return self.norm.kind

    def filtered(self, rows: Runs) -> tuple[np.ndarray, np.ndarray]:
        """The values that the filter sees, and each row's size."""
        sizes = np.empty(len(rows.starts) - 1)
        _add_up(None, rows.starts, rows.values, self.norm.p == 2, sizes)
        return rows.values, sizes

    def overlap(self, a: Value, b: Value) -> Value:
        """Emit what a shared column takes from the total."""
        if isinstance(self.norm, Euclidean):
            return 2 * (a * b)
        return where((a < 0).equals(b < 0), 2 * minimum(abs(a), abs(b)), 0)

    def furthest_total(self, limit: float) -> float:
        return reach(self.norm, limit)

    def sparse_distance(
        self, rows: Runs, row: int, points: Runs, query: int, shares: bool, pair: Any
    ) -> float:
        length = _align(rows, row, points, query, PARTIAL_SUMS, pair)
        total = _total(self.norm, pair[0], pair[1, :length])
        if self.norm.p == 2 and not TINY < total < math.inf:  # `decide` then sums in the columns' own order
            length = _align(rows, row, points, query, 1, pair)
        return _decide(self.norm, total, pair[0], pair[1, :length])


@emitted(types.float64)
def _total(norm: Norm, row: Memory, query: Memory) -> Any:
    return row_total(norm, row, query)


@emitted(types.float64)
def _decide(norm: Norm, total: Value, row: Memory, query: Memory) -> Value:
    return decide(norm, total, row, constant(1, np.int64), query)


@keyed_kernel
def _add_up(starts: np.ndarray, values: np.ndarray, squared: bool, sizes: np.ndarray) -> None:
    for row in range(len(sizes)):
        sizes[row] = _size(values[starts[row] : starts[row + 1]], squared)


@emitted(types.float64)
def _size(row: Memory, squared: Value) -> Value:
    return column_sums(row, row, 1, lambda a, _: (where(squared, a * a, abs(a)),))[0]


class SparseCosine(namedtuple("SparseCosine", "cosine margin")):
    """Cosine, filtered as the squared Euclidean distance of unit rows, which is at most twice as large."""

    kind = "cosine"

    def filtered(self, rows: Runs) -> tuple[np.ndarray, np.ndarray]:
        return unit_rows(rows.values, rows.starts)

    def overlap(self, a: Value, b: Value) -> Value:
        return 2 * (a * b)

    def furthest_total(self, limit: float) -> float:
        return 2 * limit + self.margin

    def sparse_distance(
        self, rows: Runs, row: int, points: Runs, query: int, shares: bool, pair: Any
    ) -> float:
        if not shares:
            return 1.0
        length = _align(rows, row, points, query, 1, pair)
        return distance(self.cosine, pair[0, :length], pair[1, :length])


def has_sparse_form(metric: Any) -> bool:
    if isinstance(metric, Minkowski):
        return metric.p in (1, 2) and metric.weights is None and metric.caps is None
    return type(metric) is Cosine


def sparse_metric(metric: Any, room: int, width: int) -> Any:
    """The sparse form of a metric, for pairs of up to `room` columns, out of `width`."""
    if isinstance(metric, Cosine):
        return SparseCosine(metric, 64 * rounding_margin(width))
    return SparseNorm(metric.norm(room))


@emitted(types.int64)
def _align(rows: Runs, row: Value, points: Runs, query: Value, lanes: Value, pair: Memory) -> Value:
    """Write both rows to `pair` without the columns that neither uses. Returns how many are left.

    A column keeps its order and its place modulo `lanes`, a power of two. So it goes to the same partial
    sum as in a dense row, and as zeros add nothing, every sum has the same bits.
    """
    sides, free, length = (
        (_Cursor(rows, row), _Cursor(points, query)),
        on_stack(np.int64, PARTIAL_SUMS),
        Variable(0),
    )
    free[0] = lane_numbers(PARTIAL_SUMS, np.int64)
    with looping() as stay_if:
        columns = [side.column() for side in sides]
        column = minimum(*columns)
        stay_if(column < _NO_COLUMN)
        place = free[column & (lanes - 1)]
        free[column & (lanes - 1)] = place + lanes
        for number, (side, own) in enumerate(zip(sides, columns, strict=True)):
            pair[pair.shape[1] * number + place] = side.take(own.equals(column))
        length.value = maximum(place + 1, length.value)
    for lane in steps(0, lanes):
        for place in steps(free[lane], length.value, lanes):
            pair[place] = pair[pair.shape[1] + place] = constant(0, np.float64)
    return length.value


class _Cursor:
    """Emits a walk along a run. It branches only at the end, as nothing else can be foreseen."""

    def __init__(self, runs: Runs, run: Value) -> None:
        self._runs, self._at, self._end = runs, Variable(runs.starts[run]), runs.starts[run + 1]
        self._value = Variable(constant(0, np.int64))

    def column(self) -> Value:
        found = Variable(_NO_COLUMN)
        with when(self._at.value < self._end, likely=True):
            found.value = self._runs.members[self._at.value].to(np.int64)
            self._value.value = self._runs.values[self._at.value].view(np.int64)
        return found.value

    def take(self, is_next: Value) -> Value:
        """The value at that column, which is then passed; or 0."""
        self._at.value += is_next.to(np.int64)
        return (self._value.value & -is_next.to(np.int64)).view(np.float64)
