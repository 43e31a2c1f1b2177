import dataclasses
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline

import sigpath as sp
from sigpath.sklearn import TableFeatures

KEYS = ["id", "t"]
PATHS = sp.Recipe(2, channels=["x", "y"], by="id", time="t", augment="observed(y)", scale="zscore")
EVENTS = sp.EventRecipe(2, event="page", by="id", time="t", strict=True)
KINDS = [pd.DataFrame, pl.DataFrame, pa.table, pl.LazyFrame]
either_recipe = pytest.mark.parametrize("recipe", [PATHS, EVENTS], ids=["paths", "events"])


@pytest.fixture
def log():
    """Twelve groups of six shuffled rows. In odd groups x rises, and "a" comes before "b"."""
    rng = np.random.default_rng(0)
    ids, times = np.divmod(rng.permutation(72), 6)
    sign = 2 * (ids % 2) - 1
    columns = {"id": ids, "t": times, "x": sign * times + rng.normal(0, 0.1, 72)}
    columns |= {"y": rng.normal(size=72), "page": np.where(sign * (times - 2.5) < 0, "a", "b")}
    return pd.DataFrame(columns, index=rng.permutation(72) + 100)


@pytest.fixture
def labels():
    ids = np.arange(24)[::-1] % 12
    columns = {"id": ids, "t": 4 + np.arange(24) // 12, "age": 30.0 + ids // 2}
    return pd.DataFrame(columns, index=np.arange(24) * 2.5)


def features_of(table):
    return table.drop(columns=KEYS, errors="ignore")


def relation(columns):
    return pytest.importorskip("duckdb").from_arrow(pa.table(columns))


def windowed(recipe, window):
    return dataclasses.replace(recipe, window=window)


@either_recipe
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "window", [None, sp.Dyadic(2), sp.Rolling(3), [sp.Rolling(4), sp.Fading(2)]], ids=str
)
def test_the_features_are_the_recipes_without_its_keys(log, recipe, kind, window):
    recipe, X = windowed(recipe, window), kind(log.to_dict("list"))
    expected = features_of(recipe.fit(log).apply(log))
    transformer = TableFeatures(recipe)
    rows = transformer.fit_transform(X)
    assert isinstance(rows, np.ndarray)
    np.testing.assert_array_equal(rows, expected)
    assert transformer.get_feature_names_out().tolist() == list(expected)
    assert (transformer.recipe, transformer.recipe_) == (recipe, recipe.fit(log))


@either_recipe
@pytest.mark.parametrize("window", [sp.Rolling(3), sp.Rolling(2, step=2), sp.Chunks(3)], ids=str)
def test_a_sliding_window_gives_every_row_with_its_index(log, recipe, window):
    recipe = windowed(recipe, window).fit(log)
    rows = TableFeatures(recipe).set_output(transform="pandas").fit_transform(log)
    pd.testing.assert_frame_equal(rows, features_of(recipe.apply(log)).reindex(log.index))


@either_recipe
@pytest.mark.parametrize("kind", [*KINDS, relation])
def test_a_history_gives_a_row_for_each_cutoff(log, labels, recipe, kind):
    labels.loc[0, "id"] = 99
    expected = features_of(recipe.fit(log, asof=labels).apply(log, asof=labels))
    transformer = TableFeatures(recipe, history=kind(log.to_dict("list")))
    rows = transformer.set_output(transform="pandas").fit_transform(labels)
    pd.testing.assert_frame_equal(rows, expected)
    assert rows.index.equals(labels.index)
    np.testing.assert_array_equal(np.unique(rows.loc[0]), [np.nan if recipe is PATHS else 0])


