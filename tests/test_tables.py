import dataclasses
import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import sigpath as sp
from helpers import assert_close, run_script

FIXTURES = Path(__file__).parent / "fixtures"
KINDS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "batch": lambda frame: pa.RecordBatch.from_pandas(frame, preserve_index=False),
}
WINDOWS = [
    None,
    sp.Dyadic(2),
    sp.Rolling(4),
    sp.Rolling(4, step=3),
    sp.Rolling("3d"),
    sp.Expanding(),
]


def sample(rows=300, groups=7, order="shuffled"):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": [f"g{group}" for group in rng.integers(0, groups, rows)],
            "at": np.datetime64("2024-01-01") + rng.integers(0, 60, rows).astype("m8[D]"),
            "x": rng.standard_normal(rows),
            "y": rng.integers(0, 9, rows),
            "kind": rng.choice(["b", "a", "NA"], rows),
        }
    )
    keys = {"shuffled": [], "timely": ["at"], "grouped": ["id", "at"]}[order]
    return frame.sort_values(keys, kind="stable").reset_index(drop=True)


def as_pandas(table):
    return table if isinstance(table, pd.DataFrame) else table.to_pandas()


def by_hand(frame, window, rows_of):
    """Each result row's key row in the frame, and its features, from an array call per group."""
    keys, values = [], []
    for _, group in frame.groupby("id", sort=False):
        first, group = group.index[0], group.sort_values("at", kind="stable")
        rows = rows_of(group)
        if window is None or isinstance(window, sp.Dyadic):
            keys, values = [*keys, first], [*values, rows.ravel()]
        elif getattr(window, "step", 1) > 1:
            keys += list(group.index[window.size - 1 :: window.step])
            values += list(rows)
        else:
            keys += list(group.index)
            values += [np.full(rows.shape[1], np.nan)] * (len(group) - len(rows)) + list(rows)
    return np.sort(keys), np.array(values)[np.argsort(keys)]


def assert_result(result, frame, names, keys, expected):
    result = as_pandas(result).reset_index(drop=True)
    key_names = [name for name in result.columns if name not in names]
    assert list(result.columns) == key_names + names
    assert result[key_names].to_numpy().tolist() == frame.loc[keys, key_names].to_numpy().tolist()
    np.testing.assert_array_equal(result[names].isna(), np.isnan(expected))
    assert_close(result[names].fillna(0).to_numpy(), np.nan_to_num(expected))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", ["shuffled", "timely", "grouped"])
