"""Tells torch tensors and JAX arrays from the rest, without importing either.

All of this is plain Python that ``torch.compile`` can trace, so it calls no core while traced.
Before 2.10 it cannot trace a union of types, so ``isinstance`` gets tuples.
"""

import dataclasses
import datetime
import operator
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sigpath._times import as_duration


def framework_of(*values: object) -> str | None:
    """The framework of the first of some arrays, or lists of arrays, that has one."""
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    for value in values:
        array = value[0] if isinstance(value, (list, tuple)) and len(value) > 0 else value
        if torch is not None and isinstance(array, torch.Tensor):
            return "torch"
        if jax is not None and isinstance(array, jax.Array):
            return "jax"
    return None


def detached(value: Any) -> Any:
    """The same, with any torch tensors as NumPy arrays, for a result that has no gradient."""
    if framework_of(value) != "torch":
        return value
    return (
        list(map(detached, value)) if isinstance(value, (list, tuple)) else value.numpy(force=True)
    )


def lasting(option: Any) -> Any:
    """An option that can be read more than once, which an iterator cannot."""
    if isinstance(option, Iterator) or type(option) is list:
        return [lasting(item) for item in option]
    return tuple([lasting(item) for item in option]) if type(option) is tuple else option


def is_tracing() -> bool:
    """Whether ``torch.compile`` is reading the caller, which it cannot follow into the core."""
    torch = sys.modules.get("torch")
    return torch is not None and bool(torch.compiler.is_dynamo_compiling())


def check(option: Any) -> None:
    """Has the core check a step or a window now, unless that must wait until it is used."""
    if not is_tracing():
        _ = option._native


def literal(value: Any) -> str:
    """An option as text for ``ast.literal_eval``, since an operator takes no Python objects.

    A step or a window becomes a dictionary of its class's name to its fields.
    """
    if value is None or type(value) in (bool, int):
        return f"{value}"
    if isinstance(value, str):
        return repr(str(value))
    if isinstance(value, (datetime.timedelta, np.timedelta64)):
        return literal(as_duration(value))
    if isinstance(value, float):
        return f"{float(value)}"
    if isinstance(value, dict):
        return "{" + "".join([f"{literal(key)}: {literal(value[key])}," for key in value]) + "}"
    if isinstance(value, (set, frozenset)):
        raise TypeError("order matters here, so give a list and not a set")
    if isinstance(value, Iterable):
        return "(" + "".join([f"{literal(item)}," for item in value]) + ")"
    if dataclasses.is_dataclass(value):
        fields = {
            name: getattr(value, name) for name in value.__dataclass_fields__ if name[0] != "_"
        }
        return literal({type(value).__name__: fields})
    return literal(value.item()) if isinstance(value, np.generic) else f"{operator.index(value)}"
