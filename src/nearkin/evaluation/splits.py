"""Which rows are learned from, and which are tested. A seed of None keeps the rows in their order."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, train_test_split

from nearkin.errors import InputError
from nearkin.model.cells import distinct_and_codes
from nearkin.table.wording import counted

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Split:
    train: np.ndarray
    test: np.ndarray


def folds(target: np.ndarray, *, stratify: bool, seed: int | None) -> list[Split]:
    """Five splits, or one for each row of a smaller table, that between them test every row once."""
    _require_two_rows(target)
    count = min(_FOLDS, len(target))
    classes = _classes(target, stratify=stratify)
    splitter = StratifiedKFold if stratify and np.bincount(classes).max() >= count else KFold
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of classes rarer than the folds
        pairs = splitter(count, shuffle=seed is not None, random_state=seed).split(classes, classes)
        return [Split(train, test) for train, test in pairs]


def holdout(target: np.ndarray, share: float, *, stratify: bool, seed: int | None) -> list[Split]:
    """One split that tests this share of the rows: the first ones, if there is no seed."""
    if not 0 < share < 1:
        raise InputError(f"The holdout is a share between 0 and 1, such as 0.2 for a fifth, not {share:g}.")
    _require_two_rows(target)
    rows = np.arange(len(target))
    tested = min(max(1, round(share * len(rows))), len(rows) - 1)
    if seed is None:
        return [Split(rows[tested:], rows[:tested])]
    classes = _classes(target, stratify=stratify)
    sizes = np.bincount(classes)
    each_side_has_every_class = stratify and sizes.min() > 1 and len(sizes) <= min(tested, len(rows) - tested)
    train, test = train_test_split(
        rows, test_size=tested, random_state=seed, stratify=classes if each_side_has_every_class else None
    )
    return [Split(np.sort(train), np.sort(test))]


def _classes(target: np.ndarray, *, stratify: bool) -> np.ndarray:
    return distinct_and_codes(target)[1] if stratify else np.zeros(len(target), dtype=np.intp)


def _require_two_rows(target: np.ndarray) -> None:
    if len(target) < 2:
        raise InputError(
            f"There is only {counted(len(target), 'row')} with a target. "
            "An evaluation needs at least one to learn from and one to test."
        )
