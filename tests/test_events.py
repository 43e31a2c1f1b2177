import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import reference
import sigpath as sp
from helpers import assert_close

WINDOWS = [
    None,
    sp.Rolling(1),
    sp.Rolling(4),
    sp.Rolling(7, step=3),
    sp.Rolling(duration=3.0),
    sp.Expanding(),
    sp.Fading(3),
    sp.Fading(duration=2.0),
    sp.Chunks(4),
    sp.Chunks(duration=1.5),
    sp.Dyadic(3),
    sp.Intervals([(0, 5), (-3, None)]),
]


def by_definition(steps, times, depth, timed, strict, window=None):
    """The signature of the path of steps, with a step of time between them."""
    moves, half_life, shares = [], None, np.ones(len(steps))
    if isinstance(window, sp.Fading):
        times = np.arange(len(steps)) if window.size else times
        half_life = window.size or window.duration
        shares = 2 ** ((times - times[-1]) / half_life)
    for index, step in enumerate(steps):
        if timed and index:
            wait = (times[index] - times[index - 1]) / (half_life or times[-1] - times[0] or 1)
            moves.append(shares[index] * np.r_[wait, 0 * step])
        moves.append(shares[index] * (np.r_[0.0, step] if timed else step))
    path = np.cumsum([np.zeros(steps.shape[1] + timed), *moves], axis=0)
    return sp.signature(path, depth, strict=strict)


