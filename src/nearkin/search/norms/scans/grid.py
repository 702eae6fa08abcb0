"""The grids on which rows are rounded to small integers, which vectors compare many times as fast as floats.

A point's *place* in a column is `(value - origin) * weight / step`, and its *code* is a whole number near
that. Any grid gives true bounds, so all that is chosen here changes only the time. `coding` has the bounds.

Codes are stored in 32-bit *words*, and words are scored in *runs*, after each of which a tile may be given
up. So the columns that vary most come first. With no instruction that adds products of bytes to 32-bit sums,
a run is summed in two *halves* of 16 bits: one for the first two bytes of each word, and one for the others.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nearkin.native.emit import Value
from nearkin.native.target import HAS_BYTE_DOT, VECTOR_BITS
from nearkin.search.metrics.minkowski import Euclidean, Manhattan, Norm
from nearkin.search.stored import row_of

LARGEST_SCORE = 2**31 - 1
STRIP = 8  # columns that are encoded together

_ENOUGH_STEPS = 2048  # gaps need no more across the rows; the rest of the grid is room for outlying queries
_LONGEST_HALF = 215  # steps from the centre; two such halves are seldom too far apart for 16 bits
_WIDEST_IN_BYTES = 2**20  # each run of halves may move a score by 2**16


class Grid(NamedTuple):
    """One bucket's grid or, with one more axis in each array, those of all buckets."""

    origins: Any
    gains: Any  # weight / step
    centres: Any  # the codes from which products are measured
    strips: Any  # the first column of each, in the order in which they are stored
    caps: Any  # pairs of int16, in steps, rounded down; unused where the metric has none
    step: Any
    top: Any  # the largest code
    code: Any  # a 0 of the codes' type


def grid_of(grids: Grid, bucket: Value) -> Grid:
    origins, gains, centres, strips, caps = (row_of(table, bucket) for table in grids[:5])
    return Grid(origins, gains, centres, strips, caps, grids.step[bucket], grids.top, grids.code)


def uses_products(norm: Norm) -> bool:
    return isinstance(norm, Euclidean) and norm.caps is None


def uses_minima(norm: Norm) -> bool:
    return isinstance(norm, Manhattan) and norm.caps is None


def sums_halves(code: Any) -> bool:
    return code == np.uint8 and not HAS_BYTE_DOT


def words_in_a_run(code: Any, norm: Norm) -> int:
    return 16 if sums_halves(code) and uses_products(norm) else 32


def columns_in_a_run(code: Any, norm: Norm) -> int:
    return 4 * words_in_a_run(code, norm) // np.dtype(code).itemsize


def code_types(norm: Norm) -> list[type]:
    """The quickest to scan first."""
    has_bytes = VECTOR_BITS > 128 and (uses_products(norm) or uses_minima(norm))
    is_narrow = _top(np.int16, norm) > 255 and len(norm.weights) <= _WIDEST_IN_BYTES
    return [np.uint8, np.int16] if has_bytes and is_narrow else [np.int16]


def _top(code: type, norm: Norm) -> int:
    """The largest code with which every score fits in 32 bits."""
    per_column = LARGEST_SCORE // len(norm.weights)
    return min(np.iinfo(code).max, math.isqrt(per_column) if isinstance(norm, Euclidean) else per_column)


def draw_grids(low: np.ndarray, high: np.ndarray, sample: np.ndarray, code: type, norm: Norm) -> Grid:
    """For each bucket, a grid that covers its `low` to its `high`, and suits its `sample`."""
    top, (count, width) = _top(code, norm), low.shape
    across = top if uses_products(norm) or norm.caps is not None else min(top, _ENOUGH_STEPS)
    origins, gains, step = _spanning(low, high, across, top, norm)
    with np.errstate(all="ignore"):
        places = np.fmin(np.fmax((sample - origins) * gains, 0), top)
    means = places.mean(axis=0)
    squares = np.zeros((len(sample), count, width + -width % STRIP), np.float32)
    squares[..., :width] = np.square(places - means)
    squares = squares.reshape(len(sample), count, -1, STRIP)
    strips = np.tile(np.arange(squares.shape[2]), (count, 1))
    if norm.caps is None and width > columns_in_a_run(code, norm):  # a short last strip stays the last
        strips[:, : width // STRIP] = np.argsort(-np.einsum("sbij->bi", squares[:, :, : width // STRIP]))
    centres = np.full(low.shape, float(top // 2))
    if sums_halves(code) and uses_products(norm):
        halves = squares @ np.array([[1, 0], [1, 0], [0, 1], [0, 1]] * 2, np.float32)
        firsts = np.arange(0, strips.shape[1], columns_in_a_run(code, norm) // STRIP)
        longest = np.add.reduceat(halves[:, np.arange(count)[:, None], strips], firsts, axis=2).max(
            axis=(0, 2, 3)
        )
        across = np.floor(top / np.maximum(np.sqrt(longest)[:, None] / _LONGEST_HALF, 1))
        with np.errstate(all="ignore"):
            middles = origins + means / gains
            origins, gains, step = _spanning(low, high, across, top, norm)
            centres = np.fmin(np.fmax(np.round((middles - origins) * gains), 0), top)
    caps = np.zeros((count, width + width % 2), np.int16)
    if norm.caps is not None:
        caps[:, :width] = np.minimum(norm.caps, step * top) / step * (1 - 2.0**-40)
    return Grid(
        origins, gains, centres, STRIP * strips, caps.view(np.int32), step[:, 0].copy(), float(top), code(0)
    )


def _spanning(low: np.ndarray, high: np.ndarray, across: Any, top: int, norm: Norm) -> tuple[np.ndarray, ...]:
    """The origins, gains and step of grids that have so many steps across their widest column."""
    with np.errstate(all="ignore"):
        step = ((high - low) * norm.weights).max(axis=1, keepdims=True) / across
        gains = norm.weights / step
        spare = np.floor(np.maximum(top - (high - low) * gains, 0) / 2)  # whole steps keep `low` on the grid
        origins = np.where(gains > 0, low - spare / gains, 0)
    # Within these limits a place overflows only if it is far off the grid. Beyond them, every code is 0.
    is_sound = (step > 1e-200) & (step < 1e200) & (abs(origins) < 1e300)
    is_sound &= (norm.weights == 0) | ((gains > 1e-250) & (gains < 1e250))
    is_sound = is_sound.all(axis=1, keepdims=True)
    return np.where(is_sound, origins, 0), np.where(is_sound, gains, 0), np.where(is_sound, step, 1)
