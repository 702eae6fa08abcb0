import numpy as np
import pytest

from nearkin import InputError
from nearkin.evaluation import folds, holdout


@pytest.mark.parametrize("seed", range(40))
def test_no_row_is_both_learned_and_tested(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(2, 30))
    target = rng.integers(rng.integers(1, 20), size=rows)
    shuffle = seed if seed % 3 else None
    splits = folds(target, stratify=seed % 2 == 0, seed=shuffle)
    assert min(3, rows) <= len(splits) <= 5
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(rows))
    for split in [*splits, *holdout(target, rng.random(), seed=shuffle)]:
        assert len(split.train) and len(split.test)
        assert sorted([*split.train, *split.test]) == list(range(rows))


def test_classes_keep_their_shares():
    target = np.array(["common"] * 90 + ["rare"] * 10, dtype=object)
    for split in folds(target, stratify=True, seed=0):
        assert (target[split.test] == "rare").sum() == 2


def test_a_tiny_table_has_fewer_folds():
    splits = folds(np.array(list("aaabbb")), stratify=True, seed=0)
    assert [(split.test < 3).tolist() for split in splits] == [[True, False]] * 3


def test_the_seed_decides_the_split():
    first, again, other = (folds(np.arange(50), stratify=False, seed=seed)[0].test for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


def test_without_a_seed_the_first_rows_are_held_out():
    (split,) = holdout(np.arange(100), 0.07, seed=None)
    assert split.test.tolist() == list(range(7))


@pytest.mark.parametrize("share", [0, 1, 10, -0.1, np.nan])
def test_a_holdout_is_a_share(share):
    with pytest.raises(InputError, match="between 0 and 1"):
        holdout(np.arange(9), share, seed=0)
