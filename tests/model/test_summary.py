from statistics import mean, pstdev

import numpy as np
import pytest

from nearkin.model.summary import summarise


@pytest.mark.parametrize(("factor", "offset"), [(1, 0), (1e-200, 0), (1e300, 0), (1, 1.7e9)])
def test_is_accurate_and_the_same_in_any_order(factor, offset):
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=500) * factor + offset
    summary = summarise(np.append(values, np.nan))
    assert summary.mean == pytest.approx(mean(values.tolist()), rel=1e-12, abs=0)
    assert summary.deviation == pytest.approx(pstdev(values.tolist()), rel=1e-9, abs=0)
    assert all(summarise(rng.permutation(values)) == summary for _ in range(10))


def test_equal_numbers_have_no_spread():
    assert summarise(np.full(7, 0.1)).deviation == 0
