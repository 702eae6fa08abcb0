"""Reads a Parquet or .xls file in a process of its own first.

Their readers trust the sizes that a file declares. On a damaged one they can end the whole process, which no
`except` catches, or print a Rust backtrace.
"""

import subprocess
import sys

from nearkin.errors import InputError

PARQUET, WORKBOOK = "Parquet", "an Excel workbook"
_REFUSED = 2


def rehearse(raw: bytes, source: str, what: str, sheet: str | int | None = None) -> None:
    command = [sys.executable, "-P", "-m", __name__, source, what, *([] if sheet is None else [str(sheet)])]
    child = subprocess.run(command, input=raw, capture_output=True, check=False)
    if child.returncode == _REFUSED and child.stdout:
        raise InputError(child.stdout.decode())
    if child.returncode not in range(_REFUSED + 1):  # a child that could not start says nothing of the file
        raise InputError(
            f"{source} cannot be read as {what}: it is damaged, or too large for the memory.\n"
            "Save it again, or use a part of it."
        )


def _main(source: str, what: str, sheet: str | None = None) -> None:
    from nearkin.table.parquet import read_parquet
    from nearkin.table.workbook import read_workbook

    raw = sys.stdin.buffer.read()
    try:
        if what == PARQUET:
            read_parquet(raw, source)
        else:
            read_workbook(raw, source, sheet, optional=True)
    except InputError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _main(*sys.argv[1:])
