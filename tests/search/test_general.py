"""Beyond norms on dense rows: distances are those of the definition, and no filter loses a row."""

import math
import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin import InputError
from nearkin.search import Minkowski, build_index, general
from nearkin.search.general import embedded, inverted
from tests.search.awkward import SHAPES, awkward_rows
from tests.search.checks import check_queries, unfiltered_distances
from tests.search.definitions import METRICS, exactly

ALGORITHMS = ["auto", "brute", "kd_tree", "ball_tree"]


def tables(seed, dtype=np.float64):
    """Rows and queries of every awkward shape. Some queries are rows."""
    for number, shape in enumerate(SHAPES):
        random = np.random.default_rng([seed, number])
        count, width = random.choice([9, 70, 400]), random.choice([1, 2, 3, 9, 21])
        both = awkward_rows(random, shape, (count + 20, width), dtype)
        print(shape, both.shape)  # shown if the test fails
        yield random, both[:count], both[-25:]


def check_index(random, rows, queries, metric, algorithm=None):
    index = build_index(rows, metric, algorithm or random.choice(ALGORITHMS), int(random.choice([1, 4, 50])))
    distances = unfiltered_distances(index, queries)
    check_queries(random, index, queries, distances, int(random.choice([1, 3])))
    if index.size <= 70:
        check_queries(random, index, None, unfiltered_distances(index, rows), 1)
    return distances


@pytest.mark.parametrize(("name", "dtype"), [*((name, "float64") for name in METRICS), ("cosine", "float32")])
def test_formulas_on_awkward_data(name, dtype):
    for random, rows, queries in tables(list(METRICS).index(name), np.dtype(dtype).type):
        metric, definition = METRICS[name](random, rows.shape[1])
        if name == "mahalanobis":
            rows, queries = rows.clip(-1e299, 1e299), queries.clip(-1e299, 1e299)
        found = check_index(random, rows, queries, metric)[:6, -7:]
        right = exactly(definition, rows[-7:], queries[:6])
        if name == "correlation":  # centring turns a row by a few units in the last place
            assert_allclose(np.sqrt(found), np.sqrt(np.abs(right)), rtol=1e-12, atol=1e-14)
        else:
            assert_allclose(found, right, rtol=1e-12, atol=1e-180 if name == "cosine" else 1e-315)


@pytest.mark.parametrize("name", ["manhattan", "euclidean", "cosine"])
def test_sparse_rows_give_the_dense_answer_bit_for_bit(name, monkeypatch):
    monkeypatch.setattr(inverted.SparseScan, "price", lambda *_: 1.0)  # so that only `prepare` inverts
    monkeypatch.setattr(inverted, "_inverted_price", lambda *_: 0.0)
    metric = {"manhattan": Minkowski(1), "euclidean": Minkowski(2), "cosine": general.Cosine()}[name]
    for random, rows, queries in tables(len(name)):
        share = random.choice([0.05, 0.4, 1])
        rows, queries = (table * (random.random(table.shape) < share) for table in (rows, queries))
        asked = sparse.coo_matrix(queries) if random.random() < 0.7 else queries
        found = check_index(random, sparse.csc_array(rows), asked, metric)
        check_queries(random, build_index(sparse.csc_array(rows), metric).prepare(), asked, found, 1)
        assert_array_equal(found, unfiltered_distances(build_index(rows, metric, "kd_tree"), queries))


@pytest.mark.parametrize("least", [0, 1e-30])
def test_many_sparse_rows_with_copies_and_near_copies(least, monkeypatch):
    """The rows outnumber those that are decided best first. A tiny value is lost in a sum of the others."""
    monkeypatch.setattr(inverted, "_inverted_price", lambda *_: 0.0)
    random = np.random.default_rng(0)
    rows = random.normal(size=(9000, 12)) * (random.random((9000, 12)) < 0.3)
    rows[::9, :-1], rows[::9, -1] = rows[0, :-1] + 1, least * random.integers(3, size=1000)
    distances = unfiltered_distances(build_index(rows, algorithm="kd_tree"), rows[:20])
    check_queries(random, build_index(sparse.csr_array(rows)).prepare(), rows[:20], distances, 1)


