"""scikit-learn's `EventFeatures`, against the table functions whose rules it shares."""

import pickle

import numpy as np
import pandas as pd
import pytest

import sigpath as sp
from sigpath.sklearn import EventFeatures


def sequences(labels):
    rng = np.random.default_rng(0)
    return [[labels[at] for at in rng.integers(0, len(labels), n)] for n in rng.integers(1, 6, 30)]


@pytest.mark.parametrize("labels", [["10", "9", "b", "A"], [10, 9, -1], [10.5, 9.5], [10, "a", 9]])
@pytest.mark.parametrize("options", [{}, {"min_count": 4, "strict": True}])
def test_the_columns_are_those_of_a_table(labels, options):
    X = sequences(labels)
    log = pd.DataFrame({"label": X}).explode("label").reset_index()
    expected = sp.event_features(log, 3, event="label", by="index", **options).iloc[:, 1:]
    features = EventFeatures(3, **options)
    for rows in (features.fit_transform(X), pickle.loads(pickle.dumps(features)).transform(X)):
        assert (rows.format, rows.indices.dtype) == ("csr", np.int32)
        np.testing.assert_array_equal(rows.toarray(), expected)
    assert features.get_feature_names_out().tolist() == expected.columns.tolist()


def test_the_vocabulary_holds_the_labels_as_they_were_given():
    assert EventFeatures().fit([["10", 9, ("a",)]]).vocabulary_ == {9: 0, "10": 1, ("a",): 2}


def test_empty_and_unseen_sequences_give_rows_of_zeros():
    features = EventFeatures(1)
    assert features.fit_transform([[], ["pay"], []]).toarray().tolist() == [[0], [1], [0]]
    assert features.transform([["Pay"], [], ["pay"]]).toarray().tolist() == [[0], [0], [1]]
    assert features.transform([[]]).shape == (1, 1)


def test_named_words_get_columns_whether_or_not_they_occur():
    features = EventFeatures(words=["S(b>a)", "S(a>b)"]).fit([["a", "b", "b"]])
    assert features.get_feature_names_out().tolist() == ["S(b>a)", "S(a>b)"]
    assert features.transform([["a", "b", "b"], ["b", "a"]]).toarray().tolist() == [[0, 2], [1, 0]]


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"min_count": 2}, [["a"], ["b"]], "no word occurs in 2 sequences"),
        ({"min_count": 0}, [["a"]], "min_count must be at least 1"),
        ({"min_count": 2, "words": ["S(a)"]}, [["a"]], "no minimum count"),
        ({"words": ["S(b)"]}, [["a"]], r"S\(b\)"),
        ({}, [[], []], "no events"),
        ({}, [[7, "7"]], "read alike"),
    ],
)
def test_what_cannot_be_fitted_says_why(options, X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        EventFeatures(**options).fit(X)
