"""Metrics that count mismatches, or divide differences by sizes. In all of them 0 / 0 is 0."""

import math
from collections import namedtuple

import numpy as np

from nearkin.native.jit import helper
from nearkin.search.general.formula import Formula, NoParameters


@helper
def _ratio(part: float, whole: float) -> float:
    return part / whole if part else 0.0


class Hamming(Formula, NoParameters):
    """The share of columns that differ."""

    obeys_triangle = True

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        differing = 0
        for column in range(len(query)):
            differing += row[column] != query[column]
        return differing / len(query)


class WeightedHamming(Formula, namedtuple("WeightedHamming", "weights")):
    """The share of the weight that is in columns that differ."""

    obeys_triangle = True

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        differing, whole = 0.0, 0.0
        for column in range(len(query)):
            differing += self.weights[column] * (row[column] != query[column])
            whole += self.weights[column]
        return _ratio(differing, whole)


class Canberra(Formula, NoParameters):
    """`sum(|a - b| / (|a| + |b|))`."""

    obeys_triangle = True

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        total = 0.0
        for column in range(len(query)):
            a, b = np.float64(row[column]), query[column]
            if abs(a) + abs(b) == math.inf:
                a, b = a / 2, b / 2
            total += _ratio(abs(a - b), abs(a) + abs(b))
        return total


class BrayCurtis(Formula, NoParameters):
    """`sum(|a - b|) / sum(|a| + |b|)`."""

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        gaps, sizes = _gaps_and_sizes(row, query, 1.0)
        if sizes == math.inf:
            gaps, sizes = _gaps_and_sizes(row, query, 2.0**-64)
        return _ratio(gaps, sizes)


@helper
def _gaps_and_sizes(row: np.ndarray, query: np.ndarray, scale: float) -> tuple[float, float]:
    gaps, sizes = 0.0, 0.0
    for column in range(len(query)):
        a, b = row[column] * scale, query[column] * scale
        gaps += abs(a - b)
        sizes += abs(a) + abs(b)
    return gaps, sizes


TRUTHS = ("jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
JACCARD, DICE, ROGERS_TANIMOTO, RUSSELL_RAO, SOKAL_SNEATH, YULE = range(len(TRUTHS))


class Truths(Formula, namedtuple("Truths", "kind")):
    """The boolean family: any number but 0 is true. Each is one division of counts, so ties are exact."""

    @classmethod
    def named(cls, name: str) -> "Truths":
        return cls(TRUTHS.index(name))

    @property
    def obeys_triangle(self) -> bool:  # type: ignore[override]
        return self.kind not in (DICE, YULE)

    def prepared(self, rows: np.ndarray) -> np.ndarray:
        return (rows != 0).view(np.uint8)

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        both, in_row, in_query, width = 0, 0, 0, len(query)
        for column in range(width):
            both += (row[column] != 0) & (query[column] != 0)
            in_row += row[column] != 0
            in_query += query[column] != 0
        differing = in_row + in_query - 2 * both
        if self.kind == JACCARD:
            return _ratio(differing, differing + both)
        if self.kind == DICE:
            return _ratio(differing, differing + 2 * both)
        if self.kind == ROGERS_TANIMOTO:
            return _ratio(2 * differing, differing + width)
        if self.kind == RUSSELL_RAO:
            return _ratio(width - both, width)
        if self.kind == SOKAL_SNEATH:
            return _ratio(2 * differing, 2 * differing + both)
        crossed = (in_row - both) * (in_query - both)
        return _ratio(2 * crossed, crossed + both * (width - both - differing))
