"""A dict of columns as a table, for rows and ids that come with no frame."""

import datetime
import importlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from sigpath._frames import Result, array_parts, as_label, distinct, time_parts
from sigpath._times import as_instants
from sigpath._types import Array


class Columns:
    """Lists or arrays by name."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.names, self.values = list(map(str, columns)), list(columns.values())

    def column(self, position: int) -> object:
        return column_of(self.values[position], self.names[position])

    def sample(self) -> list[str]:
        return []

    def build(self, result: Result) -> dict[str, Array]:
        rows = result.rows.view(np.intp)
        columns = {name: _as_array(self.values[at])[rows] for at, name in result.keys}
        if result.words is None:
            return columns | dict(zip(result.names, result.values, strict=True))
        words = np.array(result.words[1])[result.words[0].view(np.intp)]
        return columns | dict(zip(result.names, (words, result.values), strict=True))


def column_of(values: Any, name: str) -> object:
    """What the core builds an Arrow array from, for numbers, times or labels."""
    array = _as_array(values)
    if array.ndim != 1:
        raise TypeError(f"{name!r} must be one value for each row, as every other column is")
    if array.dtype.kind in "biuf":
        return array_parts(array)
    if array.dtype.kind in "mM":
        return time_parts(as_instants(array), is_zoned=False)
    cells = [None if _is_missing(cell) else cell for cell in array]
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, datetime.date | datetime.timedelta):
        return time_parts(as_instants(array), getattr(first, "tzinfo", None) is not None)
    labels = list(dict.fromkeys(cell for cell in cells if cell is not None))
    places = {label: code for code, label in enumerate(labels)}
    codes = np.array([places.get(cell, -1) for cell in cells], np.int64)
    return array_parts(codes, codes < 0, texts=distinct([*map(as_label, labels)], repr(name)))


def as_whole(numbers: list[int]) -> Array:
    """Integers, exactly. Unasked, NumPy makes floats of small ones beside those past 2**63."""
    for dtype in (np.int64, np.uint64):
        if (
            np.iinfo(dtype).min
            <= min(numbers, default=0)
            <= max(numbers, default=0)
            <= np.iinfo(dtype).max
        ):
            return np.array(numbers, dtype)
    return np.array(numbers, object)


def _as_array(values: Any) -> Array:
    if not isinstance(values, list | tuple):
        return np.asarray(values)
    array = np.array(values)
    if array.dtype.kind == "f" and all(isinstance(value, int | np.integer) for value in values):
        return as_whole(list(map(int, values)))
    # Text would take in a NaN or a number that stands among it.
    return np.array(values, object) if array.dtype.kind in "SU" else array


def _is_missing(cell: object) -> bool:
    pandas_gap = getattr(sys.modules.get("pandas"), "NA", None)
    return cell is None or cell is pandas_gap or (isinstance(cell, float) and cell != cell)


def table_of(columns: dict[str, Any], package: str) -> Any:
    """The columns as a table of pandas, polars or pyarrow."""
    module = importlib.import_module(package)
    return (getattr(module, "DataFrame", None) or module.table)(columns)
