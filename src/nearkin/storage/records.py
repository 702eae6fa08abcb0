"""Frozen dataclasses to JSON and back.

The annotations say what each field may hold, so a file chooses nothing but values. The names of the
classes and their fields are therefore the format: add fields with defaults, and rename none.
"""

import math
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from nearkin.storage.archive import Damaged, require

_field_types = cache(get_type_hints)


def to_json(value: Any, arrays: list[np.ndarray]) -> Any:
    """Arrays are appended to `arrays`, and named by their position there."""
    if is_dataclass(value):
        record = {field.name: to_json(getattr(value, field.name), arrays) for field in fields(value)}
        return {"type": type(value).__name__, **record}
    if isinstance(value, np.ndarray):
        arrays.append(value.astype(np.int64) if value.dtype.kind == "i" else value)
        return {"type": "ndarray", "number": len(arrays) - 1}
    if isinstance(value, tuple):
        return [to_json(item, arrays) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return {"type": "float", "infinity": 1 if value > 0 else -1}
    return value.item() if isinstance(value, np.generic) else value


def from_json(expected: Any, value: Any, arrays: list[np.ndarray]) -> Any:
    options = get_args(expected) if isinstance(expected, UnionType) else (expected,)
    if isinstance(value, dict):
        for option in options:
            if option.__name__ == value.get("type"):
                return _from_object(option, value, arrays)
    elif type(value) in options:
        require(not isinstance(value, float) or math.isfinite(value), "a number is not finite")
        return value
    for option in options:
        if get_origin(option) is tuple and isinstance(value, list):
            return tuple(from_json(get_args(option)[0], item, arrays) for item in value)
        if option is float and type(value) is int and abs(value) < 2**53:
            return float(value)
        if isinstance(option, type) and issubclass(option, Enum) and value in list(option):
            return option(value)
    raise Damaged("a value is of the wrong type")


def _from_object(kind: Any, record: dict[str, Any], arrays: list[np.ndarray]) -> Any:
    if kind is float:
        return math.inf if record.get("infinity") == 1 else -math.inf
    if kind is np.ndarray:
        number = record.get("number")
        require(type(number) is int and 0 <= number < len(arrays), "an array is missing")
        return arrays[record["number"]]
    require(is_dataclass(kind), "a value is of the wrong type")
    given, types = record.keys() - {"type"}, _field_types(kind)
    needed = {field.name for field in fields(kind) if field.default is MISSING}
    require(needed <= given <= types.keys(), f"a {kind.__name__} has the wrong fields")
    return kind(**{name: from_json(types[name], record[name], arrays) for name in given})
