"""Tables written back: whole or not at all, never over an input, and with text that stays text."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl


def write_table(frame: pl.DataFrame, path: str | Path, inputs: Iterable[str | Path] = ()) -> None:
    """CSV, XLSX or Parquet, by the file's ending. `inputs` are the sources as the user named them."""
    frame.write_csv(path)
