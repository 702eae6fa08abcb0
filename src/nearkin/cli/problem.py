"""What a command is asked to predict, and from what: the target and the task, given or guessed."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from nearkin.errors import InputError
from nearkin.model.task import CLASSIFICATION, REGRESSION, Guess, guess_task
from nearkin.table import Kind, ReadOptions, Table
from nearkin.table.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Problem:
    table: Table
    target: Guess
    task: Guess

    @property
    def features(self) -> list[str]:
        return [name for name in self.table.usable if name != self.target.value]


def pose_problem(table: Table, reading: ReadOptions) -> Problem:
    """Each guess's reason names the option that overrides it; what the user chose has no reason."""
    if table.target is None:
        target = Guess(_last_column(table), "the last column; --target COL picks another")
        table = table.with_target(target.value)
    elif reading.target is None:
        own = "from the files' names" if table.row_names else "the sample's own; --target COL picks another"
        target = Guess(table.target, own)
    else:
        target = Guess(table.target, "")
    problem = Problem(table, target, _task(table, target.value, reading))
    if not problem.features:
        lines = [f"{table.name} has no usable column to predict {quoted(target.value)} from.", *table.notes]
        raise InputError("\n".join(lines))
    return problem


def rows_with_target(table: Table, target: str) -> np.ndarray:
    rows = np.flatnonzero(table.frame[target].is_not_null().to_numpy())
    if len(rows) == 0:
        raise InputError(f"{table.name}: {quoted(target)} is blank in every row, so it cannot be the target.")
    return rows


def _last_column(table: Table) -> str:
    last = table.columns[-1]
    if last.kind in (Kind.NUMBER, Kind.CATEGORY):
        return last.name
    candidates = [column.name for column in table.columns if column.kind in (Kind.NUMBER, Kind.CATEGORY)]
    raise InputError(
        f"{table.name}: the last column, {quoted(last.name)}, is {last.reason or 'a date'}, "
        "so it is probably not the one to predict.\nName the target with --target COL"
        + (f". The candidates are {listed(candidates, 20)}." if candidates else ".")
    )


def _task(table: Table, target: str, reading: ReadOptions) -> Guess:
    cells = table.frame[target].gather(rows_with_target(table, target))
    numeric = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
    if reading.task == REGRESSION and not numeric:
        raise InputError(
            f"{table.name}: regression needs numbers, but {quoted(target)} holds {quoted(cells[0])}.\n"
            "Pass --task classification, or another --target."
        )
    if reading.task:
        return Guess(reading.task, "")
    if cells.dtype.is_temporal():
        raise InputError(
            f"{table.name}: the target {quoted(target)} holds dates, which cannot be predicted.\n"
            "Pass another --target, or --task classification to treat each date as a class."
        )
    guess = guess_task(cells.to_numpy())
    if table.task and table.task != guess.value:
        guess = Guess(table.task, "labels" if table.task == CLASSIFICATION else "a quantity")
    other = REGRESSION if guess.value == CLASSIFICATION else CLASSIFICATION
    override = f"; --task {other} overrides" if numeric else "; --task regression needs numbers"
    return Guess(guess.value, f"the target holds {guess.reason}{override}")
