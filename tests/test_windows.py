import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
import sigpath as sp
from helpers import assert_close, run_script, walks

USUAL = ["time", "lead_lag", "basepoint"]


@settings(max_examples=300)
@given(
    reference.step_lists,
    reference.windows,
    st.integers(1, 150),
    st.integers(1, 2),
    st.sampled_from(["raise", "drop", "ffill"]),
    st.sampled_from([None, "lyndon"]),
    st.booleans(),
)
def test_each_row_is_the_signature_of_its_slice_alone(
    steps, window, points, channels, missing, basis, timed
):
    values, times = reference.series(points, points, channels, gaps=missing != "raise")
    function = sp.logsignature if basis else sp.signature
    rows = function(
        values, 2, augment=steps, window=window, times=times if timed else None, missing=missing
    )
    times = times if timed else np.arange(points)
    for row, cut in zip(rows, reference.slices(window, times), strict=True):
        reference.assert_features(
            row, reference.window_path(values, times, cut, steps, missing), 2, basis
        )


@pytest.mark.parametrize(
    "window",
    [
        sp.Rolling(700),
        sp.Rolling(33, step=3),
        sp.Rolling(duration=900.0),
        sp.Expanding(),
        sp.Dyadic(7),
    ],
)
def test_windows_of_a_series_that_takes_many_slabs(window):
    values, times = reference.series(0, 30_000, 2)
    values = np.log(values)
    options = {"augment": USUAL, "window": window, "times": times}
    rows, cuts = sp.signature(values, 3, **options), reference.slices(window, times)
    assert np.array_equal(rows, sp.signature(values, 3, threads=1, **options))
    assert len(rows) == len(cuts)
    for index in range(0, len(cuts), len(cuts) // 60):
        reference.assert_features(
            rows[index], reference.augment(values[cuts[index]], USUAL, times[cuts[index]])[0], 3
        )


@pytest.mark.parametrize("missing", ["raise", "drop", "ffill"])
@pytest.mark.parametrize(
    "steps",
    [
        ["cumsum", "invisibility_reset"],
        ["time", "cumsum(0)", "lead_lag", "cumsum", "basepoint"],
        ["log(1)", "invisibility_reset(0)", "cumsum", "count", "invisibility_reset", "time"],
        ["time", "rectilinear(0)", "cumsum", "cumsum(1)"],
    ],
)
def test_expanding_rows_whose_steps_depend_on_every_earlier_point(steps, missing):
    values, times = reference.series(1, 200, 2, gaps=missing != "raise")
    options, window = {"augment": steps, "missing": missing}, sp.Expanding()
    rows = sp.signature(values, 3, window=window, times=times, **options)
    stream, grad = sp.Stream(2, 3, **options), np.cos(np.arange(rows.size)).reshape(rows.shape)
    gradient = np.zeros_like(values)
    for end, cut in enumerate(reference.slices(window, times)):
        path = reference.window_path(values, times, cut, steps, missing)
        stream.push(values[end], times[end])
        reference.assert_features(rows[end], path, 3)
        reference.assert_features(stream.signature(), path, 3)
        gradient[cut] += sp.signature_vjp(values[cut], 3, grad[end], times=times[cut], **options)
    assert np.array_equal(sp.Stream.from_bytes(stream.to_bytes()).signature(), stream.signature())
    found = sp.signature_vjp(values, 3, grad, window=window, times=times, **options)
    assert_close(found, gradient, 1e-10)


def test_expanding_rows_of_running_totals_take_one_pass():
    # Window by window, these would be 45 billion steps.
    printed = run_script("""
        import numpy as np, sigpath as sp
        options = {"augment": ["cumsum", "invisibility_reset"], "window": sp.Expanding()}
        rows = sp.signature(np.ones(300_000), 2, **options)
        print(rows[-1].tolist(), sp.signature_vjp(np.ones(300_000), 2, rows * 0, **options).shape)
    """)
    assert printed == "[-1.0, 0.0, 0.5, 300000.0, -300000.0, 0.0] (300000,)\n"


def test_many_overlapping_intervals():
    path = walks(20_000, 3)
    intervals = np.sort(np.random.default_rng(0).choice(20_000, (300, 2), replace=False))
    rows = sp.signature(path, 4, window=sp.Intervals(intervals))
    for row, (start, stop) in zip(rows, intervals, strict=True):
        reference.assert_features(row, path[start:stop], 4)


@pytest.mark.parametrize("steps", [[], USUAL])
@pytest.mark.parametrize("size", [20, 250])
def test_an_outlier_touches_no_window_that_does_not_hold_it(steps, size):
    clean = 141 * walks(20_000, 2) + np.arange(20_000)[:, None] * [0.5, -1]
    spiked = clean.copy()
    spiked[10_000] = 1e6
    rows, before = (
        sp.signature(path, 4, augment=steps, window=sp.Rolling(size)) for path in (spiked, clean)
    )
    starts = np.arange(len(rows))
    outside = (starts > 10_000) | (starts + size <= 10_000)
    assert np.array_equal(rows[outside], before[outside])
    assert (rows[~outside] != before[~outside]).any(axis=1).all()
    for start in starts[outside][::97]:
        reference.assert_features(rows[start], sp.augment(spiked[start : start + size], steps), 4)


@given(
    reference.step_lists,
    reference.windows,
    st.integers(0, 10_000),
    st.sampled_from(["raise", "drop", "ffill"]),
)
def test_values_outside_a_window_change_no_bit_of_it(steps, window, pick, missing):
    values, times = reference.series(1, 300, 2, gaps=missing != "raise")
    cuts = reference.slices(window, times)
    index = pick % len(cuts)
    start, stop, _ = cuts[index].indices(300)
    changed = values * 1e3
    # Under ffill, earlier values are carried into the window.
    kept = slice(0 if missing == "ffill" else start, stop)
    changed[kept] = values[kept]
    before, after = (
        sp.signature(x, 2, augment=steps, window=window, times=times, missing=missing)
        for x in (values, changed)
    )
    assert np.array_equal(before[index], after[index])


def test_the_shape_follows_the_input_and_the_window():
    paths, ragged = walks(2, 3, 10, 2), [walks(10, 2), walks(2, 2)]
    assert sp.signature(paths, 2, window=sp.Rolling(4, step=2)).shape == (2, 3, 4, 6)
    assert sp.signature(paths, 2, window=sp.Rolling(11)).shape == (2, 3, 0, 6)
    assert sp.signature(paths[:0], 2, window=sp.Rolling(4), constant=True).shape == (0, 3, 7, 7)
    assert sp.levy_area(paths, augment="time", window=sp.Expanding()).shape == (2, 3, 10, 3, 3)
    assert sp.signature(ragged, 2, window=sp.Dyadic(3)).shape == (2, 7, 6)
    assert [rows.shape for rows in sp.signature(ragged, 2, window=sp.Rolling(4))] == [
        (7, 6),
        (0, 6),
    ]
    assert sp.signature(paths.astype("f4"), 2, window=sp.Rolling(4)).dtype == np.float32


def test_a_duration_is_open_at_its_start():
    days = np.array(["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-03"], "M8[D]")
    for length, changes in [("2d", [0, 1, 2, 6]), ("49h", [0, 1, 3, 7]), ("1ns", [0, 0, 0, 4])]:
        assert (
            sp.signature([1, 2, 4, 8], 1, window=sp.Rolling(length), times=days)[:, 0].tolist()
            == changes
        )


def test_fixed_windows_are_named():
    assert sp.feature_names(["x"], 1, window=sp.Dyadic(2)) == [
        "w0.0_S(x)",
        "w1.0_S(x)",
        "w1.1_S(x)",
    ]
    assert sp.feature_names(["x"], 2, window=sp.Intervals([(0, 5)])) == ["w0_S(x)", "w0_S(x>x)"]
    assert sp.feature_names(["x"], 1, window=sp.Rolling(5)) == ["S(x)"]


def test_large_integers_keep_their_increments_in_windows():
    small = (1000 * walks(400, 2)).astype(np.int64)
    options = {"window": sp.Rolling(100), "augment": ["time", "lead_lag"]}
    assert_close(
        sp.signature(small + 1_700_000_000_000_000_001, 3, **options),
        sp.signature(small, 3, **options),
        0,
    )


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: sp.Rolling(0), ValueError, "number of points must be at least 1"),
        (lambda: sp.Rolling(5, step=0), ValueError, "step must be at least 1"),
        (lambda: sp.Rolling(2.5), TypeError, "write duration=2.5"),
        (lambda: sp.Rolling(), TypeError, "either"),
        (lambda: sp.Rolling("1M"), ValueError, "months and years vary"),
        (lambda: sp.Rolling("0d"), ValueError, "must be positive"),
        (lambda: sp.Rolling(duration=-1), ValueError, "must be positive"),
        (lambda: sp.Rolling("30d"), ValueError, "needs date-time times"),
        (lambda: sp.Dyadic(0), ValueError, "levels must be at least 1"),
        (lambda: sp.Dyadic(60), ValueError, "1 to 24 levels"),
        (lambda: sp.Intervals([(3, 3)]), ValueError, r"\(3, 3\) has no points"),
        (lambda: sp.Intervals([(9, 12)]), ValueError, "no points in path 0, which has 9"),
        (lambda: sp.Intervals([0, 5]), TypeError, "pairs of whole numbers"),
        (lambda: 21, TypeError, r"sp.Rolling\(21\)"),
    ],
)
def test_bad_windows_get_an_error_that_names_the_cause(make, error, message):
    with pytest.raises(error, match=message):
        sp.signature(walks(9, 2), 2, window=make())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak resident size in kB")
def test_memory_beyond_the_output_does_not_follow_the_series():
    script = """
        import resource, numpy as np, sigpath as sp
        path = np.ones((3_000_000, 1))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        rows = sp.signature(path, 2, augment="time", window=sp.Rolling(500), threads=2)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before - rows.nbytes // 1024)
    """
    assert int(run_script(script)) < 15_000
