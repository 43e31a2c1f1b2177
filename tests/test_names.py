import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sigpath as sp
from helpers import assert_close, walks


def test_names_follow_the_options():
    assert sp.feature_names(2, 2, constant=True)[:4] == ["S()", "S(x0)", "S(x1)", "S(x0>x0)"]
    assert sp.feature_names(["a", "b"], 3, words=[(1, 1, 0), ()]) == ["S(b>b>a)", "S()"]
    assert sp.feature_names(["a", "b"], 3, basis="lyndon")[3:] == ["logS(a>a>b)", "logS(a>b>b)"]
    assert sp.feature_names(["a", "b"], 3, basis="hall")[3:] == ["logS(a>(a>b))", "logS(b>(a>b))"]
    assert sp.feature_names(["Close (USD)", 7], 1) == ["S(Close (USD))", "S(7)"]
    with pytest.raises(TypeError, match="list of names"):
        sp.feature_names("xy", 2)


@given(
    st.lists(st.text("a_2>(),[]<", max_size=3), min_size=1, max_size=4),
    st.sampled_from([None, "lyndon", "brackets", "hall", "expanded"]),
)
def test_names_are_unique_and_safe_for_boosted_trees(channels, basis):
    names = sp.feature_names(channels, 4, basis=basis)
    assert len(set(names)) == sp.logsignature_length(len(channels), 4, basis=basis or "expanded")
    assert not set("".join(names)) & set(",[]<")


def test_words_list_the_terms_in_order():
    paths = walks(3, 20, 3)
    assert_close(
        sp.signature(paths, 4, words=sp.words(3, 4)[::-1])[:, ::-1], sp.signature(paths, 4)
    )
    assert_close(sp.logsignature(paths, 4, words=sp.lyndon_words(3, 4)), sp.logsignature(paths, 4))


def test_words_can_be_chosen_by_their_names():
    path, options = walks(6, 2), {"augment": ["time", "lead_lag(1)"]}
    for function, basis in [(sp.signature, None), (sp.logsignature, "lyndon")]:
        names = sp.feature_names(2, 3, basis=basis, **options)[::-7]
        expected = function(path, 3, **options)[::-7]
        assert_close(function(path, 3, words=names, **options), expected)
        assert sp.feature_names(2, 3, basis=basis, words=names, **options) == names
    stream = sp.Stream(["bid", "ask"], 2, words=["S(ask>bid)"])
    stream.push(path)
    frame = pd.DataFrame(path, columns=["bid", "ask"])
    assert_close(stream.signature(), sp.signature(path, 2, words=[(1, 0)]))
    assert_close(stream.signature(), sp.signature(frame, 2, words=["S(ask>bid)"]))
    for words in ("S(x0)", ["S(x0)", (1,)]):
        with pytest.raises(TypeError, match="word"):
            sp.signature(path, 2, words=words)