@pytest.mark.parametrize("metric", [general.Cosine(), general.Correlation()])
def test_true_ties_between_angles_are_ties(metric):
    counts = np.random.default_rng(0).integers(0, 4, (60, 5)) * np.arange(1.0, 61)[:, None]
    definition = METRICS[type(metric).__name__.lower()](None, 5)[1]
    found = unfiltered_distances(build_index(counts, metric), counts[:12])
    for ours, right in zip(found, exactly(definition, counts, counts[:12]).round(13), strict=True):
        assert_array_equal(ours[:, None] == ours, right[:, None] == right)


def test_weights_keep_true_ties():
    index = build_index([[0, 1, 1], [1, 0, 0], [0, 1, 1]], general.Powers(2, np.array([2.0, 1, 1])))
    distances, rows = index.nearest([[0, 0, 0]], 3)
    assert distances.tolist() == [[math.sqrt(2)] * 3]
    assert rows.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("spread", [1e-200, 1e-15, 1e-9, 1e-3, 10])
@pytest.mark.parametrize("centre", [(0, 0), (0.8, math.pi), (math.pi / 2, 1), (-0.3, -math.tau)])
def test_haversine_filter(centre, spread):
    random = np.random.default_rng(0)
    points = centre + spread * random.normal(size=(330, 2))
    points[:, 0] = points[:, 0].clip(-math.pi / 2, math.pi / 2)
    points[::9] = points[::9] * [-1, 1] + [0, math.pi]  # antipodes
    points[:, 1] = points[:, 1].clip(-math.tau, math.tau)
    check_index(random, points[:300], points[-40:], general.Haversine(), "auto")


@pytest.mark.parametrize("angle", [1e-200, 1e-9, 1, 2.5, math.pi - 1e-9, math.pi])
def test_haversine_is_accurate_at_every_angle(angle):
    on_equator, on_meridian = ([0, 0], [0, angle]), ([-angle / 2, 6], [angle / 2, 6])
    for row, query in (on_equator, on_meridian):
        assert_allclose(build_index([row], general.Haversine()).nearest([query], 1)[0], angle, rtol=1e-15)


def test_haversine_all_over_the_globe():
    points = np.random.default_rng(0).uniform([-math.pi / 2, -math.tau], [math.pi / 2, math.tau], (301, 2))
    latitudes, longitudes = points.T
    level = np.cos(latitudes)
    units = np.column_stack([level * np.cos(longitudes), level * np.sin(longitudes), np.sin(latitudes)])
    angles = np.arctan2(np.linalg.norm(np.cross(units[:, None], units), axis=2), units @ units.T)
    assert_allclose(unfiltered_distances(build_index(points, "haversine"), points), angles, 0, 4e-15)


