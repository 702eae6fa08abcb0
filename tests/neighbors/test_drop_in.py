"""In scikit-learn's place: its estimator checks, its other estimators, and its answers where nothing ties."""

import math
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn.neighbors as theirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.cluster import DBSCAN
from sklearn.ensemble import BaggingClassifier
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import DistanceMetric
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import nearkin.neighbors as ours
from nearkin.neighbors import predictors

random = np.random.default_rng(0)
ROWS, QUERIES = random.normal(size=(200, 4)), random.normal(size=(30, 4))
LABELS = np.digitize(ROWS[:, :2] + random.normal(size=(200, 2)), [-1, 1])
ESTIMATORS = [name for name in ours.__all__ if hasattr(vars(ours).get(name), "fit")]
PARAMETERS = {
    "seuclidean": {"V": ROWS.var(axis=0) * [1, 2, 3, 4]},
    "mahalanobis": {"VI": np.linalg.inv(np.cov(ROWS[:9].T))},
    "minkowski": {"w": np.array([1, 0, 2, 0.5])},
}


def both(make):
    return make(ours), make(theirs)


@parametrize_with_checks(
    [
        *(getattr(ours, name)() for name in ESTIMATORS),
        ours.LocalOutlierFactor(novelty=True),
        ours.KNeighborsClassifier(metric="cosine"),
        ours.KNeighborsRegressor(metric="precomputed"),
    ]
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_plain_fit_loads_no_other_search():
    script = (
        "import sys, nearkin.neighbors as n; n.KNeighborsRegressor(1).fit([[0], [1]], [0, 1]).predict([[2]]);"
        "others = {'sklearn.neighbors', 'nearkin.search.general', 'nearkin.search.metrics.formula'};"
        "sys.exit(not others.isdisjoint(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_every_metric_name_is_known():
    for algorithm, names in theirs.VALID_METRICS.items():
        assert set(names) <= set(ours.VALID_METRICS[algorithm])
    assert ours.VALID_METRICS_SPARSE["brute"] <= set(theirs.VALID_METRICS_SPARSE["brute"])


@pytest.mark.parametrize("metric", sorted(set(theirs.VALID_METRICS["brute"]) - {"precomputed"}))
def test_distances_are_those_of_scikit_learn(metric):
    rows = np.vstack([ROWS, QUERIES])
    if metric == "haversine":
        rows = np.sin(rows[:, :2])
    elif metric == "nan_euclidean":
        rows[::3, 1] = rows[::4, 2] = np.nan
    elif metric in ("hamming", "jaccard", "dice", "yule") or metric.startswith(("ro", "ru", "sokal")):
        rows = np.random.default_rng(0).random((230, 300)) < 0.4
    options = {"metric": metric, "metric_params": PARAMETERS.get(metric), "algorithm": "brute"}
    found = both(lambda module: module.NearestNeighbors(**options).fit(rows[:200]).kneighbors(rows[200:])[0])
    assert_allclose(*found, atol=1e-12)


@pytest.mark.parametrize(("name", "parameters"), [("manhattan", {}), ("minkowski", {"p": 3})])
def test_distance_metric_objects(name, parameters):
    metric = DistanceMetric.get_metric(name, **parameters)
    assert_allclose(*both(lambda module: module.BallTree(ROWS, metric=metric).query(QUERIES, 3)))


def test_a_metric_with_no_power_ignores_p():
    assert ours.KDTree([[3, 4]], metric="euclidean", p=1).query([[0, 0]])[0].item() == 5


def test_weighted_hamming():
    model = ours.NearestNeighbors(metric="hamming", metric_params={"w": [3, 1]}).fit([[0, 1], [1, 0]])
    assert model.kneighbors([[0, 0]], 2)[0].tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize("metric", ours.BallTree.valid_metrics)
def test_two_point_correlation_agrees_with_each_radius_alone(metric):
    random = np.random.default_rng(0)
    rows = random.integers(0, 9, (900, 2 if metric == "haversine" else 3)) / 8  # many of them repeat
    given = {
        "seuclidean": {"V": [1, 2, 3]},
        "mahalanobis": {"V": np.eye(3) + 1},
        "pyfunc": {"func": math.dist},
    }
    tree = ours.BallTree(rows, metric=metric, **given.get(metric, {}))
    radii = np.append(random.choice(tree.query(rows[:3], 900)[0].ravel(), 20), [0, math.inf])
    for queries in (rows[:40], rows[:1]):
        expected = [tree.query_radius(queries, radius, count_only=True).sum() for radius in radii]
        assert tree.two_point_correlation(queries, radii).tolist() == expected


def test_two_point_correlation_counts_a_functions_negative_distances():
    tree = ours.BallTree([[0.0], [3.0]], metric=lambda a, b: abs(a - b)[0] - 1.5)
    assert tree.two_point_correlation([[0.0]], np.arange(40) / 4).tolist() == [1] * 6 + [2] * 34


def test_two_point_correlation():
    assert_array_equal(*both(lambda module: module.KDTree(ROWS).two_point_correlation(QUERIES, [0.5, 1, 2])))


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: 1 / (1 + distances)])
@pytest.mark.parametrize("kind", ["KNeighbors", "RadiusNeighbors"])
@pytest.mark.parametrize("queries", [QUERIES, None])
def test_several_outputs_in_small_blocks(weights, kind, queries, monkeypatch):
    monkeypatch.setattr(predictors, "_BLOCK_CELLS", 100)
    model, peer = both(
        lambda module: getattr(module, f"{kind}Classifier")(3, weights=weights).fit(ROWS, LABELS)
    )
    assert_array_equal(model.predict(queries), peer.predict(queries))
    assert_allclose(model.predict_proba(queries), peer.predict_proba(queries))
    model, peer = both(lambda module: getattr(module, f"{kind}Regressor")(3, weights=weights).fit(ROWS, ROWS))
    assert_allclose(model.predict(queries), peer.predict(queries))


