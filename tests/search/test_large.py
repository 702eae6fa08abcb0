"""What shows only on larger tables: the choice of index, parallel builds, sorted queries, work and memory."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks import shapes
from nearkin.search import Minkowski, build_index
from nearkin.search.norms import trials
from nearkin.search.norms.scans.grid_scan import GridScan
from nearkin.search.norms.scans.plain import PlainScan
from nearkin.search.norms.trees.kd import KDTreeIndex
from tests.search.awkward import index_of


def rows_and_queries(shape, count, width, queries=700):
    both = shape(np.random.default_rng(0), count + queries, width)
    return both[:count], both[count:]


@pytest.mark.parametrize(
    ("shape", "count", "width", "chosen"),
    [
        (shapes.normal, 60, 13, PlainScan),
        (shapes.map_points, 600_000, 2, KDTreeIndex),
        (shapes.sheet, 60_000, 20, KDTreeIndex),
        (shapes.normal, 60_000, 20, GridScan),
        (shapes.heavy_tailed, 40_000, 24, GridScan),
        (shapes.half_identical, 60_000, 20, GridScan),
    ],
)
def test_the_choice_follows_the_shape_and_changes_no_answer(shape, count, width, chosen):
    rows, queries = rows_and_queries(shape, count, width)
    index, plain = build_index(rows, n_jobs=3), index_of("plain scan", rows, Minkowski())
    distances, found = index.nearest(queries, 10, n_jobs=3)
    assert type(getattr(index, "current", index)) is chosen
    assert_array_equal((distances, found), plain.nearest(queries, 10))
    assert_array_equal(index.nearest(queries[:1], 10), (distances[:1], found[:1]))
    for ours, right in zip(
        *(one.within(queries[:550], distances[:550, 0]).flat for one in (index, plain)), strict=True
    ):
        assert_array_equal(ours, right)


@pytest.mark.parametrize(("count", "width"), [(2000, 13), (300, 128)])
def test_small_tables_share_the_price_of_loading_the_grid(count, width, monkeypatch):
    monkeypatch.setattr(trials, "_UNPAID_LOADING", {})
    rows, queries = rows_and_queries(shapes.normal, count, width, 4000)
    expected, chosen = index_of("plain scan", rows, Minkowski()).nearest(queries, 3), []
    for _ in range(12):
        index = build_index(rows)
        assert_array_equal(index.nearest(queries, 3), expected)
        chosen.append(type(index.current))
    assert chosen[0] is not GridScan
    assert chosen[-1] is GridScan
    index = build_index(rows)
    index.nearest(queries[:10], 3)
    assert type(index.current) is chosen[0]


def sorted_on_a_line(random, count, width):
    return np.linspace(0, 30, count)[:, None] + shapes.normal(random, count, width)


@pytest.mark.parametrize("shape", [shapes.one_wild_row, shapes.far_clusters, shapes.skewed, sorted_on_a_line])
def test_trouble_does_not_switch_the_grid_off(shape):
    rows, queries = rows_and_queries(shape, 40_000, 24, 50)
    _, decided = build_index(rows, algorithm="brute").prepare().current.work(queries, 10)
    assert decided < len(rows) / 50


@pytest.mark.parametrize("scale", [3, 1000])
def test_queries_far_from_the_rows_are_still_filtered(scale):
    rows, queries = rows_and_queries(shapes.normal, 40_000, 24, 50)
    _, decided = build_index(rows, algorithm="brute").prepare().current.work(queries * scale, 10)
    assert decided < len(rows) / 50


@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree"])
@pytest.mark.parametrize("shape", [shapes.uniform, shapes.one_wild_row, shapes.half_identical])
def test_trees_prune(algorithm, shape):
    rows, queries = rows_and_queries(shape, 100_000, 3, 50)
    assert build_index(rows, algorithm=algorithm).work(queries, 10) < len(rows) / 25


def traced(work):
    """The result, the bytes still held, and the peak."""
    work()  # compiles
    tracemalloc.start()
    try:
        return work(), *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree"])
@pytest.mark.parametrize(("dtype", "width"), [("f8", 1), ("f8", 40), ("f4", 40), ("u1", 40)])
def test_an_index_is_little_larger_than_its_rows(algorithm, dtype, width):
    rows = (np.random.default_rng(0).random((30_000, width)) * 255).astype(dtype)
    _, held, _ = traced(lambda: build_index(rows, algorithm=algorithm).prepare())
    assert rows.nbytes < held < rows.nbytes + 2.2 * rows.size + 16 * len(rows)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_cosine_index_holds_its_rows_once(dtype):
    rows = np.random.default_rng(0).normal(size=(30_000, 128)).astype(dtype)
    _, held, peak = traced(lambda: build_index(rows, "cosine").prepare())
    assert rows.nbytes < held <= peak < 1.5 * rows.nbytes


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_a_search_holds_its_output_and_a_small_block(algorithm):
    rows, queries = rows_and_queries(shapes.uniform, 30_000, 4, 30_000)
    index = build_index(rows, algorithm=algorithm)
    for search in (
        lambda: index.nearest(queries, 5, n_jobs=2),
        lambda: index.within(queries, 0.05, n_jobs=2),
    ):
        _, output, peak = traced(search)
        assert peak < output + 2**23


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_late_queries_that_tie_with_every_row_come_in_small_blocks(algorithm):
    rows, queries = rows_and_queries(shapes.uniform, 5000, 2, 3000)
    queries[-1000:] += 9  # beyond the caps, every row is equally far
    index = build_index(rows, Minkowski(caps=[1, 1]), algorithm)

    def counts():
        return [np.diff(block.starts) for block in index.nearest_with_ties_in_blocks(queries, 3, 50_000, 2)]

    found, _, peak = traced(counts)
    assert np.concatenate(found).tolist() == [3] * 2000 + [5000] * 1000
    assert max(map(sum, found)) <= 50_000
    assert peak < 2**23  # all the matches would take 80 MB


def test_blocks_with_few_ties_search_each_query_once(monkeypatch):
    rows, queries = rows_and_queries(shapes.uniform, 5000, 2, 3000)
    queries[-1] += 9
    index, searched = build_index(rows, Minkowski(caps=[1, 1])), []
    search = index._search
    monkeypatch.setattr(index, "_search", lambda *call: searched.append(len(call[0])) or search(*call))
    assert sum(len(block.rows) for block in index.nearest_with_ties_in_blocks(queries, 3, 10**4)) == 13_997
    assert sum(searched) <= len(queries) + 2


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree"])
def test_pickle(algorithm):
    rows, queries = rows_and_queries(shapes.half_identical, 3000, 3)
    index = build_index(rows, Minkowski(2, [1, 0.5, 3], [np.inf, 1, 1]), algorithm)
    copy = pickle.loads(pickle.dumps(index))
    assert type(copy) is type(index)
    assert_array_equal(copy.nearest(queries, 4), index.nearest(queries, 4))


def test_progress_adds_up():
    rows, queries = rows_and_queries(shapes.normal, 3000, 3, 9000)
    done = []
    build_index(rows).nearest(queries, 3, progress=done.append)
    assert len(done) > 1
    assert sum(done) == 9000
