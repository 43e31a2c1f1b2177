"""Times windows, augmentations and streams against the best that the peers can do."""

import argparse
import functools
import itertools
import subprocess
import sys

import iisignature
import numpy as np
import pysiglib
from numpy.lib.stride_tricks import sliding_window_view

import sigpath as sp
from harness import Call, against_peers, duration, header, race, row, sample, walks

# (points, channels, depth, window)
ROLLING = [(100_000, 3, 3, 20), (100_000, 4, 4, 250), (20_000, 4, 4, 2000)]
# (paths, points, channels, depth), each with a result of 100 MB or more
LARGE = [
    (1, 100_000, 4, 4),
    (1, 400_000, 3, 3),
    (1, 200_000, 2, 6),
    (1, 50_000, 8, 3),
    (100, 300, 5, 4),
    (1, 1_000_000, 2, 3),
]
LOOK_BACKS = [sp.Rolling(5), sp.Rolling(21), sp.Rolling(63)]
USUAL = ["time", "lead_lag", "basepoint"]
COLUMNS = ("sigpath", "fastest peer", "its time", "ratio")
# The values in a batch of copied windows: small ones stay in cache, large ones cost fewer calls.
BATCH_VALUES = [1 << 16, 1 << 20]


def copied_windows(
    path: np.ndarray, depth: int, size: int, values: int, threads: int
) -> np.ndarray:
    """PySigLib on every window, copied a batch at a time."""
    windows = sliding_window_view(path, size, axis=0).transpose(0, 2, 1)
    out = np.empty((len(windows), sp.signature_length(path.shape[1], depth)))
    count = max(32, values // windows[0].size)
    for start in range(0, len(windows), count):
        batch = np.ascontiguousarray(windows[start : start + count])
        out[start : start + count] = pysiglib.sig(batch, depth, n_jobs=threads)
    return out


def rolling(threads: int) -> None:
    """Rolling windows against pySigLib."""
    header("Rolling windows", "points, channels, depth, window", *COLUMNS)
    for points, channels, depth, size in ROLLING:
        path = walks(1, points, channels)[0]
        calls: dict[str, Call] = {
            f"pySigLib, {values} values a batch": functools.partial(
                copied_windows, path, depth, size, values, threads
            )
            for values in BATCH_VALUES
        }
        calls["sigpath"] = functools.partial(
            sp.signature, path, depth, window=sp.Rolling(size), threads=threads
        )
        against_peers((points, channels, depth, size), calls)


def window_size(threads: int) -> None:
    """The time per row at a window of 2000 over that at 20."""
    header("Time per row", "case", "window 20", "window 2000", "ratio")
    path = walks(1, 20_000, 4)[0]
    times = np.random.default_rng(1).exponential(size=len(path)).cumsum()
    cases = {
        "by count": lambda size: sp.signature(path, 4, window=sp.Rolling(size), threads=threads),
        "by duration": lambda size: sp.signature(
            path, 4, window=sp.Rolling(duration=size), times=times, threads=threads
        ),
        "log-signature": lambda size: sp.logsignature(
            path, 4, window=sp.Rolling(size), threads=threads
        ),
        "augmented": lambda size: sp.signature(
            path[:6000], 4, augment=USUAL, window=sp.Rolling(size), threads=threads
        ),
        "3 channels, depth 3": lambda size: sp.signature(
            path[:, :3], 3, window=sp.Rolling(size), threads=threads
        ),
    }
    for name, call in cases.items():
        best = race(
            {"short": functools.partial(call, 20), "sigpath": functools.partial(call, 2000)}
        )
        short, long = best["short"] / len(call(20)), best["sigpath"] / len(call(2000))
        row(name, f"{short * 1e9:.0f} ns", f"{long * 1e9:.0f} ns", f"{long / short:.2f}x")


def fading(threads: int) -> None:
    """Fading and expanding rows against each other, and against iisignature's expanding rows."""
    header("Fading", "shape", "expanding", "fading", "by time", "lead, expanding", "lead, fading")
    for *sizes, depth in LARGE:
        paths = walks(*sizes)
        times = np.random.default_rng(1).exponential(size=paths.shape[:2]).cumsum(axis=1)
        call = functools.partial(sp.signature, paths, depth, threads=threads)
        best = race(
            {
                "expanding": functools.partial(call, window=sp.Expanding()),
                "sigpath": functools.partial(call, window=sp.Fading(21)),
                "timed": functools.partial(call, window=sp.Fading(duration=21), times=times),
                "iisignature": functools.partial(iisignature.sig, paths, depth, 2),
            }
        )
        row(
            (*sizes, depth),
            duration(best["expanding"]),
            *(f"{best[name] / best['expanding']:.2f}x" for name in ("sigpath", "timed")),
            *(f"{best['iisignature'] / best[name]:.1f}x" for name in ("expanding", "sigpath")),
        )


def over_filling(threads: int) -> None:
    """A large result's time over that of filling a fresh array of its size."""
    windows = [sp.Rolling(21), sp.Rolling(250), sp.Expanding(), sp.Fading(21)]
    names = ("Rolling(21)", "Rolling(250)", "Expanding", "Fading(21)")
    header("Time over filling the result", "shape", *names)
    for *sizes, depth in LARGE:
        call = functools.partial(sp.signature, walks(*sizes), depth, threads=threads)
        ratios = []
        for window in windows:
            fill = functools.partial(np.full, call(window=window).shape, 1.5)
            best = race({"fill": fill, "sigpath": functools.partial(call, window=window)})
            ratios.append(f"{best['sigpath'] / best['fill']:.2f}x")
        row((*sizes, depth), *ratios)


def listed(threads: int) -> None:
    """Three windows in one call against three calls."""
    header("A list of three windows", "shape", "one call", "over three calls", "and joining them")

    def apart(call: functools.partial[np.ndarray], join: bool) -> object:
        parts = [call(window=window) for window in LOOK_BACKS]
        return (
            np.concatenate([part[:, -parts[-1].shape[1] :] for part in parts], 2) if join else parts
        )

    for *sizes, depth in [(1, 100, 2, 3), (1, 2500, 3, 3), *LARGE]:
        call = functools.partial(sp.signature, walks(*sizes), depth, threads=threads)
        best = race(
            {
                "sigpath": functools.partial(call, window=LOOK_BACKS),
                "apart": functools.partial(apart, call, False),
                "joined": functools.partial(apart, call, True),
            }
        )
        ratios = (f"{best['sigpath'] / best[name]:.2f}x" for name in ("apart", "joined"))
        row((*sizes, depth), duration(best["sigpath"]), *ratios)


def independent(threads: int) -> None:
    """Independent words against all, and the time to choose them in a new process."""
    header("Independent words", "shape", "kept", "choosing", "paths", "rolling", "fading")
    augment = ["time", "lead_lag"]
    for channels, depth in [(1, 3), (2, 3), (3, 4), (1, 8), (2, 6), (5, 4), (11, 3)]:
        choose = f"sp.feature_names({channels}, {depth}, augment={augment}, words='independent')"
        script = f"import sigpath as sp, timeit; print(timeit.timeit(lambda: {choose}, number=1))"
        choosing = float(subprocess.check_output([sys.executable, "-c", script]))
        ratios = []
        for paths, window in [(64, None), (4, sp.Rolling(21)), (4, sp.Fading(21))]:
            call = functools.partial(
                sp.signature,
                walks(paths, 250, channels),
                depth,
                augment=augment,
                window=window,
                threads=threads,
            )
            calls = {"all": call, "sigpath": functools.partial(call, words="independent")}
            best = race(calls)
            ratios.append(f"{best['sigpath'] / best['all']:.2f}x")
        kept = " of ".join(str(calls[name]().shape[-1]) for name in ("sigpath", "all"))
        row((channels, depth), kept, duration(choosing), *ratios)


def augmented(threads: int) -> None:
    """Whole paths, against pySigLib's fused options."""
    header("Augmentations", "shape and steps", *COLUMNS)
    shapes = [(256, 256, 3, 4), (7494, 8, 2, 4), (1024, 100, 1, 4)]
    for (*sizes, depth), steps in itertools.product(shapes, [["time", "lead_lag"], ["time"]]):
        paths = walks(*sizes)
        calls: dict[str, Call] = {
            "sigpath": functools.partial(
                sp.signature, paths, depth, augment=steps, threads=threads
            ),
            "pySigLib": functools.partial(
                pysiglib.sig,
                paths,
                depth,
                time_aug=True,
                lead_lag="lead_lag" in steps,
                n_jobs=threads,
            ),
        }
        against_peers(f"{(*sizes, depth)} {' '.join(steps)}", calls)


def fixed(threads: int) -> None:
    """Dyadic windows against one whole path, and intervals against computing each."""
    header("Dyadic windows and intervals", "case", "windows", "compared with", "its time", "cost")
    for (*sizes, depth), levels in itertools.product(
        [(1, 1_000_000, 3, 4), (1, 100_000, 6, 4), (32, 10_000, 4, 4)], [3, 6]
    ):
        call = functools.partial(sp.signature, walks(*sizes), depth, threads=threads)
        best = race({"whole": call, "sigpath": functools.partial(call, window=sp.Dyadic(levels))})
        row(
            f"{(*sizes, depth)} Dyadic({levels})",
            duration(best["sigpath"]),
            "the whole path",
            duration(best["whole"]),
            f"{best['sigpath'] / best['whole']:.2f}x",
        )
    path = walks(1, 100_000, 4)[0]
    intervals = np.sort(np.random.default_rng(2).choice(len(path), (1000, 2), replace=False))
    slices = [path[start:stop] for start, stop in intervals]
    shared = functools.partial(
        sp.signature, path, 4, window=sp.Intervals(intervals), threads=threads
    )
    best = race(
        {"each": functools.partial(sp.signature, slices, 4, threads=threads), "sigpath": shared}
    )
    row(
        "(1, 100000, 4, 4) 1000 intervals",
        duration(best["sigpath"]),
        "each alone",
        duration(best["each"]),
        f"{best['sigpath'] / best['each']:.3f}x",
    )


def stream(_: int) -> None:
    """One point at a time from Python."""
    header("Streams of 4 channels at depth 4", "window", "push", "push and read")
    points = list(walks(1, 20_000, 4)[0])
    stamps = np.datetime64("2024-01-01", "s") + np.arange(len(points))

    def feed(window: sp.Rolling | None, times: list[object], read: bool) -> None:
        live = sp.Stream(4, 4, window=window)
        for point, time in zip(points, times, strict=True):
            live.push(point, time)
            if read:
                live.signature()

    untimed = [None] * len(points)
    for name, window, times in [
        ("none", None, untimed),
        ("20", sp.Rolling(20), untimed),
        ("2000", sp.Rolling(2000), untimed),
        ("2000s", sp.Rolling("2000s"), list(stamps)),
    ]:
        best = [
            min(sample(functools.partial(feed, window, times, read)) for _ in range(5))
            for read in (False, True)
        ]
        row(name, *(f"{seconds / len(points) * 1e6:.2f} µs" for seconds in best))


SUITES = {
    suite.__name__: suite
    for suite in (
        rolling,
        window_size,
        fading,
        over_filling,
        listed,
        independent,
        augmented,
        fixed,
        stream,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--threads", type=int, default=1, help="for sigpath and its peers alike")
    args = parser.parse_args()
    for name in args.only:
        SUITES[name](args.threads)
