"""Two rules for splitting rows in two. Each picks a measure from a sample, and a threshold on it.

The threshold is the sample's mean, which is near its median but drawn to gaps between groups. The two
extremes are left out of it, so that one wild row cannot drag it away from all the others.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, constant, emitted, steps, where
from nearkin.native.jit import helper, method
from nearkin.native.vectors import lane_numbers, lowest_bit, maximum, minimum
from nearkin.search.metrics import Norm, row_total


@method
def choose(rule: Any, source: np.ndarray, sample: Any, count: int) -> Any:
    """A measure, its threshold, and whether the sample spreads along it at all."""


@method
def measure(rule: Any, chosen: Any, source: np.ndarray, row: int) -> Any: ...


class ByColumn(NamedTuple):
    """The widest column, which gives boxes that do not overlap."""

    norm: Norm

    def choose(self, source: np.ndarray, sample: Any, count: int) -> tuple[int, float, bool]:
        column, threshold = _widest_column(self.norm, source, sample, count)
        return column, threshold, column >= 0

    def measure(self, column: int, source: np.ndarray, row: int) -> float:
        return source[np.uint64(row), np.uint64(column)]


class ByPoles(NamedTuple):
    """The direction between two rows that are far apart, which gives small balls at any slant."""

    norm: Norm

    def choose(self, source: np.ndarray, sample: Any, count: int) -> tuple[Any, float, bool]:
        north = _furthest(self.norm, source, sample, count, sample[0])
        poles = north, _furthest(self.norm, source, sample, count, north)
        low, high, total = np.inf, -np.inf, 0.0
        for pick in range(count):
            value = measure(self, poles, source, sample[pick])
            low, high, total = value if value < low else low, value if value > high else high, total + value
        return poles, (total - low - high) / (count - 2), low < high

    def measure(self, poles: Any, source: np.ndarray, row: int) -> float:
        at = row * source.shape[1]
        return row_total(self.norm, source, at, source[poles[0]]) - row_total(
            self.norm, source, at, source[poles[1]]
        )


@helper
def _furthest(norm: Norm, source: np.ndarray, sample: Any, count: int, origin: int) -> int:
    furthest, most = origin, 0.0
    for pick in range(count):
        total = row_total(norm, source, sample[pick] * source.shape[1], source[origin])
        if total > most:
            furthest, most = sample[pick], total
    return furthest


@emitted(types.Tuple((types.int64, types.float64)))
def _widest_column(norm: Norm, source: Memory, sample: Memory, count: Value) -> tuple[Value, Value]:
    """The column in which the sampled rows spread furthest (-1 if none does), and their mean in it."""
    lanes, width = 8, source.shape[1]
    widest, columns, means = (Variable(constant(first, type(first), lanes)) for first in (0.0, -1, 0.0))
    for first in steps(0, width, lanes):
        inside = lane_numbers(lanes) < (width - first).to(np.int32)
        low, high, total = (Variable(constant(start, np.float64, lanes)) for start in (np.inf, -np.inf, 0))
        for pick in steps(0, count):
            values = source.load(sample[pick] * width + first, lanes, inside).to(np.float64)
            low.value, high.value = minimum(low.value, values), maximum(high.value, values)
            total.value += values
        spread = (high.value - low.value) * norm.weights.load(first, lanes, inside)
        if norm.caps is not None:
            spread = minimum(spread, norm.caps.load(first, lanes, inside))
        mean = (total.value - low.value - high.value) / (count - 2).to(np.float64)
        mean = where((mean >= low.value) & (mean < high.value), mean, low.value)
        wider = spread > widest.value
        widest.value, means.value = where(wider, spread, widest.value), where(wider, mean, means.value)
        columns.value = where(wider, lane_numbers(lanes, np.int64) + first, columns.value)
    lane = lowest_bit.emit(widest.value.equals(widest.value.fold(maximum)).bits())
    return columns.value[lane], means.value[lane]
