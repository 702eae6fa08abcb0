"""Seeded data of many shapes. Each maker returns `count` rows; queries are drawn with the rows."""

import numpy as np


def uniform(random, count, width):
    return random.random((count, width))


def normal(random, count, width):
    return random.normal(size=(count, width))


def skewed(random, count, width):
    return random.lognormal(size=(count, width))


def heavy_tailed(random, count, width):
    return random.standard_t(2, size=(count, width))


def mixed_scales(random, count, width):
    return normal(random, count, width) * np.geomspace(1, 1e-3, width)


def whole_numbers(random, count, width):
    return random.integers(0, 4, (count, width)).astype(np.float64)


def clusters(random, count, width, groups=200, apart=5.0):
    centres = apart * normal(random, groups, width)
    return centres[random.integers(groups, size=count)] + normal(random, count, width)


def far_clusters(random, count, width):
    return clusters(random, count, width, groups=4, apart=300.0)


def sheet(random, count, width, dimensions=3):
    """A curved sheet of few dimensions, turned at random in many columns."""
    return np.sin(uniform(random, count, dimensions) @ normal(random, dimensions, width) * 2)


def map_points(random, count, width):
    """Latitude and longitude: towns of very different sizes and spreads."""
    towns = random.uniform([35, -10], [60, 30], (500, 2))
    town = np.minimum(random.zipf(1.3, count), len(towns)) - 1
    return towns[town] + normal(random, count, width) * random.lognormal(-3, 1, (len(towns), 1))[town]


def one_wild_row(random, count, width, base=normal):
    rows = base(random, count, width)
    rows[count // 3] = 1e12
    return rows


def half_identical(random, count, width, base=normal):
    rows = base(random, count, width)
    rows[random.random(count) < 0.5] = rows[0]
    return rows
