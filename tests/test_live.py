"""Live features, against the batch of everything so far."""

import datetime
import json
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpath as sp
from test_cutoffs import AUGMENTS, KEYS, assert_rows, event_options, labels, path_options, values
from test_table_windows import frames
from test_tables import KINDS, as_pandas, sample

FIXTURES = Path(__file__).with_name("fixtures")
splits = st.lists(st.tuples(st.integers(1, 30), st.booleans()), min_size=1, max_size=5)
gaps = st.sampled_from(["ffill", "drop", "zero", {"x": "ffill", "y": "drop"}])
extras = st.sampled_from([{}, {"scale": "zscore"}, {"augment": [*AUGMENTS[1], "observed(x)"]}])


def assert_live_is_batch(recipe, frame, splits):
    frame, live, start = frame.sort_values("at", kind="stable"), recipe.stream(), 0
    for size, restarts in [*splits, (len(frame), False)]:
        rows, start = frame[start : start + size], start + size
        result, batch = live.update(rows), recipe.apply(frame[:start])
        if recipe.window is None:
            expected = batch.set_index("id").loc[rows["id"].unique()].reset_index()
        else:
            expected = batch.loc[rows.index]
        assert result.columns.equals(expected.columns)
        assert result["id"].tolist() == expected["id"].tolist()
        assert_rows(values(result), values(expected))
        live = pickle.loads(pickle.dumps(live)) if restarts else live
    latest = batch.groupby("id").tail(1).set_index("id").loc[frame["id"].unique()]
    assert_rows(values(live.current()), values(latest))
    cutoffs = labels().assign(at=lambda table: table["at"].clip(lower=frame["at"].max()))
    assert_rows(values(live.current(cutoffs)), values(recipe.apply(frame, asof=cutoffs)))


@settings(max_examples=80, deadline=None)
@given(frames, path_options, gaps, extras, splits)
def test_live_paths_are_the_batch_for_any_updates_and_restarts(
    frame, options, missing, extra, splits
):
    # The earliest row is whole, so that no batch drops every row.
    is_first = frame.index == frame["at"].idxmin()
    frame = frame.assign(
        x=frame["x"].where(is_first | (frame["y"] > 2)),
        y=frame["y"].where(is_first | (frame["x"] < 1)),
    )
    recipe = sp.Recipe(channels=["x", "y"], missing=missing, **KEYS, **(options | extra))
    assert_live_is_batch(recipe.fit(frame), frame, splits)


@settings(max_examples=80, deadline=None)
@given(frames, event_options, st.booleans(), splits)
def test_live_events_are_the_batch_for_any_updates_and_restarts(frame, options, knows_all, splits):
    recipe = sp.EventRecipe(event="kind", **KEYS, **options)
    assert_live_is_batch(recipe.fit(frame if knows_all else frame[:3]), frame, splits)


@pytest.mark.parametrize("window", [None, sp.Rolling(3), sp.Fading(4)])
def test_rows_with_no_time_or_id_are_one_series_in_order(window):
    frame, options = sample(40), {"augment": "time", "window": window}
    for recipe in (
        sp.Recipe(2, channels="x", **options),
        sp.EventRecipe(2, event="kind", **options),
    ):
        live = recipe.fit(frame).stream()
        for start in range(0, 40, 7):
            live.update(frame[start : start + 7])
        assert_rows(values(live.current()), values(recipe.apply(frame))[-1:])


def timely(window=None):
    return sp.Recipe(2, channels=["x", "y"], window=window, **KEYS), sample(order="timely")


@pytest.mark.parametrize("kind", ["pandas", "polars", "pyarrow"])
def test_results_have_the_kind_of_the_updates_even_after_a_restart(kind, tmp_path):
    recipe, frame = timely()
    live, rows = recipe.stream(), KINDS[kind](frame)
    assert type(live.update(rows)) is type(rows)
    live.save(tmp_path / "state")
    live = sp.Live.load(tmp_path / "state")
    assert (live.recipe, len(live), type(live.current())) == (recipe, 7, type(rows))
    assert as_pandas(live.current())["id"].tolist() == frame["id"].unique().tolist()
    for time in ("2024-04-01", datetime.date(2024, 4, 1), np.datetime64("2024-04-01")):
        assert_rows(values(live.current(time)), values(recipe.apply(frame)))


