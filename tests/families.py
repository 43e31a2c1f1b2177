"""Batches of like paths that are not Gaussian walks, and the plain recurrence to judge them by."""

import numpy as np


def _closed(rng, steps, time):
    paths = steps.cumsum(axis=1)
    paths[:, -1] = paths[:, 0]
    return paths


def _retraced(rng, steps, time):
    points = np.arange(steps.shape[1])
    return steps.cumsum(axis=1)[:, np.minimum(points, points[::-1])]


def _in_turn(rng, steps, time):
    channels = steps.shape[2]
    turn = np.minimum(time * channels, channels - 1).astype(int)
    return (steps * (turn == np.arange(channels))).cumsum(axis=1)


def _decay(rng, steps, time):
    """The first channel dies away early, and the others rise late."""
    size, rate = rng.uniform(0.5, 2, (2, len(steps), 1, steps.shape[2]))
    is_first = np.arange(steps.shape[2]) == 0
    return size * np.where(is_first, np.exp(-30 * rate * time), 1 / (1 + np.exp(32 - 40 * time)))


def _growth(rng, steps, time):
    size, rate = rng.uniform(0.5, 2, (2, len(steps), 1, steps.shape[2]))
    return size * np.exp(np.linspace(1, 12, steps.shape[2]) * rate * (time - 1))


def _rare_jumps(rng, steps, time):
    return (steps * np.where(rng.random(steps.shape) < 0.03, 10, 1e-3)).cumsum(axis=1)


FAMILIES = {
    "Gaussian walks": lambda rng, steps, time: steps.cumsum(axis=1),
    "closed": _closed,
    "retraced": _retraced,
    "in turn": _in_turn,
    "decay": _decay,
    "growth": _growth,
    "rare jumps": _rare_jumps,
    "heavy tails": lambda rng, steps, time: rng.standard_cauchy(steps.shape).cumsum(axis=1) / 100,
    "sparse counts": lambda rng, steps, time: (rng.random(steps.shape) < 0.04).cumsum(axis=1),
}


def family(name, paths, points, channels, seed=0):
    """Values that float32 holds exactly, in float64."""
    rng = np.random.default_rng(seed)
    steps = rng.standard_normal((paths, points, channels)) / points**0.5
    values = FAMILIES[name](rng, steps, np.linspace(0, 1, points)[:, None])
    return values.astype(np.float32).astype(float)


def outer(a, b):
    """The tensor product along the last axis."""
    return (a[..., :, None] * b[..., None, :]).reshape(*a.shape[:-1], -1)


def running_levels(paths, depth, dtype):
    """Each level of the signature after each step, by Horner's rule over every word."""
    steps, before, levels = np.diff(paths.astype(dtype), axis=1), [], []
    for level in range(1, depth + 1):
        change = steps / level
        for lower, terms in enumerate(before, start=1):
            change = outer(change + terms, steps) / (level - lower)
        levels.append(change.cumsum(axis=1))
        before.append(np.concatenate([0 * change[:, :1], levels[-1][:, :-1]], axis=1))
    return levels


def recurrence(paths, depth, dtype):
    """The signatures by the plain recurrence. In `np.longdouble`, they stand for the exact ones."""
    return np.hstack([level[:, -1] for level in running_levels(paths, depth, dtype)])


def share_of_bound(rows, exact, plain):
    """Each column's worst error, over the larger of its two bounds."""
    error, plain_error = (np.abs(found - exact).max(axis=0) for found in (rows, plain))
    of_spread = (1e-3 if plain.dtype == np.float32 else 1e-8) * exact.std(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(error == 0, 0, error / np.maximum(of_spread, 100 * plain_error))
