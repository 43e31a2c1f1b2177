"""Measures the worst error over many random walks, against NumPy's extended precision."""

import itertools

import numpy as np

import sigpath as sp
from harness import header, row, walks

Levels = list[np.ndarray]

# (channels, depth)
SHAPES = [(2, 3), (2, 4), (3, 4), (5, 4), (2, 6), (3, 6), (2, 8), (3, 7), (2, 12)]
LENGTHS = [10, 128, 2_000, 100_000]
# Terms times steps per case, which bounds the time that the reference takes.
WORK = 5e6
MAX_PATHS = 2_000


def families(paths: np.ndarray) -> dict[str, list[np.ndarray]]:
    """Walks with and without drift, and the nearly one-dimensional ones that round worst."""
    count, points, channels = paths.shape
    heading = np.random.default_rng(1).standard_normal((count, 1, channels))
    line = heading * np.linspace(0, 1, points)[:, None]
    return {
        "walks": [paths, paths + line, paths / 10 + line],
        "nearly 1-D": [paths * ([1] + [0.01] * (channels - 1)), paths / 10 + paths[..., :1]],
    }


def outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The tensor product along the last axis."""
    return (a[..., :, None] * b[..., None, :]).reshape(*a.shape[:-1], -1)


def reference(paths: np.ndarray, depth: int) -> tuple[Levels, Levels]:
    """Each level of the signatures, and its largest term over all prefixes."""
    steps = np.diff(paths.astype(np.longdouble), axis=1)
    before: Levels = []
    levels, scales = [], []
    for level in range(1, depth + 1):
        change = steps / level
        for lower, terms in enumerate(before, start=1):
            change = outer(change + terms, steps) / (level - lower)
        prefixes = change.cumsum(axis=1)
        before.append(prefixes - change)
        levels.append(prefixes[:, -1])
        scales.append(np.abs(prefixes).max(axis=(1, 2)))
    return levels, scales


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


def main() -> None:
    """Prints a row for each shape and family."""
    if np.finfo(np.longdouble).eps > 2e-19:
        raise SystemExit("NumPy has no extended precision on this machine")
    columns = ["float64", "float64 log", "float32", "float32 log"]
    header("Worst error, as a share of the level's scale", "channels, depth", "paths", *columns)
    for channels, depth in SHAPES:
        worst: dict[str, np.ndarray] = {}
        for points in LENGTHS:
            work = points * sp.signature_length(channels, depth)
            if work > 16 * WORK:
                continue
            paths = walks(int(np.clip(WORK / work, 1, MAX_PATHS)), points, channels, seed=points)
            for family, batches in families(paths).items():
                found = [errors(batch, depth) for batch in batches]
                worst[family] = np.max([worst.get(family, found[0]), *found], axis=0)
        for family, found in worst.items():
            row(f"{channels}, {depth}", family, *(f"{error:.0e}" for error in found))


if __name__ == "__main__":
    main()
