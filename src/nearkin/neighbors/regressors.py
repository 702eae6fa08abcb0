"""`KNeighborsRegressor` and `RadiusNeighborsRegressor`."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from nearkin.neighbors.base import DEFAULT_LEAF_SIZE
from nearkin.neighbors.predictors import KPredictor, Predictor, RadiusPredictor


class _Regressor(RegressorMixin, Predictor):
    def fit(self, X: Any, y: Any) -> Self:
        """`y` may have a column for each of several outputs."""
        targets = self._copy_targets(y, np.float64)
        self._fit_index(X, targets)
        self._is_flat, self._targets = targets.ndim == 1, list(targets.reshape(len(targets), -1).T)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """With `X=None`, each fitted row is predicted from the others."""
        counts, means = self._poll(X, lambda ballots: [ballots.means(targets) for targets in self._targets])
        if np.count_nonzero(counts) < len(counts):
            warnings.warn(
                "One or more samples have no neighbors within specified radius; predicting NaN.", stacklevel=2
            )
        return means[0] if self._is_flat else np.column_stack(means)


class KNeighborsRegressor(_Regressor, KPredictor):
    """The mean target of exactly `n_neighbors` rows."""


class RadiusNeighborsRegressor(_Regressor, RadiusPredictor):
    """The mean target of the rows within `radius`; NaN, with a warning, where there are none."""

    def __init__(
        self,
        radius: Any = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = DEFAULT_LEAF_SIZE,
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius, self.weights = radius, weights
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.metric, self.p, self.metric_params = metric, p, metric_params
