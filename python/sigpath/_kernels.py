"""Signature kernels and two-sample tests."""

import dataclasses
import math
import os
from typing import Any, NamedTuple, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from sigpath import _core, _transforms
from sigpath._arrays import as_points, keep_increments, with_channels
from sigpath._augmentations import Augment
from sigpath._differentiable import on_two_sides
from sigpath._frameworks import detached, framework_of, lasting
from sigpath._names import column_names, matched
from sigpath._times import timing_of
from sigpath._types import Array, Batch, Int, Missing, Paths, T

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


class _Options(TypedDict, total=False):
    depth: Int | None
    static: RBF | None
    augment: Augment
    times: Any
    y_times: Any
    tolerance: float
    normalize: bool
    missing: Missing
    threads: Int | None


@overload
def signature_kernel(x: Batch[T], y: Paths | None = ..., **options: Unpack[_Options]) -> T: ...
@overload
def signature_kernel(x: Paths, y: Batch[T], **options: Unpack[_Options]) -> T: ...
@overload
def signature_kernel(x: Paths, y: Paths | None = ..., **options: Unpack[_Options]) -> Array: ...
def signature_kernel(x: Any, y: Any = None, **options: Unpack[_Options]) -> Any:
    """The inner products of paths' signatures, their leading 1 included: a Gram matrix.

    Args:
        x: Paths, as for `signature`.
        y: Other paths, with the same channels. Without them, ``x`` is compared with itself, which
            is exactly symmetric and half the work.
        **options: Any of those below.

    Keyword Args:
        depth: Truncates the signatures. By default they are whole.
        static: Lifts the points through this kernel, and joins them by straight lines there.
        augment: As for `signature`.
        times: As for `signature`, for ``x``.
        y_times: The same for ``y``.
        tolerance: The error allowed in ``k(x, y)``, as a share of ``sqrt(k(x, x) * k(y, y))``. If
            it cannot be met, that is an error. By default, 1e-6.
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
    sides, settings = _prepare("signature_kernel", [x] if y is None else [x, y], **options)
    if framework := framework_of(*sides):
        return on_two_sides(framework, "signature_kernel", sides, settings)
    plain, axes, dtype = _plain(sides)
    gram = _core.Kernel(**settings).gram(plain, None)
    return narrowed(gram.reshape((*axes[0], *axes[-1])), dtype)[()]


@overload
def mmd(x: Batch[T], y: Paths, **options: Unpack[_Options]) -> T: ...
@overload
def mmd(x: Paths, y: Batch[T], **options: Unpack[_Options]) -> T: ...
@overload
def mmd(x: Paths, y: Paths, **options: Unpack[_Options]) -> np.floating[Any]: ...
def mmd(x: Any, y: Any, **options: Unpack[_Options]) -> Any:
    """The unbiased squared maximum mean discrepancy of two samples, which can be negative.

    The arguments are those of `signature_kernel`. For torch tensors and JAX arrays it is
    differentiable, and so can be a loss.
    """
    sides, settings = _prepare("mmd", [x, y], **options)
    if framework := framework_of(*sides):
        return on_two_sides(framework, "mmd", sides, settings)
    plain, _, dtype = _plain(sides)
    return narrowed(np.array(_core.Kernel(**settings).mmd_test(plain, 0, 0)[0]), dtype)[()]


def mmd_test(
    x: Paths,
    y: Paths,
    *,
    permutations: Int = 1000,
    seed: Int | None = None,
    **options: Unpack[_Options],
) -> MMDTest:
    """A permutation test of whether two samples of paths come from one distribution.

    It assumes that the paths are exchangeable, which overlapping windows are not. ``seed`` fixes
    the permutations, and the other arguments are those of `signature_kernel`.
    """
    sides, settings = _prepare("mmd_test", [detached(x), detached(y)], **options)
    seed = int.from_bytes(os.urandom(4)) if seed is None else seed
    return MMDTest(*_core.Kernel(**settings).mmd_test(_plain(sides)[0], permutations, seed))


def narrowed(values: Array, dtype: Any) -> Array:
    """Kernels in the type of their paths, if they fit."""
    if np.abs(values).max(initial=0) > np.finfo(dtype).max:
        raise ValueError("the kernel overflows float32; scale the values down, or normalize")
    return values.astype(dtype, copy=False)


def as_side(paths: Array | list[Array]) -> tuple[Side, tuple[int, ...]]:
    """The paths as the core takes them, and their leading axes."""
    if isinstance(paths, list):
        lengths = [len(path) for path in paths]
        return (np.concatenate(paths, dtype=np.float64), lengths), (len(paths),)
    *axes, points, channels = with_channels(paths).shape
    values = np.ascontiguousarray(paths, np.float64).reshape(math.prod(axes) * points, channels)
    return (values, [points] * math.prod(axes)), tuple(axes)


def _prepare(
    function: str,
    sides: list[Any],
    /,
    *,
    depth: Int | None = None,
    static: RBF | None = None,
    augment: Augment = (),
    times: Any = None,
    y_times: Any = None,
    tolerance: float = 1e-6,
    normalize: bool = False,
    missing: Missing = "raise",
    threads: Int | None = None,
    **unknown: object,
) -> tuple[list[Any], dict[str, Any]]:
    """The augmented paths of each side, and the arguments of the core's kernel."""
    for name in unknown:
        raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
    if len(sides) == 1 and y_times is not None:
        raise TypeError("y_times goes with y")
    if len(sides) == 2 and (times is None) != (y_times is None):
        raise TypeError("give both times and y_times, or neither")
    if not (static is None or isinstance(static, RBF)):
        raise TypeError(f"static must be None or sp.RBF(sigma), not {static!r}")
    if getattr(static and static.sigma, "requires_grad", False):
        raise NotImplementedError(
            "sigpath has no derivative by sigma; detach it, or scale the paths"
        )
    sigma = None if static is None else float(static.sigma)
    settings = {"depth": depth, "sigma": sigma, "tolerance": tolerance, "threads": threads}
    settings["normalize"] = bool(normalize)
    augment, all_times = lasting(augment), [times, y_times][: len(sides)]
    are_ready = isinstance(augment, tuple) and not augment and missing == "raise" and times is None
    if not framework_of(*sides):
        transform = _core.Transform(1, {"augment": augment, "missing": missing})
        sides, transforms = _converted(sides, transform, static)
        if not are_ready:
            sides = list(map(_augmented, sides, transforms, all_times))
    elif not are_ready:
        sides = [
            _transforms.augment(side, augment, times=side_times, missing=missing)
            for side, side_times in zip(sides, all_times, strict=True)
        ]
    return sides, settings


