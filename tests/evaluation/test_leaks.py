import numpy as np
import polars as pl
import pytest

from nearkin.data.dataset import read_dataset
from nearkin.data.folds import Folds
from nearkin.evaluation.leaks import find_leaks
from tests.homes import features_and_rent


def leaks(table, target, seed=0):
    task = "regression" if target.dtype.kind == "f" else "classification"
    dataset = read_dataset(table, target, task, keep=range(table.shape[1]))
    return list(find_leaks(dataset, Folds.random(dataset, seed)))


@pytest.mark.parametrize("rows", [40, 1000])
def test_a_column_that_restates_the_target_is_named(rows):
    table, rent = features_and_rent(rows)
    band = (rent.to_numpy() // 500).astype(int)
    for target, copy in [(rent.to_numpy(), -rent.log()), (band, rent), (band, pl.Series(band.astype(str)))]:
        assert leaks(table, target) == []
        (warning,) = leaks(table.with_columns(copy=copy), target)
        assert warning.startswith('"copy" alone gives the target')


def test_a_file_sorted_by_its_target_is_no_leak():
    target = np.repeat([0, 1, 2], 100)
    assert leaks(features_and_rent(300)[0], target) == []


def test_rows_alike_by_chance_are_no_duplicates_until_they_are_entered_twice():
    table, rent = features_and_rent(500)
    table, dear = table["area", "lift"], (np.random.default_rng(0).normal(rent, 400) > 1200).astype(int)
    assert leaks(table, dear) == []
    assert "had a duplicate" in leaks(pl.concat([table, table]), np.tile(dear, 2))[0]


@pytest.mark.parametrize(("width", "entries"), [(1, 2), (2, 2), (2, 4)])
def test_records_entered_twice_make_no_column_a_restatement(width, entries):
    random = np.random.default_rng(0)
    table, target = np.tile(random.normal(size=(300, width)), (entries, 1)), random.integers(2, size=300)
    (warning,) = leaks(table, target := np.tile(target, entries))
    assert "had a duplicate" in warning
    assert leaks(np.column_stack([table, target]), target)[0].count("alone gives the target") == 1


def test_duplicates_across_the_split_are_counted():
    table, rent = features_and_rent(50)
    rows = [*range(50), 0, 1, 2]
    table, target = table.drop("id")[rows], rent.to_numpy()[rows]
    (warning,) = leaks(table, target, seed=None)
    assert warning.startswith("6 tested rows (11.3%) had a duplicate")


def test_a_short_and_wide_table_of_noise_is_no_leak():
    for seed in range(10):
        random = np.random.default_rng(seed)
        assert leaks(random.normal(size=(20, 300)), random.integers(2, size=20)) == []


def test_a_short_table_shows_an_exact_restatement():
    target = np.arange(16) % 2
    table = {"noise": np.random.default_rng(0).normal(size=16), "verdict": np.array(["no", "yes"])[target]}
    (warning,) = leaks(pl.DataFrame(table), target)
    assert warning.startswith('"verdict" alone gives the target')
