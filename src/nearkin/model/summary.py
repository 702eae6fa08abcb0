"""The mean and spread of a column, to the last bit the same in any order of the rows."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Summary:
    mean: float
    deviation: float  # the population's, as in a z-score
    low: float
    high: float


def summarise(values: np.ndarray) -> Summary:
    """Of the values that are not NaN; there must be one."""
    ordered = np.sort(values[~np.isnan(values)].astype(np.float64))
    low, high = float(ordered[0]), float(ordered[-1])
    if low == high:  # the rounded mean of equal numbers may differ from them
        return Summary(low, 0.0, low, high)
    # Dividing by a power of two is exact, and keeps the squares of 1e200 and 1e-200 in range.
    _, exponent = math.frexp(max(-low, high))
    scaled = np.ldexp(ordered, -exponent)
    return Summary(math.ldexp(scaled.mean(), exponent), math.ldexp(scaled.std(), exponent), low, high)
