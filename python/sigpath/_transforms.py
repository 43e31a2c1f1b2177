"""Paths in, features out."""

from collections.abc import Iterable
from typing import Any, SupportsIndex

from numpy import ndarray

from sigpath import _core
from sigpath._arrays import as_paths, as_points
from sigpath._augmentations import Augment
from sigpath._core import transform
from sigpath._differentiable import on_paths
from sigpath._frameworks import framework_of
from sigpath._names import column_names
from sigpath._times import Timing, as_timing
from sigpath._types import Array, Basis, Missing, Paths, Word
from sigpath._windows import Window


def signature(
    paths: Paths,
    depth: SupportsIndex,
    *,
    augment: Augment = (),
    window: Window | None = None,
    times: Any = None,
    words: Iterable[Word] | None = None,
    constant: bool = False,
    strict: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> Any:
    """The iterated integrals of each path, of up to ``depth`` channels at a time.

    Args:
        paths: An array ``(..., points, channels)``, a 1-D array of one channel, or a list of 2-D
            arrays of any lengths. Points are joined by straight lines.
        depth: The length of the longest words, from 1 to 128.
        augment: The steps that turn the data into a path, applied left to right to each window:
            names such as ``"time"`` and ``"lead_lag(0)"``, or typed forms such as `LeadLag`.
        window: `Rolling`, `Expanding`, `Dyadic` or `Intervals`, for a row per window.
        times: Numbers or date-times that never go backwards: one row ``(points,)`` for every path,
            or one for each. Without them, a point's time is its position.
        words: Compute only these terms, in this order, at a cost that follows the words. Each is
            a tuple of channel numbers, counted from 0.
        constant: Put the leading 1 first.
        strict: Sum over strictly increasing steps: the product of ``1 + dx``, not ``exp(dx)``.
        missing: For NaN, ``"raise"`` names the first one, ``"drop"`` leaves those points out, and
            ``"ffill"`` carries each channel's last value forward. Infinity always raises.
        threads: The most threads to use; by default, every core that is worth waking. It changes
            no bit of the result.

    Returns:
        An array ``(..., terms)``, or ``(..., windows, terms)`` with a window, ordered by level and
        then lexicographically. A list of paths with rolling or expanding windows gives a list of
        arrays. It is float32 for float32 input, and otherwise float64. A torch tensor or a JAX
        array gives the same kind back, differentiable.

    Examples:
        >>> signature([[0, 0], [3, 1], [1, 4]], 2).tolist()
        [1.0, 4.0, 0.5, 7.5, -3.5, 8.0]
        >>> signature([[0, 0], [3, 1], [1, 4]], 2, words=[(1, 0), (1,)]).tolist()
        [-3.5, 4.0]
    """
    if type(paths) is not ndarray and (framework := framework_of(paths)):
        options = _options(depth, None, augment, window, words, constant, strict, missing, threads)
        return on_paths(framework, "signature", paths, times, options)
    return _apply(
        transform(depth, None, augment, window, words, constant, strict, missing),
        paths,
        times,
        threads,
    )


def logsignature(
    paths: Paths,
    depth: SupportsIndex,
    *,
    basis: Basis = "lyndon",
    augment: Augment = (),
    window: Window | None = None,
    times: Any = None,
    words: Iterable[Word] | None = None,
    constant: bool = False,
    strict: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> Any:
    """The logarithm of each path's signature: the same information in fewer terms.

    Args:
        paths: As for `signature`.
        depth: As for `signature`.
        basis: ``"lyndon"`` gives the logarithm's entries at Lyndon words (as signatory and
            pySigLib do), ``"brackets"`` the coefficients of their standard bracketings (as
            iisignature), ``"hall"`` those of the Hall basis (as esig), and ``"expanded"`` the
            entry at every word.
        augment: As for `signature`.
        window: As for `signature`.
        times: As for `signature`.
        words: Compute only the entries at these words, in the Lyndon or the expanded basis.
        constant: Put the leading 0 first, in the expanded basis.
        strict: Take the logarithm of the strict sums, in the expanded basis.
        missing: As for `signature`.
        threads: As for `signature`.

    Examples:
        >>> logsignature([[0, 0], [3, 1], [1, 4]], 2).tolist()
        [1.0, 4.0, 5.5]
    """
    if type(paths) is not ndarray and (framework := framework_of(paths)):
        options = _options(
            depth, str(basis), augment, window, words, constant, strict, missing, threads
        )
        return on_paths(framework, "logsignature", paths, times, options)
    return _apply(
        transform(depth, str(basis), augment, window, words, constant, strict, missing),
        paths,
        times,
        threads,
    )


def levy_area(
    paths: Paths,
    *,
    augment: Augment = (),
    window: Window | None = None,
    times: Any = None,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> Any:
    """The signed area between each path and its chord, in every pair of channels.

    Entry ``(i, j)`` of the ``(..., channels, channels)`` result is ``(S(i,j) - S(j,i)) / 2``,
    which is positive for an anticlockwise turn. The arguments are those of `signature`.

    Examples:
        >>> levy_area([[0, 0], [1, 0], [1, 1]]).tolist()
        [[0.0, 0.5], [-0.5, 0.0]]
    """
    if framework := framework_of(paths):
        options = {"augment": augment, "window": window, "missing": missing, "threads": threads}
        return on_paths(framework, "levy_area", paths, times, options)
    return _apply(_core.levy_area(augment, window, missing), paths, times, threads)


def augment(
    paths: Paths, augment: Augment, *, times: Any = None, missing: Missing = "raise"
) -> Any:
    """The augmented points themselves, as ``(..., points, channels)``, or a list for a list.

    The arguments are those of `signature`, which needs no such copy. If ``missing="drop"``
    leaves out points, a batch comes back as a list.

    Examples:
        >>> augment([1, 3], ["time", "lead_lag"]).tolist()
        [[0.0, 1.0, 1.0], [1.0, 3.0, 1.0], [1.0, 3.0, 3.0]]
    """
    if framework := framework_of(paths):
        return on_paths(
            framework, "augment", paths, times, {"augment": augment, "missing": missing}
        )
    steps = transform(1, None, augment, None, None, False, False, missing)
    plain = as_points(paths)
    return _named(steps, paths).points(plain, _timing(times, plain))


def feature_names(
    channels: SupportsIndex | Iterable[object],
    depth: SupportsIndex,
    *,
    basis: Basis | None = None,
    augment: Augment = (),
    window: Window | None = None,
    times: Any = None,
    words: Iterable[Word] | None = None,
    constant: bool = False,
    strict: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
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
    named = transform(depth, basis, augment, window, words, constant, strict, missing)
    return named.feature_names(as_channels(channels))


def as_channels(channels: SupportsIndex | Iterable[object]) -> SupportsIndex | list[str]:
    """A count, or a list of names."""
    if isinstance(channels, str):
        raise TypeError(f"channels must be a count or a list of names, such as [{channels!r}]")
    return [str(name) for name in channels] if isinstance(channels, Iterable) else channels


def _apply(
    transform: _core.Transform, paths: Paths, times: Any, threads: SupportsIndex | None
) -> Any:
    # The core looks first: converting costs more than a short path's signature.
    if times is None and (features := transform.apply(paths, None, threads)) is not None:
        return features
    transform, plain, timing = prepare(transform, paths, times)
    return transform.apply(plain, timing, threads)


def prepare(
    transform: _core.Transform, paths: Paths, times: Any
) -> tuple[_core.Transform, Array | list[Array], Timing | None]:
    """The transform with the channels' names, and the paths and times as the core takes them."""
    transform = _named(transform, paths)
    plain = as_paths(paths, transform.ignores_offsets)
    return transform, plain, _timing(times, plain)


def _options(*values: object) -> dict[str, Any]:
    names = (
        "depth",
        "basis",
        "augment",
        "window",
        "words",
        "constant",
        "strict",
        "missing",
        "threads",
    )
    return dict(zip(names, values, strict=True))


def _named(transform: _core.Transform, paths: Paths) -> _core.Transform:
    names = column_names(paths)
    return transform if names is None else transform.named(names)


def _timing(times: Any, paths: Array | list[Array]) -> Timing | None:
    return None if times is None else as_timing(times, paths)
