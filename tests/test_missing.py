import numpy as np
import pandas as pd
import polars as pl
import pytest

import sigpath as sp
from helpers import assert_close, walks

NAN = np.nan
GAPPY = np.array([[NAN, 0], [1, 1], [2, NAN], [4, 3], [NAN, 5]])


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        lambda x: np.ma.array(np.nan_to_num(x, nan=99).astype(int), mask=np.isnan(x)),
        lambda x: np.where(np.isnan(x), None, x).tolist(),
        lambda x: pd.DataFrame(x).convert_dtypes(),
        lambda x: pl.DataFrame(x).fill_nan(None),
    ],
)
def test_every_kind_of_gap_follows_the_policy(convert):
    path = convert(GAPPY)
    with pytest.raises(ValueError, match="path 0, point 0, channel 0 is missing"):
        sp.signature(path, 2)
    assert_close(sp.signature(path, 3, missing="drop"), sp.signature([[1, 1], [4, 3]], 3))
    filled = [[1, 0], [1, 1], [2, 1], [4, 3], [4, 5]]
    assert_close(sp.signature(path, 3, missing="ffill"), sp.signature(filled, 3))
    assert_close(sp.signature([path, path], 3, missing="ffill"), sp.signature([filled, filled], 3))


@pytest.mark.parametrize("options", [{"depth": 3}, {"depth": 1}, {"depth": 2, "words": [(0,)]}])
def test_the_first_nan_is_named(options):
    paths = walks(50, 40, 3)
    paths[31, 17, 2] = paths[31, 20, 0] = paths[45, 1, 1] = NAN
    with pytest.raises(ValueError, match="path 31, point 17, channel 2 is missing"):
        sp.signature(paths, **options)


def test_a_nan_in_a_path_of_one_point_is_found():
    with pytest.raises(ValueError, match="path 1, point 0, channel 1 is missing"):
        sp.signature([np.zeros((3, 2)), np.array([[0, NAN]])], 2)


@pytest.mark.parametrize("missing", ["raise", "drop", "ffill"])
def test_infinity_always_raises(missing):
    with pytest.raises(ValueError, match="path 0, point 1, channel 0 is infinite"):
        sp.signature([[0, 0], [-np.inf, NAN], [1, 1]], 2, missing=missing)


def test_a_channel_with_no_value_contributes_nothing():
    path = [[1, NAN], [3, NAN]]
    assert sp.signature(path, 2, missing="ffill").tolist() == [2, 0, 2, 0, 0, 0]
    assert sp.signature(path, 2, missing="drop").tolist() == [0] * 6


def test_a_mask_inside_nested_lists_is_seen():
    path = np.ma.masked_equal([[0.0, 0], [9, 1], [2, 2]], 9)
    with pytest.raises(ValueError, match="path 1, point 1, channel 0 is missing"):
        sp.signature([[path.data, path]], 2)
    assert path.data[1, 0] == 9
