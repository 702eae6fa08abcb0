"""What a metric tells the indexes."""

import math
from abc import ABC, abstractmethod
from collections import namedtuple
from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.native.emit import Memory, Value, Variable, constant
from nearkin.native.jit import helper, method
from nearkin.native.vectors import strips
from nearkin.search.arrays import refuse_wild_values
from nearkin.search.metrics import PARTIAL_SUMS, Minkowski

NoParameters = namedtuple("NoParameters", "")


class Embedding(ABC):
    """Places rows where a norm bounds the metric, so that a norm's index can filter for it."""

    norm = Minkowski()

    def place(self, points: np.ndarray) -> np.ndarray:
        return points

    @abstractmethod
    def reach(self, limits: np.ndarray, points: np.ndarray) -> np.ndarray:
        """A row that is placed further than this from a point is further than its limit."""


class Formula:
    """A metric. Each is also a named tuple of its parameters, which kernels take as it is.

    Its method `distance(row, query)` is compiled. It works in float64, in a fixed order.
    """

    obeys_triangle = False

    def check(self, rows: np.ndarray, name: str) -> None:
        refuse_wild_values(rows, name, math.inf)

    def prepared(self, rows: np.ndarray) -> np.ndarray:
        """The rows as `distance` takes them. What a row becomes depends on that row alone."""
        return rows

    def embedding(self, rows: np.ndarray) -> Embedding | None:
        return None


@method
def distance(formula: Any, row: np.ndarray, query: np.ndarray) -> Any: ...


@helper
def unit_scale(largest: float) -> float:
    """The power of two, and so exact factor, that brings `largest` near 1."""
    return math.ldexp(1.0, -max(math.frexp(largest)[1], -1000))


def column_sums(row: Memory, query: Memory, count: int, terms: Callable[[Value, Value], tuple]) -> tuple:
    """For emitted code: the sums of `count` terms of each column, which must be 0 for a pair of zeros.

    Column c goes to partial sum c mod 8, whatever the processor.
    """
    sums = [Variable(constant(0, np.float64, PARTIAL_SUMS)) for _ in range(count)]
    for column, inside in strips(query.shape[0], PARTIAL_SUMS):
        pair = (side.load(column, PARTIAL_SUMS, inside).to(np.float64) for side in (row, query))
        for partial, term in zip(sums, terms(*pair), strict=True):
            partial.value += term
    return tuple(partial.value.fold(Value.__add__) for partial in sums)
