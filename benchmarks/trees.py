"""How fast a tree fits and predicts, beside scikit-learn's: `python -m benchmarks.trees`.

Each measurement has a process of its own. The exit status is 1 if a target is missed.
"""

import argparse
import sys

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import (
    free_the_peers,
    in_own_process,
    machine,
    peak_megabytes,
    print_header,
    print_row,
    timed,
)
from nearkin import TreeClassifier

MODELS = {
    "scikit-learn, depth 10": lambda: DecisionTreeClassifier(
        criterion="entropy", max_depth=10, random_state=0
    ),
    "nearkin, depth 10": lambda: TreeClassifier(max_depth=10, prune=False),
    "nearkin, depth 10, one thread": lambda: TreeClassifier(max_depth=10, prune=False, n_jobs=1),
    "nearkin, pruned (default)": TreeClassifier,
}
ROWS = 1_000_000
LEAST_SPEEDUP = 4
MOST_GROWTH = 1.5  # in the memory of one row, from a quarter of the rows to all


def make_table(rows, seed):
    """Twenty normal columns. Six of them decide the class, with noise."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 20))
    signal = x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + 0.5 * (x[:, 4] - x[:, 5])
    return x, (signal + 0.5 * rng.standard_normal(rows) > 0).astype(int)


def measure(name, rows):
    MODELS[name]().fit(*make_table(500, 0)).score(*make_table(500, 1))  # loads the compiled kernels
    table, target = make_table(rows, 0)
    before = peak_megabytes()
    fit, model = timed(lambda: MODELS[name]().fit(table, target))
    megabytes = peak_megabytes() - before
    predict, predicted = timed(lambda: model.predict(table), repeats=5)
    return {
        "fit, s": fit,
        "predict, s": predict,
        "added MB": round(megabytes),
        "leaves": int(model.get_n_leaves()),
        "training accuracy": f"{np.mean(predicted == target):.2%}",
        "on new rows": f"{model.score(*make_table(100_000, 1)):.2%}",
    }


def compare(rows):
    found = {}
    for name in MODELS:
        found[name] = in_own_process(measure, name, rows)
        if len(found) == 1:
            print_header(f"{rows:,} x 20", *found[name])
        print_row(name, *found[name].values())
    theirs, ours, *_ = found.values()
    quarter = in_own_process(measure, "nearkin, depth 10", rows // 4)
    fit, predict = (theirs[step] / ours[step] for step in ("fit, s", "predict, s"))
    growth = ours["added MB"] / (4 * max(1, quarter["added MB"]))
    print(f"\nAt depth 10, nearkin fits {fit:.1f}x and predicts {predict:.1f}x as fast as scikit-learn.")
    print(f"A row takes {growth:.2f}x the memory that it takes in a table a quarter as long.")
    same = ours["training accuracy"] == theirs["training accuracy"]
    return same and fit >= LEAST_SPEEDUP and predict >= 1 and growth <= MOST_GROWTH


def main(rows=ROWS):
    met = compare(rows)
    aims = f"{LEAST_SPEEDUP}x at the same training accuracy, no slower to predict, linear memory"
    print(f"The aims ({aims}) are {'met' if met else 'missed'}.")
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    free_the_peers()
    print(machine())
    sys.exit(0 if main(parser.parse_args().rows) else 1)
