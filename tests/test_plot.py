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
