"""Times paths whose terms cannot be solved for, against walking every word from the start."""

import argparse
import functools
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import sigpath as sp
from engine import SHAPES, Shape, random_shapes
from harness import header, race, row

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from families import FAMILIES, family

# Beyond this, a list of every word takes too long to pass.
MAX_WORDS = 20_000
# Fewer paths are cut or walked by stems, which chosen words do slowly, so the ratio would flatter.
MIN_PATHS = 16


def cost(call: Callable[..., object], paths: np.ndarray, depth: int) -> float:
    """The time of a call over that with every word chosen, which solves for none."""
    words = sp.words(paths.shape[2], depth)
    times = race(
        {
            "sigpath": lambda: call(paths),
            "every word": lambda: call(paths, words=words),
        },
        seconds=0.1,
    )
    # Passing the list is no part of the walk.
    passing = race({"sigpath": lambda: call(paths[:0], words=words)}, seconds=0.02)
    return times["sigpath"] / (times["every word"] - passing["sigpath"])


def costs(name: str, shape: Shape) -> list[float]:
    """Forward in float64 and in float32, and backward."""
    paths, depth = family(name, *shape[:3]), shape[3]
    grad = np.ones((len(paths), sp.signature_length(*shape[2:])))
    forward = functools.partial(sp.signature, depth=depth, threads=1)

    def backward(paths: np.ndarray, **options: object) -> object:
        return sp.signature_vjp(paths, depth, grad[: len(paths)], threads=1, **options)

    cases = [(forward, paths), (forward, paths.astype(np.float32)), (backward, paths)]
    return [cost(call, values, depth) for call, values in cases]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--random", type=int, help="this many random shapes, in place of the usual")
    parser.add_argument("--each", action="store_true", help="print a row for each shape too")
    arguments = parser.parse_args()
    shapes = random_shapes(arguments.random, 0) if arguments.random else SHAPES
    shapes = [shape for shape in shapes if shape[0] >= MIN_PATHS]
    shapes = [shape for shape in shapes if sp.signature_length(*shape[2:]) <= MAX_WORDS]
    title = "Time over that of walking every word: geometric mean, and highest"
    header(title, "paths", "float64", "float32", "backward")
    for name in arguments.families:
        found = [costs(name, shape) for shape in shapes]
        for shape, ratios in zip(shapes, found, strict=True) if arguments.each else ():
            row(shape, *(f"{ratio:.2f}x" for ratio in ratios))
        summary = [(statistics.geometric_mean(each), max(each)) for each in np.transpose(found)]
        row(name, *(f"{mean:.2f}x, {highest:.2f}x" for mean, highest in summary))
