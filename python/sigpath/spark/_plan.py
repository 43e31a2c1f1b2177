"""Builds the Spark query for a recipe."""

import dataclasses
import operator
from collections.abc import Callable
from typing import NamedTuple

from pyspark.sql import DataFrame, types
from pyspark.sql import functions as sql

from sigpath import _core
from sigpath._frames import Arrow, Result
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

    asof: DataFrame | None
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
        self.rows = plain_columns(df, used)
        self.piece_rows = options.piece_rows
        if self.piece_rows is not None and operator.index(self.piece_rows) < 1:
            raise ValueError(f"piece_rows must be at least 1, not {self.piece_rows}")

        by = [self.alias(name) for name in as_names(recipe.by)]
        self.tasks = Tasks(recipe, self.names, by, [])
        self.cutoffs, no_cutoffs = None, None
        if options.asof is not None:
            self.cutoffs, names = _cutoff_columns(options.asof, native.key_names())
            self.tasks = dataclasses.replace(self.tasks, cutoff_names=names)
            no_cutoffs = Arrow(self.cutoffs.limit(0).toArrow().rename_columns(names), ())
        # No rows are enough to check the types, and to learn the result's columns.
        shard = self.tasks.shard(native, self.rows.limit(0).toArrow(), no_cutoffs)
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
        keyed = self.rows if self.cutoffs is None else self.cutoffs
        kinds = [keyed.schema[position].dataType for position, _ in keys]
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

    def channel_moments(self) -> DataFrame:
        """The ``moments`` of the channels in each of some parts of the table."""
        tasks, schema = self.tasks, "moments array<array<double>>"
        if self.cutoffs is None:
            return self.rows.mapInArrow(tasks.channel_moments, schema)
        return _map_sorted(
            self._among_rows(self.cutoffs), tasks.by, [], tasks.channel_moments, schema
        )

    def _among_rows(self, cutoffs: DataFrame) -> DataFrame:
        """The rows and the cut-offs in one table, as `Tasks.cutoff_names` describes it."""
        ids = {"all": sql.lit(0)} if self.tasks.by == ["all"] else {}
        for name in as_names(self.tasks.recipe.by):
            field = cutoffs.schema[_core.find_column(self.tasks.cutoff_names, name)]
            kind = self.rows.schema[self.alias(name)].dataType
            check_ids_match(name, kind, field.dataType)
            # This only brings a cut-off to its group's task, where the id as it was given decides.
            ids[self.alias(name)] = cutoffs[field.name].try_cast(kind)
        cutoffs = cutoffs.select(
            *(column.alias(name) for name, column in ids.items()),
            sql.lit(True).alias("is_cutoff"),
            *(cutoffs[name].alias(f"cutoff_{name}") for name in cutoffs.columns),
        )
        rows = self.rows.withColumn("is_cutoff", sql.lit(False))
        return rows.unionByName(cutoffs, allowMissingColumns=True)

    def _run(self, tasks: Tasks, schema: types.StructType | str) -> DataFrame:
        by, order = tasks.by, tasks.order
        if self.cutoffs is not None:
            return _map_sorted(self._among_rows(self.cutoffs), by, order, tasks.groups, schema)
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


def _cutoff_columns(asof: DataFrame, keys: list[str]) -> tuple[DataFrame, list[str]]:
    """The ``by`` and ``time`` columns of some cut-offs, and the names that they had."""
    try:
        used = sorted({_core.find_column(asof.columns, name) for name in keys})
    except ValueError as error:
        raise ValueError(f"in asof: {error}") from None
    return plain_columns(asof, used), [asof.columns[position] for position in used]


def check_ids_match(name: str, in_rows: types.DataType, in_cutoffs: types.DataType) -> None:
    """The core matches ids by their text, which Spark spells alike only for whole numbers."""
    kinds = (in_rows, in_cutoffs)
    has_whole = any(isinstance(kind, types.IntegralType) for kind in kinds)
    are_plain = all(isinstance(kind, types.NumericType | types.StringType) for kind in kinds)
    if in_rows != in_cutoffs and not (has_whole and are_plain):
        raise TypeError(
            f"the ids in {name!r} are {in_rows.simpleString()}, but in asof they are "
            f"{in_cutoffs.simpleString()}; cast them to one type"
        )


def plain_columns(df: DataFrame, positions: list[int]) -> DataFrame:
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
