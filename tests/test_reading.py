"""Frames that could be misread in silence, and their right values."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sigpath as sp
from sigpath.sklearn import SignatureFeatures

every_kind = pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])


def terms(table):
    return (
        np.asarray(table if isinstance(table, pd.DataFrame) else table.to_pandas()).ravel().tolist()
    )


@every_kind
def test_a_decimal_comma_in_an_unread_column_puts_points_in_doubt(kind):
    table = kind({"p": ["101,5", "102,0"], "v": ["12.500", "11.125"]})
    with pytest.raises(ValueError, match="could have decimals or thousands; set decimal"):
        sp.features(table, 1, channels="v")
    assert terms(sp.features(table, 1, channels="v", decimal=",")) == [-1375]
    assert terms(sp.features(kind({"v": ["12.500", "11.125"]}), 1, channels="v")) == [-1.375]


@pytest.mark.parametrize(("cells", "given"), [(["1", "2"], ","), (["1,5", "2,25"], None)])
def test_a_fitted_recipe_keeps_its_decimal_mark(cells, given):
    fitted = sp.Recipe(1, channels="x").fit(pd.DataFrame({"x": cells}), decimal=given)
    later = pd.DataFrame({"x": ["1.234", "2.345"]})
    assert terms(sp.Recipe.from_json(fitted.to_json()).apply(later)) == [1111]
    assert terms(fitted.apply(later, decimal=".")) == pytest.approx([1.111])


def test_a_fitted_recipe_keeps_the_order_of_day_and_month():
    training = pd.DataFrame({"day": ["13/01/2024", "14/01/2024"], "x": [0, 1]})
    fitted = sp.Recipe(1, channels="x", time="day").fit(training)
    assert terms(
        fitted.apply(pd.DataFrame({"day": ["01/02/2024", "02/01/2024"], "x": [5, 2]}))
    ) == [3]


@every_kind
def test_a_date_and_a_time_of_day_order_the_rows(kind):
    days, clock = ["2024-01-02", "2024-01-01", "2024-01-02"], ["09:00", "23:00", "01:30"]
    table = kind({"Date": days, "Time": clock, "x": [7, 1, 3]})
    options = {"channels": "all", "time": ["Date", "Time"], "augment": [sp.Time("1h")]}
    assert terms(sp.features(table, 1, **options)) == [10, 6]
    with pytest.raises(ValueError, match="one column, or a date and a time of day"):
        sp.Recipe(1, channels="x", time=["a", "b", "c"])


@pytest.mark.parametrize("na", [-200, "-200", [-200.0, "?"], {-200}])
def test_a_number_can_stand_for_a_gap(na):
    table = pd.DataFrame({"x": [1, 4, -200]})
    assert terms(sp.features(table, 1, channels="x", na=na, missing="drop")) == [3]


def test_tied_rows_of_a_table_that_runs_newest_first_need_an_order():
    log = pd.DataFrame({"at": [2, 1, 1], "page": ["pay", "cart", "home"]})
    options = {"event": "page", "by": None, "time": "at", "strict": True}
    with pytest.raises(ValueError, match="runs newest first; set ties"):
        sp.event_features(log, 2, **options)
    assert "S(home>cart)" in sp.event_features(log, 2, ties="reversed", **options)
    assert "S(cart>home)" in sp.event_features(log, 2, ties="kept", **options)


def test_dropping_every_row_names_the_emptiest_channels():
    table = pd.DataFrame({"x": [1, 2, None], "y": [None, None, 3]})
    with pytest.raises(ValueError, match='"y" lacks 2, "x" lacks 1'):
        sp.features(table, 1, channels="all", missing="drop")


def test_a_near_match_of_the_vocabulary_is_an_error_and_no_match_gives_zeros():
    learnt = sp.EventRecipe(1, event="page").fit(pd.DataFrame({"page": ["home", "pay"]}))
    for recipe in (learnt, sp.EventRecipe(1, event="page", vocabulary=["home", "pay"])):
        with pytest.raises(ValueError, match='"Home", but the vocabulary has "home"'):
            recipe.apply(pd.DataFrame({"page": ["Home", "Pay"]}))
        assert terms(recipe.apply(pd.DataFrame({"page": ["help"]}))) == [0, 0]


def test_columns_of_several_levels_are_named_as_in_a_file():
    one = pd.DataFrame({("Close", "ZZZ"): [10, 13], ("Volume", "ZZZ"): [1, 5]})
    assert sp.features(one, 1, channels="Close").to_dict("list") == {"S(Close)": [3]}
    for name in ("Close.ZZZ", ("Close", "ZZZ")):
        assert terms(sp.features(one, 1, channels=[name])) == [3]
    two = pd.DataFrame({("Close", "ZZZ"): [10, 13], ("Close", "YYY"): [1, 5]})
    assert list(sp.features(two, 1, channels="all")) == ["S(Close.ZZZ)", "S(Close.YYY)"]


@every_kind
def test_frames_are_matched_by_their_columns_names(kind):
    x, y = [0.0, 1.0, 1.0], [0.0, 0.0, 2.0]
    first, second = kind({"x": x, "y": y}), kind({"y": y, "x": x})
    assert sp.signature([first, second], 2).tolist() == [[1, 2, 0.5, 2, 0, 2]] * 2
    assert sp.signature_kernel(first, second, depth=2) == sp.signature_kernel(first, first, depth=2)
    fitted = SignatureFeatures(1).fit([first, second])
    assert fitted.transform([second]).tolist() == [[1, 2]]

    assert sp.signature([first, kind({"Y": y, "X": x})], 1).tolist() == [[1, 2]] * 2
    stream = sp.Stream(["x", "y"], 1)
    stream.push(first)
    stream = sp.Stream.from_bytes(stream.to_bytes())
    stream.push(second)
    assert stream.signature().tolist() == [1, 2]
    assert sp.signature([first, kind({"x": x, "z": y})], 1).tolist() == [[1, 2]] * 2
    with pytest.raises(ValueError, match="give them the same names"):
        sp.signature([first, kind({"y": y, "z": x})], 1)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_an_instance_and_time_index_gives_a_series_for_each_instance(output):
    index = pd.MultiIndex.from_tuples([("b", 1), ("a", 0), ("b", 0), ("a", 1), ("a", 2)])
    panel = pd.DataFrame({"x": [5.0, 0, 1, 9, 2], "y": [1.0, 1, 0, 1, 4]}, index)
    found = SignatureFeatures(1).set_output(transform=output).fit_transform(panel)
    assert found.to_dict("index") == {"b": {"S(x)": 4, "S(y)": 1}, "a": {"S(x)": 2, "S(y)": 3}}
    assert list(found.index) == ["b", "a"]


def test_a_polars_frame_in_chunks_reads_as_one():
    piece = pl.DataFrame({"day": [datetime.date(2024, 1, 1)], "id": ["a"], "x": [1.0]})
    later = piece.with_columns(day=datetime.date(2024, 1, 3), x=4.0)
    table = pl.concat([later, piece], rechunk=False)
    assert table["x"].n_chunks() == 2
    found = sp.features(table, 1, channels="x", by="id", time="day", augment=[sp.Time("1d")])
    assert found.rows() == [("a", 2, 3)]
