"""A generated table of homes, with every kind of column, and rents that depend on a few."""

import numpy as np
import polars as pl

DISTRICTS = {"North": 0, "South": 200, "East": 500, "West": 520}


def homes(rows, seed=0):
    random = np.random.default_rng(seed)
    area, district = random.integers(30, 150, rows), random.choice(list(DISTRICTS), rows)
    worth = 10 * area + np.array([DISTRICTS[name] for name in district])
    return pl.DataFrame(
        {
            "id": [f"home-{seed}-{row}" for row in range(rows)],
            "area": area,
            "district": district,
            "floor": pl.Series(
                np.where(random.random(rows) < 0.1, np.nan, random.integers(9, size=rows))
            ).fill_nan(None),
            "lift": random.random(rows) < 0.5,
            "listed": np.datetime64("2024-01-01") + random.integers(365, size=rows),
            "rent": (worth * np.exp(random.normal(scale=0.05, size=rows))).round(),
        }
    )


def features_and_rent(rows, seed=0):
    table = homes(rows, seed)
    return table.drop("rent"), table["rent"]
