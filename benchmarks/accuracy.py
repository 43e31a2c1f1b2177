"""Measures the worst errors, by level and by column, against NumPy's extended precision."""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np

import sigpath as sp
from harness import header, row, walks

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from families import FAMILIES, family, outer, recurrence, running_levels, share_of_bound

Levels = list[np.ndarray]

# (channels, depth)
SHAPES = [(2, 3), (2, 4), (3, 4), (5, 4), (2, 6), (3, 6), (2, 8), (3, 7), (2, 12)]
LENGTHS = [10, 128, 2_000, 100_000]
# Terms times steps per case, which bounds the time that the reference takes.
WORK = 5e6
MAX_PATHS = 2_000


def kinds_of_walk(paths: np.ndarray) -> dict[str, list[np.ndarray]]:
    """Walks with and without drift, and the nearly one-dimensional ones that round worst."""
    count, points, channels = paths.shape
    heading = np.random.default_rng(1).standard_normal((count, 1, channels))
    line = heading * np.linspace(0, 1, points)[:, None]
    return {
        "walks": [paths, paths + line, paths / 10 + line],
        "nearly 1-D": [paths * ([1] + [0.01] * (channels - 1)), paths / 10 + paths[..., :1]],
    }


def reference(paths: np.ndarray, depth: int) -> tuple[Levels, Levels]:
    """Each level of the signatures, and its largest term over all prefixes."""
    running = running_levels(paths, depth, np.longdouble)
    return [terms[:, -1] for terms in running], [np.abs(x).max(axis=(1, 2)) for x in running]


def cross(a: Levels, b: Levels, level: int) -> np.ndarray:
    """One level, counted from 0, of the product of two series without constant terms."""
    return sum((outer(a[i], b[level - 1 - i]) for i in range(level)), 0 * a[level])


def logarithm(x: Levels) -> Levels:
    """The integral of x / (1 + s x) over s. The power series would cancel too many digits."""
    legendre = np.polynomial.Legendre.basis(len(x) // 2 + 1)
    roots, slope = legendre.roots().astype(np.longdouble), legendre.deriv()
    roots -= legendre_value(legendre.degree(), roots) / slope(roots)
    weights = (1 - roots**2) / (
        legendre.degree() * legendre_value(legendre.degree() - 1, roots)
    ) ** 2
    total = [0 * terms for terms in x]
    for s, weight in zip((1 + roots) / 2, weights, strict=True):
        quotient: Levels = []
        for level, terms in enumerate(x):
            quotient.append(terms - s * cross(x, quotient, level))
            total[level] += weight * quotient[level]
    return total


def legendre_value(degree: int, x: np.ndarray) -> np.ndarray:
    """A Legendre polynomial, in the precision of x."""
    previous, value = 0 * x, 1 + 0 * x
    for k in range(degree):
        previous, value = value, ((2 * k + 1) * x * value - k * previous) / (k + 1)
    return value


def errors(paths: np.ndarray, depth: int) -> np.ndarray:
    """The worst errors of the signature and its Lyndon logarithm, in float64 and then float32."""
    paths, channels = paths.astype(np.float32), paths.shape[-1]
    levels, scales = reference(paths, depth)
    words = sp.words(channels, depth)
    scale = np.stack(scales, axis=1)[:, [len(word) - 1 for word in words]]
    positions = {word: position for position, word in enumerate(words)}
    lyndon = [positions[word] for word in sp.lyndon_words(channels, depth)]
    cases = [(sp.signature, levels, slice(None)), (sp.logsignature, logarithm(levels), lyndon)]
    # A batch that fills the lanes, so that the planner prunes wherever it may.
    batch = np.resize(paths, (max(len(paths), 16), *paths.shape[1:]))
    return np.array(
        [
            np.max(
                np.abs(
                    function(batch.astype(dtype), depth)[: len(paths)] - np.hstack(exact)[:, kept]
                )
                / scale[:, kept]
            )
            for dtype, (function, exact, kept) in itertools.product(["f8", "f4"], cases)
        ],
        dtype=float,
    )


def columns() -> None:
    """Prints a row for each family: its worst column over all shapes."""
    titles = ["float64", "its bound", "float32", "its bound"]
    header("Worst column's error, over its deviation and over its bound", "paths", *titles)
    for name in FAMILIES:
        found = []
        for (channels, depth), points in itertools.product(SHAPES[:-1], [30, 100, 1000]):
            paths = family(name, 64, points, channels, seed=points)
            exact = recurrence(paths, depth, np.longdouble)
            found.append([*column_errors(paths, exact, depth, "f8")])
            found[-1] += column_errors(paths, exact, depth, "f4")
        worst = np.max(found, axis=0)
        row(name, *(f"{x:.2f}" if at % 2 else f"{x:.0e}" for at, x in enumerate(worst)))


def column_errors(
    paths: np.ndarray, exact: np.ndarray, depth: int, dtype: str
) -> tuple[float, float]:
    """The worst error over the deviation, in the columns that that bounds, and over the bound."""
    rows, plain = sp.signature(paths.astype(dtype), depth), recurrence(paths, depth, dtype)
    spread, bound = exact.std(axis=0), 1e-3 if dtype == "f4" else 1e-8
    is_judged = 100 * np.abs(plain - exact).max(axis=0) < bound * spread
    error = np.abs(rows - exact).max(axis=0)[is_judged] / spread[is_judged]
    return float(error.max(initial=0)), float(share_of_bound(rows, exact, plain).max())


def levels() -> None:
    """Prints a row for each shape and kind of walk."""
    titles = ["float64", "float64 log", "float32", "float32 log"]
    header("Worst error, as a share of the level's scale", "channels, depth", "paths", *titles)
    for channels, depth in SHAPES:
        worst: dict[str, np.ndarray] = {}
        for points in LENGTHS:
            work = points * sp.signature_length(channels, depth)
            if work > 16 * WORK:
                continue
            paths = walks(int(np.clip(WORK / work, 1, MAX_PATHS)), points, channels, seed=points)
            for kind, batches in kinds_of_walk(paths).items():
                found = [errors(batch, depth) for batch in batches]
                worst[kind] = np.max([worst.get(kind, found[0]), *found], axis=0)
        for kind, found in worst.items():
            row(f"{channels}, {depth}", kind, *(f"{error:.0e}" for error in found))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (columns, levels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=" or ".join(parts))
    if np.finfo(np.longdouble).eps > 2e-19:
        raise SystemExit("NumPy has no extended precision on this machine")
    for part in parser.parse_args().parts:
        parts[part]()
