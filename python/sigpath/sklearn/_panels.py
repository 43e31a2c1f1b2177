"""pandas frames with an (instance, time) index, which hold a series for each instance."""

import sys
from typing import Any

import numpy as np

from sigpath._arrays import split
from sigpath._types import Array


def is_panel(X: Any) -> bool:
    """Whether the last level of a frame's index is a time, and the others name an instance."""
    return hasattr(X, "columns") and getattr(getattr(X, "index", None), "nlevels", 1) > 1


def instances(panel: Any) -> list[Any]:
    """A frame for each instance, in order of first appearance, with its rows in order of time."""
    if panel.index.to_frame().isna().any(axis=None):
        raise ValueError("the index of X has a missing instance or time")
    codes, _ = panel.index.droplevel(-1).factorize()
    by_time = np.argsort(np.asarray(panel.index.get_level_values(-1)), kind="stable")
    order = by_time[np.argsort(codes[by_time], kind="stable")]
    return split(panel.iloc[order].iloc, np.bincount(codes))


def rows_of_instances(panel: Any, rows: Array, names: Array) -> Any:
    """A frame that says which instance each row belongs to."""
    return sys.modules["pandas"].DataFrame(rows, panel.index.droplevel(-1).unique(), names)


def by_instance(X: Any, y: Any) -> Any:
    """``y`` in the order of the instances, if ``X`` is a panel and those are what index ``y``."""
    if not (is_panel(X) and hasattr(y, "reindex")):
        return y
    ids = X.index.droplevel(-1).unique()
    is_of_ids = len(ids) == len(y) and set(ids) == set(y.index)
    return y.reindex(ids) if is_of_ids else y
