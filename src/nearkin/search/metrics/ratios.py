"""Metrics that count mismatches, or divide differences by sizes. In all of them 0 / 0 is 0."""

import math
from collections import namedtuple
from typing import Any, Self

import numpy as np
from numba import types

from nearkin.messages.errors import InputError
from nearkin.native.emit import Memory, Value, Variable, constant, emitted, when, where
from nearkin.search.arrays import largest_size, spread_sample
from nearkin.search.metrics.formula import Embedding, Formula, NoParameters, column_sums, ratio
from nearkin.search.metrics.minkowski import TINY, Minkowski, per_column, rounding_margin
from nearkin.search.stored import cell


@emitted(types.float64)
def _ratio(part: Value, whole: Value) -> Value:
    return ratio(part, whole)


class Hamming(Formula, NoParameters):
    """The share of the columns in which two rows differ.

    Examples
    --------
    >>> from nearkin.search import Hamming, build_index
    >>> index = build_index([[1, 7], [5, 7]], Hamming())
    >>> index.nearest([[1, 2]], k=2)[0].round(2).tolist()
    [[0.5, 1.0]]
    """

    obeys_triangle = True

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        differing = 0
        for column in range(len(query)):
            differing += cell(row, column) != query[column]
        return differing / len(query)

    def fraction(self, both: Value, in_row: Value, in_query: Value, width: Value, dtype: type) -> tuple:
        """Emit the two sides of the same quotient, for rows of bits."""
        return (in_row + in_query - 2 * both).to(dtype), width.to(dtype)

    def own_distances(self, truths: np.ndarray, width: int) -> float:
        return 0.0

    def embedding(self, rows: np.ndarray) -> Embedding | None:
        return _Mismatches.of(rows, np.ones(rows.shape[1]))


class WeightedHamming(Formula, namedtuple("WeightedHamming", "weights")):
    """The share of the weight that is in columns in which two rows differ.

    Parameters
    ----------
    weights : array-like
        A number of at least 0 for each column.

    Examples
    --------
    >>> from nearkin.search import WeightedHamming, build_index
    >>> index = build_index([[1, 7], [5, 2]], WeightedHamming([3, 1]))
    >>> index.nearest([[1, 2]], k=2)[0].round(2).tolist()
    [[0.25, 0.75]]
    """

    obeys_triangle = True

    def for_width(self, width: int) -> Self:
        return type(self)(per_column("weights", self.weights, width))

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        differing, whole = 0.0, 0.0
        for column in range(len(query)):
            differing += self.weights[column] * (cell(row, column) != query[column])
            whole += self.weights[column]
        return _ratio(differing, whole)

    def embedding(self, rows: np.ndarray) -> Embedding | None:
        return _Mismatches.of(rows, self.weights)


