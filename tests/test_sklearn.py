import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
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