@pytest.mark.parametrize("window", WINDOWS, ids=repr)
def test_features_equal_an_array_call_per_group(kind, order, window):
    frame, options = sample(order=order), {"augment": ["time", "lead_lag(y)"], "window": window}
    table = KINDS[kind](frame)
    result = sp.features(table, 2, channels=["x", "y"], by="id", time="at", **options)
    assert type(result) is type(table)
    expected = by_hand(
        frame,
        window,
        lambda group: sp.signature(group[["x", "y"]], 2, times=group["at"], **options),
    )
    assert_result(result, frame, sp.feature_names(["x", "y"], 2, **options), *expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", ["shuffled", "grouped"])
@pytest.mark.parametrize("window", WINDOWS, ids=repr)
def test_event_features_equal_an_array_call_per_group(kind, order, window):
    frame, types = sample(order=order), ["NA", "a", "b"]
    options = {"augment": "time", "window": window}
    arguments = {"event": "kind", "by": "id", "time": "at", "weight": "x", **options}
    result = sp.event_features(KINDS[kind](frame), 2, vocabulary=types, **arguments)

    def rows_of(group):
        codes = [types.index(name) for name in group["kind"]]
        return sp.event_signature(
            codes, 2, n_types=3, weights=group["x"], times=group["at"], **options
        )

    names, (keys, expected) = sp.feature_names(types, 2, **options), by_hand(frame, window, rows_of)
    assert_result(result, frame, names, keys, expected)
    long = as_pandas(sp.event_features(KINDS[kind](frame), 2, long=True, **arguments))
    rows, columns = np.nonzero(np.nan_to_num(expected))
    assert long["id"].tolist() == frame.loc[keys[rows], "id"].tolist()
    assert long["word"].tolist() == [names[column] for column in columns]
    assert_close(long["value"].to_numpy(), expected[rows, columns])


@pytest.mark.parametrize(
    "window", [sp.Rolling(50), sp.Rolling(9, step=7), sp.Rolling(duration=40.5)], ids=repr
)
@pytest.mark.parametrize("missing", ["drop", "ffill"])
def test_a_long_series_in_pieces_equals_the_whole(window, missing):
    rng = np.random.default_rng(2)
    values, times = rng.standard_normal((400_000, 2)), rng.random(400_000).cumsum()
    values[rng.random(values.shape) < 0.3] = np.nan
    options = {"window": window, "missing": missing, "augment": "time"}
    table = pl.DataFrame({"t": times, "x": values[:, 0], "y": values[:, 1]})
    result = sp.features(table, 3, channels="all", time="t", **options).drop_nulls()
    expected = sp.signature(values, 3, times=times, **options)
    assert result["t"][-1] > times[-8]
    assert_close(result.drop("t").to_numpy(), expected)


def test_threads_and_chunks_change_no_bit():
    frame = sample(60_000, 900)
    options = {"channels": ["x", "y"], "by": "id", "time": "at"}
    whole = sp.features(frame, 4, threads=1, **options)
    chunked = pa.Table.from_batches(pa.table(frame).to_batches(max_chunksize=777))
    pd.testing.assert_frame_equal(
        sp.features(chunked, 4, **options).to_pandas(), whole, check_exact=True
    )


def test_a_pandas_index_is_kept_and_can_be_the_time():
    frame = sample(20, 2).set_index("at")
    result = sp.features(frame, 1, channels="x", by="id", time="at", window=sp.Rolling("2d"))
    assert result.index.equals(frame.index)
    assert list(result.columns) == ["id", "S(x)"]


def test_rows_before_a_full_window_are_null():
    options = {"channels": "x", "window": sp.Rolling(2)}
    assert sp.features(pl.DataFrame({"x": [1, 4]}), 1, **options)["S(x)"].to_list() == [None, 3]
    assert sp.features(pa.table({"x": [1, 4]}), 1, **options)["S(x)"].to_pylist() == [None, 3]


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series(["007", "7", "007"], dtype=object),
        pd.Series(["NA", "", "NA"], dtype="string"),
        pd.Series(["b", "a", "b"], dtype="category"),
        pd.Series([2**63 + 1, 2**63, 2**63 + 1], dtype="uint64"),
        pd.Series([5, 2, 5], dtype="Int8"),
        pd.Series([0.5, 1.0, 0.5]),
        pd.Series([True, False, True]),
        pd.to_datetime(pd.Series(["2024-01-02", "2024-01-01", "2024-01-02"])).dt.tz_localize("CET"),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_ids_keep_their_values_and_type(ids):
    frame = pd.DataFrame({"id": ids, "part": 1, "x": [1, 2, 4]})
    result = sp.features(frame, 1, channels="x", by=["part", "id"])
    pd.testing.assert_series_equal(result["id"], frame["id"][:2])
    assert result["S(x)"].tolist() == [3, 0]
    assert sp.features(pl.from_pandas(frame), 1, channels="x", by="id")["S(x)"].to_list() == [3, 0]


@pytest.mark.parametrize(
    "times",
    [
        pd.to_datetime(["2024-03-13", "2024-03-10"]).as_unit("us"),
        pd.to_datetime(["2024-03-13", "2024-03-10"]).as_unit("s").tz_localize("UTC"),
        pd.to_datetime(["2024-03-13", "2024-03-10"]).as_unit("us").tz_localize("UTC"),
        pd.DatetimeIndex(np.array(["9000-03-13", "9000-03-10"], "M8[s]")).tz_localize("UTC"),
        np.array(["9000-03-13", "9000-03-10"], "M8[s]"),
        pd.to_timedelta([4, 1], unit="D"),
        pd.PeriodIndex(["2024-03-13", "2024-03-10"], freq="D"),
        [datetime.date(2024, 3, 13), datetime.date(2024, 3, 10)],
        ["2024-03-13T02:00:00+02:00", "2024-03-10 00:00Z"],
        ["3/13/2024", "3/10/2024"],
        ["13/3/2024 1:00 PM", "10/3/2024 13:00"],
        [20240302, 20240228],
        ["4.3.2024", "1.3.2024"],
        ["13 May 2024", "10 May 2024"],
        ["1500-03-13", "1500-03-10"],
    ],
)
def test_times_of_any_kind(times):
    frame = pd.DataFrame({"at": times, "x": [5.0, 1.0]})
    result = sp.features(frame, 1, channels="x", time="at", augment=sp.Time("1d"))
    assert result.to_numpy().tolist() == [[3, 4]]


def test_zoned_times_beside_an_array_keep_their_unit():
    times = pd.DatetimeIndex(np.array(["2262-04-10", "2262-04-13"], "M8[s]")).tz_localize("UTC")
    assert sp.signature([1, 5], 1, times=times, augment=sp.Time("1d")).tolist() == [3, 4]


@pytest.mark.parametrize(
    "dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns", "Europe/Paris"), pl.Duration("us")]
)
def test_polars_times_of_any_kind(dtype):
    days = pl.Series([4, 1]).cast(pl.Date).cast(pl.Datetime("us"))
    times = (days - days[1] if dtype == pl.Duration else days).cast(dtype)
    table = pl.DataFrame({"at": times, "x": [5, 1]})
    assert sp.features(table, 1, channels="x", time="at", augment=sp.Time("1d")).rows() == [(3, 4)]


