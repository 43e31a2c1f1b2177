"""Names for the types in the public signatures."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Paths: TypeAlias = ArrayLike | Sequence[ArrayLike]
Word: TypeAlias = Iterable[SupportsIndex]
Basis: TypeAlias = Literal["lyndon", "brackets", "hall", "expanded"]
Missing: TypeAlias = Literal["raise", "drop", "ffill"]
