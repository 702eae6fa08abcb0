"""How kernels read stored rows: in any stored type, and scaled as they are read where a metric needs it."""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from nearkin.native.emit import Memory, Value, Variable, constant, emitted
from nearkin.native.vectors import prefetch, strips


class Scaled(NamedTuple):
    """A float64 table that is never written out: each row of `values` times a factor, for a length of 1.

    A factor is 0 or within float32's normal range. In emitted code this also stands for one such row, with
    its one factor.
    """

    values: Any
    factors: Any

    @property
    def shape(self) -> Any:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float64)

    def take(self, rows: np.ndarray, axis: int) -> np.ndarray:
        return self.values.take(rows, axis) * self.factors[rows][..., None]


def kind_of(table: Any) -> Any:
    """What fixes a table's type in a kernel."""
    return (table.values.dtype.char,) if isinstance(table, Scaled) else table.dtype.char


def item_size(table: Any) -> int:
    """The bytes in which a table stores a value."""
    return (table.values if isinstance(table, Scaled) else table).itemsize


def row_of(table: Any, row: Value) -> Any:
    if isinstance(table, Scaled):
        return Scaled(row_of(table.values, row), table.factors[row])
    return Memory(table.after(row.to(np.int64) * table.shape[1]).data, table.dtype, table.shape[1:])


def cells(row: Any, column: Value | int, lanes: int = 1, inside: Value | None = None) -> Value:
    """Some of a row's values, as float64. Lanes that are not `inside` hold 0."""
    if isinstance(row, Scaled):
        return cells(row.values, column, lanes, inside) * row.factors
    return row.load(column, lanes, inside).to(np.float64)


@emitted(types.float64)
def cell(row: Memory, column: Value) -> Value:
    """`row[column]` as float64, which Numba itself cannot make of a float16."""
    return cells(row, column)


@emitted(types.boolean)
def all_within(table: Memory, largest: Value) -> Value:
    """Whether no value of a table is NaN, or larger in size than this."""
    tame = Variable(constant(True, np.bool_, 8))
    for at, inside in strips(table.shape[0] * table.shape[1], 8):
        tame.value &= abs(cells(table, at, 8, inside)) <= largest
    return tame.value.bits().equals(255)


@emitted(types.none)
def prefetch_row(table: Any, row: Value) -> None:
    values = table.values if isinstance(table, Scaled) else table
    prefetch(row_of(values, row), values.shape[1])