def test_a_polars_column_of_nulls_is_missing_values():
    table = pl.DataFrame({"x": [1, 4], "none": [None, None], "lists": [[None], [None]]})
    assert sp.features(table, 1, channels=["x", "none"], missing="ffill").rows() == [(3, 0)]
    with pytest.raises(ValueError, match='row 0, column "none": the value is missing'):
        sp.features(table, 1, channels="x", by="none")
    with pytest.raises(TypeError, match="'lists' holds List"):
        sp.features(table, 1, channels="x", by="lists")


ENCODINGS = {"runs": pc.run_end_encode, "dictionary": pc.dictionary_encode}


def encoded_table(encode, ids):
    """Two groups of three rows, sliced so that the first run of each column is cut."""
    big = 17 * 10**17
    columns = {
        "id": [ids[0]] * 4 + [ids[1]] * 3,
        "at": np.array([3, 3, 1, 2, 1, 1, 5], "M8[D]"),
        "x": [big + 9, big + 9, big + 1, big + 1, big, big + 7, big + 7],
    }
    return pa.table({name: encode(pa.array(cells)) for name, cells in columns.items()}).slice(1)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("ids", [("b", "a"), (7, 2), (b"\xff", b"\0")], ids=repr)
def test_encoded_columns_are_read_as_their_values(encoding, ids):
    table = encoded_table(ENCODINGS[encoding], ids)
    result = sp.features(table, 1, channels="x", by="id", time="at", augment=sp.Time("1d"))
    assert result.to_pydict() == {"id": list(ids), "S(t)": [2, 4], "S(x)": [8, 7]}
    counts = sp.event_features(table, 1, event="id", by=None)
    assert [column.to_pylist() for column in counts.columns] == [[3], [3]]
    gap = pa.table({"id": ENCODINGS[encoding](pa.array([ids[0], None])), "x": [1, 2]})
    with pytest.raises(ValueError, match='row 1, column "id": the value is missing'):
        sp.features(gap, 1, channels="x", by="id")


@pytest.mark.skipif(not hasattr(pa, "binary_view"), reason="this pyarrow has no views")
@pytest.mark.parametrize("view", ["string_view", "binary_view"])
def test_ids_in_views_keep_their_values_and_type(view):
    ids = pa.array(["b", "longer than a view holds", "b"], getattr(pa, view)())
    table = pa.table({"id": ids, "x": [1, 2, 4]})
    expected = pa.table({"id": ids[:2], "S(x)": [3.0, 0.0]})
    assert sp.features(table, 1, channels="x", by="id") == expected
    result = sp.features(table.to_pandas(types_mapper=pd.ArrowDtype), 1, channels="x", by="id")
    assert result["id"].array.__arrow_array__() == expected["id"]


def test_a_table_with_no_arrow_stream_names_the_version_needed(monkeypatch):
    monkeypatch.delattr(pl.DataFrame, "__arrow_c_stream__")
    with pytest.raises(TypeError, match=r"needs polars 1\.3 or later"):
        sp.features(pl.DataFrame({"x": [1, 4]}), 1, channels="x")