@pytest.mark.parametrize("convert", [pd.Timestamp.to_pydatetime, pd.Timestamp.to_datetime64, str])
def test_a_dict_is_a_row(convert):
    recipe, frame = timely(sp.Rolling("5d"))
    live = recipe.stream()
    rows = [live.update(row | {"at": convert(row["at"])}) for row in frame.to_dict("records")]
    assert_rows(values(pd.DataFrame(rows)), values(recipe.apply(frame)))
    columns = recipe.stream().update(frame.to_dict("list"))
    assert_rows(values(pd.DataFrame(columns)), values(recipe.apply(frame)))


def test_a_dict_with_a_gap_or_for_a_long_result():
    live = sp.Recipe(1, channels=["x", "y"], missing="drop").stream()
    rows = [{"x": None, "y": 1}, {"x": np.float32(1), "y": True}, {"x": "3", "y": np.int8(5)}]
    assert [live.update(row) for row in rows][-1] == {"S(x)": 2, "S(y)": 4}
    live = sp.EventRecipe(2, event="e", vocabulary=["a", "b"], strict=True, long=True).stream()
    assert [live.update({"e": e}) for e in "ab"][-1] == {"S(a)": 1, "S(b)": 1, "S(a>b)": 1}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"at": pd.Timestamp("2024-01-02")}, r'earlier than.*id="g\d", at=2024-01-02'),
        ({"x": np.nan}, "the value is missing"),
        ({"x": 1e200}, "overflows"),
    ],
)
@pytest.mark.parametrize("window", [None, sp.Rolling(3)])
def test_an_error_changes_nothing(change, cause, window):
    recipe, frame = timely(window)
    live = recipe.stream()
    live.update(frame[:200])
    before, rows = pickle.dumps(live), frame[200:].copy()
    rows.loc[rows.index[-1], list(change)] = list(change.values())
    with pytest.raises(ValueError, match=cause):
        live.update(rows)
    assert pickle.dumps(live) == before
    expected = pickle.loads(before).update(frame[200:])
    pd.testing.assert_frame_equal(live.update(frame[200:]), expected, check_exact=True)


def test_what_cannot_be_live_or_be_read():
    recipe, frame = timely()
    for unready in (
        sp.Recipe(2, channels="all"),
        sp.Recipe(2, channels="x", scale="zscore"),
        sp.EventRecipe(2, event="kind"),
    ):
        with pytest.raises(ValueError, match="fit the recipe first"):
            unready.stream()
    with pytest.raises(ValueError, match="live features need windows"):
        timely(sp.Chunks(3))[0].stream()
    live = recipe.stream()
    assert live.current().shape == (0, 7)
    live.update(frame)
    with pytest.raises(ValueError, match="earlier than the last row of its group"):
        live.current("2024-01-05")
    with pytest.raises(ValueError, match="are plain numbers, but those so far were date-times"):
        live.update(frame.assign(at=10**18))


def test_forgetting():
    frame = sample(order="timely").assign(
        side=lambda table: table["y"] % 2, id=lambda t: t["id"] + "|"
    )
    live = sp.Recipe(1, channels="x", by=["id", "side"], time="at").stream()
    live.update(frame)
    assert [live.forget(ids) for ids in (("g0|", 0), [("g0|", 0), ("g1|", 1)], [])] == [1, 1, 0]
    assert live.forget(frame[frame["id"] == "g2|"]) == 2
    kept = set(live.current()[["id", "side"]].itertuples(index=False, name=None))
    assert len(kept) == len(live) == 10
    assert {("g0|", 1), ("g1|", 0)} <= kept
    assert live.update({"id": "g2|", "side": 0, "at": "2020-01-01", "x": 5.0})["S(x)"] == 0


def test_large_integers_keep_their_increments():
    live = sp.Recipe(1, channels="n").stream()
    assert [live.update({"n": 2**60 + step})["S(n)"] for step in (0, 1, 3)] == [0, 1, 3]


@pytest.mark.parametrize("window", [None, sp.Fading("3d")])
def test_a_group_does_not_grow_with_its_history(window):
    def size(recipe, rows):
        frame = sample(rows, 1, "timely")
        live = recipe.fit(frame).stream()
        for start in range(0, rows, 50):
            live.update(frame[start : start + 50])
        return len(pickle.dumps(live))

    options = {"window": window, "augment": "time", **KEYS}
    for recipe in (
        sp.Recipe(3, channels=["x", "y"], **options),
        sp.EventRecipe(3, event="kind", **options),
    ):
        assert size(recipe, 5000) < 1.1 * size(recipe, 100)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signal")
