"""Pictures of paths and signatures, with matplotlib.

Each function draws on ``ax`` if it is given, or else on a new figure, and returns the axes.
"""

import itertools
import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

import sigpath
from sigpath._arrays import as_numbers
from sigpath._names import column_names
from sigpath._transforms import as_channels
from sigpath._types import Array, Basis

__all__ = ["heatmap", "path", "patterns", "reconstruction", "signature"]

_POSITIVE, _NEGATIVE, _INK, _FAINT = "#2563eb", "#dc2626", "#161b29", "#8a93a6"
_SIGNED = LinearSegmentedColormap.from_list("signed", [_NEGATIVE, "white", _POSITIVE], N=255)
# The pixels along each side of the shaded area.
_PIXELS = 600
_MAX_BARS = 200
_MAX_TICKS = 60


def path(points: ArrayLike, *, ax: Any = None) -> Any:
    """A path ``(points, 2)`` and its Lévy area: blue where anticlockwise, red where clockwise."""
    values, ax = _plane(points, "points"), ax or plt.subplots(layout="constrained")[1]
    area, low, high = sigpath.levy_area(values)[0, 1], values.min(axis=0), values.max(axis=0)
    if (low < high).all():
        turns = _winding_numbers((values - low) / (high - low))
        limit = 4 * max(1, np.abs(turns).max() / 3)
        extent = (low[0], high[0], low[1], high[1])
        shown = np.ma.masked_equal(turns, 0)
        ax.imshow(
            shown, _SIGNED, vmin=-limit, vmax=limit, origin="lower", extent=extent, aspect="auto"
        )
        ax.use_sticky_edges = False
    ax.plot(*values[[0, -1]].T, "--", color=_FAINT, linewidth=1)
    ax.plot(*values.T, "-o", color=_INK, markevery=[0])
    ax.set_title(f"Lévy area {area:+.4g}")
    return _label_plane(ax, points)


def reconstruction(
    found: sigpath.Reconstruction, target: ArrayLike | None = None, *, ax: Any = None
) -> Any:
    """The first two channels of a reconstruction, moved to the start of ``target``."""
    curve, ax = (
        _plane(found.points()[:, :2], "the curve"),
        ax or plt.subplots(layout="constrained")[1],
    )
    if target is not None:
        values = _plane(np.atleast_2d(as_numbers(target, "target"))[:, :2], "target")
        curve = curve - curve[0] + values[0]
        ax.plot(*values.T, "-o", color=_POSITIVE, markevery=[0], label="target")
    ax.plot(*curve.T, color=_NEGATIVE, label="reconstruction")
    ax.set_title(f"{found.matched.sum()} of {found.matched.size} terms match")
    ax.legend(frameon=False)
    return _label_plane(ax, target)


