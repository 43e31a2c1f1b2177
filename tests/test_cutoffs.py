"""Rows as of cut-offs, against each table cut there by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpath as sp
from test_table_windows import TYPES, frames, label, members
from test_tables import KINDS, as_pandas, sample

KEYS = {"by": "id", "time": "at"}
windows = st.none() | members | st.lists(members, min_size=2, max_size=3, unique_by=label)
AUGMENTS = [
    [],
    ["time"],
    [sp.Time("1d"), "lead_lag"],
    ["time", "invisibility_reset"],
    ["cumsum", "time"],
    ["cumsum", "invisibility_reset", sp.Time("2d")],
]
path_options = st.fixed_dictionaries(
    {
        "depth": st.integers(1, 3),
        "window": windows,
        "augment": st.sampled_from(AUGMENTS),
        "basis": st.sampled_from([None, None, "expanded"]),
        "strict": st.booleans(),
        "words": st.sampled_from([None, None, "independent", [(1,), (0,)]]),
    }
)
event_options = st.fixed_dictionaries(
    {
        "depth": st.integers(1, 3),
        "window": windows,
        "augment": st.sampled_from([[], ["time"], [sp.Time("1d")]]),
        "strict": st.booleans(),
        "weight": st.sampled_from([None, "x"]),
    }
)


def labels(count=25, seed=1):
    """Cut-offs before, at, between and after the rows of a sample, and some of no group."""
    rng = np.random.default_rng(seed)
    hours = rng.integers(-4, 140, count) * np.timedelta64(12, "h")
    columns = {
        "id": [f"g{group}" for group in rng.integers(0, 6, count)],
        "at": np.datetime64("2024-01-01T00:00:00") + hours,
    }
    return pd.DataFrame(columns, index=rng.permutation(count) + 100)


def values(result):
    return as_pandas(result).drop(columns=["id", "at"], errors="ignore").to_numpy(float)


def assert_rows(actual, expected):
    scale = np.nan_to_num(np.abs(expected)).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-11 * scale)


def in_window(history, window, cutoff):
    """The rows of a window, and whether it is full."""
    if not isinstance(window, sp.Rolling):
        return history, True
    if window.size:
        return history.tail(window.size), len(history) >= window.size
    rows = history[history["at"] > cutoff - pd.Timedelta(window.duration.replace("d", "D"))]
    return rows, len(rows) < len(history) or not window.full


def by_hand(frame, cutoffs, window, row_of, width, without_history):
    """For each cut-off, an array call on its window and one more point, which stands still."""
    rows = []
    for group, cutoff in zip(cutoffs["id"], cutoffs["at"], strict=True):
        history = frame[(frame["id"] == group) & (frame["at"] <= cutoff)]
        history, parts = history.sort_values("at", kind="stable"), []
        for member in window if isinstance(window, list) else [window]:
            seen, is_full = in_window(history, member, cutoff)
            fading = member if isinstance(member, sp.Fading) else sp.Expanding()
            if len(seen) and is_full:
                parts.append(row_of(seen, np.append(seen["at"], np.datetime64(cutoff)), fading))
            else:
                filler = without_history if is_full or not len(history) else np.nan
                parts.append(np.full(width(fading), filler))
        rows.append(np.concatenate(parts))
    return np.array(rows)


def waits_by_points(options):
    """Whether time has a unit under a half-life in points, which a further point would age."""
    window = options["window"]
    fades = any(isinstance(one, sp.Fading) and one.size for one in np.ravel([window]))
    return fades and any(isinstance(step, sp.Time) for step in options["augment"])


@settings(max_examples=60, deadline=None)
@given(frames, path_options.filter(lambda options: not waits_by_points(options)))
def test_a_path_as_of_a_cutoff_is_the_table_cut_there(frame, options):
    result = sp.features(frame, channels=["x", "y"], asof=labels(), **KEYS, **options)
    window, depth, basis = (options.pop(name) for name in ("window", "depth", "basis"))

    def row_of(rows, times, fading):
        points = rows[["x", "y"]].to_numpy()
        still = points[-1] * ("cumsum" not in options["augment"])
        count = len(rows) + (not getattr(fading, "size", None))
        call = {"window": fading, "times": times[:count], **options}
        points = np.vstack([points, still])[:count]
        if basis:
            return sp.logsignature(points, depth, basis=basis, **call)[-1]
        return sp.signature(points, depth, **call)[-1]

    def width(fading):
        return len(row_of(frame[:1], frame["at"].to_numpy()[[0, 0]], fading))

    if options["words"] == "independent":
        # They differ by window, so the test has all words and picks those that the result names.
        options["words"] = None
        every = sp.features(
            frame, depth, channels=["x", "y"], window=window, basis=basis, **KEYS, **options
        )
        names = [name for name in every.columns if name not in ("id", "at")]
        expected = pd.DataFrame(
            by_hand(frame, labels(), window, row_of, width, np.nan), None, names
        )
        assert_rows(values(result), expected[result.columns[2:]].to_numpy())
    else:
        assert_rows(values(result), by_hand(frame, labels(), window, row_of, width, np.nan))


@settings(max_examples=60, deadline=None)
@given(frames, event_options.filter(lambda options: not waits_by_points(options)))
def test_events_as_of_a_cutoff_are_the_log_cut_there(frame, options):
    result = sp.event_features(
        frame, event="kind", vocabulary=TYPES, asof=labels(), **KEYS, **options
    )
    window, depth, weight = (options.pop(name) for name in ("window", "depth", "weight"))

    def row_of(rows, times, fading):
        count = len(rows) + (not getattr(fading, "size", None))
        codes = np.array([*map(TYPES.index, rows["kind"]), 0])[:count]
        weights = np.append(rows[weight] if weight else np.ones(len(rows)), 0)[:count]
        call = {"n_types": 3, "weights": weights, "times": times[:count], "window": fading}
        return sp.event_signature(codes, depth, **call, **options)[-1]

    def width(_):
        return sp.signature_length(3 + len(options["augment"]), depth)

    assert_rows(values(result), by_hand(frame, labels(), window, row_of, width, 0.0))


@settings(max_examples=25, deadline=None)
@given(frames, windows, st.sampled_from(["ffill", "drop", "zero"]), st.integers(0, 60))
def test_later_rows_change_nothing(frame, window, missing, day):
    cutoff = pd.Timestamp("2024-01-01") + pd.Timedelta(days=day)
    cutoffs = labels().assign(at=lambda table: table["at"].clip(upper=cutoff))
    frame = frame.assign(x=frame["x"].where((frame["y"] > 2) | (frame.index == 0)))
    later = frame[frame["at"] > cutoff]
    changed = pd.concat([frame.drop(later.index), later.assign(x=1e3, kind="new"), later])
    shared = {"asof": cutoffs, "window": window, "augment": "time", "ties": "kept", **KEYS}
    for call in (
        lambda rows: sp.features(rows, 2, channels=["x", "y"], missing=missing, **shared),
        lambda rows: sp.event_features(rows, 2, event="kind", **shared),
    ):
        pd.testing.assert_frame_equal(call(changed), call(frame), rtol=1e-12, atol=1e-12)


def test_fitting_keeps_no_type_from_after_the_cutoffs():
    log = pd.DataFrame({"id": [1, 1, 1, 2], "at": [1, 2, 3, 1], "kind": list("bdac")})
    recipe = sp.EventRecipe(2, event="kind", augment="time", **KEYS)
    assert recipe.fit(log, asof=log[:2]) == recipe.fit(log[:2])


def test_time_runs_on_and_nothing_else_moves():
    table = pd.DataFrame({"at": [0, 2, 9], "x": [1.0, 4.0, 100.0]})
    cutoffs = pd.DataFrame({"at": [6.0]})

    def row(**options):
        result = sp.features(table, 2, channels="x", time="at", asof=cutoffs, **options)
        return result.iloc[0]

    timed = row(augment=["count", sp.Time(1.0)])
    assert timed[["S(t)", "S(n)", "S(x)", "S(x>t)", "S(t>x)"]].tolist() == [6, 1, 3, 15, 3]
    assert row(window=sp.Fading(duration=2))["S(x)"] == 3 / 4
    by_points = row(augment=[sp.Time(1.0)], window=sp.Fading(1))
    assert by_points[["S(t)", "S(x)"]].tolist() == [6, 3]
    assert row(window=sp.Rolling(duration=4)).iloc[1:].isna().all()


def test_a_term_without_data_is_the_same_at_every_cutoff():
    augment = ["time", "invisibility_reset"]
    rows = sp.features(sample(), 3, channels="x", augment=augment, asof=labels(200), **KEYS)
    rows = rows[rows["S(t)"] > 0]
    assert len(rows) > 100
    assert rows[["S(t)", "S(t>visible)", "S(t>t>visible)"]].nunique().tolist() == [1, 1, 1]


@pytest.mark.parametrize("kind", KINDS)
def test_the_result_has_the_kind_order_and_index_of_the_cutoffs(kind):
    cutoffs = labels().assign(churned=True)
    expected = sp.features(sample(), 2, channels="x", asof=cutoffs, **KEYS)
    pd.testing.assert_frame_equal(expected[["id", "at"]], labels())
    result = sp.features(
        pl.from_pandas(sample()), 2, channels="x", asof=KINDS[kind](cutoffs), **KEYS
    )
    assert type(result) is type(KINDS[kind](cutoffs))
    np.testing.assert_array_equal(values(result), values(expected))


def test_long_groups_share_their_work_among_many_cutoffs():
    table = pd.DataFrame({"at": np.arange(60_000), "x": np.sin(np.arange(60_000) / 7)})
    cutoffs = table[["at"]].sample(9000, replace=True, random_state=0)
    for window in (sp.Rolling(500), sp.Expanding(), sp.Fading(duration=40)):
        options = {"channels": "x", "time": "at", "augment": "time", "window": window}
        every = sp.features(table, 4, **options)
        assert_rows(
            values(sp.features(table, 4, asof=cutoffs, **options)), values(every.loc[cutoffs.index])
        )


def test_a_long_result_has_the_words_at_each_cutoff():
    options = {"event": "kind", "vocabulary": TYPES, "asof": labels(), **KEYS}
    wide = sp.event_features(sample(), 2, **options).drop(columns=["id", "at"]).stack()
    long = sp.event_features(sample(), 2, long=True, **options)
    assert long.set_index("word", append=True)["value"].to_dict() == wide[wide != 0].to_dict()


def test_ids_and_times_match_however_they_are_stored():
    table = pd.DataFrame({"id": [7, 7, 7], "at": [0, 86_400, 86_401], "x": [0.0, 1.0, 5.0]})
    table["at"] += 1_704_067_200
    options = {"channels": "x", "time_format": "epoch-s", **KEYS}
    for ids in ([7], [7.0], ["7"]):
        for times in (["2024-01-02"], [pd.Timestamp("2024-01-02 00:00:00.999")], [1_704_153_600.5]):
            cutoffs = pd.DataFrame({"id": ids, "at": times})
            assert sp.features(table, 1, asof=cutoffs, **options)["S(x)"].tolist() == [1]
    single = pd.DataFrame({"at": np.float32([0, 0.1]), "x": [0.0, 1.0]})
    row = sp.features(single, 1, channels="x", time="at", asof=pd.DataFrame({"at": [0.1]}))
    assert row["S(x)"].tolist() == [1]


def test_no_rows_and_no_cutoffs():
    options = {"channels": "x", "augment": sp.Time("1d"), **KEYS}
    assert sp.features(sample(), 2, asof=labels()[:0], **options).shape == (0, 8)
    assert np.isnan(values(sp.features(sample()[:0], 2, asof=labels(), **options))).all()


@pytest.mark.parametrize(
    ("cutoffs", "options", "cause"),
    [
        (labels().drop(columns="at"), {}, 'in asof: there is no column "at"'),
        (labels().assign(at=3), {}, "are plain numbers, but the times of the rows are date-times"),
        (labels().assign(at=pd.Timestamp(0, tz="UTC")), {}, "with a time zone, but"),
        (labels().assign(at=pd.NaT), {}, "in asof: row 0.*every row needs a time"),
        (labels().assign(id=labels()["at"]), {}, "date-times in one table and not in the other"),
        (labels(), {"time": None}, "the table needs a time column"),
        (labels(), {"window": sp.Dyadic(2)}, "cut-offs need windows that"),
        (labels(), {"window": sp.Rolling(4, step=2)}, "with a step of 1"),
    ],
)
def test_bad_cutoffs(cutoffs, options, cause):
    with pytest.raises(ValueError, match=cause):
        sp.features(sample(), 2, channels="x", asof=cutoffs, **(KEYS | options))


@pytest.mark.parametrize(
    ("times", "cutoffs"),
    [
        (np.float32([0, 0.1, 2**24]), [0.1 - 1e-12, 0.1, 2**24 - 0.25]),
        ([0, 2**60 + 1, 2**61 + 1], [2.0**60, 2.0**60 + 256, 2.0**61]),
    ],
)
def test_rounding_lets_no_later_row_in(times, cutoffs):
    frame, asof = pd.DataFrame({"t": times, "x": [0, 1, 5]}), pd.DataFrame({"t": cutoffs})
    assert sp.features(frame, 1, channels="x", time="t", asof=asof)["S(x)"].tolist() == [0, 1, 1]


def test_a_later_row_does_not_round_large_integers():
    frame, asof = (
        pd.DataFrame({"t": [0, 1, 2], "n": [2**60, 2**60 + 1, 0]}),
        pd.DataFrame({"t": [1]}),
    )
    assert sp.features(frame, 1, channels="n", time="t", asof=asof)["S(n)"].tolist() == [1]
