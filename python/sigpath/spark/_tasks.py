"""What runs on the executors: Arrow batches in, Arrow batches out."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from sigpath import _core
from sigpath._frames import Arrow, Result
from sigpath._recipes import EventRecipe, Recipe
from sigpath.spark._batches import repeats, whole_groups

Batches = Iterable[pa.RecordBatch]

# The rows in a batch that goes back to Spark, as in those that come from it.
_BATCH_ROWS = 10_000


@dataclasses.dataclass(frozen=True)
class Tasks:
    """The steps of a job. Their batches start with the user's columns, under plain aliases."""

    recipe: Recipe | EventRecipe
    # The names that the user's columns had.
    names: list[str]
    by: list[str]
    order: list[str]
    # About how many rows go into one call.
    call_rows: int = 1
    # Windows end at the same rows in a piece that starts a multiple of this into its group.
    step: int = 1
    # Whether to give the number of groups that have each word, in place of the features.
    counts_words: bool = False

    def add_moments(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """Adds a column by which times that must be parsed can be sorted."""
        native = self.recipe._native
        for batch in filter(len, batches):
            moments = self.shard(native, pa.table(batch)).moments()
            yield pa.record_batch([*batch.columns, moments], [*batch.schema.names, "moment"])

    def add_kept(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """Adds a column that says whether a row has no gap."""
        native = self.recipe._native
        for batch in filter(len, batches):
            kept = self.shard(native, pa.table(batch)).kept_rows()
            yield pa.record_batch([*batch.columns, kept], [*batch.schema.names, "kept"])

    def groups(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """The features of whole groups."""
        native = self.recipe._native
        for table in whole_groups(batches, self.by, self.call_rows):
            result = Result(*self.shard(native, table).apply(None, _threads()))
            self._refuse_ties(native, table)
            yield from self._finish(table, result)

    def overlapping_pieces(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """The rolling or fading features of the pieces of long groups.

        A piece's own rows start at the position ``piece`` in its group. The rows before those, from
        ``start``, are there for its first windows.
        """
        native = self.recipe._native
        for table in whole_groups(batches, [*self.by, "piece"]):
            piece, start = table["piece"][0].as_py(), table["start"][0].as_py()
            # Copies of the first row make the windows end where those of the whole group do. No
            # window that is kept reaches them.
            padding = start % self.step
            padded = pa.concat_tables([table.take(np.zeros(padding, int)), table])
            result = Result(*self.shard(native, padded).apply(None, _threads()))
            self._refuse_ties(native, table)
            overlap = int(result.rows.searchsorted(padding + piece - start))
            yield from self._finish(padded, result, overlap)

    def stretches(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """The two end rows of each piece. The first also has the piece's signature."""
        native = self.recipe._native
        for table in whole_groups(batches, [*self.by, "piece"]):
            ends, stretch = self.shard(native, table).stretch(_threads())
            self._refuse_ties(native, table)
            table = table.take(ends).append_column("stretch", pa.array([stretch, None]))
            yield from table.to_batches()

    def joins(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """The features of long groups, from the rows that `stretches` gave."""
        native = self.recipe._native
        for table in whole_groups(batches, self.by):
            stretches = table["stretch"].drop_null().to_pylist()
            result = Result(*self.shard(native, table).apply(stretches, _threads()))
            yield from self._finish(table, result)

    def shard(self, native: _core.Recipe, table: pa.Table) -> _core.Shard:
        """Some rows, as the core takes them."""
        return _core.Shard(native, self._frame(table))

    def _frame(self, table: pa.Table) -> Arrow:
        return Arrow(pa.table(table.columns[: len(self.names)], self.names), ())

    def _refuse_ties(self, native: _core.Recipe, table: pa.Table) -> None:
        tied = np.flatnonzero(repeats(table, [*self.order, *self.by]))
        if len(tied):
            place = self.shard(native, table).locate(tied[0])
            what = "time" if len(self.order) == 1 else "time and tiebreak"
            raise ValueError(
                f"{place} has the same {what} as another row of its group, and a DataFrame has no "
                "order; set tiebreak to the columns that order such rows"
            )

    def _finish(self, table: pa.Table, result: Result, skip: int = 0) -> list[pa.RecordBatch]:
        if self.counts_words and result.words:
            places, _, columns = result.words
            counts = np.bincount(places.view(np.intp), minlength=len(columns))
            table = pa.table({"column": columns.view(np.int64), "groups": counts})
        else:
            table = self._frame(table).build(result)[skip:]
            if result.words:
                table = table.set_column(len(result.keys), "word", table["word"].cast(pa.string()))
            table = table.rename_columns(aliases(table.num_columns))
        return list(table.to_batches(_BATCH_ROWS))


def aliases(count: int) -> list[str]:
    """Names for columns that Spark cannot take for a path into a struct, or for each other."""
    return [f"c{position}" for position in range(count)]


def _threads() -> int:
    return int(TaskContext.get().cpus())
