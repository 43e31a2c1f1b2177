"""Pooled local signatures, and the classifier and the regressor that are built on them."""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from sigpath import _core
from sigpath._times import Timing
from sigpath._types import Array
from sigpath.sklearn._panels import by_instance, is_panel, rows_of_instances
from sigpath.sklearn._ridge import Features, fit_ridge
from sigpath.sklearn._seeds import seed_of
from sigpath.sklearn._series import SeriesEstimator

# What a classifier's scores may be multiplied by to make them log-odds.
_SHARPNESSES = np.geomspace(0.1, 100, 61)


class _Pooling(SeriesEstimator):
    def __init__(
        self,
        n_features: int = 12_288,
        *,
        channels_first: bool = False,
        times: Any = None,
        random_state: int | np.random.RandomState | None = 0,
        threads: int | None = None,
    ) -> None:
        self.n_features = n_features
        self.channels_first = channels_first
        self.times = times
        self.random_state = random_state
        self.threads = threads

    def _fit_pooling(self, X: Any, times: Any) -> tuple[Any, Timing | None]:
        # A fit that fails must not leave new features under an old model.
        for fitted in ("_pooled", "alpha_"):
            self.__dict__.pop(fitted, None)
        paths, timing = self._read_training(X, times)
        if paths[0].shape[1] > 1 and all(len(path) == 1 for path in paths):
            raise ValueError("each series has one point and many channels; check channels_first")
        self._seed = seed_of(self.random_state)
        self._pooled = _core.Pooled.fit(paths, timing, self.n_features, self._seed)
        return paths, timing

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_pooled")

    def _features(self, paths: Any, timing: Timing | None) -> Features:
        """What makes the features of some of these series."""
        # Before they are cut into chunks, so that an error gives a series' place in X.
        self._pooled.check(paths, timing)

        def of(samples: Array) -> Array:
            if len(samples) == len(paths):
                return self._pooled.apply(paths, timing, self.threads)
            some = timing and (_rows_at(timing[0], samples), timing[1])
            return self._pooled.apply(_at(paths, samples), some, self.threads)

        return of


class PooledSignatures(TransformerMixin, _Pooling):  # type: ignore[misc]
    """A fixed vector for a series of any length, from signatures of its windows at many scales.

    ``X`` is read as for `SignatureFeatures`, and may have NaN for missing values. Each feature is
    the root of the share of windows of some kind, in float32. Standardise them for a linear model.

    Args:
        n_features: The number of features.
        channels_first: As for `SignatureFeatures`.
        times: As for `SignatureFeatures`.
        random_state: Sets the random functionals and thresholds.
        threads: As for `sigpath.signature`.

    Attributes:
        channels_: The channels' names: a frame's columns, or else ``x0``, ``x1``, ...

    Examples:
        >>> series = [np.sin(np.arange(points) / 3) for points in (40, 55, 900)]
        >>> PooledSignatures(n_features=1000).fit_transform(series).shape
        (3, 1000)
    """

    def fit(self, X: Any, y: object = None, times: Any = None) -> Self:
        """Learns the channels' scales and the usual length, and draws the features."""
        self._fit_pooling(X, times)
        return self

    def transform(self, X: Any, times: Any = None) -> Any:
        """An array ``(samples, features)``, or for an (instance, time) index, a frame."""
        paths, timing = self._read_fitted(X, times)
        rows = self._pooled.apply(paths, timing, self.threads)
        return rows_of_instances(X, rows, self.get_feature_names_out()) if is_panel(X) else rows

    def fit_transform(self, X: Any, y: object = None, times: Any = None) -> Any:
        """`fit` and then `transform`, both with these times."""
        return self.fit(X, y, times).transform(X, times)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Names such as ``w21_803``: the steps that a feature's windows span, and its number."""
        self._input_names(input_features)
        lengths = enumerate(self._pooled.window_lengths())
        return np.array([f"w{length}_{number}" for number, length in lengths], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class _PooledRidge(_Pooling):
    alpha_: float

    def _fit_ridge(self, X: Any, targets: Array, times: Any) -> tuple[Array, Array]:
        """Fits the model, and gives some samples and their predictions when each is left out."""
        paths, timing = self._fit_pooling(X, times)
        if len(paths) != len(targets):
            raise ValueError(f"X has {len(paths)} series, but y has {len(targets)} values")
        self._ridge, *held_out = fit_ridge(self._features(paths, timing), targets, self._seed)
        self.alpha_ = self._ridge.penalty
        return held_out[0], held_out[1]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "alpha_")

    def _scores(self, X: Any, times: Any) -> Array:
        paths, timing = self._read_fitted(X, times)
        return self._ridge.predict(self._features(paths, timing), len(paths))

    def _checked(self, X: Any, y: Any, **options: Any) -> Array:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return np.asarray(
            check_array(by_instance(X, y), ensure_2d=False, input_name="y", **options)
        )


