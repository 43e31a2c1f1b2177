import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
import sigpath as sp
from helpers import assert_close, walks

USUAL = ["time", "lead_lag", "basepoint"]


@settings(max_examples=300)
@given(
    reference.step_lists,
    reference.sliding_windows,
    st.lists(st.sampled_from([1, 1, 1, 2, 7, 70]), min_size=1, max_size=25),
    st.sampled_from(["raise", "drop", "ffill"]),
    st.booleans(),
)
def test_a_stream_equals_the_batch_call_and_restores_exactly(steps, window, sizes, missing, timed):
    values, times = reference.series(len(sizes), sum(sizes), 2, gaps=missing != "raise")
    times = times if timed else np.arange(len(values))
    cuts = reference.slices(sp.Expanding() if getattr(window, "size", None) else window, times)
    stream = sp.Stream(2, 2, augment=steps, window=window, missing=missing)
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        restored = sp.Stream.from_bytes(stream.to_bytes())
        for each in (stream, restored):
            each.push(values[end - size : end], times[end - size : end] if timed else None)
        if size != 2:
            cut = (
                slice(max(0, end - window.size), end)
                if getattr(window, "size", None)
                else cuts[end - 1]
            )
            path = reference.window_path(values, times, cut, steps, missing)
            reference.assert_features(stream.signature(), path, 2)
            reference.assert_features(stream.logsignature(), path, 2, "lyndon")
            assert np.array_equal(restored.signature(), stream.signature())


@settings(max_examples=300)
@given(
    reference.fading_step_lists,
    st.one_of(
        reference.fading_windows, reference.chunks, reference.full_windows, reference.window_lists
    ),
    st.lists(st.sampled_from([1, 1, 1, 2, 7, 70]), min_size=1, max_size=12),
    st.sampled_from(["raise", "drop", "ffill"]),
    st.booleans(),
)
def test_a_stream_reads_the_latest_row_of_any_window(steps, window, sizes, missing, timed):
    values, times = reference.series(len(sizes), sum(sizes), 2, gaps=missing != "raise")
    times = times if timed else np.arange(len(values))
    members = window if isinstance(window, list) else [window]
    stream = sp.Stream(2, 2, augment=steps, window=window, missing=missing)
    for end, size in zip(np.cumsum(sizes), sizes, strict=True):
        restored = sp.Stream.from_bytes(stream.to_bytes())
        for each in (stream, restored):
            each.push(values[end - size : end], times[end - size : end] if timed else None)
        if size == 2:
            continue
        reads = (np.split(row, len(members)) for row in (stream.signature(), stream.logsignature()))
        for member, row, logarithm in zip(members, *reads, strict=True):
            cuts = reference.slices(member, times[:end]) or [slice(0, end)]
            path = reference.row_path(values, times, cuts[-1], member, steps, missing)
            reference.assert_features(row, path, 2)
            reference.assert_features(logarithm, path, 2, "lyndon")
        np.testing.assert_array_equal(restored.signature(), stream.signature())


@pytest.mark.parametrize("window", [None, sp.Rolling(300)])
@pytest.mark.parametrize(
    "options", [{"constant": True}, {"strict": True}, {"words": [(3, 1, 0), (2,)]}]
)
def test_a_long_stream_stays_small_and_accurate(window, options):
    path = walks(30_000, 2)
    path[:9000, 1] = np.nan
    options = {**options, "augment": ["time", "cumsum(1)", "lead_lag"], "missing": "ffill"}
    stream = sp.Stream(2, 3, window=window, **options)
    for piece in np.split(path, 300):
        stream.push(piece)
    assert len(stream) == (300 if window else 30_000)
    assert len(json.loads(stream.to_bytes())["positions"]) <= 4200
    assert_close(stream.signature(), sp.signature(path[-len(stream) :], 3, **options))


