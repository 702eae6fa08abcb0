"""What a branch, or a whole path, asks of one column. A condition can say itself in words."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from nearkin.model.schema import Feature
from nearkin.model.values import decode
from nearkin.table.table import Kind
from nearkin.text import visible, written

_MISREAD = re.compile(r'^$|^\s|\s$|[,"*]|\b(and|or|not|then)\s|^(blank|unseen)$')


@dataclass(frozen=True)
class Range:
    """Numbers above `low` and up to `high`; dates from `low` and before `high`."""

    feature: Feature
    blank: bool  # whether a blank meets the condition
    low: float
    high: float

    def within(self, earlier: Range) -> Range:
        low, high = max(self.low, earlier.low), min(self.high, earlier.high)
        return Range(self.feature, self.blank and earlier.blank, low, high)

    @property
    def only_blank(self) -> bool:
        return self.low >= self.high

    @property
    def bounds(self) -> list[tuple[str, str]]:
        """Each comparison that a filled cell must meet, and its exact value."""
        signs = (">=", "<") if self.feature.kind is Kind.DATE else (">", "<=")
        ends = zip(signs, (self.low, self.high), strict=True)
        return [(sign, exactly(self.feature, end)) for sign, end in ends if math.isfinite(end)]

    def words(self, *, blanks: bool = True, unseen: bool = True) -> str:
        name, bounds = visible(self.feature.name), self.bounds
        if self.only_blank:
            return f"{name} is blank"
        if not bounds:
            return f"{name} is {'anything' if self.blank else 'not blank'}"
        text = " ".join([name, *bounds[-1]])
        if len(bounds) == 2:
            text = f"{bounds[0][1]} {bounds[0][0].replace('>', '<')} {text}"
        return text + (" (or blank)" if self.blank and blanks else "")


@dataclass(frozen=True)
class Members:
    """One of `values`; or, on the way that unseen values take, anything but those `excluded`."""

    feature: Feature
    blank: bool
    values: frozenset[float]  # that the training rows had
    excluded: frozenset[float] | None

    def within(self, earlier: Members) -> Members:
        blank = self.blank and earlier.blank
        if self.excluded is None:
            return Members(self.feature, blank, self.values, None)
        if earlier.excluded is None:
            return Members(self.feature, blank, earlier.values - self.excluded, None)
        return Members(self.feature, blank, self.values, self.excluded | earlier.excluded)

    def decoded(self, values: Iterable[float]) -> list[Any]:
        return decode(self.feature, np.array(sorted(values)))

    def words(self, *, blanks: bool = True, unseen: bool = True) -> str:
        """Without `unseen`, names only the values that the training rows had here."""
        name, values, also = visible(self.feature.name), self.values, ["blank"] * (self.blank and blanks)
        if self.excluded is not None and unseen:
            known = max(len(self.feature.labels) - len(self.excluded), len(values))
            if known > len(self.excluded):
                listed = _alternatives(self.decoded(self.excluded)) if self.excluded else "blank"
                return f"{name} is not {listed}" + (" (or is blank)" if also else "")
            values |= frozenset(range(len(self.feature.labels))) - self.excluded
            also.append("unseen")
        if not values:
            return f"{name} is {' or '.join(also) or 'blank'}"
        return f"{name} is {_alternatives(self.decoded(values))}" + (
            f" (or {' or '.join(also)})" * bool(also)
        )


Condition = Range | Members


def word(value: object) -> str:
    """A user's value, in quotes if it could be read as part of the sentence around it."""
    text = visible(written(value))
    return '"' + text.replace('"', '""') + '"' if _MISREAD.search(text) else text


def exactly(feature: Feature, value: float) -> str:
    """A threshold with every digit that it has, and no more."""
    if feature.kind is Kind.DATE:
        moment = np.datetime64(int(value), "us")
        unit = next(unit for unit in ("D", "s", "us") if moment.astype(f"datetime64[{unit}]") == moment)
        text = str(moment.astype(f"datetime64[{unit}]")).replace("T", " ")
        return text.rstrip("0") if unit == "us" else text
    if feature.origin:
        return f"{(feature.origin + Decimal(repr(value))).normalize():f}"
    return repr(value + 0.0).removesuffix(".0")


def _alternatives(values: list[Any]) -> str:
    *most, last = map(word, values)
    return f"{', '.join(most)} or {last}" if most else last
