"""How the estimators for series read ``X`` and its times."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from sigpath._arrays import as_numbers, as_points
from sigpath._names import column_names, matched
from sigpath._times import Timing, timing_of
from sigpath.sklearn._cells import unwrapped
from sigpath.sklearn._panels import instances, is_panel
from sigpath.sklearn._times import index_times, without_times


class SeriesEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator with the parameters ``channels_first`` and ``times``."""

    channels_first: bool
    times: Any
    channels_: list[str]

    def _allows_nan(self) -> bool:
        return True

    def _as_paths(self, X: Any, names: list[str] | None) -> Any:
        """Series with channels of these names, as the core takes them."""
        return as_points(X)

    def _read_training(self, X: Any, times: Any) -> tuple[Any, Timing | None]:
        """The paths and their times, from which it learns ``channels_``."""
        for learned in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(learned, None)
        paths, names, timing = self._read(X, times, reset=True)
        if len(paths) == 0:
            raise ValueError("X has no samples to fit")
        self.channels_ = names or [f"x{channel}" for channel in range(paths[0].shape[1])]
        return paths, timing

    def _read_fitted(self, X: Any, times: Any) -> tuple[Any, Timing | None]:
        """The paths and their times, which must have the channels that were fitted."""
        check_is_fitted(self)
        paths, names, timing = self._read(X, times, reset=False)
        channels = paths.shape[2] if isinstance(paths, np.ndarray) else paths[0].shape[1]
        is_renamed = self._columns and names and names != self.channels_
        if channels != len(self.channels_) or is_renamed:
            raise ValueError(
                f"X has the channels {names or channels}, but {self.channels_} were fitted"
                + ("" if names else "; check channels_first")
            )
        return paths, timing

    def _input_names(self, input_features: Iterable[object] | None) -> list[str]:
        """The channels' names, which unless ``X`` was 2-D, ``input_features`` can give."""
        check_is_fitted(self)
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
        return self.channels_ if hasattr(self, "n_features_in_") else names

    def _read(self, X: Any, times: Any, reset: bool) -> tuple[Any, list[str] | None, Timing | None]:
        """The paths and their times as the core takes them, and the channels' names if any."""
        if times is not None and self.times is not None:
            raise ValueError("give times either to the constructor or with X, not both")
        channels_first = self.channels_first and not is_panel(X)
        series = instances(X) if is_panel(X) else unwrapped(X)
        X, names = self._arranged(series, channels_first, reset)
        if reset:
            self._columns, self._takes_times = names, times is not None
        elif (times is not None) != self._takes_times:
            raise ValueError("times must be given to both fit and transform, or to neither")
        is_index = isinstance(self.times, str) and self.times == "index"
        if is_index and "index" not in (self._columns or ()):
            times = index_times(series)
        elif np.ndim(self.times) == 0 and self.times is not None:
            X, times = without_times(X, self.times, self._columns)
            names = column_names(X)
        elif np.ndim(self.times) > 1:
            raise ValueError("the constructor's times is one row; give a row for each with X")
        elif times is None:
            times = self.times
        paths = self._as_paths(X, names)
        return paths, names, timing_of(times, paths)

    def _arranged(self, X: Any, channels_first: bool, reset: bool) -> tuple[Any, list[str] | None]:
        """Series ``(points, columns)``, and the names of the columns if they are frames."""
        if getattr(X, "ndim", None) == 1 and getattr(X, "dtype", None) == np.dtype(object):
            X = list(X)
        is_list = isinstance(X, Sequence) and len(X) > 0
        axes = 1 + np.ndim(X[0]) if is_list else getattr(X, "ndim", 2)
        names = None
        if axes == 2 and is_list and (not reset or len({len(series) for series in X}) > 1):
            X = [as_numbers(series, "X").reshape(-1, 1) for series in X]
        elif axes <= 2:
            finite = "allow-nan" if self._allows_nan() else True
            X = as_numbers(X, "X") if np.ma.is_masked(X) else X
            X = validate_data(self, X, reset=reset, ensure_all_finite=finite)[..., None]
        elif axes > 3:
            raise ValueError(f"X has {axes} axes, but a sample has only points and channels")
        elif channels_first:
            X = [np.transpose(series) for series in X] if is_list else np.swapaxes(X, 1, 2)
        elif is_list and set(map(type, X)) != {np.ndarray}:
            X = matched(X, None if reset else self._columns)
            names = column_names(X)
            if any(column_names(series) != names for series in X):
                raise ValueError(f"the frames in X must all have the columns {names}")
        return X, names

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array, tags.input_tags.allow_nan = True, self._allows_nan()
        return tags