def slices(window, times):
    n = len(times)
    if window is None:
        return [slice(0, n)]
    if isinstance(window, sp.Dyadic):
        parts = [(j, 2**level) for level in range(window.levels) for j in range(2**level)]
        return [slice(j * n // count, (j + 1) * n // count) for j, count in parts]
    if isinstance(window, sp.Intervals):
        return [slice(*pair) for pair in window.intervals]
    if isinstance(window, sp.Chunks):
        ages = np.arange(1, n + 1) if window.size else times - times[0]
        periods = np.maximum(1, np.ceil(ages / (window.size or window.duration)))
        edges = [*np.unique(periods, return_index=True)[1], n]
        return [slice(*pair) for pair in pairwise(edges)]
    if isinstance(window, sp.Expanding | sp.Fading):
        return [slice(0, end + 1) for end in range(n)]
    if window.duration:
        starts = np.searchsorted(times, times - window.duration, side="right")
        return [slice(start, end + 1) for end, start in enumerate(starts)]
    return [
        slice(start, start + window.size) for start in range(0, n - window.size + 1, window.step)
    ]


@given(
    seed=st.integers(0, 2**32),
    events=st.integers(1, 25),
    types=st.sampled_from([1, 2, 5, 11]),
    depth=st.integers(1, 4),
    timed=st.booleans(),
    strict=st.booleans(),
    embedded=st.booleans(),
)
@pytest.mark.parametrize("window", WINDOWS, ids=repr)
def test_each_row_is_the_signature_of_its_steps(
    window, seed, events, types, depth, timed, strict, embedded
):
    rng = np.random.default_rng(seed)
    codes, weights = rng.integers(0, types, events), rng.integers(-2, 5, events) / 2
    times = rng.integers(0, 3, events).cumsum() * 0.75
    matrix = rng.standard_normal((types, 2)) if embedded else np.eye(types)
    options = {"embedding": matrix} if embedded else {"n_types": types}
    options |= {"augment": ["time"] * timed, "window": window, "strict": strict}
    rows = np.atleast_2d(sp.event_signature(codes, depth, weights=weights, times=times, **options))
    steps = matrix[codes] * weights[:, None]
    expected = [
        by_definition(steps[s], times[s], depth, timed, strict, window)
        for s in slices(window, times)
    ]
    assert_close(rows, np.reshape(expected, (-1, rows.shape[1])))
    sparse = sp.event_signature(codes, depth, weights=weights, times=times, sparse=True, **options)
    assert sparse.has_canonical_format
    assert sparse.nnz == np.count_nonzero(rows)
    np.testing.assert_array_equal(sparse.toarray(), rows)


@given(
    windows=reference.window_lists | reference.stepped_lists,
    events=st.sampled_from([1, 5, 80, 700]),
    steps=st.sampled_from([[], ["time"], ["lead_lag"]]),
    words=st.sampled_from([None, "independent", [(1, 0), (1,)]]),
    embedded=st.booleans(),
    strict=st.booleans(),
)
def test_a_list_of_windows_is_that_of_the_running_totals(
    windows, events, steps, words, embedded, strict
):
    rng = np.random.default_rng(events)
    codes, weights = rng.integers(0, 3, events), rng.standard_normal(events)
    matrix = rng.standard_normal((3, 2)) if embedded else np.eye(3)
    options = {"window": windows, "words": words, "strict": strict}
    options["times"] = reference.series(0, events, 1)[1]
    totals = ["cumsum", *steps, *["rectilinear(t)"] * ("time" in steps)]
    expected = sp.signature(matrix[codes] * weights[:, None], 2, augment=totals, **options)
    options |= {"embedding": matrix} if embedded else {"n_types": 3}
    rows = sp.event_signature(codes, 2, weights=weights, augment=steps, **options)
    assert np.array_equal(np.isnan(rows), np.isnan(expected))
    assert_close(np.nan_to_num(rows), np.nan_to_num(expected))
    if not any(getattr(window, "full", False) for window in windows):
        sparse = sp.event_signature(
            codes, 2, weights=weights, augment=steps, sparse=True, **options
        )
        assert sparse.has_canonical_format
        assert_close(sparse.toarray(), rows)


@pytest.mark.parametrize("window", [sp.Fading(40), sp.Fading(duration=0.05)], ids=repr)
@pytest.mark.parametrize("types", [3, 30])
def test_many_fading_events_keep_their_digits_on_any_threads(window, types):
    codes = np.random.default_rng(0).integers(0, types, 12_000)
    options = {"window": window, "times": reference.series(0, len(codes), 1)[1]}
    rows = sp.event_signature(codes, 2, n_types=types, **options)
    assert np.array_equal(rows, sp.event_signature(codes, 2, n_types=types, threads=1, **options))
    assert_close(rows, sp.signature(np.eye(types)[codes], 2, augment="cumsum", **options))


def test_chunks_of_time_give_each_sequence_its_own_rows():
    codes, times = np.zeros((2, 4), int), np.array([[0, 1, 2, 3], [0, 1, 5, 9]])
    rows = sp.event_signature(codes, 1, n_types=1, times=times, window=sp.Chunks(duration=2))
    assert [part[:, 0].tolist() for part in rows] == [[3, 1], [2, 1, 1]]
    for window in (sp.Chunks(2), sp.Chunks(duration=2), sp.Fading(2), [sp.Fading(2)]):
        empty, single = sp.event_signature([[], [0]], 1, n_types=1, window=window)
        assert (empty.shape, single.tolist()) == ((0, 1), [[1]])


@pytest.mark.parametrize(("events", "rows"), [(0, 0), (1, 1), (4, 2), (5, 3)])
@pytest.mark.parametrize("sequences", [0, 2])
def test_an_array_has_a_chunk_for_every_so_many_events(sequences, events, rows):
    codes = np.zeros((sequences, events), int)
    assert sp.event_signature(codes, 1, n_types=1, window=sp.Chunks(2)).shape == (
        sequences,
        rows,
        1,
    )


def test_counts_are_exact():
    row = sp.event_signature([0] * 1000 + [1] * 3, 3, n_types=2, strict=True)
    named = dict(zip(sp.feature_names(["a", "b"], 3), row, strict=True))
    assert named["S(a>a>a)"] == math.comb(1000, 3)
    assert (named["S(a>b)"], named["S(b>a)"], named["S(a>b>b)"]) == (3000, 0, 3000)
    assert sp.event_signature([0] * 999, 3, n_types=1).tolist() == [999, 999**2 / 2, 999**3 / 6]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("window", [None, sp.Rolling(5)])
def test_deep_sparse_words_cost_what_occurs(strict, window):
    codes, times = np.array([3, 90, 41, 3, 77, 12, 60, 5]), [0, 1, 1, 4, 6, 7, 9, 12]
    options = {"n_types": 99, "strict": strict, "window": window, "times": times, "augment": "time"}
    deep = sp.event_signature(codes, 8, sparse=True, **options)
    assert deep.shape[1] == sp.signature_length(100, 8)
    shallow = sp.event_signature(codes, 3, sparse=True, **options)
    is_shallow = deep.indices < shallow.shape[1]
    np.testing.assert_array_equal(deep.indices[is_shallow], shallow.indices)
    assert_close(deep.data[is_shallow], shallow.data)


def test_chosen_words_are_those_columns():
    codes = np.random.default_rng(0).integers(0, 5, (6, 30))
    words = [(4, 0), (1,), (0, 0, 4), (4, 0)]
    every = sp.event_signature(codes, 3, n_types=5)
    expected = every[:, [sp.words(5, 3).index(word) for word in words]]
    np.testing.assert_array_equal(sp.event_signature(codes, 3, n_types=5, words=words), expected)
    sparse = sp.event_signature(codes, 3, n_types=10**5, words=words, sparse=True)
    np.testing.assert_array_equal(sparse.toarray(), expected)


def test_results_take_the_shape_of_the_sequences():
    def shape(sequences, **options):
        result = sp.event_signature(sequences, 2, n_types=2, **options)
        return [part.shape for part in result] if isinstance(result, list) else result.shape

    assert shape([0, 1]) == (6,)
    assert shape([]) == (0, 6)
    assert shape(np.zeros((4, 3, 5), np.uint8)) == (4, 3, 6)
    assert shape(np.zeros((4, 0), int)) == (4, 6)
    assert shape([[0], [], [1, 1]], window=sp.Dyadic(2)) == (3, 3, 6)
    assert shape([[0], [], [1, 1]], window=sp.Expanding()) == [(1, 6), (0, 6), (2, 6)]
    assert shape(np.zeros((2, 5), int), window=sp.Rolling(3), sparse=True) == [(3, 6), (3, 6)]
    assert not sp.event_signature([[], [0]], 2, embedding=np.ones((1, 2)))[0].any()
    single = sp.event_signature([[0, 1]], 2, n_types=2, weights=[np.ones(2, np.float32)])
    assert single.dtype == np.float32


def test_time_passes_between_events():
    days = [np.array(["2024-01-01", "2024-01-03"], "M8[D]"), []]
    rows = sp.event_signature([[0, 0], []], 2, n_types=1, times=days, augment=sp.Time("1d"))
    assert rows.tolist() == [[2, 2, 2, 2, 2, 2], [0] * 6]
    other = sp.event_signature([0, 0], 2, n_types=1, augment=["time", "lead_lag"])
    assert other[:3].tolist() == [1, 2, 2]


def test_an_outlier_and_the_threads_change_no_bit():
    rng = np.random.default_rng(1)
    codes, weights = rng.integers(0, 4, 20_000), rng.random(20_000)
    options = {"n_types": 4, "window": sp.Rolling(50)}
    clean = sp.event_signature(codes, 3, weights=weights, threads=1, **options)
    weights[10_000] = 1e12
    spiked = sp.event_signature(codes, 3, weights=weights, **options)
    assert np.flatnonzero((clean != spiked).any(axis=1)).tolist() == list(range(9_951, 10_001))


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [
        ([0, 1], {"n_types": None}, "give n_types or embedding"),
        ([[0], [1, 2]], {}, "sequence 1, event 1 has the code 2"),
        ([0, -1], {}, "event 1 has the code -1"),
        ([0, 0.5], {}, "integer codes, but has 0.5"),
        (["a", "b"], {}, "not text"),
        ([0, 1], {"weights": [1, np.nan]}, "weight of sequence 0, event 1 is missing"),
        ([[0], [1, 1]], {"weights": [[1, 1], [1]]}, r"weights\[0\] must list"),
        ([0, 1], {"weights": [1e200, 1e200]}, "overflows"),
        ([0, 1], {"weights": [1e200, 1e200], "sparse": True}, "overflows"),
        (np.ma.array([0, 1], mask=[0, 1]), {}, "but has nan"),
        ([0, 1], {"times": [2, 1]}, "backwards"),
        ([0, 1], {"embedding": [[1.0], [np.inf]]}, "row 1, column 0 of the embedding"),
        ([0, 1], {"embedding": np.eye(3)}, r"\(n_types, channels\)"),
        ([0, 1], {"window": sp.Rolling(2, full=True), "sparse": True}, "sparse"),
        ([0, 1], {"n_types": 10**7}, "ask for a sparse result"),
        ([0, 1], {"n_types": 10**10, "sparse": True}, "would need|64 bits"),
    ],
)
def test_bad_input_is_named(sequences, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sp.event_signature(sequences, 2, **{"n_types": 2} | options)


def test_counts_that_overflow_are_an_error_in_a_dense_row_too():
    with pytest.raises(ValueError, match="overflows"):
        sp.event_signature([np.zeros(1300, int)], 100, n_types=1)
