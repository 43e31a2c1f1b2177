"""Every differentiable function as a map of NumPy arrays, which is all that an adapter sees.

A map's inputs are its variables and then its constants. Each derivative is a map too:

=====  ==================================  =======================================
order  takes                               gives
=====  ==================================  =======================================
0      the inputs                          the result
1      those and the result's cotangent    the variables' gradients
2      those and the gradient's cotangent  the cotangents of the variable and of
                                           the result's cotangent
=====  ==================================  =======================================
"""

import ast
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import sigpath
from sigpath import _core
from sigpath._arrays import as_plain, split
from sigpath._events import Sequences, compute, row_count
from sigpath._kernels import Side, as_side, narrowed
from sigpath._times import Timing
from sigpath._types import Array

Shape = tuple[int, ...]
# Makes an array that the framework can take over, if a result is written straight to it.
Allocate = Callable[[], Array] | None


class Map:
    """A function with its options, which `_differentiable` spelled as text."""

    # Whether every input may have more leading axes, which the results then have too.
    is_batched = True

    def __init__(
        self,
        function: str,
        variables: Sequence[str],
        constants: Sequence[str],
        options: dict[str, Any],
        lengths: Sequence[int] | None,
        tick: int | None,
        dtype: str,
    ) -> None:
        self.function, self.variables = function, len(variables)
        self.names = (*variables, *constants)
        self.options = {name: _revive(value) for name, value in options.items()}
        self.lengths, self.tick, self.dtype = lengths, tick, np.dtype(dtype)
        self.threads = self.options.pop("threads", None)

    def shapes(self, order: int, shapes: Sequence[Shape]) -> list[Shape]:
        """The shapes of the results, from those of the inputs."""
        if order == 0:
            return [self._shape(dict(zip(self.names, shapes, strict=True)))]
        return [*shapes[: self.variables], *shapes[len(self.names) :][: order - 1]]

    def call(self, order: int, arrays: Sequence[Array], allocate: Allocate = None) -> list[Array]:
        """The results of this order, which need not be in an array that was allocated."""
        inputs, cotangents = dict(zip(self.names, arrays, strict=False)), arrays[len(self.names) :]
        if order == 0:
            return [np.asarray(self._forward(inputs, allocate), self.dtype)]
        results = (self._vjp if order == 1 else self._second)(inputs, *cotangents)
        shapes = self.shapes(order, [array.shape for array in arrays])
        return [
            np.asarray(result, self.dtype).reshape(shape)
            for result, shape in zip(results, shapes, strict=True)
        ]

    def check_order(self, order: int) -> None:
        """Raises unless there is a derivative of this order."""
        if order > 1:
            raise NotImplementedError(
                f"sigpath has no derivative of order {order} of {self.function}"
            )

    def _shape(self, shapes: dict[str, Shape]) -> Shape:
        raise NotImplementedError

    def _forward(self, inputs: dict[str, Array], allocate: Allocate) -> Array:
        raise NotImplementedError

    def _vjp(self, inputs: dict[str, Array], cotangent: Array) -> Sequence[Array]:
        raise NotImplementedError

    def _second(
        self, inputs: dict[str, Array], cotangent: Array, direction: Array
    ) -> Sequence[Array]:
        raise NotImplementedError

    def _split(self, array: Array) -> Any:
        """A list of the series, if they came as one."""
        return array if self.lengths is None else split(array, self.lengths)

    def _leading_axes(self, axes: Shape, rows: int) -> Shape:
        """The axes before a row's, for series with these leading axes and this many windows."""
        axes = axes if self.lengths is None else (len(self.lengths),)
        return axes if self.options.get("window") is None else (*axes, rows)


