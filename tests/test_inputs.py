"""What ordinary and bad arrays get."""

import array
import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sigpath as sp
from helpers import assert_close, walks

CLEAN = np.array([[0, 1], [3, 1], [1, 4], [2, 2]], dtype=float)


def read_only(values):
    values = values.copy()
    values.flags.writeable = False
    return values


def unaligned(values):
    return np.frombuffer(b"\0" + values.tobytes(), offset=1).reshape(values.shape)


@pytest.mark.parametrize(
    "convert",
    [
        *(
            lambda x, t=t: x.astype(t)
            for t in ["i1", "u2", "i4", "i8", "u8", "f2", ">f8", ">i8", "g", "q", "O"]
        ),
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: x.repeat(2, axis=0)[::2],
        read_only,
        unaligned,
        np.ma.masked_invalid,
        np.ndarray.tolist,
        lambda x: tuple(map(tuple, x)),
        lambda x: [[Decimal(value) for value in point] for point in x],
        pd.DataFrame,
        lambda x: pd.DataFrame(x).to_numpy(),
        lambda x: pd.DataFrame(x).convert_dtypes(),
        pl.DataFrame,
        memoryview,
    ],
)
def test_any_real_array_gives_the_same_numbers(convert):
    features = sp.signature(convert(CLEAN), np.int8(3))
    assert features.dtype == np.float64
    assert features.tolist() == sp.signature(CLEAN, 3).tolist()


def test_booleans_are_zeros_and_ones():
    assert sp.signature(CLEAN > 1, 3).tolist() == sp.signature((CLEAN > 1) * 1.0, 3).tolist()


@pytest.mark.parametrize(
    "series",
    [[1, 3, 2.0], np.array([1, 3, 2]), pd.Series([1, 3, 2]), range(1, 3), array.array("d", [1, 2])],
)
def test_one_axis_is_one_channel(series):
    assert sp.signature(series, 2).tolist() == [1, 0.5]


@pytest.mark.parametrize("dtype", ["f4", ">f4"])
def test_float32_stays_float32(dtype):
    for function in (sp.signature, sp.logsignature):
        features = function(CLEAN.astype(dtype), 5)
        assert features.dtype == np.float32
        assert_close(features, function(CLEAN, 5), 2e-5)


@pytest.mark.parametrize(
    "convert", [np.int64, np.uint64, np.ndarray.tolist, lambda x: x.astype(object)]
)
def test_large_integers_are_subtracted_before_they_are_converted(convert):
    small = (CLEAN * 100).astype(np.int64)
    assert (
        sp.signature(convert(small + 1_700_000_000_000_000_001), 3).tolist()
        == sp.signature(small, 3).tolist()
    )


BIG = 17 * 10**17


@pytest.mark.parametrize("beside", [[0.5, 2.0, 1.0], [5, 2, 1]])
@pytest.mark.parametrize(
    ("whole", "counted"),
    [
        ([BIG + 1, BIG + 4, BIG + 2], [0, 3, 1]),
        ([-BIG - 1, None, -BIG - 8], [0, None, -7]),
        # Counting from the first of these would round the step from 3 to 5 away.
        ([BIG + 1, 3, 5], [float(BIG), 3, 5]),
    ],
)
def test_arrays_kernels_and_tables_agree_on_large_integers(whole, counted, beside):
    frame = pd.DataFrame({"x": pd.array(whole, "Int64"), "y": beside})
    floats, options = np.array([counted, beside], float).T, {"missing": "ffill"}
    last_step = {"window": sp.Intervals([(1, 3)]), **options}
    expected = sp.signature(floats, 2, **last_step)
    assert_close(sp.signature(frame, 2, **last_step), expected)
    table = sp.features(frame, 2, channels=["x", "y"], by=None, **last_step)
    assert_close(table.to_numpy(float), expected)
    # At depth 1, a kernel is 1 plus the product of two paths' total steps.
    along_x = np.array([[0, 0], [1, 0]])
    assert sp.signature_kernel(frame, along_x, depth=1, **options) == pytest.approx(
        1 + sp.signature(floats, 1, **options)[0]
    )
    lifted = {"static": sp.RBF(2), "depth": 2, **options}
    assert_close(sp.signature_kernel(frame, **lifted), sp.signature_kernel(floats, **lifted))


