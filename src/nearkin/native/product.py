"""A matrix product on the calling thread. BLAS's threads would compete with ours, and `einsum` is slow."""

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Variable, constant, emitted, steps
from nearkin.native.jit import keyed_kernel
from nearkin.native.target import VECTOR_BITS
from nearkin.native.vectors import minimum, strips

_ROWS, _LANES = 4, VECTOR_BITS // 32  # of the sums that are held in registers


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in float64. Each sum is taken in order, so a row's result depends on no other row."""
    result = np.empty((len(left), right.shape[1]))
    _multiply(None, np.ascontiguousarray(left, np.float64), np.ascontiguousarray(right, np.float64), result)
    return result


@keyed_kernel
def _multiply(left: np.ndarray, right: np.ndarray, result: np.ndarray) -> None:
    _multiply_in_tiles(left, right, result)


@emitted(types.none)
def _multiply_in_tiles(left: Memory, right: Memory, result: Memory) -> None:
    (count, depth), width = left.shape, right.shape[1]
    for column, inside in strips(width, _LANES):
        for first in steps(0, count, _ROWS):
            rows = [minimum(first + at, count - 1) for at in range(_ROWS)]
            sums = [Variable(constant(0, np.float64, _LANES)) for _ in rows]
            for term in steps(0, depth):
                factors = right.load(term * width + column, _LANES, inside)
                for row, total in zip(rows, sums, strict=True):
                    total.value += factors * left[row * depth + term]
            for row, total in zip(rows, sums, strict=True):
                result.store(row * width + column, total.value, inside)
