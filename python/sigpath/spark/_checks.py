"""The checks that need the whole table, which no single task sees.

Each is a branch of the query that raises or gives no rows, so that the call stays lazy.
"""

from collections.abc import Callable, Iterator, Mapping

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sigpath._recipes import EventRecipe, Recipe, as_names
from sigpath.spark._tasks import Batches, aliases


def of_whole_table(
    rows: DataFrame, recipe: Recipe | EventRecipe, alias: Callable[[str], str], schema: StructType
) -> Iterator[DataFrame]:
    """The branches that a recipe needs, with the result's schema."""
    if isinstance(recipe, EventRecipe) and recipe.vocabulary:
        types = event_types(rows, recipe, alias)
        yield _checking(types, lambda table: _check_types(recipe, table), schema)
    elif isinstance(recipe, Recipe) and (names := _dropping_channels(recipe)):
        trial = Recipe(1, channels=names, missing="drop", decimal=recipe.decimal, na=recipe.na)
        verdicts = rows.select(*map(alias, names)).mapInArrow(
            lambda batches: _try_dropping(trial, batches), "refusal string"
        )
        yield _checking(verdicts, _check_verdicts, schema)


def event_types(rows: DataFrame, recipe: EventRecipe, alias: Callable[[str], str]) -> DataFrame:
    """The distinct rows of the columns that make up an event's type."""
    columns = [alias(name) for name in as_names(recipe.event)]
    # A missing type is refused later, by a task that can name its group.
    return rows.select(columns).toDF(*aliases(len(columns))).distinct().dropna()


def _dropping_channels(recipe: Recipe) -> list[str]:
    """The channels in which a gap drops its row."""
    if isinstance(recipe.missing, Mapping):
        return [str(name) for name, policy in recipe.missing.items() if policy == "drop"]
    return as_names(recipe.channels) if recipe.missing == "drop" else []


def _checking(rows: DataFrame, check: Callable[[pa.Table], None], schema: StructType) -> DataFrame:
    def step(batches: Batches) -> Batches:
        if gathered := list(batches):
            check(pa.Table.from_batches(gathered))
        return iter(())

    return rows.repartition(1).mapInArrow(step, schema)


def _check_types(recipe: EventRecipe, types: pa.Table) -> None:
    """Raises if a type nearly matches one of the vocabulary."""
    EventRecipe(1, event=types.column_names, vocabulary=recipe.vocabulary, long=True).apply(types)


def _try_dropping(trial: Recipe, batches: Batches) -> Iterator[pa.RecordBatch]:
    """Why no row of a partition is kept, or a null at the first batch with one that is."""
    refusal = None
    for batch in filter(len, batches):
        try:
            trial.apply(pa.table(batch.columns, as_names(trial.channels)), threads=1)
        except ValueError as error:
            refusal = str(error)
        else:
            yield pa.record_batch([pa.nulls(1, pa.string())], ["refusal"])
            return
    if refusal:
        yield pa.record_batch([pa.array([refusal])], ["refusal"])


def _check_verdicts(verdicts: pa.Table) -> None:
    if len(verdicts) and verdicts["refusal"].null_count == 0:
        raise ValueError(f"no row of the DataFrame is kept. In one batch: {verdicts[0][0]}")
