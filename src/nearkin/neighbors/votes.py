"""From each query's neighbours to its prediction. Sums run in the neighbours' order, whatever the batch."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.errors import InputError
from nearkin.neighbors.ragged import split
from nearkin.search import Matches


class Ballots(NamedTuple):
    """The neighbours of some queries, one query after another."""

    counts: np.ndarray  # for each query
    rows: np.ndarray
    weights: np.ndarray | None  # None if all are equal

    def tallies(self, labels: np.ndarray, classes: int) -> np.ndarray:
        """[query, class]: the weight of the neighbours with that label. `labels` is indexed by row."""
        size, cells = len(self.counts) * classes, labels[self.rows]
        if size > classes:  # one query's vote should cost less than its search
            cells = cells + np.arange(0, size, classes).repeat(self.counts)
        return np.bincount(cells, self.weights, size).reshape(-1, classes)

    def shares(self, labels: np.ndarray, classes: int) -> np.ndarray:
        """The tallies over their sum, or zeros for a query with no neighbours."""
        tallies = self.tallies(labels, classes)
        totals = self.counts if self.weights is None else tallies.sum(axis=1)
        return tallies / _where_none(self.counts, totals, 1)[:, None]

    def means(self, targets: np.ndarray) -> np.ndarray:
        """NaN for a query with no neighbours."""
        size, values, totals = len(self.counts), targets[self.rows], self.counts
        owners = np.arange(size).repeat(self.counts)
        if self.weights is not None:
            values, totals = values * self.weights, np.bincount(owners, self.weights, size)
        return np.bincount(owners, values, size) / _where_none(self.counts, totals, np.nan)


def _where_none(counts: np.ndarray, totals: np.ndarray, instead: float) -> np.ndarray:
    return totals if np.count_nonzero(counts) == len(counts) else np.where(counts, totals, instead)


def check_weights(weights: Any) -> None:
    if not (
        weights is None
        or callable(weights)
        or (isinstance(weights, str) and weights in ("uniform", "distance"))
    ):
        raise InputError(
            f"weights is {weights!r}, but must be 'uniform', 'distance' or a function of the distances."
        )


def ballots_of_table(distances: np.ndarray, rows: np.ndarray, weights: Any) -> Ballots:
    """A function gets the table of distances."""
    counts = np.empty(len(rows), np.intp)
    counts.fill(rows.shape[1])
    if callable(weights):
        return Ballots(counts, rows.ravel(), _checked([weights(distances)], [distances], counts))
    closeness = _closeness(distances, distances[:, :1]).ravel() if weights == "distance" else None
    return Ballots(counts, rows.ravel(), closeness)


def ballots_of_matches(matches: Matches, weights: Any) -> Ballots:
    """A function gets an array of arrays."""
    counts = np.diff(matches.starts)
    if callable(weights):
        runs = split(matches.distances, matches.starts)
        return Ballots(counts, matches.rows, _checked(list(weights(runs)), list(runs), counts))
    if weights != "distance":
        return Ballots(counts, matches.rows, None)
    nearest = matches.distances[matches.starts[:-1].repeat(counts)]
    return Ballots(counts, matches.rows, _closeness(matches.distances, nearest))


def _closeness(distances: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Relative to the nearest, 1 / distance cannot overflow, and rows at distance 0 take the whole vote.

    A function's negative distance counts as 0.
    """
    nearest = np.maximum(nearest, 0.0)
    return np.divide(nearest, distances, out=np.ones_like(distances), where=distances > nearest)


def _checked(given: list, distances: list, counts: np.ndarray) -> np.ndarray:
    """What a weights function returned, flat. Infinite weights, as from 1 / 0, share the whole vote."""
    weights = np.concatenate([np.asarray(part, np.float64).ravel() for part in given])
    if list(map(np.shape, given)) != list(map(np.shape, distances)) or not (weights > -np.inf).all():
        raise InputError("The weights function must return one number for each distance, and no NaN.")
    owners, is_infinite = np.arange(len(counts)).repeat(counts), np.isinf(weights)
    weights = np.where(np.bincount(owners, is_infinite)[owners], is_infinite, weights)
    if not np.bincount(owners, weights != 0)[owners].all():
        raise InputError(
            "All neighbors of some sample is getting zero weights. "
            "Please modify 'weights' to avoid this case if you are using a user-defined function."
        )
    return weights
