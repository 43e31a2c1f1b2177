"""Known values on real data. Each test skips where the data is absent."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sigpath as sp
from helpers import assert_close
from sigpath.sklearn import SignatureFeatures


def test_the_first_pendigit(data):
    row = np.loadtxt(data / "pendigits/pendigits.tra", delimiter=",", max_rows=1)
    stroke = row[:16].reshape(8, 2) / 100
    assert_close(sp.signature(stroke, 2), [-0.07, -0.02, 0.00245, 0.05925, -0.05785, 0.0002])


def test_pendigits_served_one_at_a_time_get_the_predictions_of_a_batch(data):
    train, test = (
        np.loadtxt(data / f"pendigits/pendigits.{part}", delimiter=",") for part in ("tra", "tes")
    )
    features = SignatureFeatures(4, augment=["time", "basepoint"])
    model = make_pipeline(features, StandardScaler(), LogisticRegression(max_iter=5000, tol=1e-6))
    model.fit(train[:, :16].reshape(-1, 8, 2) / 100, train[:, 16])
    strokes = test[:, :16].reshape(-1, 8, 2) / 100
    predicted = model.predict(strokes)
    assert np.mean(predicted == test[:, 16]) == pytest.approx(0.9797, abs=1e-3)

    def streamed(stroke):
        stream = sp.Stream(2, 4, augment=["time", "basepoint"])
        stream.push(stroke)
        return stream.signature()

    for serve in (lambda stroke: model[0].transform(stroke[None])[0], streamed):
        assert np.array_equal(model[1:].predict([*map(serve, strokes)]), predicted)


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
