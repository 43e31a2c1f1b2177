import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import sigpath as sp
from helpers import assert_close, walks
from sigpath.sklearn import EventFeatures, SignatureFeatures

CHECKED = [SignatureFeatures(), SignatureFeatures(2, ["time"], sp.Dyadic(2), "lyndon", "zscore")]


@estimator_checks.parametrize_with_checks([*CHECKED, SignatureFeatures(missing="ffill")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("estimator", CHECKED)
@pytest.mark.parametrize(
    "check",
    [
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_dataframe_column_names_consistency",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_checks_of_names_and_frames(estimator, check):
    getattr(estimator_checks, check)("SignatureFeatures", estimator)


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_get_feature_names_out_error",
        "check_estimators_pickle",
        "check_estimators_fit_returns_self",
        "check_fit_idempotent",
        "check_methods_subset_invariance",
        "check_transformers_unfitted",
    ],
)
def test_checks_that_apply_to_label_lists(check):
    getattr(estimator_checks, check)("EventFeatures", EventFeatures())


def test_every_layout_gives_the_signature():
    X, options = walks(5, 12, 3), {"augment": "time", "window": sp.Dyadic(2)}
    expected = sp.signature(X, 2, **options).reshape(5, -1)
    assert_close(SignatureFeatures(2, **options).fit_transform(X), expected)
    flipped = SignatureFeatures(2, channels_first=True, **options)
    assert_close(flipped.fit_transform(X.swapaxes(1, 2)), expected)
    assert_close(flipped.fit_transform([path.T for path in X]), expected)
    assert flipped.get_feature_names_out().tolist() == sp.feature_names(3, 2, **options)
    ragged = [path[: 3 + index] for index, path in enumerate(X)]
    assert_close(SignatureFeatures(2).fit_transform(ragged), sp.signature(ragged, 2))
    assert SignatureFeatures(1).fit_transform([[1, 4], [0, 2, 7]]).tolist() == [[3], [7]]
    assert SignatureFeatures(1).fit_transform([[1, 4], [0, 2]]).tolist() == [[3], [2]]


def test_scaling_comes_from_the_training_data_alone():
    train, test = walks(8, 10, 2) * [5, 0] + 3, walks(3, 7, 2, seed=1) * 100
    fitted = SignatureFeatures(2, "basepoint", scale="zscore").fit(train)
    scaled = (test - train.mean(axis=(0, 1))) / [train[..., 0].std(), 1]
    assert_close(fitted.transform(test), sp.signature(scaled, 2, augment="basepoint"))


@pytest.mark.parametrize("layout", [np.asarray, list])
@pytest.mark.parametrize(("step", "logged"), [("log", [0, 1]), ("log(1)", [1])])
def test_the_scale_comes_after_log(layout, step, logged):
    train, test = np.exp(walks(8, 10, 2)), np.exp(walks(3, 7, 2, seed=1))
    fitted = SignatureFeatures(2, ["time", step, "basepoint"], scale="zscore").fit(layout(train))
    rows = fitted.transform(layout(test))
    assert fitted.transform(layout(test.astype(np.float32))).dtype == np.float32
    for paths in (train, test):
        paths[..., logged] = np.log(paths[..., logged])
    scaled = (test - train.mean(axis=(0, 1))) / train.std(axis=(0, 1))
    assert_close(rows, sp.signature(scaled, 2, augment=["time", "basepoint"]))


def test_a_scaled_log_needs_positive_values_and_comes_first():
    good, bad = np.ones((2, 3, 2)), np.ones((2, 3, 2))
    bad[1, 2, 0] = -4
    logged = SignatureFeatures(2, "log", scale="zscore")
    for call in (clone(logged).fit, logged.fit(good).transform):
        with pytest.raises(ValueError, match=r"sample 1, point 2, channel 'x0': -4.0 is not pos"):
            call(bad)
    with pytest.raises(ValueError, match="put log before"):
        SignatureFeatures(2, ["lead_lag", "log"], scale="zscore").fit(good)


@pytest.mark.parametrize(("missing", "augment"), [("zero", []), ("ffill", ["log"])])
def test_gaps_are_scaled_as_a_recipe_scales_them(missing, augment):
    X = np.exp(walks(3, 6, 2))
    X[0, 2, 1] = X[2, 0, 0] = np.nan
    options = {"augment": [*augment, "basepoint"], "missing": missing, "scale": "zscore"}
    table = pd.DataFrame(X.reshape(-1, 2), columns=["x0", "x1"]).assign(id=np.arange(18) // 6)
    expected = sp.features(table, 2, channels="all", by="id", **options).drop(columns="id")
    assert_close(SignatureFeatures(2, **options).fit_transform(X), expected.to_numpy())


def test_series_of_one_channel_may_differ_from_those_fitted():
    fitted = SignatureFeatures(1).fit([[0, 1], [0, 2]])
    assert fitted.transform([[0, 1, 5]]).tolist() == [[5]]
    with pytest.raises(ValueError, match="NaN"):
        fitted.transform(np.ma.array([[1.0, 99.0]], mask=[[0, 1]]))


@pytest.mark.parametrize("column", ["series", ["series"]])
def test_a_column_of_series_works_in_a_column_transformer(column):
    both = make_column_transformer((SignatureFeatures(1), column), verbose_feature_names_out=False)
    assert both.fit_transform(pd.DataFrame({"series": list(walks(3, 5, 2))})).shape == (3, 2)
    assert both.get_feature_names_out().tolist() == ["S(x0)", "S(x1)"]


def test_frames_name_the_channels():
    frames = [pd.DataFrame(path, columns=["bid", "ask"]) for path in walks(3, 6, 2)]
    fitted = SignatureFeatures(1, "lead_lag(ask)").set_output(transform="pandas").fit(frames)
    assert list(fitted.transform(frames).columns) == ["S(bid)", "S(ask.lead)", "S(ask.lag)"]
    with pytest.raises(ValueError, match="were fitted"):
        fitted.transform([frame.rename(columns={"ask": "last"}) for frame in frames])
    with pytest.raises(ValueError, match="Dyadic or Intervals"):
        SignatureFeatures(window=sp.Rolling(2)).fit(frames)


def test_grid_search_finds_the_depth_that_sees_order():
    orders = [["a", "b"], ["b", "a"]] * 10
    paths = [
        np.cumsum([[0, 0]] + [[label == "a", label == "b"] for label in order], axis=0)
        for order in orders
    ]
    for features, X in [(EventFeatures(), orders), (SignatureFeatures(), paths)]:
        model = make_pipeline(features, LogisticRegression())
        search = GridSearchCV(model, {f"{model.steps[0][0]}__depth": [1, 2]}).fit(X, [0, 1] * 10)
        assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]
        assert pickle.loads(pickle.dumps(search)).predict(X[:2]).tolist() == [0, 1]


def test_an_unseen_event_changes_no_fitted_column():
    fitted = EventFeatures(3, min_count=2).fit([["a", "b", "c"], ["a", "b"], []])
    assert "S(c)" not in fitted.get_feature_names_out()
    seen, mixed = fitted.transform([["b", "a", "b"], ["new", "b", "a", 7, "b"]]).toarray()
    np.testing.assert_array_equal(seen, mixed)
    frame = clone(fitted).set_output(transform="pandas").fit_transform([["a", "b"]] * 2)
    assert frame["S(a>b)"].tolist() == [1, 1]


def test_a_column_of_label_lists_works_in_a_column_transformer():
    frame = pd.DataFrame({"pages": [["a"], ["b", "a", "a"]], "age": [1, 2]})
    for column in ("pages", ["pages"]):
        both = make_column_transformer((EventFeatures(1), column), sparse_threshold=0)
        assert both.fit_transform(frame).tolist() == [[1, 0], [2, 1]]


@pytest.mark.parametrize(
    ("X", "message"), [(["ab"], "list of labels"), ([["a"], [None]], "sample 1 has a missing")]
)
def test_bad_labels_are_named(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        EventFeatures().fit(X)


def test_an_iterator_of_steps_is_refused():
    with pytest.raises(TypeError, match="not an iterator"):
        SignatureFeatures(2, augment=iter(["time"])).fit(np.zeros((2, 5, 2)))


def test_words_and_the_constant_are_those_of_the_signature():
    X, options = walks(4, 6, 2), {"words": [(2, 0), (1,)], "constant": True, "augment": "time"}
    fitted = SignatureFeatures(2, **options).fit(X)
    assert_close(fitted.transform(X), sp.signature(X, 2, **options))
    assert fitted.get_feature_names_out().tolist() == sp.feature_names(2, 2, **options)
    frames = [pd.DataFrame(path, columns=["x", "y"]) for path in X]
    named = SignatureFeatures(2, "time", words=["S(y>t)", "S(x)"], constant=True).fit(frames)
    assert_close(named.transform(frames), fitted.transform(X))
    assert named.get_feature_names_out().tolist()[1:] == named.words
    with pytest.raises(TypeError, match="not an iterator"):
        SignatureFeatures(2, words=iter([(0,)])).fit(X)


@pytest.mark.parametrize(("times", "terms"), [(None, 59), ([0, 1, 3, 4, 8, 9], 63)])
def test_independent_words_follow_the_times(times, terms):
    X, options = walks(4, 6, 2), {"augment": ["time", "lead_lag"], "words": "independent"}
    expected = sp.signature(X, 3, times=times, **options)
    for fitted, given in [
        (SignatureFeatures(times=times, **options).fit(X), None),
        (SignatureFeatures(**options).fit(X, times=times), times),
    ]:
        assert_close(fitted.transform(X, given), expected)
        assert len(fitted.get_feature_names_out()) == terms


@pytest.mark.parametrize("window", [sp.Fading(3), sp.Chunks(3), [sp.Rolling(3)]], ids=repr)
def test_windows_whose_rows_follow_the_series_are_refused(window):
    with pytest.raises(ValueError, match="Dyadic or Intervals"):
        SignatureFeatures(window=window).fit(walks(4, 6, 2))


SERIES = walks(4, 6, 2)
TIMES = np.abs(walks(4, 6, 1, seed=1)[..., 0]).cumsum(axis=1)
STACKED = np.insert(SERIES, 1, TIMES, axis=2)
COLUMNS = [dict(zip(["x", "at", "y"], series.T, strict=True)) for series in STACKED]
FRAMES = list(map(pd.DataFrame, COLUMNS))
INDEXED = [frame.set_index("at") for frame in FRAMES]


@pytest.mark.parametrize("scale", [None, "zscore"])
@pytest.mark.parametrize(
    ("X", "options"),
    [
        (STACKED, {"times": 1}),
        (list(STACKED), {"times": -2}),
        (STACKED.swapaxes(1, 2), {"times": 1, "channels_first": True}),
        (FRAMES, {"times": "at"}),
        (FRAMES, {"times": 1}),
        (list(map(pl.DataFrame, COLUMNS)), {"times": "at"}),
        (list(map(pa.table, COLUMNS)), {"times": "at"}),
        (INDEXED, {"times": "index"}),
        ([frame.rename(columns={"at": "index"}) for frame in FRAMES], {"times": "index"}),
        (pd.concat(dict(enumerate(INDEXED))), {"times": "index"}),
        (pd.concat(dict(enumerate(FRAMES))), {"times": "at"}),
    ],
)
def test_samples_can_hold_their_times(X, options, scale):
    fitted = SignatureFeatures(2, "time", scale=scale, **options).fit(X)
    paths = (SERIES - SERIES.mean(axis=(0, 1))) / SERIES.std(axis=(0, 1)) if scale else SERIES
    assert_close(fitted.transform(X), sp.signature(paths, 2, augment="time", times=TIMES))
    assert fitted.channels_ in (["x", "y"], ["x0", "x1"])


def test_times_can_be_shared_or_come_with_the_call():
    shared = SignatureFeatures(2, "time", times=TIMES[0])
    for X in (SERIES, list(SERIES)):
        assert_close(
            clone(shared).fit_transform(X), sp.signature(X, 2, augment="time", times=TIMES[0])
        )
    expected = sp.signature(SERIES, 2, augment="time", times=TIMES)
    fitted = SignatureFeatures(2, "time")
    assert_close(fitted.fit_transform(SERIES, times=TIMES), expected)
    assert_close(fitted.transform(list(SERIES[:2]), times=list(TIMES[:2])), expected[:2])
    with pytest.raises(ValueError, match="both fit and transform"):
        fitted.transform(SERIES)


def test_a_column_of_dates_is_found_in_any_order():
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-05"], utc=True)
    frame = pd.DataFrame({"day": days, "x": [0, 1, 5]})
    fitted = SignatureFeatures(1, sp.Time("1d"), times="day").fit([frame])
    assert fitted.transform([frame[["x", "day"]]]).tolist() == [[4, 5]]
    assert fitted.get_feature_names_out().tolist() == ["S(t)", "S(x)"]
    indexed = SignatureFeatures(1, sp.Time("1d"), times="index")
    series = frame.set_index("day")["x"]
    assert indexed.fit_transform([series, series[:2]]).tolist() == [[4, 5], [1, 1]]


@pytest.mark.parametrize("way", ["channel", "routed"])
def test_times_follow_their_samples_through_cross_validation(way):
    if way == "routed" and sklearn.__version__.startswith("1.6."):
        pytest.skip("this scikit-learn routes nothing to a transformer when it scores a fold")
    # Every series has the same values, so only its times tell its class.
    y = np.random.default_rng(0).permutation([0, 1] * 10)
    times = np.array([[0, 1, 10], [0, 9, 10]])[y]
    X = np.broadcast_to([[0.0], [10.0], [10.0]], (20, 3, 1))
    with sklearn.config_context(enable_metadata_routing=way == "routed"):
        features, params = SignatureFeatures(2, "time"), None
        if way == "routed":
            features.set_fit_request(times=True).set_transform_request(times=True)
            params = {"times": times}
        else:
            X = np.dstack([times, X])
            features.set_params(times=0)
        model = make_pipeline(features, LogisticRegression())
        assert cross_val_score(model, X, y, params=params).tolist() == [1] * 5


@pytest.mark.parametrize(
    ("X", "times", "given", "message"),
    [
        (STACKED, "at", None, "give a position"),
        (FRAMES, "when", None, "when"),
        (STACKED, 3, None, "not 3 of 3"),
        (TIMES, 0, None, "one of several columns"),
        (SERIES, "index", None, "needs pandas"),
        (pd.DataFrame(TIMES), "index", None, "needs pandas"),
        (SERIES, TIMES, None, "is one row"),
        (SERIES, TIMES[0, :5], None, "times has shape"),
        (STACKED, 1, TIMES, "not both"),
    ],
)
def test_times_that_cannot_be_found_are_refused(X, times, given, message):
    with pytest.raises(ValueError, match=message):
        SignatureFeatures(2, "time", times=times).fit(X, times=given)
