"""Cosine and correlation: 1 less the cosine of the angle between two rows."""

import math
from typing import Any

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, emitted
from nearkin.native.jit import helper, keyed_kernel, rare_helper
from nearkin.search.arrays import in_one_pass
from nearkin.search.metrics.formula import Embedding, Formula, NoParameters, column_sums, unit_scale
from nearkin.search.metrics.minkowski import rounding_margin
from nearkin.search.stored import Scaled, cell

_SAFE = 2.0**150  # between this and its inverse, a product of three sums of squares is in range


class Cosine(Formula, NoParameters):
    """One less the cosine of the angle between two rows. A row of zeros is at 1 from every row.

    The result is a function of one ratio, whose two sides are exact for small whole numbers. So on counts,
    true ties stay ties; and always, rows with no column in common are at 1, and multiples at 0.

    Examples
    --------
    >>> from nearkin.search import Cosine, build_index
    >>> index = build_index([[5, 0], [0, 2]], Cosine())
    >>> index.nearest([[1, 0]], k=2)[0].round(2).tolist()
    [[0.0, 1.0]]
    """

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        row_scale = query_scale = 1.0
        rows, queries, dot = _products(row, query, row_scale, query_scale)
        if not (1 / _SAFE < rows < _SAFE and 1 / _SAFE < queries < _SAFE):
            row_scale, query_scale = _scale_of(row), _scale_of(query)
            rows, queries, dot = _products(row, query, row_scale, query_scale)
        if dot == 0:
            return 1.0
        cosine = math.copysign(math.sqrt(min(dot * dot / (rows * queries), 1.0)), dot)
        if cosine < 0.97:
            return 1 - cosine
        return _squared_area(row, query, row_scale, query_scale, queries) / (rows * queries) / (1 + cosine)

    def embedding(self, rows: np.ndarray) -> Embedding:
        return _Directions()


class Correlation(Cosine):
    """The cosine distance between rows less their means. A constant row is at 1 from every row.

    Examples
    --------
    >>> from nearkin.search import Correlation, build_index
    >>> index = build_index([[11, 12, 13], [3, 2, 1]], Correlation())
    >>> index.nearest([[1, 2, 3]], k=2)[0].round(2).tolist()
    [[0.0, 2.0]]
    """

    def prepared(self, rows: np.ndarray) -> np.ndarray:
        centred = np.empty(rows.shape)
        _centre(rows.dtype.char, np.ascontiguousarray(rows), centred)
        return centred


@keyed_kernel
def _centre(rows: np.ndarray, centred: np.ndarray) -> None:
    """Subtract each row's mean, up to a factor.

    Differences from the first column lose nothing to an offset. Times the width, integers stay exact.
    """
    for number in range(len(rows)):
        row, target, total = rows[number], centred[number], 0.0
        scale = _scale_of(row)
        for column in range(len(row)):
            target[column] = cell(row, column) * scale - cell(row, 0) * scale
            total += target[column]
        for column in range(len(row)):
            target[column] = target[column] * len(row) - total


@helper
def _products(row: np.ndarray, query: np.ndarray, row_scale: float, query_scale: float) -> tuple:
    rows, queries, dot = 0.0, 0.0, 0.0
    for column in range(len(query)):
        a, b = cell(row, column) * row_scale, query[column] * query_scale
        rows, queries, dot = rows + a * a, queries + b * b, dot + a * b
    return rows, queries, dot


@rare_helper
def _scale_of(row: np.ndarray) -> float:
    largest = 0.0
    for column in range(len(row)):
        largest = max(largest, abs(cell(row, column)))
    return unit_scale(largest)