def test_an_outlier_is_forgotten_once_it_leaves():
    path = walks(600, 2)
    path[100] = 1e6
    stream = sp.Stream(2, 4, window=sp.Rolling(50))
    for end, point in enumerate(path, start=1):
        stream.push(point)
        reference.assert_features(stream.signature(), path[max(0, end - 50) : end], 4)


def test_points_are_copied_from_a_reused_buffer():
    path, buffer, stream = (
        walks(20, 2),
        np.empty(2),
        sp.Stream(["a", "b"], 3, augment="lead_lag(b)"),
    )
    for point in path:
        buffer[:] = point
        stream.push(buffer)
    assert_close(stream.signature(), sp.signature(path, 3, augment="lead_lag(1)"))


def test_every_way_to_write_a_point_and_a_time():
    stream = sp.Stream(2, 2, augment=sp.Time("1h"), window=sp.Rolling("1d"))
    stream.push([0, 0], np.datetime64("2024-01-01"))
    stream.push((1, 0.5), pd.Timestamp("2024-01-01 02:00+01:00"))
    stream.push(
        np.float32([[2, 2], [3, 1]]), np.array(["2024-01-01T02:00", "2024-01-01T05:00"], "M8[m]")
    )
    stream.push(np.empty((0, 2)))
    stream.push(pd.Series([4, 4]), pd.Timestamp("2024-01-01 06:00").to_pydatetime())
    assert_close(
        stream.signature(),
        sp.signature([[0, 0, 0], [1, 1, 0.5], [2, 2, 2], [5, 3, 1], [6, 4, 4]], 2),
    )


def test_large_integers_keep_their_increments():
    stream = sp.Stream(1, 1)
    stream.push(1_700_000_000_000_000_001)
    stream.push(np.uint64(1_700_000_000_000_000_101))
    assert stream.signature().tolist() == [100]


def test_an_empty_stream_has_zero_terms():
    stream = sp.Stream(1, 2, augment=USUAL, constant=True)
    assert (len(stream), stream.signature().tolist()) == (0, [1] + [0] * 12)


@pytest.mark.parametrize(
    ("points", "times", "message"),
    [
        ([1, 2, 3], 9, "has 2 channels, but these points have 3"),
        ([[1, 2], [1, np.nan]], [8, 9], "point 1, channel 1 is missing"),
        ([1, -2], 9, "not positive"),
        ([1, 2], 4, "time goes backwards"),
        ([1, 2], None, "numeric times so far, but these points have no times"),
        ([1, 2], np.datetime64("2024-01-01"), "date-times"),
        ([1, 2], [8, 9], "2 times for the 1 points"),
        (np.ones((1, 1, 2)), 9, r"not \(1, 1, 2\)"),
    ],
)
def test_a_bad_push_changes_nothing(points, times, message):
    stream = sp.Stream(2, 2, augment=["log", "time"])
    stream.push([[1, 1], [2, 3]], [1, 5])
    before = stream.to_bytes()
    with pytest.raises(ValueError, match=message):
        stream.push(points, times)
    assert stream.to_bytes() == before


def test_an_overflow_is_reported_and_passes_with_its_window():
    stream = sp.Stream(2, 3, window=sp.Rolling(2))
    stream.push([[0, 0], [1e200, 0]])
    with pytest.raises(ValueError, match="overflows"):
        copy.deepcopy(stream).signature()
    stream.push([[0, 0], [1, 0]])
    assert stream.signature()[0] == 1


@pytest.mark.parametrize("window", [sp.Dyadic(2), sp.Rolling(5, step=2)])
def test_only_windows_that_end_at_each_point_are_taken(window):
    with pytest.raises(ValueError, match="rolling with a step of 1"):
        sp.Stream(2, 2, window=window)


def test_copies_go_their_own_way():
    stream = sp.Stream(1, 1)
    stream.push([1, 2])
    for other in (copy.copy(stream), pickle.loads(pickle.dumps(stream))):
        other.push(10)
        assert (other.signature()[0], stream.signature()[0]) == (9, 1)


