"""Names for the types in the public signatures."""

from collections.abc import Iterable, Reversible, Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypeVar

from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


# Each kind of array is known by a method, so that no framework is imported or need be installed.
class _Torch(Protocol[T_co]):
    def detach(self) -> T_co: ...


class _Jax(Protocol[T_co]):
    def block_until_ready(self) -> T_co: ...


class _HasArray(Protocol):
    def __array__(self) -> Any: ...


class _HasBuffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


Array: TypeAlias = NDArray[Any]
# An array of torch or JAX whose results are a T: a Parameter's are plain tensors.
Tensor: TypeAlias = _Torch[T] | _Jax[T]
Tensors: TypeAlias = Sequence[Tensor[T]]
Batch: TypeAlias = Tensor[T] | Tensors[T]
Paths: TypeAlias = ArrayLike | Sequence[ArrayLike]
# The two forms of `Paths`: one array, and a list of them. NumPy's arrays have no `__reversed__`.
Stacked: TypeAlias = _HasArray | _HasBuffer | complex | Sequence[float | Sequence[float]]
Listed: TypeAlias = Reversible[object]
Int: TypeAlias = SupportsIndex
Word: TypeAlias = Iterable[SupportsIndex]
Basis: TypeAlias = Literal["lyndon", "brackets", "hall", "expanded"]
Missing: TypeAlias = Literal["raise", "drop", "ffill", "zero"]
