"""Builds a norm's index, and for "auto" chooses which. The choice changes the time, never the answer.

It rests on work counted in small trials, as the number of columns says little: 50 may lie on a sheet of 3.
Work is priced in nanoseconds, fitted on a processor with 512-bit vectors; only the ratios matter.
"""

from functools import partial

import numpy as np

from nearkin.native.target import VECTOR_BITS
from nearkin.native.threads import thread_count
from nearkin.search.arrays import spread_sample
from nearkin.search.copies import NO_COPIES
from nearkin.search.deferred import DeferredIndex
from nearkin.search.index import Index
from nearkin.search.metrics.minkowski import Norm
from nearkin.search.norms.base import NARROW, NormIndex, Source
from nearkin.search.norms.scans.grid import code_types, uses_minima, uses_products
from nearkin.search.norms.scans.grid_scan import GridScan
from nearkin.search.norms.scans.plain import PlainScan, RowScan
from nearkin.search.norms.trees.ball import BallTreeIndex
from nearkin.search.norms.trees.kd import KDTreeIndex
from nearkin.search.stored import Scaled

_FEW_ROWS = 256
_TRIAL_ROWS = 4096  # the trials take as long as encoding so many
_SMALL_CELLS = 2**16
_WIDE = 64  # columns, from which a rough test makes the row scan the quicker even on a small table
_NARROWER_VECTORS = 512 / VECTOR_BITS


def keeps_table(shape: tuple[int, ...], algorithm: str) -> bool:
    """Whether an index of such rows holds on to the very table that it is built from."""
    is_scan = algorithm == "brute" or (algorithm == "auto" and shape[1] > NARROW)
    return is_scan and (shape[0] * shape[1] > _SMALL_CELLS or shape[1] >= _WIDE)


def build_norm_index(source: Source, algorithm: str) -> Index:
    """A tree that is asked for, or is sure to be best, is built at once. Any other index may be deferred."""
    count, width = len(source.rows), source.values.shape[1]
    if algorithm == "auto" and width <= NARROW + (count * width <= _SMALL_CELLS):
        algorithm = "kd_tree" if count > _FEW_ROWS or width <= NARROW else "brute"
    if algorithm in ("kd_tree", "ball_tree"):
        return (KDTreeIndex if algorithm == "kd_tree" else BallTreeIndex)(source)
    is_small = source.values.shape[0] * width <= _SMALL_CELLS
    if keeps_table(source.values.shape, algorithm) and (source.is_plain or not is_small):
        first: NormIndex = RowScan(source)
        each = count * (0.7 + 0.007 * width * _NARROWER_VECTORS) * (1 if source.is_plain else 5)
        price = 1e7 if is_small else 5e5 + (count + _TRIAL_ROWS) * (30 + 1.2 * width)
        wait = 0.12 * count * width  # for memory, once in each call
    else:
        first, source = PlainScan(source), source._replace(values=None)
        # The price is high, so that an ordinary script on a small table need compile nothing more.
        each, price, wait = first.size * width * 0.06 * _NARROWER_VECTORS - 800, 1e7, 0
    if each <= 0 or count <= _FEW_ROWS:
        return first
    build = partial(_best_index, first, source, algorithm)
    return DeferredIndex(first, build, lambda queries: each * queries + wait, price)


def _best_index(first: NormIndex, source: Source, algorithm: str, n_jobs: int | None) -> NormIndex:
    source = source._replace(values=first._own_points(), threads=thread_count(n_jobs))
    is_scaled = isinstance(source.values, Scaled)  # a tree or a plain scan would have to write it out
    if algorithm == "auto" and not is_scaled and _tree_is_quicker(source):
        return KDTreeIndex(source)
    return _quickest_grid(source) or (
        first if is_scaled or isinstance(first, PlainScan) else PlainScan(source)
    )


def _tree_is_quicker(source: Source) -> bool:
    """Whether a KD-tree of a sample beats a scan. The ball tree's bounds have always been the looser."""
    count, width = len(source.rows), source.values.shape[1]
    size = min(count // 2, max(2048, min(count // 16, 2**15, 2**20 // width)))
    picked = source.rows[spread_sample(count, size + 32)]
    is_probe = np.isin(np.arange(len(picked)), spread_sample(len(picked), len(picked) - size))
    tree = KDTreeIndex(source._replace(rows=picked[~is_probe], copies=NO_COPIES, leaf_size=16))
    probes, seen = source.probes(picked[is_probe]), []
    for some in (probes[first::4] for first in range(4)):
        seen.append(tree.work(some, k=1))
        # As measured on many shapes: what a full tree compares to find ten, and what a scan scores.
        compared = np.mean(seen) * 2.2 * (count / size) ** 0.26
        scored = min(count, 8192 + 6 * compared)
        tree_price = compared * (0.8 + 0.18 * width) + 30 * width  # the last is for its slower build
        scan_price = min(
            _grid_price(source.norm, code_types(source.norm)[0], scored, 250), _plain_price(source) + 2000
        )
        if tree_price > 3 * scan_price:
            break
    return tree_price < scan_price


def _quickest_grid(source: Source) -> GridScan | None:
    """The coarsest grid that lets few rows through, or none."""
    count, norm = len(source.rows), source.norm
    probes = source.probes(source.rows[spread_sample(count, 24)])
    scan, best, best_price = GridScan(source), None, _plain_price(source) + 4000
    for code in code_types(norm):
        scan = scan.with_codes(code, source.threads)
        scored, decided = scan.work(probes, k=10)
        if (price := _grid_price(norm, code, scored, decided)) < best_price:
            best, best_price = scan, price
        if price < 1.2 * _grid_price(norm, np.int16, scored, 150):
            break
    return best


def _plain_price(source: Source) -> float:
    return len(source.rows) * source.values.shape[1] * 0.06 * _NARROWER_VECTORS


def _grid_price(norm: Norm, code: type, scored: float, decided: float) -> float:
    width = len(norm.weights)
    words = width * np.dtype(code).itemsize / 4
    per_pair = 0.01 + words * (0.0125 if uses_products(norm) else 0.015 if uses_minima(norm) else 0.02)
    return scored * per_pair * _NARROWER_VECTORS + decided * (30 + 0.12 * width)
