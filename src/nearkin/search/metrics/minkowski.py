"""What a distance is, and the one function that decides it.

A column's *gap* is `min(weight * |a - b|, cap)`, in float64, and the distance is the p-norm of the gaps.
Kernels work with the *total* of a fast norm (the sum of the gaps, the sum of their squares, or the largest),
which keeps the order of distances. Any other p is filtered by the closest fast norm, and decided with `pow`.
In a periodic box, `|a - b|` is the shorter way round. Only the KD-tree can bound that.

The order of summation is fixed: column c goes to partial sum c mod 8, and the eight are added from first to
last. `row_total` and `block_totals` do just that for the two layouts of rows, so they agree bit for bit.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from nearkin.messages.errors import InputError
from nearkin.native.emit import (
    Memory,
    Value,
    Variable,
    constant,
    either,
    emitted,
    steps,
    subroutine,
    when,
    where,
)
from nearkin.native.vectors import maximum, minimum, strips
from nearkin.search.arrays import frozen
from nearkin.search.stored import cells

PARTIAL_SUMS = 8

# A sum below this may have lost terms to underflow; one above it has lost under 2**-70 of itself.
TINY = 2.0**-960


class Norm(NamedTuple):
    """A metric as kernels take it; the subclass is the fast norm. In emitted code, fields are stand-ins."""

    weights: Any  # emitted code that knows them all to be 1 may put None here, for `row_total`
    caps: Any  # None where no column has one
    p: Any
    stretch: Any  # no row is further in the fast norm than `stretch` times its distance
    shrink: Any  # nor nearer than `shrink` times it
    periods: Any = None  # of a periodic box, which holds all rows and queries; infinite for an open column

    @property
    def kind(self) -> tuple:
        """What fixes this norm's type in a kernel."""
        return type(self), self.caps is None, self.periods is None


class Manhattan(Norm):
    power = 1.0


class Euclidean(Norm):
    power = 2.0


class Chebyshev(Norm):
    power = math.inf


@dataclass(frozen=True, eq=False)
class Minkowski:
    """The p-norm of `min(weights * |a - b|, caps)`.

    Parameters
    ----------
    p : float, default=2
        From 1 to infinity: 1 is Manhattan, 2 Euclidean and infinity Chebyshev.
    weights : array-like, optional
        A factor of at least 0 for the difference in each column.
    caps : array-like, optional
        The most that each weighted difference counts. A cap of 1 on whole-number codes counts mismatches.

    Examples
    --------
    >>> from nearkin.search import Minkowski, build_index
    >>> index = build_index([[3, 0], [2, 50]], Minkowski(p=1, caps=[9, 1]))
    >>> index.nearest([[0, 0]], k=2)[0].round(2).tolist()
    [[3.0, 3.0]]
    """

    p: float = 2.0
    weights: ArrayLike | None = None
    caps: ArrayLike | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.p, (int, float, Real)) and self.p >= 1):
            raise InputError(f"p is {self.p!r}, but a Minkowski distance needs a number of at least 1.")

    def for_width(self, width: int) -> "Minkowski":
        """This metric with its own copy of its weights and caps, checked for rows of `width` columns."""
        if self.weights is None and self.caps is None:
            return self
        weights = None if self.weights is None else per_column("weights", self.weights, width)
        caps = None if self.caps is None else per_column("caps", self.caps, width, math.inf)
        return Minkowski(self.p, weights, caps)

    def norm(self, width: int) -> Norm:
        """This metric as kernels take it."""
        if self.weights is None and self.caps is None:
            return _plain_norm(float(self.p), width)
        caps = per_column("caps", self.caps, width, math.inf)
        weights = per_column("weights", self.weights, width)
        return _plain_norm(float(self.p), width)._replace(
            weights=weights, caps=caps if np.isfinite(caps).any() else None
        )


@lru_cache(64)
def _plain_norm(p: float, width: int) -> Norm:
    fast, margin = _closest_fast_norm(p, width), 1 + rounding_margin(width)
    # Hölder's inequality relates two norms of the same gaps.
    ratio = width ** (1 / fast.power - 1 / p)
    return fast(frozen(np.ones(width)), None, p, max(ratio, 1.0) * margin, min(ratio, 1.0) / margin)


