"""The augmentations and windows, stated point by point and apart from the library's own code."""

from functools import partial
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st

import sigpath as sp
from helpers import assert_close

STEPS = ["time", "count", "basepoint", "invisibility_reset", "cumsum", "lead_lag"]
ON_CHANNEL = ["basepoint(0)", "invisibility_reset(0)", "cumsum(0)", "lead_lag(0)", "rectilinear(0)"]

step_lists = st.tuples(
    st.sampled_from([[], [], ["log"], ["log(0)"], ["time", "rectilinear"]]),
    st.lists(st.sampled_from(STEPS + ON_CHANNEL), max_size=3),
).map(lambda parts: parts[0] + parts[1])

fading_step_lists = step_lists.map(lambda steps: [s for s in steps if "basepoint" not in s])

fading_windows = st.one_of(
    st.builds(sp.Fading, st.integers(1, 60)), st.builds(sp.Fading, duration=st.floats(0.5, 60))
)
# Quarters are exact, so that no time of a `series` is within rounding of an edge unless on it.
chunks = st.one_of(
    st.builds(sp.Chunks, st.integers(1, 60)),
    st.builds(sp.Chunks, duration=st.integers(1, 240).map(lambda quarters: quarters / 4)),
)
full_windows = st.one_of(
    st.builds(sp.Rolling, st.integers(1, 60), full=st.just(True)),
    st.builds(sp.Rolling, duration=st.floats(0.5, 60), full=st.just(True)),
)
sliding_windows = st.one_of(
    st.builds(sp.Rolling, st.integers(1, 60)),
    st.builds(sp.Rolling, duration=st.floats(0.5, 60)),
    st.just(sp.Expanding()),
)
windows = st.one_of(
    sliding_windows,
    st.builds(sp.Rolling, st.integers(1, 60), step=st.integers(2, 30)),
    st.builds(sp.Rolling, duration=st.floats(0.5, 60), step=st.integers(2, 5)),
    chunks,
    st.builds(sp.Dyadic, st.integers(1, 5)),
    st.builds(
        sp.Intervals,
        st.lists(st.sampled_from([(0, None), (-30, None), (0, 1), (0, 50)]), min_size=1),
    ),
)


def label(window):
    """What starts the names of a window's columns in a list."""
    if isinstance(window, sp.Expanding):
        return "e"
    return f"{'f' if isinstance(window, sp.Fading) else 'r'}{window.size or window.duration}"


window_lists = st.lists(
    st.one_of(sliding_windows, fading_windows, full_windows),
    min_size=1,
    max_size=3,
    unique_by=label,
)


# A step in one window thins the rows of all.
stepped_lists = st.builds(
    lambda window, step: [window, sp.Rolling(duration=70.0, step=step)],
    st.one_of(fading_windows, st.sampled_from([sp.Expanding(), sp.Rolling(9, full=True)])),
    st.sampled_from([2, 3, 7, 50]),
)


def series(seed, points, channels, gaps=False):
    """Positive values, and times with ties and bursts."""
    rng = np.random.default_rng(seed)
    values = np.exp(rng.standard_normal((points, channels)).cumsum(axis=0) / 5)
    if gaps:
        values[rng.random(values.shape) < 0.3] = np.nan
        values[: rng.integers(points + 1), -1] = np.nan
    return values, rng.choice([0, 0.25, 1, 1, 1, 20], points).cumsum()


def augment(values, steps, times, unit=None):
    """The points, and each channel's source: an input channel or None. Time may have a `unit`."""
    x, t, sources = np.array(values), np.array(times, dtype=float), list(range(values.shape[1]))
    clocks = [False] * len(sources)
    for step in steps:
        name, _, rest = step.partition("(")
        chosen = np.array([s == int(rest[:-1]) if rest else s is not None for s in sources])
        added = None
        if name == "time":
            added = (t - t[0]) / (unit or t[-1] - t[0] or 1)
        elif name == "count":
            added = np.arange(len(x))
        elif name == "log":
            x[:, chosen] = np.log(x[:, chosen])
        elif name in ("basepoint", "cumsum"):
            later = np.where(chosen, x.cumsum(axis=0), x) if name == "cumsum" else x
            x, t = np.vstack([np.where(chosen, 0, x[0]), later]), np.r_[t[0], t]
        elif name == "invisibility_reset":
            added = np.r_[np.ones(len(x)), 0, 0]
            x, t = np.vstack([x, x[-1], np.where(chosen, 0, x[-1])]), np.r_[t, t[-1], t[-1]]
        else:
            lead, lag, t = x.repeat(2, axis=0)[1:], x.repeat(2, axis=0)[:-1], t.repeat(2)[1:]
            if name == "rectilinear":
                x = np.where(chosen if rest else clocks, lead, lag)
            else:
                x = np.hstack([lead, lag[:, chosen]])
                sources += [s for s, lagged in zip(sources, chosen, strict=True) if lagged]
                clocks += [False] * chosen.sum()
        if added is not None:
            x, sources = np.column_stack([added, x]), [None, *sources]
            clocks = [name != "invisibility_reset", *clocks]
    return x, sources


