"""Polars queries, DuckDB relations and Arrow streams as tables."""

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import sigpath as sp
from test_cutoffs import KEYS, labels
from test_tables import sample

RECIPES = [
    sp.Recipe(2, channels="all", exclude=["kind", "unread"], window=sp.Rolling(3), **KEYS),
    sp.EventRecipe(2, event="kind", **KEYS),
    sp.EventRecipe(2, event="kind", long=True, **KEYS),
]


def table():
    return pl.from_pandas(sample()).rename({"x": '^a "b".*$'}).with_columns(unread=pl.lit("text"))


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("asof", [None, pl.from_pandas(labels())])
def test_a_query_gives_a_query_that_reads_only_what_it_needs(recipe, asof):
    query = table().lazy().with_columns(pl.col("unread").cast(pl.Int64))
    with pytest.raises(pl.exceptions.InvalidOperationError):
        query.collect()
    result, expected = recipe.apply(query, asof=asof), recipe.apply(table(), asof=asof)
    assert result.collect_schema() == expected.schema
    assert_frame_equal(result.collect(), expected)
    late = pl.col("id") > "g2"
    assert_frame_equal(result.filter(late).head(5).collect(), expected.filter(late).head(5))


def test_a_query_is_not_run_until_it_is_collected():
    result = sp.features(pl.LazyFrame({"x": [1.0, None]}), 1, channels="x")
    with pytest.raises(Exception, match="the value is missing"):
        result.collect()


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_duckdb_relation_gives_a_pyarrow_table(recipe):
    duckdb = pytest.importorskip("duckdb")
    rows = table().to_arrow()
    with duckdb.connect() as database:
        database.register("rows", rows)
        relation = database.sql("select * replace (unread::int as unread) from rows")
        result = recipe.fit(relation).apply(relation)
    assert isinstance(result, pa.Table)
    assert result.to_pydict() == recipe.apply(rows).to_pydict()


def test_a_stream_is_read_once():
    rows, options = table().to_arrow(), {"channels": "y", "scale": "zscore", **KEYS}
    assert sp.features(rows.to_reader(50), 2, **options) == sp.features(rows, 2, **options)