SAVED = (Path(__file__).parent / "fixtures/stream-v1.json").read_bytes()


def test_a_stream_saved_in_format_1_goes_on():
    # It was saved after the first four of these points, and a read.
    values = [[1, np.nan], [2, 5], [4, 3], [3, 3], [5, 8]]
    days = np.datetime64("2024-01-01") + np.array([0, 1, 2, 4, 5], "m8[D]")
    steps = ["log(0)", sp.Time("1d"), sp.Basepoint([1, 2]), "lead_lag(1)"]
    stream = sp.Stream.from_bytes(SAVED)
    stream.push(values[-1], days[-1])
    assert_close(stream.signature(), sp.signature(values[2:], 2, augment=steps, times=days[2:]))


def test_a_stream_saved_in_format_2_goes_on():
    # It too was saved after the first four points, and a read.
    values = [[1, np.nan], [2, 5], [4, 3], [3, 3], [5, 8]]
    days = np.datetime64("2024-01-01") + np.array([0, 1, 2, 4, 5], "m8[D]")
    options = {"augment": ["log(0)", "time", "lead_lag(1)"], "words": "independent"}
    options |= {"window": [sp.Rolling("3d", full=True), sp.Fading("2d")], "missing": "ffill"}
    stream = sp.Stream.from_bytes((Path(__file__).parent / "fixtures/stream-v2.json").read_bytes())
    stream.push(values[-1], days[-1])
    assert_close(stream.signature(), sp.signature(values, 2, times=days, **options)[-1])


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (SAVED[:200], "truncated"),
        (b"", "truncated"),
        (b"\x80\x04 a pickle", "not a stream's"),
        (SAVED.replace(b'"version":1', b'"version":3'), "newer"),
        (SAVED.replace(b'"channels":2', b'"channels":2,"start":0'), "damaged"),
        (SAVED.replace(b'"positions":[', b'"positions":[0,'), "damaged"),
        (SAVED.replace(b'"channels":2', b'"channels":1000000'), "damaged"),
    ],
)
def test_bad_state_gets_an_error_that_says_so(state, message):
    with pytest.raises(ValueError, match=message):
        sp.Stream.from_bytes(state)


@pytest.mark.parametrize("window", [sp.Rolling(100), sp.Expanding()])
@pytest.mark.parametrize(
    "times", [np.arange(300) * 86_400 * 10**9, np.arange(300) * 1e-100, 1.3 ** np.arange(300)]
)
def test_powers_of_time_stay_in_range(window, times):
    options = {"augment": "time", "window": window, "words": [(0,) * 30]}
    stream = sp.Stream(1, 30, **options)
    for time in times:
        stream.push(0, time)
        last = stream.signature()
    rows = sp.signature(np.zeros(300), 30, times=times, **options)[1:, 0]
    np.testing.assert_allclose([*rows, *last], np.prod(1 / np.arange(1, 31)), rtol=1e-12)


@pytest.mark.parametrize("first", [17 * 10**17 + 1, 2**63 + 1])
def test_large_integers_stay_exact_across_a_gap(first):
    stream = sp.Stream(1, 2, missing="ffill")
    for value in (np.nan, first, np.nan, first + 100, np.nan):
        stream.push(value)
    assert stream.signature().tolist() == [100, 5000]


def test_a_float_time_cannot_step_behind_an_integer_one():
    stream = sp.Stream(1, 2, augment="time")
    stream.push([1, 2], [17 * 10**17, 17 * 10**17 + 100])
    with pytest.raises(ValueError, match="backwards"):
        stream.push(3, 17e17)


def test_one_channel_is_its_chord_however_far_it_strays():
    stream = sp.Stream(1, 8)
    stream.push([0, 1e3, 0.1])
    np.testing.assert_allclose(stream.signature()[-1], 0.1**8 / 40_320, rtol=1e-14)
