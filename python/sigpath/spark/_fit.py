"""Fixes a recipe's channels, decimal mark, scales or words by a Spark DataFrame."""

import dataclasses
from typing import TypeVar, cast

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType

from sigpath import _core
from sigpath._frames import Arrow
from sigpath._recipes import Decimal, EventRecipe, Recipe, as_names
from sigpath.spark._checks import event_types
from sigpath.spark._plan import Options, Plan
from sigpath.spark._tasks import aliases

AnyRecipe = TypeVar("AnyRecipe", bound=Recipe | EventRecipe)

# The rows whose text settles the decimal mark.
_SAMPLE_ROWS = 1000


def fit_channels(df: DataFrame, recipe: Recipe) -> Recipe:
    """The recipe with its channels named."""
    return Recipe._of(recipe._native.with_channels(df.columns))


def fit_decimal(df: DataFrame, recipe: AnyRecipe, decimal: Decimal) -> AnyRecipe:
    """The recipe with the mark that is given, or else that its numbers show if they are text."""
    numbers = as_names(recipe.weight if isinstance(recipe, EventRecipe) else recipe.channels)
    is_text = [isinstance(field.dataType, StringType) for field in df.schema]
    texts = [at for at in (_core.find_column(df.columns, name) for name in numbers) if is_text[at]]
    if texts and not (decimal or recipe.decimal):
        rows = df.toDF(*aliases(len(is_text))).limit(_SAMPLE_ROWS)
        rows = rows.select([rows[at] if keep else sql.lit("") for at, keep in enumerate(is_text)])
        sample = pa.table(rows.toDF(*aliases(len(is_text))).toArrow().columns, df.columns)
        decimal = "," if _core.has_decimal_comma(Arrow(sample, ()), texts) else "."
    return cast(AnyRecipe, recipe._with_decimal(decimal))


def fit_scales(df: DataFrame, recipe: Recipe, options: Options) -> Recipe:
    """The recipe, whose channels are named, with any scales that it lacks."""
    if recipe.scale is None or recipe.scales is not None:
        return recipe
    # A plan needs scales, and these change no value.
    unscaled = dataclasses.replace(recipe, scales=[(0.0, 1.0)] * len(as_names(recipe.channels)))
    parts = Plan(df, unscaled, options).channel_moments().toArrow()["moments"].to_pylist()
    # Rounding depends on the order of merging, which must not be that in which tasks finish.
    return Recipe._of(recipe._native.with_scales(sorted(parts)))


def fit_vocabulary(df: DataFrame, recipe: EventRecipe, options: Options) -> EventRecipe:
    """The recipe with the event types that occur, whether or not its words over them do."""
    plan = Plan(df, recipe, options)
    types = event_types(plan.rows, recipe, plan.alias).toArrow()
    vocabulary = list(EventRecipe(1, event=types.column_names).fit(types).vocabulary or [])
    words = recipe.words if vocabulary or _names_words(recipe) else []
    return dataclasses.replace(recipe, vocabulary=vocabulary, words=words, min_count=1)


def fit_words(df: DataFrame, recipe: EventRecipe, options: Options) -> EventRecipe:
    """The recipe with the words that occur in at least ``min_count`` groups."""
    typed = fit_vocabulary(df, recipe, options)
    if _names_words(recipe):
        return typed
    counts = Plan(df, EventRecipe._of(typed._native.census()), options).word_counts()
    totals = counts.groupBy("column").agg(sql.sum("groups").alias("groups"))
    common = totals.where(sql.col("groups") >= int(recipe.min_count)).toArrow()
    vocabulary = [str(name) for name in typed.vocabulary or []]
    fitted = recipe._native.keeping(
        vocabulary, [(row["column"], row["groups"]) for row in common.to_pylist()]
    )
    return EventRecipe._of(fitted if options.asof is None else fitted.without_unused_types())


def _names_words(recipe: EventRecipe) -> bool:
    return not isinstance(recipe.words, str | None)
