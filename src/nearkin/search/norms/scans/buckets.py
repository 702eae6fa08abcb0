"""The grid scan's rows, cut into buckets of some thousands, each with its own box and grid.

One grid for all rows would be too coarse for tight groups that lie far apart.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, constant, emitted, steps, when
from nearkin.native.jit import keyed_kernel
from nearkin.native.threads import each, slices
from nearkin.native.vectors import maximum, minimum, strips
from nearkin.search.arrays import aligned_empty, scattered
from nearkin.search.metrics.minkowski import Norm, rounding_margin
from nearkin.search.norms.base import Source
from nearkin.search.norms.partition import FANOUT, ByColumn, group, leaf_cuts, partition
from nearkin.search.norms.scans.coding import encode_row
from nearkin.search.norms.scans.grid import Grid, code_types, columns_in_a_run, draw_grids, grid_of
from nearkin.search.norms.scans.tile import ROWS
from nearkin.search.norms.trees.kd import Boxes, side_type
from nearkin.search.stored import cells, kind_of, prefetch_row, row_of

_BUCKET_ROWS = 4096  # or twice that for wide rows, whose boxes seldom spare a visit
_MOST_BUCKETS = 512  # roughly: every query is bounded against each
_STRAY_SHARE = 1024  # one row in this many may be left off the grid, so that wild ones do not stretch it
_VARIED = 1.5  # times the median, for the longest row to show that lengths vary
_FIRST_BY_LENGTH = 128  # rows in a bucket
_ROWS_AHEAD = 8  # that are being fetched


class Buckets(NamedTuple):
    """The stored rows. Bucket i holds the positions `cuts[i]:cuts[i + 1]`."""

    values: Any  # the source's own table
    rows: Any  # the row at each position
    cuts: Any
    boxes: Boxes  # FANOUT buckets to a node
    lows: np.ndarray  # [bucket, column]: the range that the bucket's grid must cover
    highs: np.ndarray
    lengths: np.ndarray  # of each bucket's longest row, if the rows are cut by length


class Codes(NamedTuple):
    """The rows as small integers. Bucket i holds the blocks `cuts[i]:cuts[i + 1]`, the last one padded."""

    grids: Grid
    cuts: Any
    words: Any  # [block, word, ROWS]
    starts: Any  # [block, run, ROWS]
    strays: Any  # for each block, a bit for each row that lies off the grid
    residuals: Any  # the largest in each bucket
    radii: Any  # each bucket's `Radii`


def cut_into_buckets(source: Source) -> Buckets:
    values, norm, rows = source.values, source.norm, source.rows.copy()
    size, cuts = max(_BUCKET_ROWS << has_runs(norm), len(rows) // _MOST_BUCKETS), np.array([0, len(rows)])
    lengths = np.empty(0)
    if source.afar and source.afar.lengths.max() > _VARIED * np.median(source.afar.lengths):
        rows, cuts, lengths = _cut_by_length(rows, source.afar.lengths, size)
    elif len(rows) > 2 * size:
        cuts = leaf_cuts(partition(values, rows, ByColumn(norm), size, source.threads))
    _arrange(source, rows, cuts)
    count, width = len(cuts) - 1, values.shape[1]
    sides = np.zeros((count + -count % FANOUT, 2, width))
    centres = np.sort(_sample(values, rows, cuts, 9), axis=0)[4]

    def measure(part: slice) -> list[float]:
        """Find some buckets' boxes, and return how far from its centre each reaches, but for its strays."""
        reaches = []
        for bucket in range(part.start, part.stop):
            members = rows[cuts[bucket] : cuts[bucket + 1]]
            gaps = np.empty(len(members))
            _measure(kind_of(values), values, members, norm.weights, centres[bucket], sides[bucket], gaps)
            kept = len(gaps) - 1 - -(-len(gaps) // _STRAY_SHARE) * (len(gaps) > 1)
            reaches.append(np.partition(gaps, kept)[kept])
        return reaches

    reaches = np.concatenate(each(measure, _parts(count, width, source.threads), source.threads))
    boxes = sides.reshape(-1, FANOUT, 2, width).transpose(0, 3, 2, 1).astype(side_type(values.dtype), "C")
    lows, highs = map(np.ascontiguousarray, _grid_ranges(sides[:count], centres, reaches, norm.weights))
    return Buckets(values, rows, cuts, Boxes(boxes), lows, highs, lengths)


def has_runs(norm: Norm) -> bool:
    """Whether a tile may be given up early. That is likelier if its rows are alike, and its queries are."""
    return len(norm.weights) > columns_in_a_run(code_types(norm)[0], norm)


def _arrange(source: Source, rows: np.ndarray, cuts: np.ndarray) -> None:
    """Put the rows of each bucket in blocks, and the blocks in no order.

    In their own order, sorted rows would each be nearer to a query than the last, and all be decided.
    """
    is_grouped = has_runs(source.norm)

    def arrange(part: slice) -> None:
        for bucket in range(part.start, part.stop):
            members = rows[cuts[bucket] : cuts[bucket + 1]]
            if is_grouped:
                group(source.values, members, ByColumn(source.norm), max(64, 2 * ROWS))
            blocks = members[: len(members) - len(members) % ROWS].reshape(-1, ROWS)
            blocks[:] = blocks[scattered(len(blocks))]

    each(arrange, _parts(len(cuts) - 1, source.values.shape[1], source.threads), source.threads)


def _sample(values: Any, rows: np.ndarray, cuts: np.ndarray, size: int) -> np.ndarray:
    """Some rows from all over each bucket, as [pick, bucket, column]."""
    picks = cuts[:-1] + np.diff(cuts) * np.arange(1, 2 * size, 2)[:, None] // (2 * size)
    return values.take(rows[picks], axis=0).astype(np.float64)


def _cut_by_length(rows: np.ndarray, lengths: np.ndarray, size: int) -> tuple[np.ndarray, ...]:
    """The rows from the longest down, their cuts, and the length at which each bucket starts.

    From afar the longest rows are the likeliest to be near, and the shortest are out of reach. The first
    buckets are small, as lengths differ most there, and the longest row sets how coarse a grid is.
    """
    rows, cuts = rows[np.argsort(-lengths[rows])], [0]
    while cuts[-1] < len(rows):
        cuts.append(min(cuts[-1] + min(max(cuts[-1], _FIRST_BY_LENGTH), size), len(rows)))
    return rows, np.array(cuts), lengths[rows[cuts[:-1]]]


def floors_by_length(buckets: Buckets, points: np.ndarray) -> np.ndarray:
    """[query, bucket]: no row's total is less, by the triangle inequality at the origin. It may be empty."""
    if not len(buckets.lengths):
        return np.empty((len(points), 0))
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points)) * (1 - rounding_margin(points.shape[1]))
    return np.maximum(lengths[:, None] - buckets.lengths, 0) ** 2