def test_a_kill_during_a_save_leaves_the_earlier_state(tmp_path):
    recipe, frame = timely()
    live, path = recipe.stream(), tmp_path / "state"
    live.update(frame)
    live.save(path)
    before = path.read_bytes()
    # The system kills a process whose file passes this size.
    script = f"""
import resource, signal, sigpath as sp
live = sp.Live.load({str(path)!r})
live.forget("g0")
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
live.save({str(path)!r})
"""
    assert subprocess.run([sys.executable, "-B", "-c", script]).returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before


@pytest.mark.parametrize("kind", ["features", "events", "patterns"])
def test_a_state_of_version_1_goes_on(kind):
    """Each had the first 12 of these rows."""
    frame, live = sample(20, 2, "timely"), sp.Live.load(FIXTURES / f"live-{kind}-v1.json")
    assert_rows(values(live.update(frame[12:])), values(live.recipe.apply(frame)[12:]))


@pytest.mark.parametrize("name", ["live-features-v1.json", "live-events-v1.json"])
def test_a_bad_state_is_refused(name, tmp_path):
    text = (FIXTURES / name).read_text()
    saved = json.loads(text)
    deeper = saved | {"recipe": saved["recipe"] | {"depth": 3, "words": None}}
    for bad, cause in [
        (text[:-30], "is truncated"),
        (json.dumps(saved | {"version": 2}), "newer format version 2"),
        (json.dumps(saved["recipe"]), "not the saved state"),
        (json.dumps(deeper), "does not fit its recipe"),
    ]:
        (tmp_path / "state").write_text(bad)
        with pytest.raises(ValueError, match=cause):
            sp.Live.load(tmp_path / "state")


@pytest.mark.parametrize("window", [None, sp.Rolling(3)])
def test_an_interrupt_while_the_result_is_built_changes_nothing(window, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    recipe, frame = timely(window)
    live = recipe.stream()
    live.update(frame[:3])
    before = pickle.dumps(live)
    monkeypatch.setattr("sigpath._frames.Pandas.build", interrupt)
    with pytest.raises(KeyboardInterrupt):
        live.update(frame[3:])
    with pytest.raises(TypeError, match="must be a pandas"):
        live.update(3)
    assert pickle.dumps(live) == before


def test_a_dict_keeps_its_ids_apart_and_its_gaps_missing():
    live, ids = sp.Recipe(1, channels="x", by="id").stream(), [1, 2**63 + 1, 2**63 + 2]
    assert live.update({"id": ids, "x": [0, 0, 0]})["id"].tolist() == ids
    assert live.current()["id"].tolist() == ids
    for gap in (None, np.nan, pd.NA):
        with pytest.raises(ValueError, match="the value is missing"):
            live.update({"id": ["a", gap], "x": [0, 0]})
    assert live.update({"tags": ["new"], "id": 1, "x": 2}) == {"id": 1, "S(x)": 2}
    assert live.update({"id": pd.Series([1]), "x": range(5, 6)})["S(x)"].tolist() == [5]


@pytest.mark.parametrize(
    "ids",
    [
        [datetime.date(9999, 1, 1)],
        [datetime.datetime(9999, 1, 1, 0, 0, 0, 7)],
        [datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)],
        [datetime.timedelta(hours=5)],
        [b"\xff\x00"],
        [True],
        [1, 2.5],
        ["7", "a"],
    ],
)
@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table])
def test_ids_come_back_as_they_were_given(ids, kind):
    live = sp.Recipe(1, channels="x", by="id", time="t").stream()
    for one in ids:
        live.update(kind({"id": [7 if one == "7" else one], "t": [0], "x": [1.0]}))
    for asof in (None, 1):
        result = pa.table(live.current(asof)).to_pydict()
        assert (result["id"], result["S(x)"]) == (ids, [0] * len(ids))


def test_a_first_update_does_not_settle_the_precision():
    live = sp.Recipe(1, channels="x", time="t").stream()
    live.update(pd.DataFrame({"t": [0], "x": [0]}, dtype="f4"))
    live.update(pd.DataFrame({"t": [0.7], "x": [0.1]}))
    assert [live.current(asof)["S(x)"].tolist() for asof in (None, 0.7)] == [[0.1], [0.1]]
    live = sp.Recipe(1, channels="n", missing="drop").stream()
    assert [live.update({"n": n})["S(n)"] for n in (None, 2**60, 2**60 + 1)][-1] == 1


def test_threads_take_turns():
    live = sp.Recipe(3, channels="x", by="id").stream()

    def feed(one):
        for step in range(200):
            live.update({"id": one, "x": step})
            assert len(live) > 0

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed, range(4)))
    assert live.current()["S(x)"].tolist() == [199] * 4
