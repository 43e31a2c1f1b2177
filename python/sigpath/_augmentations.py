"""The typed forms of the augmentations, which take any channel name and the options.

``channels`` picks data channels by name or by their position in the input, whatever was added in
front. Left out, it means all of them. The added channels ``t``, ``n`` and ``visible`` are never
summed, logged, lagged or reset.
"""

import dataclasses
from collections.abc import Iterable
from typing import Any, ClassVar, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike

from sigpath import _core
from sigpath._arrays import as_numbers
from sigpath._frameworks import check, is_tracing
from sigpath._times import Duration, as_duration

Channel: TypeAlias = str | SupportsIndex


@dataclasses.dataclass(frozen=True)
class Time:
    """A first channel ``t``: each point's time, from 0 to 1 across the window.

    With a ``unit``, such as ``"1d"`` for date-times or ``1.0`` for numeric times, it is the time
    since the window's first point in that unit.
    """

    unit: Duration | None = None

    def __post_init__(self) -> None:
        check(self)

    @property
    def _native(self) -> _core.Step:
        return _core.Step("time", unit=None if self.unit is None else as_duration(self.unit))


@dataclasses.dataclass(frozen=True)
class Count:
    """A first channel ``n``: 0, 1, 2, ... over the points that it receives."""

    @property
    def _native(self) -> _core.Step:
        return _core.Step("count")


@dataclasses.dataclass(frozen=True, init=False)
class _OnChannels:
    _name: ClassVar[str]
    channels: tuple[Channel, ...] | None

    def __init__(self, channels: Channel | Iterable[Channel] | None = None) -> None:
        many = isinstance(channels, Iterable) and not isinstance(channels, str)
        chosen = None if channels is None else tuple(channels) if many else (channels,)  # type: ignore[arg-type]
        if chosen == ():
            raise ValueError("channels is empty; leave it out to choose them all")
        object.__setattr__(self, "channels", chosen)
        check(self)

    @property
    def _native(self) -> _core.Step:
        return _core.Step(self._name, self.channels or ())


@dataclasses.dataclass(frozen=True, init=False)
class Basepoint(_OnChannels):
    """A point in front, so that the signature sees where the path starts.

    It is the origin, or ``point`` with one value per channel. Other channels hold their value.
    """

    point: tuple[float, ...] | None

    def __init__(
        self, point: ArrayLike | None = None, *, channels: Channel | Iterable[Channel] | None = None
    ) -> None:
        values: Any = point
        if point is not None:
            values = tuple(values if is_tracing() else as_numbers(point, "point").ravel().tolist())
        object.__setattr__(self, "point", values)
        super().__init__(channels)

    @property
    def _native(self) -> _core.Step:
        return _core.Step("basepoint", self.channels or (), point=self.point)


class InvisibilityReset(_OnChannels):
    """A first channel ``visible`` that is 1 along the path.

    It then drops to 0, and the channels return to the origin.
    """

    _name = "invisibility_reset"


class Cumsum(_OnChannels):
    """Zero and then the running totals. Other channels repeat their first point."""

    _name = "cumsum"


class LeadLag(_OnChannels):
    """Lagged copies of the channels, placed last. They catch up after everything else moves."""

    _name = "lead_lag"


class Rectilinear(_OnChannels):
    """The channels move first, and then the others. With none given, ``t`` and ``n`` move first."""

    _name = "rectilinear"


class Log(_OnChannels):
    """The natural logarithm. A value that is not positive raises."""

    _name = "log"


class Observed(_OnChannels):
    """For tables: a last channel such as ``HR.seen`` for each, which counts its values so far."""

    _name = "observed"


Step: TypeAlias = str | Time | Count | _OnChannels
Augment: TypeAlias = Step | Iterable[Step]
