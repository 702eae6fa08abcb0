"""`NearestNeighbors`."""

from typing import Any, Self

from nearkin.neighbors.base import DEFAULT_LEAF_SIZE, RadiusMixin
from nearkin.neighbors.gate import checked_rows


class NearestNeighbors(RadiusMixin):
    """Exact neighbour search. `algorithm`, `leaf_size` and `n_jobs` change the time, never the answer."""

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = DEFAULT_LEAF_SIZE,
        metric: Any = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self.algorithm, self.leaf_size, self.n_jobs = algorithm, leaf_size, n_jobs
        self.metric, self.p, self.metric_params = metric, p, metric_params

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit_index(checked_rows(self, X, fitting=True))
        return self
