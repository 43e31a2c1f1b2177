"""SignatureClassifier beside aeon: its accuracy on an archive, or its speed on random walks."""

import argparse
import csv
import gzip
import json
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from harness import duration, header, race, row, sample, walks
from sigpath.sklearn import PooledSignatures, SignatureClassifier

# Series (samples, channels, points), as aeon takes them, and their labels.
Split = tuple[np.ndarray, np.ndarray]
SHAPES = [(20, 50, 1), (300, 150, 1), (100, 1000, 1), (200, 200, 6), (2000, 100, 1), (500, 2000, 1)]


def read(file: Path) -> Split:
    """A UCR ``.tsv`` or a UEA ``.ts`` file, either of which may be gzipped, or pendigits."""
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="latin-1") as text:
        lines = [line.strip() for line in text if line.strip() and line[0] not in "@#"]
    if ".ts" in file.suffixes:
        cases = [line.split(":") for line in lines]
        series = [[channel.split(",") for channel in case[:-1]] for case in cases]
        return np.array(series, float), np.array([case[-1] for case in cases])
    if ".tsv" in file.suffixes:
        table = np.loadtxt(lines)
        return table[:, None, 1:], table[:, 0].astype(int)
    table = np.loadtxt(lines, delimiter=",")
    return table[:, :-1].reshape(len(table), -1, 2).transpose(0, 2, 1), table[:, -1].astype(int)


def sets(folders: list[Path]) -> Iterator[tuple[str, Split, Split]]:
    """Each set's name, its training split and its test split."""
    for folder in folders:
        for file in sorted(folder.rglob("*_TRAIN.ts*")):
            test = file.with_name(file.name.replace("_TRAIN", "_TEST"))
            yield file.name.partition("_TRAIN")[0], read(file), read(test)
        for file in folder.glob("*.tra"):
            yield file.stem, read(file), read(file.with_suffix(".tes"))


def ours(seed: int, threads: int, **options: Any) -> Any:
    """The classifier, for aeon's layout."""
    return SignatureClassifier(channels_first=True, random_state=seed, threads=threads, **options)


def minirocket(seed: int, threads: int) -> Any:
    """The usual first choice."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    return MiniRocketClassifier(random_state=seed, n_jobs=threads)


def whole_signatures(seed: int, _: int) -> Any:
    """Morrill and others' method."""
    from aeon.classification.feature_based import SignatureClassifier

    return SignatureClassifier(random_state=seed)


def accuracy(model: Any, train: Split, test: Split) -> float:
    """In per cent."""
    return 100 * float(np.mean(model.fit(*train).predict(test[0]) == test[1]))


def archive(folders: list[Path], seeds: int, threads: int) -> None:
    """Each set's accuracy, beside the figures of any ``published.csv`` in its folder."""
    published: dict[str, dict[str, str]] = {}
    for file in (file for folder in folders for file in folder.glob("published.csv")):
        published |= {
            line.pop("set"): line for line in csv.DictReader(file.read_text().splitlines())
        }
    methods, table = list(next(iter(published.values()), ())), []
    header(f"Accuracy in %, the mean of {seeds} seeds", "Set", "sigpath", *methods)
    for name, train, test in sets(folders):
        mean = statistics.mean(accuracy(ours(seed, threads), train, test) for seed in range(seeds))
        table.append(
            [mean, *(100 * float(published.get(name, {}).get(key, "nan")) for key in methods)]
        )
        row(name, *(f"{value:.1f}" for value in table[-1]))
    row("Mean", *(f"{value:.2f}" for value in np.mean(table, axis=0)))


def frontier(folders: list[Path], seeds: int, threads: int) -> None:
    """The mean accuracy and the total time for several numbers of features, and for MiniRocket."""
    data = [(train, test) for _, train, test in sets(folders)]
    models = {f"{n:,} features": partial(ours, n_features=n) for n in (768, 3072, 12_288)}
    header("Accuracy against time", "Model", "Accuracy, %", "Seconds")
    for name, model in (models | {"MiniRocket": minirocket}).items():
        accuracy(model(0, threads), *data[0])
        start = time.perf_counter()
        scores = [accuracy(model(seed, threads), *one) for seed in range(seeds) for one in data]
        row(name, f"{statistics.mean(scores):.1f}", f"{(time.perf_counter() - start) / seeds:.1f}")


