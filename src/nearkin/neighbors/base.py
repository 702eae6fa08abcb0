"""What the estimators share: fitting an index, and asking it for neighbours."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from nearkin.neighbors.gate import checked_rows
from nearkin.neighbors.metrics import effective_metric, engine_metric
from nearkin.neighbors.ragged import split
from nearkin.search import build_index

DEFAULT_LEAF_SIZE = 30


class NeighborsBase(BaseEstimator):
    n_neighbors: int
    algorithm: str
    leaf_size: int
    metric: Any
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None

    def _fit_index(self, rows: np.ndarray) -> None:
        parameters = {"p": self.p, **(self.metric_params or {})}
        leaf_size = None if self.leaf_size == DEFAULT_LEAF_SIZE else self.leaf_size
        self._index = build_index(
            rows, engine_metric(self.metric, parameters), self.algorithm, leaf_size, self.n_jobs
        )
        self.effective_metric_, self.effective_metric_params_ = effective_metric(self.metric, parameters)
        self.n_samples_fit_ = len(rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_index")

    def _queries(self, X: Any) -> np.ndarray | None:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return None if X is None else checked_rows(self, X, fitting=False)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and rows of each query's nearest, ordered by distance, then by row; or just the rows.

        With `X=None`, each fitted row is searched for among the others.
        """
        queries, k = self._queries(X), self.n_neighbors if n_neighbors is None else n_neighbors
        found = self._index.nearest(queries, k, self.n_jobs)
        return found if return_distance else found[1]


class RadiusMixin(NeighborsBase):
    radius: float

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """The distances and rows within `radius` of each query, its edge included; or just the rows.

        There may be one radius for each query. Results are always sorted.
        """
        queries = self._queries(X)
        matches = self._index.within(queries, self.radius if radius is None else radius, self.n_jobs)
        rows = split(matches.rows, matches.starts)
        return (split(matches.distances, matches.starts), rows) if return_distance else rows
