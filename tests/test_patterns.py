"""The search for the words that matter."""

import dataclasses
import itertools
import os
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import sigpath as sp
from sigpath.sklearn import EventFeatures, TableFeatures
from test_tables import KINDS, as_pandas

KEYS = {"event": "page", "by": "user", "time": "at"}
RARE, COMMON = (700, 1500, 300, 1100), (2, 0, 3, 1)


def planted(word=RARE, users=1000, length=30, seed=0, is_close=False):
    """Users who churn have a word among 2,000 types, and the rest have it in other orders."""
    random, shares = np.random.default_rng(seed), 1 / np.arange(1, 2001)
    pages = random.choice(2000, (users, length), p=shares / shares.sum())
    churns, others = random.random(users) < 0.5, list(itertools.permutations(word))[1:]
    for row, churn in zip(pages, churns, strict=True):
        places = (
            random.integers(length - 3) + np.arange(4)
            if is_close
            else random.choice(length, 4, replace=False)
        )
        row[np.sort(places)] = word if churn else others[random.integers(len(others))]
    user, at = np.indices(pages.shape).reshape(2, -1)
    log = pd.DataFrame({"user": user, "at": at, "page": pages.ravel()})
    return log, pd.DataFrame({"user": range(users), "churn": churns})


def search(**options):
    return sp.EventRecipe(4, **KEYS, **{"strict": True, "max_words": 50, "gap": "auto", **options})


def top(found, count=3):
    return [tuple(map(int, events)) for events in found.patterns("pandas")["events"][:count]]


@settings(max_examples=150, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=7), min_size=1, max_size=8),
    st.integers(1, 4),
    st.sampled_from([(2, None), (3, None), (1, 1), (1, 7), (2, 30)]),
    st.booleans(),
)
def test_frequent_words_are_those_that_brute_force_counts(sequences, depth, limits, strict):
    (min_count, max_words), supports = limits, Counter()
    choose = itertools.combinations if strict else itertools.combinations_with_replacement
    for sequence in sequences:
        supports.update({word for size in range(depth) for word in choose(sequence, size + 1)})
    ranked = sorted(supports.items(), key=lambda item: (-item[1], len(item[0]), item[0]))
    expected = [item for item in ranked if item[1] >= min_count][:max_words]
    log = pd.DataFrame({"user": range(len(sequences)), "page": sequences}).explode("page")
    options = {"min_count": min_count, "max_words": max_words, "strict": strict}
    found = sp.EventRecipe(depth, event="page", by="user", **options).fit(log)
    patterns = found.patterns()
    assert list(zip(map(tuple, patterns["events"]), patterns["support"], strict=True)) == expected
    assert (found.apply(log)[patterns["name"]] != 0).sum().tolist() == patterns["support"].tolist()


@pytest.mark.parametrize("word", [RARE, (20, 45, 30, 60), COMMON])
@pytest.mark.parametrize("options", [{}, {"gap": None}, {"gap": None, "strict": False}])
def test_a_planted_order_ranks_in_the_top_three(word, options):
    assert word in top(search(**options).fit(*planted(word), target="churn"))


def test_long_words_that_tie_with_short_ones_are_not_searched():
    log = pd.DataFrame(
        {"user": [0, 1] * 500, "page": np.random.default_rng(0).integers(5, size=1000)}
    )
    found = sp.EventRecipe(40, event="page", by="user", strict=True, max_words=30).fit(log)
    assert found.patterns()["events"].map(len).tolist() == [1] * 5 + [2] * 25


@pytest.mark.parametrize("misleads", [False, True])
def test_a_pilot_on_some_groups_changes_no_frequent_word(misleads):
    pages = np.random.default_rng(0).geometric(0.2, size=(9000, 6))
    pages[::32] = [1, 2, 3, 4, 5, 6] if misleads else pages[::32]
    log = pd.DataFrame({"user": np.arange(9000).repeat(6), "page": pages.ravel()})
    few, many = (
        sp.EventRecipe(3, event="page", by="user", strict=True, **limit).fit(log).patterns()
        for limit in ({"max_words": 20}, {"min_count": 2})
    )
    pd.testing.assert_frame_equal(few, many[:20])


