import math
import re

import numpy as np
import pytest
from scipy.special import i0, j0

import sigpath as sp
from helpers import assert_close, walks


def by_features(x, y, depth, **options):
    a, b = (sp.signature(side, depth, constant=True, **options) for side in (x, y))
    return a @ b.T


def scales(x, y, **options):
    own = [np.diag(sp.signature_kernel(side, **options)) for side in (x, y)]
    return np.sqrt(np.outer(*own))


@pytest.mark.parametrize("tolerance", [1e-3, 1e-6, 1e-11])
@pytest.mark.parametrize(("a", "b"), [(0.3, 0.5), (1, -2), (5, 7), (20, -20), (0.01, 60)])
def test_two_segments_give_a_bessel_function(a, b, tolerance):
    exact = i0(2 * math.sqrt(a * b)) if a * b > 0 else j0(2 * math.sqrt(-a * b))
    scale = math.sqrt(i0(2 * a) * i0(2 * abs(b)))
    assert (
        abs(sp.signature_kernel([0, a], [0, b], tolerance=tolerance) - exact) <= tolerance * scale
    )


@pytest.mark.parametrize("tolerance", [1e-2, 1e-4, 1e-6, 1e-10])
@pytest.mark.parametrize("points", [2, 5, 40, 300])
def test_the_tolerance_holds_against_deep_signatures(points, tolerance):
    x = [
        path[: 1 + points * (index + 1) // 5]
        for index, path in enumerate(walks(5, points, 2) * 0.8)
    ]
    y = walks(3, points, 2, seed=1) * 0.8
    errors = sp.signature_kernel(x, y, tolerance=tolerance) - by_features(x, y, 17)
    assert (np.abs(errors) <= tolerance * scales(x, y)).all()


@pytest.mark.slow
def test_a_retraced_path_is_right_or_refused():
    outcomes = set()
    for size in (1, 3, 6, 12, 40):
        out = np.linspace(0, 1, 30)[:, None] * [size, 0] + walks(30, 2) / 4
        still = np.zeros((3000, 2)) + out[0]
        for path in (np.r_[out, out[::-1]], np.r_[still, out[-1:], still]):
            try:
                assert sp.signature_kernel(path) == pytest.approx(1, abs=1e-6)
                outcomes.add("right")
            except ValueError as error:
                outcomes.add("refused" if "scale the values down" in str(error) else error)
    assert outcomes == {"right", "refused"}


@pytest.mark.parametrize("seed", range(20))
def test_rounding_stays_within_the_tolerance_on_a_rough_way_back(seed):
    out = walks(40, 1, seed=seed)
    out *= 6 / np.abs(out - out[0]).max()
    assert sp.signature_kernel(np.r_[out, out[::-1]], tolerance=1e-4) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(("channels", "depth"), [(2, 1), (2, 5), (40, 3), (9, 6)])
def test_a_depth_gives_the_product_of_truncated_signatures(channels, depth):
    x, y = (
        [walks(4, channels), walks(1, channels), walks(3, channels)],
        walks(2, 3, channels, seed=1),
    )
    options = {"augment": ["time"]}
    assert_close(
        sp.signature_kernel(x, y, depth=depth, **options), by_features(x, y, depth, **options)
    )


def test_a_truncated_kernel_of_a_retraced_path_is_right_or_refused():
    out = walks(10, 8, seed=1) * 9
    for path, depth in [(np.outer([0, 20.1, 0], np.ones(3)), 8), (np.r_[out, out[::-1]], 6)]:
        assert sp.signature_kernel(path, depth=depth) == pytest.approx(1, abs=1e-6)
    with pytest.raises(ValueError, match="scale the values down"):
        sp.signature_kernel(np.outer([0, 100.1, 0], np.ones(1000)), depth=3)


@pytest.mark.parametrize("options", [{}, {"depth": 2, "augment": "time"}, {"static": sp.RBF(2)}])
def test_large_integers_keep_their_increments(options):
    small = np.array([[[0], [1], [3]], [[2], [1], [1]]])
    assert_close(
        sp.signature_kernel(small + 17 * 10**17, **options), sp.signature_kernel(small, **options)
    )


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"static": sp.RBF(0.05), "tolerance": 1e-11}, "steps are so long.*larger sigma"),
        ({"tolerance": 1e-17}, "rounding could be.*scale the values down"),
        ({"static": sp.RBF(), "depth": 3, "tolerance": 1e-17}, "rounding could be"),
    ],
)
def test_a_refusal_gives_its_cause_and_a_tolerance_that_is_accepted(options, reason, normalize):
    paths, options = walks(2, 100, 2), options | {"normalize": normalize}
    with pytest.raises(ValueError, match=reason) as refusal:
        sp.signature_kernel(paths, **options)
    least = float(re.search(r"could be (\S+)", str(refusal.value))[1])
    assert least > options["tolerance"]
    assert sp.signature_kernel(paths, **options | {"tolerance": least}).shape == (2, 2)
    with pytest.raises(ValueError, match=reason):
        sp.signature_kernel(paths, **options | {"tolerance": least / 2.1})


