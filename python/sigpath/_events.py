"""Event sequences in, features out."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Unpack, overload

import numpy as np

from sigpath import _core
from sigpath._arrays import as_numbers, as_plain, split
from sigpath._differentiable import on_events
from sigpath._frameworks import framework_of
from sigpath._options import EventOptions
from sigpath._times import as_gap, as_timing
from sigpath._types import Array, Batch, Int, T
from sigpath._windows import Chunks, Fixed, Window


class _Dense(EventOptions, total=False):
    window: Fixed
    sparse: Literal[False]


class _Options(EventOptions, total=False):
    window: Window | None
    sparse: bool


@overload
def event_signature(
    sequences: Any, depth: Int, *, weights: Batch[T], embedding: Any = ..., **rest: Unpack[_Dense]
) -> T: ...
@overload
def event_signature(
    sequences: Any, depth: Int, *, weights: Any = ..., embedding: Batch[T], **rest: Unpack[_Dense]
) -> T: ...
@overload
def event_signature(
    sequences: Batch[T],
    depth: Int,
    *,
    weights: Any = ...,
    embedding: Any = ...,
    **rest: Unpack[_Dense],
) -> T: ...
@overload
def event_signature(
    sequences: Any, depth: Int, *, weights: Any = ..., embedding: Any = ..., **rest: Unpack[_Dense]
) -> Array: ...
@overload
def event_signature(
    sequences: Any,
    depth: Int,
    *,
    weights: Any = ...,
    embedding: Any = ...,
    **rest: Unpack[_Options],
) -> Any: ...
def event_signature(
    sequences: Any,
    depth: Int,
    *,
    n_types: Int | None = None,
    weights: Any = None,
    embedding: Any = None,
    times: Any = None,
    sparse: bool = False,
    threads: Int | None = None,
    **options: Any,
) -> Any:
    """The signature of the path that starts at the origin and takes a step for each event.

    ``S(a>b)`` counts the pairs of events with an ``a`` before a ``b``.

    Args:
        sequences: Integer codes from 0: one sequence, an array ``(..., events)``, or a list of
            sequences of any lengths, which may be empty.
        depth: The length of the longest words.
        n_types: The number of event types, each of which has an axis of its own.
        weights: The size of each event's step, laid out as ``sequences`` is. By default, 1.
        embedding: In place of ``n_types``, a matrix whose rows are the types' steps.
        times: The time of each event, laid out as ``sequences`` is. By default, its position.
        sparse: Give a SciPy CSR array with the same columns, at a cost that follows the words that
            occur. With a window, a batch gives a list of them.
        threads: As for `signature`.
        **options: Any of those below.

    Keyword Args:
        augment: ``["time"]`` adds a first channel that moves between events, not during them.
            Other steps act on the path of running totals, and cost what a general path does.
        window: As for `signature`. A window of k events holds k steps.
        words: As for `signature`.
        strict: Count only tuples of distinct events, so that ``S(a>a)`` is n(n-1)/2, not n²/2.
        gap: With ``strict``, weighs each match by ``2**(-idle / gap)``. Idle is the number of other
            events between its first and its last, or for a length of time, the time between them.
            For numeric ``times``, write that length like ``"2.5t"``.

    Returns:
        As for `signature`. It is float32 if ``weights`` and ``embedding`` are, where given. As
        torch tensors or JAX arrays, those two are differentiable.

    Examples:
        >>> event_signature([0, 1, 1], 2, n_types=2).tolist()
        [1.0, 2.0, 0.5, 2.0, 0.0, 2.0]
        >>> event_signature([[7, 2], []], 2, n_types=10_000, strict=True, sparse=True).nnz
        3
    """
    if "gap" in options:
        options["gap"] = as_gap(options["gap"])
    if framework := framework_of(weights, embedding, sequences):
        if sparse:
            raise TypeError("a sparse result takes NumPy arrays, not those of torch or JAX")
        options = {"depth": depth, "n_types": n_types, "threads": threads, **options}
        return on_events(framework, sequences, weights, embedding, times, options)
    transform, batch = _core.Transform(depth, options, "event_signature"), Sequences(sequences)
    rows, counts = compute(
        transform, batch, n_types, threads, weights, embedding, times, bool(sparse)
    )
    return batch.arrange(as_csr(rows) if sparse else rows, counts, transform, options.get("window"))


def compute(
    transform: _core.Transform,
    batch: "Sequences",
    n_types: Int | None,
    threads: Int | None,
    weights: Any = None,
    embedding: Any = None,
    times: Any = None,
    sparse: bool = False,
    cotangent: Array | None = None,
) -> Any:
    """The rows of all windows with any counts of them, or with a cotangent, the two gradients."""
    sizes = None if weights is None else batch.flatten(batch.numbers(weights), "weights")
    matrix = None if embedding is None else as_numbers(embedding, "embedding")
    stamps = None
    transform = transform.timed(times is not None)
    if times is not None and batch.codes.size:
        rows, tick = as_timing(batch.rows(times, "times"))
        stamps = batch.flatten(rows, "times"), tick
    return _core.event_signature(
        transform,
        codes=batch.codes,
        lengths=batch.lengths,
        weights=None if sizes is None else sizes.astype(np.float64, copy=False),
        times=stamps,
        embedding=None if matrix is None else matrix.astype(np.float64, copy=False),
        single={str(given.dtype) for given in (sizes, matrix) if given is not None} == {"float32"},
        n_types=n_types,
        sparse=sparse,
        cotangent=cotangent,
        threads=threads,
    )


def row_count(transform: _core.Transform, window: Window | None, events: int) -> int:
    """The rows for a sequence of this many events, unless they are chunks of time."""
    # Chunks count steps, and the path has a point before the first event.
    return transform.row_count(events + (isinstance(window, Chunks) and events > 0))


class Sequences:
    """Sequences laid end to end, and the way that they came."""

    def __init__(self, sequences: Any) -> None:
        if isinstance(sequences, str | bytes) or not isinstance(sequences, Iterable):
            raise TypeError(f"sequences must hold integer codes, not {sequences!r:.60}")
        items = sequences if isinstance(sequences, Sequence) else np.asanyarray(sequences)
        is_array = isinstance(items, np.ndarray) and (items.dtype != object or items.ndim > 1)
        # The leading axes, unless the sequences came as a list.
        self.axes: tuple[int, ...] | None = None
        if is_array or (len(items) > 0 and np.ndim(items[0]) == 0):
            codes = _as_codes(items, "sequences")
            self.axes, self.events = codes.shape[:-1], codes.shape[-1]
            self.lengths = np.full(math.prod(self.axes), self.events, np.uintp)
        else:
            rows = [_as_codes(row, f"sequence {index}") for index, row in enumerate(items)]
            if any(row.ndim != 1 for row in rows):
                raise ValueError("each sequence in a list must be a flat list of codes")
            codes = np.concatenate([*rows, np.empty(0, np.intp)], dtype=np.intp, casting="unsafe")
            self.lengths = np.fromiter(map(len, rows), np.uintp, len(rows))
        self.codes = as_plain(codes, np.intp).reshape(-1).view(np.uintp)

    def rows(self, values: Any, name: str) -> list[Any]:
        """One array for all the sequences, or the rows of those in a list that have events."""
        if self.axes is not None:
            return (
                list(values)
                if self.axes and isinstance(values, list) and np.ndim(values[0])
                else [values]
            )
        found = [len(row) if np.ndim(row) == 1 else None for row in values]
        if len(found) != len(self.lengths):
            raise ValueError(f"{name} has {len(found)} rows for {len(self.lengths)} sequences")
        for index, (length, events) in enumerate(zip(found, self.lengths.tolist(), strict=True)):
            if length != events:
                raise ValueError(f"{name}[{index}] must list a value for each of {events} events")
        return list(itertools.compress(values, found))

    def numbers(self, weights: Any) -> list[Array]:
        return [as_numbers(row, "weights") for row in self.rows(weights, "weights")]

    def flatten(self, rows: list[Array], name: str) -> Array:
        """A value for each event. One row serves every sequence of an array."""
        if self.axes is None:
            return np.concatenate(rows) if rows else np.empty(0)
        values, shape = rows[0] if len(rows) == 1 else np.stack(rows), (*self.axes, self.events)
        if values.shape not in (shape, shape[-1:]):
            raise ValueError(f"{name} has shape {values.shape}, but sequences has {shape}")
        return np.ascontiguousarray(np.broadcast_to(values, shape)).reshape(-1)

    def arrange(
        self, rows: Any, counts: list[int] | None, transform: _core.Transform, window: Window | None
    ) -> Any:
        """Gives the rows of all windows the shape that the sequences came in."""
        is_dense = isinstance(rows, np.ndarray)
        axes = (len(self.lengths),) if self.axes is None else self.axes
        if window is None:
            return rows.reshape(*axes, rows.shape[1]) if is_dense else rows
        usual = row_count(transform, window, self.events if self.axes else 0)
        is_even = counts is None or (self.axes is not None and len(set(counts)) <= 1)
        if is_dense and is_even:
            return rows.reshape(*axes, counts[0] if counts else usual, rows.shape[1])
        return split(rows, counts or [usual] * len(self.lengths)) if axes else rows


def _as_codes(values: Any, name: str) -> Array:
    codes = np.asarray(values)
    if codes.dtype.kind in "iu" and not hasattr(values, "mask"):
        return codes
    if codes.dtype.kind in "UST" or (codes.dtype == object and str in map(type, codes.flat)):
        raise TypeError(f"{name} must hold integer codes, not text; for labels, use event_features")
    codes = as_numbers(values, name)
    with np.errstate(invalid="ignore"):
        whole = codes.astype(np.intp)
    if not np.array_equal(whole, codes):
        place = np.argwhere(whole != codes)[0].tolist()
        raise ValueError(f"{name} must hold integer codes, but has {codes[*place]} at {place}")
    return whole


def as_csr(result: Any) -> Any:
    """A sparse result of the core as a SciPy array."""
    try:
        from scipy.sparse import csr_array
    except ImportError as error:
        raise ImportError("sparse=True needs SciPy; install scipy") from error
    if isinstance(result, np.ndarray):
        return csr_array(result)
    values, columns, starts, shape = result
    for array in (values, columns):
        if len(array) > starts[-1]:
            array.resize(starts[-1], refcheck=False)
    return csr_array((values, columns, starts), shape)
