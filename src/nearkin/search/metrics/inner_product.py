"""Minus the inner product of two rows, so that the largest product is the nearest."""

import math
from functools import partial
from typing import Any

import numpy as np
from numba import types

from nearkin.messages.errors import InputError
from nearkin.native.emit import Memory, Value, emitted
from nearkin.native.jit import keyed_kernel
from nearkin.search.arrays import largest_size
from nearkin.search.metrics.cosine import directions
from nearkin.search.metrics.formula import Afar, Embedding, Formula, NoParameters, column_sums
from nearkin.search.metrics.minkowski import TINY, rounding_margin

_LARGEST = 1e140  # no product of two rows overflows, nor the squared distance to a placed query
# How far out a query is placed, in lengths of the longest row. Nearer, the rows' own lengths would blur
# the bound; further, the filters' margins would, as they grow with the distance.
_FAR = 2.0**16


class InnerProduct(Formula, NoParameters):
    """The distance `-sum(a * b)`."""

    least_distance = -math.inf

    def distance(self, row: np.ndarray, query: np.ndarray) -> float:
        return 0.0 - _product(row, query)  # never -0.0

    def check(self, rows: np.ndarray, name: str) -> None:
        super().check(rows, name)
        if rows.itemsize == 8 and largest_size(rows) > _LARGEST:
            raise InputError(
                f"The {name} hold a number beyond {_LARGEST:.0e}, so products could overflow. Rescale them."
            )

    def embedding(self, rows: np.ndarray) -> Embedding:
        squares = np.empty(len(rows))
        _square(rows.dtype.char, rows, squares)
        return _FromAfar(np.sqrt(squares + TINY) * (1 + rounding_margin(rows.shape[1])))


@emitted(types.float64)
def _product(row: Memory, query: Memory) -> Value:
    return column_sums(row, query, 1, lambda a, b: (a * b,))[0]


@keyed_kernel
def _square(rows: np.ndarray, squares: np.ndarray) -> None:
    for number in range(len(rows)):
        squares[number] = _product(rows[number], rows[number])


class _FromAfar(Embedding):
    """Rows stay as they are, and a query goes far out along its own direction u, to `far * u`.

    From there a row x is at the squared distance `far**2 + |x|**2 - 2 * far * (u @ x)`. The middle term
    hardly counts, so the nearest rows have the largest products, whatever their lengths.
    """

    afar: Afar

    def __init__(self, lengths: np.ndarray) -> None:
        self._longest = float(lengths.max())
        self.afar = Afar(lengths, partial(_sent_out, far=_FAR * self._longest))

    def place(self, points: np.ndarray) -> np.ndarray:
        return self.afar.place(points)

    def table(self, rows: np.ndarray, may_scale: bool, threads: int) -> Any:
        return rows

    def reach(self, limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The distance of a row of the greatest length whose product is just at the limit.

        Underflow costs a product far less than `TINY`, and a query's length as little, which is then
        multiplied by a row's. All other rounding is within `width + 5` times 2**-53 of `far`. A query of
        zeros stays at the origin, where any reach covers every row.
        """
        lengths = np.maximum(np.einsum("ij,ij->i", points, directions(points)), math.ulp(0))
        along = (-limits - TINY * (1 + self._longest)) / lengths / self._longest
        along = np.minimum(np.maximum(along, -2), 2)  # no row is beyond 1 or -1
        margin = 1 + 2 * rounding_margin(points.shape[1])
        return np.sqrt(_FAR**2 + 1 - 2 * _FAR * along) * (self._longest * margin)

    def slack(self, points: np.ndarray) -> float:
        """Twice what a short row's reach can exceed its own distance by."""
        return self._longest * (1 / _FAR + 4 * _FAR * rounding_margin(points.shape[1]))


def _sent_out(points: np.ndarray, far: float) -> np.ndarray:
    return directions(points) * far
