import numpy as np

from nearkin.errors import InputError
from nearkin.native.threads import thread_count
from nearkin.search.arrays import as_rows, frozen, refuse_wild_values
from nearkin.search.ball import Ball
from nearkin.search.copies import merge_copies
from nearkin.search.index import largest_value
from nearkin.search.kd import KD
from nearkin.search.metrics import Minkowski
from nearkin.search.scan import Scan

ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")


def build_index(rows, metric=Minkowski(), algorithm="auto", leaf_size=None, n_jobs=None):
    source, threads = frozen(as_rows(rows, "rows")), thread_count(n_jobs)
    refuse_wild_values(source, "rows", largest_value(metric.norm(source.shape[1])), threads)
    kind = {"brute": Scan, "kd_tree": KD, "ball_tree": Ball, "auto": KD if source.shape[1] < 8 else Scan}[
        algorithm
    ]
    return kind(source, merge_copies(source), metric, leaf_size or 32, threads)