@rare_helper
def _squared_area(
    row: np.ndarray, query: np.ndarray, row_scale: float, query_scale: float, queries: float
) -> float:
    """`|a|**2 * |b|**2 - dot**2`, which as written would cancel to nothing at a small angle.

    Taking a multiple of b from a keeps the area. With m the column where b is largest, `a * b[m] - b * a[m]`
    is 0 there, so it is far from parallel to b, and little cancels.
    """
    a_pivot, b_pivot = 0.0, 0.0
    for column in range(len(query)):
        a, b = cell(row, column) * row_scale, query[column] * query_scale
        if abs(b) > abs(b_pivot) or (abs(b) == abs(b_pivot) and abs(a) > abs(a_pivot)):
            a_pivot, b_pivot = a, b
    rests, dot = 0.0, 0.0
    for column in range(len(query)):
        b = query[column] * query_scale
        rest = _cross(cell(row, column) * row_scale, b_pivot, b, a_pivot)
        rests, dot = rests + rest * rest, dot + rest * b
    return (rests * queries - dot * dot) / (b_pivot * b_pivot)


@emitted(types.float64)
def _cross(a: Value, b: Value, c: Value, d: Value) -> Value:
    """`a * b - c * d` to two units in the last place (Kahan): a fused product recovers what `c * d` lost."""
    rounded = c * d
    return a.apply("fma", b, rounded * -1) - c.apply("fma", d, rounded * -1)


class _Directions(Embedding):
    def place(self, points: np.ndarray) -> np.ndarray:
        return directions(points)

    def table(self, rows: np.ndarray, may_scale: bool, threads: int) -> Any:
        """Rows are scaled as they are read, unless one's length is too far out of range to be inverted."""
        factors = np.empty(len(rows))

        def invert(part: slice) -> bool:
            return _invert_lengths(rows.dtype.char, rows[part], factors[part])

        if may_scale and all(in_one_pass(invert, rows, threads)):
            return Scaled(rows, factors)
        return super().table(rows, may_scale, threads)

    def reach(self, limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The chord: unit rows are `sqrt(2 * distance)` apart, and a row of zeros is nearer than that.

        Rounding moves each by under `width + 4` times 2**-53. Cancellation in `distance` is at most 34-fold
        in `1 - cosine`, and `width`-fold in the area.
        """
        width = points.shape[1]
        return np.sqrt(2 * limits) * (1 + (width + 34) * rounding_margin(width)) + (width + 4) * 2.0**-51


@keyed_kernel
def _invert_lengths(rows: np.ndarray, factors: np.ndarray) -> bool:
    """Write the factor that brings each row to length 1. Returns whether all of them could be found."""
    for number in range(len(rows)):
        total = _sum_of_squares(rows[number], 1.0)
        if not 1 / _SAFE < total < _SAFE and _sum_of_squares(rows[number], 2.0**600) > 0:
            return False
        factors[number] = 1 / math.sqrt(total) if total else 0.0
    return True


@emitted(types.float64)
def _sum_of_squares(row: Memory, scale: Value) -> Value:
    return column_sums(row, row, 1, lambda a, _: ((a * scale) * (a * scale),))[0]


def directions(rows: np.ndarray) -> np.ndarray:
    """Each row of a table at length 1, or 0 if all zeros."""
    return unit_rows(rows.reshape(-1), np.arange(len(rows) + 1) * rows.shape[1])[0].reshape(rows.shape)


def unit_rows(values: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each run `starts[i]:starts[i + 1]` of `values` at length 1, or 0 if all zeros; and that length."""
    units, lengths = np.array(values, np.float64), np.empty(len(starts) - 1)
    _normalise(None, units, starts, lengths)
    return units, lengths


@keyed_kernel
def _normalise(values: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> None:
    for number in range(len(lengths)):
        row = values[starts[number] : starts[number + 1]]
        scale, total = 1.0, _sum_of_squares(row, 1.0)
        if not 1 / _SAFE < total < _SAFE:
            scale = _scale_of(row)
            total = _sum_of_squares(row, scale)
        shrink, lengths[number] = 1 / math.sqrt(total) if total else 0.0, total > 0
        for column in range(len(row)):
            row[column] = row[column] * scale * shrink
