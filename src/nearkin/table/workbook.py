"""One sheet of an Excel workbook, as a grid of text like any other."""

import re
import zipfile

import fastexcel
import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.table import files, limits
from nearkin.table.cells import Cells
from nearkin.table.names import match_names
from nearkin.table.numbers import POINT_OR_THOUSANDS
from nearkin.table.wording import listed, quoted

_FILLED_CELL = re.compile(rb"""\br=["']([A-Za-z]{1,7})([0-9]{1,10})["'][^<>]{0,200}+(?<!/)>""")


def read_workbook(raw: bytes, source: str, wanted: str | int | None, *, optional: bool) -> Cells:
    """The wanted sheet, or the first that shows anything. An `optional` one may be another file's."""
    with files.reading(source, "an Excel workbook"):
        if raw.startswith(b"PK"):
            _check_extent(files.open_zip(raw, source), source)
        book = fastexcel.read_excel(raw)
        names = book.sheet_names
        chosen = None if wanted is None else _find_sheet(str(wanted), names)
        if wanted is not None and chosen is None and not optional:
            raise InputError(f"{source} has no sheet {quoted(wanted)}. Its sheets are {listed(names, 20)}.")
        for name in [chosen] if chosen else names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width and sheet.height and (chosen or sheet.visible == "visible"):
                break
        else:
            raise InputError(
                f"{source} is empty." if chosen is None else f"{source}: sheet {quoted(chosen)} is empty."
            )
        limits.check_shape(source, sheet.height, sheet.width)
        frame = _exact_text(book, name, sheet.to_polars())
    others = [other for other in names if other != name]
    notes = (
        [f"Read the sheet {quoted(name)}, not {listed(others)} (--sheet)."] if others and not chosen else []
    )
    return Cells(source, frame, np.arange(1, frame.height + 1), notes=notes)


def _find_sheet(wanted: str, names: list[str]) -> str | None:
    by_number = {str(number): name for number, name in enumerate(names, start=1)}
    return match_names([wanted], names).get(wanted) or by_number.get(wanted)


def _exact_text(book: fastexcel.ExcelReader, name: str, texts: pl.DataFrame) -> pl.DataFrame:
    """fastexcel rounds to nine decimals when it makes text, so numbers are taken from a second reading."""
    numbers, truths = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("float", "boolean")
    )
    columns = []
    for text, number, truth in zip(texts, numbers, truths, strict=True):
        is_fraction = truth.is_not_null() & (number % 1 != 0).fill_null(False)  # a text cell has no truth
        # A stored 1.234 is never a thousand and more; the added zero says so.
        exact = number.cast(pl.String).str.replace(POINT_OR_THOUSANDS, "${0}0")
        columns.append(exact.zip_with(is_fraction, text).alias(text.name))
    # A time of day is stored as a moment of Excel's day zero.
    return pl.DataFrame(columns).select(pl.all().str.strip_prefix("1899-12-31 "))


def _check_extent(archive: zipfile.ZipFile, source: str) -> None:
    """A sheet is loaded as a full rectangle: one stray cell in the far corner would take all memory."""
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(f"{source} is not an .xlsx or .xls workbook.\nSave it as .xlsx or CSV.")
    for entry in archive.infolist():
        rows = columns = filled = 0
        with archive.open(entry) as stream:
            while chunk := stream.read(2**22):
                chunk += stream.read(stream.peek(512).find(b">") + 1)  # type: ignore[attr-defined]
                if "sheet" in entry.filename.lower() and (found := _FILLED_CELL.findall(chunk)):
                    letters, numbers = zip(*found, strict=True)
                    rows = max(rows, *map(int, set(numbers)))
                    columns = max(columns, *map(_column_number, set(letters)))
                    filled += len(found)
        if rows * columns > 10 * filled + limits.MAX_PADDING:
            raise InputError(
                f"{source}: a sheet spans {rows:,} rows and {columns:,} columns, "
                "but nearly all of it is empty.\nDelete the stray cells far from the table."
            )
        limits.check_shape(source, rows, columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))