def slices(window, times):
    n = len(times)
    if isinstance(window, sp.Expanding | sp.Fading):
        return [slice(0, end + 1) for end in range(n)]
    if isinstance(window, sp.Chunks):
        ages = np.arange(n) if window.size else times - times[0]
        periods = np.maximum(1, np.ceil(ages / (window.size or window.duration)))
        edges = [0, *(point for point in range(1, n - 1) if periods[point] < periods[point + 1])]
        return [slice(first, last + 1) for first, last in pairwise([*edges, n - 1])]
    if isinstance(window, sp.Intervals):
        return [slice(*interval) for interval in window.intervals]
    if isinstance(window, sp.Dyadic):
        counts = [2**level for level in range(window.levels)]
        return [
            slice(j * (n - 1) // k, (j + 1) * (n - 1) // k + 1) for k in counts for j in range(k)
        ]
    if window.duration is None:
        first = (window.size - 1) % window.step + 1 if window.full else window.size
        return [slice(max(0, end - window.size), end) for end in range(first, n + 1, window.step)]
    starts = np.searchsorted(times, times - window.duration, side="right")
    return [slice(starts[last], last + 1) for last in range(0, n, window.step)]


def window_path(values, times, cut, steps, missing, unit=None):
    """The augmented points of one window, with its gaps handled."""
    values, times = values[: cut.stop].copy(), times[cut]
    cut = (
        slice(*cut.indices(len(values)))
        if cut.start >= 0
        else slice(len(values) - len(times), None)
    )
    if missing == "ffill":
        for point in range(1, len(values)):
            values[point] = np.where(np.isnan(values[point]), values[point - 1], values[point])
        first = values[np.isnan(values).argmin(axis=0), np.arange(values.shape[1])]
        values = np.where(np.isnan(values), first, values)
    values = values[cut]
    unknown = np.isnan(values).all(axis=0) & (missing == "ffill")
    values[:, unknown] = 1
    kept = ~np.isnan(values).any(axis=1)
    if not kept.any():
        return 0 * augment(np.ones_like(values), steps, times)[0]
    path, sources = augment(values[kept], steps, times[kept], unit)
    return path * [source is None or not unknown[source] for source in sources]


def faded_path(values, times, last, window, steps, missing):
    """The augmented path up to a point, with each step scaled by what is left of it there."""
    clock = np.arange(len(values)) if window.size else times
    half_life = window.size or window.duration
    path = window_path(values, clock, slice(0, last + 1), steps, missing, half_life)
    kept = ~np.isnan(values[: last + 1]).any(axis=1) | (missing != "drop")
    if not kept.any():
        return path
    # A last `time` gives each augmented point the time of the observation that it comes from.
    ages = clock[last] - clock[: last + 1][kept]
    elapsed = augment(np.ones((len(ages), values.shape[1])), [*steps, "time"], -ages, 1)[0][:, 0]
    moves = np.diff(path, axis=0) * 2 ** ((elapsed[1:, None] - ages[0]) / half_life)
    return np.vstack([0 * path[0], moves.cumsum(axis=0)])


def row_path(values, times, cut, window, steps, missing):
    """The path whose features are the row of a slice, or None if its window is not yet full."""
    if isinstance(window, sp.Fading):
        return faded_path(values, times, cut.stop - 1, window, steps, missing)
    if getattr(window, "full", False) and cut.start == 0 and cut.stop != window.size:
        return None
    return window_path(values, times, cut, steps, missing)


def assert_features(row, path, depth, basis=None, *, strict=False, words=None):
    """Holds each level of `row` to the contract's bound for the plain path. No path means NaN."""
    if path is None:
        assert np.isnan(row).all()
        return
    function = partial(sp.logsignature, basis=basis) if basis else sp.signature
    every = (sp.words if basis in (None, "expanded") else sp.lyndon_words)(path.shape[1], depth)
    columns = [every.index(word) for word in words] if words else slice(None)
    levels = np.array([len(word) for word in every])[columns]
    extent = np.abs(path - path[0]).max() or 1
    # A level's scale is at least that of the path's largest excursion along one axis.
    scales = extent**levels / np.cumprod(np.arange(1, depth + 1))[levels - 1]
    bound = (2e-5 if row.dtype == np.float32 else 1e-12) * (10 if basis else 1)
    # Below the smallest normal number, no digits are promised.
    scales = np.maximum(scales, np.finfo(row.dtype).tiny / bound)
    errors = (row - function(path, depth, strict=strict)[columns]) / scales
    assert_close(np.r_[1, errors], np.r_[1, np.zeros(len(row))], bound)
