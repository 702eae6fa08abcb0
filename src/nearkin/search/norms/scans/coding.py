"""Emits the codes of rows and queries on a grid, and the score above which a row is too far.

Rounding moves a point by its *residual*, which is measured. So, in steps,

    distance >= distance between codes - the query's residual - the largest residual of any row.

A tile gives each pair a *score* that grows with the distance between their codes, in one of three ways.

- **Gaps**, for any norm: the total of the codes' gaps. Places are clipped to the grid first, which moves
  no two further apart.
- **Minima**, for the plain Manhattan norm: the same total, as |X - Q| = X + Q - 2 min(X, Q). The sum of the
  query's Q is its *share*, and the score is the rest.
- **Products**, for the plain Euclidean norm, at a third of the cost. With a row's code X, the grid's centre m
  and a query at m - 2**shift * Q, the squared distance is the sum over columns of

      (X - m)**2  +  2**(shift + 1) * X * Q  +  2**shift * Q * (2**shift * Q - 2 * m).

  The last sum is the share, and the score is the rest over 2**(shift + 1), rounded down. The shift
  lets a query lie anywhere. A row that lies off the grid is a *stray*, and is always decided.

What a row alone adds to a run, or to a half of one, is its *start*. A query's *offset* is a number that keeps
that part of any row's score from being negative. This bounds what the later runs can take off a score. It
also makes halves safe: one that holds its offset can only overflow upwards, and that lowers the score.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from nearkin.native.emit import Memory, Value, Variable, constant, steps, when, where
from nearkin.native.vectors import maximum, minimum, rounded, strips
from nearkin.search.metrics.minkowski import TINY, Norm, combine, root_of, total_of
from nearkin.search.norms.scans.grid import (
    STRIP,
    Grid,
    columns_in_a_run,
    sums_halves,
    uses_minima,
    uses_products,
)
from nearkin.search.stored import cells

_HALF = 2**16


class Radii(NamedTuple):
    """No code in a bucket is further from the centre than `whole`, nor than `part` within a run or a half."""

    whole: Value
    part: Value


def _zeros(lanes: int = STRIP) -> Variable:
    return Variable(constant(0, np.float64, lanes))


def _sum(lanes: Value) -> Value:
    return lanes.fold(Value.__add__)


class _Coder:
    """Emits the steps that rows and queries share: finding places, storing codes, summing residuals."""

    def __init__(self, grid: Grid, norm: Norm, point: Any, words: Memory, stride: int) -> None:
        self.grid, self.norm, self.point, self.words, self.stride = grid, norm, point, words, stride
        self.width, self.in_halves = norm.weights.shape[0], sums_halves(grid.code.dtype)
        self._in_a_run, self._misses = columns_in_a_run(grid.code.dtype, norm), _zeros()
        self.runs = (self.width + self._in_a_run - 1) / self._in_a_run

    def places(self, run: Value) -> Iterator[tuple[Value, Value, Callable[[Value, Value], None]]]:
        """Each strip's places and centres, which are 0 past the last column, and what stores its codes."""
        first, grid = run * self._in_a_run, self.grid
        for at, inside in strips(minimum(self.width - first, self._in_a_run), STRIP):
            column = grid.strips[(first + at) >> 3]
            arrays = self.point, grid.origins, grid.gains, grid.centres
            value, origin, gain, centre = (cells(array, column, STRIP, inside) for array in arrays)

            def store(
                code: Value, miss: Value, at: Value = first + at, is_whole: bool = inside is None
            ) -> None:
                self._store(code, miss, at, is_whole)

            yield (value - origin) * gain, centre, store

    def clipped(self, place: Value) -> Value:
        return minimum(maximum(place, 0), self.grid.top)

    def _store(self, code: Value, miss: Value, at: Value, is_whole: bool) -> None:
        self._misses.value = combine(self.norm, self._misses.value, total_of.emit(self.norm, abs(miss)))
        packed = code.to(np.int32).to(self.grid.code.dtype).view(np.int32)
        per_word = STRIP // packed.lanes
        for word in range(packed.lanes):
            with when(constant(True, np.bool_) if is_whole else at + word * per_word < self.width):
                self.words[((at >> 3) * packed.lanes + word) * self.stride] = packed[word]

    def residual(self) -> Value:
        return root_of.emit(self.norm, self._misses.value.fold(lambda a, b: combine(self.norm, a, b)))

    def parts(self, sums: Value) -> Value:
        """A run's sums for each column of a strip, as those of its two halves, or as its total and a 0."""
        if not self.in_halves:
            return _sum(sums).spread(2) * constant([1, 0], np.float64, 2)
        fours = sums.pick(range(4)) + sums.pick(range(4, 8))
        return fours.pick([0, 2]) + fours.pick([1, 3])

    def word(self, parts: Value) -> Value:
        """Whole numbers for a run's parts, as they are added to its sums."""
        return parts.to(np.int32).to(np.int16).view(np.int32) if self.in_halves else parts[0].to(np.int32)

    def encode_clipped(self, run: Value) -> Value:
        """Store the codes of the clipped places, and return the sums of the parts if minima need them."""
        sums = _zeros()
        for place, _, store in self.places(run):
            code = rounded(self.clipped(place))
            store(code, self.clipped(place) - code)
            sums.value += code
        return self.parts(sums.value) if uses_minima(self.norm) else constant(0, np.float64, 2)


