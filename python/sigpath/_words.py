"""Counting, listing and shuffling the words that name a signature's terms."""

from collections.abc import Iterable
from typing import SupportsIndex

from sigpath import _core
from sigpath._types import Basis, Word


def signature_length(
    channels: SupportsIndex, depth: SupportsIndex, *, constant: bool = False
) -> int:
    """The number of terms in a signature.

    Examples:
        >>> signature_length(2, 3)
        14
    """
    return _core.length(channels, depth, "expanded") + bool(constant)


def logsignature_length(
    channels: SupportsIndex, depth: SupportsIndex, *, basis: Basis = "lyndon"
) -> int:
    """The number of terms in a log-signature.

    Examples:
        >>> logsignature_length(2, 3)
        5
    """
    return _core.length(channels, depth, basis)


def words(
    channels: SupportsIndex, depth: SupportsIndex, *, constant: bool = False
) -> list[tuple[int, ...]]:
    """The word of each term of a signature, in order.

    Examples:
        >>> words(2, 2)
        [(0,), (1,), (0, 0), (0, 1), (1, 0), (1, 1)]
    """
    listed = _core.list_words(channels, depth, lyndon=False)
    return [(), *listed] if constant else listed


def lyndon_words(channels: SupportsIndex, depth: SupportsIndex) -> list[tuple[int, ...]]:
    """The word of each term of a log-signature in the Lyndon basis, in order.

    Examples:
        >>> lyndon_words(2, 3)
        [(0,), (1,), (0, 1), (0, 0, 1), (0, 1, 1)]
    """
    return _core.list_words(channels, depth, lyndon=True)


def weighted_words(weights: Iterable[float], limit: float) -> list[tuple[int, ...]]:
    """The words whose letters' weights add up to at most ``limit``, in the order of a signature.

    There is a weight for each channel of the augmented path. A light one, such as time's, gets
    longer words than the others. Pass the result as ``words``, with a depth that holds the longest.

    Examples:
        >>> weighted_words([1, 2], 3)
        [(0,), (1,), (0, 0), (0, 1), (1, 0), (0, 0, 0)]
    """
    return _core.weighted_words(list(weights), limit)


def shuffle(left: Word, right: Word) -> dict[tuple[int, ...], int]:
    """The ways to interleave two words, with their multiplicities.

    For every path, ``S(left) * S(right)`` is this combination of its terms.

    Examples:
        >>> shuffle((0,), (0, 1))
        {(0, 0, 1): 2, (0, 1, 0): 1}
    """
    return _core.shuffle(left, right)
