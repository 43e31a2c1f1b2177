import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import reference
import sigpath as sp
from helpers import assert_close, walks

MISSING = st.sampled_from(["raise", "drop", "ffill"])


def test_a_worked_example():
    rows = sp.signature([[0, 0], [3, 1], [1, 4]], 2, window=sp.Fading(1))
    assert rows[-1].tolist() == [-1 / 2, 7 / 2, 1 / 8, 15 / 8, -29 / 8, 49 / 8]


@pytest.mark.parametrize("half_life", [1, 21, 500])
def test_level_one_of_running_totals_is_an_exponentially_weighted_sum(half_life):
    values = pd.DataFrame(walks(3000, 2))
    rows = sp.signature(values, 1, augment="cumsum", window=sp.Fading(half_life))
    assert_close(rows, values.ewm(halflife=half_life).sum())


@settings(max_examples=400)
@given(
    reference.fading_step_lists,
    reference.fading_windows,
    st.lists(st.sampled_from([1, 2, 3, 9, 40, 150, 700]), min_size=1, max_size=2),
    st.integers(1, 2),
    MISSING,
    st.sampled_from([(None, False), (None, True), ("lyndon", False), ("expanded", True)]),
    st.sampled_from(["f8", "f8", "f4"]),
    st.booleans(),
    st.booleans(),
)
def test_each_row_is_the_signature_of_the_faded_steps(
    steps, window, lengths, channels, missing, kind, dtype, timed, chosen
):
    each = [reference.series(points, points, channels, missing != "raise") for points in lengths]
    paths = [values.astype(dtype) for values, _ in each]
    times = [times if timed else np.arange(len(times)) for _, times in each]
    (basis, strict), letters = kind, len(sp.feature_names(channels, 1, augment=steps))
    depth = 3 if letters < 7 else 2
    words = sp.lyndon_words(letters, depth)[::-5] if chosen else None
    options = {"augment": steps, "window": window, "missing": missing, "strict": strict}
    options |= {"words": words, "times": times if timed else None}
    function, options = (
        (sp.logsignature, options | {"basis": basis}) if basis else (sp.signature, options)
    )
    for rows, values, clock in zip(function(paths, depth, **options), paths, times, strict=True):
        assert (len(rows), rows.dtype) == (len(values), dtype)
        for last in range(len(rows) - 1, -1, -1 - len(rows) // 12):
            path = reference.faded_path(values.astype(float), clock, last, window, steps, missing)
            reference.assert_features(rows[last], path, depth, basis, strict=strict, words=words)


@pytest.mark.parametrize("window", [sp.Fading(3), sp.Fading(duration=2000.0)], ids=repr)
@pytest.mark.parametrize("missing", ["raise", "drop", "ffill"])
@pytest.mark.parametrize(
    "steps", [[], ["time", "lead_lag(0)", "invisibility_reset"], ["cumsum", "cumsum(1)"]], ids=repr
)
def test_a_series_that_takes_many_slabs(window, missing, steps):
    values, times = reference.series(0, 30_000, 2)
    values = np.log(values)
    if missing != "raise":
        values[np.random.default_rng(0).random(values.shape) < 0.2] = np.nan
        values[:5000, 1] = np.nan
    options = {"augment": steps, "window": window, "times": times, "missing": missing}
    rows = sp.signature(values, 3, **options)
    assert np.array_equal(rows, sp.signature(values, 3, threads=1, **options))
    for last in (4999, 5001, 16_384, 29_999):
        path = reference.faded_path(values, times, last, window, steps, missing)
        reference.assert_features(rows[last], path, 3)


@pytest.mark.parametrize(
    ("shape", "depth"),
    [
        ((3, 2, 11, 2), 4),
        ((37, 300, 3), 4),
        ((2, 50, 9), 4),
        ((900, 2), 9),
        ((3, 200, 1), 8),
        ((400, 70), 2),
    ],
)
@pytest.mark.parametrize("strict", [False, True])
def test_each_path_of_a_batch_fades_by_its_own_times(shape, depth, strict):
    paths, window = walks(*shape), sp.Fading(duration=4.0)
    times = np.random.default_rng(0).exponential(size=shape[:-1]).cumsum(axis=-1)
    rows = sp.signature(paths, depth, window=window, times=times, strict=strict)
    for index in np.ndindex(shape[:-2]):
        path = reference.faded_path(paths[index], times[index], shape[-2] - 1, window, [], "raise")
        reference.assert_features(rows[index][-1], path, depth, strict=strict)


@given(
    reference.fading_step_lists,
    reference.fading_windows | reference.window_lists,
    st.integers(1, 599),
    MISSING,
)
def test_later_values_change_no_bit(steps, window, end, missing):
    values, times = reference.series(1, 600, 2, gaps=missing != "raise")
    changed = np.vstack([values[:end], values[end:] * 1e3])
    before, after = (
        sp.signature(x, 2, augment=steps, window=window, times=times, missing=missing)
        for x in (values, changed)
    )
    np.testing.assert_array_equal(before[: end - 600], after[: end - 600])


def test_dates_fade_as_numbers_do_and_time_counts_in_half_lives():
    values, times = reference.series(0, 200, 2)
    dates = np.datetime64("2024-01-01T00:00:00.000000001") + (times * 24).astype("m8[h]")
    rows = sp.signature(values, 2, augment="time", window=sp.Fading("21d"), times=dates)
    options = {"augment": sp.Time(21.0), "window": sp.Fading(duration=21), "times": times}
    assert_close(rows, sp.signature(values, 2, **options))


def test_a_time_with_a_unit_reads_the_times_under_a_half_life_in_points():
    options = {"augment": sp.Time(2.0), "window": sp.Fading(1), "times": [0, 8, 10]}
    assert sp.signature([0, 0, 0], 1, **options)[:, 0].tolist() == [0, 4, 3]
    stream = sp.Stream(1, 1, augment=sp.Time(2.0), window=sp.Fading(1))
    stream.push([0, 0, 0], [0, 8, 10])
    assert stream.signature()[0] == 3


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("gap", [300, 1050, 5000, 1e12])
def test_a_long_gap_leaves_only_what_came_after_it(gap, dtype):
    values, window = walks(4000, 2).astype(dtype), sp.Fading(duration=1.0)
    times = np.arange(4000) / 8 + gap * (np.arange(4000) // 500)
    rows = sp.signature(values, 4, window=window, times=times)
    for last in (499, 500, 501, 1999, 2000, 3999):
        path = reference.faded_path(values.astype(float), times, last, window, [], "raise")
        reference.assert_features(rows[last], path, 4)
    assert np.isfinite(sp.signature_vjp(values, 4, rows, window=window, times=times)).all()


@pytest.mark.parametrize("missing", ["ffill", "drop"])
def test_a_path_at_rest_fades_level_by_level_to_zero(missing):
    values = np.vstack([walks(20, 2), np.full((3000, 2), np.nan)])
    rows = sp.signature(values, 3, window=sp.Fading(1), missing=missing)[19:]
    levels = np.array([len(word) for word in sp.words(2, 3)])
    expected = rows[0] * 0.5 ** (np.arange(len(rows))[:, None] * levels)
    np.testing.assert_allclose(rows, expected, rtol=1e-12, atol=np.finfo(float).tiny)
    assert not rows[1100:].any()


@pytest.mark.slow
@pytest.mark.parametrize("half_life", [21, 100_000])
def test_ten_million_points_lose_no_digits(half_life):
    values, window = 1000 * walks(10_000_000, 2), sp.Fading(half_life)
    stream = sp.Stream(2, 2, window=window)
    for piece in np.split(values, 100):
        stream.push(piece)
    recent = values[-60 * half_life :]
    path = reference.faded_path(recent, None, len(recent) - 1, window, [], "raise")
    reference.assert_features(sp.signature(values, 2, window=window)[-1], path, 2)
    reference.assert_features(stream.signature(), path, 2)


@pytest.mark.parametrize(
    "options", [{"constant": True}, {"strict": True}, {"words": [(3, 1, 0), (2,)]}]
)
def test_a_stream_keeps_one_signature_and_a_few_points(options):
    values, times = reference.series(0, 5000, 2)
    values[:900, 1] = np.nan
    options = {**options, "window": sp.Fading(duration=3000.0), "missing": "ffill"}
    options["augment"] = ["time", "cumsum(1)", "lead_lag"]
    stream = sp.Stream(2, 3, **options)
    for point, time in zip(values, times, strict=True):
        stream.push(point, time)
    assert len(json.loads(stream.to_bytes())["positions"]) <= 20
    assert_close(stream.signature(), sp.signature(values, 3, times=times, **options)[-1])


@pytest.mark.parametrize("window", [sp.Fading(5), [sp.Rolling(2), sp.Fading(5)]], ids=repr)
@pytest.mark.parametrize(
    ("steps", "message"),
    [(["basepoint"], "use invisibility_reset"), (["time", sp.Time(2.0)], "use count")],
)
def test_steps_that_make_no_sense_as_they_fade_are_refused(window, steps, message):
    with pytest.raises(ValueError, match=message):
        sp.signature(walks(9, 2), 2, augment=steps, window=window)
    with pytest.raises(ValueError, match=message):
        sp.Stream(2, 2, augment=steps, window=window)
