"""The step before an estimator with `metric="precomputed"`: rows in, their graph of neighbours out."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from nearkin.neighbors.base import DEFAULT_LEAF_SIZE, KNeighborsBase, NeighborsBase, RadiusBase
from nearkin.neighbors.graphs import check_mode


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsBase):
    mode: str

    def fit(self, X: Any, y: Any = None) -> Self:
        check_mode(self.mode)
        self._fit_index(X)
        self._n_features_out = self.n_samples_fit_
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X).transform(X)


class KNeighborsTransformer(_Transformer, KNeighborsBase):
    """Each row's nearest. A graph of distances has one more, since a fitted row finds itself."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = DEFAULT_LEAF_SIZE,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.n_neighbors = mode, n_neighbors
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def transform(self, X: Any) -> Any:
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)


class RadiusNeighborsTransformer(_Transformer, RadiusBase):
    """The fitted rows within `radius` of each row."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: Any = 1.0,
        algorithm: str = "auto",
        leaf_size: int = DEFAULT_LEAF_SIZE,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.radius = mode, radius
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def transform(self, X: Any) -> Any:
        return self.radius_neighbors_graph(X, mode=self.mode)
