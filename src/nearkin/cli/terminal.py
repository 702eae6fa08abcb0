"""Everything that reaches the terminal goes through here, so that users' text stays text.

Results go to standard output (`say`, `print_table`, `print_json`), all else to standard error (`tell`).
"""

import io
import json
import logging
import math
import re
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# Control characters, line separators, the marks that reorder text, and undecodable bytes of file names.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    r"""One line of text, with whatever a terminal would act on spelled out, as in `\x1b` or `\n`."""
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


def say(line: str = "") -> None:
    """Print one line of the result."""
    print(visible(line))


def tell(message: str) -> None:
    """Print a note or an error, which may have several lines."""
    print(*map(visible, message.split("\n")), sep="\n", file=sys.stderr)


def tell_notes(notes: Iterable[str]) -> None:
    for note in notes:
        tell(f"Note: {note}")


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[int] = (), widest: int = 60
) -> None:
    """Print aligned columns. Those at the positions in `right` align right; cells are cut to `widest`."""
    from rich.cells import cell_len, set_cell_size

    def fitted(cell: str) -> str:
        cell = visible(cell)
        return cell if cell_len(cell) <= widest else set_cell_size(cell, widest - 3) + "..."

    def padded(cell: str, position: int) -> str:
        padding = " " * (widths[position] - cell_len(cell))
        return padding + cell if position in right else cell + padding

    lines = [[fitted(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(padded(cell, position) for position, cell in enumerate(line)).rstrip())


def print_json(result: dict[str, Any]) -> None:
    """Print one strict JSON object. NaN and infinity become null, and dates ISO text."""
    print(json.dumps(_strict(result), allow_nan=False))


def _strict(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {_strict(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value.isoformat() if hasattr(value, "isoformat") else value


def cell(value: object) -> str:
    """A table's value as its owner would write it: 80 and true, not 80.0 and True."""
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "(blank)" if value is None else str(value)


def number_format(amounts: Iterable[float]) -> Callable[[float], str]:
    """One format for a column of amounts: their points line up, and the largest has four digits or more."""
    largest = max((amount for amount in amounts if math.isfinite(amount)), default=0) or 1
    if not 1e-4 <= largest < 1e15:
        return "{:.3e}".format
    return f"{{:,.{max(0, 3 - math.floor(math.log10(largest)))}f}}".format


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the amount of work just done. Draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return

    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.advance(task, done)


class _Notes(logging.Handler):
    """Shows each logged note once, however many folds repeat it."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()
        self.on_a_terminal = sys.stderr.isatty()  # asked now, before a progress bar takes the stream over

    def emit(self, record: logging.LogRecord) -> None:
        note = record.getMessage()
        explains_a_wait = record.name.startswith("nearkin.native") and record.levelno < logging.WARNING
        if note not in self.shown and (self.on_a_terminal or not explains_a_wait):
            self.shown.add(note)
            tell(f"Note: {note}")


@contextmanager
def attached() -> Iterator[None]:
    """While a command runs, show the library's notes, and survive a console that lacks a character."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, notes = logging.getLogger("nearkin"), _Notes()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(notes)
    try:
        yield
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
