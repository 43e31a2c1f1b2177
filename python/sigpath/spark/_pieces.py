"""Finds the long groups, and cuts them into pieces by time.

A row is a *mark* if its hash says so, which happens some 16 times in a piece's worth of rows. The
marks of a long group cut it into *cells*, and 16 cells make a piece. Since a hash depends on the
row alone, the cuts do not depend on partitions or on retries, and no count has to come first.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, LongType, StructType

from sigpath import _core
from sigpath._frames import Arrow, Result
from sigpath._recipes import Recipe
from sigpath._types import Array
from sigpath._windows import Rolling
from sigpath.spark._tasks import Tasks, aliases

# More would even out the pieces and trim their overlap, at the cost of a larger table of marks.
_CELLS_PER_PIECE = 16
# Enough to search four million marks. Any more rows go into the last piece.
_HALVINGS = 22
# More rows than any group has, and few enough for 64-bit arithmetic.
_NO_GROUP = 2**60


class Reach(NamedTuple):
    """The earlier rows of its group that a row of the result depends on."""

    rows: int
    durations: list[float | str]
    # Whether it also needs a row without gaps before all of those, for a step to start from.
    bridges_gaps: bool
    step: int


def split(rows: DataFrame, tasks: Tasks, piece_rows: int) -> tuple[DataFrame, DataFrame]:
    """The rows of the short groups, and those of the long ones with a column ``cell``."""
    place = sql.struct(*tasks.order)
    spacing = min(max(piece_rows // _CELLS_PER_PIECE, 1), _NO_GROUP)
    marks = (
        rows.where(sql.xxhash64(*tasks.by, *tasks.order) % spacing == 0)
        .groupBy(*tasks.by)
        .agg(sql.sort_array(sql.collect_list(place)).alias("marks"))
        .where(sql.size("marks") > _CELLS_PER_PIECE)
    )
    short = rows.join(sql.broadcast(marks), tasks.by, "left_anti")
    long = rows.join(sql.broadcast(marks), tasks.by).withColumn("cell", sql.lit(0))
    # A binary search for the number of marks up to each row.
    for power in reversed(range(_HALVINGS)):
        further = sql.col("cell") + 2**power
        is_passed = sql.get("marks", further - 1) <= place
        long = long.withColumn("cell", sql.when(is_passed, further).otherwise(sql.col("cell")))
    # Spark would trace a plain column back through every step, in time that triples with each.
    cell = sql.explode(sql.array("cell")).alias("cell")
    return short.select(rows.columns), long.select(*rows.columns, cell)


def apart(long: DataFrame) -> DataFrame:
    """The rows with their ``piece`` in place of their cell."""
    return long.withColumn("piece", sql.floor(sql.col("cell") / _CELLS_PER_PIECE)).drop("cell")


def overlapping(long: DataFrame, tasks: Tasks, time: list[str], reach: Reach) -> DataFrame:
    """Each row once for each piece whose windows need it. See `Tasks.overlapping_pieces`."""
    if reach.bridges_gaps:
        rows = long.mapInArrow(
            tasks.add_kept, StructType([*long.schema]).add("kept", BooleanType())
        )
    else:
        rows = long.withColumn("kept", sql.lit(True))
    cells = rows.groupBy(*tasks.by, "cell").agg(
        sql.count("*").alias("rows"),
        sql.max("kept").alias("kept"),
        *(sql.min_by(name, sql.struct(*tasks.order)).alias(name) for name in time),
    )
    schema = StructType([*cells.select(*tasks.by, "cell").schema])
    schema = schema.add("piece", LongType()).add("start", LongType())
    uses = cells.groupBy(*tasks.by).applyInArrow(
        lambda group: _deal(tasks, time, reach, group), schema
    )
    joined = long.join(sql.broadcast(uses), [*tasks.by, "cell"])
    return joined.select(*long.drop("cell").columns, "piece", "start")


def _deal(tasks: Tasks, time: list[str], reach: Reach, cells: pa.Table) -> pa.Table:
    """For one group, a row for each piece and each cell that its windows reach."""
    cells = cells.sort_by("cell")
    sizes = cells["rows"].to_numpy()
    starts, heads = sizes.cumsum() - sizes, np.arange(0, len(cells), _CELLS_PER_PIECE)
    firsts = starts.searchsorted(starts[heads] - min(reach.rows, _NO_GROUP), "right") - 1
    for duration in reach.durations:
        firsts = np.minimum(firsts, heads - _cells_within(tasks, cells, time, duration)[heads] - 1)
    if reach.bridges_gaps:
        kept = np.append(-1, np.flatnonzero(cells["kept"].to_numpy()))
        firsts = kept[kept.searchsorted(firsts.clip(0)) - 1]
    heads, firsts = _worth_cutting(heads, firsts.clip(0), starts)
    ends = np.append(heads[1:], len(cells))
    uses = cells.select([*tasks.by, "cell"]).take(np.concatenate([*map(np.arange, firsts, ends)]))
    for name, positions in (("piece", starts[heads]), ("start", starts[firsts])):
        uses = uses.append_column(name, pa.array(positions.repeat(ends - firsts)))
    return uses


def _worth_cutting(heads: Array, firsts: Array, starts: Array) -> tuple[Array, Array]:
    """Joins pieces until each has as many rows as it borrows, and none holds all of the one before.

    Otherwise windows that reach far back would make the work grow with the square of the rows.
    """
    cuts = [0]
    for piece in range(1, len(heads)):
        first, head = firsts[cuts[-1]], heads[cuts[-1]]
        borrowed, own = starts[head] - starts[first], starts[heads[piece]] - starts[head]
        if own >= borrowed and firsts[piece] > first:
            cuts.append(piece)
    return heads[cuts], firsts[cuts]


def _cells_within(tasks: Tasks, cells: pa.Table, time: list[str], duration: float | str) -> Array:
    """How many earlier cells start in the window that ends at each cell's first row.

    That is the change in a cell's number over that window, so the core's rule for times decides it.
    """
    named = zip(aliases(len(tasks.names)), tasks.names, strict=True)
    keys = {name: cells[alias] for alias, name in named if alias in (*tasks.by, *time)}
    number = "".join(keys) + "#"
    recipe = Recipe(
        1,
        channels=[number],
        by=tasks.recipe.by,
        time=tasks.recipe.time,
        time_format=tasks.recipe.time_format,
        window=Rolling(duration=duration),
    )
    frame = Arrow(pa.table({**keys, number: np.arange(len(cells))}), ())
    result = Result(*_core.Shard(recipe._native, frame).apply(None, 1))
    return np.asarray(result.values[0], int)
