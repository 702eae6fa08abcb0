"""The paths that only some sizes of call take give the same answers as the long way."""

import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from nearkin import InputError
from nearkin.search import Minkowski, build_index
from nearkin.search.general.base import merge_any_copies
from nearkin.search.norms.scans import buckets, row_major
from nearkin.search.norms.scans.grid_scan import GridScan
from nearkin.search.norms.trees.histogram import count_pairs
from nearkin.search.stored import Scaled
from tests.search.awkward import SHAPES, awkward_rows, index_of
from tests.search.checks import assert_matches, check_queries, unfiltered_distances
from tests.search.test_against_oracle import every_distance


def tables(seed, counts, widths, dtype=np.float64, shapes=SHAPES):
    """Rows and 24 queries of each shape. Some queries are rows."""
    for number, shape in enumerate(shapes):
        random = np.random.default_rng([seed, number])
        count, width = random.choice(counts), random.choice(widths)
        both = awkward_rows(random, shape, (count + 20, width), dtype)
        print(shape, both.shape)  # shown if the test fails
        yield random, both[:count], both[-24:]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_small_tree_built_at_once(dtype):
    for random, rows, queries in tables(0, [1, 47, 100, 700, 2048], [1, 2, 3, 4, 9, 32], dtype):
        index, distances = build_index(rows, algorithm="kd_tree"), every_distance(rows, queries, Minkowski())
        assert_array_equal(index.rows(), rows, strict=True)
        check_queries(random, index, queries, distances, None)
    check_queries(random, pickle.loads(pickle.dumps(index)), queries, distances, None)


@pytest.mark.parametrize("wild", [math.nan, -math.inf])
def test_the_quick_ways_refuse_wild_values_too(wild):
    rows = np.ones((11, 3))
    index = build_index(rows)
    rows[10, 2] = wild
    with pytest.raises(InputError, match="row 10, column 2"):
        build_index(rows)
    for search in (index.nearest, index.within, index.count_within):
        with pytest.raises(InputError, match="row 0, column 2"):
            search(rows[10:], 1)


@pytest.mark.parametrize("kind", ["kd", "ball", "plain scan"])
@pytest.mark.parametrize("p", [1, 2, 2.5])
def test_pairs_are_counted_for_many_radii_at_once(kind, p):
    for random, rows, queries in tables(7, [40, 900], [1, 3, 20]):
        index, distances = index_of(kind, rows, Minkowski(p)), every_distance(rows, queries, Minkowski(p))
        met = random.choice(distances.ravel(), random.choice([1, 20]))
        for radii in (met[:1], np.concatenate([met, [0, math.inf], np.nextafter(met, 0), met[:1]])):
            expected = [np.count_nonzero(distances <= radius) for radius in radii]
            assert count_pairs(index, queries, radii).tolist() == expected
    for wrong in (-1, math.nan):
        with pytest.raises(InputError, match="at least 0"):
            count_pairs(index, queries, np.array([1, wrong]))


@pytest.mark.parametrize("kind", ["kd", "ball"])
@pytest.mark.parametrize("metric", [Minkowski(), Minkowski(2.5), Minkowski(2, [0.3, 2], [0.4, math.inf])])
def test_radii_that_hold_whole_regions_for_one_query_or_many(kind, metric):
    for random, rows, queries in tables(1, [2500], [2]):
        index, distances = index_of(kind, rows, metric), every_distance(rows, queries, metric)
        order = np.argsort(distances, axis=1, kind="stable")
        # One query lists up to 1,024 rows by a way of its own.
        ranks = np.append([0, 1022, 1023, 1024, 2499], random.integers(2500, size=19))
        radii = distances[np.arange(24), order[np.arange(24), ranks]]
        radii[-8:] = np.nextafter(radii[-8:], 0)
        is_within = distances <= radii[:, None]
        calls = [(slice(None), radii), *((slice(at, at + 1), radii.item(at)) for at in range(8))]
        for part, radius in calls:
            assert_array_equal(index.count_within(queries[part], radius), is_within[part].sum(axis=1))
            assert_matches(index.within(queries[part], radius), distances[part], order[part], is_within[part])


@pytest.mark.parametrize("shape", ["normal", "lattice"])
def test_many_radius_queries_are_counted_and_then_listed(shape):
    [(random, rows, _)] = tables(2, [1100], [3], shapes=[shape])
    distances = every_distance(rows, rows, Minkowski())
    for queries in (rows, None):
        check_queries(random, build_index(rows), queries, distances, 2)


def assert_nearest(index, queries, distances, k):
    order = np.argsort(distances, axis=1, kind="stable")
    ordered = np.take_along_axis(distances, order, axis=1)
    assert_array_equal(index.nearest(queries, k), (ordered[:, :k], order[:, :k]))
    assert_matches(index.nearest_with_ties(queries, k), distances, order, distances <= ordered[:, k - 1 : k])


@pytest.mark.parametrize("kind", ["kd", "plain scan", "coarse grid"])
def test_large_k(kind, monkeypatch):
    monkeypatch.setattr(buckets, "_BUCKET_ROWS", 150)  # the grid guesses its limits only among many buckets
    for random, rows, queries in tables(3, [3000], [2, 7]):
        index, distances = index_of(kind, rows, Minkowski()), every_distance(rows, queries, Minkowski())
        for k in (64, random.integers(129, 600), random.integers(600, 3000)):
            assert_nearest(index, queries, distances, k)


