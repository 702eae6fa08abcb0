"""`sqrt((a - b) @ matrix @ (a - b))`, where the matrix is an inverse covariance."""

import math
from collections import namedtuple
from typing import Any, Self

import numpy as np

from nearkin.messages.errors import InputError
from nearkin.native.jit import helper
from nearkin.native.product import product
from nearkin.search.arrays import as_rows, frozen, largest_size, spread_sample
from nearkin.search.metrics.formula import Embedding, Formula, unit_scale
from nearkin.search.metrics.minkowski import TINY, rounding_margin
from nearkin.search.stored import cell

_NEGLIGIBLE = 2.0**-20  # of a form's terms: what a singular matrix kept in float32 may fall below 0 by
_WELL_CONDITIONED = 2.0**-10  # a least eigenvalue above this bounds a gap closely enough by itself


class Mahalanobis(Formula, namedtuple("Mahalanobis", "matrix")):
    """The distance `sqrt((a - b) @ matrix @ (a - b))`.

    Parameters
    ----------
    matrix : array-like of shape (columns, columns)
        An inverse covariance, or any other positive semi-definite matrix.

    Examples
    --------
    >>> from nearkin.search import Mahalanobis, build_index
    >>> index = build_index([[1, 0], [0, 1]], Mahalanobis([[4, 0], [0, 1]]))
    >>> index.nearest([[0, 0]], k=2)[0].round(2).tolist()
    [[1.0, 2.0]]
    """

    def for_width(self, width: int) -> Self:
        matrix = _square(self.matrix)
        if len(matrix) != width:
            raise InputError(
                f"The metric's matrix has the shape {matrix.shape}, but the rows have {width} columns."
            )
        return type(self)(matrix)

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        """The distance, or NaN if its square is negative."""
        largest = 0.0
        for column in range(len(query)):
            largest = max(largest, abs(cell(row, column) - query[column]) * _scale(self.matrix, column))
        scale, total, size = unit_scale(largest), 0.0, 0.0
        for column in range(len(query)):
            gap, inner = (cell(row, column) - query[column]) * scale, 0.0
            for other in range(len(query)):
                inner += self.matrix[column, other] * ((cell(row, other) - query[other]) * scale)
            total += gap * inner
            size += (gap * _scale(self.matrix, column)) ** 2
        return math.sqrt(0.0 if -2 * _NEGLIGIBLE * size <= total < 0 else total) / scale

    def check(self, rows: np.ndarray, name: str) -> None:
        super().check(rows, name)
        limit = 1e300 / max(1.0, math.sqrt(np.abs(self.matrix).max()))
        if largest_size(rows) > limit:
            raise InputError(
                f"The {name} hold a number beyond {limit:.1e}, the limit of this metric. Rescale them."
            )

    def embedding(self, rows: np.ndarray) -> Embedding | None:
        whitening = _Whitening(self.matrix, rows)
        return whitening if whitening.least > -_NEGLIGIBLE else None


def of_covariance(V: Any = None, VI: Any = None) -> Mahalanobis:
    """The metric of a covariance, or of its inverse."""
    if VI is None and V is None:
        raise InputError("The metric 'mahalanobis' needs the covariance, V=np.cov(X.T), or its inverse, VI.")
    try:
        return Mahalanobis(np.linalg.inv(_square(V)) if VI is None else VI)
    except np.linalg.LinAlgError as error:
        raise InputError("The covariance V has no inverse. Pass VI=np.linalg.pinv(V) instead.") from error


def _square(given: Any) -> np.ndarray:
    matrix = as_rows(np.atleast_2d(given), "rows of the metric's matrix").astype(np.float64)
    if matrix.shape[0] != matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError(f"The metric's matrix, of shape {matrix.shape}, must be square and finite.")
    return frozen(matrix)


@helper
def _scale(matrix: np.ndarray, column: int) -> float:
    return math.sqrt(matrix[column, column]) if matrix[column, column] > 0 else 1.0


class _Whitening(Embedding):
    """Rows that are centred, scaled so that the matrix has a unit diagonal, and multiplied by its root."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray) -> None:
        self._scales = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
        balanced = matrix / self._scales / self._scales[:, None]
        values, vectors = np.linalg.eigh((balanced + balanced.T) / 2)
        self.least, self._root = values[0], frozen(vectors * np.sqrt(np.maximum(values, 0)))
        self._margin = rounding_margin(len(matrix)) * max(1.0, float(np.linalg.norm(balanced)))
        sample = rows[spread_sample(len(rows), min(len(rows), 255))]
        self._centre = np.median(sample.astype(np.float64), axis=0)
        needs_no_widest = self.least > max(_WELL_CONDITIONED, 2 * self._margin)
        self._widest = math.inf if needs_no_widest else self._lengths(rows).max()

    def place(self, points: np.ndarray) -> np.ndarray:
        return product((points - self._centre) * self._scales, self._root)

    def reach(self, limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The limit with its margins. Let `gap` be the length of a scaled difference.

        The form as computed and the root's form differ by at most `error * gap**2`. Within the limit, `gap`
        is bounded by the least eigenvalue or, if that is 0, by the widest row. Placing a point moves it by
        at most the margin times its length, and a row's length is at most the query's plus `gap`.
        """
        lengths, error = self._lengths(points), self._margin + max(0.0, -self.least)
        gap = lengths + self._widest
        if self.least > 2 * error:
            gap = np.minimum(gap, limits / math.sqrt(self.least - error))
        moves = self._margin * math.sqrt(points.shape[1]) * (2 * lengths + gap)
        return np.hypot(limits, math.sqrt(error) * gap) * (1 + self._margin) + moves + TINY

    def _lengths(self, points: np.ndarray) -> np.ndarray:
        """The points' lengths: never too small, and free of squares that could overflow."""
        return (np.abs(points - self._centre) * self._scales).sum(axis=1)
