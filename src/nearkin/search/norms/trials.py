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
from nearkin.search.stored import Scaled, item_size

_FEW_ROWS = 64  # the least that the trials can sample
_TRIAL_ROWS = 4096  # the trials take as long as encoding so many
_SMALL_CELLS = 2**16
_WIDE = 64  # columns, from which a rough test makes the row scan the quicker even on a small table
_NARROWER_VECTORS = 512 / VECTOR_BITS
_LOADING = 2e7  # the kernels of the trials and the grid
_UNPAID_LOADING: dict[tuple, float] = {}  # for each kind of kernel


def keeps_table(shape: tuple[int, ...], algorithm: str) -> bool:
    """Whether an index of such rows holds on to the very table that it is built from."""
    is_scan = algorithm == "brute" or (algorithm == "auto" and shape[1] > NARROW)
    return is_scan and (shape[0] * shape[1] > _SMALL_CELLS or shape[1] >= _WIDE)


def suits_a_tree(count: int, width: int) -> bool:
    """Whether a KD-tree is sure to be the best index of so many rows and columns."""
    return width <= NARROW + (count * width <= _SMALL_CELLS)


def build_norm_index(source: Source, algorithm: str) -> Index:
    """A tree that is asked for, or is sure to be best, is built at once. Any other index may be deferred."""
    count, width = len(source.rows), source.values.shape[1]
    if algorithm == "auto" and suits_a_tree(count, width):
        algorithm = "kd_tree"
    if algorithm in ("kd_tree", "ball_tree"):
        return (KDTreeIndex if algorithm == "kd_tree" else BallTreeIndex)(source)
    is_small = source.values.shape[0] * width <= _SMALL_CELLS
    if keeps_table(source.values.shape, algorithm) and (source.is_plain or not is_small):
        first: NormIndex = RowScan(source)
        each, wait = _row_price(source), 0.12 * count * width  # the wait is for memory, once in each call
    else:
        first, source = PlainScan(source), source._replace(values=None)
        each, wait = count * (0.2 + 0.03 * width * _NARROWER_VECTORS), 0
    each -= 60 + 0.8 * width  # a query's codes
    if each <= 0 or count < _FEW_ROWS:
        return first
    kind = first._kind  # `waste` must not hold on to the first index

    def waste(queries: float) -> float:
        wasted = each * queries + wait
        return _after_loading(kind, wasted) if is_small else wasted

    price = 4e5 + (count + min(3 * count, _TRIAL_ROWS)) * (30 + 0.9 * width)
    return DeferredIndex(first, partial(_best_index, first, source, algorithm), waste, price)


def _after_loading(kind: tuple, wasted: float) -> float:
    """What is left of a small table's waste, once it has paid its part in loading the other indexes' kernels.

    They are loaded once in a process, so all its tables share that price, and a short script never pays it.
    """
    unpaid = _UNPAID_LOADING.get(kind, _LOADING)
    _UNPAID_LOADING[kind] = max(0.0, unpaid - wasted)
    return max(0.0, wasted - unpaid)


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
        decided = min(250, 15 + count / 64)
        scan_price = min(
            _grid_price(source.norm, code_types(source.norm)[0], scored, decided), _plain_price(source) + 2000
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


def _row_price(source: Source) -> float:
    """A query in the row scan. With no rough test, it decides every row."""
    if source.is_plain:
        per_row, per_column = 0.7, 0.013 if item_size(source.values) == 8 else 0.007
    else:
        per_row, per_column = 3.5, 0.035
    return len(source.rows) * (per_row + per_column * source.values.shape[1] * _NARROWER_VECTORS)


def _plain_price(source: Source) -> float:
    return len(source.rows) * source.values.shape[1] * 0.06 * _NARROWER_VECTORS


def _grid_price(norm: Norm, code: type, scored: float, decided: float) -> float:
    width = len(norm.weights)
    words = width * np.dtype(code).itemsize / 4
    per_pair = 0.01 + words * (0.0125 if uses_products(norm) else 0.015 if uses_minima(norm) else 0.02)
    return scored * per_pair * _NARROWER_VECTORS + decided * (30 + 0.12 * width)
