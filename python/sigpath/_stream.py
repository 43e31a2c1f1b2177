"""Signatures of points as they arrive."""

import sys
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex, Unpack

import numpy as np
from numpy.typing import ArrayLike

from sigpath import _core
from sigpath._arrays import as_numbers
from sigpath._names import frame_names, matched
from sigpath._options import Options
from sigpath._times import as_timing, tick_of
from sigpath._transforms import as_channels
from sigpath._types import Array, Basis
from sigpath._windows import Sliding

_NAT = -(2**63)


class Stream:
    """The signature of a growing series, or of its latest window, in float64.

    A push costs the same whatever the window, and memory follows the window. A stream can be
    pickled and copied, and used from several threads.

    Args:
        channels: The number of values in a point, or their names.
        depth: As for `signature`.
        window: `Rolling` with a step of 1, `Fading`, a list of those, or `Chunks` for the latest
            chunk. Without one, the stream covers everything so far.
        **options: As for `signature`.

    Examples:
        >>> from sigpath import Rolling
        >>> stream = Stream(1, 2, window=Rolling(2))
        >>> stream.push([1, 3])
        >>> stream.push(7)
        >>> stream.signature().tolist()
        [4.0, 8.0]
    """

    def __init__(
        self,
        channels: SupportsIndex | Iterable[object],
        depth: SupportsIndex,
        *,
        window: Sliding | None = None,
        **options: Unpack[Options],
    ) -> None:
        transform = _core.Transform(depth, {"window": window, **options}, "Stream")
        names = as_channels(channels)
        if isinstance(names, list):
            transform, names = transform.named(names), len(names)
        self._stream = _core.Stream(names, transform)

    def push(self, points: ArrayLike, times: Any = None) -> None:
        """Copies in one point or an array ``(points, channels)``, with their times if it has any.

        With one channel, a flat sequence is many points. A frame's columns are matched to the
        channels' names, if those were given. Bad input leaves the stream as it was.
        """
        # Try the points as they are: converting costs more than a push.
        if not self._stream.push(points, times, None):
            self._convert_and_push(points, times)

    def _convert_and_push(self, points: ArrayLike, times: Any) -> None:
        tick = None
        instant = getattr(times, "asm8", times)
        if type(instant) is np.datetime64 and (tick := tick_of(instant.dtype)):
            # Read one date-time from its bytes: `astype` takes three times as long as a push.
            ticks = int.from_bytes(instant.data, sys.byteorder, signed=True)
            if ticks != _NAT and self._stream.push(points, ticks, tick):
                return
        if times is not None:
            rows, tick = as_timing(times)
            times = np.concatenate(rows, axis=None)
        if frame_names(points):
            (points,) = matched([points], self._stream.names())
        values = as_numbers(points, "points")
        if values.dtype == np.float32:
            values = values.astype(np.float64)
        if not self._stream.push(values, times, tick):
            raise ValueError(f"points must be one point or (points, channels), not {values.shape}")

    def signature(self, *, threads: SupportsIndex | None = None) -> Array:
        """The signature of the points now in the window. With none, its terms are zero."""
        return self._stream.read(None, threads)

    def logsignature(
        self, *, basis: Basis = "lyndon", threads: SupportsIndex | None = None
    ) -> Array:
        """The log-signature of the points now in the window."""
        return self._stream.read(str(basis), threads)

    def __len__(self) -> int:
        """The number of points now in the window."""
        return self._stream.len()

    def to_bytes(self) -> bytes:
        """The whole state, in a versioned format that later releases can read."""
        return self._stream.to_bytes()

    @classmethod
    def from_bytes(cls, state: bytes) -> Self:
        """The stream that `to_bytes` saved. It goes on to give the same bits."""
        stream = cls.__new__(cls)
        stream.__setstate__(state)
        return stream

    def __getstate__(self) -> bytes:
        return self.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        self._stream = _core.Stream.from_bytes(bytes(memoryview(state)))
