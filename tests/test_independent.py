"""Choosing terms: independent words and weighted ones."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import reference
import sigpath as sp
from helpers import assert_close, walks

BOTH = ["time", "lead_lag"]


def assert_basis(every, names, kept):
    """Holds the `kept` names to be those whose columns a constant and earlier ones do not span."""
    # A term that cancels to zero is rounding noise, which scaling its column would blow up.
    levels = np.array([name.count(">") for name in names])
    floors = np.array([np.abs(every[:, levels == level]).max() for level in levels])
    columns = every / np.maximum(np.linalg.norm(every, axis=0), 1e-4 * floors + 1e-300)
    basis = np.full((len(every), 1), len(every) ** -0.5)
    for name, column in zip(names, columns.T, strict=True):
        for _ in range(2):
            column = column - basis @ (basis.T @ column)
        rest = np.linalg.norm(column)
        assert (rest > 1e-9) == (name in kept), f"{name} has {rest:.1e} of its own"
        if name in kept:
            basis = np.column_stack([basis, column / rest])
    assert kept == [name for name in names if name in kept]


@pytest.mark.parametrize(
    ("channels", "steps", "times", "kept", "every"),
    [
        (1, ["time"], None, 7, 14),
        (1, ["lead_lag"], None, 7, 14),
        (2, BOTH, None, 59, 155),
        (2, BOTH, np.arange(9) ** 2, 63, 155),
        (3, ["time", "basepoint"], None, 63, 84),
        (3, [], None, 39, 39),
    ],
)
def test_known_counts(channels, steps, times, kept, every):
    paths, options = walks(4, 9, channels), {"augment": steps, "times": times}
    names = sp.feature_names(channels, 3, **options)
    chosen = sp.feature_names(channels, 3, words="independent", **options)
    assert (len(chosen), len(names)) == (kept, every)
    expected = sp.signature(paths, 3, **options)[:, [names.index(name) for name in chosen]]
    assert_close(sp.signature(paths, 3, words="independent", **options), expected)
    assert_close(sp.signature(paths, 3, words=chosen, **options), expected)


OTHER_STEPS = [sp.Time(2.0), sp.Basepoint([0.5, -2.0]), sp.Basepoint([3.0], channels=0)]


@settings(max_examples=250)
@given(
    reference.step_lists,
    st.lists(st.tuples(st.integers(2, 5), st.sampled_from(OTHER_STEPS)), max_size=1),
    st.sampled_from([None, None, sp.Fading(3), sp.Fading(duration=3.0)]),
    st.sampled_from([(None, False), (None, True), ("lyndon", False), ("expanded", False)]),
    st.sampled_from(["even", "timed", "drop"]),
)
def test_kept_columns_have_full_rank_and_span_the_rest(steps, others, window, kind, spacing):
    steps = list(steps)
    for place, step in others:
        steps.insert(place, step)
    assume(not window or "basepoint" not in str(steps).lower())
    assume(not (window and window.size and "time" in steps and sp.Time(2.0) in steps))
    try:
        letters = len(sp.feature_names(2, 1, augment=steps))
    except ValueError:  # A basepoint has a value for each channel, of which there may be more.
        assume(False)
    depth, (basis, strict) = 3 if letters < 6 else 2, kind
    rng = np.random.default_rng(0)
    lengths = rng.integers(4, 14, 2 * sp.signature_length(letters, depth) + 60)
    paths = [np.exp(rng.standard_normal((points, 2)) / 2) for points in lengths]
    options = {"augment": steps, "window": window, "strict": strict}
    if spacing == "timed":
        options["times"] = [rng.exponential(size=points).cumsum() for points in lengths]
    if spacing == "drop":
        options["missing"] = "drop"
        # Gaps at the end too, where their number sets how far a row has faded.
        places = [[*rng.integers(0, n, 4), *[n] * rng.integers(7)] for n in lengths]
        paths = [np.insert(x, at, np.nan, axis=0) for x, at in zip(paths, places, strict=True)]
    options |= {"basis": basis} if basis else {}
    function = sp.logsignature if basis else sp.signature
    every, found = (
        np.array(
            [rows[-1] if window else rows for rows in function(paths, depth, **options, words=w)]
        )
        for w in (None, "independent")
    )
    names, kept = (sp.feature_names(2, depth, **options, words=w) for w in (None, "independent"))
    assert_basis(every, names, kept)
    assert_close(found, every[:, [names.index(name) for name in kept]], 1e-11)


@pytest.mark.parametrize("steps", [[], ["time"], ["lead_lag"], ["count"]], ids=repr)
@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("timed", [False, True])
def test_kept_columns_of_weighted_events_are_a_basis(steps, strict, timed):
    rng = np.random.default_rng(0)
    lengths = rng.integers(4, 14, 300)
    options = {"augment": steps, "strict": strict}
    options["times"] = [rng.random(events).cumsum() for events in lengths] if timed else None
    options["weights"] = [rng.standard_normal(events) for events in lengths]
    # With many types and few dimensions, steps point every way, as those of any path do.
    codes = [rng.integers(0, 50, events) for events in lengths]
    options["embedding"] = rng.standard_normal((50, 2))
    every = sp.event_signature(codes, 3, **options)
    found = sp.event_signature(codes, 3, words="independent", **options)
    totals = ["cumsum", *steps, *["rectilinear(t)"] * ("time" in steps)]
    names, kept = (
        sp.feature_names(2, 3, augment=totals, strict=strict, times=options["times"], words=words)
        for words in (None, "independent")
    )
    assert_basis(every, names, kept)
    assert_close(found, every[:, [names.index(name) for name in kept]])


@pytest.mark.parametrize("times", [None, np.arange(30) ** 2])
@pytest.mark.parametrize("window", [None, sp.Rolling(9), [sp.Rolling(9), sp.Fading(4)]], ids=repr)
def test_a_stream_settles_its_words_at_its_first_push(times, window):
    path, options = walks(30, 2), {"augment": BOTH, "words": "independent", "window": window}
    stream = sp.Stream(2, 3, **options)
    stream.signature()
    for part in (slice(12), slice(12, None)):
        stream = sp.Stream.from_bytes(stream.to_bytes())
        stream.push(path[part], None if times is None else times[part])
    for read, function in [
        (stream.signature, sp.signature),
        (stream.logsignature, sp.logsignature),
    ]:
        assert_close(read(), np.atleast_2d(function(path, 3, times=times, **options))[-1])


@pytest.mark.parametrize(
    ("channels", "depth", "options", "error", "message"),
    [
        (2, 3, {"words": "independant"}, TypeError, '"independent"'),
        (2, 3, {"basis": "hall"}, ValueError, "brackets are not words"),
        (20, 5, {}, ValueError, "too many terms"),
        (1, 10, {"augment": BOTH}, ValueError, "too many terms"),
    ],
)
def test_what_cannot_be_chosen_is_refused(channels, depth, options, error, message):
    with pytest.raises(error, match=message):
        sp.feature_names(channels, depth, **{"augment": "time", "words": "independent"} | options)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.integers(0, 7))
def test_weighted_words_are_all_those_within_the_limit(weights, limit):
    expected = [
        word
        for word in sp.words(len(weights), 7)
        if sum(weights[letter] for letter in word) <= limit
    ]
    assert sp.weighted_words(weights, limit) == expected
    assert sp.weighted_words(np.array(weights) / 10, limit / 10) == expected


@pytest.mark.parametrize(
    ("weights", "limit", "message"),
    [
        ([], 3, "a positive weight for each channel"),
        ([1, 0], 3, "positive weight"),
        ([1, np.nan], 3, "positive weight"),
        ([1], -1, "not negative"),
        ([1], np.inf, "more than 128 letters"),
        ([1] * 10, 30, "or more words"),
    ],
)
def test_bad_weights_are_refused(weights, limit, message):
    with pytest.raises(ValueError, match=message):
        sp.weighted_words(weights, limit)
