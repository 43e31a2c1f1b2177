"""Times that the samples hold, so that they follow them through any split."""

import operator
from typing import Any

import numpy as np

from sigpath import _core
from sigpath._names import frame_names


def index_times(X: Any) -> list[Any]:
    """The last level of each series' index."""
    if not all(hasattr(series, "iloc") for series in X):
        raise ValueError(
            'times="index" needs pandas series or frames, or an (instance, time) index'
        )
    return [series.index.get_level_values(-1) for series in X]


def without_times(X: Any, column: Any, names: list[str] | None) -> tuple[Any, Any]:
    """Series ``(points, columns)`` without the column of this name or position, and that column."""
    if isinstance(column, str):
        if names is None:
            raise ValueError(f"X has no names to find times={column!r} by; give a position")
        column = _core.find_column(names, column)
    if isinstance(X, np.ndarray):
        return _split(X, operator.index(column))
    pairs = [_split(series, operator.index(column)) for series in X]
    return [series for series, _ in pairs], [times for _, times in pairs]


def _split(series: Any, position: int) -> tuple[Any, Any]:
    names, count = frame_names(series), np.shape(series)[-1]
    if count < 2 or not -count <= position < count:
        raise ValueError(f"times must be one of several columns, not {position} of {count}")
    rest = [other for other in range(count) if other != position % count]
    if names is not None and not hasattr(series, "iloc"):
        return series.select([names[other] for other in rest]), series[names[position]]
    cells = series.iloc if names else np.asanyarray(series)
    return cells[..., rest], cells[..., position]