def test_large_integers_keep_their_increments():
    big = 1_700_000_000_000_000_001
    frame = pd.DataFrame({"id": [1, 2, 1, 2], "n": [big, -big, big + 100, 7 - big], "x": 0.5})
    assert sp.features(frame, 1, channels=["n", "x"], by="id")["S(n)"].tolist() == [100, 7]
    timed = sp.features(
        frame, 1, channels="x", by="id", time="n", time_format="epoch-ns", augment=sp.Time("1ns")
    )
    assert timed["S(t)"].tolist() == [100, 7]


def test_whole_decimals_and_binary_ids():
    big = pa.array([17 * 10**17 + 101, 17 * 10**17 + 1], pa.decimal128(20, 0))
    table = pa.table({"id": pa.array([b"\xff" * 16] * 2, pa.binary(16)), "n": big, "at": big})
    result = sp.features(table, 1, channels="n", by="id", time="at", augment=sp.Time(1.0))
    assert result.to_pylist() == [{"id": b"\xff" * 16, "S(t)": 100, "S(n)": 100}]


@pytest.mark.parametrize(
    ("times", "pattern", "days"),
    [
        (["2024-10", "2024-02"], "%Y-%W", 56),
        (["2024-W10", "2024-W02"], "%G-W%V", 56),
        (["045", "003"], "%j", 42),
        (["3.1.24 01:00+01:00", "1.1.24 00:00+00:00"], "%d.%m.%y %H:%M%z", 2),
    ],
)
def test_a_time_format_uses_every_field(times, pattern, days):
    frame = pd.DataFrame({"at": times, "x": [5.0, 1.0]})
    result = sp.features(
        frame, 1, channels="x", time="at", time_format=pattern, augment=sp.Time("1d")
    )
    assert result.to_numpy().tolist() == [[days, 4]]


@pytest.mark.parametrize(
    ("fitted", "given"), [([1, 2], [1.0, 1.0]), ([False, True], ["False"] * 2)]
)
def test_a_fitted_label_matches_its_other_spellings(fitted, given):
    recipe = sp.EventRecipe(1, event="kind").fit(pd.DataFrame({"kind": fitted}))
    assert recipe.apply(pd.DataFrame({"kind": given})).to_numpy().tolist() == [[2, 0]]


def test_a_saved_index_is_no_channel():
    table = pa.table(pd.DataFrame({"x": [1, 4, 2]}, index=[7, 0, 3]))
    assert sp.features(table, 1, channels="all").column_names == ["S(x)"]


def test_float32_stays_float32():
    frame = pd.DataFrame({"x": np.float32([0, 1e20]), "y": [0.0, 1.0]})
    assert set(sp.features(frame, 1, channels="x").dtypes) == {np.dtype("f4")}
    assert set(sp.features(frame, 2, channels="all").dtypes) == {np.dtype("f8")}
    with pytest.raises(ValueError, match="overflows float32"):
        sp.features(frame, 2, channels="x")


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_table_has_the_columns_and_no_rows(kind):
    table = KINDS[kind](sample().iloc[:0])
    assert as_pandas(sp.features(table, 2, channels="x", by="id", time="at")).shape == (0, 3)
    assert as_pandas(sp.event_features(table, 2, event="kind", by="id")).shape == (0, 1)
    assert as_pandas(sp.event_features(table, 2, event="kind", by="id", long=True)).shape == (0, 3)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"channels": None}, 'candidates are "x"'),
        ({}, {"channels": "xx"}, 'no column "xx"; the nearest names are "x"'),
        ({"Ab": 1, "aB": 2}, {"channels": "ab"}, 'any of the columns "Ab", "aB"'),
        ({}, {"channels": ["x", "X"]}, "given twice"),
        ({"x": [1, None]}, {}, 'row 1, column "x": the value is missing'),
        ({"x": [1, np.inf]}, {"missing": "drop"}, 'row 1, column "x": the value is infinite'),
        ({"x": [1, "oops"]}, {}, 'row 1, column "x": "oops" is not a number'),
        ({"x": ["1,500", "2"]}, {}, "set decimal to"),
        ({"x": [1, 0], "at": [2, 1]}, {"augment": "log"}, 'row 1, column "x": .* not positive'),
        ({"id": ["a", None]}, {}, 'row 1, column "id": the value is missing'),
        ({"id": [1, np.nan]}, {}, 'row 1, column "id": the value is missing'),
        ({"id": [7, "7"]}, {}, "read alike"),
        ({"at": pd.to_datetime(["2024", None])}, {}, 'row 1, column "at": the value is missing'),
        ({"at": ["1/2/2024", "1/3/2024"]}, {}, "day or the month first.*time_format"),
        ({"at": ["1/2/24", "1/3/24"]}, {}, "known form; set time_format"),
        ({"at": ["2024-01-01T00:00Z", "2024-01-02T00:00"]}, {}, "no offset"),
        ({"at": ["2024-01-01T00:00[Europe/Paris]"] * 2}, {}, "known form"),
        ({}, {"window": sp.Rolling("1d")}, "epoch-s"),
        ({}, {"window": sp.Intervals([(2, 4)])}, "misses the 2 rows of the group at row 0"),
        ({"S(x)": 1}, {"by": "S(x)"}, "rename"),
        ({"label": [0, 1]}, {"channels": "all", "exclude": "lable"}, 'nearest names are "label"'),
    ],
)
def test_errors_name_the_cause(columns, options, message):
    frame = pd.DataFrame({"id": "a", "at": [1, 2], "x": [1.0, 2.0]} | columns)
    with pytest.raises((ValueError, TypeError), match=message):
        sp.features(frame, 2, **{"channels": "x", "by": "id", "time": "at"} | options)


