import datetime
import functools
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
        sp.Chunks(37),
        sp.Chunks(duration=500.0),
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


@given(
    reference.step_lists,
    st.one_of(
        reference.full_windows,
        st.builds(sp.Rolling, st.integers(1, 60), step=st.integers(2, 9), full=st.just(True)),
    ),
    st.integers(1, 150),
    st.sampled_from(["raise", "drop", "ffill"]),
    st.sampled_from([None, "lyndon"]),
)
def test_a_row_is_nan_until_its_window_is_full(steps, window, points, missing, basis):
    values, times = reference.series(points, points, 2, gaps=missing != "raise")
    function = sp.logsignature if basis else sp.signature
    rows = function(values, 2, augment=steps, window=window, times=times, missing=missing)
    for row, cut in zip(rows, reference.slices(window, times), strict=True):
        path = reference.row_path(values, times, cut, window, steps, missing)
        reference.assert_features(row, path, 2, basis)


def test_a_window_of_time_is_full_once_that_time_has_passed():
    days = np.datetime64("2024-01-01") + np.array([0, 0, 1, 2, 3], "m8[D]")
    options = {"window": sp.Rolling("2d", full=True), "times": days, "constant": True}
    expected = [[np.nan] * 2] * 3 + [[1, 4], [1, 8]]
    for dtype in ("f8", "f4", "i8"):
        np.testing.assert_equal(
            sp.signature(2 ** np.arange(5, dtype=dtype), 1, **options), expected
        )
    assert np.isnan(sp.levy_area(walks(5, 2), window=sp.Rolling(9, full=True))).all()


@given(st.integers(1, 300), reference.chunks)
def test_chunks_multiply_to_the_whole_path(points, window):
    values, times = reference.series(points, points, 2)
    rows = sp.signature(values, 3, window=window, times=times)
    whole = functools.reduce(lambda first, second: sp.combine(first, second, 2, 3), rows)
    reference.assert_features(whole, values, 3)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_a_time_within_rounding_of_a_periods_end_is_in_it(dtype):
    times = (np.arange(301) * 0.1).astype(dtype)
    steps = sp.signature(np.arange(301), 1, window=sp.Chunks(duration=0.3), times=times)
    assert steps[:, 0].tolist() == [3] * 100


def test_paths_with_different_numbers_of_chunks_give_a_list():
    paths, hours = walks(2, 5, 2), np.array([[0, 1, 24, 25, 48], [0, 30, 31, 90, 500]], "m8[h]")
    options = {"window": sp.Chunks("1d"), "times": np.datetime64("2024-01-01T09") + hours}
    rows = sp.signature(paths, 2, **options)
    assert [len(part) for part in rows] == [2, 3]
    assert_close(rows[1][0], sp.signature(paths[1, :3], 2))
    gradient = sp.signature_vjp(paths, 2, rows, **options)
    options["times"] = options["times"][1]
    assert_close(gradient[1], sp.signature_vjp(paths[1], 2, rows[1], **options))
    assert sp.signature(paths, 2, **options).shape == (2, 3, 6)
    assert sp.signature([[1.0, 2.0]], 1, window=sp.Chunks(8)).tolist() == [[0, 0]]