def _grid_ranges(
    sides: np.ndarray, centres: np.ndarray, reaches: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each bucket's whole box, unless leaving out the strays makes it much smaller."""
    with np.errstate(all="ignore"):
        radii = reaches[:, None] / weights
        trimmed = np.stack(
            [np.fmax(sides[:, 0], centres - radii), np.fmin(sides[:, 1], centres + radii)], axis=1
        )
        whole, part = (
            (np.diff(box, axis=1) * weights).max(axis=2, keepdims=True) for box in (sides, trimmed)
        )
        return np.where(whole < 1.5 * part, sides, trimmed).swapaxes(0, 1)


def encode(buckets: Buckets, code: type, norm: Norm, threads: int) -> Codes:
    grids = draw_grids(
        buckets.lows, buckets.highs, _sample(buckets.values, buckets.rows, buckets.cuts, 24), code, norm
    )
    cuts = np.append(0, np.cumsum(-(-np.diff(buckets.cuts) // ROWS)))
    count, width = len(cuts) - 1, buckets.values.shape[1]
    shape = (cuts[-1], -(-width * grids.code.itemsize // 4), ROWS)
    words, starts = (
        aligned_empty(shape, np.int32),
        aligned_empty((cuts[-1], -(-width // columns_in_a_run(code, norm)), ROWS), np.int32),
    )
    codes = Codes(
        grids, cuts, words, starts, np.zeros(cuts[-1], np.int64), np.zeros(count), np.zeros((count, 2))
    )
    key = kind_of(buckets.values), norm.kind, code
    each(
        lambda part: _encode(key, buckets, codes, norm, part.start, part.stop),
        _parts(count, width, threads),
        threads,
    )
    return codes


def _parts(buckets: int, width: int, threads: int) -> list[slice]:
    return slices(buckets, threads, max(1, 32 // width), 8)


@keyed_kernel
def _measure(values: Any, rows: Any, weights: Any, centre: Any, sides: Any, gaps: Any) -> None:
    _measure_bucket(values, rows, weights, centre, sides, gaps)


@emitted(types.none)
def _measure_bucket(
    values: Any, rows: Memory, weights: Memory, centre: Memory, sides: Memory, gaps: Memory
) -> None:
    """Write the box of some rows and `centre` to `sides`, and each row's largest gap to that to `gaps`."""
    lanes, width, count = 8, centre.shape[0], rows.shape[0]
    lows, highs = sides, sides.after(width)
    for column in steps(0, width):
        lows[column] = highs[column] = centre[column]
    for member in steps(0, count):
        prefetch_row.emit(values, rows[minimum(member + _ROWS_AHEAD, count - 1)])
        row, gap = row_of(values, rows[member]), Variable(constant(0, np.float64, lanes))
        for column, inside in strips(width, lanes):
            found, low, high, middle, weight = (
                cells(array, column, lanes, inside) for array in (row, lows, highs, centre, weights)
            )
            gap.value = maximum(abs(found - middle) * weight, gap.value)
            with when(((found < low) | (found > high)).bits().differs(0), likely=False):
                lows.store(column, minimum(found, low), inside)
                highs.store(column, maximum(found, high), inside)
        gaps[member] = gap.value.fold(maximum)


@keyed_kernel
def _encode(buckets: Buckets, codes: Codes, norm: Norm, first: int, last: int) -> None:
    for bucket in range(first, last):
        _encode_bucket(buckets, codes, norm, bucket)


@emitted(types.none)
def _encode_bucket(buckets: Buckets, codes: Codes, norm: Norm, bucket: Value) -> None:
    grid, last = grid_of(codes.grids, bucket), buckets.cuts[bucket + 1] - 1
    largest = [Variable(constant(0, np.float64)) for _ in range(3)]
    for block in steps(codes.cuts[bucket], codes.cuts[bucket + 1]):
        first = buckets.cuts[bucket] + (block - codes.cuts[bucket]) * ROWS
        for lane in steps(0, constant(ROWS, np.int64)):
            prefetch_row.emit(buckets.values, buckets.rows[minimum(first + lane + _ROWS_AHEAD, last)])
            # Padding repeats the last row.
            row = row_of(buckets.values, buckets.rows[minimum(first + lane, last)])
            words, starts = (
                table.after(block * table.shape[1] * ROWS + lane) for table in (codes.words, codes.starts)
            )
            residual, radii, strays = encode_row(grid, norm, row, words, starts, ROWS)
            codes.strays[block] |= strays.to(np.int64) << lane
            for most, found in zip(largest, (residual, *radii), strict=True):
                most.value = maximum(found, most.value)
    codes.residuals[bucket], codes.radii[2 * bucket], codes.radii[2 * bucket + 1] = (
        most.value for most in largest
    )
