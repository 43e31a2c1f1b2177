"""Draws the manual's pictures, from the tutorial's own variables and the measured figures."""

import argparse
import contextlib
import doctest
import io
import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

import sigpath as sp
import sigpath.plot

DOCS = Path(__file__).resolve().parent
COLOURS = ["#2563eb", "#d97706", "#dc2626", "#059669"]

Variables = dict[str, Any]


def run_tutorial() -> Variables:
    """The tutorial's variables, once all of its examples have run."""
    variables: Variables = {}
    text = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()):
        for example in doctest.DocTestParser().get_examples(text):
            exec(example.source, variables)
    return variables


def six(tutorial: Variables) -> Figure:
    """The first stroke beside its terms."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.2), width_ratios=[2, 3])
    sigpath.plot.path(tutorial["six"], ax=left)
    sigpath.plot.signature(tutorial["sig"], ["x", "y"], 2, ax=right).set_title("Levels 1 and 2")
    return figure


def depths(tutorial: Variables) -> Figure:
    """The curve that each depth gives back."""
    figure, axes = plt.subplots(1, len(tutorial["found"]), figsize=(7.5, 2.8))
    for depth, (ax, found) in enumerate(zip(axes, tutorial["found"], strict=True), 1):
        sigpath.plot.reconstruction(found, tutorial["six"], ax=ax).get_legend().remove()
        ax.set_title(f"Depth {depth}: {found.matched.size} terms", fontsize="medium")
        ax.set_aspect("equal", adjustable="box")
        ax.set(xlim=(-1.5, 4.5), ylim=(-1, 7.2))
        ax.set_axis_off()
    legend = axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=2, frameon=False)
    return figure


def strokes(tutorial: Variables) -> Figure:
    """Some of each digit, with a large dot where the pen starts."""
    figure = plt.figure(figsize=(7.5, 2.3))
    panels = figure.subfigures(2, 2, wspace=0.1).flat
    for panel, digit, colour in zip(panels, tutorial["digits"], COLOURS, strict=True):
        chosen = np.flatnonzero(tutorial["labels"] == digit)[:4]
        for ax, at in zip(panel.subplots(1, len(chosen)), chosen, strict=True):
            points = tutorial["strokes"][at]
            x, y = (points - (points.min(axis=0) + points.max(axis=0)) / 2).T
            ax.plot(x, y, ".-", color=colour, linewidth=1, markersize=3, clip_on=False)
            ax.plot(x[0], y[0], "o", color=colour, markersize=5, clip_on=False)
            ax.set(xlim=(-4, 4), ylim=(-4.8, 4.8), aspect="equal")
            ax.set_axis_off()
    return figure


def classes(tutorial: Variables) -> Figure:
    """Every stroke, by one number from each of the first two levels."""
    figure, ax = plt.subplots(figsize=(7.5, 3.2))
    _, rise, area = sp.logsignature(tutorial["strokes"], 2).T
    for digit, colour, marker in zip(tutorial["digits"], COLOURS, "o^sx", strict=True):
        chosen = tutorial["labels"] == digit
        ax.scatter(rise[chosen], area[chosen], 12, colour, marker=marker, alpha=0.7, label=digit)
    ax.set(xlabel="S(y), from level 1", ylabel="Lévy area, from level 2")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(title="digit", loc="outside right center", frameon=False, markerscale=1.5)
    return figure


def speed() -> Figure:
    """The first column of the first table of figures."""
    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    table = page.split("## Every feature")[1].split("## ")[0]
    rows = re.findall(r"^\| (.+?) \| ([\d.]+)x \|", table, re.MULTILINE)
    ratios, names = zip(*sorted((float(ratio), name) for name, ratio in rows), strict=True)
    figure, ax = plt.subplots(figsize=(7.5, 5.4))
    colours = [COLOURS[0 if ratio >= 1 else 2] for ratio in ratios]
    bars = ax.barh(names, np.array(ratios) - 1, 0.7, left=1, color=colours)
    ax.bar_label(bars, [f"{ratio}x" for ratio in ratios], padding=3, fontsize="small")
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlim=(0.25, 55), ylim=(-0.7, len(names) - 0.3))
    ax.set_xlabel("Speed over the fastest peer, geometric mean of 12 random shapes")
    ax.set_xticks([1, 2, 5, 10, 20], ["1x", "2x", "5x", "10x", "20x"])
    ax.tick_params(which="minor", bottom=False)
    ax.tick_params(left=False)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return figure


def classifier() -> Figure:
    """Accuracy against time, from the classifier's page."""
    page = (DOCS / "classifier.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| ([^|]+) \| ([\d.]+) \| ([\d.]+) \|$", page, re.MULTILINE)
    points = {name: (float(seconds), float(accuracy)) for name, accuracy, seconds in rows}
    figure, ax = plt.subplots(figsize=(7.5, 3.2))
    ours = np.array([point for name, point in points.items() if "features" in name])
    ax.plot(*ours.T, "-o", color=COLOURS[0], label="SignatureClassifier")
    ax.plot(*points["MiniRocket"], "s", color=COLOURS[1], label="aeon")
    for name, point in points.items():
        ax.annotate(name, point, (7, -11), textcoords="offset points", fontsize="small")
    ax.set(xlim=(0, 1.2 * points["MiniRocket"][0]), ylim=(84, 89))
    ax.set(xlabel="Seconds to fit and predict 43 sets, on one thread", ylabel="Mean accuracy, %")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right")
    return figure


def main() -> None:
    """Writes each picture under its function's name."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=DOCS / "pictures")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    plt.switch_backend("agg")
    plt.rcParams["figure.constrained_layout.use"] = True
    tutorial = run_tutorial()
    for draw in (six, depths, strokes, classes):
        draw(tutorial).savefig(folder / f"{draw.__name__}.png", dpi=110)
    for chart in (speed, classifier):
        chart().savefig(folder / f"{chart.__name__}.png", dpi=110)


if __name__ == "__main__":
    main()
