"""Each engine in its best form, from the caller's arrays to the returned ones, on all cores.

An engine returns None for a search that it does not offer.
"""

import os
from functools import partial

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def _ask(model, case, queries):
    return model.radius_neighbors(queries, case.radius) if case.radius else model.kneighbors(queries, case.k)


def nearkin(case, rows, queries, algorithm="auto"):
    from nearkin.neighbors import NearestNeighbors

    return _ask(NearestNeighbors(p=case.p, algorithm=algorithm).fit(rows), case, queries)


def scikit_learn(case, rows, queries, algorithm="auto"):
    from sklearn.neighbors import NearestNeighbors

    return _ask(NearestNeighbors(p=case.p, algorithm=algorithm, n_jobs=-1).fit(rows), case, queries)


def intelex(case, rows, queries, algorithm):
    from sklearnex.neighbors import NearestNeighbors

    if case.radius or (case.p != 2 and algorithm == "kd_tree"):
        return None  # it hands these to scikit-learn
    return _ask(NearestNeighbors(p=case.p, algorithm=algorithm, n_jobs=-1).fit(rows), case, queries)


def faiss(case, rows, queries):
    import faiss

    named = {2: faiss.METRIC_L2, 1: faiss.METRIC_L1, np.inf: faiss.METRIC_Linf}
    index = faiss.IndexFlat(case.width, named.get(case.p, faiss.METRIC_Lp))
    index.metric_arg = case.p
    index.add(np.asarray(rows, np.float32))
    queries = np.asarray(queries, np.float32)
    return index.range_search(queries, case.radius**2) if case.radius else index.search(queries, case.k)


def ckdtree(case, rows, queries):
    from scipy.spatial import cKDTree

    tree = cKDTree(rows, balanced_tree=False, compact_nodes=False)
    if case.radius:
        return tree.query_ball_point(queries, case.radius, p=case.p, workers=-1, return_sorted=False)
    return tree.query(queries, case.k, p=case.p, workers=-1)


def pykdtree(case, rows, queries):
    from pykdtree.kdtree import KDTree

    return None if case.radius or case.p != 2 or case.width > 127 else KDTree(rows).query(queries, case.k)


def napf(case, rows, queries):
    from napf import KDT

    if case.p not in (1, 2):
        return None
    tree = KDT(rows, metric=int(case.p), nthread=CORES)
    if case.radius:
        return tree.radius_search(queries, case.radius**case.p, False, CORES)
    return tree.knn_search(queries, case.k, CORES)


OURS = {
    f"nearkin {name}": partial(nearkin, algorithm=name) for name in ("auto", "brute", "kd_tree", "ball_tree")
}
PEERS = {
    "scikit-learn": scikit_learn,
    "intelex brute": partial(intelex, algorithm="brute"),
    "pykdtree": pykdtree,
    "intelex kd_tree": partial(intelex, algorithm="kd_tree"),
    "napf": napf,
    "cKDTree": ckdtree,
    "faiss": faiss,
    "scikit-learn brute": partial(scikit_learn, algorithm="brute"),
}
