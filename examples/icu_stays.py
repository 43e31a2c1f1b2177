"""Makes hourly features of ICU stays that are full of gaps, and checks that none sees the future.

It fits no model, so a few stays are enough.

The data is from "Early Prediction of Sepsis from Clinical Data", the PhysioNet/Computing in
Cardiology Challenge 2019 by M. Reyna et al., at https://doi.org/10.13026/v64v-d857.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import sigpath as sp

SIGNS = ["HR", "MAP", "Temp", "Lactate"]
HOUR = "ICULOS"


def load(folder: Path) -> pd.DataFrame:
    """A row for each hour of each stay."""
    files = sorted(folder.glob("*.psv"))
    stays = [pd.read_csv(file, sep="|").assign(stay=file.stem) for file in files]
    return pd.concat(stays, ignore_index=True)[["stay", HOUR, *SIGNS]]


def so_far(**options: Any) -> sp.Recipe:
    """For each row, the signature of its stay so far."""
    return sp.Recipe(2, channels=SIGNS, by="stay", time=HOUR, window=sp.Expanding(), **options)


def interpolated(table: pd.DataFrame) -> pd.DataFrame:
    """The tempting mistake: a line across a gap depends on the value at its far end."""
    filled = table.groupby("stay")[SIGNS].transform(pd.Series.interpolate)
    return so_far(missing="ffill").apply(table.assign(**filled))


def differences(rows: pd.DataFrame, expected: pd.DataFrame) -> int:
    """How many rows have other features than the expected row with their index."""
    features = rows.drop(columns=["stay", HOUR])
    same = np.isclose(features, expected.loc[features.index, features.columns])
    return int((~same.all(axis=1)).sum())


def leaks(features: Callable[[pd.DataFrame], pd.DataFrame], table: pd.DataFrame) -> int:
    """How many rows change when every later hour is deleted."""
    hindsight, changed = features(table), 0
    for hour, now in table.groupby(HOUR):
        past = table[(table[HOUR] <= hour) & table["stay"].isin(now["stay"])]
        changed += differences(features(past).loc[now.index], hindsight)
    return changed


def main() -> None:
    """Prints what each way with gaps does."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds a .psv file for each stay")
    table = load(parser.parse_args().folder)
    gaps = table[SIGNS].isna()
    print(f"stays: {table['stay'].nunique()}, with {len(table)} hours")
    print("missing:", ", ".join(f"{sign} {share:.0%}" for sign, share in gaps.mean().items()))

    try:
        so_far().apply(table)
    except ValueError as error:
        print(f"raise: {error}")
    # Dropping needs all four signs in the same hour, and a path needs two such hours to move.
    for missing in ("drop", "ffill"):
        moved = so_far(missing=missing).apply(table).filter(like="S(").any(axis=1)
        print(f"{missing}: {moved.sum()} rows are not all zero")

    # A vital sign holds until the next reading, while a rare test is a spike in its own hour.
    # Filling a gap hides that nobody measured, so the rare signs also get a channel that counts.
    recipe = so_far(
        missing={"HR": "ffill", "MAP": "ffill", "Temp": "ffill", "Lactate": "zero"},
        augment=["observed(Temp,Lactate)", sp.Time(unit=1.0)],
        scale="zscore",
    ).fit(table)
    batch = recipe.apply(table)
    counted, measured = batch.groupby("stay")["S(Lactate.seen)"].last(), table["Lactate"].count()
    print(f"lactate tests: {counted.sum():.0f} by S(Lactate.seen), {measured} in the files")

    live = recipe.stream()
    served = pd.concat(live.update(now) for _, now in table.groupby(HOUR))
    print(f"rows that differ when served live: {differences(served, batch)}")
    # The scales stay as they were fitted. For a model, fit them to the training stays alone.
    print(f"rows that see the future with the recipe: {leaks(recipe.apply, table)}")
    print(f"rows that see the future with interpolation: {leaks(interpolated, table)}")


if __name__ == "__main__":
    main()
