"""How a model's table was read, so that files of new rows are read in the same way."""

from dataclasses import dataclass

from nearkin.storage.archive import require
from nearkin.table.table import Column, Kind


@dataclass(frozen=True)
class Origin:
    columns: tuple[Column, ...]  # with the target
    layout: tuple[str, ...]  # the file's columns in order; stand-ins name those that were dropped
    has_header: bool
    bitmaps: bool

    def check(self, features: list[str]) -> None:
        names = [column.name for column in self.columns]
        require(len(set(names)) == len(names), "two columns have one name")
        require(set(features) <= set(names) <= set(self.layout), "its columns do not match its table")
        require(all(column.holds is not Kind.IGNORED for column in self.columns), "a column has no kind")