def test_a_close_order_gets_a_gap_which_its_name_shows():
    log, labels = planted(COMMON, is_close=True)
    found = search().fit(log, labels, target="churn")
    patterns, features = found.patterns(), found.apply(log)
    assert list(patterns.columns) == ["name", "events", "gap", "support", "score", "sign"]
    assert patterns.loc[0, ["name", "gap", "sign"]].tolist() == ["S(2>0>3>1)~1", 1, 1]
    assert list(features.columns) == ["user", *patterns["name"]]
    correlations = np.log1p(features[patterns["name"]]).corrwith(labels["churn"])
    np.testing.assert_allclose(patterns["score"] * patterns["sign"], correlations, atol=1e-9)
    assert patterns["score"].is_monotonic_decreasing
    assert patterns["support"].tolist() == (features[patterns["name"]] != 0).sum().tolist()
    by_name = sp.EventRecipe(4, **KEYS, strict=True, words=list(patterns["name"]))
    pd.testing.assert_frame_equal(by_name.apply(log), features)


def test_a_gap_in_time_tells_a_quick_order_from_a_slow_one():
    log, labels = planted(users=400)
    log.loc[log["at"].between(10, 12), "page"] = np.tile([2001, 2002, 2003], 400)
    is_slow = ~labels["churn"].to_numpy()[log["user"]] & (log["at"] > 11)
    log["at"] = pd.to_datetime(log["at"] + 600 * is_slow, unit="s")
    found = search(gap="10s", max_words=5).fit(log[~log["page"].isin(RARE)], labels, target="churn")
    assert top(found, 1)[0][-1] == 2003
    assert found.patterns().loc[0, ["gap", "score"]].tolist() == ["10s", pytest.approx(1)]


def test_many_classes_and_numbers():
    (log, labels), random = planted(), np.random.default_rng(0)
    labels["plan"] = np.where(labels["churn"], "gone", random.choice(["free", "paid"], len(labels)))
    labels["spend"] = np.exp(random.normal(-3.0 * labels["churn"]))
    labels["code"] = np.where(labels["churn"], 5, random.choice([1, 9], len(labels)))
    labels["town"] = np.where(
        labels["churn"], "one", random.integers(90, size=len(labels)).astype(str)
    )
    labels["zone"] = np.where(labels["churn"], "1.1", random.choice(["1.2", "2.1"], len(labels)))
    for target, sign, name in (
        ("zone", 1, "1.1"),
        ("plan", 1, "gone"),
        ("code", 1, "5"),
        ("town", 1, "one"),
        ("spend", -1, None),
    ):
        found = search().fit(log, labels, target=target)
        best = found.patterns().iloc[0]
        assert (top(found, 1), best["sign"], best.get("class")) == ([RARE], sign, name)


def test_weights_and_fading_are_searched_as_they_are_applied():
    log, labels = planted()
    # A second copy of the log hides the word, unless it has no weight or has faded.
    decoys = planted(seed=1)[0].assign(at=lambda rows: rows["at"] - 10_000, size=0.0)
    both = pd.concat([decoys, log.assign(size=1e6)])
    scores = [
        search(gap=None, **options).fit(both, labels, target="churn").patterns()["score"][0]
        for options in (
            {},
            {"weight": "size"},
            {"window": sp.Fading(duration=200)},
            {"window": sp.Rolling(30)},
        )
    ]
    assert scores[0] < 0.9
    assert min(scores[1:]) > 0.95


@pytest.mark.parametrize("share", [0.5, 0.05])
@pytest.mark.parametrize("seed", range(4))
def test_shuffled_labels_give_next_to_nothing(share, seed):
    log, labels = planted(seed=seed)
    labels["churn"] = np.random.default_rng(seed + 10).random(len(labels)) < share
    assert len(search().fit(log, labels, target="churn").patterns()) <= (1 if share == 0.5 else 5)


