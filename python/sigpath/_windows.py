"""The stretches of a path to take features of.

Unless it fades, a window's features equal those of its points passed alone, augmentations included.
"""

import dataclasses
import operator
from collections.abc import Iterable, Sequence
from typing import SupportsIndex, TypeAlias

from sigpath import _core
from sigpath._frameworks import check
from sigpath._times import Duration, as_duration, has_unit

_END = 2**63 - 1


class _SlidingWindow:
    """A window with more rows for a longer path. Type checkers infer it for a mixed list."""


@dataclasses.dataclass(frozen=True, init=False)
class _OfLength(_SlidingWindow):
    """A window whose length is a number of points or a length of time."""

    size: SupportsIndex | None
    duration: Duration | None

    def __init__(
        self, size: SupportsIndex | Duration | None = None, *, duration: Duration | None = None
    ) -> None:
        if (size is None) == (duration is None):
            raise TypeError(f"give {type(self).__name__} either a number of points or a duration")
        if isinstance(size, float):
            raise TypeError(f"a number of points is whole; for a time, write duration={size}")
        is_time = has_unit(size)
        object.__setattr__(self, "size", None if is_time else size)
        object.__setattr__(self, "duration", size if is_time else duration)
        check(self)

    @property
    def _length(self) -> tuple[object, bool]:
        return (self.size, False) if self.duration is None else (as_duration(self.duration), True)


@dataclasses.dataclass(frozen=True, init=False)
class Rolling(_OfLength):
    """A window that ends at each point, or at every ``step``-th.

    ``Rolling(21)`` is 21 consecutive points, so n points give n - 20 windows. ``Rolling("30d")``
    for date-times, or ``Rolling(duration=2.5)`` for numeric times, is the points up to this one
    with a time in ``(t - duration, t]``, so n points give n windows. With ``full=True`` either has
    rows from the first point on, which are NaN until the window is full.
    """

    step: SupportsIndex
    full: bool = False

    def __init__(
        self,
        size: SupportsIndex | Duration | None = None,
        step: SupportsIndex = 1,
        *,
        duration: Duration | None = None,
        full: bool = False,
    ) -> None:
        object.__setattr__(self, "step", step)
        object.__setattr__(self, "full", bool(full))
        super().__init__(size, duration=duration)

    @property
    def _native(self) -> _core.Window:
        return _core.Window.rolling(*self._length, self.step, self.full)


class Fading(_OfLength):
    """For each point, the steps up to it, each scaled by ``2 ** (-age / half_life)``.

    The half-life is ``Fading(21)`` points, ``Fading("21d")`` for date-times, or
    ``Fading(duration=2.5)`` for numeric times. A step's age runs from the observation that it leads
    to. Bare ``time`` counts in half-lives, and ``basepoint`` is refused, since it would fade away.
    """

    @property
    def _native(self) -> _core.Window:
        return _core.Window.fading(*self._length)


class Chunks(_OfLength):
    """Consecutive pieces that share their end points and cover the path. The last may be shorter.

    ``Chunks(8)`` has 8 steps in each. ``Chunks("1d")`` or ``Chunks(duration=2.5)`` counts periods
    from the first point, and gives a piece for each period in which some step ends.
    """

    @property
    def _native(self) -> _core.Window:
        return _core.Window.chunks(*self._length)


@dataclasses.dataclass(frozen=True)
class Expanding(_SlidingWindow):
    """For each point, the points up to it."""

    @property
    def _native(self) -> _core.Window:
        return _core.Window.expanding()


@dataclasses.dataclass(frozen=True)
class Dyadic:
    """The whole path, its halves, its quarters and so on: ``2 ** levels - 1`` windows.

    Of n points, window j of level l runs from ``j * (n - 1) // 2**l`` to
    ``(j + 1) * (n - 1) // 2**l`` inclusive, so neighbours share a point.
    """

    levels: SupportsIndex

    def __post_init__(self) -> None:
        check(self)

    @property
    def _native(self) -> _core.Window:
        return _core.Window.dyadic(self.levels)


@dataclasses.dataclass(frozen=True, init=False)
class Intervals:
    """Slices of points, each a ``(start, stop)`` pair as in Python. None may be empty."""

    intervals: tuple[tuple[int, int], ...]

    def __init__(self, intervals: Iterable[Iterable[SupportsIndex | None]]) -> None:
        try:
            pairs = tuple((_bound(start, 0), _bound(stop, _END)) for start, stop in intervals)
        except (TypeError, ValueError) as error:
            message = f"intervals are pairs of whole numbers, as in [(0, 10), (5, 50)]: {error}"
            raise TypeError(message) from None
        object.__setattr__(self, "intervals", pairs)
        check(self)

    @property
    def _native(self) -> _core.Window:
        return _core.Window.intervals(self.intervals)


def _bound(value: SupportsIndex | None, default: int) -> int:
    return default if value is None else max(-_END, min(operator.index(value), _END))


# Sliding windows are more for a longer path, so a list of paths gives a list of arrays.
Sliding: TypeAlias = Rolling | Expanding | Fading | Chunks | Sequence[_SlidingWindow]
Fixed: TypeAlias = Dyadic | Intervals | None
Window: TypeAlias = Sliding | Dyadic | Intervals
