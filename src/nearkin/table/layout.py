"""From a grid of text to the table in it: no titles, blank rows or totals, and a name for each column."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.table.cells import Cells
from nearkin.table.header import Top
from nearkin.table.names import numbered_names, tidy_name, unique_names
from nearkin.table.options import ReadOptions
from nearkin.table.shapes import TEXT, shapes_of
from nearkin.table.table import Table
from nearkin.table.totals import without_totals
from nearkin.table.wording import counted, listed, quoted

_FOOTNOTE = re.compile(r"```|[#*(]|\D+[:：]")
_LONGEST_FOOTER = 10


def find_table(grid: Cells, options: ReadOptions, like: Table | None) -> Cells:
    cells = grid.trimmed()
    blank = _is_blank(cells.frame)
    if blank.all():
        raise InputError(f"{cells.source} is empty.")
    filled = cells.rows(~blank) if blank.any() else cells
    top = Top(filled)
    start, has_header = _find_header(filled, top, options, like)
    first = start + has_header
    if has_header and (top.is_rule(first) or top.is_units(first)):
        cells.notes.append(
            f"Skipped {filled.line(first)}, below the header: {listed(top.rows[first].filled)}."
        )
        first += 1
    header = filled.frame.row(start) if has_header else None
    end = _footer_start(filled, first)

    is_data = np.zeros(len(blank), dtype=bool)
    is_data[np.flatnonzero(~blank)[first:end]] = True
    inside = np.arange(len(blank)) > np.flatnonzero(~blank)[start]
    if like and cells.widths is not None:
        is_data |= inside & _blank_questions(blank, cells.widths, is_data)
    if skipped := int((inside & blank & ~is_data).sum()):
        cells.notes.append(f"Skipped {counted(skipped, 'blank row')}.")
    if not is_data.any():
        raise InputError(
            f"{cells.source} has a header but no rows.\nIf {filled.line(start)} is data, pass --no-header."
        )
    body = replace(cells.rows(is_data), has_header=has_header)
    body = _named(body, header, options, like, _width_of(filled, start))
    return without_totals(_without_repeated_header(body, header))


def _is_blank(frame: pl.DataFrame) -> np.ndarray:
    blank = np.ones(frame.height, dtype=bool)
    for column in frame:
        if not blank.any():
            break
        blank &= column.is_null().to_numpy()
    return blank


def _blank_questions(blank: np.ndarray, widths: np.ndarray, is_data: np.ndarray) -> np.ndarray:
    """Among new rows `,,` is owed an answer too, unless it is part of a spreadsheet's empty tail."""
    questions = blank & (widths > 1)
    tail = np.arange(len(blank)) > np.flatnonzero(is_data).max(initial=len(blank))
    return questions & ~tail if (questions & tail).sum() > 1 else questions


def _find_header(cells: Cells, top: Top, options: ReadOptions, like: Table | None) -> tuple[int, bool]:
    """The table's first row, and whether that is its header."""
    known = like.layout if like else options.names if options.header is None else ()
    start = top.naming(tuple(known)) if known else None
    if start is not None:
        has_header = True
    elif options.header is False:
        start, has_header = next(at for at, row in enumerate(top.rows) if row.fits), False
    else:
        start = top.start()
        has_header = options.header or _guess_header(cells, top, start, options, like)
        start = start if has_header else top.first_data(start)
    _skip_titles(cells, top, start, has_header)
    return start, has_header


def _guess_header(cells: Cells, top: Top, start: int, options: ReadOptions, like: Table | None) -> bool:
    line, has_header = cells.line(start), top.is_header(start)
    if like:
        expected = like.has_header and len(top.rows) > start + 1
        return expected and not top.recurs(start) if has_header is None else has_header
    if options.names:
        if has_header:
            cells.notes.append(f"Put --names in place of the header on {line} (--no-header).")
        return bool(has_header)
    if has_header is None:
        has_header = not top.recurs(start)
        if has_header:
            cells.notes.append(f"Took {line} for the header (--no-header).")
    if not has_header:
        cells.notes.append(f"Found no header: {line} looks like data (--header, --names).")
    return has_header


def _skip_titles(cells: Cells, top: Top, start: int, has_header: bool) -> None:
    if start == 0:
        return
    above, first = top.rows[start - 1], top.rows[start]
    # With no header below it, a misfit that has several cells was meant for the header or for data.
    is_remark = len(above.filled) < 2 or first.line - above.line > 1 or _FOOTNOTE.match(above.filled[0])
    if not (has_header or above.fits or (is_remark and set(above.shapes) & {TEXT})):
        raise _wrong_length(cells, start, _width_of(cells, start - 1), cells.line(start - 1))
    where = cells.line(0) + (f" to {top.rows[start - 1].line:,}" if start > 1 else "")
    title = next(iter(top.rows[0].filled), "")
    cells.notes.append(f"Skipped {where}, above the table: {quoted(title)}.")


