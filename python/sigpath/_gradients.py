"""Vector-Jacobian products for NumPy arrays."""

import itertools
from typing import Any, Unpack, overload

import numpy as np

from sigpath import _core
from sigpath._arrays import as_numbers, split, with_channels
from sigpath._frameworks import framework_of
from sigpath._options import LogOptions, SignatureOptions
from sigpath._transforms import prepare
from sigpath._types import Array, Int, Listed, Stacked
from sigpath._windows import Window


class _Options(SignatureOptions, total=False):
    window: Window | None


class _LogOptions(_Options, LogOptions): ...


@overload
def signature_vjp(paths: Stacked, depth: Int, grad: Any, **options: Unpack[_Options]) -> Array: ...
@overload
def signature_vjp(
    paths: Listed, depth: Int, grad: Any, **options: Unpack[_Options]
) -> list[Array]: ...
def signature_vjp(paths: Any, depth: Int, grad: Any, **options: Any) -> Any:
    """The gradient of ``(grad * signature(paths, depth, ...)).sum()`` by ``paths``.

    ``grad`` has the shape of the signature, and the result has that of ``paths``: a list for a
    list. The other arguments are those of `signature`. A missing value's gradient is zero.

    Examples:
        >>> signature_vjp([1.0, 2.0, 4.0], 2, [0, 1]).tolist()  # of (4 - 1) ** 2 / 2
        [-3.0, 0.0, 3.0]
    """
    return _vjp("signature_vjp", paths, depth, grad, options)


@overload
def logsignature_vjp(
    paths: Stacked, depth: Int, grad: Any, **options: Unpack[_LogOptions]
) -> Array: ...
@overload
def logsignature_vjp(
    paths: Listed, depth: Int, grad: Any, **options: Unpack[_LogOptions]
) -> list[Array]: ...
def logsignature_vjp(paths: Any, depth: Int, grad: Any, **options: Any) -> Any:
    """As `signature_vjp`, for `logsignature`."""
    return _vjp("logsignature_vjp", paths, depth, grad, options)


def _vjp(function: str, paths: Any, depth: Int, grad: Any, options: dict[str, Any]) -> Any:
    times, threads = options.pop("times", None), options.pop("threads", None)
    transform, window = _core.Transform(depth, options, function), options.get("window")
    if framework_of(paths, grad):
        raise TypeError(
            "this takes NumPy arrays; differentiate sp.signature in torch or JAX itself"
        )
    transform, plain, timing = prepare(transform, paths, times)
    arrays = plain if isinstance(plain, list) else [plain]
    shapes = [with_channels(array).shape for array in arrays]
    terms, counts = transform.feature_count(shapes[0][-1]), transform.row_counts(plain, timing)
    is_list = isinstance(plain, list) or len(set(counts)) > 1
    expected: list[tuple[int, ...]] = [
        (terms,) if window is None else (rows, terms) for rows in counts
    ]
    if not is_list:
        rows = counts[:1] or [transform.row_count(shapes[0][-2])]
        expected = [(*shapes[0][:-2], *([] if window is None else rows), terms)]
        parts = [as_numbers(grad, "grad")]
    elif isinstance(grad, list | tuple):
        parts = [as_numbers(part, "grad") for part in grad]
    else:
        parts = list(np.atleast_1d(as_numbers(grad, "grad")))
    for given, wanted in itertools.zip_longest((part.shape for part in parts), expected):
        if given != wanted:
            raise ValueError(f"grad has shape {given} where the features have {wanted}")
    dtype = np.float32 if arrays[0].dtype == np.float32 else np.float64
    cotangent = np.asarray(parts[0] if len(parts) == 1 else np.concatenate(parts), dtype)
    flat = transform.vjp(plain, timing, cotangent, threads, checked=True)
    if not isinstance(plain, list):
        return flat.reshape(plain.shape)
    gradients = split(flat, (array.size for array in plain))
    return [gradient.reshape(shape) for gradient, shape in zip(gradients, shapes, strict=True)]
