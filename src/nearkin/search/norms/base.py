"""What the indexes of dense rows under a Minkowski norm share: the scans and both trees."""

import math
from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from nearkin.native.target import VECTOR_BITS
from nearkin.search.arrays import MOST_ROWS, as_rows, refuse_wild_values
from nearkin.search.collectors import Table
from nearkin.search.copies import NO_COPIES, Copies, merge_copies, restore_copies
from nearkin.search.index import NEVER_STOP, Index
from nearkin.search.metrics.minkowski import Minkowski, Norm, largest_value
from nearkin.search.norms.partition import nearby_order
from nearkin.search.stored import kind_of

NARROW = 4  # up to so many columns, a tree beats every scan

_TOO_FEW_TO_MERGE = 512
_WIDEST_PLAIN = 2**20  # in wider rows, the rounding of a rough test could pile up
_MOMENT = 2**29  # cells that even a full scan compares in a fraction of a second


def usual_leaf_size(width: int) -> int:
    """A small k is quicker with smaller leaves, and a large one with larger. These suit both."""
    return 48 if width > NARROW else 40 if VECTOR_BITS == 512 else 24


def slowness(norm: Any) -> int:
    """About how many times as long as a fast norm this one may take over a row."""
    return 1 if norm.p == norm.power else 64


class Source(NamedTuple):
    """What an index is built from."""

    values: Any  # an array or, for the scans that keep rows as they are, `Scaled`
    rows: np.ndarray  # those to store
    copies: Copies  # the others
    norm: Norm
    largest_value: float  # that a query may hold
    leaf_size: int
    threads: int
    is_unweighted: bool = False  # nor capped
    afar: Any = None  # an embedding's `Afar`, if the queries will come from far outside the rows

    @classmethod
    def of(
        cls, values: Any, metric: Minkowski, leaf_size: int | None, threads: int, merged: tuple | None = None
    ) -> "Source":
        """A C-ordered table's source. `merged` is what `merge_copies` gives, if that is known."""
        count, width = values.shape
        if merged is None and count > _TOO_FEW_TO_MERGE:
            merged = merge_copies(values)
        rows, copies = merged or (np.arange(count, dtype=np.int32), NO_COPIES)
        leaf_size = min(int(leaf_size or usual_leaf_size(width)), MOST_ROWS)
        norm, largest = metric.norm(width), largest_value(metric.weights)
        is_unweighted = norm.caps is None and (metric.weights is None or bool((norm.weights == 1).all()))
        return cls(values, rows, copies, norm, largest, leaf_size, threads, is_unweighted)

    @property
    def is_plain(self) -> bool:
        """Whether a rough test in float32 suits it. From afar, that would be too coarse to drop a row."""
        return self.is_unweighted and not self.afar and len(self.norm.weights) < _WIDEST_PLAIN

    def probes(self, rows: np.ndarray) -> np.ndarray:
        """Queries for a trial, made of these rows."""
        points = self.values.take(rows, axis=0)
        return self.afar.place(points) if self.afar else points


class NormIndex(Index):
    _smallest_batch: int
    _copies, _largest_value = NO_COPIES, math.inf
    _slowness = 1  # of its norm
    _group_size = 0  # if any, queries are searched in groups of so many near ones, which share the cache

    def __init__(self, source: Source) -> None:
        values, self.norm, self._copies = source.values, source.norm, source.copies
        (self.size, self.width), self.dtype = values.shape, values.dtype
        self._largest_value, self._kind = source.largest_value, (kind_of(values), source.norm.kind)
        self._build(source)
        self._slowness = slowness(self.norm)
        self._brief_batch = _MOMENT // (self.size * self.width * self._slowness)
        self._few_queries = min(self._smallest_batch, self._brief_batch)

    @abstractmethod
    def _build(self, source: Source) -> None:
        """Store the source's rows."""

    @abstractmethod
    def _unpack(self, target: np.ndarray) -> None:
        """Write each stored row to its place in `target`."""

    def rows(self) -> np.ndarray:
        rows = np.empty((self.size, self.width), self.dtype)
        self._unpack(rows)
        if len(self._copies.counts):
            restore_copies(rows, self._copies)
        return rows

    def work(self, points: np.ndarray, k: int) -> Any:
        """The kernel's count of its work in finding the k nearest, on average over `points`."""
        return np.divide(
            self._fill(self._batch(points), Table.empty(len(points), k), NEVER_STOP), len(points)
        )

    def _checked(self, queries: Any) -> np.ndarray:
        points = as_rows(queries, "queries")
        self._check_width(points)
        refuse_wild_values(points, "queries", self._largest_value)
        return points

    def _search_order(self, points: np.ndarray, threads: int) -> np.ndarray | None:
        return self.order_under(self.norm, points, threads)

    def order_under(self, norm: Norm, points: np.ndarray, threads: int) -> np.ndarray | None:
        """The order in which to search for points that are near each other if they are so under a norm."""
        if not self._group_size or len(points) <= 512:
            return None
        return nearby_order(points, norm, threads, self._group_size)