def test_the_widest_integer_step_does_not_wrap():
    assert sp.signature(np.array([[-(2**63), 0], [2**63 - 1, 0]]), 2)[0] == 2.0**64


def test_every_length_works_alone_in_a_batch_and_in_a_list():
    path = walks(70, 3)
    prefixes = [path[:points] for points in range(1, 71)]
    alone = np.stack([sp.signature(prefix, 3) for prefix in prefixes])
    assert not alone[0].any()
    assert_close(sp.signature(prefixes, 3), alone)
    assert_close(sp.signature([prefix.tolist() for prefix in prefixes], 3), alone)
    assert_close(sp.signature(np.array(prefixes, dtype=object), 3), alone)
    assert_close([sp.signature(np.stack([prefix] * 19), 3)[-1] for prefix in prefixes], alone)


@pytest.mark.parametrize("axes", [(), (0,), (1,), (2, 3), (2, 0, 3)])
def test_leading_axes_are_kept(axes):
    paths = walks(*axes, 5, 2)
    assert sp.signature(paths, 2).shape == (*axes, 6)
    assert sp.logsignature(paths, 2).shape == (*axes, 3)
    assert sp.levy_area(paths).shape == (*axes, 2, 2)


def test_a_list_of_mixed_types_is_float64():
    features = sp.signature([CLEAN.astype("f4"), CLEAN.astype(int)[:3]], 2)
    assert features.dtype == np.float64
    assert_close(features, [sp.signature(CLEAN, 2), sp.signature(CLEAN[:3], 2)])


@pytest.mark.parametrize(
    ("paths", "error", "message"),
    [
        (np.zeros((0, 2)), ValueError, "no points"),
        ([CLEAN, np.zeros((0, 2))], ValueError, "path 1 has no points"),
        ([], ValueError, "empty list"),
        (np.zeros((3, 0)), ValueError, "at least one channel"),
        (3.0, ValueError, "a single number is not a path"),
        (CLEAN * 1j, TypeError, "complex numbers"),
        ([["1", "2"]], TypeError, "text"),
        ("path", TypeError, "text"),
        (np.array([[1, "2"]], dtype=object), TypeError, r"'2' at \(0, 1\)"),
        (np.zeros(3, "M8[s]"), TypeError, "datetime64"),
        ([CLEAN, np.zeros((4, 3))], ValueError, "path 1 has 3 channels, but path 0 has 2"),
        ([CLEAN, np.zeros(4)], ValueError, r"path 1 has shape \(4,\)"),
        (list(CLEAN), ValueError, "np.stack.* for one path.* for a batch"),
        ([[1, 2, 3], [1, 2]], ValueError, "np.stack.* for one path.* for a batch"),
        ([[0], [10**400]], ValueError, "too large for float64"),
    ],
)
def test_bad_paths_get_an_error_that_names_the_cause(paths, error, message):
    with pytest.raises(error, match=message):
        sp.signature(paths, 2)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"depth": 0}, ValueError, "depth must be at least 1, not 0"),
        ({"depth": -1}, ValueError, "depth must be at least 1, not -1"),
        ({"depth": 129}, ValueError, "between 1 and 128"),
        ({"depth": 10**30}, ValueError, "depth must be below"),
        ({"depth": 2.0}, TypeError, "depth must be a whole number"),
        ({"depth": True}, TypeError, "depth must be a whole number"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"missing": "skip"}, ValueError, '"raise", "drop", "ffill"'),
        ({"words": [(0, 1, 0)]}, ValueError, "more than the depth"),
        ({"words": [(0, 2)]}, ValueError, "letters count channels from 0"),
        ({"words": [0, 1]}, TypeError, "a word is a tuple"),
        ({"words": []}, ValueError, "words is empty"),
        ({"basis": "Hall"}, ValueError, '"lyndon", "brackets", "hall", "expanded"'),
        ({"basis": "lyndon", "strict": True}, ValueError, "no compact basis"),
        ({"basis": "lyndon", "words": [(1, 0)]}, ValueError, "not a Lyndon word"),
    ],
)
def test_bad_options_get_an_error_that_names_the_cause(options, error, message):
    function = sp.logsignature if "basis" in options else sp.signature
    with pytest.raises(error, match=message):
        function(CLEAN, **{"depth": 2, **options})


