"""Types all the columns of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from nearkin.errors import InputError
from nearkin.table import limits
from nearkin.table.ambiguity import choose_readings
from nearkin.table.cells import Cells
from nearkin.table.kinds import read_column
from nearkin.table.options import ReadOptions
from nearkin.table.plain import read_plain
from nearkin.table.stored import read_stored
from nearkin.table.table import Column, Kind
from nearkin.table.wording import listed
from nearkin.table.words import Reading

_MOST_BY_HAND = 1000  # a table of more columns is a program's, and has no thousands marks


def type_columns(
    cells: Cells, options: ReadOptions, told: Mapping[str, Column], known: Sequence[Column] = ()
) -> tuple[pl.DataFrame, tuple[Column, ...]]:
    """`told` has the columns whose kind is given; `known` are those of the table that new rows join."""
    date_format = options.dates if options.dates and "%" in options.dates else None
    written = [_without(values, options.blank) for values in cells.frame]
    texts = [values for values in written if values.dtype == pl.String]

    def may_be_plain(name: str) -> bool:
        if column := told.get(name):
            return column.holds is Kind.NUMBER and column.unit != "%"
        return not (cells.stored or date_format)

    trust_points = len(written) > _MOST_BY_HAND and options.decimal != ","
    plain = read_plain(
        [values for values in texts if may_be_plain(values.name)], told, trust_points=trust_points
    )
    limits.check_slow_columns(cells.source, len(texts) - len(plain))
    choices = [
        [plain[values.name]]
        if values.name in plain
        else _readings(values, cells, told.get(values.name), date_format)
        for values in written
    ]
    readings = choose_readings(choices, cells, options, known)
    readings = [replace(reading, values=_without(reading.values, options.blank)) for reading in readings]
    cells.notes.extend([*_blank_notes(readings), *(note for reading in readings for note in reading.notes)])
    pinned = {*told, *(name for name in cells.frame.columns if cells.pixels and name != cells.target)}
    columns = tuple(replace(reading.column, pinned=reading.column.name in pinned) for reading in readings)
    return pl.DataFrame({reading.column.name: reading.values for reading in readings}), columns


def _readings(values: pl.Series, cells: Cells, told: Column | None, date_format: str | None) -> list[Reading]:
    if values.dtype != pl.String:
        stored = read_stored(values, cells)
        if told is None or (told.holds, told.truth) == (stored.column.holds, stored.column.truth):
            return [stored]
        values = stored.values.cast(pl.String)
        if stored.values.dtype.is_float():  # 2.0 is the label 2, as in a column of whole numbers
            values = values.str.strip_suffix(".0")
    try:
        return read_column(values, cells, told, date_format)
    except InputError:
        if not (told and told.reason):
            raise
        return read_column(values, cells, Column(values.name, Kind.CATEGORY), None)  # ignored, so no harm


def _without(values: pl.Series, words: Sequence[str]) -> pl.Series:
    """Applies --blank. Among numbers, `-999` also stands for `-999.0`."""
    if not words or not (values.dtype == pl.String or values.dtype.is_numeric()):
        return values
    blanks = pl.Series([word.strip() for word in words])
    if values.dtype == pl.String:
        return values.set(values.is_in(blanks.implode()).fill_null(False), None)
    sentinels = blanks.cast(pl.Float64, strict=False).drop_nulls().implode()
    return values.set(values.cast(pl.Float64).is_in(sentinels).fill_null(False), None)


def _blank_notes(readings: list[Reading]) -> list[str]:
    names = [reading.column.name for reading in readings if reading.blank_words]
    words = list(dict.fromkeys(word for reading in readings for word in reading.blank_words))
    note = f"Read {listed(words)} as blank in {listed(names)} (--categorical COL keeps a column as written)."
    return [note] if names else []
