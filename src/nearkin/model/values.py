"""Encoded cells, back in the user's own values."""

from datetime import datetime, time
from typing import Any

import numpy as np

from nearkin.model.schema import Feature
from nearkin.table.table import Kind


def decode(feature: Feature, encoded: np.ndarray) -> list[Any]:
    """Numbers, dates or labels, with None for a blank. Every category must be one of the feature's."""
    if encoded.dtype == np.float32:
        encoded = encoded.astype(str).astype(np.float64)  # 0.1, not 0.10000000149
    return [None if cell != cell else _value(feature, cell) for cell in encoded.tolist()]


def _value(feature: Feature, cell: float) -> Any:
    if feature.kind is Kind.CATEGORY:
        return feature.labels[int(cell)]
    if feature.kind is Kind.DATE:
        moment = np.datetime64(int(cell), "us").item()
        return moment.date() if isinstance(moment, datetime) and moment.time() == time() else moment
    return int(cell) + feature.origin if cell == int(cell) and abs(cell) < 2**63 else cell + feature.origin
