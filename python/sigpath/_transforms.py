"""Paths in, features out."""

# `Listed` is any list, so the overloads for lists of tensors or of numbers come before it.
# mypy: disable-error-code="overload-overlap"

from collections.abc import Iterable
from typing import Any, Literal, Unpack, overload

from numpy import ndarray

from sigpath._arrays import as_paths, as_points
from sigpath._augmentations import Augment
from sigpath._core import Transform
from sigpath._differentiable import on_paths
from sigpath._frameworks import framework_of
from sigpath._names import column_names
from sigpath._options import AreaOptions, LogOptions, SignatureOptions, TransformOptions
from sigpath._times import Timing, timing_of
from sigpath._types import Array, Int, Listed, Missing, Paths, Stacked, T, Tensor, Tensors
from sigpath._windows import Fixed, Sliding, Window


@overload
def signature(
    paths: Tensor[T],
    depth: Int,
    *,
    window: Window | None = ...,
    **options: Unpack[SignatureOptions],
) -> T: ...
@overload
def signature(
    paths: Tensors[T], depth: Int, *, window: Fixed = ..., **options: Unpack[SignatureOptions]
) -> T: ...
@overload
def signature(
    paths: Tensors[T], depth: Int, *, window: Sliding, **options: Unpack[SignatureOptions]
) -> list[T]: ...
@overload
def signature(
    paths: Paths, depth: Int, *, window: Fixed = ..., **options: Unpack[SignatureOptions]
) -> Array: ...
@overload
def signature(
    paths: Stacked, depth: Int, *, window: Sliding, **options: Unpack[SignatureOptions]
) -> Array: ...
@overload
def signature(
    paths: Listed, depth: Int, *, window: Sliding, **options: Unpack[SignatureOptions]
) -> list[Array]: ...
def signature(
    paths: Any, depth: Int, *, times: Any = None, threads: Int | None = None, **options: Any
) -> Any:
    """The iterated integrals of each path, of up to ``depth`` channels at a time.

    Args:
        paths: An array ``(..., points, channels)``, a 1-D array of one channel, or a list of 2-D
            arrays of any lengths. Points are joined by straight lines.
        depth: The length of the longest words, from 1 to 128.
        times: Numbers or date-times that never go backwards: one row ``(points,)`` for every path,
            or one for each. Without them, a point's time is its position.
        threads: The most threads to use; by default, every core that is worth waking. It changes
            no bit of the result.
        **options: Any of those below.

    Keyword Args:
        augment: The steps that turn the data into a path, applied left to right to each window:
            names such as ``"time"`` and ``"lead_lag(0)"``, or typed forms such as `LeadLag`.
        window: `Rolling`, `Expanding`, `Fading`, `Chunks`, `Dyadic` or `Intervals`, for a row per
            window. A list of the first three puts their columns side by side.
        words: Compute only these terms, in this order, at a cost that follows the words. Each is
            a tuple of channel numbers, counted from 0, or a name such as ``"S(t>x0.lead)"``.
            ``"independent"`` leaves out each term that earlier ones determine linearly.
        constant: Put the leading 1 first.
        strict: Sum over strictly increasing steps: the product of ``1 + dx``, not ``exp(dx)``.
        missing: For NaN, the default ``"raise"`` names the first, ``"drop"`` leaves those points
            out, ``"ffill"`` carries each channel's last value forward, and ``"zero"`` takes it as
            0. Infinity always raises.

    Returns:
        An array ``(..., terms)``, or ``(..., windows, terms)`` with a window, ordered by level and
        then lexicographically. A list of paths whose rows depend on their lengths gives a list of
        arrays. It is float32 for float32 input, and otherwise float64. A torch tensor or a JAX
        array gives the same kind back, differentiable.

    Examples:
        >>> signature([[0, 0], [3, 1], [1, 4]], 2).tolist()
        [1.0, 4.0, 0.5, 7.5, -3.5, 8.0]
        >>> signature([[0, 0], [3, 1], [1, 4]], 2, words=[(1, 0), (1,)]).tolist()
        [-3.5, 4.0]
    """
    if type(paths) is not ndarray and (framework := framework_of(paths)):
        options = {"depth": depth, "threads": threads, **options}
        return on_paths(framework, "signature", paths, times, options)
    transform = Transform(depth, options, "signature")
    # Try the paths as they are: converting, or even one more call, shows in a short path's time.
    features = transform.apply(paths, None, threads) if times is None else None
    return _apply(transform, paths, times, threads) if features is None else features