def signature(
    sig: ArrayLike,
    channels: SupportsIndex | Iterable[object],
    depth: SupportsIndex,
    *,
    basis: Basis | None = None,
    ax: Any = None,
    **options: Any,
) -> Any:
    """A bar for each term, with each level scaled to its largest.

    ``channels``, ``basis`` and any further options are those of `sigpath.feature_names`.
    """
    names = sigpath.feature_names(channels, depth, basis=basis, **options)
    values = _terms(sig, len(names))
    if len(names) > _MAX_BARS:
        raise ValueError(f"{len(names)} bars are too many to read; the most is {_MAX_BARS}")
    ax = ax or plt.subplots(figsize=(6.4, 1 + 0.24 * len(names)), layout="constrained")[1]
    levels = np.array([name.count(">") for name in names])
    scales = np.array([np.abs(values[levels == level]).max() or 1 for level in levels])
    places = np.arange(len(names)) + 0.6 * np.r_[0, np.cumsum(np.diff(levels) != 0)]
    bars = ax.barh(places, values / scales, color=np.where(values < 0, _NEGATIVE, _POSITIVE))
    ax.bar_label(bars, [f"{value:.3g}" for value in values], padding=3, fontsize="small")
    ax.axvline(0, color=_FAINT, linewidth=0.8)
    ax.set_yticks(places, names, parse_math=False)
    ax.set(
        xlim=(-1.4, 1.4),
        ylim=(places[-1] + 0.8, -0.8),
        xticks=[-1, 0, 1],
        xlabel="share of the level's largest",
    )
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def heatmap(sig: ArrayLike, channels: SupportsIndex | Iterable[object], *, ax: Any = None) -> Any:
    """Level 2 of a signature of any depth, with ``S(a>b)`` in row ``a`` and column ``b``.

    ``channels`` is a count, or the names of the channels or event types.
    """
    given = as_channels(channels)
    names = given if isinstance(given, list) else [f"x{at}" for at in range(given)]
    count, size = len(names), as_numbers(sig, "sig").size
    lengths = itertools.accumulate(count**level for level in itertools.count(1))
    values = _terms(sig, next(length for length in lengths if length >= max(size, count + 1)))
    level = values[count : count + count**2].reshape(count, count)
    side = min(4.5 + 0.14 * count, 12)
    ax = ax or plt.subplots(figsize=(side + 1, side), layout="constrained")[1]
    limit = np.abs(level).max() or 1
    ax.figure.colorbar(ax.imshow(level, _SIGNED, vmin=-limit, vmax=limit), ax=ax, shrink=0.7)
    ticks = range(0, count, -(-count // _MAX_TICKS))
    labels = [names[tick] for tick in ticks]
    ax.set_yticks(ticks, labels, parse_math=False)
    ax.set_xticks(ticks, labels, parse_math=False, rotation=45, ha="right", rotation_mode="anchor")
    ax.set(ylabel="first", xlabel="then")
    return ax


def patterns(found: Any, top: SupportsIndex = 20, *, ax: Any = None) -> Any:
    """A bar for each of the ``top`` patterns: blue if it goes with the target, red if against it.

    ``found`` is a fitted `sigpath.EventRecipe` or ``EventFeatures``, or the table of its patterns.
    """
    table = found.patterns() if hasattr(found, "patterns") else found
    if not 1 <= (count := operator.index(top)) <= _MAX_BARS:
        raise ValueError(f"top must be from 1 to {_MAX_BARS}, not {count}")
    names, supports, scores, signs = (
        np.asarray(table[column])[:count] for column in ("name", "support", "score", "sign")
    )
    notes = [f"{support:,} groups" for support in supports]
    if "class" in (getattr(table, "column_names", None) or list(table.columns)):
        notes = [
            f"{name}, {note}" for name, note in zip(np.asarray(table["class"]), notes, strict=False)
        ]
    width = 5 + 0.08 * min(max(map(len, names), default=0), 100)
    ax = ax or plt.subplots(figsize=(width, 1 + 0.26 * len(names)), layout="constrained")[1]
    bars = ax.barh(range(len(names)), scores, color=np.where(signs < 0, _NEGATIVE, _POSITIVE))
    ax.bar_label(bars, notes, padding=3, fontsize="small", color=_FAINT, parse_math=False)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    meaning = (
        "correlation with the target: blue positive, red negative" if signs.any() else "groups"
    )
    ax.set(
        xlim=(0, 1.35 * (scores.max(initial=0) or 1)), ylim=(len(names) - 0.3, -0.7), xlabel=meaning
    )
    ax.spines[["top", "right", "left"]].set_visible(False)
    return ax


def _terms(sig: ArrayLike, count: int) -> Array:
    values = as_numbers(sig, "sig").astype(np.float64)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise ValueError(
            f"sig must be the {count} finite terms of one signature, not {values.shape}"
        )
    return values


def _plane(points: ArrayLike, name: str) -> Array:
    values = as_numbers(points, name).astype(np.float64)
    if values.ndim != 2 or values.shape[1] != 2 or not len(values):
        raise ValueError(f"{name} must be (points, 2), but its shape is {values.shape}")
    return values


def _label_plane(ax: Any, points: object) -> Any:
    """Names the axes, and gives them one scale unless the channels' own are far apart."""
    across, up, *_ = column_names(points) or ("x", "y")
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up, parse_math=False)
    narrow, wide = sorted(ax.dataLim.size)
    ax.autoscale()
    ax.set_aspect("equal" if wide <= 10 * narrow else "auto", adjustable="datalim")
    return ax


def _winding_numbers(points: Array) -> Array:
    """How often a path in the unit square, closed by its chord, goes round each pixel."""
    crossings, heights = np.zeros((_PIXELS, _PIXELS + 1)), (np.arange(_PIXELS) + 0.5) / _PIXELS
    (x, y), (next_x, next_y) = points.T, np.roll(points, -1, axis=0).T
    for row, height in zip(crossings, heights, strict=True):
        (edges,) = np.nonzero((y <= height) != (next_y <= height))
        share = (height - y[edges]) / (next_y[edges] - y[edges])
        columns = np.rint((x[edges] + share * (next_x[edges] - x[edges])) * _PIXELS).astype(int)
        np.add.at(row, columns, np.sign(y[edges] - next_y[edges]))
    return crossings.cumsum(axis=1)[:, :-1]