class _OfPaths(Map):
    def __init__(self, *fields: Any) -> None:
        super().__init__(*fields)
        self.is_batched = self.lengths is None
        depth = {"augment": 1, "levy_area": 2}.get(self.function) or self.options.pop("depth")
        transform = _core.Transform(depth, self.options, self.function)
        self.transform = transform.timed("times" in self.names)
        if self.function == "augment" and self.options["missing"] == "drop":
            raise ValueError('with missing="drop" the points\' shape would depend on their values')

    def check_order(self, order: int) -> None:
        if order > 2 or self.function == "augment":
            super().check_order(order)

    def _shape(self, shapes: dict[str, Shape]) -> Shape:
        *axes, points, channels = shapes["paths"]
        count = self.transform.feature_count(int(channels))
        if self.function == "augment":
            return (*axes, self.transform.augmented_len(int(points)), count)
        row = (math.isqrt(count),) * 2 if self.function == "levy_area" else (count,)
        return (*self._leading_axes(tuple(axes), self.transform.row_count(int(points))), *row)

    def _arguments(self, inputs: dict[str, Array], dtype: Any = None) -> tuple[Any, Timing | None]:
        paths, times = _plain(inputs["paths"], dtype), inputs.get("times")
        if times is None:
            return self._split(paths), None
        times = _plain(times)
        if times.shape[-1] != paths.shape[-2]:
            raise ValueError(f"there are {times.shape[-1]} times for {paths.shape[-2]} points")
        if times.size > times.shape[-1]:
            times = np.ascontiguousarray(np.broadcast_to(times, paths.shape[:-1]))
        rows = [times] if self.lengths is None else self._split(times)
        return self._split(paths), (rows, self.tick)

    def _forward(self, inputs: dict[str, Array], allocate: Allocate) -> Any:
        if self.function == "augment":
            return self.transform.points(*self._arguments(inputs))
        return self.transform.apply(*self._arguments(inputs), self.threads, allocate)

    def _vjp(self, inputs: dict[str, Array], cotangent: Array) -> list[Array]:
        arguments = (*self._arguments(inputs), _plain(cotangent, self.dtype), self.threads)
        return [self.transform.vjp(*arguments, of_points=self.function == "augment")]

    def _second(self, inputs: dict[str, Array], cotangent: Array, direction: Array) -> list[Array]:
        cotangent, direction = (_plain(array, np.float64) for array in (cotangent, direction))
        paths, times = self._arguments(inputs, np.float64)
        return self.transform.second(paths, times, cotangent, direction, self.threads)


class _OfSignatures(Map):
    def __init__(self, *fields: Any) -> None:
        super().__init__(*fields)
        arguments = (self.options[name] for name in ("channels", "depth", "basis", "constant"))
        self.operation = _core.Operation(self.function, *arguments)

    def _shape(self, shapes: dict[str, Shape]) -> Shape:
        *axes, terms = shapes[self.names[0]]
        return (*axes, self.operation.output_len(int(terms)))

    def _forward(self, inputs: dict[str, Array], allocate: Allocate) -> Any:
        arrays = [_plain(array, self.dtype) for array in inputs.values()]
        return self.operation.apply(arrays, self.threads)

    def _vjp(self, inputs: dict[str, Array], cotangent: Array) -> list[Array]:
        *arrays, cotangent = (_plain(array, self.dtype) for array in (*inputs.values(), cotangent))
        return [
            self.operation.vjp(arrays, cotangent, index, self.threads)
            for index in range(len(arrays))
        ]


