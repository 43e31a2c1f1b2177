"""Familiar statistics, each read from the signature of the right augmented path.

Below, L is a channel's lead, G its lag, and n the window's own number of points.

>>> import sigpath as sp
>>> variance = sp.functionals.realised_variance()
>>> variance.augment, variance.depth, variance.functional(4)
(['lead_lag'], 2, Functional({(0, 1): 1.0, (1, 0): -1.0}))
>>> variance([1, 3, 2, 5], window=sp.Rolling(3)).tolist()
[5.0, 10.0]
"""

import dataclasses
from typing import Any, SupportsIndex

from sigpath import _core
from sigpath._arrays import as_paths
from sigpath._functional import Functional
from sigpath._times import timing_of
from sigpath._types import Missing, Paths
from sigpath._windows import Window

__all__ = [
    "Statistic",
    "endpoint",
    "mean",
    "realised_beta",
    "realised_correlation",
    "realised_covariance",
    "realised_variance",
    "variance",
    "window_average",
]


@dataclasses.dataclass(frozen=True)
class Statistic:
    """A statistic with its recipe. The functions of this module make them."""

    name: str
    arguments: tuple[SupportsIndex, ...]

    def __post_init__(self) -> None:
        _ = self._native

    @property
    def _native(self) -> _core.Statistic:
        return _core.Statistic(self.name, self.arguments)

    @property
    def channels(self) -> list[int]:
        """The input channels that are picked first."""
        return self._native.channels()

    @property
    def augment(self) -> list[str]:
        """The augmentations that the picked channels get."""
        return self._native.augment()

    @property
    def depth(self) -> int:
        """The depth of the signature that it is read from."""
        return self._native.depth()

    def functional(self, n: SupportsIndex) -> Functional:
        """What it reads from that signature, for a window of ``n`` points."""
        return Functional(self._native.functional(n).terms())

    def __call__(
        self,
        paths: Paths,
        *,
        window: Window | None = None,
        times: Any = None,
        missing: Missing = "raise",
        threads: SupportsIndex | None = None,
    ) -> Any:
        """The statistic of each path as ``(...)``, or of each window as ``(..., windows)``.

        The arguments are those of `signature`. It is NaN where it is not defined, as for the mean
        of no points or the beta against a market that never moves.
        """
        is_level = self.name in ("endpoint", "window_average", "mean")
        plain = as_paths(paths, lambda channels: [not is_level] * channels)
        options = _core.Transform(1, {"window": window, "missing": missing})
        values = self._native.apply(plain, timing_of(times, plain), options, threads)
        return values if isinstance(values, list) else values[()]


def endpoint(channel: SupportsIndex = 0) -> Statistic:
    """The last value: ``S(x)`` after a basepoint."""
    return Statistic("endpoint", (channel,))


def window_average(channel: SupportsIndex = 0) -> Statistic:
    """The average over time: ``S(x,t)`` after time and a basepoint.

    If no time passes, it is the last value.
    """
    return Statistic("window_average", (channel,))


def realised_variance(channel: SupportsIndex = 0) -> Statistic:
    """The sum of squared steps: ``S(L,G) - S(G,L)`` after lead-lag."""
    return Statistic("realised_variance", (channel,))


def realised_covariance(i: SupportsIndex, j: SupportsIndex) -> Statistic:
    """The sum of products of two channels' steps: ``S(Li,Gj) - S(Gi,Lj)`` after lead-lag."""
    return Statistic("realised_covariance", (i, j))


def mean(channel: SupportsIndex = 0) -> Statistic:
    """The mean of the values: ``S(x) / n`` after a running total."""
    return Statistic("mean", (channel,))


def variance(channel: SupportsIndex = 0, ddof: SupportsIndex = 0) -> Statistic:
    """The variance of the values, after a running total and lead-lag.

    It is ``((n-1) S(L,G) - (n+1) S(G,L)) / (n (n - ddof))``. That cancels for values far from zero,
    so a call first shifts each window by one of its own points.
    """
    return Statistic("variance", (channel, ddof))


def realised_beta(asset: SupportsIndex, market: SupportsIndex) -> Statistic:
    """The realised covariance of two channels, over the market's realised variance."""
    return Statistic("realised_beta", (asset, market))


def realised_correlation(i: SupportsIndex, j: SupportsIndex) -> Statistic:
    """The realised covariance, over the root of the product of the realised variances."""
    return Statistic("realised_correlation", (i, j))
