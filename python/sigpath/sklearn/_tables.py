"""The transformer for tables, which fits and applies a recipe."""

import copy
import dataclasses
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sigpath._frames import Pandas, Result, adapt, adapter_of
from sigpath._lazy import lazy_names, repeatable
from sigpath._patterns import Labelled
from sigpath._recipes import EventRecipe, Recipe
from sigpath._types import Array
from sigpath._windows import Dyadic, Intervals
from sigpath.sklearn._output import output_kind


class TableFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A recipe's features, without its keys and with NaN for null.

    With a ``history``, or a window that slides, there is a row for each row of ``X``, in its order
    and with its index. It is NaN where no window ends. Otherwise there is a row for each group, in
    order of first appearance, and a pandas result of a pandas ``X`` is indexed by group.

    Args:
        recipe: A `sigpath.Recipe`, or a `sigpath.EventRecipe` that is not ``long``.
        history: The table of rows. ``X`` is then a table of cut-offs, as for ``asof``. Clones
            share it, and a pickle holds it.
        threads: As for `sigpath.signature`.

    Attributes:
        recipe_: The recipe, with the scales or words of the training rows alone.

    Examples:
        >>> import pandas as pd
        >>> rows = pd.DataFrame({"id": ["a", "a", "a"], "t": [1, 2, 3], "x": [0, 2, 7]})
        >>> change = TableFeatures(Recipe(1, channels="x", by="id", time="t"), history=rows)
        >>> change.fit_transform(pd.DataFrame({"id": ["a", "a", "b"], "t": [9, 2, 2]})).tolist()
        [[7.0], [2.0], [nan]]
    """

    recipe_: Recipe | EventRecipe

    def __init__(
        self, recipe: Recipe | EventRecipe, *, history: Any = None, threads: int | None = None
    ) -> None:
        self.recipe = recipe
        self.history = history
        self.threads = threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Fits the recipe. Of a history, it sees the groups of ``X``, up to their last cut-offs.

        A recipe with ``max_words`` searches for ``y``, with a value for each row of the result.
        """
        if not isinstance(self.recipe, Recipe | EventRecipe):
            raise TypeError(
                f"recipe must be sp.Recipe or sp.EventRecipe, not {type(self.recipe).__name__}"
            )
        if isinstance(self.recipe, EventRecipe) and self.recipe.long:
            raise ValueError("a model needs a column for each word, so the recipe cannot be long")
        native, frame, cutoffs = self._read(self.recipe, X)
        labels = None
        if y is not None and isinstance(self.recipe, EventRecipe) and self.recipe._searches():
            keys = cutoffs or _keys_of(self.recipe, frame)
            labels = Labelled(keys, y, len(keys.table))
        target = None if labels is None else labels.target
        recipe = self.recipe._of(native.fit(frame, labels or cutoffs, self.threads, target))
        # A table with no rows gives the names, and costs no features.
        native, frame, cutoffs = recipe._read(_no_rows(frame), cutoffs and _no_rows(cutoffs))
        names = Result(*native.apply(frame, cutoffs, self.threads)).names
        if not names:
            raise ValueError("no word occurs in enough groups; fit more rows, or lower min_count")
        self.recipe_, self._names = recipe, names
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """`fit` and then `transform`."""
        X = repeatable(X)
        return self.fit(X, y).transform(X)

    def transform(self, X: Any) -> Any:
        """An array ``(rows, features)``."""
        check_is_fitted(self, "recipe_")
        native, frame, cutoffs = self._read(self.recipe_, X)
        result = Result(*native.apply(frame, cutoffs, self.threads))
        if result.is_sliding:
            return _on_every_row(result, len((cutoffs or frame).table))
        if isinstance(frame, Pandas) and output_kind(self) == "pandas":
            # scikit-learn would give an array the index of X, which has more rows.
            groups, keys = frame.build(result), [name for _, name in result.keys]
            return groups.set_index(keys) if keys else groups
        return result.values.T

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The features' names."""
        check_is_fitted(self, "recipe_")
        return np.array(self._names, dtype=object)

    def _read(self, recipe: Recipe | EventRecipe, X: Any) -> tuple[Any, Any, Any]:
        if self.history is None:
            return recipe._read(X, None)
        if not adapter_of(self.history) and lazy_names(self.history) is None:
            raise TypeError(
                "history is read at every call, so it must be a pandas, polars or pyarrow table or "
                f"a DuckDB relation, not {type(self.history).__name__}"
            )
        if X is None:
            raise TypeError("with a history, X must be a table of cut-offs")
        return recipe._read(self.history, X)

    def __sklearn_clone__(self) -> Self:
        # scikit-learn would copy the history for every fold.
        bare = copy.copy(self)
        bare.history = None
        clone: Self = super(TableFeatures, bare).__sklearn_clone__()
        clone.history = self.history
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _keys_of(recipe: EventRecipe, frame: Any) -> Any:
    """The adapter of the keys of the rows that a recipe gives with no cut-offs."""
    if recipe.window is not None and not isinstance(recipe.window, Dyadic | Intervals):
        raise ValueError(
            "with a window that slides, max_words needs a cut-off for each y; give the log as "
            "history, and the cut-offs as X"
        )
    wordless = dataclasses.replace(recipe, vocabulary=[], words=[], gap=None, window=None)
    return adapt(wordless.apply(frame.table), ())


def _no_rows(frame: Any) -> Any:
    return getattr(frame.table, "iloc", frame.table)[:0]


def _on_every_row(result: Result, count: int) -> Array:
    """The features of a table of this many rows, with NaN in those where no window ends."""
    if len(result.rows) == count:
        return result.values.T
    rows = np.full((count, len(result.names)), np.nan, result.values.dtype)
    rows[result.rows.view(np.intp)] = result.values.T
    return rows
