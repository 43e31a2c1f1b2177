"""Counting, listing and shuffling the words that name a signature's terms."""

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


def shuffle(left: Word, right: Word) -> dict[tuple[int, ...], int]:
    """The ways to interleave two words, with their multiplicities.

    For every path, ``S(left) * S(right)`` is this combination of its terms.

    Examples:
        >>> shuffle((0,), (0, 1))
        {(0, 0, 1): 2, (0, 1, 0): 1}
    """
    return _core.shuffle(left, right)
