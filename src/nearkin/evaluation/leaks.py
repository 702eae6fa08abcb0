"""Two ways in which a score can be better than any that new rows will see."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import gammaln

from nearkin.data.dataset import Dataset
from nearkin.data.duplicates import alike_by_chance
from nearkin.data.fingerprints import merge_identical
from nearkin.data.folds import Folds
from nearkin.messages.notes import Message, option
from nearkin.messages.wording import counted, listed

_SAMPLE = 20_000  # rows
_RESTATES = 0.03  # of the mismatch that is left, against rows in random order
_FEWEST_MISMATCHES = 5  # in random order; with fewer, a column could remove them all by chance
_MOST_LUCK = 0.001
_FEWEST_ROWS_A_VALUE = 3
_FEWEST_KINDS = 20


def find_leaks(dataset: Dataset, folds: Folds, *, has_skill: bool = True) -> Iterator[str]:
    """Scores that show no skill owe nothing to a column that gives the target away."""
    if has_skill:
        yield from restatements(dataset, "these scores are too good")
    _, kind_of_row = merge_identical([*dataset.columns, dataset.target])
    copies = sum(int(np.isin(kind_of_row[test], kind_of_row[train]).sum()) for train, test in folds)
    if copies and _are_entered_twice(dataset.columns, dataset.target, kind_of_row):
        share = copies / len(folds.tested)
        yield (
            f"{counted(copies, 'tested row')} ({100 * share:.3g}%) had a duplicate among the training rows, "
            "target included. If these are records entered twice, the scores are too good: remove the copies."
        )


def _are_entered_twice(columns: Sequence[np.ndarray], target: np.ndarray, kind_of_row: np.ndarray) -> bool:
    """Shuffling tells nothing of a single column. But chance would leave some of many small kinds alone."""
    counts = np.bincount(kind_of_row)
    is_doubled = len(counts) >= _FEWEST_KINDS and counts.min() > 1 and counts.mean() < _FEWEST_ROWS_A_VALUE
    return bool(is_doubled) or not alike_by_chance(columns, target)


def restatements(dataset: Dataset, harm: str) -> Iterator[str]:
    """A warning, if a column gives the target away."""
    if names := [dataset.schema.used[index] for index in _restating(dataset)]:
        one = len(names) == 1
        yield Message(
            f"{listed(names)} {'alone gives' if one else 'each give'} the target almost exactly. If "
            f"{'it restates' if one else 'they restate'} the target, or will not be known for new rows, "
            f"{harm}: pass ",
            option("ignore", metavar="COL"),
            ".",
        )


def _restating(dataset: Dataset) -> Iterator[int]:
    """Sorted by a column that restates the target, nearly every row lies beside one with its target."""
    columns, target = dataset.columns, dataset.target
    sample = _without_copies(dataset, np.random.default_rng(0).permutation(len(target))[:_SAMPLE])
    ranks = np.unique(target[sample], return_inverse=True)[1]

    def mismatches(ordered: np.ndarray) -> np.ndarray:
        steps = np.abs(np.diff(ordered))
        if dataset.class_count:
            steps = np.minimum(steps, 1)
        elif ranks.max() > len(ranks) / 4:  # numbers that seldom repeat can be no closer than the next one
            steps = np.maximum(steps - 1, 0)
        return np.minimum(steps[1:], steps[:-1])

    counts = np.bincount(ranks)
    by_chance, shares = mismatches(ranks).sum(), counts / len(ranks)
    expected = (len(ranks) - 2) * (shares * (1 - shares) ** 2).sum()  # rows unlike both of those beside them
    # Each further mismatch makes a lucky column about e times rarer, and each column is one more try.
    few_mismatches_tell = expected >= _FEWEST_MISMATCHES + np.log(len(columns))
    is_shared = counts.mean() >= _FEWEST_ROWS_A_VALUE  # else rows entered twice would be groups
    grouping_tells = is_shared and _chance_of_grouping(counts) * len(columns) < _MOST_LUCK
    if not (few_mismatches_tell or grouping_tells):
        return
    for index, values in enumerate(columns):
        ordered = ranks[np.argsort(values[sample], kind="stable")]
        if (few_mismatches_tell and mismatches(ordered).sum() <= _RESTATES * by_chance) or (
            grouping_tells and np.count_nonzero(np.diff(ordered)) < len(counts)
        ):
            yield index


def _without_copies(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    """These rows with each record once, as a row lies beside its own copy whichever column sorts them."""
    columns, target = [values[rows] for values in dataset.columns], dataset.target[rows]
    firsts, kind_of_row = merge_identical([*columns, target])
    has_copies = len(firsts) < len(rows) and _are_entered_twice(columns, target, kind_of_row)
    return rows[np.sort(firsts)] if has_copies else rows


def _chance_of_grouping(counts: np.ndarray) -> float:
    """The chance that a random order puts the rows of each target together."""
    return float(np.exp(gammaln(len(counts) + 1) + gammaln(counts + 1).sum() - gammaln(counts.sum() + 1)))
