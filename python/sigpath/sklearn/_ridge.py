"""Ridge regression on many standardised features, at a cost that becomes linear in the samples.

The scales and the penalty come from a subsample, the penalty by its exact leave-one-out error. The
best penalty hardly depends on the number of samples, so all of them then take just one solve.

The features come in order of their windows' length. Where that clearly predicts better, the penalty
is tilted in favour of the short windows or of the long.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.linalg

from sigpath._types import Array

# Gives a new float32 array of the features of some samples, by their positions in order.
Features: TypeAlias = Callable[[Array], Array]

# An eigendecomposition of more would cost more than all the rest.
_SUBSAMPLE = 1024
# The samples whose features are made together.
_CHUNK = 2048
# Each is multiplied by the number of features that vary.
_PENALTIES = np.logspace(-3, 2, 16)
# The weights of eight bands of features, level and then tilted each way.
_TILTS = np.exp(np.outer([0, 2, -2], np.linspace(-1, 1, 8)))
_TILTS /= _TILTS.mean(axis=1, keepdims=True)
# The samples that choose a tilt, and the standard errors by which it must win.
_TILT_SAMPLES, _TILT_MARGIN = 256, 3


class Ridge(NamedTuple):
    """A fitted linear map: ``(features - centre) @ weights.T + intercept``."""

    centre: Array
    weights: Array
    intercept: Array
    penalty: float

    def predict(self, features: Features, count: int) -> Array:
        """An array ``(samples, targets)``."""
        scores = np.empty((count, len(self.intercept)))
        for chunk in _chunks(count, _CHUNK):
            rows = features(chunk)
            rows -= self.centre
            # A product for each row, so that its rounding does not depend on the batch.
            scores[chunk] = (self.weights @ rows[:, :, None])[:, :, 0]
        return scores + self.intercept


def fit_ridge(features: Features, targets: Array, seed: int) -> tuple[Ridge, Array, Array]:
    """The model, the subsample, and its predictions with each sample left out."""
    count = len(targets)
    some = np.sort(np.random.default_rng(seed).permutation(count)[:_SUBSAMPLE])
    rows = features(some)
    # With the first row taken off, a constant feature is exactly zero.
    centre = rows[0].copy()
    rows -= centre
    rows -= (mean := rows.mean(axis=0))
    centre += mean
    deviation = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
    rows *= scale
    few = slice(None, None, -(-len(some) // _TILT_SAMPLES))
    if (tilt := _tilt(rows[few], targets[some][few])) is not None:
        rows *= tilt
        scale *= tilt
    intercept = targets.mean(axis=0)
    penalty, duals, residuals = _leave_one_out(rows @ rows.T, targets[some])

    def standardised(chunk: Array) -> Array:
        rows = features(chunk)
        rows -= centre
        rows *= scale
        return rows

    if count == len(some):
        weights, shift = duals.T.astype(np.float32) @ rows, np.zeros_like(centre)
    else:
        solve = _by_samples if count <= len(centre) else _by_features
        weights, shift = solve(standardised, targets - intercept, penalty)
    ridge = Ridge(
        centre, (weights * scale).astype(np.float32), intercept - weights @ shift, penalty
    )
    return ridge, some, targets[some] - residuals


def _tilt(rows: Array, targets: Array) -> Array | None:
    """What to multiply each feature by, unless no tilt is clearly better than none."""
    bands = np.array_split(rows, _TILTS.shape[1], axis=1)
    grams = np.tensordot(_TILTS, [band @ band.T for band in bands], 1)
    errors = np.array([np.sum(_leave_one_out(gram, targets)[2] ** 2, axis=1) for gram in grams])
    best = errors.sum(axis=1).argmin()
    gains = errors[0] - errors[best]
    if gains.mean() * np.sqrt(len(gains) - 1) <= _TILT_MARGIN * gains.std():
        return None
    return np.repeat(np.sqrt(_TILTS[best]).astype(np.float32), [band.shape[1] for band in bands])


def _leave_one_out(gram: Array, targets: Array) -> tuple[float, Array, Array]:
    """From the samples' products: the best penalty, their dual weights and held-out residuals."""
    gram = gram.astype(np.float64)
    unit = max(np.trace(gram) / len(gram), 1.0)
    # A huge constant feature is an intercept that no penalty reaches.
    values, vectors = np.linalg.eigh(gram + 1e6 * unit / len(gram))
    shrinkages = 1 / (np.maximum(values, 0)[:, None] + unit * _PENALTIES)
    projected, diagonals = vectors.T @ (targets - targets.mean(axis=0)), vectors**2 @ shrinkages
    duals = [vectors @ (shrinkage[:, None] * projected) for shrinkage in shrinkages.T]
    residuals = [
        dual / diagonal[:, None] for dual, diagonal in zip(duals, diagonals.T, strict=True)
    ]
    best = int(np.argmin([np.vdot(residual, residual) for residual in residuals]))
    return unit * _PENALTIES[best], duals[best], residuals[best]


def _by_samples(features: Features, targets: Array, penalty: float) -> tuple[Array, Array]:
    """The weights and the features' mean, from the products of every two samples."""
    rows = features(np.arange(len(targets)))
    rows -= (mean := rows.mean(axis=0))
    duals = _solve((rows @ rows.T).astype(np.float64), targets, penalty)
    return duals.T.astype(np.float32) @ rows, mean


def _by_features(features: Features, targets: Array, penalty: float) -> tuple[Array, Array]:
    """The same from the products of every two features, which are summed a chunk at a time."""
    gram = products = total = np.zeros(())
    for chunk in _chunks(len(targets), 4 * _CHUNK):
        rows = features(chunk)
        gram = np.add(gram, rows.T @ rows, out=gram if gram.ndim else None, dtype=np.float64)
        products = products + rows.T @ targets[chunk].astype(np.float32)
        total = total + rows.sum(axis=0)
    mean = total / len(targets)
    for row, share in zip(gram, total, strict=True):
        row -= share * mean
    return _solve(gram, products, penalty).T, mean


def _solve(gram: Array, right: Array, penalty: float) -> Array:
    # The products were rounded to float32, which a smaller penalty would not outweigh.
    gram[np.diag_indices_from(gram)] += max(penalty, 5e-7 * np.trace(gram))
    # LAPACK works in place on the transpose, which is the same matrix.
    factor = scipy.linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    return np.asarray(scipy.linalg.cho_solve(factor, right, check_finite=False))


def _chunks(count: int, size: int) -> Iterator[Array]:
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))
