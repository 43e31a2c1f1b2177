"""Linear functions of the signature."""

import numbers
from collections.abc import Mapping
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from sigpath import _core
from sigpath._arrays import as_numbers


class Functional:
    """A linear combination of words. The empty word ``()`` stands for the constant 1.

    Functionals add, scale, and multiply by the shuffle product, so that the product's value on any
    path is the product of the values.

    Examples:
        >>> area = Functional({(0, 1): 0.5, (1, 0): -0.5})
        >>> float(area([1, 4, 0.5, 7.5, -3.5, 8], channels=2))
        5.5
        >>> Functional({(0,): 1}) ** 2 + 1
        Functional({(): 1.0, (0, 0): 2.0})
    """

    # Lets a NumPy scalar on the left hand the operation to this class.
    __array_ufunc__ = None

    def __init__(self, terms: Mapping[tuple[int, ...], float]) -> None:
        self._functional = _core.Functional(list(dict(terms).items()))

    @property
    def terms(self) -> dict[tuple[int, ...], float]:
        """Each word's coefficient."""
        return self._functional.terms()

    @property
    def depth(self) -> int:
        """The length of the longest word."""
        return self._functional.depth()

    def __call__(self, sig: ArrayLike, channels: SupportsIndex) -> Any:
        """The value on each signature in ``(..., terms)``, with or without its leading 1."""
        terms = np.atleast_1d(as_numbers(sig, "sig"))
        floats = terms if terms.dtype.kind == "f" else terms.astype(np.float64)
        return self._functional.evaluate(floats, channels)[()]

    def __add__(self, other: "Functional | float") -> "Functional":
        if (addend := _native(other)) is None:
            return NotImplemented
        return Functional(self._functional.add(addend).terms())

    def __mul__(self, other: "Functional | float") -> "Functional":
        if (factor := _native(other)) is None:
            return NotImplemented
        return Functional(self._functional.shuffle(factor).terms())

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Functional":
        return self * -1

    def __sub__(self, other: "Functional | float") -> "Functional":
        return self + -other

    def __rsub__(self, other: float) -> "Functional":
        return -self + other

    def __truediv__(self, divisor: float) -> "Functional":
        return Functional({word: value / divisor for word, value in self.terms.items()})

    def __pow__(self, exponent: int) -> "Functional":
        if exponent < 0:
            raise ValueError(f"a functional's power must be at least 0, not {exponent}")
        power = Functional({(): 1})
        for _ in range(exponent):
            power *= self
        return power

    def __eq__(self, other: object) -> bool:
        return self.terms == other.terms if isinstance(other, Functional) else NotImplemented

    def __hash__(self) -> int:
        return hash(tuple(self.terms.items()))

    def __repr__(self) -> str:
        return f"Functional({self.terms})"

    def __reduce__(self) -> tuple[type["Functional"], tuple[dict[tuple[int, ...], float]]]:
        return Functional, (self.terms,)


def _native(operand: object) -> _core.Functional | None:
    """A functional's core, where a number is a multiple of the empty word."""
    if isinstance(operand, numbers.Real):
        return _core.Functional([((), float(operand))])
    return operand._functional if isinstance(operand, Functional) else None