class SignatureClassifier(ClassifierMixin, _PooledRidge):  # type: ignore[misc]
    """`PooledSignatures` and a ridge classifier, whose penalty is chosen by leave-one-out error.

    It takes the arguments of `PooledSignatures`, and is good with none.

    Attributes:
        classes_: The classes, sorted.
        alpha_: The penalty.

    Examples:
        >>> waves = [np.sin(np.arange(60) / period) for period in (2, 5, 2.1, 5.2, 1.9, 4.8)]
        >>> model = SignatureClassifier().fit(waves[:4], ["fast", "slow", "fast", "slow"])
        >>> model.predict(waves[4:]).tolist()
        ['fast', 'slow']
    """

    classes_: Array

    def fit(self, X: Any, y: Any, times: Any = None) -> Self:
        """Fits the features and the model, and calibrates its probabilities."""
        y = column_or_1d(self._checked(X, y, dtype=None), warn=True)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        targets = (codes[:, None] == np.arange(len(classes))).astype(np.float64)
        some, scores = self._fit_ridge(X, targets, times)
        # As in Platt's method, a few samples that are all right do not make for certainty.
        wanted = (targets[some] * len(some) + 1 / len(classes)) / (len(some) + 1)
        likelihoods = [np.vdot(wanted, log_softmax(each * scores, 1)) for each in _SHARPNESSES]
        self.classes_, self._sharpness = classes, _SHARPNESSES[np.argmax(likelihoods)]
        return self

    def decision_function(self, X: Any, times: Any = None) -> Array:
        """The log-odds of the second of two classes, or else a score for each class."""
        scores: Array = self._scores(X, times) * self._sharpness
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any, times: Any = None) -> Array:
        """The likeliest class of each series."""
        best = self._scores(X, times).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any, times: Any = None) -> Array:
        """An array ``(samples, classes)``, calibrated on training series that were left out."""
        return np.asarray(softmax(self._scores(X, times) * self._sharpness, axis=1))

    def score(self, X: Any, y: Any, sample_weight: Any = None, times: Any = None) -> float:
        """The accuracy."""
        return float(
            accuracy_score(by_instance(X, y), self.predict(X, times), sample_weight=sample_weight)
        )


class SignatureRegressor(RegressorMixin, _PooledRidge):  # type: ignore[misc]
    """`PooledSignatures` and a ridge regression, whose penalty is chosen by leave-one-out error.

    It takes the arguments of `PooledSignatures`, and one target or several.

    Attributes:
        alpha_: The penalty.
    """

    def fit(self, X: Any, y: Any, times: Any = None) -> Self:
        """Fits the features and the model."""
        y = self._checked(X, y, dtype=np.float64)
        # In its own unit, a target may be too large for float32, or drown the others.
        unit = np.ptp(y, axis=0) + (np.ptp(y, axis=0) == 0)
        self._fit_ridge(X, (y / unit).reshape(len(y), -1), times)
        self._unit = unit
        return self

    def predict(self, X: Any, times: Any = None) -> Array:
        """A value, or a row of them, for each series."""
        scores = self._scores(X, times)
        return np.asarray(scores.reshape(len(scores), *self._unit.shape) * self._unit)

    def score(self, X: Any, y: Any, sample_weight: Any = None, times: Any = None) -> float:
        """The share of the variance that is explained."""
        return float(
            r2_score(by_instance(X, y), self.predict(X, times), sample_weight=sample_weight)
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _at(items: Any, places: Array) -> Any:
    return items[places] if isinstance(items, np.ndarray) else [items[at] for at in places]


def _rows_at(times: list[Array], samples: Array) -> list[Array]:
    """The times of some series, from one row for them all, one array of rows, or a list of them."""
    if len(times) > 1:
        return list(_at(times, samples))
    return times if times[0].ndim == 1 else [times[0][samples]]
