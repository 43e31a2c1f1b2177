"""Signature kernels and two-sample tests."""

import dataclasses
import math
import os
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np

from sigpath import _core, _transforms
from sigpath._arrays import LARGEST_EXACT, as_points, with_channels
from sigpath._augmentations import Augment
from sigpath._differentiable import on_two_sides
from sigpath._frameworks import detached, framework_of, lasting
from sigpath._names import column_names, matched
from sigpath._types import Array, Missing, Paths

# Paths laid end to end in an array (points, channels), and the points in each.
Side: TypeAlias = tuple[Array, list[int]]


@dataclasses.dataclass(frozen=True)
class RBF:
    """The static kernel ``exp(-|a - b| ** 2 / (2 * sigma ** 2))`` on points."""

    sigma: float = 1.0


class MMDTest(NamedTuple):
    """The unbiased squared MMD, and the chance of one as large if the samples were alike."""

    statistic: float
    pvalue: float


def signature_kernel(
    x: Paths,
    y: Paths | None = None,
    *,
    depth: SupportsIndex | None = None,
    static: RBF | None = None,
    augment: Augment = (),
    times: Any = None,
    y_times: Any = None,
    tolerance: float = 1e-6,
    normalize: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> Any:
    """The inner products of paths' signatures, their leading 1 included: a Gram matrix.

    Args:
        x: Paths, as for `signature`.
        y: Other paths, with the same channels. Without them, ``x`` is compared with itself, which
            is exactly symmetric and half the work.
        depth: Truncates the signatures. By default they are whole.
        static: Lifts the points through this kernel, and joins them by straight lines there.
        augment: As for `signature`.
        times: As for `signature`, for ``x``.
        y_times: The same for ``y``.
        tolerance: The error allowed in ``k(x, y)``, as a share of ``sqrt(k(x, x) * k(y, y))``. If
            it cannot be met, that is an error.
        normalize: Divide by ``sqrt(k(x, x) * k(y, y))``, for a unit diagonal.
        missing: As for `signature`.
        threads: As for `signature`.

    Returns:
        An array with the leading axes of ``x`` and then those of ``y``. It is float32 if both are.
        Torch tensors and JAX arrays give the same kind back, differentiable.

    Examples:
        >>> lines = np.array([[[0], [1]], [[0], [2]]])
        >>> signature_kernel(lines, depth=2).tolist()
        [[2.25, 4.0], [4.0, 9.0]]
    """
    if y is None and y_times is not None:
        raise TypeError("y_times goes with y")
    options = _options(depth, static, tolerance, normalize, threads)
    sides = _augmented(
        [(x, times)] if y is None else [(x, times), (y, y_times)], augment, missing, static
    )
    if framework := framework_of(*sides):
        return on_two_sides(framework, "signature_kernel", sides, options)
    plain, axes, dtype = _plain(sides)
    return narrowed(
        _core.Kernel(*options.values()).gram(plain, None).reshape((*axes[0], *axes[-1])), dtype
    )[()]


def mmd(
    x: Paths,
    y: Paths,
    *,
    depth: SupportsIndex | None = None,
    static: RBF | None = None,
    augment: Augment = (),
    times: Any = None,
    y_times: Any = None,
    tolerance: float = 1e-6,
    normalize: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> Any:
    """The unbiased squared maximum mean discrepancy of two samples, which can be negative.

    The arguments are those of `signature_kernel`. For torch tensors and JAX arrays it is
    differentiable, and so can be a loss.
    """
    options = _options(depth, static, tolerance, normalize, threads)
    sides = _augmented([(x, times), (y, y_times)], augment, missing, static)
    if framework := framework_of(*sides):
        return on_two_sides(framework, "mmd", sides, options)
    plain, _, dtype = _plain(sides)
    return narrowed(np.array(_core.Kernel(*options.values()).mmd_test(plain, 0, 0)[0]), dtype)[()]


def mmd_test(
    x: Paths,
    y: Paths,
    *,
    permutations: SupportsIndex = 1000,
    seed: SupportsIndex | None = None,
    depth: SupportsIndex | None = None,
    static: RBF | None = None,
    augment: Augment = (),
    times: Any = None,
    y_times: Any = None,
    tolerance: float = 1e-6,
    normalize: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> MMDTest:
    """A permutation test of whether two samples of paths come from one distribution.

    It assumes that the paths are exchangeable, which overlapping windows are not. ``seed`` fixes
    the permutations, and the other arguments are those of `signature_kernel`.
    """
    kernel = _core.Kernel(*_options(depth, static, tolerance, normalize, threads).values())
    plain, _, _ = _plain(
        _augmented([(detached(x), times), (detached(y), y_times)], augment, missing, static)
    )
    return MMDTest(
        *kernel.mmd_test(
            plain, permutations, int.from_bytes(os.urandom(4)) if seed is None else seed
        )
    )


def narrowed(values: Array, dtype: Any) -> Array:
    """Kernels in the type of their paths, if they fit."""
    if np.abs(values).max(initial=0) > np.finfo(dtype).max:
        raise ValueError("the kernel overflows float32; scale the values down, or normalize")
    return values.astype(dtype, copy=False)


def as_side(paths: Array | list[Array]) -> tuple[Side, tuple[int, ...]]:
    """The paths as the core takes them, and their leading axes."""
    if isinstance(paths, list):
        return (np.concatenate(paths, dtype=np.float64), [len(path) for path in paths]), (
            len(paths),
        )
    *axes, points, channels = with_channels(paths).shape
    values = np.ascontiguousarray(paths, np.float64).reshape(math.prod(axes) * points, channels)
    return (values, [points] * math.prod(axes)), tuple(axes)


def _options(
    depth: object, static: object, tolerance: float, normalize: bool, threads: object
) -> dict[str, Any]:
    """The arguments of the core's kernel, in order."""
    if not (static is None or isinstance(static, RBF)):
        raise TypeError(f"static must be None or sp.RBF(sigma), not {static!r}")
    if getattr(static and static.sigma, "requires_grad", False):
        raise NotImplementedError(
            "sigpath has no derivative by sigma; detach it, or scale the paths"
        )
    sigma = None if static is None else float(static.sigma)
    return {
        "depth": depth,
        "sigma": sigma,
        "tolerance": tolerance,
        "normalize": bool(normalize),
        "threads": threads,
    }


def _augmented(
    sides: list[tuple[Any, Any]], augment: Augment, missing: Missing, static: RBF | None
) -> list[Any]:
    paths, times = [side[0] for side in sides], [side[1] for side in sides]
    if len({own is None for own in times}) > 1:
        raise TypeError("give both times and y_times, or neither")
    augment, is_numpy = lasting(augment), not framework_of(*paths)
    if is_numpy and (names := column_names(paths[0])):
        paths = [
            matched(side, names) if isinstance(side, list | tuple) else matched([side], names)[0]
            for side in paths
        ]
    paths = _centred(paths, augment, static) if is_numpy else paths
    if isinstance(augment, tuple) and not augment and missing == "raise" and times[0] is None:
        return paths
    paths = [
        _transforms.augment(side, augment, times=own, missing=missing)
        for side, own in zip(paths, times, strict=True)
    ]
    if is_numpy and missing == "drop":
        # A path with no point left stands still, as it does for its signature.
        paths = [
            [_or_still(path) for path in side] if isinstance(side, list) else _or_still(side)
            for side in paths
        ]
    return paths


def _or_still(path: Array) -> Array:
    return path if path.shape[-2] else np.zeros((1, path.shape[-1]), path.dtype)


def _centred(sides: list[Any], augment: Augment, static: RBF | None) -> list[Any]:
    """Subtracts a first point from large integers before they round, where that changes nothing."""
    plain = [as_points(side) for side in sides]
    arrays = [array for side in plain for array in (side if isinstance(side, list) else [side])]
    if not all(array.dtype.kind in "iu" and array.size for array in arrays) or all(
        np.abs(array).max() < LARGEST_EXACT for array in arrays
    ):
        return [
            own if column_names(side) is None else side
            for side, own in zip(sides, plain, strict=True)
        ]
    steps = _core.Transform(1, {"augment": augment})

    def centre(array: Array) -> Array:
        points: Array = array.view(np.int64).reshape(array.shape if array.ndim > 1 else (-1, 1))
        # A static kernel sees where paths are, so all of them move together.
        origin = (
            arrays[0].view(np.int64).ravel()[: points.shape[-1]] if static else points[..., :1, :]
        )
        return np.where(
            steps.ignores_offsets(points.shape[-1]), points - origin, array.reshape(points.shape)
        )

    return [list(map(centre, side)) if isinstance(side, list) else centre(side) for side in plain]


def _plain(sides: list[Any]) -> tuple[list[Side], list[tuple[int, ...]], Any]:
    """The sides, their leading axes, and the result's type."""
    plain = [as_points(side) for side in sides]
    for side in plain:
        if isinstance(side, list) and len({path.shape[1] for path in side}) > 1:
            raise ValueError("the paths of a list must have the same channels")
    is_single = all(
        (side[0] if isinstance(side, list) else side).dtype == np.float32 for side in plain
    )
    flat, axes = zip(*map(as_side, plain), strict=True)
    return list(flat), list(axes), np.float32 if is_single else np.float64
