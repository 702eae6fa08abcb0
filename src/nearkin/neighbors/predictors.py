"""`KNeighborsClassifier` and `KNeighborsRegressor`."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from nearkin.errors import InputError
from nearkin.neighbors.base import DEFAULT_LEAF_SIZE, NeighborsBase
from nearkin.neighbors.gate import checked_rows
from nearkin.neighbors.votes import check_weights, means, tallies, weigh, winners


class _Predictor(NeighborsBase):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = DEFAULT_LEAF_SIZE,
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.weights = n_neighbors, weights
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def _checked(self, X: Any, y: Any, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
        check_weights(self.weights)
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        rows = checked_rows(self, X, fitting=True)
        targets = check_array(y, dtype=dtype, ensure_2d=False, copy=True, input_name="y")
        check_consistent_length(rows, targets)
        return rows, targets

    def _voters(self, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
        distances, rows = self.kneighbors(X)
        return rows, weigh(distances, self.weights)


class KNeighborsClassifier(ClassifierMixin, _Predictor):
    """A vote of exactly `n_neighbors` rows. A tied vote goes to the smallest label."""

    def fit(self, X: Any, y: Any) -> Self:
        rows, targets = self._checked(X, y, dtype=None)
        targets = column_or_1d(targets, warn=True)
        check_classification_targets(targets)
        self._fit_index(rows)
        self.classes_, self._labels = np.unique(targets, return_inverse=True)
        return self

    def predict(self, X: Any) -> np.ndarray:
        rows, weights = self._voters(X)
        return self.classes_[winners(self._labels[rows], weights, len(self.classes_))]

    def predict_proba(self, X: Any) -> np.ndarray:
        rows, weights = self._voters(X)
        votes = tallies(self._labels[rows], weights, len(self.classes_))
        return votes / votes.sum(axis=1, keepdims=True)


class KNeighborsRegressor(RegressorMixin, _Predictor):
    """The mean target of exactly `n_neighbors` rows."""

    def fit(self, X: Any, y: Any) -> Self:
        rows, targets = self._checked(X, y, dtype=np.float64)
        self._fit_index(rows)
        self._targets = targets
        return self

    def predict(self, X: Any) -> np.ndarray:
        rows, weights = self._voters(X)
        return means(self._targets[rows], weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
