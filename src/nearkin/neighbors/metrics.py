"""From scikit-learn's ways of naming a metric to the engine's."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.search import Minkowski, general
from nearkin.search.arrays import frozen

_POWERS = {
    "euclidean": 2,
    "l2": 2,
    "manhattan": 1,
    "cityblock": 1,
    "l1": 1,
    "chebyshev": math.inf,
    "infinity": math.inf,
}
_NAMES = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}
ANY_POWER = ("minkowski", "p")

_PLAIN = {
    **{name: Minkowski(p) for name, p in _POWERS.items()},
    "sqeuclidean": general.Squares(),
    "nan_euclidean": general.SharedColumns(),
    "cosine": general.Cosine(),
    "correlation": general.Correlation(),
    "haversine": general.Haversine(),
    "canberra": general.Canberra(),
    "braycurtis": general.BrayCurtis(),
    **{name: general.Truths.named(name) for name in general.TRUTHS},
    "sokalmichener": general.Truths.named("rogerstanimoto"),
    "precomputed": general.PRECOMPUTED,
}


def _minkowski(width: int, p: Any = 2, w: Any = None) -> Any:
    if not (isinstance(p, Real) and float(p) > 0):
        raise InputError(f"p is {p!r}, but a Minkowski distance needs a number above 0.")
    if w is None and float(p) >= 1:
        return Minkowski(float(p))
    weights = np.ones(width) if w is None else _numbers("w", w, (width,), least=0)
    if p in (1, math.inf):  # in the limit, only a weight of 0 matters
        return Minkowski(float(p), weights if p == 1 else weights > 0)
    return general.Powers.of(float(p), weights)


def _seuclidean(width: int, V: Any = None) -> Any:
    if V is None:
        raise InputError(
            "The metric 'seuclidean' needs each column's variance: pass V=X.var(axis=0, ddof=1)."
        )
    variances = _numbers("V", V, (width,), least=0)
    if (least := variances.min()) < np.finfo(np.float64).tiny:
        raise InputError(
            f"The variance V of column {variances.argmin()} is {least:g}, and 'seuclidean' divides by it. "
            "Drop that column, or give it a variance above 0."
        )
    return general.Powers.of(2, 1 / variances)


def _mahalanobis(width: int, V: Any = None, VI: Any = None) -> Any:
    if VI is None and V is None:
        raise InputError("The metric 'mahalanobis' needs the covariance, V=np.cov(X.T), or its inverse, VI.")
    if VI is None:
        try:
            VI = np.linalg.inv(_numbers("V", np.atleast_2d(V), (width, width)))
        except np.linalg.LinAlgError as error:
            raise InputError("The covariance V has no inverse. Pass VI=np.linalg.pinv(V) instead.") from error
    return general.Mahalanobis(_numbers("VI", np.atleast_2d(VI), (width, width)))


def _hamming(width: int, w: Any = None) -> Any:
    return general.Hamming() if w is None else general.WeightedHamming(_numbers("w", w, (width,), least=0))


def _pyfunc(width: int, func: Any = None, **parameters: Any) -> Any:
    if not callable(func):
        raise InputError("The metric 'pyfunc' needs a function of two rows, as func.")
    return partial(func, **parameters) if parameters else func


def _numbers(name: str, given: Any, shape: tuple[int, ...], least: float = -math.inf) -> np.ndarray:
    numbers = np.array(given, np.float64)
    if numbers.shape != shape:
        raise InputError(f"The metric's {name} has the shape {numbers.shape}, but the rows need {shape}.")
    if not (np.isfinite(numbers) & (numbers >= least)).all():
        raise InputError(f"The metric's {name} must hold finite numbers{' of at least 0' * (least == 0)}.")
    return frozen(numbers)


# Each maker, with the parameters that it takes; None is any.
_MAKERS: dict[str, tuple[Callable[..., Any], set[str] | None]] = {
    **dict.fromkeys(ANY_POWER, (_minkowski, {"p", "w"})),
    "seuclidean": (_seuclidean, {"V"}),
    "mahalanobis": (_mahalanobis, {"V", "VI"}),
    "hamming": (_hamming, {"w"}),
    "pyfunc": (_pyfunc, None),
}

_ALL = [*_PLAIN, *_MAKERS]
_BRUTE_ONLY = ("correlation", "cosine", "nan_euclidean", "precomputed", "sqeuclidean", "yule")

VALID_METRICS = {
    "ball_tree": [name for name in _ALL if name not in _BRUTE_ONLY],
    "kd_tree": [*_POWERS, *ANY_POWER],
    "brute": sorted(set(_ALL) - {"infinity", "p", "pyfunc"}),
}
VALID_METRICS_SPARSE = {
    "ball_tree": [],
    "kd_tree": [],
    "brute": {"cityblock", "cosine", "euclidean", "l1", "l2", "manhattan", "precomputed"},
}


def engine_metric(metric: Any, parameters: dict[str, Any], width: int, algorithm: str) -> Any:
    if hasattr(metric, "pairwise"):
        metric = _from_distance_metric(metric)
    if callable(metric):
        metric, parameters = "pyfunc", {"func": metric, **parameters}
    if not isinstance(metric, str) or metric not in _ALL:
        raise InputError(
            f"Unrecognized metric {metric!r}. Give a function, or one of {', '.join(sorted(_ALL))}."
        )
    if algorithm in ("kd_tree", "ball_tree"):
        _check_tree(metric, parameters, algorithm)
    make, known = _MAKERS.get(metric, (lambda _: _PLAIN[metric], set()))
    if known is None:
        return make(width, **parameters)
    if unknown := sorted(parameters.keys() - known - {"p"}):
        raise InputError(f"The metric {metric!r} takes no parameter {unknown[0]!r}.")
    return make(width, **{name: parameters[name] for name in known & parameters.keys()})


def _check_tree(name: str, parameters: dict[str, Any], algorithm: str) -> None:
    if name not in VALID_METRICS[algorithm]:
        raise InputError(
            f"Metric {name!r} not valid for {algorithm}. Use an estimator with algorithm='auto'."
        )
    if is_below_one(name, parameters):
        raise InputError(
            f'algorithm="{algorithm}" does not support 0 < p < 1 for the Minkowski metric. '
            'To resolve this problem either set p >= 1 or algorithm="brute".'
        )


def is_below_one(metric: Any, parameters: dict[str, Any]) -> bool:
    return metric in ANY_POWER and isinstance(p := parameters.get("p"), Real) and 0 < float(p) < 1


def _from_distance_metric(metric: Any) -> Any:
    """One of scikit-learn's `DistanceMetric` objects shows no parameters, so one that has some is called."""
    name = type(metric).__name__.partition("Distance")[0].lower()
    return name if name in _PLAIN or name == "hamming" else partial(_one_pair, metric)


def _one_pair(metric: Any, first: np.ndarray, second: np.ndarray) -> float:
    return metric.pairwise(first[None], second[None])[0, 0]


def effective_metric(metric: Any, parameters: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The metric's plainest name and the parameters that it needs, as scikit-learn reports them."""
    if metric not in ANY_POWER:
        return metric, dict(parameters)
    if parameters.get("w") is None and parameters["p"] in _NAMES:
        return _NAMES[parameters["p"]], {}
    return metric, {"w": None, **parameters}
