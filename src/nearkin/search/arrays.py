"""The gate: any array of numbers becomes one of the few types that kernels are compiled for."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nearkin.messages.errors import InputError, RowError
from nearkin.native.threads import each, slices

MOST_ROWS = 2**31 - 2**10  # row numbers are stored in 32 bits

_STORED = tuple(map(np.dtype, (np.float64, np.float32, np.float16, np.uint8, np.int8)))
_CACHED_CELLS = 2**17
_BYTES_FOR_A_THREAD = 2**23  # fewer are read sooner than they pass from one core's cache to another's
_WORTH_ALIGNING = 2**13  # cells
_GOLDEN = (math.sqrt(5) - 1) / 2


def is_sparse(given: object) -> bool:
    """Whether this is one of SciPy's sparse tables. Asking SciPy would mean importing it."""
    return hasattr(given, "tocsr")


def as_rows(given: ArrayLike, name: str) -> np.ndarray:
    """A 2-D array of floats or bytes with the same values. It may be `given` itself."""
    try:
        rows = np.asarray(given)
    except ValueError as error:
        raise InputError(f"The {name} are not a table of numbers: they differ in length.") from error
    if rows.ndim != 2 and is_sparse(given):
        raise InputError(f"The {name} are sparse, but the index is dense. Pass {name}.toarray().")
    if rows.ndim != 2:
        raise InputError(
            f"Expected 2D array, got {rows.ndim}D array instead: the {name} must be rows by columns. "
            "Reshape your data: reshape(1, -1) makes one row, reshape(-1, 1) one column."
        )
    return rows if rows.dtype in _STORED else _convert(rows, name)


def _convert(rows: np.ndarray, name: str) -> np.ndarray:
    kind, size = rows.dtype.kind, rows.dtype.itemsize
    if kind not in "biufO":
        raise InputError(f"The {name} must be real numbers, but their type is {rows.dtype}.")
    if kind == "b":
        as_bytes = rows.view(np.uint8)  # an image's truths may be stored as 255
        return as_bytes if as_bytes.max(initial=0) <= 1 else rows.astype(np.uint8)
    if size <= 2 or (kind == "f" and size == 4):  # floats of these sizes have the other byte order
        return rows.astype(np.float32)
    try:
        converted = rows.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"The {name} must be real numbers: {error}.") from error
    if kind != "f":
        refuse_rounded_integers(rows, converted, name)
    return converted


def refuse_rounded_integers(given: np.ndarray, converted: np.ndarray, name: str) -> None:
    """Refuse whole numbers beyond 2**53 that float64 would silently merge."""
    huge = (converted >= 2**53) | (converted <= -(2**53))
    for number, rounded in zip(given[huge].tolist(), converted[huge].tolist(), strict=True):
        if isinstance(number, int | np.integer) and int(number) != rounded:
            raise InputError(
                f"The {name} hold the integer {number}, which float64 cannot tell from its neighbours. "
                "Subtract a common offset first, or accept the rounding with astype(float)."
            )


def refuse_wild_values(rows: np.ndarray, name: str, largest: float, threads: int = 1) -> None:
    """Refuse NaN, infinity and anything else beyond `largest`."""
    if rows.dtype.kind != "f":
        return
    if rows.size <= _CACHED_CELLS:
        if np.count_nonzero(_is_tame(rows, largest)) == rows.size:
            return
    elif all(in_one_pass(lambda part: _is_tame(rows[part], largest).all(), rows, threads)):
        return
    row, column = np.unravel_index(_is_tame(rows, largest).argmin(), rows.shape)
    value = rows[row, column]
    found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
    wanted = f"With weights below 1, the limit is {largest:.1e}" if np.isfinite(value) else "Fill or drop it"
    raise RowError(f"The {name} hold {found}, first in row {{row}}, column {column}. {wanted}.", int(row))


def largest_size(values: np.ndarray) -> float:
    """The largest absolute value, found without a copy. It is NaN if any is, and 0 if there are none."""
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def checked_copy(rows: np.ndarray, check: Callable[[np.ndarray], object], threads: int) -> np.ndarray:
    """A C-ordered copy, which `check` sees a part at a time, while that is still in the cache."""
    copy = aligned_empty(rows.shape, rows.dtype)

    def copy_part(part: slice) -> None:
        copy[part] = rows[part]
        check(copy[part])

    try:
        in_one_pass(copy_part, rows, threads)
    except InputError:
        check(rows)  # this names the first row at fault, by its place among them all
        raise
    return copy


def _is_tame(rows: np.ndarray, largest: float) -> np.ndarray:
    if rows.itemsize == 2:  # NumPy would widen each float16
        return rows.view(np.uint16) & 0x7C00 != 0x7C00
    return np.isfinite(rows) if largest == math.inf or rows.itemsize < 8 else np.abs(rows) <= largest


def cached_slices(rows: np.ndarray, threads: int) -> list[slice]:
    """Runs of rows that are worth a thread, yet small enough to stay in the processor's cache."""
    count = max(1, _CACHED_CELLS // rows.shape[1])
    return slices(len(rows), threads, count, 4 * count)


def in_one_pass(task: Callable[[slice], Any], rows: np.ndarray, threads: int) -> list[Any]:
    """The results of a task on each cached slice, if it does little more than read the rows."""
    threads = min(threads, max(1, rows.nbytes // _BYTES_FOR_A_THREAD))
    return each(task, cached_slices(rows, threads), threads)


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view, so that a kernel is not compiled again for an array that is read-only already."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """An array that, unless it is small, starts on a cache line, so that no vector load straddles two."""
    if (size := math.prod(shape)) < _WORTH_ALIGNING:
        return np.empty(shape, dtype)
    raw = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


def spread_sample(count: int, size: int) -> np.ndarray:
    """`size` positions in `range(count)`, one from each equal stretch, at places in them with no pattern."""
    steps = np.arange(size + 1)
    cuts = steps * count // size
    return (cuts[:-1] + (steps[:-1] ** 2 * _GOLDEN % 1) * (cuts[1:] - cuts[:-1])).astype(np.int32)


def scattered_runs(count: int, length: int) -> np.ndarray:
    """An order of `range(count)` in which runs of this length stay whole, and are `scattered`."""
    order = (scattered(-(-count // length))[:, None] * length + np.arange(length)).ravel()
    return order[order < count]


def scattered(count: int) -> np.ndarray:
    """An order of `range(count)` whose every beginning is spread over the whole."""
    step = round(count * _GOLDEN)
    while math.gcd(step, count) > 1:
        step += 1
    return np.arange(count) * step % max(count, 1)
