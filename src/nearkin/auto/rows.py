"""The training rows that a kNN model holds, to search them and to show them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nearkin.model.gate import RawTable
from nearkin.model.schema import Feature, feature_of
from nearkin.model.values import decode
from nearkin.table.table import Kind


@dataclass(frozen=True, eq=False)
class Caption:
    """A column that is shown but not compared, such as an ID or an address."""

    feature: Feature
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class KnownRows:
    columns: tuple[np.ndarray, ...]  # encoded, one for each feature
    target: np.ndarray
    captions: tuple[Caption, ...] = ()
    positions: np.ndarray | None = None  # in their file, where rows with a blank target were left out

    def position(self, row: int) -> int:
        return row if self.positions is None else int(self.positions[row])

    def values(self, features: Sequence[Feature], rows: np.ndarray) -> list[dict[str, Any]]:
        shown = [(caption.feature, caption.values) for caption in self.captions]
        return decode_rows([*shown, *zip(features, self.columns, strict=True)], rows)


def decode_rows(columns: Sequence[tuple[Feature, np.ndarray]], rows: np.ndarray) -> list[dict[str, Any]]:
    names = [feature.name for feature, _ in columns]
    cells = zip(*(decode(feature, values[rows]) for feature, values in columns), strict=True)
    return [dict(zip(names, row, strict=True)) for row in cells]


def read_captions(table: RawTable, positions: Iterable[int]) -> tuple[Caption, ...]:
    """Of the columns at these positions, those that tell rows apart."""
    captions = []
    for position in positions:
        cells = table.cells(position)
        if len(cells.filled) and (cells.filled != cells.filled[0]).any():
            feature = feature_of(position, cells)
            captions.append(Caption(feature, feature.encode(cells).copy()))
    return tuple(captions)


def as_given(features: Sequence[Feature], table: RawTable, positions: Sequence[int]) -> list[dict[str, Any]]:
    """New rows in their own values, unseen categories too."""
    columns = []
    for feature, position in zip(features, positions, strict=True):
        cells = table.cells(position, categorical=feature.kind is Kind.CATEGORY)
        own = replace(feature, labels=cells.labels)
        columns.append((own, own.encode(cells)))
    return decode_rows(columns, np.arange(table.rows))
