"""`--report`: each command's result as one HTML file that needs nothing else."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearkin.cli.reports import evaluate, explain, outliers, tree
    from nearkin.cli.reports.file import ReportFile

__all__ = ["evaluate", "explain", "outliers", "reserve", "tree"]


def reserve(
    path: Path | None, inputs: Sequence[str], other_output: Path | None = None
) -> "ReportFile | None":
    """Call it before the long work. Without a path, nothing that draws is loaded."""
    if path is None:
        return None
    from nearkin.cli.reports.file import ReportFile

    return ReportFile(path, inputs, other_output)


def __getattr__(name: str) -> Any:
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
