"""What runs on the executors: Arrow batches in, Arrow batches out."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import TaskContext

from sigpath import _core
from sigpath._frames import Arrow, Result
from sigpath._recipes import EventRecipe, Recipe
from sigpath.spark._batches import repeats, whole_groups

Batches = Iterable[pa.RecordBatch]

# The rows in a batch that goes back to Spark, as in those that come from it.
_BATCH_ROWS = 10_000
# More batches to a set of moments leave the driver fewer to collect, but take a task more memory.
_MOMENT_BATCHES = 16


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
    # The names that any cut-offs' columns had. Those are then the last of a batch of whole groups,
    # whose column ``is_cutoff`` tells the rows of the two tables apart.
    cutoff_names: list[str] = dataclasses.field(default_factory=list)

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
        """The features of whole groups, at any cut-offs."""
        native = self.recipe._native
        for table in whole_groups(batches, self.by, self.call_rows):
            rows, cutoffs = self._separate(table)
            shard, threads = self.shard(native, rows, cutoffs), _threads()
            # A group counts once for a word, however many cut-offs it has.
            found = (
                shard.apply_at_last(threads) if self.counts_words else shard.apply(None, threads)
            )
            self.refuse_ties(native, rows)
            yield from self._finish(cutoffs or self._frame(rows), Result(*found))

    def channel_moments(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """Rows of each channel's count, mean and sum of squares. Cut-offs need whole groups."""
        native = self.recipe._native
        if self.cutoff_names:
            tables = whole_groups(batches, self.by, self.call_rows)
        else:
            tables = _joined(batches, _MOMENT_BATCHES)
        for table in tables:
            moments = self.shard(native, *self._separate(table)).channel_moments(_threads())
            yield pa.record_batch([pa.array([moments])], ["moments"])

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
            self.refuse_ties(native, table)
            overlap = int(result.rows.searchsorted(padding + piece - start))
            yield from self._finish(self._frame(padded), result, overlap)

    def stretches(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """The two end rows of each piece. The first also has the piece's signature."""
        native = self.recipe._native
        for table in whole_groups(batches, [*self.by, "piece"]):
            ends, stretch = self.shard(native, table).stretch(_threads())
            self.refuse_ties(native, table)
            table = table.take(ends).append_column("stretch", pa.array([stretch, None]))
            yield from table.to_batches()

    def joins(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        """The features of long groups, from the rows that `stretches` gave."""
        native = self.recipe._native
        for table in whole_groups(batches, self.by):
            stretches = table["stretch"].drop_null().to_pylist()
            result = Result(*self.shard(native, table).apply(stretches, _threads()))
            yield from self._finish(self._frame(table), result)

    def shard(
        self, native: _core.Recipe, table: pa.Table, cutoffs: Arrow | None = None
    ) -> _core.Shard:
        """Some rows, as the core takes them."""
        return _core.Shard(native, self._frame(table), cutoffs)

    def _separate(self, table: pa.Table) -> tuple[pa.Table, Arrow | None]:
        """The rows of the user's table, and any cut-offs that came among them."""
        if not self.cutoff_names:
            return table, None
        cutoffs = pa.table(table.columns[-len(self.cutoff_names) :], self.cutoff_names)
        is_cutoff = table["is_cutoff"]
        return table.filter(pc.invert(is_cutoff)), Arrow(cutoffs.filter(is_cutoff), ())

    def _frame(self, table: pa.Table) -> Arrow:
        return Arrow(pa.table(table.columns[: len(self.names)], self.names), ())

    def refuse_ties(self, native: _core.Recipe, table: pa.Table) -> None:
        """Fails if some rows, which are in order, have no order among themselves."""
        tied = np.flatnonzero(repeats(table, [*self.order, *self.by]))
        if len(tied):
            place = self.shard(native, table).locate(tied[0])
            what = "time" if len(self.order) == 1 else "time and tiebreak"
            raise ValueError(
                f"{place} has the same {what} as another row of its group, and a DataFrame has no "
                "order; set tiebreak to the columns that order such rows"
            )

    def _finish(self, keys: Arrow, result: Result, skip: int = 0) -> list[pa.RecordBatch]:
        if self.counts_words and result.words:
            places, _, columns = result.words
            counts = np.bincount(places.view(np.intp), minlength=len(columns))
            table = pa.table({"column": columns.view(np.int64), "groups": counts})
        else:
            table = keys.build(result)[skip:]
            if result.words:
                table = table.set_column(len(result.keys), "word", table["word"].cast(pa.string()))
            table = table.rename_columns(aliases(table.num_columns))
        return list(table.to_batches(_BATCH_ROWS))


def aliases(count: int) -> list[str]:
    """Names for columns that Spark cannot take for a path into a struct, or for each other."""
    return [f"c{position}" for position in range(count)]


def _joined(batches: Batches, count: int) -> Iterator[pa.Table]:
    """Tables of up to so many batches."""
    rest = filter(len, batches)
    while some := list(itertools.islice(rest, count)):
        yield pa.Table.from_batches(some)


def _threads() -> int:
    return int(TaskContext.get().cpus())
