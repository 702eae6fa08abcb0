"""Exact neighbours on Dask arrays. Dask schedules, moves and recovers; the answers are one machine's."""

try:
    import dask.array  # noqa: F401
    import distributed  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'Dask is not installed. Add it with: pip install "nearkin[dask]"', name=__name__
    ) from error

from nearkin.distributed.predictors import KNeighborsClassifier, KNeighborsRegressor
from nearkin.distributed.unsupervised import NearestNeighbors

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]