def rounding_margin(width: int) -> float:
    """Several times the relative error of any computed distance.

    Gaps and their powers cost a few roundings of 2**-53, and the sum one for each column. The root
    `total ** (1 / p)` costs up to 710 more, as the rounding of 1 / p is multiplied by log(total).
    """
    return (width + 1024) * 2.0**-50


def _closest_fast_norm(p: float, width: int) -> Any:
    if p < 2:
        return Manhattan
    return Euclidean if p == 2 or (p < math.inf and width ** (1 / p) > 2) else Chebyshev


def per_column(name: str, given: Any, width: int, default: float = 1.0) -> np.ndarray:
    """A read-only copy of a metric's number for each column. It may be infinite only if the default is."""
    try:
        numbers = np.full(width, default) if given is None else np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The metric's {name} must be a list of numbers.") from error
    if numbers.shape != (width,):
        raise InputError(f"The metric has {numbers.size} {name}, but the rows have {width} columns.")
    if not (numbers >= 0).all() or (default < math.inf and np.isinf(numbers).any()):
        raise InputError(
            f"The metric's {name} must be {'finite ' * (default < math.inf)}numbers of at least 0."
        )
    return frozen(numbers)


def largest_value(weights: Any) -> float:
    """The largest value that a row may hold under these weights.

    A difference that overflows is an infinite gap, which is true unless its weight would shrink it.
    """
    return math.inf if weights is None or np.min(weights) >= 1 else 2.0**1022


def term(norm: Norm, difference: Value, of_column: Callable[[Memory], Value]) -> Value:
    """What a difference adds to the total. `of_column` loads the matching weights, caps or periods."""
    if norm.periods is not None:
        difference = minimum(of_column(norm.periods) - abs(difference), abs(difference))
    gap = difference if norm.weights is None else difference * of_column(norm.weights)
    if norm.caps is not None or not isinstance(norm, Euclidean):
        gap = abs(gap)
    if norm.caps is not None:
        gap = minimum(gap, of_column(norm.caps))
    return gap * gap if isinstance(norm, Euclidean) else gap


def term_at(norm: Norm, row: Any, stride: Value, query: Memory, column: Value) -> Value:
    """What one column of the row `row[::stride]` adds to the total."""
    return term(norm, cells(row, column * stride) - query[column], lambda array: array[column])


def combine(norm: Norm, total: Value, more: Value) -> Value:
    return maximum(total, more) if isinstance(norm, Chebyshev) else total + more


def block_totals(norm: Norm, lanes: int, differences: Callable[[Value], Value]) -> Value:
    """The totals of `lanes` rows at once, from their `differences(column)` to a query."""

    def terms(column: Value) -> Value:
        return term(norm, differences(column), lambda array: array[column])

    width, totals = norm.weights.shape[0], Variable(terms(constant(0, np.int64)))
    with either(width <= 3) as (narrow, wide):
        with narrow:
            for place in (1, 2):
                with when(width > place):
                    totals.value = combine(norm, totals.value, terms(constant(place, np.int64)))
        with wide:
            totals.value = constant(0, np.float64, lanes)
            for first in steps(0, minimum(width, PARTIAL_SUMS)):
                partial = Variable(terms(first))
                for column in steps(first + PARTIAL_SUMS, width, PARTIAL_SUMS):
                    partial.value = combine(norm, partial.value, terms(column))
                totals.value = combine(norm, totals.value, partial.value)
    return totals.value


def row_total(norm: Norm, row: Any, query: Any) -> Value:
    """The total between two rows."""
    partials = Variable(constant(0, np.float64, PARTIAL_SUMS))
    for column, inside in strips(query.shape[0], PARTIAL_SUMS):

        def strip(array: Any, column: Value = column, inside: Value | None = inside) -> Value:
            return cells(array, column, PARTIAL_SUMS, inside)

        partials.value = combine(norm, partials.value, term(norm, strip(row) - strip(query), strip))
    sums = partials.value
    return reduce(lambda total, lane: combine(norm, total, sums[lane]), range(1, PARTIAL_SUMS), sums[0])


