"""A folder of bitmaps as a table: a row for each file, a column for each pixel, and a label."""

import io
import re
import warnings
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.table import files, limits
from nearkin.table.cells import Cells
from nearkin.table.decoding import decode
from nearkin.table.wording import counted, listed, quoted

LABEL = "label"

_IMAGE_ENDINGS = {".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pbm", ".pgm", ".ppm"}
_IMAGE_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_PAPERWORK = re.compile(r"readme|licen[cs]e|copying|labels|classes", re.IGNORECASE)
_SPLIT_FOLDER = re.compile(
    r"(train|test|val)(ing|id|idation)?(?![a-z])|(?i:(train|test)(ing)?[ _-]?(set|data|digits))"
)
_DRAWING = str.maketrans(".#*X", "0111")


def is_image(path: PurePosixPath) -> bool:
    return path.suffix.lower() in _IMAGE_ENDINGS


def is_text_bitmap(path: PurePosixPath, raw: bytes) -> bool:
    """Tells one new bitmap from a table of new rows, whose header or rows are far longer."""
    lines = raw.split(b"\n", 3)
    return (
        path.suffix.lower() == ".txt"
        and len(lines) > 1
        and not re.search(rb"[a-z]", lines[0])
        and len(lines[0]) < 1024
    )


def read_bitmaps(members: list[files.Member], source: str) -> Cells:
    notes: list[str] = []
    chosen = _choose(members, source, notes)
    limits.check_bytes(source, sum(member.size for member in chosen))
    first = _pixels(chosen[0], source)
    limits.check_shape(source, len(chosen), first.size)
    bitmaps = [first]
    for member in chosen[1:]:
        bitmaps.append(_pixels(member, source))
        if bitmaps[-1].shape != first.shape:
            raise InputError(
                f"{_place(member, source)} is {_size(bitmaps[-1].shape)}, but {quoted(chosen[0].path)} is "
                f"{_size(first.shape)}.\nGive every bitmap the same size."
            )
    names = [f"pixel_{row}_{column}" for row, column in np.ndindex(first.shape)]
    frame = pl.DataFrame(np.stack(bitmaps).reshape(len(chosen), -1), schema=names, orient="row")
    paths = [member.path for member in chosen]
    labels, origin = _labels(paths)
    shade = ", in shades of grey" if is_image(paths[0]) else ""
    notes.append(
        f"Read {counted(len(paths), 'bitmap')} of {_size(first.shape)}{shade}, labelled by {origin}."
    )
    return Cells(
        source,
        frame.with_columns(pl.Series(LABEL, labels)),
        stored=True,
        target=LABEL,
        task="classification",
        row_names=tuple(map(str, paths)),
        pixels=True,
        notes=notes,
    )


def _choose(members: list[files.Member], source: str, notes: list[str]) -> list[files.Member]:
    """The images or, if there are none, the text grids."""
    chosen = [member for member in members if is_image(member.path)] or [
        member
        for member in members
        if member.path.suffix.lower() == ".txt" and not _PAPERWORK.fullmatch(member.path.stem)
    ]
    taken = {member.path for member in chosen}
    others = [member.path for member in members if member.path not in taken]
    if not chosen:
        remedy = f"To read a table, name one of its files: {listed(others)}." if others else "It is empty."
        raise InputError(f"{source} holds no bitmaps (.txt grids or images).\n{remedy}")
    if others:
        notes.append(f"Skipped {counted(len(others), 'other file')}: {listed(others, 3)}.")
    return chosen


def _labels(paths: list[PurePosixPath]) -> tuple[list[str], str]:
    folders = {path.parent.name for path in paths}
    if len(folders) > 1 and "" not in folders and not all(map(_SPLIT_FOLDER.match, folders)):
        labels, origin = [path.parent.name for path in paths], "subfolder"
    else:
        labels, origin = [path.stem.partition("_")[0] for path in paths], 'file name up to "_"'
    return [label.encode(errors="backslashreplace").decode() for label in labels], origin


def _pixels(member: files.Member, source: str) -> np.ndarray:
    read = _image_pixels if is_image(member.path) else _text_pixels
    return read(member.read(), _place(member, source))


def _image_pixels(raw: bytes, place: str) -> np.ndarray:
    from PIL import Image, ImageOps

    with files.reading(place, "an image"), warnings.catch_warnings(action="ignore"):
        opened = Image.open(io.BytesIO(raw), formats=_IMAGE_FORMATS)
        _check_size(opened.height, opened.width, place)
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # 16 bits, which Pillow would clip instead of scaling
            return (np.asarray(image) >> 8).astype(np.uint8)
        paper = Image.new("RGBA", image.size, "white")
        return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("L"))


def _text_pixels(raw: bytes, place: str) -> np.ndarray:
    """A character for each pixel, or whole numbers between spaces or commas."""
    if len(raw) > 16 * limits.MAX_PIXELS:
        raise InputError(
            f"{place} is larger than the limit of {limits.MAX_PIXELS:,} pixels.\nShrink the bitmaps."
        )
    text = decode(raw, place, None, []).replace(",", " ")
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), start=1) if line.strip()}
    if not lines:
        raise InputError(f"{place} is empty.")
    spaced = len(next(iter(lines.values())).split()) > 1
    rows = {number: line.split() if spaced else line.translate(_DRAWING) for number, line in lines.items()}
    width = len(next(iter(rows.values())))
    for number, row in rows.items():
        if not _is_pixel("".join(row), len(row) * 5) or (spaced and not all(map(_is_pixel, row))):
            column, cell = next((at, cell) for at, cell in enumerate(row, start=1) if not _is_pixel(cell))
            raise InputError(
                f"{place}, line {number}, column {column}: {quoted(cell)} is not a pixel.\n"
                "Correct it, or move the file out of the folder."
            )
        if len(row) != width:
            raise InputError(
                f"{place}, line {number}: this line has {counted(len(row), 'pixel')}, "
                f"but the first has {width}.\nCorrect the line."
            )
    _check_size(len(rows), width, place)
    if spaced:
        return np.array(list(rows.values()), dtype=np.int32)
    digits = np.frombuffer("".join(map("".join, rows.values())).encode(), dtype=np.uint8)
    return (digits - ord("0")).reshape(len(rows), width)


def _is_pixel(text: str, digits: int = 5) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= digits


def _check_size(height: int, width: int, place: str) -> None:
    if height * width > limits.MAX_PIXELS:
        raise InputError(
            f"{place} is {_size((height, width))}, and the limit is {limits.MAX_PIXELS:,} in all.\n"
            "Shrink the bitmaps."
        )


def _place(member: files.Member, source: str) -> str:
    return str(PurePosixPath(source, quoted(member.path)[1:-1]))


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[1]} x {shape[0]} pixels"
