"""Builds the Spark query for a recipe."""

import dataclasses
import operator
from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from sigpath import _core
from sigpath._frames import Result
from sigpath._recipes import Columns, EventRecipe, Recipe, as_names
from sigpath.spark import _checks, _pieces
from sigpath.spark._tasks import Batches, Tasks, aliases

_PIECE_ROWS = 1_000_000
# The most rows, and the most features, that one call takes on where it has a choice.
_CALL_ROWS = 2**17
_CALL_VALUES = 2**24
# A long result is reckoned at this many entries for each row.
_LONG_WIDTH = 256


class Options(NamedTuple):
    """The keyword arguments of `sigpath.spark.features`."""

    tiebreak: Columns
    piece_rows: int | None


class Plan:
    """A recipe that has been checked against a DataFrame's columns."""

    def __init__(self, df: DataFrame, recipe: Recipe | EventRecipe, options: Options) -> None:
        recipe = recipe._with_decimal(recipe.decimal or ".")
        native, tiebreak = recipe._native, as_names(options.tiebreak)
        used = native.columns_in(df.columns) + [_core.find_column(df.columns, n) for n in tiebreak]
        used = sorted(set(used))
        self.names = [df.columns[position] for position in used]
        self.rows = _plain_columns(df, used)
        self.piece_rows = options.piece_rows
        if self.piece_rows is not None and operator.index(self.piece_rows) < 1:
            raise ValueError(f"piece_rows must be at least 1, not {self.piece_rows}")

        by = [self.alias(name) for name in as_names(recipe.by)]
        self.tasks = Tasks(recipe, self.names, by, [])
        # No rows are enough to check the types, and to learn the result's columns.
        shard = self.tasks.shard(native, self.rows.limit(0).toArrow())
        self.empty, self.can_join = Result(*shard.apply(None, 1)), shard.can_join()
        reach = native.reach()
        self.reach = _pieces.Reach(*reach) if reach else None

        self.time = [self.alias(name) for name in as_names(recipe.time)]
        order = [self._sortable_time(), *map(self._sortable, tiebreak)]
        if not by:
            self.rows, by = self.rows.withColumn("all", sql.lit(0)), ["all"]
        width = _LONG_WIDTH if self.empty.words else max(len(self.empty.names), 1)
        self.tasks = dataclasses.replace(
            self.tasks, by=by, order=order, call_rows=min(-(-_CALL_VALUES // width), _CALL_ROWS)
        )

    def alias(self, name: str) -> str:
        """What one of the user's columns is called in ``rows``."""
        return aliases(len(self.names))[_core.find_column(self.names, name)]

    def features(self) -> DataFrame:
        """The result of the recipe."""
        keys, names, *_, values, words = self.empty
        number = types.FloatType() if values.itemsize == 4 else types.DoubleType()
        kinds = [self.rows.schema[position].dataType for position, _ in keys]
        kinds += [types.StringType(), number] if words else [number] * len(names)
        schema = types.StructType(list(map(types.StructField, aliases(len(kinds)), kinds)))
        result = self._run(self.tasks, schema)
        for check in _checks.of_whole_table(self.rows, self.tasks.recipe, self.alias, schema):
            result = result.union(check)
        return result.toDF(*(name for _, name in keys), *names)

    def word_counts(self) -> DataFrame:
        """For a long result: each word's ``column``, and ``groups`` that add up to its rows."""
        tasks = dataclasses.replace(self.tasks, counts_words=True)
        return self._run(tasks, "column long, groups long")

    def _run(self, tasks: Tasks, schema: types.StructType | str) -> DataFrame:
        by, order = tasks.by, tasks.order
        if not (self.reach or self.can_join):
            return _map_sorted(self.rows, by, order, tasks.groups, schema)
        short, long = _pieces.split(self.rows, tasks, self._piece_rows())
        if self.reach:
            tasks = dataclasses.replace(tasks, step=self.reach.step)
            pieces = _pieces.overlapping(long, tasks, self.time, self.reach)
            long = _map_sorted(pieces, [*by, "piece"], order, tasks.overlapping_pieces, schema)
        else:
            pieces = _pieces.apart(long)
            of_ends = types.StructType([*pieces.schema]).add("stretch", types.StringType())
            ends = _map_sorted(pieces, [*by, "piece"], order, tasks.stretches, of_ends)
            long = _map_sorted(ends, by, order, tasks.joins, schema)
        return _map_sorted(short, by, order, tasks.groups, schema).union(long)

    def _piece_rows(self) -> int:
        if not self.reach:
            return self.piece_rows or _PIECE_ROWS
        # Each row has features of its own. Even so, the overlap should be a small part of a piece.
        usual = max(self.tasks.call_rows, 4 * self.reach.rows)
        return max(self.piece_rows or usual, self.reach.step)

    def _sortable_time(self) -> str:
        kind, pattern = self.rows.schema[self.time[0]].dataType, self.tasks.recipe.time_format or ""
        is_coded = isinstance(kind, types.NumericType) and "%" in pattern
        if not (is_coded or isinstance(kind, types.StringType) or len(self.time) > 1):
            return self.time[0]
        schema = types.StructType([*self.rows.schema]).add("moment", types.LongType())
        self.rows = self.rows.mapInArrow(self.tasks.add_moments, schema)
        return "moment"

    def _sortable(self, name: str) -> str:
        kind = self.rows.schema[self.alias(name)].dataType
        if not isinstance(kind, types.AtomicType) or isinstance(kind, types.VariantType):
            raise TypeError(f"the tiebreak {name!r} holds {kind.simpleString()}, not plain values")
        return self.alias(name)


def _plain_columns(df: DataFrame, positions: list[int]) -> DataFrame:
    """Some columns under their aliases, with text that compares by its bytes as it does locally."""
    renamed = df.toDF(*aliases(len(df.columns)))
    is_text = [isinstance(field.dataType, types.StringType) for field in df.schema]
    columns = [renamed[at].cast("string") if is_text[at] else renamed[at] for at in positions]
    return renamed.select(columns).toDF(*aliases(len(columns)))


def _map_sorted(
    rows: DataFrame,
    keys: list[str],
    order: list[str],
    step: Callable[[Batches], Batches],
    schema: types.StructType | str,
) -> DataFrame:
    return rows.repartition(*keys).sortWithinPartitions(*keys, *order).mapInArrow(step, schema)