class _OfEvents(Map):
    is_batched = False

    def __init__(self, *fields: Any) -> None:
        super().__init__(*fields)
        depth, self.n_types = self.options.pop("depth"), self.options.pop("n_types")
        transform = _core.Transform(depth, self.options, self.function)
        self.transform = transform.timed("times" in self.names)

    def _shape(self, shapes: dict[str, Shape]) -> Shape:
        *axes, events = shapes["sequences"]
        channels = shapes["embedding"][-1] if "embedding" in shapes else self.n_types
        if channels is None:
            raise ValueError("give n_types or embedding")
        rows = row_count(self.transform, self.options.get("window"), int(events))
        terms = self.transform.event_feature_count(int(channels))
        return (*self._leading_axes(tuple(axes), rows), terms)

    def _compute(self, inputs: dict[str, Array], cotangent: Array | None) -> Any:
        if self.tick is not None:
            inputs = {**inputs, "times": inputs["times"].astype(_datetime_type(self.tick))}
        given: dict[str, Any] = {
            name: array if name == "embedding" else self._split(array)
            for name, array in inputs.items()
        }
        batch = Sequences(given.pop("sequences"))
        arguments = (self.transform, batch, self.n_types, self.threads)
        return compute(*arguments, **given, cotangent=cotangent)

    def _forward(self, inputs: dict[str, Array], allocate: Allocate) -> Any:
        rows, _ = self._compute(inputs, None)
        return rows.reshape(self._shape({name: array.shape for name, array in inputs.items()}))

    def _vjp(self, inputs: dict[str, Array], cotangent: Array) -> list[Array]:
        weights, embedding = self._compute(inputs, _plain(cotangent, np.float64))
        if "weights" in inputs and weights.size > inputs["weights"].size:
            # One row of weights served every sequence.
            weights = weights.reshape(-1, inputs["weights"].size).sum(axis=0)
        gradients = {"weights": weights, "embedding": embedding}
        return [gradients[name] for name in self.names[: self.variables]]


class _OfTwoSides(Map):
    is_batched = False

    def __init__(self, *fields: Any) -> None:
        super().__init__(*fields)
        self.sides = self.options.pop("lengths")
        self.kernel = _core.Kernel(**self.options, threads=self.threads)

    def _shape(self, shapes: dict[str, Shape]) -> Shape:
        axes = [
            shape[:-2] if lengths is None else (len(lengths),)
            for shape, lengths in zip(shapes.values(), self.sides, strict=True)
        ]
        return () if self.function == "mmd" else (*axes[0], *axes[-1])

    def _arguments(self, inputs: dict[str, Array]) -> list[Side]:
        sides = [as_side(array)[0] for array in inputs.values()]
        return [
            (values, list(given or lengths))
            for (values, lengths), given in zip(sides, self.sides, strict=True)
        ]

    def _forward(self, inputs: dict[str, Array], allocate: Allocate) -> Array:
        sides = self._arguments(inputs)
        if self.function == "mmd":
            return narrowed(np.array(self.kernel.mmd_test(sides, 0, 0)[0]), self.dtype)
        shape = self._shape({name: array.shape for name, array in inputs.items()})
        return narrowed(self.kernel.gram(sides, None), self.dtype).reshape(shape)

    def _vjp(self, inputs: dict[str, Array], cotangent: Array) -> list[Array]:
        sides = self._arguments(inputs)
        if self.function == "mmd":
            flat = self.kernel.mmd_gradient(sides) * cotangent
        else:
            flat = self.kernel.gram(sides, _plain(cotangent, np.float64))
        return np.split(flat, [inputs["x"].size])[: len(sides)]


_MAPS: dict[str, type[Map]] = {
    **dict.fromkeys(["signature", "logsignature", "levy_area", "augment"], _OfPaths),
    **dict.fromkeys(["combine", "inverse", "signature_to_log", "log_to_signature"], _OfSignatures),
    **dict.fromkeys(["signature_kernel", "mmd"], _OfTwoSides),
    "event_signature": _OfEvents,
}


@functools.lru_cache(maxsize=256)
def parse(spec: str) -> Map:
    """The map that `_differentiable` spelled."""
    function, *fields = ast.literal_eval(spec)
    return _MAPS[function](function, *fields)


def _revive(value: Any) -> Any:
    if isinstance(value, dict):
        ((name, fields),) = value.items()
        return getattr(sigpath, name)(**fields)
    return tuple(map(_revive, value)) if isinstance(value, tuple) else value


def _plain(array: Array, dtype: Any = None) -> Array:
    """An array that the core can borrow, which is the same one if it already is."""
    if dtype is None and array.dtype.kind in "biu" and array.itemsize < 8:
        dtype = np.int64
    return as_plain(np.atleast_1d(array), dtype)


def _datetime_type(tick: int) -> str:
    return f"m8[{tick // 10**9}s]" if tick % 10**9 == 0 else f"m8[{tick}ns]"
