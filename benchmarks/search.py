"""Build plus query beside the peers: the headline table, the sweep of other shapes, and troubled rows."""

import math
import statistics
from concurrent.futures.process import BrokenProcessPool

import numpy as np

from benchmarks import cases
from benchmarks.engines import OURS, PEERS
from benchmarks.harness import in_own_process, print_header, print_row, timed

CHECKED_QUERIES = 25
AUTO = "nearkin auto"


def measure(engine, case, too_long):
    """The best of three in seconds, or why there is no figure."""
    search = (OURS | PEERS)[engine]
    try:
        rows, queries = case.data()
        few = queries[: max(64, len(queries) // 100)]
        if search(case, rows, few[:16]) is None:  # this also imports and compiles
            return "not offered"
    except (ImportError, FileNotFoundError):
        return "not installed"
    least, some = (timed(lambda part=part: search(case, rows, part))[0] for part in (few[:16], few))
    if some > 2 * least and (some - least) * len(queries) / len(few) > too_long:
        return "too slow"
    seconds, result = timed(lambda: search(case, rows, queries))
    if seconds < too_long:
        again, result = timed(lambda: search(case, rows, queries), repeats=2 if seconds > 0.1 else 6)
        seconds = min(seconds, again)
    if engine in OURS:
        check(case, rows, queries, *result)
    return seconds


def check(case, rows, queries, distances, found):
    """A sample of answers against the definition."""
    for query in np.random.default_rng(1).choice(len(queries), CHECKED_QUERIES):
        true = np.linalg.norm(rows - queries[query].astype(np.float64), case.p, axis=1)
        nearest = np.sort(true[true <= case.radius]) if case.radius else np.sort(true)[: case.k]
        np.testing.assert_allclose(distances[query], nearest, rtol=1e-12)
        np.testing.assert_allclose(true[found[query]], nearest, rtol=1e-12)
        assert len(set(found[query])) == len(nearest)


def race(case, engines, patience):
    """An engine is dropped if a trial shows it several times slower than the best so far."""
    results = {}
    for engine in engines:
        try:
            results[engine] = in_own_process(measure, engine, case, max(patience, 4 * best(results)[1]))
        except BrokenProcessPool:
            if engine in OURS:
                raise
            results[engine] = "crashed"
    return results


def best(results):
    finished = [(engine, time) for engine, time in results.items() if isinstance(time, float)]
    return min(finished, key=lambda pair: pair[1], default=("none", math.inf))


def headline():
    """Returns each case's times, for the chart."""
    print_header("Search", "nearkin", *PEERS, "x scikit-learn", "x fastest peer")
    table, leads = {}, []
    for case in cases.HEADLINE:
        ours = in_own_process(measure, AUTO, case, math.inf)
        if isinstance(ours, str):
            print_row(case, f"the data is {ours}")
            continue
        peers = race(case, PEERS, patience=10)
        leads.append(best(peers)[1] / ours)
        print_row(case, ours, *peers.values(), peers["scikit-learn"] / ours, leads[-1])
        table[case] = {"nearkin": ours, **peers}
    print(
        f"\nTimes in seconds. Geometric mean over the fastest peer: {statistics.geometric_mean(leads):.2g}x"
    )
    return table


def sweep():
    print_header("Search", "nearkin, s", "Fastest peer", "x that peer", "Our best index", "auto / best")
    for case in cases.SWEEP:
        ours = race(case, OURS, patience=0)
        auto = ours.pop(AUTO)
        likely_winner = "pykdtree" if case.width < 10 else "intelex brute"  # first, to drop slow ones sooner
        order = sorted(PEERS, key=lambda name: name != likely_winner)
        (peer, theirs), (index, forced) = best(race(case, order, patience=0)), best(ours)
        print_row(case, auto, peer, theirs / auto, index.split()[-1], auto / forced)


def troubled():
    print_header("Search", "nearkin, s", "x the untroubled time")
    for plain, case in cases.TROUBLED:
        usual, seconds = (in_own_process(measure, AUTO, one, math.inf) for one in (plain, case))
        print_row(case, seconds, seconds / usual)
