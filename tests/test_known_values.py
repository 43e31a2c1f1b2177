import json
import math
from pathlib import Path

import numpy as np
import pytest

import sigpath as sp
from helpers import assert_close, walks

PATH = [(0, 0), (3, 1), (1, 4)]
IISIGNATURE = json.loads((Path(__file__).parent / "fixtures/iisignature.json").read_text())


def test_a_three_point_path():
    assert sp.signature(PATH, 2).tolist() == [1, 4, 0.5, 7.5, -3.5, 8]
    assert sp.signature(PATH, 2, strict=True).tolist() == [1, 4, -6, 9, -2, 3]
    assert sp.levy_area(PATH).tolist() == [[0, 5.5], [-5.5, 0]]
    assert sp.signature(PATH, 3, constant=True).tolist() == [1, *sp.signature(PATH, 3)]
    assert sp.signature_length(2, 3, constant=True) == 15


def test_the_order_of_a_corner_sets_the_sign_of_its_area():
    assert sp.signature([(0, 0), (1, 0), (1, 1)], 2, words=[(0, 1), (1, 0)]).tolist() == [1, 0]
    assert sp.levy_area([(0, 0), (1, 0), (1, 1)])[0, 1] == 0.5
    assert sp.levy_area([(0, 0), (0, 1), (1, 1)])[0, 1] == -0.5


@pytest.mark.parametrize(
    ("basis", "third_level"),
    [
        ("lyndon", [22, 14, -8, 149, -46, 92, 120, 94]),
        ("brackets", [22, 14, -8, 149, 103, 92, 120, 94]),
        ("hall", [22, 14, 8, 46, 120, -149, -92, -94]),
    ],
)
def test_each_basis_has_its_known_coordinates(basis, third_level):
    logsig = sp.logsignature([(0, 0, 0), (3, 1, -1), (1, 4, 2), (2, 2, 5)], 3, basis=basis)
    assert logsig[:6].tolist() == [2, 2, 5, 2.5, 4, 11]
    assert_close(logsig[6:] * 12, third_level)


@pytest.mark.parametrize("case", IISIGNATURE, ids=lambda case: f"{len(case['path'][0])} channels")
def test_agreement_with_iisignature(case):
    assert_close(sp.signature(case["path"], case["depth"]), case["signature"])
    for basis in case.keys() & {"brackets", "hall", "expanded"}:
        assert_close(sp.logsignature(case["path"], case["depth"], basis=basis), case[basis], 1e-11)


def test_one_channel_has_its_closed_form_at_depth_40():
    series = 5 * walks(1000, 1)[:, 0]
    expected = [(series[-1] - series[0]) ** k / math.factorial(k) for k in range(1, 41)]
    np.testing.assert_allclose(sp.signature(series, 40), expected, rtol=1e-14)


@pytest.mark.parametrize("basis", ["lyndon", "brackets", "hall", "expanded"])
def test_the_logarithm_of_one_channel_is_its_change(basis):
    logsig = sp.logsignature([0, 30, 10], 40, basis=basis)
    assert logsig.tolist() == [10] + [0] * (39 if basis == "expanded" else 0)
