"""Paths in, features out."""

import math
from collections.abc import Iterable
from typing import SupportsIndex

from sigpath._arrays import as_paths
from sigpath._core import Transform
from sigpath._types import Array, Basis, Missing, Paths, Word


def signature(
    paths: Paths,
    depth: SupportsIndex,
    *,
    words: Iterable[Word] | None = None,
    constant: bool = False,
    strict: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> Array:
    """The iterated integrals of each path, of up to ``depth`` channels at a time.

    Args:
        paths: An array ``(..., points, channels)``, a 1-D array of one channel, or a list of 2-D
            arrays of any lengths. Points are joined by straight lines.
        depth: The length of the longest words, from 1 to 128.
        words: Compute only these terms, in this order, at a cost that follows the words. Each is
            a tuple of channel numbers, counted from 0.
        constant: Put the leading 1 first.
        strict: Sum over strictly increasing steps: the product of ``1 + dx``, not ``exp(dx)``.
        missing: For NaN, ``"raise"`` names the first one, ``"drop"`` leaves those points out, and
            ``"ffill"`` carries each channel's last value forward. Infinity always raises.
        threads: The most threads to use; by default, every core that is worth waking. It changes
            no bit of the result.

    Returns:
        An array ``(..., terms)``, ordered by level and then lexicographically. It is float32 for
        float32 input, and otherwise float64.

    Examples:
        >>> signature([[0, 0], [3, 1], [1, 4]], 2).tolist()
        [1.0, 4.0, 0.5, 7.5, -3.5, 8.0]
        >>> signature([[0, 0], [3, 1], [1, 4]], 2, words=[(1, 0), (1,)]).tolist()
        [-3.5, 4.0]
    """
    return _apply(Transform(depth, None, words, constant, strict, missing), paths, threads)


def logsignature(
    paths: Paths,
    depth: SupportsIndex,
    *,
    basis: Basis = "lyndon",
    words: Iterable[Word] | None = None,
    constant: bool = False,
    strict: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> Array:
    """The logarithm of each path's signature: the same information in fewer terms.

    Args:
        paths: As for `signature`.
        depth: As for `signature`.
        basis: ``"lyndon"`` gives the logarithm's entries at Lyndon words (as signatory and
            pySigLib do), ``"brackets"`` the coefficients of their standard bracketings (as
            iisignature), ``"hall"`` those of the Hall basis (as esig), and ``"expanded"`` the
            entry at every word.
        words: Compute only the entries at these words, in the Lyndon or the expanded basis.
        constant: Put the leading 0 first, in the expanded basis.
        strict: Take the logarithm of the strict sums, in the expanded basis.
        missing: As for `signature`.
        threads: As for `signature`.

    Examples:
        >>> logsignature([[0, 0], [3, 1], [1, 4]], 2).tolist()
        [1.0, 4.0, 5.5]
    """
    if basis is None:
        raise TypeError('basis must be a name, such as "lyndon", not None')
    return _apply(Transform(depth, basis, words, constant, strict, missing), paths, threads)


def levy_area(
    paths: Paths, *, missing: Missing = "raise", threads: SupportsIndex | None = None
) -> Array:
    """The signed area between each path and its chord, in every pair of channels.

    Entry ``(i, j)`` of the ``(..., channels, channels)`` result is ``(S(i,j) - S(j,i)) / 2``,
    which is positive for an anticlockwise turn. The arguments are those of `signature`.

    Examples:
        >>> levy_area([[0, 0], [1, 0], [1, 1]]).tolist()
        [[0.0, 0.5], [-0.5, 0.0]]
    """
    areas = _apply(Transform.levy_area(missing), paths, threads)
    channels = math.isqrt(areas.shape[-1])
    return areas.reshape(*areas.shape[:-1], channels, channels)


def feature_names(
    channels: SupportsIndex | Iterable[object],
    depth: SupportsIndex,
    *,
    basis: Basis | None = None,
    words: Iterable[Word] | None = None,
    constant: bool = False,
    strict: bool = False,
    missing: Missing = "raise",
    threads: SupportsIndex | None = None,
) -> list[str]:
    """A name for each term of `signature`, or with a ``basis``, of `logsignature`.

    ``channels`` is a count, which gives ``x0``, ``x1``, ..., or a list of names. It takes every
    option of those functions, so that one dictionary serves both calls. Names are unique, and
    characters that LightGBM or XGBoost reject become ``_``.

    Examples:
        >>> feature_names(["x", "y"], 3, basis="brackets")
        ['logS(x)', 'logS(y)', 'logS(x>y)', 'logS(x>(x>y))', 'logS((x>y)>y)']
    """
    if isinstance(channels, str):
        raise TypeError(f"channels must be a count or a list of names, such as [{channels!r}]")
    names = [str(name) for name in channels] if isinstance(channels, Iterable) else channels
    return Transform(depth, basis, words, constant, strict, missing).feature_names(names)


def _apply(transform: Transform, paths: Paths, threads: SupportsIndex | None) -> Array:
    # The core looks first: converting costs more than a short path's signature.
    features = transform.apply(paths, threads)
    if features is None:
        features = transform.apply(as_paths(paths), threads)
        assert features is not None, "as_paths gives what the core accepts"
    return features
