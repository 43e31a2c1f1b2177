"""A dict of columns as a table, for rows and ids that come with no frame."""

import datetime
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
        columns = {name: np.asarray(self.values[at])[rows] for at, name in result.keys}
        if result.words is None:
            return columns | dict(zip(result.names, result.values, strict=True))
        words = np.array(result.words[1])[result.words[0].view(np.intp)]
        return columns | dict(zip(result.names, (words, result.values), strict=True))


def column_of(values: Any, name: str) -> object:
    """What the core builds an Arrow array from, for numbers, times or labels."""
    array = values if isinstance(values, np.ndarray) else np.array(values)
    if array.ndim != 1:
        raise TypeError(f"{name!r} must be one value for each row, as every other column is")
    if array.dtype.kind in "biuf":
        return array_parts(array)
    if array.dtype.kind in "mM":
        return time_parts(as_instants(array), is_zoned=False)
    first = values[0]
    if isinstance(first, datetime.date | datetime.timedelta):
        return time_parts(as_instants(array), getattr(first, "tzinfo", None) is not None)
    labels = list(dict.fromkeys(value for value in values if value is not None))
    places = {label: code for code, label in enumerate(labels)}
    codes = np.array([places.get(value, -1) for value in values], np.int64)
    return array_parts(codes, codes < 0, texts=distinct([*map(as_label, labels)], repr(name)))
