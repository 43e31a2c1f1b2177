"""Event signatures against one-hot running totals plus pySigLib, and the cost of sparse results."""

import argparse
import resource
import subprocess
import sys

import numpy as np

import sigpath as sp
from harness import against_peers, duration, header, race, row, sample, summarise

# Sequences, events, types, depth.
GOAL_SHAPES = [(2000, 200, 16, 3), (200, 1000, 64, 2), (64, 1000, 50, 3)]
OTHER_SHAPES = [
    (1, 30, 8, 2),
    (20_000, 12, 5, 3),
    (300, 400, 3, 6),
    (8, 100_000, 20, 3),
    (500, 60, 300, 2),
]


def dense(shapes: list[tuple[int, int, int, int]], threads: int) -> None:
    """Races each shape, after checking that both sides agree."""
    import pysiglib

    header(f"Dense, {threads} thread(s)", "shape", "sigpath", "peer", "its time", "ratio")
    ratios = []
    for shape in shapes:
        sequences, events, types, depth = shape
        codes = np.random.default_rng(0).integers(0, types, (sequences, events))

        def ours(codes: np.ndarray = codes, types: int = types, depth: int = depth) -> np.ndarray:
            return sp.event_signature(codes, depth, n_types=types, threads=threads)

        def peer(codes: np.ndarray = codes, types: int = types, depth: int = depth) -> np.ndarray:
            totals = np.zeros((len(codes), codes.shape[1] + 1, types))
            np.put_along_axis(totals[:, 1:], codes[..., None], 1.0, axis=2)
            return pysiglib.sig(np.cumsum(totals, axis=1, out=totals), depth, n_jobs=threads)

        np.testing.assert_allclose(ours(), peer(), rtol=1e-9, atol=1e-9)
        ratios.append(against_peers(shape, {"sigpath": ours, "pySigLib": peer}))
    summarise(ratios)


def sparse_once(sequences: int, types: int) -> None:
    """Prints the entries, the seconds, and the growth of peak memory over the result's size."""
    codes = np.random.default_rng(0).integers(0, types, (sequences, 50))
    sp.event_signature(codes[:1], 2, n_types=types, sparse=True)
    before, results = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, []
    seconds = sample(
        lambda: results.append(sp.event_signature(codes, 2, n_types=types, sparse=True))
    )
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024
    size = sum(part.nbytes for part in (results[0].data, results[0].indices, results[0].indptr))
    print(results[0].nnz, seconds, grown / size)


def sparse() -> None:
    """Each size runs in a process of its own, since peak memory never falls."""
    header(
        "Sparse, 50 events, depth 2", "sequences", "types", "entries", "time", "per entry", "memory"
    )
    for sequences, types in [(10_000, 10_000), (100_000, 10_000), (100_000, 40_000)]:
        command = [sys.executable, __file__, "--sparse-once", str(sequences), str(types)]
        # Twice, since a virtual machine is slow to hand out memory for the first time.
        runs = [list(map(float, subprocess.check_output(command).split())) for _ in range(2)]
        entries, seconds, memory = min(runs)
        per_entry = f"{seconds / entries * 1e9:.1f} ns"
        row(sequences, types, int(entries), duration(seconds), per_entry, f"{memory:.2f}x")


def windows() -> None:
    """The cost of a row, which should hardly depend on the window."""
    header("20,000 events of 16 types, depth 2", "window", "per row")
    codes = np.random.default_rng(0).integers(0, 16, 20_000)
    for window in [sp.Rolling(10), sp.Rolling(1000), sp.Expanding()]:
        times = race(
            {
                "sigpath": lambda w=window: sp.event_signature(
                    codes, 2, n_types=16, window=w, threads=1
                )
            }
        )
        row(window, duration(times["sigpath"] / len(codes)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sparse-once", type=int, nargs=2, help=argparse.SUPPRESS)
    if size := parser.parse_args().sparse_once:
        sparse_once(*size)
    else:
        sparse()
        for count in (1, 2):
            dense(GOAL_SHAPES, count)
        dense(OTHER_SHAPES, 1)
        windows()
