"""Operations on signatures that were already computed.

Each takes arrays ``(..., terms)``. With ``constant=True``, the signatures that go in and come out
start with their leading 1; log-signatures never do. float32 stays float32, and torch tensors and
JAX arrays give the same kind back, differentiable.
"""

import math
from typing import Any, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from sigpath import _core
from sigpath._arrays import as_numbers, as_plain
from sigpath._differentiable import on_signatures
from sigpath._frameworks import framework_of
from sigpath._types import Array, Basis, Int, T, Tensor


class _Plain(TypedDict, total=False):
    constant: bool
    threads: Int | None


class _Log(_Plain, total=False):
    basis: Basis


@overload
def combine(
    a: Tensor[T], b: ArrayLike, channels: Int, depth: Int, **options: Unpack[_Plain]
) -> T: ...
@overload
def combine(
    a: ArrayLike, b: Tensor[T], channels: Int, depth: Int, **options: Unpack[_Plain]
) -> T: ...
@overload
def combine(
    a: ArrayLike, b: ArrayLike, channels: Int, depth: Int, **options: Unpack[_Plain]
) -> Array: ...
def combine(
    a: Any, b: Any, channels: Int, depth: Int, *, constant: bool = False, threads: Int | None = None
) -> Any:
    """Chen's identity: the signature of the path of ``a`` followed by the path of ``b``.

    The leading axes broadcast. It holds for strict sums too.

    Examples:
        >>> right, up = [1, 0, 0.5, 0, 0, 0], [0, 1, 0, 0, 0, 0.5]
        >>> combine(right, up, channels=2, depth=2).tolist()
        [1.0, 1.0, 0.5, 1.0, 0.0, 0.5]
    """
    return _apply("combine", (channels, depth, None, constant), threads, a=a, b=b)


@overload
def inverse(sig: Tensor[T], channels: Int, depth: Int, **options: Unpack[_Plain]) -> T: ...
@overload
def inverse(sig: ArrayLike, channels: Int, depth: Int, **options: Unpack[_Plain]) -> Array: ...
def inverse(
    sig: Any, channels: Int, depth: Int, *, constant: bool = False, threads: Int | None = None
) -> Any:
    """The inverse under `combine`: the signature of the path run backwards.

    Examples:
        >>> inverse([1, 1, 0.5, 1, 0, 0.5], channels=2, depth=2).tolist()
        [-1.0, -1.0, 0.5, 0.0, 1.0, 0.5]
    """
    return _apply("inverse", (channels, depth, None, constant), threads, sig=sig)


@overload
def signature_to_log(sig: Tensor[T], channels: Int, depth: Int, **options: Unpack[_Log]) -> T: ...
@overload
def signature_to_log(
    sig: ArrayLike, channels: Int, depth: Int, **options: Unpack[_Log]
) -> Array: ...
def signature_to_log(
    sig: Any,
    channels: Int,
    depth: Int,
    *,
    basis: Basis = "lyndon",
    constant: bool = False,
    threads: Int | None = None,
) -> Any:
    """The logarithm of a signature, in one of the bases of `logsignature`.

    Only a path's signature has a logarithm in the compact bases. For strict sums or an average of
    signatures, use ``basis="expanded"``.

    Examples:
        >>> signature_to_log([1, 1, 0.5, 1, 0, 0.5], channels=2, depth=2).tolist()
        [1.0, 1.0, 0.5]
    """
    return _apply("signature_to_log", (channels, depth, basis, constant), threads, sig=sig)


@overload
def log_to_signature(
    logsig: Tensor[T], channels: Int, depth: Int, **options: Unpack[_Log]
) -> T: ...
@overload
def log_to_signature(
    logsig: ArrayLike, channels: Int, depth: Int, **options: Unpack[_Log]
) -> Array: ...
def log_to_signature(
    logsig: Any,
    channels: Int,
    depth: Int,
    *,
    basis: Basis = "lyndon",
    constant: bool = False,
    threads: Int | None = None,
) -> Any:
    """The signature whose logarithm this is: the inverse of `signature_to_log`.

    Examples:
        >>> log_to_signature([1, 1, 0.5], channels=2, depth=2).tolist()
        [1.0, 1.0, 0.5, 1.0, 0.0, 0.5]
    """
    return _apply("log_to_signature", (channels, depth, basis, constant), threads, logsig=logsig)


def _apply(name: str, arguments: tuple[Any, ...], threads: Int | None, **inputs: ArrayLike) -> Any:
    given = tuple(inputs.values())
    is_numpy = type(given[0]) is np.ndarray is type(given[-1])
    if not is_numpy and (framework := framework_of(*given)):
        options = dict(zip(("channels", "depth", "basis", "constant"), arguments, strict=True))
        return on_signatures(framework, name, inputs, options | {"threads": threads})
    operation = _core.Operation(name, *arguments)
    # Try the inputs as they are: converting costs more than a few short rows do.
    result = operation.apply(given, threads)
    return operation.apply(_converted(operation, inputs), threads) if result is None else result


def _converted(operation: _core.Operation, inputs: dict[str, ArrayLike]) -> list[Array]:
    """Plain arrays of one float type, each broadcast or a single row."""
    arrays = [np.atleast_1d(as_numbers(values, name)) for name, values in inputs.items()]
    dtype = np.float32 if all(array.dtype == np.float32 for array in arrays) else np.float64
    axes = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
    for index, array in enumerate(arrays):
        if array.shape[:-1] == axes:
            continue
        if array.size == array.shape[-1]:
            arrays[index] = array.reshape(-1)
        else:
            # Broadcasting may copy both inputs to the size of the result.
            operation.check_size(3 * math.prod(axes))
            arrays[index] = np.broadcast_to(array, (*axes, array.shape[-1]))
    return [as_plain(array, dtype) for array in arrays]
