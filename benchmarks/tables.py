"""Tables against a polars and pySigLib script, and the command line's memory and scaling."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=["frames", "files", "streaming"])
parser.add_argument("--threads", type=int, default=os.cpu_count())
ARGUMENTS = parser.parse_args()
THREADS = ARGUMENTS.threads
# Polars reads this once, when it is imported.
os.environ["POLARS_MAX_THREADS"] = str(THREADS)

import numpy as np  # noqa: E402
import polars as pl  # noqa: E402

import sigpath as sp  # noqa: E402
from harness import against_peers, duration, header, row  # noqa: E402
from polars_script import CHANNELS, DEPTH, script  # noqa: E402

SCRIPT = Path(__file__).resolve().with_name("polars_script.py")
COLUMNS = ("table", "sigpath", "peer", "its time", "ratio")
COMMAND = Path(sys.executable).with_name("sigpath")
FLAGS = f"--depth {DEPTH} --channels a,b,c,d --time t"
# Runs a command from a small process, since a child's peak memory starts at its parent's.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def table(rows: int, groups: int) -> pl.DataFrame:
    """Groups whose lengths vary up to ninefold, each together and in order of time."""
    rng = np.random.default_rng(0)
    shares = rng.uniform(1, 9, groups)
    ids = np.repeat(np.arange(groups), rng.multinomial(rows - groups, shares / shares.sum()) + 1)
    values = {name: rng.standard_normal(rows) for name in CHANNELS}
    return pl.DataFrame({"id": ids, "t": np.arange(rows), **values})


def features(frame: object) -> object:
    """What the script does."""
    return sp.features(frame, DEPTH, channels=CHANNELS, by="id", time="t", threads=THREADS)


def variations() -> dict[str, pl.DataFrame]:
    """The goal's table in two orders and with two kinds of id, and some other sizes."""
    grouped = table(5_000_000, 100_000)
    return {
        "5M in 100k, grouped": grouped,
        "5M in 100k, shuffled": grouped.sample(fraction=1, shuffle=True, seed=0),
        "5M in 100k, text ids": grouped.with_columns(id="user-" + pl.col("id").cast(pl.String)),
        "2M in 400k": table(2_000_000, 400_000),
        "2M in 20": table(2_000_000, 20),
        "1,000 in 20": table(1000, 20),
    }


def frames() -> None:
    """Races ``sp.features`` on frames in memory."""
    header(f"Frames, {THREADS} thread(s)", *COLUMNS)
    for label, frame in variations().items():
        ours, theirs = (result.sort("id").drop("id") for result in (features(frame), script(frame)))
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11 * np.abs(theirs).max())
        against_peers(
            label, {"sigpath": lambda f=frame: features(f), "script": lambda f=frame: script(f)}
        )
    frame = table(5_000_000, 100_000)
    as_pandas = frame.to_pandas()
    against_peers(
        "5M in 100k, pandas",
        {"sigpath": lambda: features(as_pandas), "script": lambda: script(frame)},
    )


def files() -> None:
    """Races the whole command against the script: as a process, and with its imports done."""
    header(f"Parquet to Parquet, {THREADS} thread(s)", *COLUMNS)
    flags = f"features in.parquet {FLAGS} --by id --threads {THREADS} -o out.parquet".split()

    def afresh(call: Callable[[], object]) -> Callable[[], object]:
        # Some file systems flush a file that replaces another.
        return lambda: (call(), os.remove("out.parquet"))

    command = afresh(lambda: subprocess.run([COMMAND, *flags], check=True))
    peers = {
        "script": lambda: subprocess.run(
            [sys.executable, SCRIPT, "in.parquet", "out.parquet"], check=True
        ),
        "script, warm": lambda: script(pl.read_parquet("in.parquet")).write_parquet("out.parquet"),
    }
    for label, frame in list(variations().items())[:3]:
        frame.write_parquet("in.parquet")
        for name, peer in peers.items():
            against_peers(label, {"sigpath": command, name: afresh(peer)})


def streaming() -> None:
    """Peak memory and time for ten times the rows."""
    header("Streaming", "job", "2M rows", "20M rows", "growth", "peak memory")
    jobs = {
        "groups, Parquet": (50, f"features in.parquet {FLAGS} --by id -o out.parquet"),
        "groups, CSV": (50, f"features in.csv {FLAGS} --by id -o out.csv"),
        "one series": (None, f"features in.parquet {FLAGS} -o out.parquet"),
        "one series, rolling": (
            None,
            "features in.parquet --depth 2 --channels a,b --time t --rolling 21 -o out.parquet",
        ),
        "events": (50, "events in.parquet --depth 2 --event kind --by id --time t -o out.parquet"),
    }
    for label, (length, command) in jobs.items():
        seconds, peaks = [], []
        for rows in (2_000_000, 20_000_000):
            frame = table(rows, rows // (length or rows)).with_columns(kind=pl.col("t").hash() % 8)
            (frame.write_csv if "in.csv" in command else frame.write_parquet)(command.split()[1])
            start = time.perf_counter()
            peaks.append(
                int(
                    subprocess.check_output(
                        [sys.executable, "-c", MEASURE, COMMAND, *command.split()]
                    )
                )
            )
            seconds.append(time.perf_counter() - start)
        memory = " and ".join(f"{peak * 1024 / 1e6:.0f} MB" for peak in peaks)
        row(label, *map(duration, seconds), f"{seconds[1] / seconds[0]:.1f}x", memory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in ARGUMENTS.parts:
            {"frames": frames, "files": files, "streaming": streaming}[part]()
