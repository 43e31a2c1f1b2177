"""Hands a call that has torch tensors or JAX arrays to that framework's adapter.

As in `_frameworks`, ``torch.compile`` must be able to trace all of this.
"""

import sys
from typing import Any

import numpy as np

from sigpath._arrays import with_channels
from sigpath._frameworks import detached, framework_of, lasting, literal
from sigpath._times import as_timing
from sigpath._windows import Chunks, Dyadic, Intervals


def on_paths(framework: str, function: str, paths: Any, times: Any, options: dict[str, Any]) -> Any:
    """A function of paths, which may come as a list."""
    adapter = _adapter(framework)
    if not isinstance(paths, (list, tuple)):
        paths = with_channels(paths)
        constants, tick = _times(times, paths.ndim - 1)
        options = _with_known_rows(options, times, paths.shape[-2], 1)
        return _call(adapter, function, {"paths": paths}, constants, options, None, tick)
    for index, path in enumerate(paths):
        if path.ndim != 2 or path.shape[1] != paths[0].shape[-1]:
            raise ValueError(
                f"path {index} has shape {tuple(path.shape)}; in a list, each path is (points, "
                "channels), with the same channels"
            )
    rows = _rows(times, len(paths))
    if function == "augment" or _slides(options):
        options = {name: lasting(value) for name, value in options.items()}
        return [
            on_paths(framework, function, path, rows[index], options)
            for index, path in enumerate(paths)
        ]
    lengths = [path.shape[0] for path in paths]
    constants, tick = _times(None if times is None else _joined(adapter, rows, lengths, "times"), 1)
    variables = {"paths": adapter.concatenate(paths)}
    return _call(adapter, function, variables, constants, options, lengths, tick)


def on_signatures(
    framework: str, function: str, inputs: dict[str, Any], options: dict[str, Any]
) -> Any:
    """An operation on signatures, whose leading axes broadcast."""
    adapter = _adapter(framework)
    arrays = adapter.as_arrays(list(inputs.values()))
    if any(array.ndim == 0 or array.shape[-1] != arrays[0].shape[-1] for array in arrays):
        raise ValueError(f"{' and '.join(inputs)} must be (..., terms), with the same terms")
    variables = dict(zip(inputs, adapter.broadcast(arrays), strict=True))
    return _call(adapter, function, variables, {}, options, None, None)


def on_events(
    framework: str,
    sequences: Any,
    weights: Any,
    embedding: Any,
    times: Any,
    options: dict[str, Any],
) -> Any:
    """`event_signature`, by its weights and its embedding."""
    adapter, lengths = _adapter(framework), None
    if isinstance(sequences, (list, tuple)) and len(sequences) > 0 and _is_row(sequences[0]):
        sizes, stamps = _rows(weights, len(sequences)), _rows(times, len(sequences))
        if _slides(options):
            options = {name: lasting(value) for name, value in options.items()}
            return [
                on_events(framework, row, sizes[index], embedding, stamps[index], options)
                for index, row in enumerate(sequences)
            ]
        lengths = [len(row) for row in sequences]
        sequences = _joined(adapter, list(sequences), lengths, "sequences")
        weights = None if weights is None else _joined(adapter, sizes, lengths, "weights")
        times = None if times is None else _joined(adapter, stamps, lengths, "times")
    given = {"weights": weights, "embedding": embedding}
    length = sequences.shape[-1] if hasattr(sequences, "shape") else len(sequences)
    options = _with_known_rows(options, times, length, 0)
    constants, tick = _times(times, 1)
    variables = {name: value for name, value in given.items() if value is not None}
    constants = {"sequences": sequences, **constants}
    return _call(adapter, "event_signature", variables, constants, options, lengths, tick)


def on_two_sides(framework: str, function: str, sides: list[Any], options: dict[str, Any]) -> Any:
    """A kernel of one or two batches of paths, each of which may come as a list."""
    adapter, variables, lengths = _adapter(framework), {}, []
    for name, side in zip("xy"[: len(sides)], sides, strict=True):
        is_list = (
            isinstance(side, (list, tuple)) and len(side) > 0 and getattr(side[0], "ndim", 0) == 2
        )
        (array,) = adapter.as_arrays([adapter.concatenate(side) if is_list else side])
        variables[name] = with_channels(array)
        lengths.append([path.shape[0] for path in side] if is_list else None)
    return _call(adapter, function, variables, {}, options | {"lengths": lengths}, None, None)


def _adapter(framework: str) -> Any:
    if framework == "torch":
        from sigpath import _torch

        return _torch
    from sigpath import _jax

    return _jax


def _call(
    adapter: Any,
    function: str,
    variables: dict[str, Any],
    constants: dict[str, Any],
    options: dict[str, Any],
    lengths: list[int] | None,
    tick: int | None,
) -> Any:
    arrays, fixed = adapter.as_arrays(list(variables.values())), list(constants.values())
    arrays, dtype = adapter.as_floats(arrays)
    spec = literal((function, list(variables), list(constants), options, lengths, tick, dtype))
    return adapter.call(spec, arrays, fixed)


def _slides(options: dict[str, Any]) -> bool:
    window = options.get("window")
    return window is not None and not isinstance(window, (Dyadic, Intervals))


def _with_known_rows(options: dict[str, Any], times: Any, length: int, shared: int) -> Any:
    """Replaces chunks of time by intervals, since a result's shape must not depend on an array.

    Neighbouring chunks have ``shared`` points in common.
    """
    window = options.get("window")
    if not isinstance(window, Chunks) or window.duration is None:
        return options
    if length == 0:
        return {**options, "window": Chunks(1)}
    if framework_of(times) == "jax" and isinstance(times, sys.modules["jax"].core.Tracer):
        raise ValueError("chunks of time set the result's shape, so give times that are not traced")
    (row, *others), tick = as_timing(np.arange(length) if times is None else detached(times))
    if others or row.size > row.shape[-1]:
        raise ValueError("for chunks of time, give one row of times, or the series as a list")
    if row.size != length:
        raise ValueError(f"there are {row.size} times for {length} points")
    lasts = window._native.last_points(row.reshape(-1), tick)
    starts = [0, *(last + 1 - shared for last in lasts[:-1])]
    return {**options, "window": Intervals(zip(starts, [last + 1 for last in lasts], strict=True))}


def _is_row(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def _rows(values: Any, count: int) -> list[Any]:
    """A row for each of ``count`` series, from as many or from one."""
    if values is None or len(values) == 0 or not _is_row(next(iter(values))):
        return [values] * count
    if len(values) != count:
        raise ValueError(f"there are {len(values)} rows of times or weights for {count} series")
    return list(values)


def _joined(adapter: Any, rows: list[Any], lengths: list[int], name: str) -> Any:
    """The rows end to end: an array of the framework if they are, and otherwise a list."""
    if [len(row) for row in rows] != lengths:
        raise ValueError(f"{name} must have rows of the lengths {lengths}")
    return (
        adapter.concatenate(rows) if framework_of(*rows) else [item for row in rows for item in row]
    )


def _times(times: Any, axes: int) -> tuple[dict[str, Any], int | None]:
    """The times, if any, with at least this many axes, and their tick if they are date-times."""
    if times is None:
        return {}, None
    tick = None
    if isinstance(times, (list, tuple)) or not framework_of(times):
        rows, tick = as_timing(times)
        times = np.stack(rows) if _is_row(next(iter(times))) and len(rows) > 1 else rows[0]
    return {"times": times[(None,) * (axes - times.ndim)]}, tick
