"""Chosen words and gaps, against every tuple of events."""

import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import sigpath as sp
from sigpath.sklearn import EventFeatures
from test_cutoffs import KEYS, assert_rows, labels, values
from test_live import assert_live_is_batch, splits
from test_table_windows import frames

events = st.lists(
    st.tuples(st.integers(0, 3), st.sampled_from([1, 1, 0, 2.5, -1]), st.integers(0, 3)), max_size=9
)
gaps = st.sampled_from([None, 0.001, 0.5, 1, 4, "2.5t"])
words = st.lists(
    st.lists(st.integers(0, 3), min_size=1, max_size=4).map(tuple), min_size=1, max_size=6
)
windows = st.sampled_from(
    [None, sp.Expanding(), sp.Rolling(3), sp.Fading(2), sp.Fading(duration=1.5)]
)


def by_tuples(codes, weights, times, word, gap):
    total = 0.0
    for match in itertools.combinations(range(len(codes)), len(word)):
        if tuple(codes[at] for at in match) == word:
            first, last = match[0], match[-1]
            idle = (
                times[last] - times[first] if isinstance(gap, str) else last - first + 1 - len(word)
            )
            halvings = 0 if gap is None else idle / float(str(gap).removesuffix("t"))
            total += np.prod([weights[at] for at in match]) * 2.0**-halvings
    return total


def expected_rows(codes, weights, times, window, pairs):
    count, rows = len(codes), []
    ends = [count] if window is None else range(3 if window == sp.Rolling(3) else 1, count + 1)
    for end in ends:
        kept = slice(end - 3 if window == sp.Rolling(3) else 0, end)
        faded = np.array(weights, float)
        if window == sp.Fading(2):
            faded *= 2.0 ** ((np.arange(count) - end + 1) / 2)
        elif isinstance(window, sp.Fading):
            faded *= 2.0 ** ((times - times[end - 1]) / 1.5)
        rows.append([by_tuples(codes[kept], faded[kept], times[kept], *pair) for pair in pairs])
    return np.reshape(rows, (-1, len(pairs)))


@settings(max_examples=300, deadline=None)
@given(
    events,
    st.one_of(st.none(), words),
    st.lists(gaps, min_size=6, max_size=6),
    windows,
    st.booleans(),
)
def test_a_gap_weighs_each_tuple_of_events(events, words, gaps, window, sparse):
    codes, weights, waits = (np.array([event[at] for event in events]) for at in range(3))
    codes, times = codes.astype(int), waits.cumsum()
    gap = gaps[: len(words)] if words else gaps[0]
    pairs = list(
        zip(words, gap, strict=True) if words else ((word, gap) for word in sp.words(4, 3))
    )
    options = {"weights": weights, "times": times, "window": window, "sparse": sparse, "gap": gap}
    rows = sp.event_signature(
        codes, 4 if words else 3, n_types=4, strict=True, words=words, **options
    )
    rows = (rows.toarray() if sparse else rows).reshape(-1, len(pairs))
    np.testing.assert_allclose(
        rows, expected_rows(codes, weights, times, window, pairs), 1e-12, 1e-12
    )


@settings(max_examples=200, deadline=None)
@given(events, words, windows, st.booleans())
def test_a_few_words_are_those_columns_of_all(events, words, window, strict):
    codes, weights = [event[0] for event in events], [float(event[1]) for event in events]
    options = {"n_types": 4, "weights": np.array(weights), "window": window, "strict": strict}
    every = sp.event_signature(np.array(codes, int), 4, **options)
    few = sp.event_signature(np.array(codes, int), 4, words=words, **options)
    np.testing.assert_allclose(
        few, every[..., [sp.words(4, 4).index(word) for word in words]], 1e-12, 1e-10
    )


def test_one_event_between_halves_a_match_and_thousands_leave_nothing():
    options = {"n_types": 3, "strict": True, "words": [(0, 1)]}
    assert sp.event_signature([0, 2, 1], 2, gap=1, **options).tolist() == [0.5]
    assert sp.event_signature([0, *[2] * 300, 1], 2, gap=100, **options).tolist() == [0.125]
    assert sp.event_signature([0, *[2] * 5000, 1, 0, 1], 2, gap=1, **options).tolist() == [1]


