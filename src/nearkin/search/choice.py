"""The one builder: it checks the call, and chooses the family of index that suits the metric and the rows."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from numbers import Integral
from typing import Any

import numpy as np

from nearkin.messages.errors import InputError
from nearkin.native.threads import thread_count
from nearkin.search.arrays import MOST_ROWS, as_rows, checked_copy, is_sparse, refuse_wild_values
from nearkin.search.index import Index
from nearkin.search.metrics.minkowski import Minkowski, Norm, largest_value
from nearkin.search.metrics.names import as_metric
from nearkin.search.norms.base import Source
from nearkin.search.norms.trees.kd import MOST_AT_ONCE, KDTreeIndex
from nearkin.search.norms.trials import build_norm_index, keeps_table, suits_a_tree

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")

_FLOATS = np.dtype(np.float64), np.dtype(np.float32)
_PLAIN_NORMS = None, "minkowski", "euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev"
_WIDEST_SMALL_TREE = 32
_CELLS_FOR_THREADS = 2**13  # fewer are indexed sooner than the threads could be counted


def build_index(
    rows: Any,
    metric: Any = None,
    algorithm: str = "auto",
    leaf_size: int | None = None,
    n_jobs: int | None = None,
    *,
    metric_params: Mapping[str, Any] | None = None,
) -> Index:
    """Build an exact index of some rows, under any metric.

    The index keeps its own copy of the rows. `algorithm`, `leaf_size` and `n_jobs` change the time, never the
    answer.

    Parameters
    ----------
    rows : array-like or sparse matrix of shape (rows, columns)
        Sparse rows need the Euclidean, Manhattan or cosine metric, or a function. With "precomputed", these
        are the distances between every two rows.
    metric : str, metric object or function, optional
        A name in `nearkin.neighbors.VALID_METRICS`, an object such as `Minkowski(1)` or `Cosine()`, or a
        function of two rows. The default is Euclidean.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        The kind of index. Where no tree can bound the metric, each of them scans. With a function,
        "ball_tree" vouches that it obeys the triangle inequality.
    leaf_size : int, optional
        A tree's leaves hold at most twice this many rows. By default it suits the number of columns.
    n_jobs : int, optional
        How many threads to use. By default, this process's share of the cores; -1 is all of them.
    metric_params : dict, optional
        What a name needs: `p` and `w` for "minkowski", `w` for "hamming", `V` for "seuclidean", `V` or `VI`
        for "mahalanobis", `func` for "pyfunc". A function gets them as keywords.

    Returns
    -------
    Index
        The index, ready to be searched.

    Examples
    --------
    >>> from nearkin.search import build_index
    >>> rows = [[1, 0], [9, 9], [0, 3]]
    >>> build_index(rows).nearest([[1, 1]], k=2)[1].tolist()
    [[0, 2]]
    >>> build_index(rows, "cosine").nearest([[1, 1]], k=1)[1].tolist()
    [[1]]
    """
    is_usual = leaf_size is None and n_jobs is None and (metric_params is None or metric_params == {})
    if is_usual and (tree := _small_tree(rows, metric, algorithm)):
        return tree
    _check_options(algorithm, leaf_size, metric_params)
    table = rows if is_sparse(rows) else as_rows(rows, "rows")
    if not (len(table.shape) == 2 and table.shape[1] and 1 <= table.shape[0] <= MOST_ROWS):
        raise InputError(
            f"The rows' shape is {table.shape}, but an index needs a column and 1 to {MOST_ROWS:,} rows."
        )
    chosen = as_metric("minkowski" if metric is None else metric, metric_params or {}, table.shape[1])
    threads = 1 if n_jobs is None and table.size < _CELLS_FOR_THREADS else thread_count(n_jobs)
    if is_sparse(table) or not isinstance(chosen, Minkowski):
        from nearkin.search.general.choice import checked_table

        table = checked_table(table, metric, chosen, threads)
    elif keeps_table(table.shape, algorithm):
        largest = largest_value(chosen.weights)
        table = checked_copy(table, lambda part: refuse_wild_values(part, "rows", largest), threads)
    else:
        table = np.ascontiguousarray(table)
        refuse_wild_values(table, "rows", largest_value(chosen.weights), threads)
    return index_of(table, chosen, algorithm, leaf_size, threads)


def _small_tree(rows: Any, metric: Any, algorithm: Any) -> Index | None:
    """The usual tree of a small array of floats, built with no more ado, or `None` for any other call."""
    if (
        type(rows) is np.ndarray
        and rows.ndim == 2
        and rows.dtype in _FLOATS
        and rows.size > 0
        and len(rows) <= MOST_AT_ONCE
    ):
        is_named = type(algorithm) is str and (metric is None or type(metric) is str)
        if is_named and (plan := _small_tree_plan(metric, algorithm, rows.shape[1])):
            if tree := KDTreeIndex.at_once(np.ascontiguousarray(rows), plan[0]):
                tree._rebuild = plan[1]
            return tree
    return None


@lru_cache(64)
def _small_tree_plan(name: str | None, algorithm: str, width: int) -> tuple[Norm, Callable] | None:
    """The norm of such a tree and what rebuilds it, if a KD-tree is what the call comes to."""
    is_tree = algorithm == "kd_tree" or (algorithm == "auto" and suits_a_tree(MOST_AT_ONCE, width))
    if width > _WIDEST_SMALL_TREE or not is_tree:
        return None
    metric = as_metric("minkowski" if name is None else name, {}, width) if name in _PLAIN_NORMS else None
    return metric and (
        metric.norm(width),
        partial(_unpickled, metric=metric, algorithm=algorithm, leaf_size=None),
    )


def index_of(table: Any, metric: Any, algorithm: str, leaf_size: int | None, threads: int) -> Index:
    """An index of checked rows, which it may keep."""
    if isinstance(metric, Minkowski) and not is_sparse(table):
        index = build_norm_index(Source.of(table, metric, leaf_size, threads), algorithm)
    else:
        # The usual case, above, is spared this import, and SciPy's.
        from nearkin.search.general.choice import build_general_index

        index = build_general_index(table, metric, algorithm, leaf_size, threads)
    index._rebuild = partial(_unpickled, metric=metric, algorithm=algorithm, leaf_size=leaf_size)
    return index


def _unpickled(rows: Any, metric: Any, algorithm: str, leaf_size: int | None) -> Index:
    """An index of a pickle's rows. They were checked once and nothing else holds them, so it keeps them."""
    table = rows if is_sparse(rows) else np.ascontiguousarray(as_rows(rows, "rows"))
    return index_of(table, metric, algorithm, leaf_size, thread_count(None))


def _check_options(algorithm: str, leaf_size: int | None, metric_params: Any) -> None:
    if algorithm not in ALGORITHMS:
        raise InputError(
            f"algorithm is {algorithm!r}, but must be one of {', '.join(map(repr, ALGORITHMS))}."
        )
    if not (leaf_size is None or (isinstance(leaf_size, Integral) and leaf_size >= 1)):
        raise InputError(f"leaf_size is {leaf_size!r}, but must be a whole number of at least 1.")
    if not (metric_params is None or isinstance(metric_params, Mapping)):
        raise InputError(f"metric_params is {metric_params!r}, but must be a dictionary or None.")