def _converted(
    sides: list[Any], transform: _core.Transform, static: RBF | None
) -> tuple[list[Any], list[_core.Transform]]:
    """Each side as floats, and the transform with that side's names for the channels."""
    if names := column_names(sides[0]):
        sides = [
            matched(side, names) if isinstance(side, list | tuple) else matched([side], names)[0]
            for side in sides
        ]
    transforms = [transform.named(column_names(side)) for side in sides]
    plain, given, arrays = [as_points(side) for side in sides], [], []
    for side, paths in zip(sides, plain, strict=True):
        given += matched(side) if isinstance(paths, list) else [side]
        arrays += paths if isinstance(paths, list) else [paths]
    arrays = [array if array.dtype.kind == "f" else array.astype(np.float64) for array in arrays]
    # A static kernel sees how far apart paths are, so all of them must move together.
    each = iter(keep_increments(given, arrays, transforms[0].ignores_offsets, static is not None))
    floats = [[next(each) for _ in old] if isinstance(old, list) else next(each) for old in plain]
    return floats, transforms


def _augmented(paths: Any, transform: _core.Transform, times: Any) -> Any:
    points = transform.points(paths, timing_of(times, paths))
    return list(map(_or_still, points)) if isinstance(points, list) else _or_still(points)


def _or_still(path: Array) -> Array:
    """A path whose points were all dropped stands still, as it does for its signature."""
    return path if path.shape[-2] else np.zeros((1, path.shape[-1]), path.dtype)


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
