"""From voters to an answer: the share of each class, or the mean target."""

import numpy as np
from scipy.sparse import csr_array

from nearkin.auto.voters import Electorate, Voters

_ROUNDING = 1e-12  # shares this close are a tie: equal weights may be summed in different groupings
_TIE_BREAK = 1e-9  # too small to see, large enough to outweigh that rounding


class ClassVote:
    def __init__(self, electorate: Electorate, classes: np.ndarray) -> None:
        self._rows_by_point_and_class = csr_array((np.ones(len(classes)), (electorate.point_of_row, classes)))

    def shares(self, voters: Voters) -> np.ndarray:
        """A tied vote goes to the class with the nearest row, then to the first, by a vanishing margin."""
        ballots = self._rows_by_point_and_class[voters.point].tocoo()
        cell = voters.query[ballots.row], ballots.col
        votes = np.zeros((voters.queries, ballots.shape[1]))
        np.add.at(votes, cell, voters.weight[ballots.row] * ballots.data)
        nearest = np.full(votes.shape, np.finfo(float).max)
        np.minimum.at(nearest, cell, voters.distance[ballots.row])

        leading = votes >= votes.max(axis=1, keepdims=True) * (1 - _ROUNDING)
        winner = np.where(leading, nearest, np.inf).argmin(axis=1)
        tied = np.flatnonzero(leading.sum(axis=1) > 1)
        votes[tied, winner[tied]] *= 1 + _TIE_BREAK
        return votes / votes.sum(axis=1, keepdims=True)

    def winners(self, voters: Voters) -> np.ndarray:
        return self.shares(voters).argmax(axis=1)


class MeanVote:
    def __init__(self, electorate: Electorate, targets: np.ndarray) -> None:
        ascending = np.argsort(targets)  # one order of summation for any order of the rows
        self._sums = np.bincount(electorate.point_of_row[ascending], targets[ascending])
        self._counts = electorate.counts

    def means(self, voters: Voters) -> np.ndarray:
        return voters.total(self._sums) / voters.total(self._counts)