def test_a_path_with_every_point_dropped_stands_still():
    gram = sp.signature_kernel([np.full((4, 2), np.nan), walks(5, 2)], missing="drop")
    assert gram[0].tolist() == [1, 1]
    with pytest.raises(TypeError, match="both times and y_times"):
        sp.signature_kernel([0, 1], [0, 1], times=[0, 2], augment="time")


def test_an_rbf_kernel_joins_lifted_points_by_lines():
    x, y = walks(5, 3), walks(4, 3, seed=1)
    points = np.r_[x, y]
    values, vectors = np.linalg.eigh(
        np.exp(-((points[:, None] - points) ** 2).sum(-1) / (2 * 1.5**2))
    )
    lifted = vectors * np.sqrt(values)
    for depth in (4, None):
        expected = sp.signature_kernel(lifted[:5], lifted[5:], depth=depth, tolerance=1e-11)
        actual = sp.signature_kernel(x, y, depth=depth, static=sp.RBF(1.5), tolerance=1e-11)
        assert actual == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("options", [{}, {"static": sp.RBF()}, {"depth": 3}])
def test_a_gram_matrix_is_symmetric_and_positive(options):
    paths = np.repeat(walks(15, 20, 3), 2, axis=0)
    gram = sp.signature_kernel(paths, normalize=True, tolerance=1e-3, **options)
    np.testing.assert_array_equal(gram, gram.T)
    np.testing.assert_array_equal(
        gram, sp.signature_kernel(paths, normalize=True, tolerance=1e-3, threads=1, **options)
    )
    assert (np.diag(gram) == 1).all()
    assert np.linalg.eigvalsh(gram).min() > -1e-10
    assert_close(
        gram, sp.signature_kernel(paths, paths, **options) / scales(paths, paths, **options), 1e-3
    )


def test_the_result_has_both_sides_axes_and_their_type():
    x = walks(2, 3, 6, 2).astype(np.float32)
    assert (sp.signature_kernel(x, x[0]).shape, sp.signature_kernel(x).dtype) == ((2, 3, 3), "f4")
    assert sp.signature_kernel(x[:0], x[0, 0]).shape == (0, 3)


def test_mmd_is_the_unbiased_estimate():
    x, y = walks(5, 9, 2), walks(7, 6, 2, seed=1)
    within = [
        (np.sum(k) - np.trace(k)) / (len(k) * (len(k) - 1))
        for k in map(sp.signature_kernel, (x, y))
    ]
    assert sp.mmd(x, y) == pytest.approx(
        sum(within) - 2 * sp.signature_kernel(x, y).mean(), abs=1e-5
    )
    assert sp.mmd_test(x, y, seed=3) == sp.mmd_test(x, y, seed=3)
    assert sp.mmd_test(x[[0, 0]], x[[0, 0, 0]]).pvalue == 1


def test_the_test_keeps_its_level_and_has_power():
    pvalues = np.array(
        [
            sp.mmd_test(
                *np.split(walks(20, 6, 2, seed=seed), [8]), permutations=199, seed=seed
            ).pvalue
            for seed in range(2000)
        ]
    )
    # Three standard errors of 2,000 trials.
    assert (pvalues <= 0.05).mean() == pytest.approx(0.05, abs=0.015)
    assert (pvalues <= 0.5).mean() == pytest.approx(0.5, abs=0.034)
    calm, wild = walks(30, 20, 1) / 2, walks(30, 20, 1, seed=1)
    assert sp.mmd_test(calm, wild, augment="lead_lag", normalize=True, seed=0).pvalue < 0.01


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([0, 1000], {}, "overflows.*scale"),
        (np.float32([0, 60]), {}, "overflows float32"),
        (np.arange(200) % 2 * 300, {}, "steps too large"),
        ([0, 1e200], {"depth": 2}, "overflows.*scale"),
        ([0, 1], {"tolerance": 1e-18}, "rounding could be .* tolerance must be at least"),
        ([0, 1], {"tolerance": 0}, "between 0 and 1"),
        ([0, 1], {"y": [0, np.nan]}, "in y, path 0, point 1"),
        ([0, 1], {"y": np.zeros((2, 2))}, "1 channels, but y has 2"),
        ([0, 1], {"static": sp.RBF(0)}, "sigma must be positive"),
        ([0, 1], {"static": sp.RBF(), "depth": 21}, "at most 20"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(ValueError, match=message):
        sp.signature_kernel(x, **options)
