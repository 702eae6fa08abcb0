"""scikit-learn returns results of differing lengths as an array of arrays."""

from itertools import pairwise

import numpy as np


def split(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    runs = (values[start:stop] for start, stop in pairwise(starts.tolist()))
    return np.fromiter(runs, object, len(starts) - 1)
