"""From the model options to a fitted model, and back to words."""

import math
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from nearkin.auto import AutoKNNClassifier, AutoKNNRegressor
from nearkin.auto.estimators import AutoKNN
from nearkin.auto.rows import read_captions
from nearkin.cli import terminal
from nearkin.cli.problem import Problem, rows_with_target
from nearkin.model.gate import RawTable
from nearkin.model.task import CLASSIFICATION
from nearkin.table.names import unique_names
from nearkin.text import written

_SCALE_WORDS = {
    "learned": "learned distance",
    "zscore": "z-scores",
    "minmax": "min-max scaling",
    "none": "no scaling",
}
_POWER_WORDS = {1: "Manhattan", 2: "Euclidean", math.inf: "Chebyshev"}


@dataclass(frozen=True)
class Recipe:
    """None stands for an option that was not given."""

    model: str | None
    k: int | None
    scale: str | None
    p: float | None
    weights: str | None

    @property
    def name(self) -> str:
        return self.model or "knn"

    def build(self, task: str, features: list[str]) -> AutoKNN:
        """What to ignore was decided on reading the whole table; the model may not decide otherwise."""
        kind = AutoKNNClassifier if task == CLASSIFICATION else AutoKNNRegressor
        return kind(
            self.k or "auto",
            scale=self.scale or "learned",
            p=self.p,
            weights=self.weights or "auto",
            keep=features,
        )

    def fit(self, problem: Problem, features: list[str]) -> AutoKNN:
        table, task = problem.table, problem.task.value
        rows = rows_with_target(table, problem.target.value)
        target = table.frame[problem.target.value].gather(rows)
        with terminal.progress_bar("Learning"):
            model = self.build(task, features)
            model.fit(table.frame[features][rows], _as_classes(target) if task == CLASSIFICATION else target)

        captions = [table.frame[column.name] for column in table.columns if column.reason]
        if table.row_names:
            captions.insert(0, pl.Series(unique_names([*table.frame.columns, "file"])[-1], table.row_names))
        shown = (
            read_captions(RawTable(pl.DataFrame(captions)[rows]), range(len(captions))) if captions else ()
        )
        model.rows_ = replace(model.rows_, captions=shown, positions=rows)
        return model


def _as_classes(target: pl.Series) -> pl.Series:
    """A classifier takes no dates or fractions, so they become their text."""
    if target.dtype.is_temporal() or (target.dtype.is_float() and (target != target.round()).any()):
        return pl.Series(target.name, list(map(written, target)))
    return target


def describe(model: Any) -> str:
    rule, p = model.tuning_.rule, model.tuning_.distance.p
    words = [f"k={rule.k}", _SCALE_WORDS[model.scale]]
    if model.scale != "learned" or p != 1:
        words.append(_POWER_WORDS.get(p, f"p={p:g}"))
    votes = "nearer rows count more" if rule.inverse or rule.falloff else "equal votes"
    return ", ".join([*words, "balanced votes" if rule.balanced else votes])
