import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import sigpath as sp
from sigpath import plot

CORNER = [[0, 0], [1, 0], [1, 1]]


@pytest.fixture(autouse=True)
def drawn():
    plt.switch_backend("agg")
    yield
    plt.gcf().canvas.draw()
    plt.close("all")


@pytest.mark.parametrize("points", [CORNER, CORNER[::-1], [[0, 0], [3, 2], [3, 0], [0, 1], [1, 2]]])
def test_the_shading_adds_up_to_the_levy_area(points):
    turns = plot.path(points).images[0].get_array().filled(0)
    assert turns.mean() * np.ptp(points, axis=0).prod() == pytest.approx(
        sp.levy_area(points)[0, 1], abs=0.01
    )


def test_each_level_of_bars_has_its_own_scale():
    ax = plot.signature([1, -4, 0.5, 7.5, -3.75, 3], ["$\\x$", "y"], 2)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(
        [0.25, -1, 1 / 15, 1, -0.5, 0.4]
    )
    assert ax.get_yticklabels()[3].get_text() == "S($\\x$>y)"


def test_a_heat_map_has_the_first_letter_down_its_side():
    ax = plot.heatmap(sp.event_signature([0, 1], 3, n_types=2, strict=True), ["home", "pay"])
    assert ax.images[0].get_array().tolist() == [[0, 1], [0, 0]]
    with pytest.raises(ValueError, match="6 finite terms"):
        plot.heatmap([1, 2], 2)


def test_a_reconstruction_starts_where_its_target_does():
    target = pd.DataFrame(np.add(CORNER, 5), columns=["east", "north"])
    ax = plot.reconstruction(sp.reconstruct(sp.signature(target, 3), 2, 3), target)
    assert ax.lines[1].get_xydata()[[0, -1]].round(3).tolist() == [[5, 5], [6, 6]]
    assert (ax.get_xlabel(), ax.get_title()) == ("east", "14 of 14 terms match")


@pytest.mark.parametrize("package", ["pandas", "polars", "pyarrow"])
def test_patterns_are_bars_by_score_and_coloured_by_sign(package):
    log = pd.DataFrame({"user": np.arange(300).repeat(2), "page": list("ab$$ba" * 100)})
    labels = pd.DataFrame({"user": range(300), "kind": ["x", "y", "z"] * 100})
    recipe = sp.EventRecipe(2, event="page", by="user", strict=True, max_words=9)
    found = recipe.fit(log, labels, target="kind")
    ax, table = plot.patterns(found.patterns(package), top=4), found.patterns()[:4]
    assert [label.get_text() for label in ax.get_yticklabels()] == table["name"].tolist()
    assert [bar.get_width() for bar in ax.patches] == table["score"].tolist()
    assert [bar.get_facecolor()[0] > 0.5 for bar in ax.patches] == (table["sign"] < 0).tolist()
    assert len(plot.patterns(recipe.fit(log)).patches) == 6
