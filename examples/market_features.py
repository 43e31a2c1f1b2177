"""Recovers two rolling statistics from signatures, and then forecasts volatility.

The statistics describe the window that the features see, and show which augmentation each needs.
The forecast is of the next 21 days, and is compared with heterogeneous autoregression (HAR).

The data is daily S&P 500 prices with columns Date and Close, such as `arch.data.sp500` from the
arch package.
"""

import argparse
import itertools

import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

import sigpath as sp

DAYS = 21
AUGMENTATIONS = [[], ["time"], ["cumsum"], ["lead_lag"]]
WINDOWS = [sp.Rolling(6, full=True), sp.Rolling(22, full=True), sp.Fading(10), sp.Fading(63)]
PENALTIES = [1, 100, 1000, 10_000]
TRAINING_YEARS = 5


def held_out_error(features: np.ndarray, target: np.ndarray) -> float:
    """The error on the later half of a fit to the earlier, over the target's standard deviation."""
    half = len(target) // 2
    train, test = slice(half - DAYS), slice(half, None)  # No day is in windows of both.
    weights = np.linalg.lstsq(features[train], target[train], rcond=None)[0]
    errors = features[test] @ weights - target[test]
    return float(np.sqrt(np.mean(errors**2)) / target[test].std())


def recover_statistics(log_price: pd.Series) -> None:
    """Prints the error for each augmentation and statistic."""
    # pandas computes the targets, so the signature is not marking its own work.
    average = log_price.rolling(DAYS).mean().dropna().to_numpy()
    variance = (log_price.diff() ** 2).rolling(DAYS - 1).sum().dropna().to_numpy()

    print(f"Held-out relative error, from depth-2 signatures of {DAYS} log prices")
    print(f"{'':10}{'moving average':>16}{'realised variance':>20}")
    # A bare path in one channel shows only its net move. Running totals make the sum of the
    # prices a move, and the area between a lead and its lag is half the sum of squared returns.
    for augment in AUGMENTATIONS:
        features = sp.signature(
            log_price, 2, augment=augment, window=sp.Rolling(DAYS), constant=True
        )
        errors = [held_out_error(features, target) for target in (average, variance)]
        print(f"{(', '.join(augment) or 'none') + ':':10}{errors[0]:16.3g}{errors[1]:20.3g}")


def volatility(returns: pd.Series, days: int) -> pd.Series:
    """The realised volatility of the days up to each one, as a yearly percentage."""
    return 100 * np.sqrt(252 * (returns**2).rolling(days).mean())


def feature_sets(log_price: pd.Series) -> dict[str, list[np.ndarray]]:
    """Each model's choices of features, with a row that is known at each day's close."""
    returns = log_price.diff()
    har = [volatility(returns, days) for days in (1, 5, DAYS)]
    # Falls raise volatility. Signatures see the sign of a move, so one baseline does too.
    trends = [log_price.diff(days) for days in (1, 5, DAYS)]
    # The distance travelled is in the unit of volatility, where lead-lag's areas are variances.
    path = pd.DataFrame({"price": log_price, "distance": returns.abs().fillna(0).cumsum()})
    options = {"augment": ["time", "lead_lag(price)"], "window": WINDOWS, "words": "independent"}
    return {
        "HAR": [np.column_stack(har)],
        "HAR with returns": [np.column_stack(har + trends)],
        "signatures": [sp.signature(path, depth, **options) for depth in (1, 2)],
    }


def ridge(known: np.ndarray, target: np.ndarray, new: np.ndarray, penalty: float) -> np.ndarray:
    """Forecasts for new rows, by ridge regression on the standardised known ones."""
    known, new = ((rows - known.mean(axis=0)) / known.std(axis=0) for rows in (known, new))
    gram = known.T @ known + penalty * np.eye(known.shape[1])
    return target.mean() + new @ np.linalg.solve(gram, known.T @ target)


def validation_error(features: np.ndarray, target: np.ndarray, penalty: float) -> float:
    """The mean squared error on three stretches of the known rows, each fitted to earlier ones."""
    errors = [
        ridge(features[train], target[train], features[test], penalty) - target[test]
        for train, test in TimeSeriesSplit(3, gap=DAYS).split(target)
    ]
    return float(np.mean(np.square(errors)))


def walk_forward(choices: list[np.ndarray], target: pd.Series) -> pd.Series:
    """Each year's forecasts, by the features and penalty that did best within earlier years."""
    years, pieces = target.index.year, []
    settings = list(itertools.product(choices, PENALTIES))
    for year in years.unique()[TRAINING_YEARS:]:
        # A target is known only 21 days later, so those rows are left out before every test.
        train, test = slice((years < year).sum() - DAYS), years == year
        known = target.to_numpy()[train]
        errors = [validation_error(x[train], known, penalty) for x, penalty in settings]
        x, penalty = settings[np.argmin(errors)]
        pieces.append(pd.Series(ridge(x[train], known, x[test], penalty), target.index[test]))
    return pd.concat(pieces)


def forecasts(log_price: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """Each model's forecast at each day's close, and the volatility that then came."""
    rows = slice(DAYS, -DAYS)  # The days with a month before them and a month after.
    target = volatility(log_price.diff(), DAYS).shift(-DAYS).iloc[rows]
    columns = {
        name: walk_forward([x[rows] for x in choices], target)
        for name, choices in feature_sets(log_price).items()
    }
    return pd.DataFrame(columns), target


def forecast_volatility(log_price: pd.Series) -> None:
    """Prints each model's error, and how often it beat the plain HAR."""
    expected, target = forecasts(log_price)
    errors = expected.sub(target, axis=0).dropna()
    yearly = (errors**2).groupby(errors.index.year).mean()
    print(f"\nThe next {DAYS} days' volatility in points, {yearly.index[0]} to {yearly.index[-1]}")
    print(f"{'':18}{'RMS error':>10}{'mean absolute error':>21}{'years better than HAR':>23}")
    for name, error in errors.items():
        wins = "" if name == "HAR" else f"{(yearly[name] < yearly['HAR']).sum()} of {len(yearly)}"
        print(
            f"{name + ':':18}{(error**2).mean() ** 0.5:10.2f}{error.abs().mean():21.2f}{wins:>23}"
        )


def main() -> None:
    """Reads the prices, and runs both parts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a CSV file")
    prices = pd.read_csv(parser.parse_args().file, index_col="Date", parse_dates=True)["Close"]
    log_price = np.log(prices.sort_index())
    recover_statistics(log_price)
    forecast_volatility(log_price)


if __name__ == "__main__":
    main()
