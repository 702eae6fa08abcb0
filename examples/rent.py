"""A rent from comparable homes: the answer, its interval, and the homes that gave it.

python examples/rent.py [DATA]

The last column is the rent. The first home is priced from the others. The built-in homes are made up.
"""

import sys

import numpy as np
import polars as pl

import nearkin

if len(sys.argv) > 1:
    homes = nearkin.read_table(sys.argv[1])
else:
    random = np.random.default_rng(0)
    per_square_metre = {"Harbour": 19, "Old Town": 16, "Hillside": 12}
    district = random.choice(list(per_square_metre), 300)
    area, built = random.integers(30, 130, 300), random.integers(1950, 2021, 300)
    rent = (
        area * [per_square_metre[name] for name in district] + 2 * (built - 1950) + random.normal(0, 50, 300)
    )
    homes = pl.DataFrame({"district": district, "area": area, "built": built, "rent": rent.round(-1)})

features, rents = homes[:, :-1], homes[:, -1]
model = nearkin.AutoKNNRegressor().fit(features[1:], rents[1:])
print(model.explain(features[:1])[0])
print(f"\nIts real rent is {rents[0]:,.0f}.")
