"""In one or two columns a bound is often nearly met, so a margin that is too small loses rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin.search import Minkowski
from tests.search.awkward import KINDS, index_of

# Around the scales at which squares turn subnormal, vanish and overflow.
SCALES = [1, *np.geomspace(1e-164, 1e-152, 13), *np.geomspace(1e152, 1e156, 5)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("width", [1, 2])
def test_a_row_at_exactly_the_radius_is_found(kind, width):
    random = np.random.default_rng(width)
    for scale in SCALES:
        rows = random.normal(size=(300, width)) * scale
        queries = random.normal(size=(400, width)) * random.choice([1, 3, 100], (400, 1)) * scale
        distances, order = index_of("plain scan", rows, Minkowski()).nearest(queries, len(rows))
        index, radii = index_of(kind, rows, Minkowski()), distances[:, 20]
        assert_array_equal(index.count_within(queries, radii), (distances <= radii[:, None]).sum(axis=1))
        assert_array_equal(index.nearest(queries, 2)[1], order[:, :2])
