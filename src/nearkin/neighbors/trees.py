"""`KDTree` and `BallTree`."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from nearkin.messages.errors import InputError
from nearkin.neighbors.density.sums import KernelSums, density_weights
from nearkin.neighbors.gate import numeric_rows
from nearkin.neighbors.graphs import split
from nearkin.neighbors.metrics import (
    ANY_POWER,
    VALID_METRICS,
    check_algorithm,
    effective_metric,
    used_parameters,
)
from nearkin.search import build_index
from nearkin.search.norms.trees.histogram import count_pairs

_DEFAULT_LEAF_SIZE = 40
_EUCLIDEAN = "minkowski", "euclidean"


class BaseTree:
    """What both trees answer.

    Results are always ordered by distance, then by row. So `sort_results`, `dualtree` and `breadth_first`,
    which choose among scikit-learn's traversals, change nothing.
    """

    valid_metrics: ClassVar[list[str]]
    effective_metric_params_: dict[str, Any]
    _algorithm: ClassVar[str]
    sample_weight: np.ndarray | None = None

    def __init__(
        self,
        X: ArrayLike,
        leaf_size: int = _DEFAULT_LEAF_SIZE,
        metric: Any = "minkowski",
        sample_weight: Any = None,
        **kwargs: Any,
    ) -> None:
        rows, chosen_size = numeric_rows(X), None if leaf_size == _DEFAULT_LEAF_SIZE else leaf_size
        if sample_weight is not None:
            self.sample_weight = density_weights(sample_weight, len(rows))
        if not kwargs and type(metric) is str and metric in _EUCLIDEAN:  # the usual call is spared the checks
            self._index = build_index(rows, None, self._algorithm, chosen_size)
            self.effective_metric_, self.effective_metric_params_ = "euclidean", {}
            return
        parameters = {"p": 2, **kwargs} if metric in ANY_POWER else kwargs
        check_algorithm(metric, parameters, self._algorithm)
        used = used_parameters(metric, parameters)
        self._index = build_index(rows, metric, self._algorithm, chosen_size, metric_params=used)
        self.effective_metric_, self.effective_metric_params_ = effective_metric(metric, parameters)

    @property
    def data(self) -> np.ndarray:
        """A copy of the rows."""
        return self._index.rows()

    def query(
        self,
        X: ArrayLike,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """The distances and rows of the k nearest to each row of `X`, or just the rows."""
        found = self._index.nearest(numeric_rows(X), k)
        return found if return_distance else found[1]

    def query_radius(
        self,
        X: ArrayLike,
        r: ArrayLike,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """The rows within `r` of each row of `X`; or those rows and then their distances; or their number."""
        if count_only and return_distance:
            raise InputError("count_only and return_distance cannot both be true.")
        if count_only:
            return self._index.count_within(numeric_rows(X), r)
        matches = self._index.within(numeric_rows(X), r)
        rows = split(matches.rows, matches.starts)
        return (rows, split(matches.distances, matches.starts)) if return_distance else rows

    def two_point_correlation(self, X: ArrayLike, r: ArrayLike, dualtree: bool = False) -> np.ndarray:
        """For each radius in `r`, how many pairs of a row of `X` and a row of the tree are within it."""
        queries, radii = numeric_rows(X), np.atleast_1d(r)
        if radii.ndim != 1:
            raise InputError(f"r has the shape {radii.shape}, but must be one radius or a list of them.")
        return count_pairs(self._index, queries, radii).astype(np.intp)

    def kernel_density(
        self,
        X: ArrayLike,
        h: float,
        kernel: str = "gaussian",
        atol: float = 0,
        rtol: float = 1e-8,
        breadth_first: bool = True,
        return_log: bool = False,
    ) -> np.ndarray:
        """At each row of `X`, the weighted sum of the rows' kernels of bandwidth `h`, or its logarithm.

        The sum is within `atol + rtol * sum` of the exact one. The kernels are those of `KernelDensity`.
        """
        logs = self._kernel_sums.log_density(numeric_rows(X), kernel, h, atol, rtol)
        return logs if return_log else np.exp(logs)

    @cached_property
    def _kernel_sums(self) -> KernelSums:
        index, metric = self._index, self.effective_metric_
        weights = np.ones(index.size) if self.sample_weight is None else self.sample_weight
        if not (counts := weights / weights.max() > 0).all():
            parameters = used_parameters(metric, self.effective_metric_params_)
            index = build_index(self.data[counts], metric, self._algorithm, metric_params=parameters)
        return KernelSums(index, weights[counts], is_euclidean=metric in ("euclidean", "l2"))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kernel_sums"}


class KDTree(BaseTree):
    """An exact index that skips boxes of rows. Results are ordered by distance, then by row.

    Parameters
    ----------
    X : array-like of shape (rows, columns)
        The rows, of which the tree keeps a copy.
    leaf_size : int, default=40
        About how many rows a tree's leaf holds. The default lets nearkin choose.
    metric : str or metric object, default="minkowski"
        A name in `valid_metrics`, or a metric of `nearkin.search`.
    sample_weight : array-like, optional
        How much each row counts in `kernel_density`. No search uses it.
    **kwargs : dict
        The metric's parameters, such as `p`.

    Attributes
    ----------
    data : ndarray
        A copy of the rows.
    valid_metrics : list of str
        The names of the metrics that this tree takes.

    Examples
    --------
    >>> from nearkin.neighbors import KDTree
    >>> distances, rows = KDTree([[0, 0], [3, 4], [9, 9]]).query([[3, 0]], k=2)
    >>> distances.tolist(), rows.tolist()
    ([[3.0, 4.0]], [[0, 1]])
    """

    _algorithm = "kd_tree"
    valid_metrics = VALID_METRICS[_algorithm]


class BallTree(BaseTree):
    """An exact index that skips balls of rows. Results are ordered by distance, then by row.

    Parameters
    ----------
    X : array-like of shape (rows, columns)
        The rows, of which the tree keeps a copy.
    leaf_size : int, default=40
        About how many rows a tree's leaf holds. The default lets nearkin choose.
    metric : str, metric object or function, default="minkowski"
        A name in `valid_metrics`, a metric of `nearkin.search`, or a function that is a true metric.
    sample_weight : array-like, optional
        How much each row counts in `kernel_density`. No search uses it.
    **kwargs : dict
        The metric's parameters, such as `p`.

    Attributes
    ----------
    data : ndarray
        A copy of the rows.
    valid_metrics : list of str
        The names of the metrics that this tree takes.

    Examples
    --------
    >>> from nearkin.neighbors import BallTree
    >>> tree = BallTree([[0, 0], [3, 4], [9, 9]], metric="manhattan")
    >>> tree.query_radius([[3, 0]], r=4)[0].tolist()
    [0, 1]
    """

    _algorithm = "ball_tree"
    valid_metrics = VALID_METRICS[_algorithm]
