"""The transformer for series of points."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import TransformerMixin

from sigpath import _core
from sigpath._arrays import as_paths, as_points
from sigpath._augmentations import Augment
from sigpath._options import TransformOptions
from sigpath._types import Array, Basis, Missing, Word
from sigpath._windows import Fixed
from sigpath.sklearn._panels import is_panel, rows_of_instances
from sigpath.sklearn._series import SeriesEstimator


class SignatureFeatures(TransformerMixin, SeriesEstimator):  # type: ignore[misc]
    """A row of signature features for each series.

    ``X`` is an array ``(samples, points, channels)``, a list of ``(points, channels)`` arrays or
    frames of any lengths, a frame with an (instance, time) index, or ``(samples, points)`` for one
    channel.

    Args:
        depth: The length of the longest words.
        augment: As for `sigpath.signature`.
        window: `sigpath.Dyadic` or `sigpath.Intervals`, whose rows are laid end to end.
        basis: Gives the log-signature, in this basis.
        scale: ``"zscore"`` standardises each channel by all of its training points, after any
            ``log`` and before the other augmentations.
        channels_first: Each series is ``(channels, points)``, as in aeon and sktime.
        times: Where each series has its times: the name or position of a channel, which is then
            left out, or ``"index"`` for a pandas index. Or one row of times that all series share.
            Without it, `fit` and `transform` take ``times`` as `sigpath.signature` does.
        words: As for `sigpath.signature`.
        constant: As for `sigpath.signature`.
        strict: As for `sigpath.signature`.
        missing: As for `sigpath.signature`.
        threads: As for `sigpath.signature`.

    Attributes:
        channels_: The channels' names: a frame's columns, or else ``x0``, ``x1``, ...
        mean_: What is subtracted from each channel or its logarithm, or None without scaling.
        scale_: What each channel is then divided by, or None without scaling.

    Examples:
        >>> series = [np.array([[0, 0], [1, 0], [1, 1]]), np.array([[0, 0], [2, 2]])]
        >>> areas = SignatureFeatures(depth=2, basis="lyndon")
        >>> areas.fit_transform(series).tolist()
        [[1.0, 1.0, 0.5], [2.0, 2.0, 0.0]]
        >>> areas.get_feature_names_out().tolist()
        ['logS(x0)', 'logS(x1)', 'logS(x0>x1)']
    """

    mean_: Array | None
    scale_: Array | None

    def __init__(
        self,
        depth: int = 3,
        augment: Augment = (),
        window: Fixed = None,
        basis: Basis | None = None,
        scale: Literal["zscore"] | None = None,
        channels_first: bool = False,
        *,
        times: Any = None,
        words: Iterable[Word] | Iterable[str] | None = None,
        constant: bool = False,
        strict: bool = False,
        missing: Missing = "raise",
        threads: int | None = None,
    ) -> None:
        self.depth = depth
        self.augment = augment
        self.window = window
        self.basis = basis
        self.scale = scale
        self.channels_first = channels_first
        self.times = times
        self.words = words
        self.constant = constant
        self.strict = strict
        self.missing = missing
        self.threads = threads

    def fit(self, X: Any, y: object = None, times: Any = None) -> Self:
        """Learns the channels and their scaling."""
        if self.scale not in (None, "zscore"):
            raise ValueError(f'scale must be None or "zscore", not {self.scale!r}')
        paths, _ = self._read_training(X, times)
        self._transform().feature_count(len(self.channels_))
        self.mean_ = self.scale_ = None
        if self.scale:
            self.mean_, self.scale_ = _moments(self._unscaled(paths)[1])
        return self

    def transform(self, X: Any, times: Any = None) -> Any:
        """An array ``(samples, features)``, or for an (instance, time) index, a frame."""
        paths, timing = self._read_fitted(X, times)
        transform = self._transform()
        if self.scale_ is not None:
            transform, values = self._unscaled(paths)
            is_list = type(paths) is list
            paths = (
                list(map(self._scaled, values, paths)) if is_list else self._scaled(values, paths)
            )
        rows = transform.apply(paths, timing, self.threads)
        rows = rows.reshape(len(rows), np.prod(rows.shape[1:]))
        return rows_of_instances(X, rows, self.get_feature_names_out()) if is_panel(X) else rows

    def fit_transform(self, X: Any, y: object = None, times: Any = None) -> Any:
        """`fit` and then `transform`, both with these times."""
        return self.fit(X, y, times).transform(X, times)

    def get_feature_names_out(self, input_features: Iterable[object] | None = None) -> Array:
        """The features' names. Unless ``X`` was 2-D, ``input_features`` can name the channels."""
        channels = self._input_names(input_features)
        return np.array(self._transform().feature_names(channels), dtype=object)

    def _transform(self) -> _core.Transform:
        options = {name: getattr(self, name) for name in TransformOptions.__annotations__}
        for name, value in options.items():
            # scikit-learn forbids replacing a parameter, and these are read at every call.
            if isinstance(value, Iterator):
                raise TypeError(f"{name} is read often, so give a list and not an iterator")
        transform = _core.Transform(self.depth, options).named(self.channels_)
        if transform.slides():
            raise ValueError(
                "every sample needs the same features, so window must be Dyadic or Intervals"
            )
        return transform.timed(self._takes_times or self.times is not None)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "channels_")

    def _allows_nan(self) -> bool:
        return self.missing != "raise"

    def _as_paths(self, X: Any, names: list[str] | None) -> Any:
        steps = _core.Transform(1, {"augment": self.augment}).named(names)
        # A shift that depends on the sample would spoil the scaling.
        return as_points(X) if self.scale else as_paths(X, steps.ignores_offsets)

    def _unscaled(self, paths: Any) -> tuple[_core.Transform, Any]:
        """The steps that come after the scale, and the paths after those that come before it."""
        rest, is_logged = self._transform().without_logarithms(len(self.channels_))
        if not any(is_logged) and self.missing != "zero":
            return rest, paths
        values = [path.astype(np.float64) for path in paths]
        for sample, path in enumerate(values):
            if self.missing == "zero":
                path[np.isnan(path)] = 0
            if (is_refused := (path <= 0) & is_logged).any():
                point, channel = np.argwhere(is_refused)[0]
                raise ValueError(
                    f"sample {sample}, point {point}, channel {self.channels_[channel]!r}: "
                    f"{path[point, channel]} is not positive, so it has no logarithm"
                )
            np.log(path, out=path, where=is_logged)
        return rest, values if type(paths) is list else np.reshape(values, paths.shape)

    def _scaled(self, values: Any, paths: Any) -> Array:
        """What `_unscaled` made of some paths, scaled and in their precision."""
        scaled: Array = (values - self.mean_) / self.scale_
        return scaled.astype(np.float32) if paths.dtype == np.float32 else scaled

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _moments(paths: Array | list[Array]) -> tuple[Array, Array]:
    """Each channel's mean and standard deviation, or 1 in place of that where it is constant."""
    points = np.concatenate(paths) if isinstance(paths, list) else paths.reshape(-1, paths.shape[2])
    moments = []
    for channel in points.T:
        known = channel[np.isfinite(channel)].astype(np.float64)
        varies = known.size > 0 and known.min() < known.max()
        moments.append((known.mean(), known.std()) if varies else (known[:1].sum(), 1.0))
    mean, scale = np.array(moments).T
    return mean, scale
