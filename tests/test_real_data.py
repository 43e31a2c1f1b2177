"""Published and known figures. Each test skips where the data is absent."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sigpath as sp
from helpers import assert_close


def pendigits(file):
    table = np.loadtxt(file, delimiter=",")
    return table[:, :16].reshape(-1, 8, 2) / 100, table[:, 16]


def uea(file):
    cases = [
        line.split(":") for line in file.read_text().splitlines() if line and line[0] not in "@#"
    ]
    series = [[channel.split(",") for channel in case[:-1]] for case in cases]
    return np.array(series, dtype=float).transpose(0, 2, 1), [case[-1] for case in cases]


def test_the_first_pendigit(data):
    digits, _ = pendigits(data / "pendigits/pendigits.tra")
    assert_close(sp.signature(digits, 2)[0], [-0.07, -0.02, 0.00245, 0.05925, -0.05785, 0.0002])


def test_pendigits_are_classified(data):
    (train, labels), (test, answers) = (
        pendigits(data / f"pendigits/pendigits.{part}") for part in ("tra", "tes")
    )
    train, test = (
        sp.signature(digits, 4, augment=["time", "basepoint"]) for digits in (train, test)
    )
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=5000, tol=1e-6))
    accuracy = 100 * model.fit(train, labels).score(test, answers)
    print(f"pendigits: {accuracy:.2f}%")
    assert accuracy == pytest.approx(97.97, abs=0.1)


@pytest.mark.parametrize(
    ("name", "q", "trees", "tree_depth", "published"),
    [("BasicMotions", 2, 100, 24, 1.0), ("Epilepsy", 3, 1000, 8, 0.957)],
)
def test_the_pipeline_of_morrill_et_al(data, name, q, trees, tree_depth, published):
    (train, labels), (test, answers) = (
        uea(data / f"uea/{name}_{part}.ts") for part in ("TRAIN", "TEST")
    )

    def features(series):
        scaled = (series - train.mean(axis=(0, 1))) / train.std(axis=(0, 1))
        paths = sp.augment(scaled, ["time", "basepoint"])
        n, counts = paths.shape[1], [2**level for level in range(q + 1)]
        window = sp.Intervals([(i * n // k, (i + 1) * n // k) for k in counts for i in range(k)])
        return sp.signature(paths, 2, window=window).reshape(len(series), -1)

    forest = RandomForestClassifier(trees, max_depth=tree_depth, random_state=0)
    right = (forest.fit(features(train), labels).predict(features(test)) == answers).sum()
    print(f"{name}: {right} of {len(answers)}")
    assert abs(right - round(published * len(answers))) <= 1


def test_the_realised_variance_of_october_2008(data):
    prices = pd.read_csv(data / "prices/sp500.csv")
    row = np.flatnonzero(pd.to_datetime(prices["Date"]) == "2008-10-10")[0] - 20
    statistic, window = sp.functionals.realised_variance(), sp.Rolling(21)
    sig = sp.signature(prices[["Close"]], 2, augment=["log(Close)", "lead_lag"], window=window)
    values = [
        statistic(np.log(prices["Close"]), window=window)[row],
        statistic.functional(21)(sig[row], 2),
    ]
    print("sp500:", *values)
    assert_close(values, [0.035247231690035] * 2)
