"""Fading windows, chunks, lists and independent words in tables, against the array calls."""

import dataclasses

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpath as sp
from helpers import assert_close
from test_tables import KINDS, as_pandas, assert_result, sample

TYPES = ["NA", "a", "b"]
lengths = st.integers(1, 9) | st.sampled_from(["1d", "36h", "7d"])
members = (
    st.builds(sp.Rolling, lengths, full=st.booleans())
    | st.builds(sp.Fading, lengths)
    | st.just(sp.Expanding())
)
stepping = st.builds(sp.Rolling, lengths, st.integers(2, 3), full=st.booleans())
windows = (
    members
    | stepping
    | st.builds(sp.Chunks, lengths)
    | st.lists(members, min_size=1, max_size=3, unique_by=lambda window: label(window))
    | st.tuples(stepping, st.builds(sp.Fading, lengths), st.just(sp.Rolling(12))).map(list)
)
frames = st.builds(
    sample, st.integers(1, 90), st.integers(1, 5), st.sampled_from(["shuffled", "grouped"])
)


def label(window):
    return sp.feature_names(1, 1, window=[window])[0]


def ends(window, times, is_events):
    """The last point of each row that a table has for one window."""
    count = len(times)
    if isinstance(window, sp.Chunks) and window.size:
        return sorted({*range(window.size - is_events, count, window.size), count - 1})
    if isinstance(window, sp.Chunks):
        period = pd.Timedelta(window.duration.replace("d", "D"))
        periods = np.maximum(-((times[0] - times) // period), 1)
        return [*(1 + np.flatnonzero(np.diff(periods[1:]))), count - 1]
    if isinstance(window, sp.Rolling) and window.size and window.step > 1:
        first = window.size - 1
        return list(range(first % window.step if window.full else first, count, window.step))
    return list(range(0, count, getattr(window, "step", 1)))


def by_hand(frame, window, rows_of, is_events=False):
    """Each result row's key row and its features, from an array call per group and window."""
    groups = []
    for _, group in frame.groupby("id"):
        group, parts = group.sort_values("at", kind="stable"), []
        for member in window if isinstance(window, list) else [window]:
            keys = group.index[ends(member, pd.DatetimeIndex(group["at"]), is_events)]
            rows = rows_of(group, member)
            missed = np.full((len(keys) - len(rows), rows.shape[1]), np.nan)
            parts.append(pd.DataFrame(np.vstack([missed, rows]), keys))
        groups.append(pd.concat(parts, axis=1, join="inner", ignore_index=True))
    expected = pd.concat(groups).sort_index()
    return expected.index.to_numpy(), expected.to_numpy()


def feature_columns(result):
    return [name for name in as_pandas(result).columns if "S(" in name]


@settings(max_examples=200)
@given(
    frames,
    windows,
    st.sampled_from(list(KINDS)),
    st.sampled_from([[], ["time"], ["cumsum(y)", "lead_lag(x)"], ["time", "invisibility_reset"]]),
    st.sampled_from(["raise", "drop", "ffill"]),
    st.sampled_from([None, "independent"]),
)
def test_rows_equal_an_array_call_per_group(frame, window, kind, augment, missing, words):
    if missing != "raise":
        frame.loc[(frame["y"] < 3) & (frame.index > 0), "x"] = np.nan
    options = {"augment": augment, "missing": missing, "words": words}
    recipe = sp.Recipe(2, channels=["x", "y"], by="id", time="at", window=window, **options)
    assert sp.Recipe.from_json(recipe.to_json()) == recipe
    result = recipe.apply(KINDS[kind](frame))

    def rows_of(group, window):
        return sp.signature(group[["x", "y"]], 2, times=group["at"], window=window, **options)

    assert_result(result, frame, feature_columns(result), *by_hand(frame, window, rows_of))


@settings(max_examples=200)
@given(
    frames, windows, st.sampled_from(list(KINDS)), st.sampled_from([[], ["time"]]), st.booleans()
)
def test_event_rows_equal_an_array_call_per_group(frame, window, kind, augment, is_independent):
    options = {"augment": augment, "words": "independent" if is_independent else None}
    keys = {"event": "kind", "by": "id", "time": "at", "weight": "x"}
    recipe = sp.EventRecipe(2, vocabulary=TYPES, window=window, **keys, **options)
    result = recipe.apply(KINDS[kind](frame))

    def rows_of(group, window):
        codes, weights = [TYPES.index(name) for name in group["kind"]], group["x"]
        return sp.event_signature(
            codes, 2, n_types=3, weights=weights, times=group["at"], window=window, **options
        )

    names, (rows, expected) = feature_columns(result), by_hand(frame, window, rows_of, True)
    assert_result(result, frame, names, rows, expected)
    wide = as_pandas(result)[names].fillna(0).to_numpy()
    long = as_pandas(dataclasses.replace(recipe, long=True).apply(KINDS[kind](frame)))
    places, columns = np.nonzero(wide)
    assert long["at"].tolist() == frame.loc[rows[places], "at"].tolist()
    assert long["word"].tolist() == [names[column] for column in columns]
    assert long["value"].tolist() == wide[places, columns].tolist()


def test_only_a_window_that_is_not_full_is_null():
    window = [sp.Fading(1), sp.Rolling(3), sp.Rolling(duration=1.5, full=True), sp.Rolling(2)]
    expected = {
        "f1_S(x)": [0, 2, 0, 3],
        "r3_S(x)": [None, None, 1, 2],
        "r1.5_S(x)": [None, None, -1, 3],
        "r2_S(x)": [None, 2, -1, 3],
    }
    columns, recipe = {"x": [1, 3, 2, 5]}, sp.Recipe(1, channels="x", window=window)
    assert recipe.apply(pl.DataFrame(columns)).to_dict(as_series=False) == expected
    assert recipe.apply(pa.table(columns)).to_pydict() == expected


def test_chunks_keep_the_index_of_their_last_rows():
    log = pd.DataFrame({"x": [1, 3, 2, 5, 9], "kind": "a"}, list("vwxyz"))
    paths = sp.features(log, 1, channels="x", window=sp.Chunks(3))
    assert paths["S(x)"].to_dict() == {"y": 4, "z": 4}
    events = sp.event_features(log, 1, event="kind", by=None, window=sp.Chunks(3))
    assert events["S(a)"].to_dict() == {"x": 3, "z": 2}


def test_a_time_column_makes_more_words_independent():
    options = {"channels": ["x", "y"], "augment": ["time", "lead_lag"], "words": "independent"}
    for time, count in [(None, 59), ("at", 63)]:
        recipe = sp.Recipe(3, time=time, **options)
        assert recipe.apply(sample()).shape == (1, count)
        assert "timed" not in recipe.fit(sample()).to_json()


@pytest.mark.parametrize(
    "window", [None, sp.Rolling(3), sp.Fading("3d"), [sp.Rolling(3), sp.Fading("3d")]], ids=repr
)
@pytest.mark.parametrize("words", [None, "independent"])
def test_fitting_keeps_the_common_words_in_every_window(window, words):
    log = sample(60, 20)
    plain = sp.EventRecipe(2, event="kind", by="id", time="at", augment="time", min_count=6)
    common = plain.apply(log).columns[1:]
    recipe = dataclasses.replace(plain, window=window, words=words)
    every = dataclasses.replace(recipe, vocabulary=TYPES, min_count=1)
    wanted = {name.split("_")[-1] for name in feature_columns(every.apply(log))}
    prefixes = ["r3_", "f3d_"] if isinstance(window, list) else [""]
    names = [prefix + name for prefix in prefixes for name in common if name in wanted]
    assert 3 < len(common) < 20
    # Time runs from 0 to 1 in every window that does not fade.
    assert (names[0] == "S(NA)") == (words is not None and "Fading" not in repr(window))
    expected = dataclasses.replace(every, words=None).apply(log)[names]
    for same in (recipe, sp.EventRecipe.from_json(recipe.fit(log).to_json())):
        result = same.apply(log)
        assert feature_columns(result) == names
        pd.testing.assert_frame_equal(result[names], expected, rtol=1e-12)


@pytest.mark.parametrize(
    "window",
    [[sp.Rolling(50), sp.Rolling(duration=40.5, full=True)], [sp.Rolling(50), sp.Fading(9)]],
    ids=repr,
)
def test_a_long_series_with_a_list_equals_each_window_alone(window):
    rng = np.random.default_rng(2)
    table = pl.DataFrame(rng.standard_normal((200_000, 2)), ["x", "y"])
    table = table.with_columns(t=rng.random(len(table)).cumsum(), kind=rng.integers(0, 3, 200_000))
    for recipe in [
        sp.Recipe(3, channels=["x", "y"], time="t"),
        sp.EventRecipe(2, event="kind", time="t"),
    ]:
        results = [dataclasses.replace(recipe, window=w).apply(table) for w in [window, *window]]
        together, *apart = [result.drop("t").fill_null(-1).to_numpy() for result in results]
        assert_close(together, np.hstack(apart))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": sp.Fading("1d")}, "name their column with time"),
        ({"window": [sp.Rolling(2), sp.Rolling("1d", full=True)], "time": "x"}, "time_format"),
        ({"window": sp.Chunks("1d"), "time": "x"}, "time_format"),
        ({"window": sp.Chunks(duration=2), "time": "at"}, "needs a unit"),
        ({"window": [sp.Chunks(2)]}, "a list takes only"),
        ({"words": "independent", "vocabulary": TYPES, "min_count": 2}, "no minimum count"),
    ],
)
def test_errors_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        sp.event_features(sample(), 2, event="kind", by="id", **options)
