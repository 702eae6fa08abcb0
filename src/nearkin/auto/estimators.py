"""The two kNN models for raw tables."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from nearkin.auto.distance import textbook_distance
from nearkin.auto.voters import Electorate, Voters
from nearkin.auto.votes import ClassVote, MeanVote
from nearkin.errors import InputError
from nearkin.model import Schema, TableClassifier, TableModel, TableRegressor
from nearkin.model.schema import Columns
from nearkin.table.wording import counted, quoted

_USUAL_K = 5


class _AutoKNN(TableModel):
    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        scale: str = "zscore",
        p: float = 2,
        weights: str = "uniform",
        categorical: Columns = None,
        ignore: Columns = None,
        keep: Columns = None,
        n_jobs: int | None = None,
    ) -> None:
        """
        Parameters
        ----------
        n_neighbors : how many rows vote; rows tied with the last vote too. "auto" is 5, or all if fewer.
        scale : "zscore", "minmax" or "none", fitted on the training rows. Categories differ by 0 or 1.
        p : the Minkowski power: 1 is Manhattan, 2 is Euclidean, infinity is the largest difference.
        weights : "uniform" for equal votes, or "distance" for votes of 1 / distance.
        categorical : columns, by name or position, whose values are categories even if they are numbers.
        ignore : columns to drop. IDs, free text and constant columns are left out anyway; see `notes_`.
        keep : columns to use even if they look like an ID, free text or a constant.
        n_jobs : threads for the search; None uses every core.
        """
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.p = p
        self.weights = weights
        self.categorical = categorical
        self.ignore = ignore
        self.keep = keep
        self.n_jobs = n_jobs

    def _learn(self, schema: Schema, columns: list[np.ndarray], target: np.ndarray) -> None:
        if self.weights not in ("uniform", "distance"):
            raise InputError(f"The weights must be uniform or distance, not {quoted(self.weights)}.")
        self.n_neighbors_ = self._choose_k(len(target))
        self._by_distance = self.weights == "distance"
        self._distance = textbook_distance(schema.features, columns, self.scale, self.p)
        self._electorate = Electorate(self._distance.place(columns), self._distance.metric, self.n_jobs)

    def _choose_k(self, rows: int) -> int:
        k = self.n_neighbors
        if k == "auto":
            return min(_USUAL_K, rows)
        if not isinstance(k, Integral) or isinstance(k, bool) or k < 1:
            raise InputError(f'n_neighbors must be "auto" or a whole number of at least 1, not {k!r}.')
        if int(k) > rows:
            raise InputError(
                f"k is {k}, but the model learns from only {counted(rows, 'row')}. "
                f"Ask for at most {counted(rows, 'neighbour')}."
            )
        return int(k)

    def _poll(self, columns: list[np.ndarray], decide: Callable[[Voters], np.ndarray]) -> np.ndarray:
        return self._electorate.poll(
            self._distance.place(columns),
            decide,
            k=self.n_neighbors_,
            by_distance=self._by_distance,
            classes=len(getattr(self, "classes_", [None])),
            n_jobs=self.n_jobs,
        )


class AutoKNNClassifier(_AutoKNN, TableClassifier):
    """Predicts a class from the nearest rows of a table with numbers, text, dates and blanks as they are.

    Takes pandas, Polars and Arrow tables and NumPy arrays. The order of the rows changes no prediction.
    """

    def _learn(self, schema: Schema, columns: list[np.ndarray], target: np.ndarray) -> None:
        super()._learn(schema, columns, target)
        self._vote = ClassVote(self._electorate, target)

    def predict(self, X: Any) -> np.ndarray:
        """The class with most votes; in a tie, the one with the nearest row, then the smallest label."""
        winners = self._poll(self._encode(X), self._vote.winners)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the vote, in the order of `classes_`. The largest is the prediction."""
        return self._poll(self._encode(X), self._vote.shares)


class AutoKNNRegressor(_AutoKNN, TableRegressor):
    """Predicts a number from the nearest rows of a table with numbers, text, dates and blanks as they are.

    Takes pandas, Polars and Arrow tables and NumPy arrays. The order of the rows changes no prediction.
    """

    def _learn(self, schema: Schema, columns: list[np.ndarray], target: np.ndarray) -> None:
        super()._learn(schema, columns, target)
        self._vote = MeanVote(self._electorate, target)

    def predict(self, X: Any) -> np.ndarray:
        """The weighted mean of the neighbours' targets."""
        return self._poll(self._encode(X), self._vote.means)