def thinned(folders: list[Path], seeds: int, threads: int) -> None:
    """The accuracy lost with half of the points, given with their times or interpolated."""

    def thin(series: np.ndarray, random: np.random.Generator) -> tuple[Any, Any, Any]:
        points = np.arange(series.shape[2])
        times = np.sort(random.permuted(np.tile(points, (len(series), 1)), axis=1)[:, ::2])
        kept = np.take_along_axis(series, times[:, None], axis=2)
        filled = [
            [np.interp(points, at, channel) for channel in one]
            for at, one in zip(times, kept, strict=True)
        ]
        return kept, times, np.array(filled)

    scores = []
    for seed in range(seeds):
        for _, train, test in sets(folders):
            random = np.random.default_rng(seed)
            (X, times, filled), (later, later_times, later_filled) = (
                thin(part[0], random) for part in (train, test)
            )
            model = ours(seed, threads).fit(X, train[1], times=times)
            scores.append(
                [
                    accuracy(ours(seed, threads), train, test),
                    100 * model.score(later, test[1], times=later_times),
                    accuracy(minirocket(seed, threads), train, test),
                    accuracy(
                        minirocket(seed, threads), (filled, train[1]), (later_filled, test[1])
                    ),
                ]
            )
    header("Accuracy in % with half of the points", "Model", "All", "Half", "Lost")
    for name, (whole, half) in zip(
        ("sigpath", "MiniRocket"), np.mean(scores, 0).reshape(2, 2), strict=True
    ):
        row(name, f"{whole:.2f}", f"{half:.2f}", f"{whole - half:.2f}")


def speed(
    shapes: list[tuple[int, int, int]], threads: int, peers: list[Callable[..., Any]]
) -> None:
    """The transform, and a fit with a prediction of as many series again."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    def run(model: Callable[..., Any], X: np.ndarray) -> Any:
        return model(0, threads).fit(X, np.arange(len(X)) % 4).predict(X)

    columns = (
        "Transform",
        "Against MiniRocket",
        "Fit and predict",
        *(peer.__name__ for peer in peers),
    )
    header("How many times faster", "Series, points, channels", *columns)
    for shape in shapes:
        X = np.ascontiguousarray(walks(*shape).transpose(0, 2, 1))
        pooled, rocket = (
            PooledSignatures(channels_first=True, threads=threads),
            MiniRocket(n_jobs=threads),
        )
        # This compiles aeon's code.
        rocket.fit(X[:20]).transform(X[:2])
        for peer in peers:
            run(peer, X[:8])
        calls = {"sigpath": pooled.fit(X).transform, "peer": rocket.fit(X).transform}
        transforms = (
            race({name: partial(call, X) for name, call in calls.items()}, 0.1)
            if X.size < 1e6
            else {name: sample(partial(call, X)) for name, call in calls.items()}
        )
        turns = 3 if X.size < 1e5 else 1
        own, *others = (
            min(sample(partial(run, model, X)) for _ in range(turns)) for model in (ours, *peers)
        )
        lead = transforms["peer"] / transforms["sigpath"]
        row(
            shape,
            duration(transforms["sigpath"]),
            f"{lead:.1f}x",
            duration(own),
            *(f"{other / own:.1f}x" for other in others),
        )


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (archive, frontier, thinned)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of an archive; with none, it times")
    parser.add_argument("--task", choices=tasks, default="archive")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--shapes", type=json.loads, default=SHAPES, help="such as [[10000,2000,1]]"
    )
    parser.add_argument("--minirocket-only", action="store_true", help="leaves out the slow peer")
    chosen = parser.parse_args()
    with threadpool_limits(chosen.threads):
        if chosen.folders:
            tasks[chosen.task](chosen.folders, chosen.seeds, chosen.threads)
        else:
            speed(
                chosen.shapes,
                chosen.threads,
                [minirocket, whole_signatures][: 2 - chosen.minirocket_only],
            )
