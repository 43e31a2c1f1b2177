"""Accuracy as a model meets it: column by column, trained in a batch and served singly."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sigpath as sp
from families import FAMILIES, family, recurrence, share_of_bound
from helpers import assert_close, walks
from reference import slices
from sigpath.sklearn import SignatureFeatures

needs_extended_precision = pytest.mark.skipif(
    np.finfo(np.longdouble).eps > 2e-19, reason="the reference needs 80-bit floats"
)


def streamed(path, depth, **options):
    stream = sp.Stream(path.shape[1], depth, **options)
    stream.push(path)
    return stream.signature()


def by_table(paths, depth, **options):
    table = pd.DataFrame(np.concatenate(paths)).add_prefix("x")
    channels = list(table)
    table["id"] = np.arange(len(paths)).repeat(paths.shape[1])
    features = sp.features(table, depth, channels=channels, by="id", **options)
    return features.drop(columns="id").to_numpy()


SERVED = {
    "in a batch": sp.signature,
    "alone": lambda paths, *a, **k: np.array([sp.signature(path, *a, **k) for path in paths]),
    "streamed": lambda paths, *a, **k: np.array([streamed(path, *a, **k) for path in paths]),
    "by table": by_table,
}


@needs_extended_precision
@pytest.mark.parametrize("name", FAMILIES)
@settings(max_examples=8)
@given(
    shape=st.sampled_from([(2, 4), (2, 6), (3, 4), (3, 5), (4, 3), (6, 2)]),
    points=st.integers(30, 300),
    seed=st.integers(0, 1000),
)
def test_each_column_is_accurate_however_it_is_served(name, shape, points, seed):
    paths, depth = family(name, 64, points, shape[0], seed), shape[1]
    exact, plain, single = (recurrence(paths, depth, t) for t in (np.longdouble, "f8", "f4"))
    for way, serve in SERVED.items():
        assert share_of_bound(serve(paths, depth), exact, plain).max() <= 1, way
    assert share_of_bound(sp.signature(paths.astype("f4"), depth), exact, single).max() <= 1


@pytest.mark.parametrize("way", SERVED)
def test_a_model_of_closed_curves_is_right_however_it_is_served(way):
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    angles = np.linspace(0, 2 * np.pi, 100)
    circles = (1 + labels)[:, None, None] * np.c_[np.cos(angles), np.sin(angles)]
    circles += 0.05 * rng.standard_normal(circles.shape)
    circles[:, -1] = circles[:, 0]
    model = make_pipeline(SignatureFeatures(3), StandardScaler(), LogisticRegression())
    rows = SERVED[way](circles, 3)
    assert not rows[:, [0, 1, 2, 5, 6, 13]].any()
    assert model.fit(circles, labels)[1:].score(rows, labels) == 1


@pytest.mark.parametrize(
    ("dtype", "word", "bound"), [("f4", (1, 0), 1e-5), ("f8", (1, 1, 0, 0, 0), 1e-12)]
)
def test_a_small_term_keeps_its_own_digits(dtype, word, bound):
    paths, depth = family("decay", 64, 100, 2), max(len(word), 4)
    column = sp.words(2, depth).index(word)
    exact = recurrence(paths, depth, np.longdouble)[:, column].astype(float)
    np.testing.assert_allclose(sp.signature(paths.astype(dtype), depth)[:, column], exact, bound)


def test_float32_gradients_of_standardised_columns_keep_their_digits():
    paths = family("decay", 64, 100, 2)
    rows = sp.signature(paths, 4)
    grad = np.random.default_rng(0).standard_normal(rows.shape) / rows.std(axis=0)
    # Chosen words are never solved for.
    expected = sp.signature_vjp(paths, 4, grad, words=sp.words(2, 4))
    found = sp.signature_vjp(paths.astype("f4"), 4, grad.astype("f4"))
    assert (np.abs(found - expected).max(axis=1) <= 1e-4 * np.abs(expected).max(axis=1)).all()


def test_the_gradient_of_a_power_is_at_the_ends_alone():
    paths, words = walks(20, 100, 2), sp.words(2, 4)
    paths[:, 0], paths[:, -1] = 0, 2.0**-40
    grad = np.tile([float(word == (1, 1, 1, 1)) for word in words], (20, 1))
    expected = np.zeros_like(paths)
    expected[:, [0, -1], 1] = np.array([-1, 1]) * 2.0**-120 / 6
    np.testing.assert_allclose(sp.signature_vjp(paths, 4, grad), expected, rtol=1e-10, atol=0)


@pytest.mark.parametrize("window", [None, sp.Rolling(30), sp.Expanding(), sp.Dyadic(3)])
@pytest.mark.parametrize("steps", [[], ["time", "lead_lag"], ["basepoint"], ["invisibility_reset"]])
def test_level_one_is_last_minus_first_in_every_window(window, steps):
    path = 100 + walks(120, 2)
    rows = np.atleast_2d(sp.signature(path, 3, augment=steps, window=window))
    cuts = slices(window, np.arange(120)) if window else [slice(None)]
    ends = np.array([sp.augment(path[cut], steps)[[0, -1]] for cut in cuts])
    change, words = ends[:, 1] - ends[:, 0], sp.words(ends.shape[2], 3)
    for letter, x in enumerate(change.T):
        for level, power in enumerate([x, x * x, x * x * x], start=1):
            column = rows[:, words.index((letter,) * level)]
            np.testing.assert_array_equal(column, power / math.factorial(level))


def test_no_bracket_has_a_power_or_an_even_palindrome():
    paths, words = walks(20, 30, 2), sp.words(2, 4)
    absent = [len(w) > 1 and (len(set(w)) == 1 or (len(w) == 4 and w == w[::-1])) for w in words]
    stream = sp.Stream(2, 4)
    stream.push(paths[0])
    for rows in (
        sp.logsignature(paths, 4, basis="expanded"),
        sp.logsignature(paths, 4, basis="expanded", words=words),
        sp.logsignature(paths[0], 4, basis="expanded", window=sp.Rolling(9)),
        stream.logsignature(basis="expanded")[None],
    ):
        assert (~rows.any(axis=0)).tolist() == absent
    grad = np.tile(np.array(absent, float), (20, 1))
    assert not sp.logsignature_vjp(paths, 4, grad, basis="expanded").any()
    corners = [[0, 0], [0.1, 0.7], [0.3, 0.2], [0.9, 0.4]]
    assert sp.logsignature(corners, 2, basis="expanded")[2] == 0


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    "window",
    [
        *(None, sp.Rolling(50), sp.Rolling(duration=20), sp.Expanding(), sp.Dyadic(4)),
        *(sp.Fading(9), sp.Fading(duration=9), sp.Chunks(7)),
    ],
)
@pytest.mark.parametrize(
    ("steps", "options"),
    [
        (["time"], {}),
        (["time"], {"strict": True}),
        (["time", "lead_lag"], {"times": np.random.default_rng(0).random((40, 300)).cumsum(1)}),
        (["time", "invisibility_reset"], {"times": np.random.default_rng(0).random(300).cumsum()}),
        (["time", "count"], {}),
        ([sp.Time(3), "invisibility_reset"], {"times": 2 * np.arange(300)}),
        (["count", "cumsum", "invisibility_reset"], {}),
    ],
)
def test_a_term_without_data_has_the_same_bits_for_every_path(dtype, window, steps, options):
    paths = np.concatenate([walks(20, 300, 2), family("decay", 20, 300, 2)]).astype(dtype)
    names = sp.feature_names(["x", "y"], 4, augment=steps)
    has_no_data = np.array([not {"x", "y"} & set(name) for name in names])
    rows = sp.signature(paths, 4, augment=steps, window=window, **options)[..., has_no_data]
    assert rows.size > 0
    if "times" not in options or options["times"].ndim == 1:
        assert (rows == rows[:1]).all()
    if isinstance(window, sp.Rolling):
        assert (rows[:, 50:] == rows[0, -1]).all()
    if window is None:
        added = sp.augment(paths.astype(float), steps, times=options.get("times"))
        added = added[..., : sum(step not in ("lead_lag", "cumsum") for step in steps)]
        expected = sp.signature(added, 4, strict=options.get("strict", False))
        np.testing.assert_allclose(rows, expected, rtol=1e-6, atol=1e-9)
        assert (rows == rows[0]).all()


@pytest.mark.parametrize("steps", [[], ["lead_lag"], ["time"], ["basepoint"]])
@pytest.mark.parametrize("basis", ["lyndon", "hall"])
def test_a_logarithm_that_a_short_window_makes_zero_is_exactly_zero(steps, basis):
    path, options = walks(60, 2), {"augment": steps, "basis": basis}
    pairs = np.stack([path[:-1], path[1:]], axis=1)
    expected = sp.logsignature(sp.augment(pairs, steps), 4, basis=basis)
    for rows in (
        sp.logsignature(pairs, 4, **options),
        sp.logsignature(path, 4, window=sp.Rolling(2), **options),
    ):
        assert_close(rows, expected)
        assert np.array_equal(np.abs(rows).max(axis=0) < 1e-13, ~rows.any(axis=0))
        assert steps == ["basepoint"] or not rows.any(axis=0).all()


@pytest.mark.parametrize("basis", ["lyndon", "brackets", "hall", "expanded"])
def test_logarithms_without_data_keep_their_places_in_every_basis(basis):
    path, steps = walks(30, 2), ["time", "lead_lag", "count", "invisibility_reset"]
    expected = sp.logsignature(sp.augment(path, steps), 4, basis=basis)
    assert_close(sp.logsignature(path, 4, basis=basis, augment=steps), expected)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("types", [3, 300])
def test_powers_of_an_event_type_and_of_time_come_from_level_one(sparse, types):
    rng, depth = np.random.default_rng(0), 3
    codes, times = rng.integers(3, size=(20, 40)), rng.random((20, 40)).cumsum(axis=1)
    words = [(letter,) * level for letter in range(4) for level in range(1, depth + 1)]
    rows = sp.event_signature(
        codes,
        depth,
        n_types=types,
        weights=rng.standard_normal(codes.shape),
        times=times,
        augment="time",
        words=words,
        sparse=sparse,
    )
    x, square, cube = (rows.toarray() if sparse else rows).reshape(20, 4, depth).T
    assert (x[0] == 1).all()
    np.testing.assert_array_equal([square, cube], [x * x / 2, x * x * x / 6])


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_time_within_rounding_of_a_windows_edge_is_on_it(dtype):
    window, times = sp.Rolling(duration=2), np.array([0.3, 1.3, 2.3], dtype)
    assert sp.signature([0, 10, 11], 1, times=times, window=window)[-1] == 1
    table = pd.DataFrame({"at": times, "v": [0, 10, 11]})
    assert sp.features(table, 1, channels=["v"], time="at", window=window)["S(v)"].iloc[-1] == 1

    steps, times = np.arange(2000.0), (np.arange(2000) * 0.1).astype(dtype)
    window, expected = sp.Rolling(duration=0.7), np.minimum(steps, 6)
    assert (sp.signature(steps, 1, times=times, window=window)[:, 0] == expected).all()
    stream = sp.Stream(1, 1, window=window)
    stream.push(0, times=0)
    for point in range(1, len(times)):
        stream.push(steps[point : point + 1], times=times[point : point + 1])
        assert stream.signature() == expected[point]
    codes = np.zeros(len(times), int)
    counts = sp.event_signature(codes, 1, n_types=1, times=times, window=window)
    assert (counts[:, 0] == expected + 1).all()


@pytest.mark.parametrize(
    ("times", "duration", "steps"),
    [
        (np.arange(9), 0.1 * 3 * 10, 2),
        (np.linspace(-5, 5, 101), 0.2, 1),
        (np.arange(-10, 10, 0.1), 0.3, 2),
        (np.full(200, 0.1).cumsum(), 2, 19),
        (np.arange(200) * 0.1, np.float32(0.3), 2),
        # These times are exact, and as close together as their type allows.
        (5e6 + np.arange(6, dtype="f4") / 2, 1, 1),
        (70_000 + np.arange(50, dtype="f4") / 128, 1 / 16, 7),
        (1.7e15 + np.arange(50) / 4, 1, 3),
        (np.arange(9) * 2.0**130, 2.0**131, 1),
    ],
)
def test_every_full_window_of_a_regular_grid_has_the_same_steps(times, duration, steps):
    window = sp.Rolling(duration=duration)
    rows = sp.signature(np.arange(len(times)), 1, times=times, window=window)
    assert rows[:, 0].tolist() == np.minimum(np.arange(len(times)), steps).tolist()


def test_a_time_just_inside_a_window_stays_in_it():
    times = 1.7e9 + np.array([0.000002, 1.5, 2])
    assert sp.signature([0, 10, 11], 1, times=times, window=sp.Rolling(duration=2))[-1] == 11
