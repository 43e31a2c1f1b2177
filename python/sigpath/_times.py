"""Turns times and lengths of time into what the compiled core takes."""

import contextlib
import datetime
import functools
import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sigpath._arrays import as_numbers, as_plain
from sigpath._types import Array

Duration: TypeAlias = float | str | datetime.timedelta | np.timedelta64
# A number of events, or a length of time.
Gap: TypeAlias = Duration | None
# Plain arrays whose last axis is time, and for date-times, the nanoseconds in one unit.
Timing: TypeAlias = tuple[list[Array], int | None]


def has_unit(length: object) -> bool:
    """Whether this is a length of time for date-times, and not a bare number."""
    return isinstance(length, (str, datetime.timedelta, np.timedelta64))


def as_duration(length: Duration) -> float | str:
    """A number, or text such as ``"30d"``."""
    if isinstance(length, datetime.timedelta):
        if hasattr(length, "asm8"):
            return as_duration(length.asm8)
        # Not through NumPy, where a long one would wrap around.
        return _spelled(length // datetime.timedelta(microseconds=1) * 1000)
    if isinstance(length, np.timedelta64):
        tick = tick_of(length.dtype)
        if tick is None or np.isnat(length):
            raise ValueError(f"{length!r} is not a fixed length of time; use days or less")
        return _spelled(int(length.view("i8")) * tick)
    if isinstance(length, np.floating):
        # As it is written: widening a float32 0.1 would add digits that nobody meant.
        return float(str(length))
    return length


def as_gap(gap: Gap | Sequence[Gap]) -> str | list[str | None] | None:
    """A gap as the core spells it, or one for each word."""
    return list(map(_spelled_gap, gap)) if isinstance(gap, list | tuple) else _spelled_gap(gap)


def _spelled_gap(gap: Any) -> str | None:
    if has_unit(gap):
        return str(as_duration(gap))
    if isinstance(gap, bool) or not isinstance(gap, numbers.Real | None):
        raise TypeError(f'gap is a number of events, a length of time or "auto", not {gap!r}')
    return gap if gap is None else str(gap)


def _spelled(nanoseconds: int) -> str:
    seconds, rest = divmod(abs(nanoseconds), 10**9)
    return f"{'-' if nanoseconds < 0 else ''}{seconds}s {rest}ns"


@functools.cache
def tick_of(dtype: np.dtype[Any]) -> int | None:
    """The nanoseconds in one unit of a date-time type, if that is a fixed whole number."""
    unit, count = np.datetime_data(dtype)
    if unit not in ("W", "D", "h", "m", "s", "ms", "us", "ns"):
        return None
    return count * int(np.array(1, f"m8[{unit}]") // np.timedelta64(1, "ns"))


def as_timing(times: Any, paths: Array | list[Array] | None = None) -> Timing:
    """The times of ``paths``: one row for them all, or one for each."""
    is_list = isinstance(times, (list, tuple)) and len(times) > 0 and np.ndim(times[0]) > 0
    rows = [_as_array(row) for row in (times if is_list else [times])]
    if isinstance(paths, np.ndarray):
        shape = (len(rows), *rows[0].shape) if is_list else rows[0].shape
        expected = paths.shape[:-1] or paths.shape
        if shape not in (expected, expected[-1:]):
            raise ValueError(
                f"times has shape {shape}, but paths of shape {paths.shape} need {expected}"
                + (f" or {expected[-1:]}" if len(expected) > 1 else "")
            )
    kinds = {row.dtype.kind in "mM" for row in rows}
    if kinds == {False}:
        return _of_one_type(rows), None
    if len(kinds) > 1:
        raise TypeError("times must be all numbers or all date-times")
    return _as_ticks(rows)


def timing_of(times: Any, paths: Array | list[Array]) -> Timing | None:
    """As `as_timing`, for times that may be None."""
    return None if times is None else as_timing(times, paths)


def _of_one_type(rows: Sequence[Array]) -> list[Array]:
    """Integers if some rows are and the others can be, so that large ones stay exact."""
    for dtype in sorted({row.dtype for row in rows if row.dtype.kind != "f"}, key=str):
        with np.errstate(invalid="ignore"):
            cast = [row.astype(dtype, copy=False) for row in rows]
        if all(new is row or np.array_equal(new, row) for new, row in zip(cast, rows, strict=True)):
            return cast
    # float32 is not widened, since the core allows for its rounding at the edge of a window.
    is_single = all(row.dtype.kind == "f" and row.itemsize == 4 for row in rows)
    return [row.astype(np.float32 if is_single else np.float64, copy=False) for row in rows]


def _as_ticks(rows: Sequence[Array]) -> Timing:
    dtype = np.result_type(*{row.dtype for row in rows}).newbyteorder("=")
    if dtype.kind == "M" and np.datetime_data(dtype)[0] in ("Y", "M"):
        dtype = np.dtype("M8[D]")
    tick = tick_of(dtype)
    if tick is None:
        raise TypeError(f"times of type {dtype} have no fixed unit of a nanosecond or more")
    for index, row in enumerate(rows):
        if np.isnat(row).any():
            place = ", ".join(
                map(str, [index] * (len(rows) > 1) + [*np.argwhere(np.isnat(row))[0]])
            )
            raise ValueError(f"times[{place}] is missing (NaT)")
    return [_in_unit(row, dtype).view(np.int64) for row in rows], tick


def _in_unit(times: Array, dtype: np.dtype[Any]) -> Array:
    # Where a time does not fit, NumPy raises or wraps around, depending on its version.
    with contextlib.suppress(OverflowError):
        cast = as_plain(times, dtype)
        if cast.dtype == times.dtype or cast.astype(times.dtype).tobytes() == times.tobytes():
            return cast
    raise ValueError(f"some times do not fit the unit of others, {dtype}; give them one")


def without_zone(times: Any) -> Array:
    """An array, in UTC if pandas has a time zone for it. Unasked, pandas would give objects."""
    is_zoned = getattr(getattr(times, "dtype", None), "tz", None) is not None
    return np.asarray(times, f"M8[{times.dtype.unit}]" if is_zoned else None)


def as_instants(times: Array) -> Array:
    """Date-times or lengths of time of any type, in a unit that Arrow has."""
    array = _as_array(times)
    return array.astype(np.result_type(array.dtype, f"{array.dtype.kind}8[s]"), copy=False)


def _as_array(times: Any) -> Array:
    array = np.atleast_1d(without_zone(times))
    if array.dtype == object and any(
        isinstance(time, (datetime.date, datetime.timedelta)) for time in array.flat
    ):
        instants = [_as_instant(time) for time in array.flat]
        dtypes = {instant.dtype for instant in instants}
        if len(dtypes) > 1:
            dtype = np.result_type(*dtypes)
            instants = [_in_unit(np.asarray(instant), dtype) for instant in instants]
        array = np.array(instants).reshape(array.shape)
    if array.dtype.kind in "mM":
        return array
    if array.dtype.kind in "UST" or (array.dtype == object and str in map(type, array.flat)):
        raise TypeError("times must be numbers or date-times, not text; parse it first")
    return np.atleast_1d(as_numbers(times, "times"))


def _as_instant(time: Any) -> Any:
    if hasattr(time, "asm8"):
        return time.asm8
    if isinstance(time, datetime.timedelta):
        return np.timedelta64(time)
    if isinstance(time, datetime.datetime) and time.utcoffset() is not None:
        time = time.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(time)
