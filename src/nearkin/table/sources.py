"""Which reader a source needs. A file is known by its first bytes, whatever its name ends in."""

from dataclasses import replace
from pathlib import Path, PurePosixPath

from nearkin.errors import InputError
from nearkin.table import bitmaps, files
from nearkin.table.cells import Cells
from nearkin.table.delimited import read_delimited
from nearkin.table.layout import find_table
from nearkin.table.options import ReadOptions
from nearkin.table.parquet import read_parquet
from nearkin.table.samples import read_sample
from nearkin.table.table import Table
from nearkin.table.workbook import read_workbook

_GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"


def read_cells(source: str | Path, options: ReadOptions, like: Table | None) -> Cells:
    """The source's data rows under their column names."""
    name = str(source)
    if name.startswith("sample:"):
        return read_sample(name)
    if name == "-":
        name, inside = "standard input", PurePosixPath()
        raw = files.read_standard_input(name)
    else:
        path, inside = files.locate(source)
        if path.is_dir():
            return bitmaps.read_bitmaps(files.folder_members(path, name), name)
        raw = files.read_file(path, name)
    if raw.startswith(_ZIP):
        return _from_zip(raw, inside, name, options, like)
    return _from_bytes(raw, name, options, like)


def _from_zip(
    raw: bytes, inside: PurePosixPath, source: str, options: ReadOptions, like: Table | None
) -> Cells:
    archive = files.open_zip(raw, source)
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return _from_bytes(raw, source, options, like)
    members = files.zip_members(archive, inside, source)
    if len(members) == 1 and not bitmaps.is_image(members[0].path):
        return _from_bytes(members[0].read(), source, options, like)
    return bitmaps.read_bitmaps(members, source)


def _from_bytes(raw: bytes, source: str, options: ReadOptions, like: Table | None) -> Cells:
    if raw.startswith(_GZIP):
        raw = files.gunzip(raw, source)
    if not raw:
        raise InputError(f"{source} is empty.")
    if raw.startswith(_PARQUET) and (raw.endswith(_PARQUET) or source.lower().endswith(".parquet")):
        return read_parquet(raw, source)
    if raw.startswith((*_ZIP, _OLD_WORKBOOK)):
        return find_table(read_workbook(raw, source, options.sheet, optional=bool(like)), options, like)
    path = PurePosixPath(Path(source).name)
    if bitmaps.is_image(path) or (like and like.row_names and bitmaps.is_text_bitmap(path, raw)):
        cells = bitmaps.read_bitmaps([files.Member(path, len(raw), lambda: raw)], str(Path(source).parent))
        return replace(cells, source=source)
    return find_table(read_delimited(raw, source, options, shared_options=bool(like)), options, like)
