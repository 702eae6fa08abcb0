"""A quick test of a row under a p that has no fast norm. On wide rows the closest one drops hardly any."""

from typing import Any

import numpy as np

from nearkin.native.emit import Memory, Value, Variable, constant, steps, subroutine, when
from nearkin.native.vectors import maximum, minimum, on_stack
from nearkin.search.metrics.minkowski import Manhattan, Norm, term_at

_LANES = 16
_WORTH_TESTING = 4  # columns


def may_be_within(norm: Any, limit: Value, row: Any, stride: Value, query: Memory) -> Value:
    """Emit false only if the row `row[::stride]` is further from the query than the limit."""
    passes = Variable(constant(True, np.bool_))
    is_tested = norm.p.differs(norm.power) & (query.shape[0] >= _WORTH_TESTING) & (limit > 1e-300)
    with when(is_tested, likely=False):
        passes.value = (
            _rough_sum(Manhattan(*norm), constant(0.99, np.float64) / limit, row, stride, query) <= 1
        )
    return passes.value


@subroutine(np.float64)
def _rough_sum(norm: Norm, scale: Value, row: Any, stride: Value, query: Memory) -> Value:
    """About the sum of the powers of the scaled gaps. With each taken at 0.99, it is below the true sum.

    That factor lowers a logarithm by 0.0145. `_logarithm` raises it by under 0.008, and `_exponential` adds
    under 0.005 more, while p is at least 1. The floors add under 2**-100 for each column.
    """
    gaps, sums = on_stack(np.float64, _LANES), Variable(constant(0, np.float64, _LANES))
    for first in steps(0, query.shape[0], _LANES):
        gaps[0] = constant(0, np.float64, _LANES)
        for column in steps(first, minimum(first + _LANES, query.shape[0])):
            gaps[column - first] = term_at(norm, row, stride, query, column)
        shares = minimum(maximum(gaps.load(0, _LANES) * scale, 2.0**-100), 2)
        exponents = _logarithm(shares.to(np.float32)).to(np.float64) * norm.p
        sums.value += _exponential(minimum(maximum(exponents, -101), 1).to(np.float32)).to(np.float64)
    return sums.value.fold(Value.__add__)


def _logarithm(numbers: Value) -> Value:
    """To base 2: the exponent, and a parabola in the fraction."""
    bits = numbers.view(np.int32)
    fraction = (bits & 0x7FFFFF).to(np.float32) * 2.0**-23
    return ((bits >> 23) - 127).to(np.float32) + fraction + fraction * (1 - fraction) * 0.3466


def _exponential(exponents: Value) -> Value:
    """The reverse."""
    whole = exponents.apply("floor")
    fraction = exponents - whole
    return ((whole.to(np.int32) + 127) << 23).view(np.float32) * (
        1 + fraction - fraction * (1 - fraction) * 0.3431
    )
