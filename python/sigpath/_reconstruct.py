"""From a signature back to a curve."""

import dataclasses
import operator
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from sigpath import _core
from sigpath._arrays import as_numbers
from sigpath._frameworks import detached
from sigpath._types import Array, Basis


@dataclasses.dataclass(frozen=True, eq=False)
class Reconstruction:
    """A Bézier curve, and how its signature compares with the target.

    Attributes:
        control_points: ``(degree + 1, channels)``.
        target: The signature that was asked for, even if it was given as a logarithm.
        signature: The curve's own signature.
        matched: For each term, whether it is within 5% of its target, or within 0.1% of what a term
            of its level can be for a path of this size.
    """

    control_points: Array
    target: Array
    signature: Array
    matched: Array

    def points(self, n: SupportsIndex = 200) -> Array:
        """``(n, channels)`` points at even times from the curve's start to its end."""
        return _core.curve_points(
            self.control_points.ravel().tolist(), self.control_points.shape[1], n
        )


def reconstruct(
    sig: ArrayLike,
    channels: SupportsIndex,
    depth: SupportsIndex,
    *,
    basis: Basis | None = None,
    start: ArrayLike | None = None,
    seed: SupportsIndex = 0,
) -> Reconstruction:
    """A smooth curve with this truncated signature, or the nearest if no path has it.

    Args:
        sig: The terms of one signature, without its leading 1. There may be up to 2,000.
        channels: The number of channels.
        depth: The length of the longest words.
        basis: Says that ``sig`` is a log-signature, in this basis.
        start: Where the curve starts, which a signature does not say. By default, the origin.
        seed: Seeds the curves that the search starts from.

    Examples:
        >>> found = reconstruct([1, 1, 0.5, 1, 0, 0.5], channels=2, depth=2)  # right, then up
        >>> bool(found.matched.all()), found.points(2).round(6).tolist()
        (True, [[0.0, 0.0], [1.0, 1.0]])
    """
    terms = as_numbers(detached(sig), "sig")
    if terms.ndim != 1:
        raise ValueError(f"sig must be the terms of one signature, but its shape is {terms.shape}")
    origin = None if start is None else as_numbers(detached(start), "start").ravel().tolist()
    points, *columns = _core.reconstruct(terms.tolist(), channels, depth, basis, origin, seed)
    return Reconstruction(
        np.reshape(points, (-1, operator.index(channels))), *map(np.array, columns)
    )
