"""Searches for patterns on the driver, in a sample of a Spark DataFrame's groups."""

import dataclasses

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from sigpath import _core
from sigpath._recipes import EventRecipe, as_names
from sigpath.spark._plan import Options, Plan, check_ids_match, plain_columns

# Groups are dealt into this many lots by a hash of their ids, and the first few lots are taken.
_LOTS = 2**30


def fit_patterns(
    df: DataFrame,
    recipe: EventRecipe,
    options: Options,
    labels: DataFrame | None,
    target: str | None,
    sample_rows: int,
) -> EventRecipe:
    """What ``recipe.fit`` gives for groups that hold about ``sample_rows`` rows between them."""
    if sample_rows < 1:
        raise ValueError(f"sample_rows must be at least 1, not {sample_rows}")
    # With no words, a plan checks the columns and finds their order, and computes nothing.
    wordless = dataclasses.replace(recipe, vocabulary=[], words=[], gap=None)
    plan, by = Plan(df, wordless, options._replace(asof=None)), as_names(recipe.by)
    rows, ids, sampled_labels = plan.rows, [plan.alias(name) for name in by], None
    if labels is not None:
        names = labels.columns
        labels = plain_columns(labels, list(range(len(names))))
        fields = [labels.schema[_core.find_column(names, name)] for name in by]
        kinds = [rows.schema[alias].dataType for alias in ids]
        for name, field, kind in zip(by, fields, kinds, strict=True):
            check_ids_match(name, kind, field.dataType)
        label_ids = [
            labels[field.name].try_cast(kind) for field, kind in zip(fields, kinds, strict=True)
        ]
        if by:
            rows = rows.join(labels.select(label_ids).toDF(*ids), ids, "semi").select(rows.columns)
    lots = _LOTS * sample_rows / max(rows.count(), 1) if by else _LOTS

    def is_drawn(columns: list[Column]) -> Column:
        return sql.pmod(sql.xxhash64(sql.lit(int(recipe.seed)), *columns), sql.lit(_LOTS)) < lots

    # A DataFrame has no order, and the search must see the same one every time.
    rows = rows.where(is_drawn([rows[alias] for alias in ids])).orderBy(*ids, *plan.tasks.order)
    sample = rows.toArrow()
    plan.tasks.refuse_ties(recipe._native, sample)
    if labels is not None:
        drawn = labels.where(is_drawn(label_ids))
        wanted = [*recipe._native.key_names(), *as_names(target)]
        used = sorted({at for found in _core.matching_names(names, wanted) for at in found})
        drawn = drawn.select([drawn[at] for at in used])
        sampled_labels = (
            drawn.orderBy(drawn.columns).toArrow().rename_columns([names[at] for at in used])
        )
    log = sample.select(range(len(plan.names))).rename_columns(plan.names)
    return recipe.fit(log, asof=sampled_labels, target=target)