def test_min_count_keeps_words_of_enough_groups():
    log = pd.DataFrame({"user": [1, 1, 1, 2, 2], "page": [10, 9, 9, 10, 9]})
    result = sp.event_features(log, 2, event="page", by="user", strict=True, min_count=2)
    assert result.to_dict("list") == {
        "user": [1, 2],
        "S(9)": [2, 1],
        "S(10)": [1, 1],
        "S(10>9)": [2, 1],
    }


def test_a_fitted_recipe_gives_new_data_the_same_columns(tmp_path):
    train = pd.DataFrame({"user": [1, 1], "page": ["a", "b"], "x": 1.0})
    test = pd.DataFrame({"user": 2, "page": ["b", "new", "a"], "x": 1.0, "label": 0})
    sp.EventRecipe(2, event="page", by="user", strict=True).fit(train).save(tmp_path / "r.json")
    result = sp.EventRecipe.load(tmp_path / "r.json").apply(test)
    assert result.to_dict("list") == {"user": [2], "S(a)": [1], "S(b)": [1], "S(a>b)": [0]}
    assert sp.Recipe(1, channels="all", exclude="page", by="user").fit(train).apply(test).shape == (
        1,
        2,
    )


RECIPES = {
    "recipe-features-v1.json": sp.Recipe(
        2,
        channels=["x", "y"],
        by="id",
        time="at",
        augment=[
            sp.Time("1d12h"),
            "count",
            sp.Basepoint([1.5], channels="x"),
            "cumsum(1)",
            sp.LeadLag([0]),
        ],
        window=sp.Rolling("10d", step=2),
        basis="hall",
        missing="ffill",
    ),
    "recipe-events-v1.json": sp.EventRecipe(
        2,
        event="kind",
        by="id",
        weight="y",
        augment=sp.Time(2.5),
        window=sp.Intervals([(0, 9), (-4, None)]),
        strict=True,
        vocabulary=["a", "NA"],
        words=[(1,), (2, 0)],
    ),
    "recipe-features-v2.json": sp.Recipe(
        2,
        channels=["x", "y"],
        by="id",
        time="at",
        missing="drop",
        decimal=",",
        na=[3, "?"],
        ties="kept",
        dialect={"delimiter": ";", "encoding": "cp1252", "skip_rows": 2, "per_file": True},
    ),
    "recipe-events-v2.json": sp.EventRecipe(
        2, event="kind", by="id", time=["at", "clock"], decimal=".", ties="reversed"
    ),
    "recipe-features-windows-v2.json": sp.Recipe(
        2,
        channels=["x", "y"],
        by="id",
        time="at",
        augment="time",
        window=[
            sp.Rolling(5, full=True),
            sp.Rolling("30d", full=True),
            sp.Fading(63),
            sp.Fading("1d12h"),
            sp.Expanding(),
        ],
        words="independent",
    ),
    "recipe-events-chunks-v2.json": sp.EventRecipe(
        2, event="kind", by="id", time="x", window=sp.Chunks(duration=0.5), words="independent"
    ),
}