@pytest.mark.parametrize("by", [["id"], ["id", "page"], []], ids=str)
def test_a_pandas_row_for_each_group_is_indexed_by_group(log, by):
    recipe = dataclasses.replace(PATHS, by=by, ties="kept").fit(log)
    with sklearn.config_context(transform_output="pandas"):
        rows = TableFeatures(recipe).fit_transform(log)
    expected = recipe.apply(log)
    pd.testing.assert_frame_equal(rows, expected.set_index(by) if by else expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("output", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
@pytest.mark.parametrize("window", [None, sp.Rolling(3)], ids=str)
def test_set_output_gives_either_frame_for_any_table(log, kind, output, frame, window):
    plain, X = TableFeatures(windowed(PATHS, window)), kind(log.to_dict("list"))
    rows = clone(clone(plain).set_output(transform=output)).fit_transform(X)
    assert isinstance(rows, frame)
    np.testing.assert_array_equal(rows.to_numpy(), plain.fit_transform(X))
    assert list(rows.columns) == plain.get_feature_names_out().tolist()


@either_recipe
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_it_joins_other_columns_in_a_cross_validated_pipeline(log, labels, recipe, output):
    columns = make_column_transformer(
        (TableFeatures(recipe, history=log), KEYS),
        ("passthrough", ["age"]),
        verbose_feature_names_out=False,
    )
    X = pl.DataFrame(labels.to_dict("list")) if output == "polars" else labels
    model = make_pipeline(columns, LogisticRegression()).set_output(transform=output)
    ids = labels["id"].to_numpy()
    assert cross_val_score(model, X, ids % 2, groups=ids // 2, cv=GroupKFold(3)).min() == 1
    names = model.fit(X, ids % 2)[0].get_feature_names_out().tolist()
    assert names == [*features_of(recipe.fit(log).apply(log)), "age"]


def test_each_fold_is_scaled_by_its_own_rows(log):
    model = make_pipeline(TableFeatures(windowed(PATHS, sp.Expanding())), LogisticRegression())
    options = {"groups": log["id"], "cv": GroupKFold(3), "return_indices": True}
    folds = cross_validate(model, log, log["id"] % 2, return_estimator=True, **options)
    for fitted, train in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        rows = log.iloc[train][["x", "y"]]
        np.testing.assert_allclose(fitted[0].recipe_.scales, np.c_[rows.mean(), rows.std(ddof=0)])


@either_recipe
def test_fitting_sees_neither_other_groups_nor_later_rows(log, labels, recipe):
    train = labels[(labels["id"] < 6) & (labels["t"] == 4)]
    is_unseen = (log["id"] >= 6) | (log["t"] > 4)
    changed = log.assign(x=log["x"].mask(is_unseen, 1e6), page=log["page"].mask(is_unseen, "c"))
    fitted = [TableFeatures(recipe, history=rows).fit(train).recipe_ for rows in (log, changed)]
    pd.testing.assert_frame_equal(*(one.apply(changed) for one in fitted), check_exact=True)


def test_a_grid_search_chooses_among_recipes(log, labels):
    model = make_pipeline(TableFeatures(EVENTS, history=log), LogisticRegression())
    grid = {"tablefeatures__recipe": [dataclasses.replace(EVENTS, depth=1), EVENTS]}
    last = labels[labels["t"] == 5]
    search = GridSearchCV(model, grid, cv=2).fit(last, last["id"] % 2)
    assert search.best_params_ == {"tablefeatures__recipe": EVENTS}


@either_recipe
def test_a_clone_shares_the_history_and_a_pickle_holds_it(log, labels, recipe):
    fitted = TableFeatures(recipe, history=log, threads=1).fit(labels)
    twin = clone(make_pipeline(fitted))[0]
    assert twin.history is fitted.history is log
    assert (twin.recipe, twin.threads) == (recipe, 1)
    for call in (twin.transform, twin.get_feature_names_out):
        with pytest.raises(NotFittedError):
            call(labels)
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.transform(labels), fitted.transform(labels))


def test_a_newer_history_needs_no_new_fit(log, labels):
    fitted = TableFeatures(PATHS, history=log[log["t"] < 3]).fit(labels)
    expected = features_of(fitted.recipe_.apply(log, asof=labels))
    np.testing.assert_array_equal(fitted.set_params(history=log).transform(labels), expected)


def test_a_stream_serves_as_x_but_not_as_a_history(log, labels):
    table = pa.table(log.to_dict("list"))
    rows = TableFeatures(PATHS).fit_transform(table.to_reader())
    np.testing.assert_array_equal(rows, TableFeatures(PATHS).fit_transform(log))
    with pytest.raises(TypeError, match="history is read at every call"):
        TableFeatures(PATHS, history=table.to_reader()).fit(labels)


def test_what_cannot_work_is_refused(log):
    with pytest.raises(ValueError, match="cannot be long"):
        TableFeatures(dataclasses.replace(EVENTS, long=True)).fit(log)
    with pytest.raises(ValueError, match="lower min_count"):
        TableFeatures(dataclasses.replace(EVENTS, min_count=13)).fit(log)
    with pytest.raises(TypeError, match=r"must be sp\.Recipe or sp\.EventRecipe, not int"):
        TableFeatures(2).fit(log)
    with pytest.raises(TypeError, match="not ndarray"):
        TableFeatures(PATHS).fit(log.to_numpy())
    with pytest.raises(TypeError, match="table of cut-offs"):
        TableFeatures(PATHS, history=log).fit(None)
