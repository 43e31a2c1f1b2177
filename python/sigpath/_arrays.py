"""Turns whatever holds real numbers into the plain arrays that the compiled core borrows."""

import itertools
import numbers
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from sigpath import _core
from sigpath._names import column_names, matched
from sigpath._types import Array

# From a channel count to whether each channel may be shifted by a constant.
Shiftable: TypeAlias = Callable[[int], list[bool]]

_LARGEST_EXACT = 2**53
_LIST_OF_VECTORS = (
    "a list of 1-D sequences could be one path's points or a batch of series; "
    "pass np.stack(points) for one path, or [np.reshape(s, (-1, 1)) for s in series] for a batch"
)


def as_paths(paths: Any, shiftable: Shiftable) -> Array | list[Array]:
    """One plain array, or for a list of 2-D paths, a list of plain arrays of one type."""
    if type(paths) is list and _core.are_plain(paths):
        return paths
    if paths is None:
        raise TypeError("paths must be an array of numbers, not None")
    if isinstance(paths, np.ndarray) and paths.dtype == object and paths.ndim == 1:
        paths = list(paths)
    if not isinstance(paths, Sequence) or isinstance(paths, str | bytes | memoryview):
        return keep_increments([paths], [as_numbers(paths, "paths")], shiftable)[0]
    if len(paths) == 0:
        raise ValueError(
            "paths is an empty list, so it has no points and no channel count; "
            "an empty batch is an array of shape (0, points, channels)"
        )
    axes = as_numbers(paths[0], "path 0").ndim
    if axes == 1 and (
        any(hasattr(item, "__array__") for item in paths)
        or len({len(item) for item in paths if isinstance(item, Sequence)}) > 1
    ):
        raise ValueError(_LIST_OF_VECTORS)
    if axes < 2:
        return keep_increments([paths], [as_numbers(paths, "paths")], shiftable)[0]
    paths = matched(paths)
    arrays = [as_numbers(path, f"path {index}") for index, path in enumerate(paths)]
    for index, array in enumerate(arrays):
        if array.ndim != axes or (axes > 2 and array.shape != arrays[0].shape):
            raise ValueError(
                f"path {index} has shape {array.shape}, but path 0 has {arrays[0].shape}; "
                "in a list, each path is (points, channels)"
            )
    if len({array.dtype for array in arrays}) > 1:
        arrays = [array.astype(np.float64, copy=False) for array in arrays]
    arrays = keep_increments(paths, arrays, shiftable)
    return arrays if axes == 2 else np.stack(arrays)


def as_points(paths: Any) -> Array | list[Array]:
    """As `as_paths`, for points whose offsets matter, so that no channel is shifted."""
    return as_paths(paths, lambda channels: [False] * channels)


def with_channels(paths: Any) -> Any:
    """An array of NumPy, torch or JAX as ``(..., points, channels)``."""
    if paths.ndim == 0:
        raise ValueError("a single number is not a path; pass (..., points, channels)")
    return paths[:, None] if paths.ndim == 1 else paths


def split(values: Any, lengths: Iterable[int]) -> list[Any]:
    """The runs of these lengths that lie end to end along the first axis."""
    bounds = itertools.accumulate(lengths, initial=0)
    return [values[start:end] for start, end in itertools.pairwise(bounds)]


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
    array = as_plain(array, f"{kind}{size}" if kept else np.float64)
    if masks := _masks(values, array.ndim):
        array = array.astype(array.dtype if kind == "f" else np.float64)
        for place, mask in masks:
            np.putmask(array[place] if place else array, mask, np.nan)
    return array


def as_plain(array: Array, dtype: Any) -> Array:
    """An aligned, C-ordered array of this type. ``np.require`` takes a microsecond to say so."""
    plain = np.asarray(array, dtype, order="C")
    return plain if plain.flags.aligned else plain.copy()


def _masks(
    values: Any, axes: int, place: tuple[int, ...] = ()
) -> list[tuple[tuple[int, ...], Array]]:
    """The masks that ``asarray`` drops, each with its place among nested lists."""
    # Looked up, not imported: numpy.ma is slow to load, and a masked array has loaded it.
    masked = sys.modules.get("numpy.ma")
    if masked and isinstance(values, masked.MaskedArray) and masked.is_masked(values):
        return [(place, masked.getmaskarray(values))]
    if masked and axes > 1 and isinstance(values, list | tuple):
        nested = (_masks(item, axes - 1, (*place, index)) for index, item in enumerate(values))
        return [mask for masks in nested for mask in masks]
    return []


def _from_objects(array: Array, name: str) -> Array:
    """Converts Python objects one by one: ``astype`` would parse text and refuse nulls."""
    null = getattr(sys.modules.get("pandas"), "NA", None)
    items = [np.nan if item is None or item is null else item for item in array.flat]
    for index, item in enumerate(items):
        is_complex = isinstance(item, numbers.Complex) and not isinstance(item, numbers.Real)
        if is_complex or not isinstance(item, numbers.Number | np.bool_):
            place = tuple(map(int, np.unravel_index(index, array.shape)))
            raise TypeError(f"{name} must hold real numbers, but has {item!r:.60} at {place}")
    converted = np.array(items).reshape(array.shape)
    try:
        return converted.astype(np.float64) if converted.dtype == object else converted
    except OverflowError:
        raise ValueError(f"{name} holds a number too large for float64; scale it down") from None


def keep_increments(
    given: Sequence[Any], arrays: list[Array], shiftable: Shiftable, together: bool = False
) -> list[Array]:
    """The arrays, with large integers that became floats counted from an origin near them.

    ``given`` is what each was made from. Each path has its origin, or ``together`` they share one.
    """
    if not any(map(_may_be_rounded, given, arrays)):
        return arrays
    arrays = [array.copy() for array in arrays]
    paths: list[tuple[Array, Array]] = []
    for values, array in zip(given, arrays, strict=True):
        if array.size and array.ndim:
            shape = (-1, *with_channels(array).shape[-2:])
            paths += zip(_as_objects(values).reshape(shape), array.reshape(shape), strict=True)
    # Paths that differ in their channels are refused later, with a better message.
    channels = {floats.shape[1] for _, floats in paths}
    for channel in np.flatnonzero(shiftable(*channels) if len(channels) == 1 else []):
        columns = [(exact[:, channel], floats[:, channel]) for exact, floats in paths]
        for group in [columns] if together else [[column] for column in columns]:
            exact, floats = map(np.concatenate, zip(*group, strict=True))
            is_whole = all(isinstance(item, numbers.Integral) for item in exact[~np.isnan(floats)])
            if is_whole and (origin := _core.exact_origin(floats.astype(np.float64))):
                for exact, floats in group:
                    known = ~np.isnan(floats)
                    floats[known] = [int(item) - int(origin) for item in exact[known]]
    return arrays


def _may_be_rounded(values: Any, array: Array) -> bool:
    was_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    if was_float or array.dtype != np.float64 or array.ndim == 0 or array.size == 0:
        return False
    return bool(max(np.fmax.reduce(array, None), -np.fmin.reduce(array, None)) >= _LARGEST_EXACT)


def _as_objects(values: Any) -> Array:
    """The values as Python's numbers, which are never rounded."""
    if hasattr(values, "iloc"):
        values = values.astype(object)
    elif not isinstance(values, Sequence) and (names := column_names(values)):
        # Polars and Arrow round on the way to NumPy, even to objects.
        columns = (values[name] for name in names)
        lists = [c.to_pylist() if hasattr(c, "to_pylist") else c.to_list() for c in columns]
        values = list(zip(*lists, strict=True))
    return np.asarray(values, dtype=object)
