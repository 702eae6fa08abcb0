"""Small inputs on which other libraries go wrong, on every index."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import InputError
from nearkin.search import Minkowski
from tests.search.awkward import KINDS, index_of


@pytest.fixture(params=KINDS)
def build(request):
    return lambda rows, p=2, **options: index_of(request.param, rows, Minkowski(p), **options)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def column(*values, dtype=np.float64):
    return np.array(values, dtype)[:, None]


def assert_nearest(index, query, distances, rows):
    found = index.nearest(query, len(rows))
    assert (found[0][0].tolist(), found[1][0].tolist()) == (distances, rows)


@pytest.mark.parametrize("more_columns", [0, 15])
def test_timestamps(build, more_columns):
    rows, query = (
        1.7e9 + np.pad(part, [(0, 0), (0, more_columns)]) for part in (column(0, 3, 7, 12), column(8))
    )
    assert_nearest(build(rows), query, [1, 4], [2, 3])


def test_a_huge_constant_column_changes_nothing(build, random):
    rows = random.normal(size=(600, 20))
    widened = np.column_stack([rows, np.full(600, 1e9)])
    assert_array_equal(build(widened).nearest(widened[:50], 5), build(rows).nearest(rows[:50], 5))


def test_a_row_is_at_exactly_zero_from_itself(build, random):
    rows = random.normal(1000, 10, (300, 30))
    index = build(rows)
    distances, found = index.nearest(rows, 1)
    assert not distances.any()
    assert found.ravel().tolist() == index.within(rows, 0).rows.tolist() == list(range(300))


@pytest.mark.parametrize("batch", [1, 1000])
def test_the_batch_does_not_matter(build, batch):
    rows = np.full((3, 128), 3000.0)
    rows[:, 0] += [9, 2, 0]
    distances, found = build(rows).nearest(np.full((batch, 128), 3000.0), 3)
    assert (distances.tolist(), found.tolist()) == ([[0, 2, 9]] * batch, [[2, 1, 0]] * batch)


@pytest.mark.parametrize(("factor", "dtype"), [(1e-200, "f8"), (1e200, "f8"), (1e20, "f4"), (1.9e307, "f8")])
def test_squares_that_overflow_or_vanish(build, factor, dtype):
    rows = (column(9, 4, 1) * factor).astype(dtype)
    assert_nearest(build(rows), [[0]], [float(rows[2, 0]), float(rows[1, 0])], [2, 1])


def test_a_distance_beyond_float64_is_infinite_and_last(build):
    assert_nearest(build(column(1.7e308, 0, -1.7e308)), [[-1.7e308]], [0, 1.7e308, np.inf], [2, 1, 0])


def test_a_high_power(build):
    assert_nearest(build(column(9e4, 4e4, 1e4), p=100), [[0]], [1e4, 4e4], [2, 1])


def test_whole_numbers_that_tie_under_any_power(build):
    distances, rows = build([[0, 9, 0], [8, 6, 1], [9, 0, 0.0]], p=3).nearest([[0, 0, 0]], 3)
    assert rows.tolist() == [[0, 1, 2]]
    assert len(set(distances[0])) == 1
    assert_allclose(distances, 9)


def test_integers_that_float64_would_merge_are_refused(build):
    with pytest.raises(InputError, match=r"integer 1700000000000000090.*offset"):
        build(17 * 10**17 + column(90, 40, 10, dtype=np.int64))
    with pytest.raises(InputError, match="queries hold the integer"):
        build(column(1)).nearest([[2**53 + 1]], 1)
    assert_nearest(build(column(2**60, 2**61, dtype=np.int64)), [[2**60]], [0, 2.0**60], [0, 1])


def test_a_grid_of_ties_has_one_answer(build, random):
    rows = random.integers(4, size=(400, 3)).astype(float)
    order = np.argsort(((rows[:, None] - rows) ** 2).sum(axis=2), axis=1, kind="stable")
    for leaf_size, threads, k in [(1, 1, 5), (7, 3, 6), (500, 2, 6)]:
        assert_array_equal(build(rows, leaf_size=leaf_size).nearest(rows, k, threads)[1], order[:, :k])


def test_identical_rows_come_in_order(build):
    index = build(np.ones((100, 4)))
    assert_nearest(index, np.ones((1, 4)), [0, 0, 0], [0, 1, 2])
    assert index.nearest(None, 2)[1][[0, 1, 99]].tolist() == [[1, 2], [0, 2], [0, 1]]


@pytest.mark.parametrize("kind", ["kd", "ball", "coarse grid"])
def test_identical_rows_are_no_more_work_than_distinct_ones(kind, random):
    queries = random.normal(size=(50, 3))
    same, distinct = (
        index_of(kind, rows, Minkowski())
        for rows in (np.ones((200_000, 3)), random.normal(size=(200_000, 3)))
    )
    assert np.all(same.work(queries, 10) <= distinct.work(queries, 10))
    assert same.count_within(np.ones((20_000, 3)), 0).tolist() == [200_000] * 20_000


def test_a_returned_distance_is_a_radius_that_includes_its_row(build, random):
    index, queries = build(random.normal(size=(500, 6))), random.normal(size=(200, 6))
    distances, rows = index.nearest(queries, 7)
    assert_array_equal(index.within(queries, distances[:, -1]).rows, rows.ravel())


def test_the_caller_may_change_the_rows_afterwards(build, random):
    rows, queries = random.normal(size=(2, 100, 4))
    index = build(rows)
    before = index.nearest(queries, 3)
    rows[:] = 0
    assert_array_equal(index.nearest(queries, 3), before)


def read_only(rows):
    rows.flags.writeable = False
    return rows


FORMS = {
    "read-only": read_only,
    "Fortran": np.asfortranarray,
    "strided": lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda rows: np.frombuffer(b"." + rows.tobytes(), offset=1).reshape(rows.shape),
    "list": np.ndarray.tolist,
    **{
        name: lambda rows, name=name: rows.astype(name)
        for name in (">f8", ">f4", ">i2", "f2", "u1", "?", "i8", "O")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_array_gives_the_float64_answer(build, form, random):
    rows, queries = random.integers(2, size=(2, 90, 9)).astype(float)
    expected = build(rows).nearest(queries, 5)
    assert_array_equal(build(FORMS[form](rows)).nearest(FORMS[form](queries), 5), expected)