@settings(max_examples=200)
@given(
    reference.fading_step_lists,
    reference.window_lists | reference.stepped_lists,
    st.lists(st.sampled_from([1, 3, 40, 150, 700]), min_size=1, max_size=3),
    st.sampled_from(["raise", "drop", "ffill"]),
    st.sampled_from([{}, {"constant": True}, {"words": "independent"}, {"basis": "lyndon"}]),
    st.sampled_from(["f8", "f4"]),
)
def test_a_list_of_windows_puts_their_columns_side_by_side(
    steps, windows, lengths, missing, terms, dtype
):
    each = [reference.series(points, points, 2, gaps=missing != "raise") for points in lengths]
    paths, times = [values.astype(dtype) for values, _ in each], [times for _, times in each]
    function = sp.logsignature if "basis" in terms else sp.signature
    options = {"augment": steps, "missing": missing, "times": times, **terms}
    alone = [function(paths, 2, window=window, **options) for window in windows]
    together = function(paths, 2, window=windows, **options)
    for clock, rows, *parts in zip(times, together, *alone, strict=True):
        ends = [[cut.stop for cut in reference.slices(window, clock)] for window in windows]
        shared = functools.reduce(np.intersect1d, ends)
        expected = np.hstack(
            [part[np.isin(stops, shared)] for part, stops in zip(parts, ends, strict=True)]
        )
        assert rows.dtype == dtype
        assert np.array_equal(np.isnan(rows), np.isnan(expected))
        assert_close(np.nan_to_num(rows), np.nan_to_num(expected), 2e-5 if dtype == "f4" else 1e-12)
    assert sp.feature_names(2, 2, window=windows, **options) == [
        f"{reference.label(window)}_{name}"
        for window in windows
        for name in sp.feature_names(2, 2, window=window, **options)
    ]


@pytest.mark.parametrize(
    "windows",
    [
        [sp.Rolling(5, step=2), sp.Rolling(11, step=3), sp.Fading(7)],
        [sp.Rolling(duration=30.0, step=4), sp.Rolling(301, step=6, full=True), sp.Expanding()],
        [sp.Rolling(21), sp.Rolling(700), sp.Fading(duration=90.0)],
    ],
)
def test_a_list_has_rows_where_all_of_its_windows_end(windows):
    values, times = reference.series(0, 20_000, 2)
    values, steps = np.log(values), ["time", "lead_lag(0)"]
    options = {"augment": steps, "window": windows, "times": times}
    rows = sp.signature(values, 3, **options)
    np.testing.assert_array_equal(rows, sp.signature(values, 3, threads=1, **options))
    cuts = [{cut.stop: cut for cut in reference.slices(window, times)} for window in windows]
    ends = sorted(set.intersection(*map(set, cuts)))
    for row, end in list(zip(rows, ends, strict=True))[:: len(ends) // 25]:
        for part, window, cut in zip(np.split(row, 3), windows, cuts, strict=True):
            path = reference.row_path(values, times, cut[end], window, steps, "raise")
            reference.assert_features(part, path, 3)


def test_a_list_names_each_windows_columns():
    windows = [sp.Rolling(5), sp.Rolling("30d"), sp.Rolling(duration=2.5), sp.Expanding()]
    windows += [sp.Fading(63), sp.Fading(datetime.timedelta(days=21))]
    assert sp.feature_names(["x"], 1, window=windows) == [
        f"{prefix}_S(x)" for prefix in ("r5", "r30d", "r2.5", "e", "f63", "f21d")
    ]


def test_areas_take_one_window():
    with pytest.raises(ValueError, match="one window, not a list"):
        sp.levy_area(walks(9, 2), window=[sp.Rolling(3), sp.Fading(2)])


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
        (lambda: sp.Fading(0), ValueError, "at least 1"),
        (lambda: sp.Fading(2.5), TypeError, "write duration=2.5"),
        (lambda: sp.Fading(3, duration=3), TypeError, "give Fading either"),
        (lambda: sp.Fading(duration=np.nan), ValueError, "must be positive"),
        (lambda: sp.Fading("21d"), ValueError, "needs date-time times"),
        (lambda: sp.Chunks(-1), ValueError, "at least 1"),
        (lambda: sp.Chunks(duration=0), ValueError, "must be positive"),
        (lambda: sp.Chunks("1d"), ValueError, "needs date-time times"),
        (lambda: [], ValueError, "list of windows is empty"),
        (lambda: [5, 21], TypeError, r"sp.Rolling\("),
        (lambda: [sp.Rolling(3), sp.Chunks(3)], ValueError, "only rolling, expanding and fading"),
        (lambda: [sp.Dyadic(2)], ValueError, "only rolling, expanding and fading"),
        (lambda: [sp.Rolling(3), sp.Rolling(3, full=True)], ValueError, "r3 is in the list twice"),
        (lambda: [sp.Rolling(3, 2), sp.Rolling(4, 2)], ValueError, "never end at the same point"),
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
