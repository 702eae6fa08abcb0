"""From scikit-learn's ways of naming a metric to the engine's."""

import math
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.search import Minkowski

POWERS = {
    "euclidean": 2,
    "l2": 2,
    "manhattan": 1,
    "cityblock": 1,
    "l1": 1,
    "chebyshev": math.inf,
    "infinity": math.inf,
    "minkowski": None,
    "p": None,
}
_NAMES = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


def engine_metric(name: Any, parameters: dict[str, Any]) -> Minkowski:
    if not isinstance(name, str) or name not in POWERS:
        raise InputError(f"Unrecognized metric {name!r}. Choose from {', '.join(POWERS)}.")
    known = ("p", "w") if POWERS[name] is None else ("p",)
    if unknown := sorted(parameters.keys() - known):
        raise InputError(f"The metric {name!r} takes no parameter {unknown[0]!r}.")
    p, weights = POWERS[name] or parameters.get("p", 2), parameters.get("w")
    metric = Minkowski(p)
    if weights is None:
        return metric
    weights = np.asarray(weights, np.float64)
    if not (weights >= 0).all():
        raise InputError("The metric's weights w must be numbers of at least 0.")
    # `w` multiplies a column's power, the engine's weight its difference. In the limit, only 0 matters.
    return Minkowski(p, np.where(weights > 0, weights ** (1 / metric.p), 0))


def effective_metric(name: str, parameters: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The metric's plainest name and the parameters that it needs, as scikit-learn reports them."""
    if POWERS[name] is not None:
        return name, {}
    if parameters.get("w") is None and parameters["p"] in _NAMES:
        return _NAMES[parameters["p"]], {}
    return name, {"w": None, **parameters}