def test_a_guessed_limit_that_is_too_close_costs_no_row(monkeypatch):
    [(random, rows, _)] = tables(4, [600], [5], shapes=["tenths"])
    monkeypatch.setattr(buckets, "_BUCKET_ROWS", 30)
    guessed = []

    def guess(self, batch, *_):
        guessed.append(len(batch))
        return random.choice([0, 0.5, 0.9, 9], len(batch))

    monkeypatch.setattr(GridScan, "_guessed_limits", guess)
    index, distances = index_of("coarse grid", rows, Minkowski()), every_distance(rows, rows, Minkowski())
    assert_nearest(index, rows, distances, 100)
    np.fill_diagonal(distances, math.inf)
    assert_nearest(index, None, distances, 100)
    assert guessed


@pytest.mark.parametrize(("p", "dtype"), [(2, np.float32), (2, np.float64), (1.5, np.float32)])
def test_wide_rows_are_first_compared_roughly(p, dtype):
    for random, rows, queries in tables(5, [150], [48, 131], dtype):
        finer = queries * (1 + 2.0**-25 * random.normal(size=queries.shape))  # float32 cannot hold these
        for points in (queries, finer):
            distances = every_distance(rows, points, Minkowski(p))
            check_queries(random, index_of("row scan", rows, Minkowski(p)), points, distances, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_cosine_scales_its_rows_as_it_reads_them(dtype):
    were_scaled = []
    for random, rows, queries in tables(6, [1100], [61], dtype):
        rows[::97] = 0
        distances = unfiltered_distances(build_index(rows.astype(float), "cosine", "kd_tree"), queries)
        index = build_index(rows, "cosine")
        were_scaled.append(isinstance(index._norm_index._own_points(), Scaled))
        check_queries(random, index, queries[:3], distances[:3], 1)
        check_queries(random, index.prepare(), queries, distances, 2)
    assert sum(were_scaled) > len(SHAPES) / 2


DEFERRED = [(np.array, "euclidean"), (np.array, "canberra"), (sparse.csr_array, "cosine")]


@pytest.mark.parametrize(("form", "metric"), DEFERRED)
def test_queries_that_come_singly_pay_for_an_index_and_see_no_change(form, metric):
    random = np.random.default_rng(0)
    rows = form(random.normal(size=(6000, 12)) * (random.random((6000, 12)) < 0.3))
    index, right = build_index(rows, metric), build_index(rows, metric).prepare().nearest(rows[:400], 5)
    first = index.current
    index.nearest(rows[:1], 5)
    assert index.current is first
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda at: index.nearest(rows[at : at + 1], 5), range(400)))
    assert index.current is not first
    assert_array_equal(np.concatenate(found, axis=1), right)


@pytest.mark.parametrize(
    ("metric", "width"), [*itertools.product(["euclidean", "cosine"], [2, 60]), ("jaccard", 9)]
)
def test_no_queries_have_no_answers(metric, width):
    rows = np.random.default_rng(0).random((1200, width))
    for index in (build_index(rows, metric), build_index(rows, metric).prepare()):
        assert index.nearest(rows[:0], 70)[1].shape == (0, 70)
        assert index.nearest_with_ties(rows[:0], 3).starts.tolist() == [0]
        assert index.within(rows[:0], 1).starts.tolist() == [0]
        assert index.count_within(rows[:0], 1).shape == (0,)


@pytest.mark.parametrize("kind", ["row scan", "coarse grid"])
@pytest.mark.parametrize("shape", ["normal", "lattice", "far groups", "huge"])
def test_threads_that_share_out_the_rows_find_the_same(kind, shape, monkeypatch):
    monkeypatch.setattr(row_major, "_PART_BYTES", 64)
    monkeypatch.setattr(buckets, "_BUCKET_ROWS", 4)
    random = np.random.default_rng(0)
    for count in (40, 400):
        both = awkward_rows(random, shape, (count + 5, 140), np.float64)
        both[:12] = both[count - 1]
        index, queries = index_of(kind, both[:count], Minkowski()), both[-9:]
        assert index._ready_for(len(queries), 5, 3)._parts == 3
        distances = unfiltered_distances(index_of("plain scan", both[:count], Minkowski()), queries)
        for _ in range(3):
            check_queries(random, index, queries, distances, 3)


def test_a_sparse_row_that_is_nearly_a_copy_leaves_the_others_merged():
    table = sparse.csr_array(np.eye(20, 50)[np.arange(2000) % 20] + np.eye(50)[30])
    table.data[0] = np.nextafter(1, 2)
    table.data[-2:] = 0  # an empty row but for its stored zeros
    distinct, copies = merge_any_copies(sparse.vstack([table, sparse.csr_array((1, 50))], "csr"))
    assert distinct.tolist() == [*range(21), 1999, 2000]
    assert copies.counts[distinct].tolist() == [1, *[100] * 18, 99, 99, 1, 1]