@pytest.mark.parametrize("contamination", ["auto", 0.2])
def test_local_outlier_factor(contamination):
    model, peer = both(
        lambda module: module.LocalOutlierFactor(contamination=contamination, novelty=True).fit(ROWS)
    )
    assert_allclose(model.negative_outlier_factor_, peer.negative_outlier_factor_)
    assert_allclose(model.decision_function(QUERIES), peer.decision_function(QUERIES), atol=1e-9)
    assert_array_equal(model.predict(QUERIES), peer.predict(QUERIES))


@pytest.mark.parametrize("include_self", [False, True, "auto"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("name", ["kneighbors_graph", "radius_neighbors_graph"])
def test_graphs(name, mode, include_self):
    graph, right = both(lambda module: getattr(module, name)(ROWS, 2, mode=mode, include_self=include_self))
    assert (type(graph), graph.nnz) == (type(right), right.nnz)
    assert_allclose(graph.toarray(), right.toarray())
    fitted = ours.NearestNeighbors().fit(pd.DataFrame(ROWS, columns=list("abcd")))
    assert (getattr(ours, name)(fitted, 2, mode=mode, include_self=include_self) != graph).nnz == 0


def test_sort_graph_by_row_values():
    graph = sparse.csr_array([[3.0, 1, 2], [0, 0, 0], [0, 5, 4]])
    assert ours.sort_graph_by_row_values(graph, warn_when_not_sorted=False) is graph
    assert (graph.data.tolist(), graph.indices.tolist()) == ([1, 2, 3, 4, 5], [1, 2, 0, 2, 1])
    graph.sort_indices()
    assert graph.data.tolist() == [3, 1, 2, 5, 4]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_and_dense_rows_mix(metric):
    forms = (np.array, sparse.csr_matrix)
    found = [
        ours.NearestNeighbors(metric=metric).fit(a(ROWS)).kneighbors(b(QUERIES)) for a in forms for b in forms
    ]
    assert_array_equal(found[1:], found[:-1])


def test_in_a_grid_search_and_in_bagging():
    def scores(module):
        pipeline = make_pipeline(StandardScaler(), module.KNeighborsClassifier())
        grid = {"kneighborsclassifier__n_neighbors": [1, 7], "kneighborsclassifier__metric": ["l2", "cosine"]}
        bagging = BaggingClassifier(module.KNeighborsClassifier(), random_state=0).fit(ROWS, LABELS[:, 0])
        searched = GridSearchCV(pipeline, grid).fit(ROWS, LABELS[:, 0]).cv_results_["mean_test_score"]
        return np.append(searched, bagging.predict_proba(QUERIES))

    assert_allclose(*both(scores))


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
def test_as_the_graph_step():
    def results(module):
        graph = module.KNeighborsTransformer(n_neighbors=16).fit_transform(ROWS)
        near = module.RadiusNeighborsTransformer(radius=0.9).fit_transform(ROWS)
        tsne = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=250, random_state=0, n_jobs=1)
        isomap = Isomap(n_neighbors=16, metric="precomputed")
        clusters = DBSCAN(0.9, metric="precomputed").fit_predict(near)
        return np.column_stack([clusters, isomap.fit_transform(graph), tsne.fit_transform(graph)])

    assert_allclose(*both(results), atol=1e-6)


@pytest.mark.parametrize(
    ("metric", "form"),
    [
        ("euclidean", np.array),
        ("mahalanobis", np.array),
        ("canberra", np.array),
        ("cosine", sparse.csr_array),
    ],
)
def test_memory_mapping(metric, form, tmp_path):
    model = ours.KNeighborsRegressor(metric=metric, metric_params=PARAMETERS.get(metric)).fit(
        form(ROWS), LABELS
    )
    joblib.dump((model, form(QUERIES)), tmp_path / "model")
    loaded, queries = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_array_equal(loaded.predict(queries), model.predict(QUERIES))


def test_in_worker_processes_on_mapped_rows():
    model = ours.KNeighborsClassifier().fit(ROWS, LABELS)
    found = joblib.Parallel(2, max_nbytes=0)(joblib.delayed(model.predict)(part) for part in (QUERIES, ROWS))
    assert_array_equal(np.vstack(found), model.predict(np.vstack([QUERIES, ROWS])))


def test_a_tree_accepts_sample_weights():
    assert_allclose(*both(lambda module: module.KDTree(ROWS, sample_weight=ROWS[:, 0] ** 2).query(QUERIES)))


def test_feature_names():
    frame = pd.DataFrame(ROWS, columns=list("abcd"))
    model = ours.NearestNeighbors().fit(frame)
    assert model.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="same order"):
        model.kneighbors(frame[list("dcba")])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ours.NearestNeighbors(n_neighbors=0), "n_neighbors is 0"),
        (ours.NearestNeighbors(radius=-1), "radius is -1"),
        (ours.NearestNeighbors(p=0), "p is 0"),
        (ours.NearestNeighbors(metric="cosine", algorithm="kd_tree"), "not valid for kd_tree"),
        (ours.NearestNeighbors(metric="cosine", algorithm="quick"), "algorithm is 'quick'"),
        (ours.NearestNeighbors(metric="cosine", metric_params={"w": 1}), "no parameter 'w'"),
        (ours.NearestNeighbors(metric_params={"w": [1, 2]}), "2 weights, but the rows have 4"),
        (ours.NearestNeighbors(metric="mahalanobis"), "needs the covariance"),
        (ours.NearestNeighbors(metric="mahalanobis", metric_params={"V": np.ones((4, 4))}), "no inverse"),
        (ours.NearestNeighbors(metric="haversine"), "4 columns"),
        (ours.KNeighborsTransformer(mode="near"), "Unsupported mode"),
        (ours.LocalOutlierFactor(contamination=0.7), "contamination is 0.7"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(ROWS)


def test_weights_that_are_misspelt_after_the_fit_are_refused():
    model = ours.KNeighborsRegressor().fit(ROWS, ROWS[:, 0]).set_params(weights="distances")
    with pytest.raises(ValueError, match="weights is 'distances'"):
        model.predict(ROWS)
