"""Rows as of cut-offs, and live updates, against the ways to get them by hand."""

import argparse
import functools
import itertools
import os
from collections.abc import Callable

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=["cutoffs", "updates", "one_row"])
parser.add_argument("--threads", type=int, default=os.cpu_count())
ARGUMENTS = parser.parse_args()
THREADS = ARGUMENTS.threads
# Polars reads this once, when it is imported.
os.environ["POLARS_MAX_THREADS"] = str(THREADS)

import numpy as np  # noqa: E402
import polars as pl  # noqa: E402
import pysiglib  # noqa: E402

import sigpath as sp  # noqa: E402
from harness import duration, header, race, row, sample  # noqa: E402

CHANNELS, DEPTH = ["a", "b", "c"], 3
WINDOWS = {"none": None, "Rolling(21)": sp.Rolling(21), "Fading(21)": sp.Fading(21)}
# The script is timed on one group in this many, since its join would not fit in memory.
SCRIPT_SHARE = 50


def recipe(window: sp.Rolling | sp.Fading | None) -> sp.Recipe:
    """Three channels at depth 3."""
    return sp.Recipe(DEPTH, channels=CHANNELS, by="id", time="t", window=window)


def table(groups: int, length: int) -> pl.DataFrame:
    """Groups of one length, each together and in order of time."""
    ids, times = np.divmod(np.arange(groups * length), length)
    values = np.random.default_rng(0).standard_normal((len(CHANNELS), len(ids)))
    return pl.DataFrame({"id": ids, "t": times, **dict(zip(CHANNELS, values, strict=True))})


def script(rows: pl.DataFrame, labels: pl.DataFrame) -> np.ndarray:
    """A join, a filter, and one call of pySigLib for all the histories of each length."""
    labels = labels.rename({"t": "cutoff"}).with_row_index("label")
    joined = labels.join(rows, on="id", maintain_order="left_right")
    joined = joined.filter(pl.col("t") <= pl.col("cutoff"))
    points = joined.select(CHANNELS).to_numpy(order="c")
    lengths = np.bincount(joined["label"].to_numpy(), minlength=len(labels))
    starts = lengths.cumsum() - lengths
    out = np.zeros((len(labels), sp.signature_length(len(CHANNELS), DEPTH)))
    for length in np.unique(lengths[lengths > 1]):
        (alike,) = np.nonzero(lengths == length)
        paths = points[starts[alike, None] + np.arange(length)]
        out[alike] = pysiglib.sig(paths, DEPTH, n_jobs=THREADS)
    return out


def best_of_two(function: Callable[..., object], *arguments: object, **options: object) -> float:
    """Seconds for a call that takes too long to race."""
    return min(sample(functools.partial(function, *arguments, **options)) for _ in range(2))


def cutoffs() -> None:
    """A million cut-offs, in no order, on ten million rows."""
    header(
        "Cut-offs", "groups, rows each", "features", "time", "over rolling", "lead on the script"
    )
    rng = np.random.default_rng(1)
    for groups, length in [(10_000, 1000), (100_000, 100)]:
        rows = table(groups, length)
        labels = pl.DataFrame(
            {"id": rng.integers(0, groups, 10**6), "t": rng.integers(0, length, 10**6)}
        )
        rolling = best_of_two(recipe(sp.Rolling(21)).apply, rows, threads=THREADS)
        few = [part.filter(pl.col("id") % SCRIPT_SHARE == 0) for part in (rows, labels)]
        by_script = SCRIPT_SHARE * best_of_two(script, *few)
        for name, window in WINDOWS.items():
            best = best_of_two(recipe(window).apply, rows, asof=labels, threads=THREADS)
            lead = f"{by_script / best:.0f}x" if window is None else ""
            row((groups, length), name, duration(best), f"{best / rolling:.2f}x", lead)


def updates() -> None:
    """One row for each of 10,000 groups."""
    header("An update of 10,000 groups", "window", "time", "a loop over streams", "ratio")
    history, clock = table(10_000, 30), itertools.count(30)
    rows = history.filter(pl.col("t") == 0)
    for name, window in WINDOWS.items():
        live, streams = recipe(window).stream(), {}
        live.update(history)
        for (group,), part in history.group_by("id"):
            streams[group] = sp.Stream(len(CHANNELS), DEPTH, window=window)
            streams[group].push(part[CHANNELS].to_numpy(), part["t"].to_numpy())

        def loop(streams: dict[int, sp.Stream] = streams) -> np.ndarray:
            time, out = next(clock), []
            for group, point in zip(
                rows["id"].to_list(), rows[CHANNELS].to_numpy(order="c"), strict=True
            ):
                streams[group].push(point, time)
                out.append(streams[group].signature())
            return np.array(out)

        def update(live: sp.Live = live) -> pl.DataFrame:
            return live.update(rows.with_columns(t=next(clock)), threads=THREADS)

        best = race({"sigpath": update, "loop": loop}, 1.0)
        row(name, *map(duration, best.values()), f"{best['loop'] / best['sigpath']:.1f}x")


def one_row() -> None:
    """A row from a dict, over a stream's push and read."""
    header("One row", "window", "time", "a stream's", "ratio")
    point, clock = np.array([0.1, 0.2, 0.3]), itertools.count()
    for name, window in WINDOWS.items():
        live, stream = recipe(window).stream(), sp.Stream(len(CHANNELS), DEPTH, window=window)

        def push(stream: sp.Stream = stream) -> np.ndarray:
            stream.push(point, next(clock))
            return stream.signature()

        def update(live: sp.Live = live) -> dict[str, float]:
            return live.update({"id": 7, "t": next(clock), "a": 0.1, "b": 0.2, "c": 0.3})

        best = race({"sigpath": update, "stream": push})
        row(name, *map(duration, best.values()), f"{best['sigpath'] / best['stream']:.1f}x")


if __name__ == "__main__":
    for part in ARGUMENTS.parts:
        {"cutoffs": cutoffs, "updates": updates, "one_row": one_row}[part]()
