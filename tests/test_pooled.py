"""Pooled local signatures, and the models on them."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import sigpath as sp
from sigpath.sklearn import PooledSignatures, SignatureClassifier, SignatureRegressor, _ridge


def walks(count, points, channels=1, seed=0):
    return np.random.default_rng(seed).normal(size=(count, points, channels)).cumsum(axis=1)


def circles(count, seed=0, noise=0.3):
    """Series of any lengths and times that turn one way or the other. No channel alone tells."""
    random, ways = np.random.default_rng(seed), np.arange(count) % 2
    times = [np.sort(random.uniform(0, 20, random.integers(40, 90))) for _ in ways]
    angles = [
        (2 * way - 1) * at + random.uniform(0, 7) for way, at in zip(ways, times, strict=True)
    ]
    return (
        [random.normal(np.c_[np.cos(angle), np.sin(angle)], noise) for angle in angles],
        ways,
        times,
    )


@estimator_checks.parametrize_with_checks(
    [PooledSignatures(500), SignatureClassifier(2000), SignatureRegressor(2000)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def by_definition(fitted, series):
    """Each window's log-signature is taken on its own, and each fern sorts the windows."""
    mean, deviation = np.transpose(fitted["gridding"]["moments"])
    values, features = (series - mean) / deviation, []
    for scale in fitted["scales"]:
        stride, cells, width = (
            scale["windows"][key] for key in ("stride", "cells", "cell_strides")
        )
        span, depth = cells * width * stride, min(9, cells - 1)
        mode = "edge" if scale["windows"]["holds_ends"] else "constant"
        padded = np.pad(values[:, scale["channels"]], (((span - 1) // 2, span), (0, 0)), mode)
        starts = range((len(values) - 1) % stride // 2, len(values), stride)
        windows = np.array(
            [padded[at : at + span].T.reshape(-1, cells, span // cells).mean(2) for at in starts]
        )
        words = [(0,) * times + (1,) for times in range(depth)]
        terms = sp.logsignature(windows[..., None], depth, augment="time", words=words)
        terms = np.dstack([terms, windows[..., [(cells - 1) // 2, cells // 2]].mean(2)])
        tests = [
            terms[:, one["channels"]].reshape(len(terms), -1) @ one["weights"] > threshold
            for one in scale["functionals"]
            for threshold in one["thresholds"]
        ]
        kinds = [
            np.bincount(4 * tests[a] + 2 * tests[b] + tests[c], minlength=8)
            for a, b, c in scale["ferns"]
        ]
        features += list(np.ravel(kinds)[: scale["features"]] / len(terms))
    return np.sqrt(features)


@pytest.mark.parametrize(
    ("points", "channels", "later"), [(2, 1, 1), (9, 2, 70), (150, 5, 64), (700, 1, 2500)]
)
def test_features_are_shares_of_windows_by_their_log_signatures(points, channels, later):
    pooled, series = (
        PooledSignatures(1003).fit(walks(8, points, channels)),
        walks(1, later, channels, 1),
    )
    expected = by_definition(json.loads(pooled._pooled.__getnewargs__()[0]), series[0])
    found = pooled.transform(series)[0]
    # In float32, a window that all but ties with a threshold may fall on its other side.
    assert np.mean(np.abs(found - expected) < 1e-6) > 0.98
    np.testing.assert_allclose(found**2, expected**2, atol=2 / later if later > 1 else 1e-6)


def test_features_do_not_depend_on_the_unit_or_on_how_the_points_are_given():
    X = walks(6, 60, 2)
    expected = PooledSignatures(800).fit_transform(X)
    days = np.datetime64("2024-01-01") + np.arange(60)
    for series, times in [
        (X * 2.0**600, None),
        (X * 2.0**-600, None),
        (list(X), None),
        (X, days),
        (X, np.arange(60) / 4 + 9),
    ]:
        np.testing.assert_array_equal(
            PooledSignatures(800).fit_transform(series, times=times), expected
        )
    pooled = PooledSignatures(800).fit(X, times=days)
    np.testing.assert_array_equal(pooled.transform(X, times=days.astype("M8[ms]")), expected)


def test_a_missing_value_or_point_is_bridged_by_a_straight_line():
    X, times = walks(6, 60, 2), np.arange(60)
    pooled, kept = PooledSignatures(800).fit(X, times=times), times % 3 != 1
    filled, gappy = X.copy(), np.where(kept[:, None], X, np.nan)
    filled[:, 1::3] = (X[:, ::3] + X[:, 2::3]) / 2
    expected = pooled.transform(filled, times=times)
    np.testing.assert_allclose(pooled.transform(gappy, times=times), expected, atol=1e-6)
    np.testing.assert_allclose(pooled.transform(X[:, kept], times=times[kept]), expected, atol=1e-6)


def test_after_uneven_training_times_neighbouring_places_are_averaged():
    X, uneven = walks(6, 60), np.tile([1, 2], 30).cumsum()
    fitted = json.loads(PooledSignatures(400).fit(X, times=uneven)._pooled.__getnewargs__()[0])
    line = pd.Series(np.interp(np.arange(1, 91), uneven, X[0, :, 0]))
    expected = by_definition(fitted, line.rolling(3, 1, center=True).mean().to_numpy()[:, None])
    found = PooledSignatures(400).fit_transform(X, times=uneven)[0]
    assert np.mean(np.abs(found - expected) < 1e-6) > 0.98


def test_constant_absent_and_huge_channels_give_shares():
    X = walks(5, 30, 3)
    X[:, :, 0], X[0, :, 1] = 7, np.nan
    features = PooledSignatures(800).fit(X).transform(np.concatenate([X, X * 1e300]))
    np.testing.assert_allclose((features**2).reshape(10, 100, 8).sum(2), 1, rtol=1e-5)


def test_a_million_points_on_any_threads():
    series = walks(1, 10**6)
    one, three = (
        PooledSignatures(256, threads=threads).fit_transform(series) for threads in (1, 3)
    )
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose((one**2).reshape(32, 8).sum(1), 1, rtol=1e-5)


def test_the_classifier_tells_turns_apart_with_no_arguments():
    (X, y, times), (later, answers, later_times) = circles(40), circles(100, seed=1)
    model = SignatureClassifier().fit(X, np.array(["left", "right"])[y], times=times)
    assert model.score(later, model.classes_[answers], times=later_times) > 0.97
    probabilities = model.predict_proba(later, times=later_times)
    restored = pickle.loads(pickle.dumps(model)).set_params(threads=3)
    singly = [
        restored.predict_proba([one], times=[at])[0]
        for one, at in zip(later, later_times, strict=True)
    ]
    np.testing.assert_array_equal(singly, probabilities)
    for options, is_same in (({"threads": 1}, True), ({"random_state": 1}, False)):
        other = SignatureClassifier(**options).fit(X, y, times=times)
        assert (
            np.array_equal(other.predict_proba(later, times=later_times), probabilities) == is_same
        )


@pytest.mark.parametrize("flaw", ["night", "stray time", "one time", "fill value", "huge series"])
def test_a_flaw_in_the_training_series_does_not_spoil_the_model(flaw):
    random, y = np.random.default_rng(0), np.arange(80) % 2
    X = random.normal(
        np.sin(np.outer(0.3 + 0.2 * y, np.arange(60)) + random.uniform(0, 7, (80, 1))), 0.2
    )
    times = 1.7e9 + np.tile(np.arange(60), (80, 1)) * (flaw != "one time")
    times[:, 30:] += 86_400 * (flaw == "night")
    times[0, 0] *= flaw != "stray time"
    X[3, 7] += 9.97e36 * (flaw == "fill value")
    X[3] *= 1e8 if flaw == "huge series" else 1
    model = SignatureClassifier(2000).fit(X[:40], y[:40], times=times[:40])
    assert model.score(X[40:], y[40:], times=times[40:]) > 0.95


def test_many_copies_of_a_few_series():
    X = np.random.default_rng(0).integers(2, size=(30_000, 5))
    assert SignatureRegressor(512).fit(X, X.sum(1)).score(X[:99], X[:99].sum(1)) > 0.99


def test_probabilities_are_calibrated():
    (X, y, times), (later, answers, later_times) = circles(400, noise=2), circles(600, 1, noise=2)
    chances = (
        SignatureClassifier(3000).fit(X, y, times=times).predict_proba(later, times=later_times)
    )
    is_right = chances.argmax(1) == answers
    assert 0.6 < is_right.mean() < 0.97
    assert chances.max(1).mean() == pytest.approx(is_right.mean(), abs=0.05)
    assert log_loss(answers, chances) < np.log(2)


@pytest.mark.parametrize("unit", [1, 1e-60, 1e60])
def test_the_regressor_finds_a_frequency(unit):
    random = np.random.default_rng(0)
    rates = random.uniform(0.1, 0.6, 200)
    X = random.normal(np.sin(np.outer(rates, np.arange(100)) + random.uniform(0, 7, (200, 1))), 0.2)
    assert (
        SignatureRegressor().fit(X[:100], unit * rates[:100]).score(X[100:], unit * rates[100:])
        > 0.98
    )


@pytest.mark.parametrize(("count", "width"), [(40, 300), (130, 300), (700, 64)])
def test_each_way_to_the_ridge_is_that_of_scikit_learn(count, width, monkeypatch):
    monkeypatch.setattr(_ridge, "_SUBSAMPLE", 50)
    monkeypatch.setattr(_ridge, "_CHUNK", 33)
    monkeypatch.setattr(_ridge, "_TILTS", np.ones((1, 8)))
    X = walks(count, 30)
    times = np.random.default_rng(1).integers(1, 3, (count, 30)).cumsum(axis=1)
    y = np.c_[X[:, -1, 0] - X[:, 0, 0], X.std(axis=(1, 2))]
    y /= np.ptp(y, axis=0)
    model = SignatureRegressor(width).fit(X, y, times=times)
    features = PooledSignatures(width).fit_transform(X, times=times).astype(float)
    some = np.random.default_rng(0).permutation(count)[:50]
    varying = features[:, np.ptp(features[some], axis=0) > 0]
    scaled = StandardScaler().fit(varying[some]).transform(varying)
    best = RidgeCV(varying.shape[1] * _ridge._PENALTIES).fit(scaled[some], y[some])
    assert model.alpha_ == pytest.approx(best.alpha_, rel=1e-4)
    expected = Ridge(model.alpha_).fit(scaled, y).predict(scaled)
    np.testing.assert_allclose(model.predict(X, times=times), expected, atol=1e-4)


@pytest.mark.parametrize("telling", [slice(0, 100), slice(700, 800), slice(0, 800)])
def test_the_penalty_tilts_only_towards_features_that_clearly_tell_more(telling):
    random = np.random.default_rng(0)
    rows, y = random.normal(size=(250, 800)), random.normal(size=(250, 1))
    rows[:, telling] += 0.3 * y
    tilt = _ridge._tilt(rows, y)
    assert tilt is None if telling == slice(0, 800) else (tilt[telling] == tilt.max()).all()


def test_frames_and_panels_keep_their_channels_and_times():
    X, y, times = circles(20)
    frames = [pd.DataFrame(one, at, ["x", "y"]) for one, at in zip(X, times, strict=True)]
    expected = SignatureClassifier(500).fit(X, y, times=times).decision_function(X, times=times)
    model = SignatureClassifier(500, times="index").fit(
        pd.concat(frames, keys=range(20)), pd.Series(y)[::-1]
    )
    np.testing.assert_array_equal(
        model.decision_function([frame[["y", "x"]] for frame in frames]), expected
    )
    features = PooledSignatures(9, times="index").fit_transform(
        pd.concat(frames[:2], keys=["a", "b"])
    )
    assert (features.shape, features.index.tolist(), features.columns[0]) == (
        (2, 9),
        ["a", "b"],
        "w3_0",
    )


def test_bad_series_are_refused():
    X, y, times = walks(3000, 5, 2), np.arange(3000) % 2, np.arange(5)
    model = SignatureClassifier(64).fit(X, y, times=times)
    infinite = X.copy()
    infinite[2500, 3, 1] = np.inf
    for series, at, cause in [
        (infinite, times, "path 2500"),
        (X[..., :1], times, "has the channels 1"),
        (X, None, "both fit and transform"),
        (X, times.astype("M8[s]"), "have date-times, but"),
        (walks(1, 40, 2), np.arange(40) * 1000, "give all the times in one unit"),
        (walks(1, 40, 2), np.arange(40) / 1000, "give all the times in one unit"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.predict(series, times=at)
    with pytest.raises(ValueError, match="3000 series, but y has 2999"):
        model.fit(X, y[1:])
    with pytest.raises(NotFittedError):
        model.predict(X)
    with pytest.raises(ValueError, match="check channels_first"):
        model.fit(walks(2, 1, 50), [0, 1])
    with pytest.raises(ValueError, match="n_features must be at least 1"):
        PooledSignatures(0).fit(X)
