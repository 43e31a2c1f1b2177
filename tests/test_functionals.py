import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
import sigpath as sp
from helpers import assert_close, walks
from sigpath import functionals as f


def moves(x, i, j):
    return np.diff(x[:, i]) @ np.diff(x[:, j])


def average(x, t):
    return x[-1] if t[0] == t[-1] else (x[1:] + x[:-1]) @ np.diff(t) / 2 / (t[-1] - t[0])


DIRECT = {
    f.endpoint(1): lambda x, t: x[-1, 1],
    f.window_average(1): lambda x, t: average(x[:, 1], t),
    f.realised_variance(2): lambda x, t: moves(x, 2, 2),
    f.realised_covariance(2, 0): lambda x, t: moves(x, 2, 0),
    f.realised_covariance(1, 1): lambda x, t: moves(x, 1, 1),
    f.mean(1): lambda x, t: x[:, 1].mean(),
    f.variance(1): lambda x, t: x[:, 1].var(),
    f.variance(0, ddof=1): lambda x, t: x[:, 0].var(ddof=1) if len(x) > 1 else np.nan,
    f.realised_beta(2, 0): lambda x, t: moves(x, 2, 0) / moves(x, 0, 0),
    f.realised_correlation(2, 1): lambda x, t: (
        moves(x, 2, 1) / (moves(x, 1, 1) * moves(x, 2, 2)) ** 0.5
    ),
}


@pytest.mark.parametrize(
    ("statistic", "value"),
    [
        (f.endpoint(), 5),
        (f.window_average(), 8 / 3),
        (f.realised_variance(), 14),
        (f.mean(), 11 / 4),
        (f.variance(), 35 / 16),
    ],
)
def test_a_statistic_is_what_its_recipe_gives(statistic, value):
    series = [1, 3, 2, 5]
    channels = sp.augment(series, statistic.augment).shape[1]
    sig = sp.signature(series, statistic.depth, augment=statistic.augment)
    assert_close([statistic(series), statistic.functional(4)(sig, channels)], [value, value])


@pytest.mark.parametrize("statistic", DIRECT, ids=lambda statistic: statistic.name)
@given(window=reference.windows, points=st.integers(1, 200))
def test_each_window_has_the_directly_computed_value(statistic, window, points):
    values, times = reference.series(points, points, 3)
    with np.errstate(invalid="ignore"):
        expected = [
            DIRECT[statistic](values[cut], times[cut]) for cut in reference.slices(window, times)
        ]
    np.testing.assert_allclose(
        statistic(values, window=window, times=times), expected, rtol=1e-10, atol=1e-11
    )


@pytest.mark.parametrize("window", [sp.Rolling(5), sp.Rolling(300), sp.Expanding(), sp.Dyadic(4)])
def test_the_variance_does_not_cancel_far_from_zero(window):
    values = np.random.default_rng(0).standard_normal(3000) + np.repeat([1e8, -1e8], 1500)
    expected = [(values[cut] - values[cut][0]).var() for cut in reference.slices(window, values)]
    np.testing.assert_allclose(f.variance()(values, window=window), expected, rtol=1e-9)


@given(reference.fading_windows, st.integers(1, 120), st.sampled_from(["raise", "drop"]))
def test_a_realised_statistic_is_that_of_the_faded_steps(window, points, missing):
    values, times = reference.series(points, points, 3)
    if missing == "drop":
        values[2::3] = np.nan
    paths = [
        reference.faded_path(values, times, last, window, [], missing) for last in range(points)
    ]
    for statistic, direct in DIRECT.items():
        options = {"window": window, "times": times, "missing": missing}
        if statistic.name.startswith("realised"):
            with np.errstate(invalid="ignore"):
                expected = [direct(path, None) for path in paths]
            np.testing.assert_allclose(statistic(values, **options), expected, 1e-9, 1e-11)
        else:
            with pytest.raises(ValueError, match="only realised ones"):
                statistic(values, **options)


@pytest.mark.parametrize("statistic", DIRECT, ids=lambda statistic: statistic.name)
def test_a_statistic_waits_for_a_full_window_and_takes_no_list(statistic):
    values = walks(40, 3)
    found = statistic(values, window=sp.Rolling(5, full=True))
    assert np.isnan(found[:4]).all()
    assert_close(found[4:], statistic(values, window=sp.Rolling(5)))
    with pytest.raises(ValueError, match="not a list"):
        statistic(values, window=[sp.Rolling(5)])


def test_only_the_picked_channels_need_values():
    values = np.array([[np.nan, np.nan], [np.nan, 2], [np.nan, np.nan], [np.nan, 6]])
    with pytest.raises(ValueError, match="point 0, channel 1 is missing"):
        f.mean(1)(values)
    np.testing.assert_equal(
        f.mean(1)(values, window=sp.Expanding(), missing="drop"), [np.nan, 2, 2, 4]
    )
    np.testing.assert_equal(
        f.mean(1)(values, window=sp.Expanding(), missing="ffill"), [np.nan, 2, 2, 3]
    )
    with pytest.raises(ValueError, match="no channel 2"):
        f.mean(2)(values)


def test_results_follow_the_input():
    paths = walks(2, 3, 10, 1).astype(np.float32)
    assert (f.variance()(paths).shape, f.variance()(paths).dtype) == ((2, 3), np.float32)
    assert [
        len(rows) for rows in f.mean()([paths[0, 0], paths[0, 0, :3]], window=sp.Rolling(4))
    ] == [7, 0]


def test_arithmetic_on_functionals_is_arithmetic_on_their_values():
    a, b = sp.Functional({(0, 1): 1.0, (1, 0): -1.0}), sp.Functional({(1,): 2.0, (): 3.0})
    for constant in (False, True):
        sig = sp.signature(walks(4, 5, 20, 2), 4, constant=constant)
        x, y = a(sig, 2), b(sig, 2)
        assert_close(x, 2 * sp.levy_area(walks(4, 5, 20, 2))[..., 0, 1])
        combined = np.float64(2) * a * b - b / 4 + a**2 + (1 - a)
        assert_close(combined(sig, 2), 2 * x * y - y / 4 + x**2 + (1 - x))


@pytest.mark.parametrize(
    ("terms", "channels", "message"),
    [
        (6, 2, "needs depth 3, but the signature has depth 2"),
        (20, 2, "not a signature over 2 channels"),
        (3, 1, "outside the 1 channels"),
    ],
)
def test_a_functional_refuses_a_signature_that_does_not_fit(terms, channels, message):
    with pytest.raises(ValueError, match=message):
        sp.Functional({(0, 1, 1): 1})(np.ones(terms), channels)
