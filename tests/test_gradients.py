"""The NumPy gradients. The Rust tests hold every plan to exact derivatives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
import sigpath as sp
from helpers import assert_close, run_script, walks


def like(features, seed=1):
    return np.random.default_rng(seed).standard_normal(features.shape)


@pytest.mark.parametrize("basis", ["lyndon", "brackets", "hall", "expanded"])
@pytest.mark.parametrize(("channels", "depth"), [(3, 4), (2, 8), (2, 9)])
def test_a_log_gradient_is_the_slope_along_any_direction(basis, channels, depth):
    paths, direction = walks(3, 30, channels), walks(3, 30, channels, seed=2)
    grad = like(sp.logsignature(paths, depth, basis=basis))
    ahead, behind = (
        sp.logsignature(paths + step * direction, depth, basis=basis) for step in (1e-6, -1e-6)
    )
    gradient = sp.logsignature_vjp(paths, depth, grad, basis=basis)
    assert (gradient * direction).sum() == pytest.approx(
        (grad * (ahead - behind)).sum() / 2e-6, rel=1e-6
    )


@pytest.mark.parametrize(
    "window",
    [sp.Rolling(300), sp.Rolling(duration=200.0, step=3), sp.Expanding(), sp.Dyadic(4)],
    ids=repr,
)
def test_a_windowed_gradient_is_the_sum_of_those_of_its_slices(window):
    path, times = walks(1500, 2) + 2, np.random.default_rng(0).random(1500).cumsum()
    options = {"augment": ["time", "lead_lag(0)", "basepoint"]}
    grad = like(sp.signature(path, 3, window=window, times=times, **options))
    # Each window's first and last point, from the features of the points' own positions.
    ends = sp.signature(np.arange(1500), 1, window=window, times=times, augment="lead_lag")[:, 0]
    lasts = sp.signature(np.arange(1500), 1, window=window, times=times, augment="basepoint")[:, 0]
    expected = np.zeros_like(path)
    for row, last, length in zip(grad, lasts.astype(int), ends.astype(int), strict=True):
        own = slice(last - length, last + 1)
        expected[own] += sp.signature_vjp(path[own], 3, row, times=times[own], **options)
    assert_close(
        sp.signature_vjp(path, 3, grad, window=window, times=times, **options), expected, 1e-11
    )


@settings(max_examples=300)
@given(
    reference.fading_step_lists,
    st.sampled_from(
        [
            reference.fading_windows,
            reference.chunks,
            reference.window_lists,
            reference.stepped_lists,
        ]
    ).flatmap(lambda kind: kind),
    st.sampled_from([1, 2, 9, 70, 600]),
    st.sampled_from(["raise", "drop", "ffill"]),
    st.sampled_from([{}, {"strict": True}, {"words": "independent"}, {"basis": "lyndon"}]),
    st.booleans(),
)
def test_the_gradient_of_any_window_is_its_slope(steps, window, points, missing, terms, timed):
    values, times = reference.series(points, points, 2, gaps=missing != "raise")
    function, vjp = (
        (sp.logsignature, sp.logsignature_vjp)
        if "basis" in terms
        else (sp.signature, sp.signature_vjp)
    )
    options = {"augment": steps, "window": window, "missing": missing, **terms}
    options["times"] = times if timed else None
    # In proportion, so that values stay positive.
    direction = np.nan_to_num(values) * like(values, seed=2)
    ahead, behind = (
        np.nan_to_num(function(values + step * direction, 2, **options)) for step in (1e-5, -1e-5)
    )
    grad = like(ahead)
    slopes = grad * (ahead - behind) / 2e-5
    rounding = 1e-8 * np.abs(slopes).sum() + 1e-10 * np.abs(ahead).sum()
    found = (vjp(values, 2, grad, **options) * direction).sum()
    assert found == pytest.approx(slopes.sum(), abs=rounding + 1e-12)


@pytest.mark.parametrize(
    "window",
    [None, sp.Rolling(500), sp.Fading(50), sp.Chunks(70), [sp.Rolling(9), sp.Fading(3000)]],
    ids=repr,
)
def test_threads_change_no_bit_and_float32_stays_close(window):
    paths = walks(3, 40_000, 3).astype(np.float32)
    grad = like(sp.signature(paths, 4, window=window)).astype(np.float32)
    single = sp.signature_vjp(paths, 4, grad, window=window)
    assert single.dtype == np.float32
    np.testing.assert_array_equal(
        single, sp.signature_vjp(paths, 4, grad, window=window, threads=1)
    )
    assert_close(single, sp.signature_vjp(paths.astype(float), 4, grad, window=window), 2e-4)


def test_a_spike_spoils_no_gradient_outside_its_windows():
    path, window = walks(5000, 2), sp.Rolling(200)
    grad = like(sp.signature(path, 4, window=window))
    clean = sp.signature_vjp(path, 4, grad, window=window)
    path[2500] = 1e6
    far = np.abs(np.arange(5000) - 2500) >= 200
    np.testing.assert_array_equal(sp.signature_vjp(path, 4, grad, window=window)[far], clean[far])


def test_one_channel_is_accurate_at_depth_40():
    gradient = sp.signature_vjp([0.0, 30.0, -30.0, 1.0], 40, np.ones(40))
    assert_close(gradient, [-np.e, 0, 0, np.e])


def test_a_list_gives_a_list():
    paths = [walks(9, 2), walks(1, 2), walks(4, 2)]
    grad = like(sp.signature(paths, 3, constant=True))
    for gradient, path, row in zip(
        sp.signature_vjp(paths, 3, grad, constant=True), paths, grad, strict=True
    ):
        assert_close(gradient, sp.signature_vjp(path, 3, row[1:]))
    assert sp.signature_vjp(np.empty((0, 5, 2)), 2, np.empty((0, 6))).shape == (0, 5, 2)


@pytest.mark.parametrize(
    ("paths", "grad", "message"),
    [
        ([0.0, 1.0], [1.0], r"grad has shape \(1,\) where the features have \(2,\)"),
        ([0.0, 1.0], [1.0, np.nan], "not finite"),
        ([0.0, np.nan], [1.0, 1.0], "point 1, channel 0 is missing"),
        ([0.0, 1e100], [1.0, 1e300], "overflows"),
    ],
)
def test_bad_input_is_named(paths, grad, message):
    with pytest.raises(ValueError, match=message):
        sp.signature_vjp(paths, 2, grad)


def test_no_framework_is_imported():
    script = "import sys, sigpath; sigpath.signature([1, 2], 2); print(*sys.modules)"
    assert not {"torch", "jax", "matplotlib"} & set(run_script(script).split())