def _footer_start(cells: Cells, first: int) -> int:
    """Remarks below the table: lone texts after a gap, or marked as in `Source: ...` and `* ...`."""
    height = end = cells.frame.height
    if cells.frame.width == 1 or cells.lines is None:
        return height
    for at in range(height - 1, max(first, height - _LONGEST_FOOTER - 1), -1):
        row = cells.frame.row(at)
        filled = [cell for cell in row if cell]
        short = _width_of(cells, at) < _width_of(cells, first)
        if not (short or (len(filled) == 1 and cells.frame.width > 2)) or shapes_of(filled[:1]) != [TEXT]:
            break
        gap = cells.lines[at] - cells.lines[at - 1] > 1 and len(filled) == 1
        if gap or _FOOTNOTE.match(filled[0]):
            end, remark = at, filled[0]
    if end < height:
        cells.notes.append(
            f"Skipped {counted(height - end, 'row')} below the table, "
            f"from {cells.line(end)}: {quoted(remark)}."
        )
    return end


def _width_of(cells: Cells, row: int) -> int:
    return cells.frame.width if cells.widths is None else int(cells.widths[row])


def _named(
    body: Cells, header: tuple[str | None, ...] | None, options: ReadOptions, like: Table | None, width: int
) -> Cells:
    """Checks every row against the first one's `width`, and drops the empty margins."""
    columns = body.frame.get_columns()
    used = [
        at for at, cells in enumerate(columns) if cells.null_count() < len(cells) or (header and header[at])
    ]
    _check_lengths(
        body,
        width,
        max((at + 1 for at in used if at < width), default=0),
        "the header" if header else body.line(0),
    )
    expected = like.positional_layouts() if like else [options.names] if options.names else []
    if header is None:
        span = range(used[0], used[-1] + 1)
        fitting = [at for at in (range(width), range(used[-1] + 1)) if len(at) in map(len, expected)]
        used = list(fitting[0] if fitting else span)
    if options.names and not like:
        if len(options.names) != len(used):
            raise InputError(
                f"--names gives {counted(len(options.names), 'name')}, "
                f"but {body.source} has {counted(len(used), 'column')}."
            )
        names = unique_names(options.names)
    elif header:
        names = unique_names([header[at] for at in used])
        written = [header[at] for at in used]
        if changed := [
            name for name, cell in zip(names, written, strict=True) if name != tidy_name(cell or "")
        ]:
            body.notes.append(
                f"Gave columns with an empty or repeated name the names {listed(changed)} (--names)."
            )
    else:
        names = numbered_names(len(used))
    return replace(
        body, frame=pl.DataFrame({name: columns[at] for name, at in zip(names, used, strict=True)})
    )


def _check_lengths(body: Cells, width: int, needed: int, reference: str) -> None:
    if body.widths is None:
        return
    wrong = body.widths < needed
    for cells in body.frame.get_columns()[width:]:
        wrong |= cells.is_not_null().to_numpy()
    if wrong.any():
        raise _wrong_length(body, int(wrong.argmax()), width, reference)


def _wrong_length(cells: Cells, row: int, expected: int, reference: str) -> InputError:
    width = _width_of(cells, row)
    remedy = (
        "Put quotes around a cell that holds the separator" if width > expected else "Add the missing cells"
    )
    return InputError(
        f"{cells.place(row)}: this row has {counted(width, 'cell')}, but {reference} has {expected:,}.\n"
        f"{remedy}, or pass --sep."
    )


def _without_repeated_header(body: Cells, header: tuple[str | None, ...] | None) -> Cells:
    """Files that were joined end to end repeat it."""
    names = [cell for cell in header or () if cell]
    if len(names) < max(2, body.frame.width) or TEXT not in shapes_of(names[:10]):
        return body
    repeats = np.ones(body.frame.height, dtype=bool)
    for cells, name in zip(body.frame, names, strict=True):
        repeats &= cells.eq_missing(name).to_numpy()
        if not repeats.any():
            return body
    body.notes.append(
        f"Skipped the header where it comes again, first on {body.line(int(repeats.argmax()))}."
    )
    return body.rows(~repeats)
