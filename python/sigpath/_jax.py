"""The JAX adapter: one rule for the gradient of every map, which runs as a callback when traced."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.sharding import NamedSharding, PartitionSpec

from sigpath._core import with_subnormals
from sigpath._maps import Allocate, Shape, parse
from sigpath._types import Array

_ALIGNMENT = 64


def as_arrays(values: Sequence[Any]) -> list[jax.Array]:
    """JAX arrays."""
    return [value if isinstance(value, jax.Array) else jnp.asarray(value) for value in values]


def as_floats(arrays: list[jax.Array]) -> tuple[list[jax.Array], str]:
    """The arrays in the result's type, and its name. Integers alone stay exact."""
    if any(array.dtype.kind == "c" for array in arrays):
        raise TypeError("sigpath takes real numbers, not complex ones")
    floats = [array.dtype for array in arrays if jnp.issubdtype(array.dtype, jnp.floating)]
    name = "float64" if np.dtype("f8") in (floats or [jnp.result_type(float)]) else "float32"
    return [
        array.astype(name) if floats and array.dtype != name else array for array in arrays
    ], name


def concatenate(values: Sequence[Any]) -> jax.Array:
    """Along the first axis."""
    return jnp.concatenate(as_arrays(values))


def broadcast(arrays: list[jax.Array]) -> Sequence[jax.Array]:
    """To one shape."""
    return list(jnp.broadcast_arrays(*arrays))


def call(spec: str, variables: list[jax.Array], constants: list[Any]) -> Any:
    """The result of a map."""
    function = parse(spec)
    traced = [_constant(value) for value in constants if isinstance(value, jax.Array)]
    is_traced = any(isinstance(array, jax.core.Tracer) for array in (*variables, *traced))
    # Constants that came from NumPy stay there, since JAX would round 64-bit times to 32 bits. A
    # traced call runs later, so it copies them.
    keep = np.array if is_traced else np.asarray
    host = [None if isinstance(value, jax.Array) else keep(value) for value in constants]

    def run(order: int, variables: Any, traced: Any, *cotangent: Any) -> Any:
        def inputs(variables: Any, traced: Any, cotangent: Any) -> list[Any]:
            others = iter(traced)
            return [
                *variables,
                *(next(others) if value is None else value for value in host),
                *cotangent,
            ]

        def compute(*parts: Any, allocate: Allocate = None) -> Any:
            arrays = [np.asarray(array) for array in inputs(*parts)]
            # XLA's threads flush subnormal numbers to zero, in NumPy's casts as in the core.
            return with_subnormals(lambda: function.call(order, arrays, allocate))

        def shapes() -> list[Shape]:
            return function.shapes(order, [array.shape for array in inputs(*parts)])

        parts = (variables, traced, cotangent)
        # The arrays that each result may take its sharding from. A gradient has its variable's.
        models = [[array] for array in variables] if order else [[*variables, *traced]]
        if not any(isinstance(array, jax.core.Tracer) for array in inputs(*parts)):
            values = compute(*parts, allocate=lambda: _aligned(shapes()[0], function.dtype))
            return list(map(_placed, values, models))
        results = [jax.ShapeDtypeStruct(shape, function.dtype) for shape in shapes()]
        method = "broadcast_all" if function.is_batched else "sequential"
        if jax.default_backend() != "cpu":
            values = jax.pure_callback(compute, results, *parts, vmap_method=method)
            return list(map(_typed, values, models))

        def write(_: object, outputs: Any, *parts: Any) -> None:
            arrays = [np.asarray(output) for output in outputs]
            for array, value in zip(
                arrays, compute(*parts, allocate=lambda: arrays[0]), strict=True
            ):
                if value is not array:
                    array[...] = value

        # This writes straight to XLA's buffers, at a sixth of `pure_callback`'s overhead.
        values = buffer_callback(write, results, vmap_method=method)(*parts)
        return list(map(_typed, values, models))

    def result(variables: Any, traced: Any) -> Any:
        return run(0, variables, traced)[0]

    if not is_traced:
        return result(variables, traced)
    differentiable = jax.custom_vjp(result)
    differentiable.defvjp(
        lambda *inputs: (result(*inputs), inputs),
        lambda inputs, cotangent: (run(1, *inputs, cotangent), None),
    )
    # Done outside the rule, so that JAX sums the gradient of a variable that devices share.
    return differentiable([_varying(array, [*variables, *traced]) for array in variables], traced)


def _placed(value: Array, models: list[jax.Array]) -> jax.Array:
    """An eager result, on the devices of the most widely spread of these arrays."""
    model = max(models, key=lambda array: (array.sharding.num_devices, array.committed))
    if isinstance(model.sharding, NamedSharding):
        return jax.device_put(value, _sharding(value.shape, model))
    return jax.device_put(value, next(iter(model.devices())) if model.committed else None)


def _typed(value: jax.Array, models: list[jax.Array]) -> jax.Array:
    """A callback's result, with what JAX leaves out of its type: how it is spread over a mesh."""
    for sharding in (_sharding(value.shape, jax.typeof(model)) for model in models):
        if any(sharding.spec):
            value = jax.sharding.reshard(value, sharding)
            break
    return _varying(value, models)


def _sharding(shape: Shape, model: Any) -> NamedSharding:
    """The model's sharding along the leading axes that it has in common with this shape."""
    axes = zip(shape, model.shape, model.sharding.spec, strict=False)
    common = itertools.takewhile(lambda axis: axis[0] == axis[1], axes)
    return model.sharding.update(spec=PartitionSpec(*(names for _, _, names in common)))


def _varying(array: jax.Array, models: list[jax.Array]) -> jax.Array:
    """Under ``shard_map``, the array marked as differing between devices wherever a model does."""
    present, *wanted = (jax.typeof(each).manual_axis_type.varying for each in (array, *models))
    return jax.lax.pcast(array, tuple(frozenset().union(*wanted) - present), to="varying")


def _aligned(shape: Shape, dtype: np.dtype[Any]) -> Array:
    """An empty array that XLA can take over without a copy."""
    size = math.prod(shape) * dtype.itemsize
    memory = np.empty(size + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT)


@jax.custom_jvp  # type: ignore[untyped-decorator]
def _constant(array: jax.Array) -> jax.Array:
    return array


@_constant.defjvp  # type: ignore[untyped-decorator]
def _refuse(primals: Any, tangents: Any) -> Any:
    raise NotImplementedError(
        "sigpath has no derivative by times; stop their gradient, or make time a channel"
    )
