"""Finds what the order of a permit application's steps says about it, and the words that say it.

The features are the activities' names in order. Each target comes from other columns: who did the
work, how the application arrived, and when it closed. This describes closed cases, and is no
forecast of open ones.

The data is "Receipt phase of an environmental permit application process", from the CoSeLoG project
by J. Buijs (2014), at https://doi.org/10.4121/uuid:a07386a5-7be3-4367-9535-70bc9e77dbe6, as a CSV
file with a row for each event and the XES names for its columns.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import sigpath as sp

KEYS = {"event": "step", "by": "case", "time": "at"}
COUNTS = sp.EventRecipe(1, **KEYS)
PATTERNS = sp.EventRecipe(4, **KEYS, strict=True, max_words=50, min_count=5, gap="auto")


def load(file: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The events of the closed cases, and a row of targets for each case, oldest first."""
    log = pd.read_csv(file).dropna(subset="case:enddate")
    log = log.rename(columns={"case:concept:name": "case", "time:timestamp": "at"})
    for column in ("at", "case:enddate", "case:deadline"):
        log[column] = pd.to_datetime(log[column], format="ISO8601", utc=True)
    # Most activities have a code, such as T05, which makes a shorter name.
    log["step"] = log["concept:name"].str.split().str[0]
    # A case of one event cannot change hands, so its length would give that answer away.
    log = log[log.duplicated("case", keep=False)].sort_values("at", kind="stable")
    cases = log.groupby("case", sort=False)
    targets = {
        "changed hands": cases["org:resource"].nunique() > 1,
        "came by internet": cases["case:channel"].first() == "Internet",
        "closed late": cases["case:enddate"].first() > cases["case:deadline"].first(),
    }
    return log, pd.DataFrame(targets).reset_index()


def main() -> None:
    """Trains on the older cases and tests on the newer."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a CSV file")
    log, labels = load(parser.parse_args().file)
    split = len(labels) * 7 // 10
    older, newer = labels[:split], labels[split:]

    def auc(fitted: sp.EventRecipe, target: str) -> float:
        features = np.log1p(fitted.apply(log).set_index("case"))
        model = LogisticRegression(max_iter=1000).fit(features.loc[older["case"]], older[target])
        return roc_auc_score(newer[target], model.decision_function(features.loc[newer["case"]]))

    print(f"Area under the ROC curve on the newest {len(newer)} of {len(labels)} cases")
    print(f"{'':18}{'true for':>8}{'counts':>8}{'patterns':>10}{'words':>7}")
    counts = COUNTS.fit(log[log["case"].isin(older["case"])])
    found = {target: PATTERNS.fit(log, older, target=target) for target in labels.columns[1:]}
    for target, fitted in found.items():
        scores = f"{auc(counts, target):8.3f}{auc(fitted, target):10.3f}"
        print(f"{target + ':':18}{newer[target].sum():8}{scores}{len(fitted.patterns()):7}")

    fitted, changed = found["changed hands"], newer.set_index("case")["changed hands"]
    has = fitted.apply(log).set_index("case").loc[changed.index] > 0
    print("The most telling words in the older cases, and the share of newer that changed hands")
    for word in fitted.patterns()["name"][:4]:
        present, absent = changed[has[word]].mean(), changed[~has[word]].mean()
        print(f"{word}: {present:.0%} with it, {absent:.0%} without")


if __name__ == "__main__":
    main()