class _Mismatches(Embedding):
    """A difference that is capped at 1 is never above a mismatch, and between whole numbers it is one."""

    def __init__(self, weights: np.ndarray) -> None:
        self.norm, self._whole = Minkowski(1, weights, weights), weights.sum()

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> Self | None:
        sample = rows[spread_sample(len(rows), min(len(rows), 64))]
        is_tame = weights.max() < 1e150 and largest_size(rows) < 1e150
        return cls(weights) if is_tame and (sample == np.round(sample)).all() else None

    def reach(self, limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The weight that a share stands for. The two sums differ only by their rounding."""
        return (limits + TINY) * self._whole * (1 + 2 * rounding_margin(points.shape[1])) + TINY


def hamming(w: Any = None) -> Formula:
    return Hamming() if w is None else WeightedHamming(w)


class Canberra(Formula, NoParameters):
    """The distance `sum(|a - b| / (|a| + |b|))`.

    Examples
    --------
    >>> from nearkin.search import Canberra, build_index
    >>> index = build_index([[3, 0], [1, 5]], Canberra())
    >>> index.nearest([[1, 0]], k=2)[0].round(2).tolist()
    [[0.5, 1.0]]
    """

    obeys_triangle = True

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        return _sum_of_ratios(row, query)


@emitted(types.float64)
def _sum_of_ratios(row: Memory, query: Memory) -> Value:
    def share(a: Value, b: Value) -> tuple:
        scale = where(abs(a) + abs(b) < math.inf, constant(1, np.float64), 0.5)
        a, b = a * scale, b * scale
        return (abs(a - b) / where(abs(a - b) > 0, abs(a) + abs(b), 1),)

    return column_sums(row, query, 1, share)[0]


class BrayCurtis(Formula, NoParameters):
    """The dissimilarity `sum(|a - b|) / sum(|a| + |b|)`.

    Examples
    --------
    >>> from nearkin.search import BrayCurtis, build_index
    >>> index = build_index([[3, 0], [0, 5]], BrayCurtis())
    >>> index.nearest([[1, 0]], k=2)[0].round(2).tolist()
    [[0.5, 1.0]]
    """

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        gaps, sizes = _gaps_and_sizes(row, query, 1.0)
        if sizes == math.inf:
            gaps, sizes = _gaps_and_sizes(row, query, 2.0**-64)
        return _ratio(gaps, sizes)


@emitted(types.UniTuple(types.float64, 2))
def _gaps_and_sizes(row: Memory, query: Memory, scale: Value) -> tuple:
    def terms(a: Value, b: Value) -> tuple:
        a, b = a * scale, b * scale
        return abs(a - b), abs(a) + abs(b)

    return column_sums(row, query, 2, terms)


TRUTHS = ("jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
JACCARD, DICE, ROGERS_TANIMOTO, RUSSELL_RAO, SOKAL_SNEATH, YULE = range(len(TRUTHS))


class Truths(Formula, namedtuple("Truths", "kind")):
    """A metric of the boolean family, in which any number but 0 is true.

    Each is one division of counts, so ties are exact.

    Parameters
    ----------
    kind : {"jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}
        The name of the metric.

    Examples
    --------
    >>> from nearkin.search import Truths, build_index
    >>> index = build_index([[1, 1, 0], [0, 0, 1]], Truths("jaccard"))
    >>> index.nearest([[1, 0, 0]], k=2)[0].round(2).tolist()
    [[0.5, 1.0]]
    """

    @classmethod
    def named(cls, name: str) -> Self:
        """The same as `Truths(name)`."""
        return cls(name)

    def for_width(self, width: int) -> Self:
        """This metric with its kind as a place in `TRUTHS`, which is how kernels take it."""
        if self.kind not in (*TRUTHS, *range(len(TRUTHS))):
            raise InputError(f"The kind is {self.kind!r}, but must be one of {', '.join(TRUTHS)}.")
        return type(self)(TRUTHS.index(self.kind) if self.kind in TRUTHS else int(self.kind))

    def fraction(self, both: Value, in_row: Value, in_query: Value, width: Value, dtype: type) -> tuple:
        """Emit both sides of the quotient from the numbers of truths, subtracting only whole numbers."""
        sides = [Variable(both.to(dtype)) for _ in range(2)]
        for kind in range(len(TRUTHS)):
            with when(self.kind.equals(kind)):
                only_row, only_query = in_row - both, in_query - both
                counts = both, only_row, only_query, only_row + only_query, width - in_query - only_row
                sides[0].value, sides[1].value = _fraction(kind, *(count.to(dtype) for count in counts))
        return sides[0].value, sides[1].value

    def own_distances(self, truths: np.ndarray, width: int) -> Any:
        """How far a row with so many truths is from itself."""
        return (width - truths) / width if self.kind == RUSSELL_RAO else 0.0


def _fraction(
    kind: int, both: Value, only_row: Value, only_query: Value, differing: Value, neither: Value
) -> tuple:
    if kind == JACCARD:
        return differing, differing + both
    if kind == DICE:
        return differing, differing + 2 * both
    if kind == ROGERS_TANIMOTO:
        return 2 * differing, 2 * differing + both + neither
    if kind == RUSSELL_RAO:
        return differing + neither, differing + neither + both
    if kind == SOKAL_SNEATH:
        return 2 * differing, 2 * differing + both
    return 2 * (only_row * only_query), only_row * only_query + both * neither
