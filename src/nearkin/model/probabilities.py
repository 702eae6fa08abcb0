"""From shares of a vote to probabilities that hold up on unseen rows."""

from dataclasses import dataclass
from itertools import product

import numpy as np

_DOUBTS = np.geomspace(1e-4, 3, 14)
_POWERS = (0.25, 0.35, 0.5, 0.7, 0.85, 1.0, 1.2, 1.5, 2.0, 3.0)


@dataclass(frozen=True)
class Calibration:
    """A probability is in proportion to (share + doubt) ** power, which keeps the order of the classes."""

    doubt: float
    power: float

    def probabilities(self, shares: np.ndarray) -> np.ndarray:
        odds = (shares + self.doubt) ** self.power
        return odds / odds.sum(axis=1, keepdims=True)


def calibrate(shares: np.ndarray, truth: np.ndarray) -> Calibration:
    """From the shares that rows got from a model that had not seen them, and their true classes."""
    classes = shares.shape[1]
    # One imagined row, on which a unanimous vote is wrong: no run of successes proves certainty.
    shares = np.vstack([shares, np.eye(1, classes)])
    true_share = shares[np.arange(len(shares)), np.append(truth, classes - 1)]
    row, column = np.nonzero(shares)
    voted, unvoted = shares[row, column], classes - np.bincount(row)

    def log_loss(setting: tuple[float, float]) -> float:
        doubt, power = setting
        totals = np.bincount(row, (voted + doubt) ** power) + unvoted * doubt**power
        return np.sum(np.log(totals) - power * np.log(true_share + doubt))

    return Calibration(*min(product(_DOUBTS.tolist(), _POWERS), key=log_loss))