@overload
def logsignature(
    paths: Tensor[T], depth: Int, *, window: Window | None = ..., **options: Unpack[LogOptions]
) -> T: ...
@overload
def logsignature(
    paths: Tensors[T], depth: Int, *, window: Fixed = ..., **options: Unpack[LogOptions]
) -> T: ...
@overload
def logsignature(
    paths: Tensors[T], depth: Int, *, window: Sliding, **options: Unpack[LogOptions]
) -> list[T]: ...
@overload
def logsignature(
    paths: Paths, depth: Int, *, window: Fixed = ..., **options: Unpack[LogOptions]
) -> Array: ...
@overload
def logsignature(
    paths: Stacked, depth: Int, *, window: Sliding, **options: Unpack[LogOptions]
) -> Array: ...
@overload
def logsignature(
    paths: Listed, depth: Int, *, window: Sliding, **options: Unpack[LogOptions]
) -> list[Array]: ...
def logsignature(
    paths: Any, depth: Int, *, times: Any = None, threads: Int | None = None, **options: Any
) -> Any:
    """The logarithm of each path's signature: the same information in fewer terms.

    It takes the arguments of `signature`, and a ``basis``:

    - ``"lyndon"``, the default, gives the logarithm's entries at Lyndon words, as signatory and
      pySigLib do. ``words`` chooses among them.
    - ``"brackets"`` gives the coefficients of their standard bracketings, as iisignature does.
    - ``"hall"`` gives those of the Hall basis, as esig does.
    - ``"expanded"`` gives the entry at every word, or at any ``words``. It alone takes ``strict``,
      and ``constant``, which puts the leading 0 first.

    Examples:
        >>> logsignature([[0, 0], [3, 1], [1, 4]], 2).tolist()
        [1.0, 4.0, 5.5]
    """
    if type(paths) is not ndarray and (framework := framework_of(paths)):
        options = {"depth": depth, "threads": threads, **options}
        return on_paths(framework, "logsignature", paths, times, options)
    transform = Transform(depth, options, "logsignature")
    features = transform.apply(paths, None, threads) if times is None else None
    return _apply(transform, paths, times, threads) if features is None else features


@overload
def levy_area(
    paths: Tensor[T], *, window: Window | None = ..., **options: Unpack[AreaOptions]
) -> T: ...
@overload
def levy_area(paths: Tensors[T], *, window: Fixed = ..., **options: Unpack[AreaOptions]) -> T: ...
@overload
def levy_area(paths: Tensors[T], *, window: Sliding, **options: Unpack[AreaOptions]) -> list[T]: ...
@overload
def levy_area(paths: Paths, *, window: Fixed = ..., **options: Unpack[AreaOptions]) -> Array: ...
@overload
def levy_area(paths: Stacked, *, window: Sliding, **options: Unpack[AreaOptions]) -> Array: ...
@overload
def levy_area(paths: Listed, *, window: Sliding, **options: Unpack[AreaOptions]) -> list[Array]: ...
def levy_area(paths: Any, *, times: Any = None, threads: Int | None = None, **options: Any) -> Any:
    """The signed area between each path and its chord, in every pair of channels.

    Entry ``(i, j)`` of the ``(..., channels, channels)`` result is ``(S(i,j) - S(j,i)) / 2``,
    which is positive for an anticlockwise turn. It takes ``augment``, ``window``, ``times``,
    ``missing`` and ``threads``, as `signature` does.

    Examples:
        >>> levy_area([[0, 0], [1, 0], [1, 1]]).tolist()
        [[0.0, 0.5], [-0.5, 0.0]]
    """
    if framework := framework_of(paths):
        return on_paths(framework, "levy_area", paths, times, {"threads": threads, **options})
    transform = Transform(2, options, "levy_area")
    features = transform.apply(paths, None, threads) if times is None else None
    return _apply(transform, paths, times, threads) if features is None else features


