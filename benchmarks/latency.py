"""Small jobs, where overhead is everything: one query, a whole short script, `--help` and Ctrl-C."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from importlib import import_module
from operator import attrgetter

import numpy as np

from benchmarks.harness import in_own_process, print_header, print_row, timed

SCRIPT = """
import numpy as np
from {}.neighbors import KNeighborsClassifier
rows = np.random.default_rng(0).normal(size=(2000, 13))
KNeighborsClassifier().fit(rows, rows[:, 0] > 0).predict(rows[:200])
"""


def one_query(package, name):
    """Seconds for one query of k=10 among 10,000 x 3."""
    rows, kind = np.random.default_rng(0).random((10_000, 3)), attrgetter(name)(import_module(package))
    query = rows[:1] + 0.01
    if name.endswith("Tree"):
        method, arguments = kind(rows).query, (query, 10)
    else:
        method, arguments = kind(10).fit(rows, rows[:, 0] > 0.5).predict, (query,)
    return min(timeit.repeat(lambda: method(*arguments), number=300, repeat=15)) / 300


def whole_process(*arguments, cache=None, repeats=5):
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    command = [sys.executable, *arguments]
    return timed(
        lambda: subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL), repeats
    )[0]


def interrupted(algorithm):
    """Seconds from Ctrl-C until a long search has raised, and the CPU seconds used in the next second."""
    from nearkin.neighbors import NearestNeighbors

    rows = np.random.default_rng(0).normal(size=(500_000, 64))
    model = NearestNeighbors(algorithm=algorithm).fit(rows)
    model.kneighbors(rows[:1])
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(2, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.perf_counter()
    try:
        model.kneighbors(rows)
    except KeyboardInterrupt:
        delay, used = time.perf_counter() - start - 2, time.process_time()
        time.sleep(1)
        return delay, time.process_time() - used
    raise AssertionError("the search ended before it could be interrupted")


def main():
    print_header("Job", "nearkin, ms", "Peer", "Peer, ms", "nearkin / peer")

    def compare(job, ours, peer, theirs):
        print_row(job, 1000 * ours, peer, 1000 * theirs, ours / theirs)

    for job, name, package, peer in [
        ("`KDTree.query`, one query", "KDTree", "scipy.spatial", "cKDTree"),
        ("`predict`, one query", "KNeighborsClassifier", "sklearn.neighbors", "KNeighborsClassifier"),
    ]:
        ours = in_own_process(one_query, "nearkin.neighbors", name)
        compare(job, ours, f"{package}.{peer}", in_own_process(one_query, package, peer))

    theirs = whole_process("-c", SCRIPT.format("sklearn"))
    with tempfile.TemporaryDirectory() as cache:
        for job, repeats in [("Short script, very first run", 1), ("Short script", 5)]:
            ours = whole_process("-c", SCRIPT.format("nearkin"), cache=cache, repeats=repeats)
            compare(job, ours, "the same on scikit-learn", theirs)
    importing = "import sklearn.neighbors"
    compare(
        "`nearkin --help`",
        whole_process("-m", "nearkin", "--help"),
        importing,
        whole_process("-c", importing),
    )

    print_header("Ctrl-C in a long search", "Raised after, s", "CPU seconds in the next second")
    for algorithm in ("brute", "kd_tree", "ball_tree"):
        print_row(algorithm, *in_own_process(interrupted, algorithm))
