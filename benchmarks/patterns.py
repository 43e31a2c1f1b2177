"""The search for patterns: its speed on a click log, beside two miners, and its accuracy."""

import argparse
import csv
import multiprocessing
import resource
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import sklearn.base
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sigpath as sp
from harness import duration, header, race, row, sample
from sigpath.sklearn import EventFeatures

KEYS = {"event": "page", "by": "user", "time": "at"}


def clicks(users: int, types: int = 2000, seed: int = 0) -> tuple[pl.DataFrame, pl.DataFrame]:
    """About 90 events for each user, of types with Zipf's law, and labels that many orders sway."""
    random = np.random.default_rng(seed)
    lengths = 8 + random.negative_binomial(3, 3 / 85, users)
    starts, shares = np.cumsum(lengths) - lengths, 1 / np.arange(1, types + 1)
    pages = random.choice(types, lengths.sum(), p=shares / shares.sum()).astype(np.int32)
    churns = random.random(users) < 0.3
    for word in random.integers(0, types // 4, (60, 4)):
        has = random.random(users) < 0.05
        places = starts[has] + random.integers(0, lengths[has] - 6)
        # Most users who churn have the word, and most others have it backwards.
        is_forwards = churns[has] ^ (random.random(has.sum()) < 0.2)
        for step in range(4):
            pages[places + 2 * step] = np.where(is_forwards, word[step], word[3 - step])
    times = np.arange(len(pages)) - starts.repeat(lengths)
    log = pl.DataFrame({"user": np.arange(users).repeat(lengths), "at": times, "page": pages})
    return log, pl.DataFrame({"user": np.arange(users), "churn": churns})


def fitter(log: pl.DataFrame, labels: pl.DataFrame | None) -> Callable[[], sp.EventRecipe]:
    """The fit of 500 words at depth 4."""
    recipe = sp.EventRecipe(4, **KEYS, strict=True, max_words=500, gap="auto")
    return partial(recipe.fit, log, labels, target=None if labels is None else "churn")


def extra_memory(file: Path, labels: pl.DataFrame | None) -> float:
    """The peak bytes that a fit adds, in a process that has only read the log."""
    log = pl.read_parquet(file)
    Path("/proc/self/clear_refs").write_text("5")
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    fitter(log, labels)()
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(status["VmHWM"].split()[0]) - before


def speed(users: int, folder: Path) -> None:
    """Fits and applies, beside polars' count of events by user and type."""
    columns = (
        "Words",
        "Fit",
        "Over polars",
        "Memory over the log",
        "Apply",
        "Sparse",
        "Over a tenth",
    )
    header(f"A click log of {users:,} users", "Log", *columns)
    (log, labels), small = clicks(users), clicks(users // 10)
    cases = {
        "by user": (log, labels, small),
        "by time": (log.sort("at"), labels, (small[0].sort("at"), small[1])),
        "no target": (log, None, (small[0], None)),
    }
    for name, (rows, targets, tenth) in cases.items():
        count = min(sample(rows.group_by("user", "page").len) for _ in range(3))
        start, found = time.perf_counter(), fitter(rows, targets)()
        fit = time.perf_counter() - start
        rows.write_parquet(folder / "log.parquet")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            memory = pool.apply(extra_memory, (folder / "log.parquet", targets))
        applies = (partial(found.apply, rows, sparse=sparse) for sparse in (False, True))
        row(
            name,
            len(found.patterns()),
            duration(fit),
            f"{fit / count:.1f}x ({duration(count)})",
            f"{memory / rows.estimated_size():.1f}x",
            *(f"{min(sample(apply), sample(apply)) / fit:.2f} of the fit" for apply in applies),
            f"{fit / sample(fitter(*tenth)):.1f}x",
        )


def peers() -> None:
    """Frequent words, beside prefixspan and seq2pat, which must find the same ones."""
    from prefixspan import PrefixSpan
    from sequential.seq2pat import Seq2Pat

    def by_prefixspan(sequences: list[list[int]], depth: int, least: int) -> set[Any]:
        miner = PrefixSpan(sequences)
        miner.minlen, miner.maxlen = 2, depth
        return {(tuple(word), support) for support, word in miner.frequent(least)}

    def by_seq2pat(sequences: list[list[int]], depth: int, least: int) -> set[Any]:
        # It has no limit on a word's length, and gives no single types.
        found = Seq2Pat(sequences, max_span=None, n_jobs=1).get_patterns(min_frequency=least)
        return {(tuple(word), support) for *word, support in found if len(word) <= depth}

    def lead(
        peer: Callable[..., set[Any]], case: tuple[Any, ...], ours: float, words: set[Any]
    ) -> str:
        start = time.perf_counter()
        assert peer(*case) == words
        return f"{(time.perf_counter() - start) / ours:.0f}x"

    columns = ("Words", "Time", "prefixspan", "seq2pat")
    header("Frequent words", "Users, events each, depth, min_count", *columns)
    for users, events, depth, least in ((1000, 90, 3, 50), (5000, 20, 4, 50), (50_000, 10, 4, 200)):
        log = clicks(users)[0].filter(pl.col("at") < events).with_columns(pl.col("page") + 1)
        sequences = log.group_by("user", maintain_order=True).agg("page")["page"].to_list()
        recipe = sp.EventRecipe(depth, **KEYS, strict=True, min_count=least)
        found = recipe.fit(log).patterns().select("events", "support").iter_rows()
        words = {(tuple(map(int, word)), support) for word, support in found if len(word) > 1}
        ours = race({"sigpath": partial(recipe.fit, log, threads=1)})["sigpath"]
        # On longer sequences, seq2pat takes many minutes.
        miners = (by_prefixspan, by_seq2pat)[: 1 + (events <= 20)]
        leads = (lead(miner, (sequences, depth, least), ours, words) for miner in miners)
        row((users, events, depth, least), len(words), duration(ours), *leads)


def accuracy(folder: Path, splits: int, only: list[str] | None) -> None:
    """A logistic regression on log(1 + count), with the features fitted inside each fold."""
    methods = {
        "counts": EventFeatures(1),
        "1- to 3-grams": CountVectorizer(
            analyzer=lambda events: [
                " ".join(events[at : at + n])
                for n in (1, 2, 3)
                for at in range(len(events) - n + 1)
            ]
        ),
        "all of depth 2": EventFeatures(2, strict=True),
        "500 words": EventFeatures(4, strict=True, max_words=500, gap="auto"),
    }
    files = sorted(folder.glob("*.csv"))
    header("Accuracy, %", "Features", *(file.stem for file in files), "Mean")
    for name, features in methods.items():
        if only and name not in only:
            continue
        scores = [100 * score(file, sklearn.base.clone(features), splits) for file in files]
        row(name, *(f"{value:.1f}" for value in (*scores, statistics.mean(scores))))


def score(file: Path, features: Any, splits: int) -> float:
    """The mean over some shuffles of a file with a ``label`` and ``events`` set apart by spaces."""
    with file.open(encoding="utf-8") as text:
        rows = list(csv.DictReader(text))
    X, y = [row["events"].split() for row in rows], [row["label"] for row in rows]
    damp = FunctionTransformer(lambda counts: counts.astype(float).log1p())
    model = make_pipeline(features, damp, LogisticRegression(max_iter=1000))
    folds = (StratifiedKFold(5, shuffle=True, random_state=100 + seed) for seed in range(splits))
    return statistics.mean(cross_val_score(model, X, y, cv=cv).mean() for cv in folds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=200_000)
    parser.add_argument(
        "--sequences", type=Path, help="gives accuracy on a folder of labelled sets"
    )
    parser.add_argument("--splits", type=int, default=5, help="the shuffles into five folds")
    parser.add_argument("--only", nargs="+", help="speed or peers, or names of features")
    chosen = parser.parse_args()
    if chosen.sequences:
        accuracy(chosen.sequences, chosen.splits, chosen.only)
    else:
        if "speed" in (chosen.only or ["speed"]):
            with tempfile.TemporaryDirectory() as scratch:
                speed(chosen.users, Path(scratch))
        if "peers" in (chosen.only or ["peers"]):
            peers()