def test_a_few_deep_words_need_no_numbering_of_all():
    word = tuple(range(0, 10**6, 10**5))
    assert sp.event_signature([*word, word[-1]], 10, n_types=10**6, words=[word]).tolist() == [2]


NAMED = ["S(a)", "S(a>b)~1", "S(b>a>a)~2d", "S(a>b)", "S(b>b)~0.5"]
table_options = st.sampled_from(
    [{"gap": 1}, {"gap": "2d"}, {"words": NAMED, "vocabulary": ["a", "b"]}]
)
table_windows = st.sampled_from(
    [None, sp.Fading("3d"), sp.Fading(2), sp.Rolling(3), [sp.Expanding(), sp.Rolling("4d")]]
)


@settings(max_examples=60, deadline=None)
@given(frames, table_options, table_windows, st.booleans(), splits)
def test_live_gaps_are_the_batch(frame, options, window, lists_types, splits):
    if lists_types:
        options = {"vocabulary": sorted(set(frame["kind"])), **options}
    recipe = sp.EventRecipe(3, event="kind", strict=True, window=window, **KEYS, **options)
    fitted = recipe.fit(frame)
    assert sp.EventRecipe.from_json(fitted.to_json()) == fitted
    assert_live_is_batch(fitted, frame, splits)


@settings(max_examples=60, deadline=None)
@given(frames, table_options, table_windows, st.booleans())
def test_a_sparse_result_is_the_dense_one(frame, options, window, has_cutoffs):
    recipe = sp.EventRecipe(3, event="kind", strict=True, window=window, **KEYS, **options)
    asof = labels() if has_cutoffs else None
    dense, (matrix, keys, names) = (
        recipe.apply(frame, asof=asof),
        recipe.apply(frame, asof=asof, sparse=True),
    )
    assert [*keys.columns, *names] == list(dense.columns)
    pd.testing.assert_frame_equal(keys, dense[keys.columns])
    np.testing.assert_array_equal(matrix.toarray(), dense[names].to_numpy(float))
    assert matrix.has_canonical_format
    assert matrix.indices.dtype == np.int32
    assert (matrix.data != 0).all()


def test_a_type_outside_the_words_is_still_idle():
    log = pd.DataFrame(
        {"user": 1, "page": ["a", "new", "b"], "at": pd.to_datetime([0, 1, 120], unit="s")}
    )
    recipe = sp.EventRecipe(
        2, event="page", by="user", time="at", strict=True, words=["S(a>b)~1", "S(a>b)~1m"]
    )
    assert_rows(values(recipe.apply(log).rename(columns={"user": "id"})), np.array([[0.5, 0.25]]))
    features = EventFeatures(strict=True, gap=1, words=["S(a>b)"]).fit([["a", "b"]])
    assert features.transform([["a", "new", "b"]]).toarray().tolist() == [[0.5]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"gap": 1, "strict": False}, "set strict"),
        ({"gap": 1, "augment": "time"}, "leave out any augmentation"),
        ({"gap": 0}, "must be positive"),
        ({"gap": "soon"}, "is not a gap"),
        ({"gap": True}, "gap is a number of events"),
        ({"gap": "auto"}, "picked by a search"),
        ({"gap": "1d"}, "needs date-time"),
        ({"gap": [1, 2]}, "one for each"),
        ({"gap": 1, "embedding": np.eye(2)}, "no embedding"),
    ],
)
def test_a_gap_that_does_not_fit_is_refused(options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        sp.event_signature([0, 1], 2, **{"n_types": 2, "strict": True, **options})


def test_paths_and_gradients_take_no_gap():
    with pytest.raises(TypeError, match="unexpected keyword argument 'gap'"):
        sp.signature([[0, 0], [1, 1]], 2, gap=1)
    with pytest.raises(ValueError, match="a gap is for counts of events"):
        sp.signature([[0, 0], [1, 1]], 2, strict=True, words=["S(x0>x1)~1"])
    weights = torch.ones(2, requires_grad=True)
    with pytest.raises(ValueError, match="no gradient"):
        sp.event_signature(
            [0, 1], 2, n_types=2, strict=True, gap=1, weights=weights
        ).sum().backward()
