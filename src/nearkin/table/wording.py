"""Users' text inside messages: short, and with nothing in it that a terminal would act on."""

import shlex
from collections.abc import Sequence

_LONGEST = 60


def quoted(value: object) -> str:
    text = str(value)
    return f'"{_printable(text if len(text) <= _LONGEST else text[:_LONGEST] + "...")}"'


def listed(values: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def flag(option: str, value: str) -> str:
    """An option as it would be typed in a shell."""
    shown = quoted(value)[1:-1]
    return f"--{option} {shown if shown.isidentifier() else shlex.quote(shown)}"


def cause(error: BaseException) -> str:
    """The gist of another library's error."""
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return _printable(text.splitlines()[0][:200].rstrip("."))


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
