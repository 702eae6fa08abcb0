import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import AutoKNNClassifier, AutoKNNRegressor
from nearkin.evaluation import Split, evaluate, folds, held_out


def test_scores_are_those_of_a_pipeline_that_scales_inside_each_fold(monkeypatch):
    monkeypatch.setattr(held_out, "_ROWS_A_STEP", 50)
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    splits, done = folds(y.to_numpy(), stratify=False, seed=0), []
    result = evaluate(
        {"knn": AutoKNNRegressor(5, scale="zscore")}, X, y.to_numpy(), "regression", splits, done.append
    )

    pipeline = make_pipeline(StandardScaler(), KNeighborsRegressor())
    expected = cross_val_predict(pipeline, X, y, cv=[(split.train, split.test) for split in splits])
    np.testing.assert_allclose(result.predictions["knn"], expected)
    scores = result.scores["knn"]
    assert scores.mae == pytest.approx(np.abs(y - expected).mean())
    assert scores.rmse == pytest.approx(np.sqrt(((y - expected) ** 2).mean()))
    assert scores.r2 == pytest.approx(1 - scores.rmse**2 / y.var(ddof=0))
    assert sum(done) == len(y)


def test_the_confusion_matrix_has_true_classes_first():
    X, y = load_wine(return_X_y=True, as_frame=True)
    splits = folds(y.to_numpy(), stratify=True, seed=0)
    result = evaluate({"knn": AutoKNNClassifier(5, scale="none")}, X, y.to_numpy(), "classification", splits)
    expected, scores = metrics.confusion_matrix(y, result.predictions["knn"]), result.scores["knn"]
    assert [
        [scores.confusion[true].get(guess, 0) for guess in range(3)] for true in range(3)
    ] == expected.tolist()
    assert scores.errors == len(y) - expected.trace()


def test_the_baseline_knows_only_the_training_rows():
    table, split = pd.DataFrame({"x": range(7)}), Split(np.arange(3), np.arange(3, 7))
    target = np.array([1.5, 1.5, 6, 6, 6, 6, 6])
    result = evaluate({}, table, target, "regression", [split])
    assert (result.scores["baseline"].mae, result.scores["baseline"].r2) == (3, None)
    assert (
        evaluate({}, table, target, "classification", [split]).predictions["baseline"].tolist() == [1.5] * 4
    )


def test_warns_of_a_class_that_no_training_row_has():
    target, split = np.array(["a", "a", "b", "a"]), Split(np.arange(2), np.arange(2, 4))
    (warning,) = evaluate({}, pd.DataFrame({"x": range(4)}), target, "classification", [split]).warnings
    assert "1 tested row" in warning and '"b"' in warning
