"""Turns whatever holds real numbers into the plain arrays that the compiled core borrows."""

import numbers
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from sigpath._types import Array

_LIST_OF_VECTORS = (
    "a list of 1-D sequences could be one path's points or a batch of series; "
    "pass np.stack(points) for one path, or [np.reshape(s, (-1, 1)) for s in series] for a batch"
)


def as_paths(paths: Any) -> Array | list[Array]:
    """One plain array, or for a list of 2-D paths, a list of plain arrays of one type."""
    if isinstance(paths, np.ndarray) and paths.dtype == object and paths.ndim == 1:
        paths = list(paths)
    if not isinstance(paths, Sequence) or isinstance(paths, str | bytes | memoryview):
        return as_numbers(paths, "paths")
    if len(paths) == 0:
        raise ValueError(
            "paths is an empty list, so it has no points and no channel count; "
            "an empty batch is an array of shape (0, points, channels)"
        )
    axes = as_numbers(paths[0], "path 0").ndim
    if axes == 1 and (
        any(hasattr(item, "ndim") for item in paths)
        or len({len(item) for item in paths if isinstance(item, Sequence)}) > 1
    ):
        raise ValueError(_LIST_OF_VECTORS)
    if axes < 2:
        return as_numbers(paths, "paths")
    arrays = [as_numbers(path, f"path {index}") for index, path in enumerate(paths)]
    for index, array in enumerate(arrays):
        if array.ndim != axes or (axes > 2 and array.shape != arrays[0].shape):
            raise ValueError(
                f"path {index} has shape {array.shape}, but path 0 has {arrays[0].shape}; "
                "in a list, each path is (points, channels)"
            )
    arrays = of_one_type(arrays)
    return arrays if axes == 2 else np.stack(arrays)


def as_numbers(values: Any, name: str) -> Array:
    """A C-ordered array of float32, float64, int64 or uint64, with NaN for what is missing."""
    try:
        array: Array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if array.dtype == object:
        array = _from_objects(array, name)
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind not in "biuf":
        found = {"c": "complex numbers", "U": "text", "S": "text", "T": "text"}
        raise TypeError(f"{name} must hold real numbers, not {found.get(kind, array.dtype)}")
    # Only 64-bit integers can lose digits as floats, so the core subtracts those itself.
    kept = (kind, size) in {("f", 4), ("i", 8), ("u", 8)}
    array = np.require(array, f"{kind}{size}" if kept else np.float64, ("C", "A", "E"))
    # Looked up, not imported: numpy.ma is slow to load, and a masked array has loaded it.
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(values, masked.MaskedArray) and masked.is_masked(values):
        array = np.ascontiguousarray(np.where(masked.getmaskarray(values), np.nan, array))
    return array


def of_one_type(arrays: list[Array]) -> list[Array]:
    """The arrays as they are if their types agree, and otherwise as float64."""
    if len({array.dtype for array in arrays}) == 1:
        return arrays
    return [array.astype(np.float64, copy=False) for array in arrays]


def _from_objects(array: Array, name: str) -> Array:
    """Converts Python objects one by one: ``astype`` would parse text and refuse nulls."""
    null = getattr(sys.modules.get("pandas"), "NA", None)
    items = [np.nan if item is None or item is null else item for item in array.flat]
    for index, item in enumerate(items):
        is_complex = isinstance(item, numbers.Complex) and not isinstance(item, numbers.Real)
        if is_complex or not isinstance(item, numbers.Number | np.bool_):
            place = tuple(map(int, np.unravel_index(index, array.shape)))
            raise TypeError(f"{name} must hold real numbers, but has {item!r:.60} at {place}")
    converted = np.array(items)
    try:
        return converted.astype(
            np.float64 if converted.dtype == object else converted.dtype
        ).reshape(array.shape)
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64; scale it down") from None
