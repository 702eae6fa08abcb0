"""On data with no ties, every answer is scikit-learn's."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.neighbors as theirs
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import PredefinedSplit, cross_val_score

import nearkin.neighbors as ours

random = np.random.default_rng(0)
ROWS, QUERIES = random.normal(size=(500, 5)), random.normal(size=(60, 5))
LABELS = np.array(["b", "a", "c"])[random.integers(3, size=500)]
METRICS = [
    {},
    {"p": 1},
    {"p": 3},
    {"metric": "chebyshev"},
    {"metric": "cityblock"},
    {"metric_params": {"w": np.array([1, 0, 2, 0.5, 9])}},
]


@pytest.mark.parametrize(
    "name",
    [name for name in ours.__all__ if "neighbor" in name.lower() or name.endswith(("Factor", "values"))],
)
def test_signatures(name):
    def parameters(module):
        listed = inspect.signature(getattr(module, name)).parameters.values()
        return [(one.name, one.kind, one.default) for one in listed]

    assert parameters(ours) == parameters(theirs)


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree", "ball_tree"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("queries", [QUERIES, None])
def test_nearest_neighbors(algorithm, metric, queries):
    model, peer = ours.NearestNeighbors(algorithm=algorithm, **metric), theirs.NearestNeighbors(**metric)
    assert_allclose(model.fit(ROWS).kneighbors(queries, 7), peer.fit(ROWS).kneighbors(queries, 7))
    assert_array_equal(model.kneighbors(queries, return_distance=False), peer.kneighbors(queries)[1])
    expected = peer.radius_neighbors(queries, 1.3, sort_results=True)
    for found, right in zip(model.radius_neighbors(queries, 1.3), expected, strict=True):
        assert [len(run) for run in found] == [len(run) for run in right]
        assert_allclose(np.concatenate(found), np.concatenate(right))
    assert model.effective_metric_ == peer.effective_metric_


@pytest.mark.parametrize("name", ["KDTree", "BallTree"])
@pytest.mark.parametrize("options", [{}, {"leaf_size": 2, "p": 1}, {"metric": "infinity"}])
def test_trees(name, options):
    tree, peer = (getattr(module, name)(ROWS, **options) for module in (ours, theirs))
    assert_allclose(tree.query(QUERIES, k=4), peer.query(QUERIES, k=4))
    radii = np.linspace(0, 2, len(QUERIES))
    assert_array_equal(*(one.query_radius(QUERIES, radii, count_only=True) for one in (tree, peer)))
    results = (
        one.query_radius(QUERIES, radii, return_distance=True, sort_results=True) for one in (tree, peer)
    )
    for found, right in zip(*results, strict=True):
        assert_allclose(np.concatenate(found), np.concatenate(right))
    assert_array_equal(tree.data, ROWS)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
def test_predictions(weights):
    queries = np.vstack([QUERIES, ROWS[:5] + 0])  # some at distance 0
    model, peer = (
        module.KNeighborsClassifier(4, weights=weights).fit(ROWS, LABELS) for module in (ours, theirs)
    )
    assert_array_equal(model.predict(queries), peer.predict(queries))
    assert_allclose(model.predict_proba(queries), peer.predict_proba(queries))
    for targets in (ROWS[:, 0] ** 2, ROWS[:, :2], np.arange(500)):
        pair = (module.KNeighborsRegressor(weights=weights).fit(ROWS, targets) for module in (ours, theirs))
        assert_allclose(*(one.predict(queries) for one in pair))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("k", [3, 9, 200])
def test_a_prediction_is_the_same_in_any_batch(k, weights):
    regressor = ours.KNeighborsRegressor(k, weights=weights).fit(ROWS, ROWS[:, :2] ** 3)
    classifier = ours.KNeighborsClassifier(k, weights=weights).fit(ROWS, LABELS)
    for predict in (regressor.predict, classifier.predict_proba):
        assert_array_equal(predict(QUERIES), [predict(query[None])[0] for query in QUERIES])


def test_distance_weights_on_tiny_distances():
    model = ours.KNeighborsRegressor(2, weights="distance").fit([[1e-310], [3e-310]], [0, 4])
    assert model.predict([[0]]) == pytest.approx(1)


def test_targets_are_copied():
    targets = np.arange(500.0)
    model = ours.KNeighborsRegressor(1).fit(ROWS, targets)
    targets[:] = 0
    assert model.predict(ROWS[7:8]) == 7


def test_boston_scores_as_in_scikit_learn(reference_data):
    table = pd.read_csv(reference_data / "tables" / "boston.csv.gz")
    X, y, folds = table.drop(columns=["target", "fold"]), table["target"], PredefinedSplit(table["fold"])
    assert_allclose(
        *(cross_val_score(module.KNeighborsRegressor(5), X, y, cv=folds) for module in (ours, theirs))
    )


@pytest.mark.parametrize(
    "frame", [pd.DataFrame, pl.DataFrame, lambda table: list(zip(*table.values(), strict=True))]
)
def test_huge_integers_beside_floats_are_not_merged_silently(frame):
    with pytest.raises(ValueError, match="integer 1700000000000000090"):
        ours.NearestNeighbors().fit(frame({"price": [0.5, 1.5], "time": [17 * 10**17 + 90, 17 * 10**17]}))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.fit(np.where(ROWS > 2, np.nan, ROWS), LABELS), "NaN"),
        (lambda model: model.fit(ROWS, LABELS[1:]), "inconsistent numbers of samples"),
        (lambda model: model.fit(ROWS, LABELS).predict(QUERIES[:, 1:]), "4 features.*expecting 5"),
        (lambda model: model.fit(ROWS, LABELS).predict(QUERIES[0]), "Reshape your data"),
        (lambda model: model.fit(ROWS[:3], LABELS[:3]).predict(QUERIES), "only 3 rows"),
        (lambda model: model.set_params(weights="near").fit(ROWS, LABELS), "weights"),
        (lambda model: model.set_params(metric="nearness").fit(ROWS, LABELS), "metric"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(ours.KNeighborsClassifier())


def test_not_fitted():
    with pytest.raises(NotFittedError):
        ours.NearestNeighbors().kneighbors(QUERIES)
