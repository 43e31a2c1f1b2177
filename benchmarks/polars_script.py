"""What a careful user of polars and pySigLib would write for a table's signatures."""

import itertools
import sys

import numpy as np
import polars as pl
import pysiglib

CHANNELS, DEPTH = ["a", "b", "c", "d"], 3
NAMES = [
    "".join(word)
    for level in range(DEPTH)
    for word in itertools.product(CHANNELS, repeat=level + 1)
]


def script(frame: pl.DataFrame) -> pl.DataFrame:
    """Sorts once, then makes one batched call for each length of group."""
    frame = frame.sort("id", "t")
    runs = frame["id"].rle().struct.unnest()
    lengths = runs["len"].to_numpy().astype(np.intp)
    starts, values = lengths.cumsum() - lengths, frame.select(CHANNELS).to_numpy(order="c")
    out = np.empty((len(lengths), len(NAMES)))
    for length in np.unique(lengths):
        (chosen,) = np.nonzero(lengths == length)
        paths = values.take(starts[chosen, None] + np.arange(length), axis=0)
        out[chosen] = pysiglib.sig(paths, DEPTH, n_jobs=pl.thread_pool_size())
    return pl.DataFrame(out, NAMES).insert_column(0, runs["value"].alias("id"))


if __name__ == "__main__":
    script(pl.read_parquet(sys.argv[1])).write_parquet(sys.argv[2])
