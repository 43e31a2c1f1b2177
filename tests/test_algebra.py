import numpy as np
import pytest

import sigpath as sp
from helpers import assert_close, walks

BASES = ["lyndon", "brackets", "hall", "expanded"]


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("strict", [False, True])
def test_combine_broadcasts_over_leading_axes(constant, strict):
    first, second = walks(5, 1, 6, 3), walks(4, 7, 3, seed=1)
    first, second = first - first[..., -1:, :], second - second[..., :1, :]
    joined = [[np.concatenate([a, b]) for b in second] for (a,) in first]
    a, b, both = (
        sp.signature(paths, 3, constant=constant, strict=strict)
        for paths in (first, second, joined)
    )
    assert_close(sp.combine(a, b, 3, 3, constant=constant), both)
    assert_close(sp.combine(a[0, 0], b, 3, 3, constant=constant), both[0])
    assert sp.combine(a[0, 0], b[:0], 3, 3, constant=constant).shape == (0, 39 + constant)


def test_the_inverse_of_a_deep_signature_loses_nothing():
    paths = walks(6, 30, 2) + np.linspace(0, 5, 30)[:, None]
    inverse, backwards = (
        sp.inverse(sp.signature(paths, 12), 2, 12),
        sp.signature(paths[:, ::-1], 12),
    )
    assert_close(inverse[:, -(2**12) :], backwards[:, -(2**12) :])


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize(("dtype", "bound"), [("f8", 1e-11), ("f4", 2e-4)])
def test_conversions_agree_with_the_direct_calls(basis, dtype, bound):
    paths = walks(9, 20, 3).astype(dtype)
    sig, logsig = sp.signature(paths, 4, constant=True), sp.logsignature(paths, 4, basis=basis)
    converted = sp.signature_to_log(sig, 3, 4, basis=basis, constant=True)
    assert (converted.dtype, converted.shape[-1]) == (
        dtype,
        sp.logsignature_length(3, 4, basis=basis),
    )
    assert_close(converted, logsig, bound)
    assert_close(sp.log_to_signature(logsig, 3, 4, basis=basis, constant=True), sig, bound)


@pytest.mark.parametrize(
    ("sig", "options", "message"),
    [
        (np.ones(12), {}, "rows have 12 terms, but 2 channels at depth 2 give 6"),
        (np.ones(7), {}, "set constant"),
        (np.zeros(7), {"constant": True}, "must start with 1"),
        ([[0] * 6, [0, 0, np.nan, 0, 0, 0]], {}, "row 1, term 2 is NaN"),
        (np.full(6, 1e200), {}, "overflows float64"),
    ],
)
def test_bad_signatures_get_an_error_that_names_the_cause(sig, options, message):
    with pytest.raises(ValueError, match=message):
        sp.inverse(sig, 2, 2, **options)


def test_shuffles_count_every_interleaving():
    assert sp.shuffle((0,), (1,)) == {(0, 1): 1, (1, 0): 1}
    assert sp.shuffle((), (1, 0)) == {(1, 0): 1}
    assert sp.shuffle((0,) * 30, (0,) * 30) == {(0,) * 60: 118_264_581_564_861_424}
    with pytest.raises(ValueError, match="more than 1000000 words"):
        sp.shuffle(range(20), range(20, 40))


def test_a_nan_that_the_logarithm_does_not_read_is_still_refused():
    with pytest.raises(ValueError, match="term 2 is NaN"):
        sp.signature_to_log([1, 1, np.nan, 1, 0, 0.5], 2, 2)


def test_a_broadcast_too_large_is_refused_before_it_is_copied():
    with pytest.raises(ValueError, match="would need"):
        sp.combine(np.zeros((200_000, 1, 6)), np.zeros((200_000, 6)), 2, 2)
