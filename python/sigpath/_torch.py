"""The PyTorch adapter: one operator, ``sigpath::call``, computes every map and its derivatives."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from sigpath._maps import parse

_NAME = "sigpath::call"
# What compiled and exported graphs hold. It checks its inputs and calls the operator above.
_TRACED_NAME = "sigpath::traced_call"
_SCHEMA = "(Tensor[] inputs, str spec, int order) -> Tensor[]"
# The work is done on the host, which a CUDA graph would skip when it is replayed.
_TAGS = (torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe)
_NO_FORWARD_MODE = "sigpath has no forward-mode derivatives; use reverse mode"

torch.library.define(_NAME, _SCHEMA, tags=_TAGS)
torch.library.define(_TRACED_NAME, _SCHEMA, tags=_TAGS)
_OPERATOR = torch.ops.sigpath.call.default
_TRACED_OPERATOR = torch.ops.sigpath.traced_call.default


def as_arrays(values: Sequence[Any]) -> list[torch.Tensor]:
    """Tensors, with any that were none on the device of the first that was."""
    devices = [value.device for value in values if isinstance(value, torch.Tensor)]
    device = devices[0] if devices else None
    return [
        value if isinstance(value, torch.Tensor) else torch.from_numpy(np.array(value)).to(device)
        for value in values
    ]


def as_floats(tensors: list[torch.Tensor]) -> tuple[list[torch.Tensor], str]:
    """The tensors in the result's type, and its name. Integers alone stay exact."""
    if any(tensor.is_complex() for tensor in tensors):
        raise TypeError("sigpath takes real numbers, not complex ones")
    floats = [tensor.dtype for tensor in tensors if tensor.is_floating_point()]
    is_double = torch.float64 in (floats or [torch.get_default_dtype()])
    dtype, name = (torch.float64, "float64") if is_double else (torch.float32, "float32")
    return [
        tensor.to(dtype) if floats and tensor.dtype != dtype else tensor for tensor in tensors
    ], name


def concatenate(values: Sequence[Any]) -> torch.Tensor:
    """Along the first axis."""
    return torch.cat(as_arrays(values))


def broadcast(tensors: list[torch.Tensor]) -> Sequence[torch.Tensor]:
    """To one shape."""
    return list(torch.broadcast_tensors(*tensors)) if len(tensors) > 1 else tensors


def call(spec: str, variables: list[torch.Tensor], constants: list[Any]) -> torch.Tensor:
    """The result of a map."""
    fixed = [
        tensor.float() if tensor.dtype == torch.bfloat16 else tensor
        for tensor in as_arrays(constants)
    ]
    if any(tensor.requires_grad for tensor in fixed) and torch.is_grad_enabled():
        raise NotImplementedError(
            "sigpath has no derivative by times; detach them, or make time a channel"
        )
    return _call([*variables, *fixed], spec, 0)[0]


def _call(inputs: list[torch.Tensor], spec: str, order: int) -> Sequence[torch.Tensor]:
    if torch.compiler.is_compiling():
        return list(_TRACED_OPERATOR(inputs, spec, order))
    # The operator alone would let forward-mode derivatives pass as zeros, and refuse torch.func.
    return list(_Call.apply(spec, order, *inputs))


def _traced_call(inputs: list[torch.Tensor], spec: str, order: int) -> list[torch.Tensor]:
    """Refuses what an operator cannot differentiate. ``torch.compile`` then calls eagerly."""
    for tensor in inputs:
        if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
            raise NotImplementedError(_NO_FORWARD_MODE)
        if tensor.requires_grad and torch.func.debug_unwrap(tensor) is not tensor:
            raise NotImplementedError("torch.func cannot differentiate sigpath within a graph")
    return list(_OPERATOR(inputs, spec, order))


def _compute(inputs: Sequence[torch.Tensor], spec: str, order: int) -> list[torch.Tensor]:
    results = parse(spec).call(order, [tensor.numpy(force=True) for tensor in inputs])
    return [
        tensor if inputs[0].is_cpu else tensor.to(inputs[0].device)
        for tensor in map(torch.from_numpy, results)
    ]


def _fake(inputs: Sequence[torch.Tensor], spec: str, order: int) -> list[torch.Tensor]:
    function = parse(spec)
    shapes = function.shapes(order, [tuple(tensor.shape) for tensor in inputs])
    return [
        inputs[0].new_empty(shape, dtype=getattr(torch, function.dtype.name)) for shape in shapes
    ]


def _save(ctx: Any, inputs: Sequence[torch.Tensor], spec: str, order: int) -> None:
    ctx.save_for_backward(*inputs)
    ctx.spec, ctx.order = spec, order


def _gradients(ctx: Any, cotangents: Sequence[torch.Tensor]) -> list[torch.Tensor | None]:
    function, inputs = parse(ctx.spec), ctx.saved_tensors
    function.check_order(ctx.order + 1)
    # With no graph to record, the operator alone is quicker.
    call = _call if torch.is_grad_enabled() else _OPERATOR
    gradients = call([*inputs, *cotangents], ctx.spec, ctx.order + 1)
    constants = [None] * (len(function.names) - function.variables)
    return [*gradients[: function.variables], *constants, *gradients[function.variables :]]


def _vmap(
    size: int,
    axes: Sequence[int | None],
    inputs: Sequence[torch.Tensor],
    spec: str,
    order: int,
    call: Any,
) -> list[torch.Tensor]:
    """The results with the mapped axis first."""
    moved = [
        tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)
        for tensor, axis in zip(inputs, axes, strict=True)
    ]
    if parse(spec).is_batched:
        return list(call(moved, spec, order))
    each = [call([tensor[index] for tensor in moved], spec, order) for index in range(size)]
    return [torch.stack(results) for results in zip(*each, strict=True)]


class _Call(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(*arguments: Any) -> tuple[torch.Tensor, ...]:
        spec, order, *inputs = arguments
        return tuple(_OPERATOR(inputs, spec, order))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        _save(ctx, inputs[2:], *inputs[:2])

    @staticmethod
    def backward(ctx: Any, *cotangents: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        return (None, None, *_gradients(ctx, cotangents))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> None:
        raise NotImplementedError(_NO_FORWARD_MODE)

    @staticmethod
    def vmap(info: Any, axes: tuple[Any, ...], *arguments: Any) -> tuple[Any, int]:
        spec, order, *inputs = arguments
        return tuple(_vmap(info.batch_size, axes[2:], inputs, spec, order, _call)), 0


# PyTorch asks for this signature at every call, and `inspect` is slow unless it is stored.
_Call.forward.__signature__ = inspect.signature(_Call.forward)  # type: ignore[attr-defined]


def _map_operator(
    info: Any, axes: Any, inputs: Any, spec: str, order: int
) -> tuple[Any, list[int]]:
    results = _vmap(info.batch_size, axes[0], inputs, spec, order, _TRACED_OPERATOR)
    return results, [0] * len(results)


torch.library.impl(_NAME, "default", _compute)
torch.library.register_fake(_NAME, _fake)
torch.library.register_vmap(_NAME, _map_operator)
torch.library.impl(_TRACED_NAME, "CompositeImplicitAutograd", _traced_call)
torch.library.register_vmap(_TRACED_NAME, _map_operator)
torch.library.register_autograd(
    _NAME,
    lambda ctx, cotangents: (_gradients(ctx, cotangents), None, None),
    setup_context=lambda ctx, inputs, output: _save(ctx, *inputs),
)