@emitted(types.float64)
def total_of(norm: Norm, distance: Value) -> Value:
    return distance * distance if isinstance(norm, Euclidean) else distance


@emitted(types.float64)
def root_of(norm: Norm, total: Value) -> Value:
    return total.apply("sqrt") if isinstance(norm, Euclidean) else total


@emitted(types.float64)
def reach(norm: Norm, limit: Value) -> Value:
    """A row whose total is above this is further than `limit`.

    `stretch` covers the relative rounding of both numbers, and `TINY` what underflow can add to a total.
    Where a total overflows for a row within the limit, so does this.
    """
    return total_of.emit(norm, limit * norm.stretch) + TINY


def key_of(total: Value) -> Value:
    """The upper half of a total's bits. It never falls as the total grows, and more of them fit a vector."""
    halves = total.view(np.int32)
    return halves.pick(range(1, halves.lanes, 2)) if total.lanes > 1 else halves[1]


def grasp(norm: Norm, limit: Value) -> Value:
    """A row whose total is at most this is within `limit`: the converse of `reach`, with the same margins."""
    return minimum(total_of.emit(norm, limit * norm.shrink), 1e300) - TINY


def root_is_distance(norm: Any, total: Value) -> Value:
    is_fast = norm.p.equals(norm.power)
    return is_fast & (total > TINY) & (total < math.inf) if isinstance(norm, Euclidean) else is_fast


def roots_are_distances(norm: Any, keys: Value) -> Value:
    """A bit for each of these totals' keys that shows `root_is_distance`. Keys just above `TINY`'s do not."""
    least, infinite = (int(np.float64(total).view(np.int64) >> 32) for total in (2 * TINY, math.inf))
    is_usual = (keys - least).view(np.uint32) < infinite - least
    return where(
        norm.p.equals(norm.power),
        is_usual.bits() if isinstance(norm, Euclidean) else constant(-1, np.int64),
        0,
    )


def decide(norm: Norm, total: Value, row: Any, stride: Value, query: Memory) -> Value:
    """The distance from `query` to the row `row[::stride]`, given their total.

    Every distance that is returned or ranked is this one. It is `root_of` the total if `root_is_distance`.
    """
    distance = Variable(root_of.emit(norm, total))
    with when(~root_is_distance(norm, total), likely=False):
        distance.value = _careful_distance(Manhattan(*norm), row, stride, query)
    return distance.value


@subroutine(np.float64)
def _careful_distance(norm: Norm, row: Any, stride: Value, query: Memory) -> Value:
    """The p-norm of the gaps, one at a time, in units in which their powers neither overflow nor vanish."""

    def gaps() -> Iterator[Value]:
        for column in steps(0, query.shape[0]):
            yield term_at(norm, row, stride, query, column)

    def power(number: Value, exponent: Value, if_squared: Value) -> Value:
        result = Variable(if_squared)
        with when(norm.p.differs(2)):
            result.value = number.apply("pow", exponent)
        return result.value

    found, total = (Variable(constant(0, np.float64)) for _ in range(2))
    for gap in gaps():
        found.value = maximum(gap, found.value)
    largest = found.value
    with when((largest > 0) & (largest < math.inf) & (norm.p < math.inf)):
        # The power can leave the usual range only if the exponent does, which is far cheaper to find.
        size, exponent = Variable(constant(1, np.float64)), (largest.view(np.int64) >> 52) - 1023
        with when((abs(exponent) + 1).to(np.float64) * norm.p > 900, likely=False):
            size.value = largest.apply("pow", norm.p)
        power_of_two = maximum((largest.view(np.int64) & (0x7FF << 52)).view(np.float64), 2.0**-1022)
        other_unit = where(norm.p.equals(2), power_of_two, largest)
        # The unit is 1 wherever it can be: another may round two sums that tie apart.
        unit = where((size.value <= TINY) | (size.value >= 1 / TINY), other_unit, 1)
        for gap in gaps():
            share = gap / unit
            total.value += power(share, norm.p, share * share)
        found.value = unit * power(total.value, constant(1, np.float64) / norm.p, total.value.apply("sqrt"))
    return found.value
