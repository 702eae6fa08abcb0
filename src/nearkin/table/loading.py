"""The one path from a source to a typed table."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.errors import InputError
from nearkin.table.names import find_column, match_names, numbered_names
from nearkin.table.options import ReadOptions
from nearkin.table.table import Column, Kind, Table

logger = logging.getLogger("nearkin")


def read_table(source: str | Path, **options: Any) -> pl.DataFrame:
    table = load_table(source, ReadOptions(**options))
    for note in table.notes:
        logger.warning(note)
    return table.frame


def load_table(source: str | Path, options: ReadOptions | None = None, like: Table | None = None) -> Table:
    """Reads DATA or, with `like`, a file of new rows: only the columns it shares, under like's names."""
    options = options or ReadOptions()
    name, target, task, header = str(source), None, None, True
    if name in ("sample:penguins", "sample:lenses"):
        frame = pl.read_csv((files(__package__) / f"data/{name[7:]}.csv").read_bytes(), null_values="NA")
        target, task = "species" if "species" in frame.columns else "lenses", "classification"
    elif name in ("sample:wine", "sample:digits", "sample:diabetes"):
        from sklearn import datasets

        bunch = getattr(datasets, f"load_{name[7:]}")()
        frame = pl.DataFrame(bunch.data, schema=list(bunch.feature_names)).with_columns(target=bunch.target)
        target = "target"
    elif not Path(source).is_file():
        raise InputError(f"{name}: no such file.")
    else:
        sep = "\t" if b"\t" in Path(source).read_bytes()[:999] else ","
        first = pl.read_csv(source, separator=sep, has_header=False, n_rows=1)
        header = options.header
        if header is None:
            header = not options.names and all(dtype == pl.String for dtype in first.dtypes)
        frame = pl.read_csv(source, separator=sep, has_header=header, infer_schema_length=None)
        if not header:
            frame.columns = list(
                like.layout[: frame.width] if like else options.names or numbered_names(frame.width)
            )
    if like:
        pairs = match_names(like.frame.columns, frame.columns)
        frame = pl.DataFrame([frame[new].alias(old) for old, new in pairs.items()])
        return Table(name, frame, tuple(like.column(old) for old in pairs), has_header=header)
    layout = tuple(frame.columns)
    frame = frame.drop(find_column(column, layout, name) for column in options.ignore)
    frame = frame.cast({find_column(column, layout, name): pl.String for column in options.categorical})
    columns = tuple(Column(c.name, Kind.NUMBER if c.dtype.is_numeric() else Kind.CATEGORY) for c in frame)
    table = Table(name, frame, columns, has_header=header, target=target, task=task, layout=layout)
    table = table.with_target(options.target or target)
    return replace(table, task=options.task or table.task)


def typed_row(words: Sequence[str], options: ReadOptions | None = None, *, like: Table) -> Table:
    """One new row from words such as `area=80 district=North`."""
    cells = {like.column(word.partition("=")[0]).name: word.partition("=")[2] for word in words}
    frame = pl.DataFrame({name: [cell or None] for name, cell in cells.items()})
    frame = frame.cast({name: pl.Float64 for name in cells if like.frame[name].dtype.is_numeric()})
    return Table("the typed row", frame, tuple(map(like.column, cells)))


def load_new(words: Sequence[str], options: ReadOptions | None = None, *, like: Table) -> Table:
    """The command line's NEW: one file, or one typed row."""
    if len(words) == 1 and ("=" not in words[0] or Path(words[0]).exists()):
        return load_table(words[0], options, like)
    return typed_row(words, options, like=like)
