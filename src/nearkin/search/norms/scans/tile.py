"""The grid scan's inner loop: a few queries against a block of rows, with every score held in a register."""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import zip_longest
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from nearkin.native.emit import Memory, Value, Variable, constant, either, looping, steps, when
from nearkin.native.target import REGISTERS, VECTOR_BITS
from nearkin.native.vectors import add_products, byte_products, maximum, minimum, on_stack, shifted_down
from nearkin.search.metrics.minkowski import Chebyshev, Euclidean, Norm
from nearkin.search.norms.scans.grid import Grid, sums_halves, uses_minima, uses_products, words_in_a_run

LANES = VECTOR_BITS // 32
# The scores take most registers; the rest hold the rows' words and one query's.
QUERIES, _VECTORS = (6, 4) if REGISTERS == 32 else (5, 2)
ROWS = LANES * _VECTORS

Scores = list[list[Value]]  # for each query, in vectors


class Group(NamedTuple):
    """The queries of a tile."""

    words: Memory  # [word, QUERIES]: the codes, and then the offsets of each run
    shifts: Memory
    is_shifted: Value
    is_alone: Value  # whether only the first seat is taken; the others' scores are then left unfinished


def score_tile(
    grid: Grid,
    norm: Norm,
    codes: Any,
    block: Value,
    group: Group,
    is_checked: Value,
    tops: Callable[[Value], list[Value]],
) -> tuple[Scores, Value]:
    """Emit each query's scores for a block of rows, and the last run that they hold.

    A tile that `is_checked` is given up after any run whose `tops`, one for each query, no pair passes.
    """
    tile = (_InHalves if sums_halves(grid.code.dtype) else _Tile)(grid, norm, codes, block, group)
    run = Variable(0)
    with looping() as stay_if:
        with either(group.is_alone) as (alone, together):
            with alone:
                tile.add(run.value, 1)
            with together:
                tile.add(run.value, QUERIES)
        stay_if(run.value + 1 < codes.starts.shape[1])
        with when(is_checked):
            stay_if(any_passes(tile.scores_after(run.value), tops(run.value)))
        run.value += 1
        tile.go_on_to(run.value)
    return tile.scores(), run.value


def any_passes(scores: Scores, tops: list[Value]) -> Value:
    """Whether some pair scores at most its query's top."""
    passes = (reduce(minimum, of_query) <= top for of_query, top in zip(scores, tops, strict=True))
    return reduce(or_, passes).bits().differs(0)


class _Tile:
    """Emits the sums of a tile's pairs, in 32 bits. Lists of vectors have the first query's first."""

    def __init__(self, grid: Grid, norm: Norm, codes: Any, block: Value, group: Group) -> None:
        self._grid, self._norm, self._codes, self._block, self._group = grid, norm, codes, block, group
        self._sums = self._begin()

    def _begin(self) -> list[Variable]:
        return self._starts(constant(0, np.int64), np.int32, QUERIES)

    def go_on_to(self, run: Value) -> None:
        pass

    def add(self, run: Value, queries: int) -> None:
        for total, left, right in self._operands(run, self._sums[: queries * _VECTORS]):
            if isinstance(self._norm, Chebyshev):
                total.value = maximum(total.value.view(np.int16), left).view(np.int32)
            else:
                total.value = add_products(total.value, left, right)

    def scores(self) -> Scores:
        found = [total.value for total in self._sums]
        if isinstance(self._norm, Chebyshev):  # it has kept one maximum in each half of a word
            found = [maximum(score & 0xFFFF, score >> 16) for score in found]
        return [found[first : first + _VECTORS] for first in range(0, len(found), _VECTORS)]

    def scores_after(self, run: Value) -> Scores:
        """The scores of just the runs so far: the sums began with the starts of the later ones too."""
        later = self._stored_starts(run + 1)
        return [
            [score - self._shifted(start, query) for score, start in zip(of_query, later, strict=True)]
            for query, of_query in enumerate(self.scores())
        ]

    def _stored_starts(self, run: Value) -> list[Value]:
        starts = self._codes.starts.after((self._block * self._codes.starts.shape[1] + run) * ROWS)
        return [starts.load(vector * LANES, LANES) for vector in range(_VECTORS)]

    def _shifted(self, start: Value, query: int) -> Value:
        return shifted_down(start, self._group.shifts[query]) if uses_products(self._norm) else start

    def _starts(self, run: Value, dtype: type, queries: int) -> list[Variable]:
        vectors = [vector.view(dtype) for vector in self._stored_starts(run)]
        sums = [Variable(vector) for vector in vectors * queries]
        with when(self._group.is_shifted):
            for place, total in enumerate(sums):
                total.value = self._shifted(total.value, place // _VECTORS)
        return sums

    def _operands(self, run: Value, sums: list[Variable]) -> Iterator[tuple[Variable, Value, Value]]:
        norm, code, count = self._norm, self._grid.code.dtype, self._codes.words.shape[1]
        words, length = self._codes.words.after(self._block * count * ROWS), words_in_a_run(code, norm)
        for word in steps(run * length, minimum((run + 1) * length, count)):
            vectors = [
                words.load(word * ROWS + vector * LANES, LANES).view(code) for vector in range(_VECTORS)
            ]
            cap = None if norm.caps is None else self._grid.caps[word].spread(LANES).view(np.int16)
            for place, total in enumerate(sums):
                point = self._group.words[word * QUERIES + place // _VECTORS].spread(LANES).view(code)
                yield total, *_factors(norm, vectors[place % _VECTORS], point, cap)


class _InHalves(_Tile):
    """A run's sums take the registers, in 16 bits. Those of the earlier runs wait on the stack."""

    def _begin(self) -> list[Variable]:
        self._room = on_stack(np.int32, 2 * QUERIES * ROWS)
        return [Variable(constant(0, np.int32, LANES)) for _ in range(QUERIES * _VECTORS)]

    def scores_after(self, run: Value) -> Scores:
        return self.scores()

    def _earlier(self, run: Value) -> Memory:
        """The place changes with the run, or LLVM would try to keep these in registers too."""
        return self._room.after((run & 1) * (QUERIES * ROWS))

    def go_on_to(self, run: Value) -> None:
        for place, total in enumerate(self._sums):
            self._earlier(run)[place * LANES] = total.value

    def add(self, run: Value, queries: int) -> None:
        offsets = self._group.words.after((self._codes.words.shape[1] + run) * QUERIES)
        halves = self._starts(run, np.uint16, queries)
        for place, total in enumerate(halves):
            total.value += offsets[place // _VECTORS].spread(LANES).view(np.uint16)
        for total, left, right in self._operands(run, halves):
            total.value += byte_products(left, right)
        nothing, ones = constant(0, np.int32, LANES), constant(1, np.int16, 2 * LANES)
        for total, both in zip_longest(self._sums, halves):
            total.value = nothing if both is None else add_products(nothing, both.value.view(np.int16), ones)
        with when(run > 0):
            for place, total in enumerate(self._sums[: len(halves)]):
                total.value += self._earlier(run).load(place * LANES, LANES)


def _factors(norm: Norm, rows: Value, point: Value, cap: Value | None) -> tuple[Value, Value]:
    """The two vectors whose products a score sums."""
    if uses_products(norm):
        return rows, point
    if uses_minima(norm):
        return minimum(rows, point), constant(-2, f"i{rows.dtype.itemsize}", rows.lanes)
    gaps = abs(rows - point) if cap is None else minimum(abs(rows - point), cap)
    return gaps, gaps if isinstance(norm, Euclidean) else constant(1, np.int16, gaps.lanes)
