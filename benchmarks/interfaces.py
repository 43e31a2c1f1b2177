"""What each interface costs over the Rust call beneath it, on one thread."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import jax
import numpy as np
import polars as pl
import torch

import sigpath as sp
from engine import Shape, native
from harness import Call, duration, header, race, row, walks
from sigpath.sklearn import SignatureFeatures
from width import TINY, large_shapes

jax.config.update("jax_enable_x64", True)
torch.set_num_threads(1)


def interfaces(shape: Shape, folder: Path) -> dict[str, Call]:
    """The same job through each, with the input ready in that interface's own form."""
    (count, points, channels, depth), paths = shape, walks(*shape[:3])
    names = [f"x{channel}" for channel in range(channels)]
    frame = pl.DataFrame(paths.reshape(-1, channels), names)
    frame = frame.with_columns(id=pl.int_range(count * points) // points)
    frame.write_ipc(folder / "in.arrow")
    command = [Path(sys.executable).with_name("sigpath"), "features", folder / "in.arrow"]
    command += f"--depth {depth} --channels all --by id --threads 1 -o {folder}/out.arrow".split()

    signature = partial(sp.signature, depth=depth, threads=1)
    features = partial(sp.features, depth=depth, channels=names, by="id", threads=1)
    jitted, array = jax.jit(signature), jax.numpy.asarray(paths)
    fitted = SignatureFeatures(depth, threads=1).fit(paths)
    return {
        "NumPy": partial(signature, paths),
        "a list of arrays": partial(signature, list(paths)),
        "torch": partial(signature, torch.from_numpy(paths)),
        "JAX": lambda: signature(array).block_until_ready(),
        "JAX, jitted": lambda: jitted(array).block_until_ready(),
        "scikit-learn": partial(fitted.transform, paths),
        "scikit-learn, a list": partial(fitted.transform, list(paths)),
        "polars": partial(features, frame),
        "pandas": partial(features, frame.to_pandas()),
        "pyarrow": partial(features, frame.to_arrow()),
        "the command, Arrow files": partial(subprocess.run, command, check=True),
    }


def costs(shape: Shape, rust: subprocess.Popen[str]) -> tuple[float, dict[str, float]]:
    """The seconds for the Rust call, and for each interface."""

    def engine() -> float:
        print(*shape, file=rust.stdin, flush=True)
        return float(rust.stdout.readline())

    with tempfile.TemporaryDirectory() as folder:
        before, calls = engine(), interfaces(shape, Path(folder))
        times = {name: race({"sigpath": call}, 0.06)["sigpath"] for name, call in calls.items()}
    return min(before, engine()), times


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    # Ten times the paths, so that starting the command is not all of its time.
    shapes = [
        (10 * paths, *rest) for paths, *rest in large_shapes(arguments.shapes, arguments.seed)
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(native("engine"), **pipes) as rust:
        (least, tiny), *large = (costs(shape, rust) for shape in [TINY, *shapes])
    header("Over the Rust call", "interface", "tiny", "large", "lowest", "highest", "at")
    row("Rust", duration(least), "", "", "", "")
    for name, time in tiny.items():
        ratios = [times[name] / engine for engine, times in large]
        cells = (f"{summary(ratios):.2f}x" for summary in (statistics.geometric_mean, min, max))
        row(name, duration(time), *cells, shapes[np.argmax(ratios)])
