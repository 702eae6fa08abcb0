"""Where a bound is nearly met, as it often is in one or two columns, too small a margin loses rows."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from nearkin.search import Minkowski
from tests.search.awkward import KINDS, SHAPES, index_of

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


WIDE = {
    **SHAPES,
    "two values": lambda random, shape, huge: random.integers(2, size=shape) * 1.0,
    "one direction": lambda random, shape, huge: random.normal(size=(shape[0], 1)) * np.ones(shape),
    "a few long rows": lambda random, shape, huge: (
        random.choice([-1, 1], shape) * random.choice([1, 30], (shape[0], 1), p=[0.97, 0.03])
    ),
    "long rows alike": lambda random, shape, huge: (
        random.normal(size=shape) + random.choice([0, -30, 30], (shape[0], 1), p=[0.98, 0.01, 0.01])
    ),
}


@pytest.mark.parametrize("kind", ["coarse grid", "fine grid"])
@pytest.mark.parametrize("p", [1, 2])
def test_no_run_of_a_wide_row_loses_it(kind, p):
    """Tiles are given up early, and sums of 16 bits overflow, at radii from the least to the greatest."""
    random = np.random.default_rng(p)
    for name, shape in WIDE.items():
        both = shape(random, (560, random.choice([64, 65, 131, 200, 333])), 1e37)
        rows = both[:500]
        queries = np.vstack(
            [both[440:], both[np.argsort(-abs(rows[:, 0]))[:10]] * random.uniform(-3, 3, (10, 1))]
        )
        distances, order = index_of("plain scan", rows, Minkowski(p)).nearest(queries, len(rows))
        index = index_of(kind, rows, Minkowski(p))
        for rank in (0, 3, 100, 499):
            radii = distances[:, rank]
            counts = (distances <= radii[:, None]).sum(axis=1)
            assert_array_equal(index.count_within(queries, radii), counts, err_msg=name)
        assert_array_equal(index.nearest(queries, 2)[1], order[:, :2], err_msg=name)


@pytest.mark.parametrize("kind", ["kd", "row scan"])
@pytest.mark.parametrize("p", [1.0001, 1.7, 3])
def test_rough_powers_drop_no_row_at_the_radius(kind, p):
    """In a row of equal gaps, the errors of all the terms lie the same way."""
    random = np.random.default_rng(0)
    for width in range(4, 40):
        rows = random.lognormal(0, 3, (60, 1)) * random.choice([1, 1, 1, 0, 0.3], (60, width)) ** (width % 2)
        queries = np.zeros((len(rows), width))
        radii = index_of("plain scan", rows, Minkowski(p)).nearest(queries[:1], len(rows))[0][0]
        counts = (radii <= radii[:, None]).sum(axis=1)
        assert_array_equal(index_of(kind, rows, Minkowski(p)).count_within(queries, radii), counts)


def test_rows_too_long_for_their_starts_are_found():
    """A few long rows miss the sample that sets the grid's step, and their halves pass 16 bits."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 128))
    rows[:8] += np.repeat([[-30], [30]], 4, axis=0)
    queries = rows[:8] * random.uniform(0.3, 1.5, (10, 1, 1))
    queries = queries.reshape(-1, 128)
    radii = index_of("plain scan", rows, Minkowski()).nearest(queries, 2)[0][:, -1]
    assert (index_of("coarse grid", rows, Minkowski()).count_within(queries, radii) == 2).all()