@pytest.mark.parametrize(("dtype", "size"), [("f8", 1e200), ("f4", 1e20), ("f4", 1e8)])
@pytest.mark.parametrize("count", [1, 64])
def test_overflow_suggests_scaling(dtype, size, count):
    with pytest.raises(ValueError, match=r"overflows float.*scale the values down"):
        sp.signature((walks(count, 100, 3) * size).astype(dtype), 6)


def test_impossible_sizes_are_refused_with_what_they_would_need():
    with pytest.raises(ValueError, match=r"2 channels at depth 40 .* would need 17.6 TB"):
        sp.signature(CLEAN, 40)
    with pytest.raises(ValueError, match=r"would need 720.0 GB.*transpose"):
        sp.signature(np.zeros((2, 300_000)), 2)
    with pytest.raises(ValueError, match=r"1000000 rows of 1111110 features would need 8.9 TB"):
        sp.signature(np.zeros((1_000_000, 1, 10)), 6)
    for call in (sp.words, sp.lyndon_words, sp.feature_names):
        with pytest.raises(ValueError, match="would need"):
            call(2, 60)


def test_chosen_words_work_where_the_whole_signature_would_not():
    wide = walks(3, 300_000)
    assert_close(
        sp.signature(wide, 2, words=[(299_999, 7)]), sp.signature(wide[:, [-1, 7]], 2)[3:4]
    )
    line = np.linspace([0, 0], [2, 3], 50)
    expected = np.prod([2, 3] * 20 / np.arange(1, 41))
    assert_close(sp.signature(line, 40, words=[(0, 1) * 20]), [expected])
    assert sp.signature(walks(100_000, 2), 1, words=[()]).tolist() == [1]


NOW = 1_700_000_000_000_000_001


@pytest.mark.parametrize(
    "paths",
    [
        pd.DataFrame({"t": [NOW, NOW + 100], "x": [0.5, 1.5]}),
        pl.DataFrame({"t": [NOW, NOW + 100], "x": [0.5, 1.5]}),
        [[NOW, 0.5], [NOW + 100, 1.5]],
        [[NOW, 0], [None, 0], [NOW + 100, 1]],
        np.ma.masked_equal([[NOW, 0], [-1, 0], [NOW + 100, 1]], -1),
        [np.array([[NOW, 0], [NOW + 100, 1]]), np.array([[0.0, 0], [100, 1]])],
    ],
)
def test_large_integers_keep_their_increments_beside_floats_and_gaps(paths):
    assert (sp.signature(paths, 1, missing="drop") == [100, 1]).all()
    assert np.max(sp.signature(paths, 1, missing="drop", augment="basepoint")) == float(NOW)


def test_a_list_of_series_without_ndim_is_ambiguous_too():
    with pytest.raises(ValueError, match="for one path"):
        sp.signature([pl.Series([1, 2]), pl.Series([2, 5])], 1)


@pytest.mark.parametrize("options", [{"words": {(0,), (1,)}}, {"augment": frozenset({"time"})}])
def test_a_set_has_no_order_to_follow(options):
    with pytest.raises(TypeError, match="not a set"):
        sp.signature(np.eye(2), 1, **options)


def test_times_that_do_not_fit_a_finer_unit_do_not_wrap_around():
    times = [np.array(["2020", "2700"], "M8[D]"), np.array(["2020", "2021"], "M8[ns]")]
    with pytest.raises(ValueError, match="do not fit the unit"):
        sp.signature([np.eye(2)] * 2, 1, augment=sp.Time("1d"), times=times)
    with pytest.raises(ValueError, match="do not fit"):
        sp.signature(np.eye(2), 1, times=[pd.Timestamp(1), datetime.date(9000, 1, 1)])
