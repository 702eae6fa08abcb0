"""Rows that are stored as bits give the distances that SciPy counts column by column."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from nearkin.search import build_index
from nearkin.search.arrays import spread_sample
from nearkin.search.general.bits import BitIndex
from nearkin.search.metrics.ratios import TRUTHS
from tests.search.checks import check_queries, unfiltered_distances


def check(random, rows, queries, name):
    index = build_index(rows, name)
    assert_array_equal(pickle.loads(pickle.dumps(index)).rows(), rows)
    for asked, points in ((queries, queries), (None, rows))[: 1 + (len(rows) < 100)]:
        distances = unfiltered_distances(index, points)
        sides = (points, rows) if name == "hamming" else (points != 0, rows != 0)
        is_known = np.ix_(points.any(axis=1), rows.any(axis=1))  # SciPy leaves 0 / 0 undefined
        assert_allclose(distances[is_known], cdist(*sides, name)[is_known], rtol=1e-15)
        check_queries(random, index, asked, distances, 2)
    return index


@pytest.mark.parametrize("name", ["hamming", *TRUTHS])
@pytest.mark.parametrize(("count", "width"), [(65, 1), (700, 7), (63, 33), (1300, 256), (300, 2100)])
def test_truths(name, count, width):
    random = np.random.default_rng([count, width])
    both = random.random((count + 30, width)) < random.choice([0.02, 0.5, 1], (count + 30, 1))
    assert type(check(random, both[:count], both[-40:], name)) is BitIndex


def test_any_number_is_a_truth_and_is_kept_as_it_was():
    random = np.random.default_rng(0)
    both = random.integers(-1, 3, (90, 40)) / 2
    check(random, both[:70], both[60:], "jaccard")


@pytest.mark.parametrize("values", [(-1, 1), (2.5, 0), (0, 0), (1, 1)])
def test_hamming_on_two_values_with_queries_that_hold_others(values):
    random = np.random.default_rng(0)
    rows = random.choice(values, (90, 40)).astype(np.float32)
    queries = random.choice([*values, 0, 3, values[0] + 1e-12], (20, 40))
    assert type(check(random, rows, queries, "hamming")) is BitIndex


def test_hamming_sees_one_cell_with_a_third_value():
    random = np.random.default_rng(0)
    rows = random.integers(2, size=(3000, 20)).astype(float)
    rows[1234, 5] = 2
    check(random, rows, rows[1230:1240], "hamming")


def test_hamming_on_a_sample_of_one_value_beside_as_many_others():
    random = np.random.default_rng(0)
    rows = np.full((400, 5), 2.5)
    others = np.setdiff1d(np.arange(400), spread_sample(400, 64))[:200]
    rows[others] = random.integers(3, 6, (200, 5))
    check(random, rows, rows[others[:10]], "hamming")