def encode_row(
    grid: Grid, norm: Norm, row: Any, words: Memory, starts: Memory, stride: int
) -> tuple[Value, Radii, Value]:
    """Write to `words[::stride]` and `starts[::stride]`. Returns the residual, the radii and if it strays."""
    coder, whole, part = _Coder(grid, norm, row, words, stride), _zeros(2), _zeros(2)
    for run in steps(0, coder.runs):
        if not uses_products(norm):
            starts[run * stride] = coder.word(coder.encode_clipped(run))
            continue
        sums = _zeros()
        for place, centre, store in coder.places(run):
            code = rounded(coder.clipped(place))
            store(code, place - code)
            sums.value += (code - centre) * (code - centre)
        squares = coder.parts(sums.value)
        starts[run * stride] = coder.word(
            minimum(squares * 0.5, _HALF - 1) if coder.in_halves else squares * 0.5
        )
        whole.value, part.value = whole.value + squares, maximum(squares, part.value)
    # Sums of 32 bits are not begun anew for each run, so each start takes in the later ones.
    if not coder.in_halves:
        for back in steps(1, coder.runs):
            starts[(coder.runs - back - 1) * stride] += starts[(coder.runs - back) * stride]
    radii = Radii(*((square + 1).apply("sqrt") for square in (_sum(whole.value), part.value.fold(maximum))))
    residual, strays = coder.residual(), constant(False, np.bool_)
    if uses_products(norm):
        strays = residual > coder.width.to(np.float64).apply("sqrt") * 0.501  # more than rounding can move it
    return where(strays, constant(0, np.float64), residual), radii, strays


class Terms(NamedTuple):
    """What a query's ceilings are made from."""

    residual: Value
    share: Value
    shift: Value