def test_a_singular_mahalanobis_matrix():
    for random, rows, queries in tables(3):
        root = random.normal(size=(max(1, rows.shape[1] // 2), rows.shape[1]))
        check_index(
            random, rows.clip(-1e290, 1e290), queries.clip(-1e290, 1e290), general.Mahalanobis(root.T @ root)
        )


def test_a_negative_squared_distance_is_refused():
    index = build_index([[0.0, 0], [0, 5]], general.Mahalanobis(np.diag([1.0, -1])))
    with pytest.raises(InputError, match="positive semi-definite"):
        index.nearest([[0, 0]], 1)


def test_many_candidates_are_taken_in_groups(monkeypatch):
    monkeypatch.setattr(embedded, "_MOST_CANDIDATES", 50)
    for random, rows, queries in tables(1):
        check_index(random, rows, queries, general.Cosine(), "auto")


def test_counting_under_a_wide_radius_takes_little_memory():
    rows = np.random.default_rng(0).normal(size=(3000, 3))
    index = build_index(rows, general.Cosine())
    index.count_within(rows[:9], 2)
    tracemalloc.start()
    counts = index.count_within(rows, 2, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (counts == 3000).all()
    assert peak < 25e6


def manhattan(a, b):
    return np.abs(a - b).sum()


@pytest.mark.parametrize("algorithm", ["auto", "ball_tree"])
def test_a_function(algorithm):
    random = np.random.default_rng(0)
    rows = random.integers(0, 5, (70, 3)) / 10
    found = check_index(random, rows, rows[:9] + 0.05, manhattan, algorithm)
    assert_array_equal(found, [[manhattan(query, row) for row in rows] for query in rows[:9] + 0.05])


def test_a_function_may_be_negative():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    found = build_index(rows, lambda a, b: -(a @ b)).nearest(rows, 4)[1]
    assert_array_equal(found, np.argsort(-rows @ rows.T)[:, :4])


def test_a_ball_tree_spares_calls():
    rows, calls = np.random.default_rng(0).random((2000, 2)), []
    index = build_index(rows, lambda a, b: calls.append(1) or manhattan(a, b), "ball_tree")
    calls.clear()
    index.nearest(rows[:20], 3)
    assert len(calls) < 20 * 100


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_given_distances(form):
    random = np.random.default_rng(0)
    distances = random.integers(1, 9, (60, 60)) / 4
    index = build_index(form(distances), general.PRECOMPUTED)
    check_queries(random, index, form(distances[:9] + 1), distances[:9] + 1, 2)
    check_queries(random, index, None, distances, 2)


def test_a_graph_with_too_few_edges_is_refused():
    graph = sparse.csr_array([[1.0, 2], [3, 0]])
    index = build_index(graph, "precomputed")
    for search in (index.nearest, index.nearest_with_ties):
        with pytest.raises(InputError, match="some samples have only 1"):
            search(graph, 2)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_identical_rows_are_measured_once(form):
    calls = []
    index = build_index(form(np.tile([[1.0, 0], [0, 2]], (500, 1))), lambda a, b: calls.append(1) or 1.0)
    assert index.nearest(form([[1.0, 1]]), 3)[1].tolist() == [[0, 1, 2]]
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("form", "metric"),
    [
        (np.array, general.Correlation()),
        (np.array, general.Canberra()),
        (np.array, manhattan),
        (np.array, general.PRECOMPUTED),
        (sparse.csr_array, general.Cosine()),
    ],
)
def test_an_index_owns_its_rows_and_pickles(form, metric):
    values = np.random.default_rng(0).random((12, 12))
    rows = form(values)
    index = build_index(rows, metric)
    expected = index.nearest(None, 3)
    rows *= np.arange(12)
    assert_array_equal(index.nearest(None, 3), expected)
    assert_array_equal(pickle.loads(pickle.dumps(index)).nearest(None, 3), expected)


@pytest.mark.parametrize(
    ("rows", "metric", "message"),
    [
        (sparse.csr_array([[0, 1], [0, np.nan]]), Minkowski(), "NaN, first in row 1, column 1"),
        (sparse.csr_array([[2**60 + 1]]), Minkowski(), "float64 cannot tell"),
        (sparse.csr_array([[1]]), Minkowski(3), "not valid for sparse input"),
        ([[1, np.inf]], general.Cosine(), "infinity"),
        ([[1, np.inf]], general.SharedColumns(), "infinity"),
        ([[1e305]], general.Mahalanobis(np.eye(1)), "Rescale"),
        ([[0, 1]], general.PRECOMPUTED, "square"),
        ([[-1]], general.PRECOMPUTED, "Negative"),
        ([[1]], lambda a, b: math.nan, "returned nan"),
        (np.empty((0, 2)), general.Cosine(), "shape"),
    ],
)
def test_bad_input(rows, metric, message):
    with pytest.raises(InputError, match=message):
        build_index(rows, metric).nearest(rows, 1)
