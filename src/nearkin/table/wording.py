"""Users' text inside messages: short, and with nothing in it that a terminal would act on."""

from collections.abc import Sequence

_LONGEST = 60


def quoted(value: object) -> str:
    text = str(value)
    short = text if len(text) <= _LONGEST else text[:_LONGEST] + "..."
    return '"' + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in short) + '"'


def listed(values: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