def test_held_out_accuracy_is_high_and_with_shuffled_labels_is_chance():
    log, labels = planted(users=600)
    sequences, y = log.groupby("user")["page"].agg(list).tolist(), labels["churn"].to_numpy()
    words = EventFeatures(4, strict=True, max_words=50, gap="auto")
    model = make_pipeline(words, LogisticRegression())
    assert cross_val_score(model, sequences, y, cv=3).mean() > 0.97
    shuffled = np.random.default_rng(0).permutation(y)
    assert cross_val_score(model, sequences, shuffled, cv=3).mean() == pytest.approx(0.5, abs=0.06)
    restored = pickle.loads(pickle.dumps(words.fit(sequences, y)))
    assert restored.patterns()["name"].tolist() == words.get_feature_names_out().tolist()
    assert (restored.transform(sequences) != words.fit_transform(sequences, y)).nnz == 0


@pytest.mark.parametrize("target", [None, "churn"])
@pytest.mark.parametrize("window", [None, sp.Fading(duration=50)])
def test_fitting_sees_nothing_after_a_cutoff(target, window):
    log, labels = planted(users=400)
    labels = pd.concat(
        [labels.assign(at=35), labels[::3].assign(at=29), labels[:1].assign(user=-1, at=3)]
    )
    later = labels.drop_duplicates("user").assign(at=36, page=lambda rows: 5000 + rows["churn"])
    leaky = pd.concat([later[::-1][1:][log.columns], log, log.assign(user=log["user"] + 1000)])
    clean, found = (
        search(window=window).fit(rows, asof=labels, target=target) for rows in (log, leaky)
    )
    assert found == clean
    assert target is None or RARE in top(found)


def test_the_seed_and_not_the_threads_settles_a_sample():
    random = np.random.default_rng(0)
    pages = random.integers(30, size=(300_000, 8))
    log = pl.DataFrame({"user": np.arange(len(pages)).repeat(8), "page": pages.ravel()})
    score = (pages[:, 0] < 5) * 0.3 + (pages[:, 2] > pages[:, 3]) + random.normal(size=len(pages))
    labels = pl.DataFrame({"user": np.arange(len(pages)), "score": score})

    def fit(seed, threads):
        recipe = sp.EventRecipe(
            3, event="page", by="user", strict=True, max_words=40, gap="auto", seed=seed
        )
        return recipe.fit(log, labels, target="score", threads=threads).patterns()

    one = fit(1, 1)
    assert one.equals(fit(1, 3))
    assert not one.equals(fit(2, 3))


def test_min_count_and_max_words_bound_a_search():
    log, labels = planted()
    assert top(search(max_words=1).fit(log, labels, target="churn")) == [RARE]
    supports = search(min_count=600).fit(log, labels, target="churn").patterns()["support"]
    assert supports.min() >= 600


@pytest.mark.parametrize("kind", ["pandas", "polars", "pyarrow"])
def test_a_fitted_recipe_is_saved_with_its_patterns(kind, tmp_path):
    log, labels = (KINDS[kind](table) for table in planted(users=300))
    found = search().fit(log, labels, target="churn")
    found.save(tmp_path / "recipe.json")
    loaded = sp.EventRecipe.load(tmp_path / "recipe.json")
    assert type(found.patterns()) is type(log)
    assert loaded == found == pickle.loads(pickle.dumps(found))
    assert loaded.patterns(kind).equals(found.patterns())
    assert as_pandas(loaded.stream().update(log)).equals(as_pandas(found.apply(log)))
    assert found.apply(log, sparse=True).keys.shape == (300, 1)


@pytest.mark.parametrize("has_history", [False, True])
def test_table_features_search_for_y(has_history):
    log, labels = planted(users=300)
    X = labels[["user"]].assign(at=99) if has_history else log
    features = TableFeatures(search(), history=log if has_history else None)
    make_pipeline(features, LogisticRegression()).fit(X, labels["churn"])
    assert top(features.recipe_, 1) == [RARE]
    with pytest.raises(ValueError, match="there are 300 rows to label"):
        features.fit(X, labels["churn"][1:])


