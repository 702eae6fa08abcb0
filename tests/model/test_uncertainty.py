import numpy as np
import pytest

from nearkin import AutoKNNClassifier, AutoKNNRegressor, InputError
from nearkin.model.intervals import measure_misses
from nearkin.model.probabilities import calibrate


@pytest.mark.parametrize("scale", ["learned", "zscore"])
def test_intervals_cover_and_widen_where_neighbours_disagree(scale):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    noisy = X[:, 0] > 0.5
    y = X[:, 1] + rng.normal(size=4000) * np.where(noisy, 1, 0.1) + 3 * noisy
    model = AutoKNNRegressor(scale=scale).fit(X[:1000], y[:1000])
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X[1000:], coverage).T
        assert np.mean((low <= y[1000:]) & (y[1000:] <= high)) == pytest.approx(coverage, abs=0.04)
        assert (high - low)[noisy[1000:]].mean() > 2 * (high - low)[~noisy[1000:]].mean()


def test_the_reach_is_the_conformal_quantile_and_stops_at_zero():
    misses = measure_misses(np.arange(1.0, 20), np.zeros(19), target=np.ones(1))
    assert misses.intervals(np.array([100.0, 5]), np.zeros(2), 0.9).tolist() == [[82, 118], [0, 23]]


def test_too_few_rows_for_the_coverage_is_said_so():
    model = AutoKNNRegressor().fit(np.arange(9.0)[:, None], np.arange(9) ** 2)
    assert np.isfinite(model.predict_interval([[3]], 0.9)).all()
    with pytest.warns(UserWarning, match="Too few rows for a 95% interval: it takes 19"):
        assert model.predict_interval([[3]], 0.95).tolist() == [[-np.inf, np.inf]]
    for coverage in (0, 1, 90, np.nan, "0.9"):
        with pytest.raises(InputError, match="between 0 and 1"):
            model.predict_interval([[3]], coverage)


@pytest.mark.parametrize("scale", ["learned", "zscore"])
def test_three_of_three_neighbours_give_a_probability_that_holds_up(scale):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    y = (X[:, 0] > 0.5) ^ (rng.random(4000) < 0.2)
    model = AutoKNNClassifier(3, scale=scale, weights="uniform").fit(X[:1000], y[:1000])
    sure = model.predict_proba(X[1000:]).max(axis=1)
    unanimous = sure > sure.max() - 1e-9
    right = model.predict(X[1000:]) == y[1000:]
    assert sure.max() == pytest.approx(right[unanimous].mean(), abs=0.05)


def test_certainty_grows_with_the_run_of_successes():
    def sure(rows):
        truth = np.arange(rows) % 2
        return calibrate(np.eye(2)[truth], truth).probabilities(np.eye(2))[0, 0]

    assert sure(4) < 0.9 < sure(40) < 0.99 < sure(400) < 1
