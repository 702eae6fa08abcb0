"""The same calls on `nearkin.neighbors` and `sklearn.neighbors`, each with its fit.

`python -m benchmarks.estimators 0.1` runs them on a tenth of the rows.
"""

import sys
import time
from importlib import import_module

import numpy as np
from scipy import sparse

from benchmarks import shapes
from benchmarks.cases import short
from benchmarks.harness import free_the_peers, in_own_process, print_header, print_row, timed

WARM_UP_ROWS = 20_000  # enough to compile the indexes of large tables
LONG_SECONDS = 3  # a longer run is not repeated


def towns(random, count, width):
    return np.radians(shapes.map_points(random, count, width))


def documents(random, count, width, length=100):
    """TF-IDF of texts whose words follow Zipf's law."""
    from sklearn.feature_extraction.text import TfidfTransformer

    odds = 1 / np.arange(10, width + 10)
    words = random.choice(width, count * length, p=odds / odds.sum())
    counts = sparse.csr_matrix(
        (np.ones(len(words)), (np.arange(count).repeat(length), words)), (count, width)
    )
    return TfidfTransformer().fit_transform(counts)


def predict(module, rows, queries, **options):
    labels = np.digitize(rows[:, :3].sum(axis=1), [-1, 1])
    return module.KNeighborsClassifier(**options).fit(rows, labels).predict(queries)


def outlier_factors(module, rows, queries, **options):
    return module.LocalOutlierFactor(**options).fit(rows).negative_outlier_factor_


def graph(module, rows, queries, **options):
    return module.kneighbors_graph(rows, 10, mode="distance", **options).data


def nearest(module, rows, queries, **options):
    return module.NearestNeighbors(n_neighbors=10, **options).fit(rows).kneighbors(queries)[0]


# The call, its metric, the shape of the data, and the numbers of rows, columns and queries.
JOBS = {
    "`KNeighborsClassifier.predict`": (predict, "minkowski", shapes.normal, 100_000, 16, 20_000),
    "`LocalOutlierFactor`": (outlier_factors, "minkowski", shapes.normal, 100_000, 16, 0),
    "`kneighbors_graph`": (graph, "minkowski", shapes.normal, 100_000, 16, 0),
    "Cosine": (nearest, "cosine", shapes.normal, 100_000, 128, 5000),
    "Haversine": (nearest, "haversine", towns, 1_000_000, 2, 20_000),
    "Cosine on sparse TF-IDF": (nearest, "cosine", documents, 100_000, 50_000, 2000),
}


def measure(package, job, share, n_jobs):
    """Seconds on the clock and of CPU, and the answer."""
    call, metric, shape, count, width, queries = JOBS[job]
    count, module = int(count * share), import_module(f"{package}.neighbors")
    both = shape(np.random.default_rng(0), count + int(queries * share), width)

    def run(rows, queries):
        start = time.process_time()
        answer = call(module, rows, queries, metric=metric, n_jobs=n_jobs)
        return time.process_time() - start, answer

    rows, queries = both[:count], both[count:]
    run(rows[:WARM_UP_ROWS], queries[:600])
    runs = [timed(lambda: run(rows, queries))]
    while len(runs) < 3 and runs[-1][0] < LONG_SECONDS:
        runs.append(timed(lambda: run(rows, queries)))
    seconds, (used, answer) = min(runs, key=lambda one: one[0])
    return seconds, used, answer


def main(share=1.0):
    print_header("Job", "Data", "nearkin, s", "scikit-learn, s", "x scikit-learn", "x in CPU time")
    for job, (*_, count, width, queries) in JOBS.items():
        seconds, used, answer = in_own_process(measure, "nearkin", job, share, None)
        peers = [in_own_process(measure, "sklearn", job, share, n_jobs) for n_jobs in (None, -1)]
        theirs, their_use, their_answer = min(peers, key=lambda one: one[0])
        np.testing.assert_allclose(answer, their_answer, rtol=1e-7, atol=1e-12)
        data = f"{short(int(count * share))} x {short(width)}"
        data += f", {short(int(queries * share))} queries" if queries else ""
        print_row(job, data, seconds, theirs, theirs / seconds, their_use / used)
    print("\nscikit-learn has the quicker of `n_jobs=None` and `-1`. Its answers and ours agree.")


if __name__ == "__main__":
    free_the_peers()
    main(*map(float, sys.argv[1:]))
