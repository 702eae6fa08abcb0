"""From each query's neighbours to its prediction. Arrays are [query, neighbour]."""

from typing import Any

import numpy as np

from nearkin.errors import InputError

_TALLY_CELLS = 2**18


def check_weights(weights: Any) -> None:
    if not (
        weights is None
        or callable(weights)
        or (isinstance(weights, str) and weights in ("uniform", "distance"))
    ):
        raise InputError(
            f"weights is {weights!r}, but must be 'uniform', 'distance' or a function of the distances."
        )


def weigh(distances: np.ndarray, weights: Any) -> np.ndarray | None:
    """Each neighbour's weight, or None if all are equal."""
    if callable(weights):
        given = np.asarray(weights(distances), np.float64)
        if given.shape != distances.shape or not np.isfinite(given).all():
            raise InputError("The weights function must return one finite number for each distance.")
        if not given.any(axis=1).all():
            raise InputError(
                "All neighbors of some sample is getting zero weights. Change the weights function."
            )
        return given
    if weights != "distance":
        return None
    # Relative to the nearest, 1 / distance cannot overflow, and rows at distance 0 take the whole vote.
    nearest = distances[:, :1]
    return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > nearest)


def tallies(labels: np.ndarray, weights: np.ndarray | None, classes: int) -> np.ndarray:
    """[query, class]: the weight of the neighbours with that label."""
    cells = labels + np.arange(0, len(labels) * classes, classes)[:, None]
    flat_weights = None if weights is None else weights.ravel()
    return np.bincount(cells.ravel(), flat_weights, len(labels) * classes).reshape(-1, classes)


def winners(labels: np.ndarray, weights: np.ndarray | None, classes: int) -> np.ndarray:
    """The label with the most weight, or the smallest of those that tie."""
    chosen, size = np.empty(len(labels), np.intp), max(1, _TALLY_CELLS // classes)
    for start in range(0, len(labels), size):
        part = slice(start, start + size)
        chosen[part] = tallies(labels[part], None if weights is None else weights[part], classes).argmax(
            axis=1
        )
    return chosen


def means(targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """`targets` may have a last axis of outputs."""
    if weights is None:
        return targets.sum(axis=1) / targets.shape[1]
    weights = weights.reshape(weights.shape + (1,) * (targets.ndim - 2))
    return (targets * weights).sum(axis=1) / weights.sum(axis=1)