@overload
def augment(
    paths: Tensor[T], augment: Augment, *, times: Any = ..., missing: Missing = ...
) -> T: ...
@overload
def augment(
    paths: Tensors[T], augment: Augment, *, times: Any = ..., missing: Missing = ...
) -> list[T]: ...
@overload
def augment(
    paths: Stacked,
    augment: Augment,
    *,
    times: Any = ...,
    missing: Literal["raise", "ffill", "zero"] = ...,
) -> Array: ...
@overload
def augment(
    paths: Stacked, augment: Augment, *, times: Any = ..., missing: Literal["drop"]
) -> Any: ...
@overload
def augment(
    paths: Listed, augment: Augment, *, times: Any = ..., missing: Missing = ...
) -> list[Array]: ...
def augment(paths: Any, augment: Augment, *, times: Any = None, missing: Missing = "raise") -> Any:
    """The augmented points themselves, as ``(..., points, channels)``, or a list for a list.

    The arguments are those of `signature`, which needs no such copy. If ``missing="drop"``
    leaves out points, a batch comes back as a list.

    Examples:
        >>> augment([1, 3], ["time", "lead_lag"]).tolist()
        [[0.0, 1.0, 1.0], [1.0, 3.0, 1.0], [1.0, 3.0, 3.0]]
    """
    options = {"augment": augment, "missing": missing}
    if framework := framework_of(paths):
        return on_paths(framework, "augment", paths, times, options)
    plain = as_points(paths)
    return Transform(1, options).named(column_names(paths)).points(plain, timing_of(times, plain))


def feature_names(
    channels: Int | Iterable[object],
    depth: Int,
    *,
    times: Any = None,
    threads: Int | None = None,
    **options: Unpack[TransformOptions],
) -> list[str]:
    """A name for each term of `signature`, or with a ``basis``, of `logsignature`.

    ``channels`` is a count, which gives ``x0``, ``x1``, ..., or a list of names. It takes every
    option of those functions, so that one dictionary serves both calls. With dyadic windows or
    intervals, the names cover a path's rows laid end to end. Names are unique, and characters that
    LightGBM or XGBoost reject become ``_``.

    Examples:
        >>> feature_names(["x", "y"], 3, basis="brackets")
        ['logS(x)', 'logS(y)', 'logS(x>y)', 'logS(x>(x>y))', 'logS((x>y)>y)']
    """
    transform = Transform(depth, options, "feature_names").timed(times is not None)
    return transform.feature_names(as_channels(channels))


def as_channels(channels: Int | Iterable[object]) -> Int | list[str]:
    """A count, or a list of names."""
    if isinstance(channels, str):
        raise TypeError(f"channels must be a count or a list of names, such as [{channels!r}]")
    return [str(name) for name in channels] if isinstance(channels, Iterable) else channels


def _apply(transform: Transform, paths: Paths, times: Any, threads: Int | None) -> Any:
    transform, plain, timing = prepare(transform, paths, times)
    return transform.apply(plain, timing, threads)


def prepare(
    transform: Transform, paths: Paths, times: Any
) -> tuple[Transform, Array | list[Array], Timing | None]:
    """The transform with the channels' names, and the paths and times as the core takes them."""
    transform = transform.named(column_names(paths)).timed(times is not None)
    plain = as_paths(paths, transform.ignores_offsets)
    return transform, plain, timing_of(times, plain)
