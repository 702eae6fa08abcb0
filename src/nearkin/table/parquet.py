"""A Parquet file, which states its own names and types."""

import io

import polars as pl

from nearkin.table import files, limits
from nearkin.table.cells import Cells
from nearkin.table.names import unique_names


def read_parquet(raw: bytes, source: str) -> Cells:
    with files.reading(source, "Parquet"):
        lazy = pl.scan_parquet(io.BytesIO(raw))
        limits.check_shape(source, lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()))
        frame = lazy.collect()
    frame.columns = unique_names(frame.columns)
    return Cells(source, frame.cast({pl.Categorical: pl.String, pl.Enum: pl.String}), stored=True).trimmed()
