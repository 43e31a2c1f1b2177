import pickle
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import sigpath as sp
from helpers import assert_close, walks

TURN = np.linspace(0, 2 * np.pi, 101)
SHAPES = {
    "loop": np.c_[np.cos(TURN), np.sin(TURN)],
    "figure eight": np.c_[np.sin(TURN), np.sin(2 * TURN) / 2],
    "L": np.array([[0.0, 0], [1, 0], [1, 1]]),
    "half circle": np.c_[np.cos(TURN / 2), np.sin(TURN / 2)],
}


def rebuilt(path, depth, **options):
    return sp.reconstruct(sp.signature(path, depth), path.shape[1], depth, start=path[0], **options)


def gap(one, other):
    """The farthest that a point of the first is from any of the second."""
    return np.linalg.norm(one[:, None] - other, axis=-1).min(axis=1).max()


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("name", SHAPES)
def test_every_term_of_a_shape_matches(name, depth, scale):
    found = rebuilt(SHAPES[name] * scale, depth)
    assert found.matched.all()
    levels = np.array([len(word) for word in sp.words(2, depth)])
    assert (np.abs(found.signature - found.target) <= 0.01 * scale**levels).all()


@pytest.mark.parametrize("name", ["loop", "figure eight", "half circle"])
def test_the_curve_looks_like_its_target(name):
    curve = rebuilt(SHAPES[name], 5).points(400)
    assert max(gap(curve, SHAPES[name]), gap(SHAPES[name], curve)) < 0.1


@pytest.mark.parametrize(("channels", "depth"), [(1, 5), (2, 4), (3, 3), (3, 4), (6, 2)])
def test_the_signature_is_the_curves_own_in_any_channels(channels, depth):
    path = walks(20, channels) * 10.0 ** np.arange(channels).clip(max=2)
    found = rebuilt(path, depth)
    assert found.matched.all()
    assert_close(found.signature, sp.signature(found.points(20_000), depth), 1e-5)
    assert_close(found.points(2), path[[0, -1]], 1e-4)


def test_a_retraced_path_gives_a_point():
    found = rebuilt(np.array([[0, 0], [0.1, 0.3], [0.7, 0.2], [0.1, 0.3], [0, 0]]), 4)
    assert found.matched.all()
    assert np.abs(found.points()).max() < 1e-3


def test_depth_1_gives_the_line():
    assert sp.reconstruct([3, 4], 2, 1, start=[1, 1]).control_points.round(12).tolist() == [
        [1, 1],
        [4, 5],
    ]
    assert not sp.reconstruct(np.zeros(14), 2, 3).points().any()


def test_a_logarithm_gives_the_same_curve_and_a_seed_repeats():
    path = SHAPES["half circle"]
    found = sp.reconstruct(
        sp.logsignature(path, 4, basis="hall"), 2, 4, basis="hall", start=path[0]
    )
    assert_close(found.points(), rebuilt(path, 4).points(), 1e-2)
    again = pickle.loads(pickle.dumps(rebuilt(path, 4, seed=7)))
    np.testing.assert_array_equal(again.points(), rebuilt(path, 4, seed=7).points())


def test_numbers_that_no_path_has_give_the_nearest_curve():
    found = sp.reconstruct([1, 1, 0.5, 1, 0, -0.5], 2, 2)
    assert not found.matched[-1]
    assert np.abs(found.signature - found.target).sum() < np.abs(found.target).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2, 3], 2, 2), "3 terms"),
        (([1, np.nan], 2, 1), "finite"),
        (([[1, 2]], 2, 1), "one signature"),
        (([0], 2, 11), "at most 2000 terms"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        sp.reconstruct(*arguments)


@pytest.mark.parametrize("depth", [2, 3, 4, 5])
def test_pendigits_match(data, depth):
    digits = np.loadtxt(data / "pendigits" / "pendigits.tes", delimiter=",")[:100, :-1]
    assert sum(rebuilt(digit.reshape(8, 2), depth).matched.all() for digit in digits) >= 99


def test_the_command_writes_a_table_or_a_picture(tmp_path):
    (tmp_path / "in.csv").write_text("<b>x&,y\n0,0\n1,0\n1,1\n")
    command = [Path(sys.executable).with_name("sigpath"), "reconstruct", "in.csv", "--depth", "3"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "14 of 14 terms match" in done.stderr
    assert_close(
        np.loadtxt(done.stdout.splitlines()[1:], delimiter=","), rebuilt(SHAPES["L"], 3).points()
    )
    subprocess.run([*command, "-o", "out.svg"], cwd=tmp_path, capture_output=True, check=True)
    assert "<b>x&" in list(ElementTree.parse(tmp_path / "out.svg").getroot().itertext())
