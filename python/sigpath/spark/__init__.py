"""The recipes of `sigpath.features` and `sigpath.event_features`, on Spark DataFrames.

Spark sorts the rows and deals them out, and each task hands whole Arrow batches to the same table
layer that a local call uses. A group with too many rows for one task is cut by time.
"""

from typing import cast

from pyspark.sql import DataFrame

from sigpath._patterns import labels_or_asof
from sigpath._recipes import Columns, Decimal, EventRecipe, Recipe
from sigpath.spark._fit import (
    AnyRecipe,
    fit_channels,
    fit_decimal,
    fit_scales,
    fit_vocabulary,
    fit_words,
)
from sigpath.spark._plan import Options, Plan
from sigpath.spark._search import fit_patterns

__all__ = ["event_features", "features", "fit"]

# The driver holds some 100 bytes for each.
_SAMPLE_ROWS = 5_000_000


def features(
    df: DataFrame,
    recipe: Recipe,
    *,
    asof: DataFrame | None = None,
    tiebreak: Columns = None,
    piece_rows: int | None = None,
    decimal: Decimal = None,
) -> DataFrame:
    """The columns and numbers of ``recipe.apply``, in no particular order of rows.

    Args:
        df: A row for each point. It is read more than once, so it must not change.
        recipe: It needs a ``time``, since a DataFrame has no order. Any ``scale`` must have been
            fitted.
        asof: Cut-offs, in the ``by`` and ``time`` columns. The result has a row for each, from that
            group's rows at or before it. No group is then cut into pieces.
        tiebreak: The columns that order rows of one group with the same time. Rows that are still
            tied are an error.
        piece_rows: About how many rows of one group a task takes. By default a million, or fewer
            for rolling or fading windows with many features.
        decimal: The decimal mark of numbers held as text, in place of the recipe's. By default, the
            one that the first rows show.
    """
    _check(df, asof, recipe, Recipe)
    recipe = fit_decimal(df, fit_channels(df, recipe), decimal)
    return Plan(df, recipe, Options(asof, tiebreak, piece_rows)).features()


def event_features(
    df: DataFrame,
    recipe: EventRecipe,
    *,
    asof: DataFrame | None = None,
    tiebreak: Columns = None,
    piece_rows: int | None = None,
    decimal: Decimal = None,
) -> DataFrame:
    """Like `features`, for a log of events. A recipe with no vocabulary is first fitted."""
    _check(df, asof, recipe, EventRecipe)
    recipe, options = fit_decimal(df, recipe, decimal), Options(asof, tiebreak, piece_rows)
    if recipe._searches():
        recipe = fit_patterns(df, recipe, options, asof, None, _SAMPLE_ROWS)
    elif recipe.vocabulary is None:
        # A long result has no columns to settle, and so needs no pass to count the words.
        keeps_all = recipe.long and recipe.min_count == 1
        recipe = (fit_vocabulary if keeps_all else fit_words)(df, recipe, options)
    return Plan(df, recipe, options).features()


def fit(
    df: DataFrame,
    recipe: AnyRecipe,
    labels: DataFrame | None = None,
    *,
    target: str | None = None,
    asof: DataFrame | None = None,
    tiebreak: Columns = None,
    piece_rows: int | None = None,
    sample_rows: int = _SAMPLE_ROWS,
    decimal: Decimal = None,
) -> AnyRecipe:
    """What ``recipe.fit`` gives. Only event types, chosen words and moments are collected.

    A recipe with ``max_words`` is instead fitted on the driver, to a sample of whole groups with
    about ``sample_rows`` rows. Its ``min_count`` and its supports are then of that sample.
    """
    asof = labels_or_asof(labels, asof, target)
    _check(df, asof, recipe, EventRecipe if isinstance(recipe, EventRecipe) else Recipe)
    searches = isinstance(recipe, EventRecipe) and recipe._searches()
    if target is not None and not searches:
        raise ValueError("a target needs an EventRecipe with max_words that is not yet fitted")
    options = Options(asof, tiebreak, piece_rows)
    if isinstance(recipe, EventRecipe):
        fitted = fit_decimal(df, recipe, decimal)
        if searches:
            return cast(AnyRecipe, fit_patterns(df, fitted, options, asof, target, sample_rows))
        if fitted.vocabulary is None:
            return cast(AnyRecipe, fit_words(df, fitted, options))
        return fitted
    named = fit_decimal(df, fit_channels(df, recipe), decimal)
    return cast(AnyRecipe, fit_scales(df, named, options))


def _check(df: object, asof: object, recipe: object, kind: type) -> None:
    if not isinstance(df, DataFrame):
        raise TypeError(
            f"df must be a Spark DataFrame, not {type(df).__name__}; use recipe.apply for others"
        )
    if not isinstance(asof, DataFrame | None):
        raise TypeError(
            f"asof must be a Spark DataFrame, not {type(asof).__name__}; use spark.createDataFrame"
        )
    if not isinstance(recipe, kind):
        raise TypeError(f"recipe must be an sp.{kind.__name__}, not {type(recipe).__name__}")
    if df.isStreaming or (asof is not None and asof.isStreaming):
        raise ValueError(
            "a streaming DataFrame cannot be sorted; use recipe.stream() for live features"
        )