def encode_query(
    grid: Grid, norm: Norm, point: Memory, radii: Radii, words: Memory, stride: int, allowances: Memory
) -> Terms:
    """Write the codes to `words[::stride]`, and after them each run's offsets, as halves start from them.

    Each run's allowance is how far a tile's sum may then be above the ceiling, for a row that is not.
    """
    coder, offsets = _Coder(grid, norm, point, words, stride), _zeros(1)
    after = words.after((coder.width * grid.code.dtype.itemsize + 3) / 4 * stride)

    def keep_offsets(run: Value, parts: Value) -> None:
        offsets.value += _sum(parts)
        if coder.in_halves:  # they are widened as signed numbers, so they start that much lower
            after[run * stride] = coder.word(parts - _HALF // 2)
        allowances[run] = (run + 1).to(np.float64) * -_HALF if coder.in_halves else -offsets.value

    if uses_products(norm):
        terms = _encode_for_products(coder, radii, keep_offsets)
    else:
        for run in steps(0, coder.runs):
            keep_offsets(run, coder.encode_clipped(run))
        terms = Terms(coder.residual(), offsets.value, constant(0, np.int64))
    for run in steps(0, coder.runs):
        allowances[run] += offsets.value
    return terms


def _encode_for_products(coder: _Coder, radii: Radii, keep_offsets: Callable[[Value, Value], None]) -> Terms:
    """A far query has a large residual, which moves it from all rows alike.

    Measured from the centre, with the query at q, its code at c and a row at x,
    |q - x|**2 = |c - x|**2 + |q|**2 - |c|**2 - 2 (q - c) x. As |x| is at most the radius, the residual can be
    paid for in the share instead, and more cheaply.
    """
    shift, length = _shift_and_length(coder, radii.part)
    scale, per_scale = _power_of_two(shift), _power_of_two(-shift)
    squares, centred = _zeros(2), _zeros(2)
    for run in steps(0, coder.runs):
        sums = _zeros(), _zeros()
        for place, centre, store in coder.places(run):
            place = _tamed(place - centre)
            code = rounded(place * -per_scale)
            store(code, place + code * scale)
            sums[0].value += code * code
            sums[1].value += code * centre
        of_squares, of_centred = (coder.parts(each.value) for each in sums)
        fall = _furthest_fall(coder, of_squares.apply("sqrt") * scale, radii.part) * per_scale
        keep_offsets(run, rounded(fall) + 2 - of_centred)  # the 2 is for this rounding, and the start's
        squares.value += of_squares
        centred.value += of_centred
    residual, crossed = coder.residual(), _sum(centred.value) * scale * 2
    far_share = length * (1 - 2.0**-30) - crossed - residual * radii.whole * 2
    # So far out, the margin on its length covers all the rounding here.
    is_far = length > radii.whole * radii.whole * 4
    return Terms(
        where(is_far, constant(0, np.float64), residual),
        where(is_far, far_share, _sum(squares.value) * scale * scale - crossed),
        shift,
    )


def _tamed(place: Value) -> Value:
    """A place that is nearer to every row on the grid, if it is so far out that its square could overflow."""
    return minimum(maximum(place, -(2.0**100)), 2.0**100)


def _furthest_fall(coder: _Coder, length: Value, radius: Value) -> Value:
    """How far a part's |x|**2 / 2 - x c can be below 0, for c of this length and x within the radius.

    In a half, the first term is cut off at the most that 16 bits hold.
    """
    nearest = minimum(length, radius)
    fall = nearest * (length - nearest * 0.5)
    return maximum(fall, length * radius - (_HALF - 1)) if coder.in_halves else fall


def _shift_and_length(coder: _Coder, radius: Value) -> tuple[Value, Value]:
    """The least shift at which a query's codes fit, and its squared distance from the centre."""
    middle = (coder.grid.top * 0.5).apply("floor")
    per_low, per_high = (
        constant(1, np.float64) / side for side in (-middle - 0.25, coder.grid.top - middle + 0.25)
    )
    overshoot, lengths, longest = Variable(constant(0.75, np.float64, STRIP)), _zeros(2), _zeros(2)
    for run in steps(0, coder.runs):
        sums = _zeros()
        for place, centre, _ in coder.places(run):
            place = _tamed(place - centre)
            sums.value += place * place
            if coder.in_halves:  # two codes of one sign may add up to 128, or their products would be cut off
                pair = place + place.pick([lane ^ 1 for lane in range(STRIP)])
                overshoot.value = maximum(maximum(abs(place), abs(pair)) * (1 / 126.9), overshoot.value)
            else:  # Q must lie in middle - top ... middle, which a signed byte holds
                overshoot.value = maximum(maximum(place * per_low, place * per_high), overshoot.value)
        parts = coder.parts(sums.value)
        lengths.value, longest.value = lengths.value + parts, maximum(parts, longest.value)
    most = overshoot.value.fold(maximum)
    if coder.in_halves:  # an overflow is safe but lets rows through, so leave room for an ordinary row
        length = longest.value.fold(maximum).apply("sqrt")
        most = maximum((_furthest_fall(coder, length, radius) + 100 * length + 12_000) * (1 / _HALF), most)
    return (most.view(np.int64) >> 52) - 1022, _sum(lengths.value)  # the least with 2**shift above it


def _power_of_two(exponent: Value) -> Value:
    return ((exponent + 1023) << 52).view(np.float64)


def ceiling(grid: Grid, norm: Norm, limit: Value, terms: Terms) -> Value:
    """A row that scores above this is further than `limit`. The residual is the query's plus the rows'.

    A place is below 2**(16 + shift) and has four roundings, so it is off by under 2**(shift - 35). A margin
    of 2**(shift - 30) for each column covers that and the rounding of the residuals. Relative ones cover
    this formula and the share, which is exact until the shift is so large that its squares outweigh the rest.
    """
    rounding = norm.weights.shape[0].to(np.float64) * _power_of_two(terms.shift) * 2.0**-30
    total = total_of.emit(
        norm, ((limit * norm.stretch + TINY) / grid.step + terms.residual + rounding) * (1 + 2.0**-30)
    )
    if uses_products(norm):
        return (total - terms.share + abs(terms.share) * 2.0**-30) * _power_of_two(-terms.shift - 1)
    return total - terms.share
