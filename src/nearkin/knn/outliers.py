"""Rows that are far from all others, and rows whose target is at odds with their comparables."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from nearkin.data.dataset import Dataset
from nearkin.data.encoding import learn_encoding
from nearkin.data.schema import Kind
from nearkin.data.summary import summarise
from nearkin.data.values import ColumnValues
from nearkin.knn.contrasts import contrast, why_far
from nearkin.knn.distance.metric import Distance, refuse_huge_values, textbook_distance
from nearkin.knn.tuning import Settings, tune
from nearkin.messages.errors import InputError
from nearkin.messages.wording import counted, quoted
from nearkin.search import build_index

Progress = Callable[[int], None] | None

_COMPARABLES = 10
_LISTED = 10  # of each kind, unless `top` says otherwise
_LONELY, _ODD_NUMBER, _ODD_CLASS = 2.5, 3.5, 0.85  # the scores from which a row stands out
_LEAST_USUAL = 0.2  # standard deviations: where rows are packed closer, any small gap would look huge
_WILD = 15  # times the median gap to the median: ten standard deviations of a normal column
_APART = 3  # times the gap of the farthest value that is too common to be wild


@dataclass(frozen=True)
class Outlier:
    row: int  # from 0
    kind: str  # "features" or "target"
    score: float
    reason: str
    comparables: tuple[int, ...]  # the rows that it was compared with, nearest first
    columns: tuple[str, ...] = ()  # those that the reason names


def odd_rows(
    dataset: Dataset, target: ColumnValues | None, top: int | None, progress: Progress
) -> list[Outlier]:
    """The odd rows, worst first within each kind. The `target` is classes or numbers, and may have blanks."""
    if not (top is None or (isinstance(top, Integral) and top >= 1)):
        raise InputError(f"top must be a whole number of at least 1, not {top!r}.")
    if len(dataset) < 3:
        raise InputError(
            f"The table has only {counted(len(dataset), 'row')}. It takes 3 for one to stand out."
        )
    if target and len(target.filled) < 3:
        raise InputError(f"{quoted(target.name)} has fewer than 3 values. Pick another target.")
    return [
        *_lonely_rows(dataset, top, progress),
        *(_odd_targets(dataset, target, top, progress) if target else ()),
    ]


def _winsorised(values: np.ndarray) -> np.ndarray:
    """The values, with the few wild ones drawn in: in a deviation, the wildest would hide the rest."""
    filled = values[~np.isnan(values)].astype(np.float64)
    middle = np.sort(filled)[(len(filled) - 1) // 2]
    gaps = np.abs(filled - middle)
    if not len(apart := np.sort(gaps[gaps > 0])):
        return values
    distinct, most_wild = np.unique(apart), max(_LISTED, len(filled) // 20)
    common = distinct[-most_wild - 1] if len(distinct) > most_wild else 0
    with np.errstate(over="ignore"):
        reach = max(_WILD * apart[(len(apart) - 1) // 2], _APART * common)
        if len(apart) <= min(most_wild, len(filled) / 4):  # the others are all equal, and show no scale
            reach = max(distinct[0], _WILD * abs(middle) / 100)
        return values.clip(middle - reach, middle + reach)


def _lonely_rows(dataset: Dataset, top: int | None, progress: Progress) -> Iterator[Outlier]:
    """The score is the mean distance to the nearest rows, as a multiple of what is usual in the table."""
    features, columns = dataset.schema.features, dataset.columns
    refuse_huge_values(features, columns)
    usual = {
        feature.name: summarise(_winsorised(values))
        for feature, values in zip(features, columns, strict=True)
        if feature.kind is not Kind.CATEGORY
    }
    distance = textbook_distance(features, columns, "zscore", 2, usual)
    points, distances, others = _comparables(distance, dataset, progress)
    distances = np.minimum(distances, sys.float_info.max / 100)
    reach = distances.mean(axis=1)
    scores = reach / max(np.median(reach), _LEAST_USUAL)
    for row in _worst(scores, _LONELY, top):
        shares = distances[row] @ distance.shares(points[row], points[others[row]]) / distances[row].sum()
        reason, named = why_far(features, columns, shares, row, others[row])
        yield Outlier(row, "features", scores.item(row), reason, tuple(others[row].tolist()), named)


def _odd_targets(
    dataset: Dataset, target: ColumnValues, top: int | None, progress: Progress
) -> Iterator[Outlier]:
    rows = np.flatnonzero(~target.blank)
    known, dataset = learn_encoding(target)[rows], dataset.take(rows)
    dataset = dataset.using(
        [each.column.name for each in dataset.features if not np.isnan(each.values).all()]
    )
    if not dataset.columns:
        raise InputError(
            f"The rows that have a {quoted(target.name)} have nothing else. Pick another target."
        )
    values = known.values.astype(np.float64)
    if classifying := target.kind is Kind.CATEGORY:
        dataset = replace(dataset, target=values.astype(np.intp), classes=np.array(target.labels, object))
    else:
        numbers = _log_if_skewed(values)
        dataset = replace(dataset, target=_winsorised(numbers))
    _, _, others = _comparables(
        tune(Settings(adjust=False), dataset, None).tuning.distance, dataset, progress
    )
    scores = _dissent(dataset.target, others) if classifying else _departure(numbers, dataset.target, others)
    for row in _worst(scores, _ODD_CLASS if classifying else _ODD_NUMBER, top):
        reason, comparables = (
            contrast(known.column, values, row, others[row], "comparable"),
            rows[others[row]],
        )
        yield Outlier(
            rows.item(row), "target", scores.item(row), reason, tuple(comparables.tolist()), (target.name,)
        )


def _log_if_skewed(numbers: np.ndarray) -> np.ndarray:
    """Logarithms, where they are the less skewed: for a price, a tenth is as odd as ten times."""

    def skew(values: np.ndarray) -> float:
        low, middle, high = np.quantile(values, [0.05, 0.5, 0.95])  # the outliers themselves have no say
        return abs(high + low - 2 * middle) / (high - low or 1)

    scales = [numbers, np.log(numbers)] if numbers.min() > 0 else [numbers]
    return min(
        (values / (np.abs(values).max() or 1) for values in scales), key=skew
    )  # so that gaps stay in range


def _departure(numbers: np.ndarray, clipped: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The gap to the comparables' median, in units of their own scatter plus the table's usual gap."""
    theirs = numbers[others]
    middle = np.median(theirs, axis=1)
    gaps, scatter = np.abs(numbers - middle), np.median(np.abs(theirs - middle[:, None]), axis=1)
    usual = np.abs(clipped - np.median(clipped[others], axis=1)).mean()  # which no wild row can raise
    return gaps / (scatter + (usual or gaps.mean() or 1))


def _dissent(classes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The share of the comparables that have another class, the nearer counting more."""
    weights = 1 / np.arange(1, others.shape[1] + 1)
    return np.average(classes[others] != classes[:, None], axis=1, weights=weights)


def _comparables(
    distance: Distance, dataset: Dataset, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points, and each one's distances to its nearest others, and their rows."""
    points = distance.place(dataset.columns)
    k = max(2, min(_COMPARABLES, len(points) // 4))
    return points, *build_index(points, distance.metric).nearest(None, k, progress=progress)


def _worst(scores: np.ndarray, threshold: float, top: int | None) -> list[int]:
    rows = np.argsort(-scores, kind="stable")[: top or _LISTED]
    return rows[scores[rows] > (0 if top else threshold)].tolist()
