"""What goes into a search for patterns, and what comes out of it."""

import importlib.util
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from sigpath import _core
from sigpath._columns import column_of, table_of
from sigpath._events import as_csr
from sigpath._frames import Frame, Result

Package: TypeAlias = Literal["pandas", "polars", "pyarrow"]


class SparseFeatures(NamedTuple):
    """The result of `EventRecipe.apply` with ``sparse=True``."""

    matrix: Any
    """A SciPy CSR array, with the rows and the feature columns of the dense result."""
    keys: Any
    """The other columns of the dense result, as a table."""
    names: list[str]
    """The name of each column of the matrix."""


def sparse_features(native: _core.Recipe, frame: Any, cutoffs: Any, threads: Any) -> SparseFeatures:
    """Applies a recipe to the adapters of a table and of any cut-offs."""
    parts, lens, columns = native.apply_sparse(frame, cutoffs, threads)
    result, starts = Result(*parts), np.append(0, lens.view(np.intp).cumsum())
    # Some of scikit-learn's solvers take only 32-bit positions.
    starts = starts.astype(np.int32) if len(columns) < 2**31 else starts
    matrix = as_csr((result.values, columns, starts, (len(lens), len(result.names))))
    keys = result._replace(names=[], values=np.empty((0, len(lens))))
    return SparseFeatures(matrix, (cutoffs or frame).build(keys), result.names)


def labels_or_asof(labels: Frame | None, asof: Frame | None, target: object) -> Frame | None:
    """Whichever of the two tables a fit was given."""
    if labels is not None and asof is not None:
        raise TypeError("give labels or asof, not both; labels with times are cut-offs")
    if labels is not None and target is None:
        raise TypeError("labels need target=, the name of their column to tell about")
    return asof if labels is None else labels


class Labelled:
    """The adapter of a table, with a target that came apart from it as one more column."""

    target = "(y)"

    def __init__(self, frame: Any, values: Any, rows: int) -> None:
        values = np.asarray(values)
        values = values[:, 0] if values.shape[1:] == (1,) else values
        if values.shape != (rows,):
            raise ValueError(f"y has shape {values.shape}, but there are {rows} rows to label")
        self.frame, self.values, self.names = frame, values, [*frame.names, self.target]

    def column(self, position: int) -> object:
        if position < len(self.frame.names):
            return self.frame.column(position)
        return column_of(self.values, self.target)


def patterns_table(native: _core.Recipe, package: Package | None) -> Any:
    """A recipe's patterns, in the package that is asked for or else the first that is installed."""
    names = ("name", "events", "gap", "support", "score", "sign", "class")
    rows = native.patterns()
    columns: dict[str, Any] = {name: [row[at] for row in rows] for at, name in enumerate(names)}
    # A gap in time ends in its unit, and stays text.
    if all(gap[-1].isdigit() for gap in columns["gap"] if gap):
        columns["gap"] = [gap and float(gap) for gap in columns["gap"]]
    if not any(columns["class"]):
        del columns["class"]
    installed = filter(importlib.util.find_spec, ("pandas", "polars", "pyarrow"))
    return table_of(columns, package or next(installed, "pandas"))
