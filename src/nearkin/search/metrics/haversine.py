"""The angle between two points on a sphere, each a latitude and a longitude in radians."""

import math
from collections.abc import Iterator

import numpy as np
from numba import types

from nearkin.messages.errors import InputError, RowError
from nearkin.native.emit import Memory, Value, constant, emitted, steps, where
from nearkin.native.jit import keyed_kernel
from nearkin.native.trigonometry import arctangent, sine_and_cosine
from nearkin.native.vectors import lane_numbers, maximum, minimum
from nearkin.search.arrays import largest_size
from nearkin.search.metrics.formula import Embedding, Formula, NoParameters

_POLE = math.pi / 2
_LANES = 16
# For each column: its name, and its largest size in words and as float32 has it, which is rounded up.
_RANGES = (("latitude", "pi/2", float(np.float32(_POLE))), ("longitude", "2 pi", float(np.float32(math.tau))))


class Haversine(Formula, NoParameters):
    """The angle between two points on a sphere, each a latitude and a longitude in radians.

    A latitude beyond pi/2, or a longitude beyond 2 pi, is refused as a sign of degrees.

    Examples
    --------
    >>> import numpy as np
    >>> from nearkin.search import Haversine, build_index
    >>> paris, london = np.radians([[[48.86, 2.35]], [[51.51, -0.13]]])
    >>> round(6371 * build_index(paris, Haversine()).nearest(london, k=1)[0].item())  # kilometres
    343
    """

    def measure(
        self, values: np.ndarray, points: np.ndarray, queries: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        angles, ends = np.empty(len(rows)), np.ascontiguousarray(values.take(rows, axis=0), np.float64)
        _measure(None, ends, points.take(queries, axis=0), angles)
        return angles

    def check(self, rows: np.ndarray, name: str) -> None:
        if rows.shape[1] != 2:
            raise InputError(
                f"Haversine distance only valid in 2 dimensions: the {name} have {rows.shape[1]} columns. "
                "Give latitude and longitude, in radians."
            )
        if not (most := largest_size(rows)) < math.inf:
            super().check(rows, name)
        for angles, (angle, words, largest) in zip(rows.T, _RANGES, strict=True):
            if most > largest and largest_size(angles) > largest:  # one column is slower to read than both
                beyond = np.abs(angles.astype(np.float64)) > largest
                raise RowError(
                    f"The {name} hold the {angle} {angles[beyond.argmax()]:g}, in row {{row}}, which is "
                    f"beyond {words}. Put latitude first, and turn degrees into radians with np.radians.",
                    int(beyond.argmax()),
                )

    def embedding(self, rows: np.ndarray) -> Embedding:
        return Globe()


def _vectors(count: Value) -> Iterator[tuple[Value, Value]]:
    """Where each vector of points starts, and how many points are left from there."""
    for first in steps(0, count, _LANES):
        yield first, minimum(count - first, _LANES).to(np.int32)


def _angles(points: Memory, first: Value, left: Value) -> tuple[Value, Value]:
    """The latitudes and the longitudes of a vector of points."""
    both = points.load(2 * first, 2 * _LANES, lane_numbers(2 * _LANES) < 2 * left)
    latitudes, longitudes = (both.pick(range(column, 2 * _LANES, 2)) for column in range(2))
    return maximum(minimum(latitudes, _POLE), -_POLE), longitudes


def _length(a: Value, b: Value) -> Value:
    """`sqrt(a**2 + b**2)` for numbers up to 1, in other units where the squares could vanish."""
    is_tiny, one = maximum(abs(a), abs(b)) < 2.0**-400, constant(1, np.float64)
    a, b = (side * where(~is_tiny, one, 2.0**600) for side in (a, b))
    return (a * a + b * b).apply("sqrt") * where(~is_tiny, one, 2.0**-600)


@keyed_kernel
def _measure(rows: np.ndarray, queries: np.ndarray, angles: np.ndarray) -> None:
    _angles_between(rows, queries, angles)


@emitted(types.none)
def _angles_between(rows: Memory, queries: Memory, angles: Memory) -> None:
    """Half the angle has its sine by the haversine formula, and its cosine by the same from the antipode.

    Either alone would lose half its digits at one end of the range.
    """
    for at, left in _vectors(angles.shape[0]):
        (first, row_longitude), (second, longitude) = (
            _angles(points, at, left) for points in (rows, queries)
        )
        narrowing = (sine_and_cosine(first)[1] * sine_and_cosine(second)[1]).apply("sqrt")
        across, along = sine_and_cosine(row_longitude * 0.5 - longitude * 0.5)
        sine = _length(sine_and_cosine((first - second) * 0.5)[0], narrowing * across)
        cosine = _length(sine_and_cosine((first + second) * 0.5)[0], narrowing * along)
        angles.store(at, 2 * arctangent(sine, cosine), lane_numbers(_LANES) < left)


class Globe(Embedding):
    def place(self, points: np.ndarray) -> np.ndarray:
        placed = np.empty((len(points), 3))
        _place(None, np.ascontiguousarray(points, np.float64), placed)
        return placed

    def reach(self, limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The chord. Rounding costs a few times 2**-53, and as much again of the longitudes' difference."""
        chords = np.empty(len(limits))
        _span(None, limits, chords)
        return chords + (2 * math.tau + 64) * 2.0**-52


@keyed_kernel
def _place(points: np.ndarray, placed: np.ndarray) -> None:
    _place_on_globe(points, placed)


@emitted(types.none)
def _place_on_globe(points: Memory, placed: Memory) -> None:
    for at, left in _vectors(points.shape[0]):
        (z, radius), (sine, cosine) = map(sine_and_cosine, _angles(points, at, left))
        level = (radius * cosine).pick(range(2 * _LANES), radius * sine)
        by_point = [axis * _LANES + lane for lane in range(_LANES) for axis in range(3)]
        all_three = level.pick(by_point, z.pick([*range(_LANES)] * 2))
        placed.store(3 * at, all_three, lane_numbers(3 * _LANES) < 3 * left)


@keyed_kernel
def _span(angles: np.ndarray, chords: np.ndarray) -> None:
    _chords_of(angles, chords)


@emitted(types.none)
def _chords_of(angles: Memory, chords: Memory) -> None:
    for at, left in _vectors(angles.shape[0]):
        inside = lane_numbers(_LANES) < left
        chords.store(
            at, 2 * sine_and_cosine(minimum(angles.load(at, _LANES, inside), math.pi) * 0.5)[0], inside
        )
