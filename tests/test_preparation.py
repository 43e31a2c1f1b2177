"""Scales, policies by column, observed counts and joint event types, against pandas."""

import numpy as np
import pandas as pd
import pytest

import sigpath as sp
from test_cutoffs import KEYS, assert_rows, values
from test_tables import sample


def with_gaps():
    frame = sample(order="grouped")
    return frame.assign(x=frame["x"].where(frame["y"] > 2), y=frame["y"].where(frame["x"] < 1))


def test_the_scale_comes_after_the_log_and_is_saved():
    frame = sample().assign(x=lambda table: np.exp(table["x"]), flat=0.1)
    options = {"channels": ["x", "y", "flat"], **KEYS}
    recipe = sp.Recipe(3, augment=["time", "log(x)", "basepoint"], scale="zscore", **options)
    with pytest.raises(ValueError, match="fit it to the training rows first"):
        recipe.apply(frame)
    fitted = sp.Recipe.from_json(recipe.fit(frame[:100]).to_json())
    logged = frame.assign(x=np.log(frame["x"]))[["x", "y"]]
    scaled = (logged - logged[:100].mean()) / logged[:100].std(ddof=0)
    expected = sp.features(
        frame.assign(**scaled, flat=0), 3, augment=["time", "basepoint"], **options
    )
    assert_rows(values(fitted.apply(frame)), values(expected))
    assert fitted.fit(frame) == fitted


def test_scales_see_nothing_after_a_last_cutoff():
    frame = pd.DataFrame({"id": [1, 1, 1, 2], "at": [0, 1, 2, 0], "x": [1.0, 5.0, 90.0, 70.0]})
    cutoffs = pd.DataFrame({"id": [1, 1], "at": [1, 0]})
    assert sp.Recipe(1, channels="x", scale="zscore", **KEYS).fit(frame, asof=cutoffs).scales == [
        [3, 2]
    ]
    rows = sp.features(frame, 1, channels="x", scale="zscore", asof=cutoffs, **KEYS)
    assert rows["S(x)"].tolist() == [2, 0]


def test_each_column_has_its_own_policy():
    frame, options = with_gaps(), {"channels": ["x", "y"], "window": sp.Rolling(5), **KEYS}
    filled = frame.groupby("id")["x"].ffill()
    for missing, by_hand, rest in [
        ({"x": "ffill", "y": "zero"}, frame.fillna({"y": 0}), "ffill"),
        ({"x": "ffill", "Y": "drop"}, frame.assign(x=filled), "drop"),
        ("zero", frame.fillna(0), "raise"),
    ]:
        recipe = sp.Recipe.from_json(sp.Recipe(2, missing=missing, **options).to_json())
        pd.testing.assert_frame_equal(
            recipe.apply(frame), sp.features(by_hand, 2, missing=rest, **options)
        )


def test_zero_for_arrays_streams_and_gradients():
    path = np.array([[1.0, np.nan], [np.nan, 2.0], [4.0, 3.0]])
    filled, stream = np.nan_to_num(path), sp.Stream(2, 2, missing="zero")
    stream.push(path)
    for row in (sp.signature(path, 2, missing="zero"), stream.signature()):
        assert row.tolist() == sp.signature(filled, 2).tolist()
    gradient = sp.signature_vjp(path, 2, np.arange(6.0), missing="zero")
    assert_rows(gradient, sp.signature_vjp(filled, 2, np.arange(6.0)) * ~np.isnan(path))
    with pytest.raises(ValueError, match="point 0, channel 1 is not positive"):
        sp.signature(path, 2, missing="zero", augment="log")


@pytest.mark.parametrize("window", [None, sp.Rolling(6)])
def test_observed_counts_the_values_in_each_window(window):
    frame, options = with_gaps(), {"missing": "ffill", "window": window, **KEYS}
    rows = sp.features(
        frame, 2, channels=["x", "y"], augment=["lead_lag", "observed(y)"], **options
    )
    steps = [sp.Cumsum("y.seen"), sp.LeadLag(["x", "y"])]
    marked = frame.assign(**{"y.seen": frame["y"].notna()})
    expected = sp.features(marked, 2, channels=["x", "y", "y.seen"], augment=steps, **options)
    pd.testing.assert_frame_equal(rows, expected)
    counts = frame.groupby("id")["y"].count() if window is None else None
    assert counts is None or rows["S(y.seen)"].tolist() == counts.tolist()


def test_observed_beside_a_cumsum_counts_each_row_once():
    table = pd.DataFrame({"dose": [2, None, 3]})
    row = sp.features(table, 1, channels="dose", missing="zero", augment=["observed", "cumsum"])
    assert row.to_dict("records") == [{"S(dose)": 5, "S(dose.seen)": 2}]


def test_several_columns_make_one_type():
    log = pd.DataFrame({"page": ["a", "a|b", "a", "a"], "device": ["b|c", "c", "d", "d"]})
    recipe = sp.EventRecipe(1, event=["page", "device"]).fit(log)
    assert recipe.vocabulary == [r"a\|b|c", r"a|b\|c", "a|d"]
    assert values(sp.EventRecipe.from_json(recipe.to_json()).apply(log[1:])).tolist() == [[1, 0, 2]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"missing": {"x": "ffill"}}, r'column "y": the value is missing.*has id="g0", at=2024-'),
        ({"missing": {"z": "zero"}}, '"z", which is not a channel'),
        ({"missing": {"x": "mean"}}, "missing must be one of"),
        ({"missing": "zero", "augment": "log"}, 'set scale to "zscore", which comes after log'),
        ({"scale": "zscore", "augment": ["cumsum", "log"]}, "put log before"),
        ({"scale": "minmax"}, 'scale must be "zscore"'),
        ({"augment": ["observed(x)", "observed"]}, "observed twice"),
        ({"augment": ["basepoint", "cumsum", "observed"]}, "along with the first cumsum"),
    ],
)
def test_bad_options(options, cause):
    with pytest.raises(ValueError, match=cause):
        sp.features(with_gaps(), 2, channels=["x", "y"], **KEYS, **options)


def test_an_array_takes_no_observed():
    with pytest.raises(ValueError, match="observed is for the columns of a table"):
        sp.signature([1.0, 2.0], 2, augment="observed")
