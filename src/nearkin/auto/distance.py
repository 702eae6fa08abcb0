"""The distance between two rows of a table, as coordinates for one weighted, capped Minkowski metric.

Scaling is a weight on the raw difference. Scaling the rows instead would round each one differently,
and rows that are truly equally far would stop being tied.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from nearkin.errors import InputError
from nearkin.model.schema import MICROSECONDS_A_DAY, UNSEEN, Feature
from nearkin.model.summary import summarise
from nearkin.search import Minkowski
from nearkin.table.table import Kind
from nearkin.table.wording import quoted

SCALES = ("zscore", "minmax", "none")
_BLANK_CATEGORY = UNSEEN - 1


@dataclass(frozen=True)
class Value:
    """A coordinate that is the cell itself, with `fill` in place of a blank."""

    feature: int
    weight: float
    fill: float
    cap: float = math.inf

    def place(self, values: np.ndarray) -> np.ndarray:
        blank = np.isnan(values)
        return np.where(blank, np.float64(self.fill), values) if blank.any() else values


@dataclass(frozen=True)
class BlankFlag:
    """A coordinate that tells a blank from a filled cell."""

    feature: int
    weight: float
    cap: float = math.inf

    def place(self, values: np.ndarray) -> np.ndarray:
        return np.isnan(values)


@dataclass(frozen=True)
class Distance:
    coordinates: tuple[Value | BlankFlag, ...]
    p: float

    @property
    def metric(self) -> Minkowski:
        weights = np.array([coordinate.weight for coordinate in self.coordinates])
        caps = np.array([coordinate.cap for coordinate in self.coordinates])
        return Minkowski(self.p, weights, caps)

    def place(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Encoded columns as points, one for each row."""
        return np.stack([axis.place(columns[axis.feature]) for axis in self.coordinates], axis=1)


def textbook_distance(
    features: Sequence[Feature], columns: Sequence[np.ndarray], scale: str, p: float
) -> Distance:
    """Numbers differ by their scaled difference, and categories by 0 or 1."""
    if scale not in SCALES:
        raise InputError(f"The scale must be zscore, minmax or none, not {quoted(scale)}.")
    if not isinstance(p, Real) or not p >= 1:
        raise InputError(f"p must be a number of at least 1 (1 is Manhattan, 2 is Euclidean), not {p!r}.")
    coordinates = [
        coordinate
        for index, (feature, values) in enumerate(zip(features, columns, strict=True))
        for coordinate in _coordinates(index, feature, values, scale)
    ]
    # The order of a sum decides its last bit, and so the ties. It must not follow the order of the columns.
    coordinates.sort(
        key=lambda axis: (axis.cap, axis.weight, getattr(axis, "fill", math.inf), features[axis.feature].name)
    )
    return Distance(tuple(coordinates), float(p))


def _coordinates(index: int, feature: Feature, values: np.ndarray, scale: str) -> Iterator[Value | BlankFlag]:
    if feature.kind is Kind.CATEGORY:
        yield Value(index, weight=1.0, fill=_BLANK_CATEGORY, cap=1.0)
        return
    summary = summarise(values)
    if scale == "none":
        unit = MICROSECONDS_A_DAY if feature.kind is Kind.DATE else 1.0
    else:
        unit = summary.deviation if scale == "zscore" else summary.high - summary.low
    weight = min(1 / unit, sys.float_info.max) if unit else 0.0
    yield Value(index, weight, fill=summary.mean)
    if np.isnan(values).any():
        # The mean alone would make a blank row the twin of every ordinary one. With one deviation
        # beside it, a blank's squared distance is the average over the values that it might have held.
        yield BlankFlag(index, summary.deviation * weight or 1.0)