@pytest.mark.parametrize(("name", "recipe"), RECIPES.items(), ids=RECIPES)
def test_recipes_of_every_format_version_open_whole(name, recipe):
    loaded = type(recipe).load(FIXTURES / name)
    assert loaded == recipe == pickle.loads(pickle.dumps(loaded))
    table = sample().assign(clock="09:30")
    pd.testing.assert_frame_equal(loaded.apply(table), recipe.apply(table), check_exact=True)


def test_every_stored_option_is_a_field_of_a_recipe():
    stored = set(json.loads(sp.Recipe(2, channels="x").to_json()))
    unpacked = {"missing_by_column", "format", "version", "kind", "time_of_day", "reading"}
    assert stored - unpacked <= {field.name for field in dataclasses.fields(sp.Recipe)}


def test_named_words_are_those_columns_of_the_whole_result():
    table, keys = sample(), {"by": "id", "time": "at", "augment": "time"}
    for recipe, names in [
        (sp.Recipe(2, channels=["x", "y"], **keys), ["S(y>t)", "S(x)"]),
        (sp.EventRecipe(2, event="kind", **keys), ["S(b>a)", "S(t>NA)"]),
    ]:
        named = dataclasses.replace(recipe, words=names)
        expected = recipe.apply(table)[["id", *names]]
        for same in (named, type(named).from_json(named.fit(table).to_json())):
            assert same.words == names
            pd.testing.assert_frame_equal(same.apply(table), expected, rtol=1e-12)


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="unexpected keyword argument 'basis'"):
        sp.event_features(sample(), 2, event="kind", by="id", basis="lyndon")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:90], "truncated"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer format"),
        (lambda text: text.replace("missing", "mising"), "unknown field `mising`"),
        (lambda text: "{}", "not a sigpath recipe"),
        (lambda text: RECIPES["recipe-events-v1.json"].to_json(), "load it as sp.EventRecipe"),
    ],
)
def test_a_damaged_recipe_says_so(damage, message):
    with pytest.raises(ValueError, match=message):
        sp.Recipe.from_json(damage(sp.Recipe(2, channels="x").to_json()))


@pytest.mark.parametrize("package", ["pandas", "polars"])
def test_frames_need_no_pyarrow(package):
    output = run_script(f"""
        import sys
        sys.modules["pyarrow"] = None
        import sigpath as sp
        assert not {{"pandas", "polars", "scipy", "sklearn"}} & set(sys.modules)
        from {package} import DataFrame
        log = DataFrame({{"id": ["a", "a"], "kind": ["u", "v"]}})
        words = sp.event_features(log, 2, event="kind", by="id", strict=True, long=True)["word"]
        print(list(words))
    """)
    assert output == "['S(u)', 'S(v)', 'S(u>v)']\n"


def test_an_index_level_wins_over_a_column_in_another_case():
    table = pd.DataFrame({"T": [20, 30, 10]}, pd.Index([0, 1, 2], name="t"))
    assert sp.features(table, 1, channels="T", time="t").iloc[0, 0] == -10


def test_float_event_types_match_however_they_are_spelled():
    types = [1e-5, 1e16, 2.5]
    result = sp.event_features(pa.table({"e": types}), 1, event="e", by=None, vocabulary=types)
    assert [column[0].as_py() for column in result.columns] == [1, 1, 1]


def test_date_times_are_no_event_types():
    with pytest.raises(ValueError, match="cast it to text"):
        sp.event_features(pa.table({"e": [datetime.date(2024, 1, 1)]}), 1, event="e", by=None)


def test_a_recipe_keeps_what_iterators_and_views_held():
    columns = {"x": [0, 1, 1], "y": [0, 0, 2]}
    recipe = sp.Recipe(2, channels=columns.keys(), words=[reversed((1, 0))])
    restored = pickle.loads(pickle.dumps(recipe))
    assert restored.apply(pa.table(columns)).to_pydict() == {"S(x>y)": [2]}