def test_the_command_finds_what_python_does(tmp_path):
    log, labels = planted(users=300)
    log.to_csv(tmp_path / "log.csv", index=False)
    flags = "--depth 4 --event page --by user --time at --strict --max-words 50 --gap auto"
    flags += " --labels labels.csv --target churn"
    files = "--patterns found.csv --save-recipe found.json -o out.csv"
    command = [sys.executable, "-m", "sigpath", "events", "log.csv", *flags.split(), *files.split()]
    for table in (labels, labels.assign(at=25)):
        table.to_csv(tmp_path / "labels.csv", index=False)
        subprocess.run(command, cwd=tmp_path, check=True)
        found = search().fit(log, table, target="churn")
        assert sp.EventRecipe.load(tmp_path / "found.json") == found
        columns = ["name", "support", "score", "sign"]
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / "found.csv")[columns], found.patterns()[columns]
        )
        expected = found.apply(log, asof=table if "at" in table else None)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: labels.assign(churn=1), "same value in every row"),
        (
            lambda labels: labels.assign(churn=labels["user"].where(labels["user"] != 7)),
            "row 7.*missing",
        ),
        (
            lambda labels: labels.assign(churn="id " + labels["user"].astype(str)),
            "too many for classes",
        ),
        (
            lambda labels: labels.rename(columns={"churn": "chrun"}),
            'in labels: .*no column "churn"',
        ),
        (lambda labels: labels.assign(user=labels["user"] + 1000), "no id is that of any event"),
        (lambda labels: pd.concat([labels, labels]), "several labels"),
        (lambda labels: None, "a column of labels"),
    ],
)
def test_bad_labels_are_refused(change, cause):
    log, labels = planted(users=50)
    with pytest.raises((TypeError, ValueError), match=cause):
        search().fit(log, change(labels), target="churn")


def test_options_that_do_not_fit_are_refused():
    log, labels = planted(users=50)
    for options, cause in [
        ({"max_words": None}, "needs max_words"),
        ({"max_words": 0}, "at least 1"),
        ({"strict": False}, "set strict"),
        ({"gap": None, "augment": "time"}, "takes no augmentation"),
        ({"gap": None, "vocabulary": [1, 2]}, "take no max_words"),
    ]:
        with pytest.raises(ValueError, match=cause):
            search(**options)
    with pytest.raises(TypeError, match="labels need target"):
        search().fit(log, labels)
    with pytest.raises(ValueError, match="the value is missing"):
        search(na="?").fit(
            log, labels.assign(churn=["yes", "no", "?", "no", "no"] * 10), target="churn"
        )
    found = search().fit(log, labels, target="churn")
    for recipe in (found, search(gap=None, max_words=None)):
        with pytest.raises(ValueError, match="a target guides the search"):
            recipe.fit(log, labels, target="churn")
    for recipe in (search(), dataclasses.replace(found, words=[], gap=None)):
        with pytest.raises(ValueError, match="has no patterns"):
            recipe.patterns()
    assert search().fit(log[:0]).patterns().shape == (0, 6)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals")
def test_a_long_fit_shows_a_bar_only_on_a_terminal():
    import pty

    # The core runs signal handlers, so one that sleeps there makes the fit long on any machine.
    script = """
import signal, time
from test_patterns import planted, search
tables, naps = planted(users=3000, length=60), [1.1, 1.1]
def nap(_, frame):
    if frame.f_code.co_name == "fit" and naps:
        time.sleep(naps.pop())
signal.signal(signal.SIGALRM, nap)
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
search().fit(*tables, target="churn", threads=1)
signal.setitimer(signal.ITIMER_REAL, 0)
"""
    command, folder = [sys.executable, "-c", script], os.path.dirname(__file__)
    assert subprocess.run(command, cwd=folder, capture_output=True, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run(
        command, cwd=folder, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True
    )
    os.set_blocking(screen, False)
    assert b"fitting" in os.read(screen, 10_000)
    os.close(screen), os.close(terminal)
