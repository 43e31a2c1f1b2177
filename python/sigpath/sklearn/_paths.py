"""The transformer for series of points."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sigpath import _core
from sigpath._arrays import as_numbers, as_paths
from sigpath._augmentations import Augment
from sigpath._names import column_names, matched
from sigpath._options import TransformOptions
from sigpath._types import Array, Basis, Missing
from sigpath._windows import Dyadic, Intervals
from sigpath.sklearn._cells import unwrapped
from sigpath.sklearn._panels import instances, is_panel, rows_of_instances


class SignatureFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A row of signature features for each series.

    ``X`` is an array ``(samples, points, channels)``, a list of ``(points, channels)`` arrays or
    frames of any lengths, a frame with an (instance, time) index, or ``(samples, points)`` for one
    channel.

    Args:
        depth: The length of the longest words.
        augment: As for `sigpath.signature`.
        window: `sigpath.Dyadic` or `sigpath.Intervals`, whose rows are laid end to end.
        basis: Gives the log-signature, in this basis.
        scale: ``"zscore"`` standardises each channel by all of its training points, before it is
            augmented.
        channels_first: Each series is ``(channels, points)``, as in aeon and sktime.
        strict: As for `sigpath.signature`.
        missing: As for `sigpath.signature`.
        threads: As for `sigpath.signature`.

    Attributes:
        channels_: The channels' names: a frame's columns, or else ``x0``, ``x1``, ...
        mean_: What is subtracted from each channel, or None without scaling.
        scale_: What each channel is then divided by, or None without scaling.

    Examples:
        >>> series = [np.array([[0, 0], [1, 0], [1, 1]]), np.array([[0, 0], [2, 2]])]
        >>> areas = SignatureFeatures(depth=2, basis="lyndon")
        >>> areas.fit_transform(series).tolist()
        [[1.0, 1.0, 0.5], [2.0, 2.0, 0.0]]
        >>> areas.get_feature_names_out().tolist()
        ['logS(x0)', 'logS(x1)', 'logS(x0>x1)']
    """

    channels_: list[str]
    mean_: Array | None
    scale_: Array | None

    def __init__(
        self,
        depth: int = 3,
        augment: Augment = (),
        window: Dyadic | Intervals | None = None,
        basis: Basis | None = None,
        scale: Literal["zscore"] | None = None,
        channels_first: bool = False,
        *,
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
        self.strict = strict
        self.missing = missing
        self.threads = threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Learns the channels and their scaling."""
        if self.scale not in (None, "zscore"):
            raise ValueError(f'scale must be None or "zscore", not {self.scale!r}')
        for learned in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(learned, None)
        paths, names = self._paths(X, reset=True)
        if len(paths) == 0:
            raise ValueError("X has no samples to fit")
        self.channels_ = names or [f"x{channel}" for channel in range(paths[0].shape[1])]
        self._has_names = names is not None
        self._transform().feature_count(len(self.channels_))
        self.mean_, self.scale_ = _moments(paths) if self.scale else (None, None)
        return self

    def transform(self, X: Any) -> Any:
        """An array ``(samples, features)``, or for an (instance, time) index, a frame."""
        check_is_fitted(self, "channels_")
        paths, names = self._paths(X, reset=False)
        channels = paths.shape[2] if isinstance(paths, np.ndarray) else paths[0].shape[1]
        if channels != len(self.channels_) or (
            self._has_names and names and names != self.channels_
        ):
            raise ValueError(
                f"X has the channels {names or channels}, but {self.channels_} were fitted"
                + ("" if names else "; check channels_first")
            )
        if self.scale_ is not None:
            paths = (
                self._scaled(paths)
                if isinstance(paths, np.ndarray)
                else list(map(self._scaled, paths))
            )
        rows = self._transform().apply(paths, None, self.threads)
        rows = rows.reshape(len(rows), np.prod(rows.shape[1:]))
        return rows_of_instances(X, rows, self.get_feature_names_out()) if is_panel(X) else rows

    def get_feature_names_out(self, input_features: Iterable[object] | None = None) -> Array:
        """The features' names. Unless ``X`` was 2-D, ``input_features`` can name the channels."""
        check_is_fitted(self, "channels_")
        given = [] if input_features is None else list(input_features)
        # One name for several channels is that of a column of whole series.
        input_features = None if not given or len(given) == 1 < len(self.channels_) else given
        names = self.channels_ if input_features is None else list(map(str, input_features))
        if input_features is not None:
            expected = getattr(self, "n_features_in_", len(self.channels_))
            if names != list(getattr(self, "feature_names_in_", names)):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(names) != expected:
                raise ValueError(
                    f"input_features should have length equal to {expected}, not {len(names)}"
                )
        channels = self.channels_ if hasattr(self, "n_features_in_") else names
        return np.array(self._transform().feature_names(channels), dtype=object)

    def _transform(self) -> _core.Transform:
        # scikit-learn forbids replacing a parameter, and this one is read at every call.
        if isinstance(self.augment, Iterator):
            raise TypeError("augment is used more than once, so give a list and not an iterator")
        options = {name: getattr(self, name, None) for name in TransformOptions.__annotations__}
        transform = _core.Transform(self.depth, options)
        if self.window is not None and self.window._native.fixed_count() is None:
            raise ValueError(
                "every sample needs the same features, so window must be Dyadic or Intervals"
            )
        return transform.named(self.channels_)

    def _paths(self, X: Any, reset: bool) -> tuple[Array | list[Array], list[str] | None]:
        """Paths ``(points, channels)``, and the names of the channels if ``X`` has any."""
        channels_first = self.channels_first and not is_panel(X)
        X = instances(X) if is_panel(X) else unwrapped(X)
        if getattr(X, "ndim", None) == 1 and getattr(X, "dtype", None) == np.dtype(object):
            X = list(X)
        is_list = isinstance(X, Sequence) and len(X) > 0
        axes = 1 + np.ndim(X[0]) if is_list else getattr(X, "ndim", 2)
        names = None
        if axes == 2 and is_list and (not reset or len({len(series) for series in X}) > 1):
            X = [as_numbers(series, "X").reshape(-1, 1) for series in X]
        elif axes <= 2:
            finite = self.missing == "raise" or "allow-nan"
            X = as_numbers(X, "X") if np.ma.is_masked(X) else X
            X = validate_data(self, X, reset=reset, ensure_all_finite=finite)[..., None]
        elif axes > 3:
            raise ValueError(f"X has {axes} axes, but a sample has only points and channels")
        elif channels_first:
            X = [np.transpose(series) for series in X] if is_list else np.swapaxes(X, 1, 2)
        elif is_list and set(map(type, X)) != {np.ndarray}:
            X = matched(X, self.channels_ if not reset and self._has_names else None)
            names = column_names(X)
            if any(column_names(series) != names for series in X):
                raise ValueError(f"the frames in X must all have the columns {names}")
        # A shift that depends on the sample would spoil the scaling.
        shiftable = _core.Transform(1, {"augment": self.augment}).named(names)
        return as_paths(
            X,
            lambda channels: [
                can and not self.scale for can in shiftable.ignores_offsets(channels)
            ],
        ), names

    def _scaled(self, paths: Array) -> Array:
        scaled: Array = (paths - self.mean_) / self.scale_
        return scaled.astype(np.float32) if paths.dtype == np.float32 else scaled

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = self.missing != "raise"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _moments(paths: Array | list[Array]) -> tuple[Array, Array]:
    """Each channel's mean and standard deviation, or 1 in place of that where it is constant."""
    points = (
        paths.reshape(-1, paths.shape[2])
        if isinstance(paths, np.ndarray)
        else np.concatenate(paths)
    )
    moments = []
    for channel in points.T:
        known = channel[np.isfinite(channel)].astype(np.float64)
        varies = known.size > 0 and known.min() < known.max()
        moments.append((known.mean(), known.std()) if varies else (known[:1].sum(), 1.0))
    mean, scale = np.array(moments).T
    return mean, scale
