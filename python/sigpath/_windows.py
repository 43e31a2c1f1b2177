"""The stretches of a path to take features of.

A window's features equal those of its points passed alone, augmentations included.
"""

import dataclasses
import operator
from collections.abc import Iterable
from typing import SupportsIndex, TypeAlias

from sigpath import _core
from sigpath._frameworks import check
from sigpath._times import Duration, as_duration, has_unit

_END = 2**63 - 1


@dataclasses.dataclass(frozen=True, init=False)
class Rolling:
    """A window that ends at each point, or at every ``step``-th.

    ``Rolling(21)`` is 21 consecutive points, so n points give n - 20 windows. ``Rolling("30d")``
    for date-times, or ``Rolling(duration=2.5)`` for numeric times, is the points up to this one
    with a time in ``(t - duration, t]``, so n points give n windows.
    """

    size: SupportsIndex | None
    duration: Duration | None
    step: SupportsIndex

    def __init__(
        self,
        size: SupportsIndex | Duration | None = None,
        step: SupportsIndex = 1,
        *,
        duration: Duration | None = None,
    ) -> None:
        if (size is None) == (duration is None):
            raise TypeError("give Rolling either a number of points or a duration")
        if isinstance(size, float):
            raise TypeError(f"a number of points is whole; for a time, write duration={size}")
        size, duration = (None, size) if has_unit(size) else (size, duration)  # type: ignore[assignment]
        for name, value in (("size", size), ("duration", duration), ("step", step)):
            object.__setattr__(self, name, value)
        check(self)

    @property
    def _native(self) -> _core.Window:
        if self.duration is None:
            return _core.Window.rolling(self.size, self.step)
        return _core.Window.recent(as_duration(self.duration), self.step)


@dataclasses.dataclass(frozen=True)
class Expanding:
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
Sliding: TypeAlias = Rolling | Expanding
Fixed: TypeAlias = Dyadic | Intervals | None
Window: TypeAlias = Rolling | Expanding | Dyadic | Intervals
