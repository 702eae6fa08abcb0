"""Types all the columns of a table. What one column leaves open, the others may settle."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from nearkin.errors import InputError
from nearkin.table import dates
from nearkin.table.cells import Cells
from nearkin.table.kinds import read_column
from nearkin.table.options import ReadOptions
from nearkin.table.stored import read_stored
from nearkin.table.table import Column, Kind
from nearkin.table.wording import flag, listed, quoted
from nearkin.table.words import Reading

_MARKS = {".": "a decimal point", ",": "a decimal comma"}


def type_columns(
    cells: Cells, options: ReadOptions, told: Mapping[str, Column], known: Sequence[Column] = ()
) -> tuple[pl.DataFrame, tuple[Column, ...]]:
    """`told` has the columns whose kind is given; `known` are those of the table that new rows join."""
    chosen = {options.decimal, options.dates and dates.told_order(options.dates)}
    choices = [_readings(values, cells, told.get(values.name), options) for values in cells.frame]
    usual = {column.convention for column in known}
    if "ymd" not in chosen | usual:  # 13/01/25 could be in 2013, but hardly ever is
        choices = [[way for way in ways if way.column.convention != "ymd"] or ways for ways in choices]
    proven = {readings[0].column.convention for readings in choices if len(readings) == 1}
    readings = [_settle(readings, cells, chosen, proven, usual) for readings in choices]
    open_ones = {ways[0].column.name for ways in choices if len(ways) > 1}
    cells.notes.extend(_notes(readings, {name for name in open_ones if not _is_habit(cells, name)}))
    columns = tuple(
        replace(
            reading.column,
            pinned=reading.column.name in told or (cells.pixels and reading.column.name != cells.target),
        )
        for reading in readings
    )
    return pl.DataFrame({reading.column.name: reading.values for reading in readings}), columns


def _readings(values: pl.Series, cells: Cells, told: Column | None, options: ReadOptions) -> list[Reading]:
    values = _without(values, options.blank)
    if values.dtype != pl.String:
        stored = read_stored(values, cells)
        if told is None or (told.holds, told.truth) == (stored.column.holds, stored.column.truth):
            return [stored]
        values = stored.values.cast(pl.String)
    date_format = options.dates if options.dates and "%" in options.dates else None
    try:
        readings = read_column(values, cells, told, date_format)
    except InputError:
        if not (told and told.reason):
            raise
        return read_column(values, cells, Column(values.name, Kind.CATEGORY), None)  # ignored, so no harm
    return [replace(reading, values=_without(reading.values, options.blank)) for reading in readings]


def _without(values: pl.Series, words: Sequence[str]) -> pl.Series:
    """Applies --blank. Among numbers, `-999` also stands for `-999.0`."""
    if not words or not (values.dtype == pl.String or values.dtype.is_numeric()):
        return values
    blanks = pl.Series([word.strip() for word in words])
    if values.dtype == pl.String:
        return values.set(values.is_in(blanks.implode()).fill_null(False), None)
    sentinels = blanks.cast(pl.Float64, strict=False).drop_nulls().implode()
    return values.set(values.cast(pl.Float64).is_in(sentinels).fill_null(False), None)


def _settle(
    readings: list[Reading],
    cells: Cells,
    chosen: set[str | None],
    proven: set[str | None],
    usual: set[str | None],
) -> Reading:
    """By the user's option, else the file's other columns, else the known table and the file's habits."""
    if len(readings) == 1:
        return readings[0]
    by_convention = {reading.column.convention: reading for reading in readings}
    first, second = (reading.values for reading in readings[:2])
    row = (first != second).arg_true().append(pl.Series([0], dtype=pl.get_index_type()))[0]
    text = str(cells.frame[row, readings[0].column.name])
    if "." in by_convention and "." in text and cells.separator != ";":
        # Programs write 1.234 all the time. Where commas separate the cells, they could hardly do otherwise.
        usual = usual | {"."}
        proven = proven | {"."} if cells.separator == "," else proven
    elif "." in by_convention and "," in text and cells.separator == ";":
        usual = usual - {"."}  # files with semicolons tend to have decimal commas, whatever the known one has
    elif "dmy" in by_convention and re.match(r"\d+\.", text):
        usual = usual | {"dmy"}  # no country writes the month first with full stops
    for evidence in (chosen, proven, usual):
        fitting = [reading for convention, reading in by_convention.items() if convention in evidence]
        if fitting and all(reading.values.equals(fitting[0].values) for reading in fitting):
            return fitting[0]
        if fitting:
            break
    option = "decimal" if "." in by_convention else "dates"
    meanings = {str(way): reading.values[row] for way, reading in by_convention.items()}
    remedies = ", or ".join(f"{flag(option, way)} for {meaning}" for way, meaning in meanings.items())
    raise InputError(
        f"{cells.place(row)}: {quoted(first.name)} holds {quoted(text)}, which can be read in more than one "
        f"way, and no other cell tells which.\nPass {remedies}."
    )


def _is_habit(cells: Cells, name: str) -> bool:
    """`1.234` between commas, or typed, is hardly a guess."""
    return (cells.typed or cells.separator == ",") and not cells.frame[name].str.contains(",").any()


def _notes(readings: list[Reading], were_open: set[str]) -> list[str]:
    """One note for each guess, however many columns share it."""
    guesses: dict[str, list[str]] = {}
    for reading in readings:
        name, convention = reading.column.name, reading.column.convention
        if convention in dates.ORDERS:
            guesses.setdefault(f"as dates with the {dates.ORDERS[convention]} (--dates)", []).append(name)
        elif convention == "," or (convention and name in were_open):
            guesses.setdefault(f"with {_MARKS[convention]} (--decimal)", []).append(name)
    notes = [f"Read {listed(names)} {guess}." for guess, names in guesses.items()]
    if names := [reading.column.name for reading in readings if reading.blank_words]:
        words = list(dict.fromkeys(word for reading in readings for word in reading.blank_words))
        notes.append(
            f"Read {listed(words)} as blank in {listed(names)} (--categorical COL keeps a column as written)."
        )
    return notes + [note for reading in readings for note in reading.notes]
