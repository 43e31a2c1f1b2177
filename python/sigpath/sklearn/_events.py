"""The transformer for lists of event labels."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sigpath._events import as_csr
from sigpath._frames import array_parts, distinct
from sigpath._recipes import EventRecipe
from sigpath._types import Array
from sigpath.sklearn._cells import unwrapped
from sigpath.sklearn._output import output_kind


class EventFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A sparse row of ordered pattern counts for each list of event labels.

    An event type that fitting did not see changes no column. The result is dense only where
    ``set_output`` asks for a data frame.

    Args:
        depth: The length of the longest words.
        min_count: A word gets a column if it occurs in this many training sequences.
        words: The names of the features to give, such as ``"S(home>pay)"``, in place of those that
            occur.
        strict: As for `sigpath.event_signature`.
        threads: As for `sigpath.signature`.

    Attributes:
        vocabulary_: Each label's code.

    Examples:
        >>> patterns = EventFeatures(strict=True).fit([["home", "pay"], ["home"]])
        >>> patterns.get_feature_names_out().tolist()
        ['S(home)', 'S(pay)', 'S(home>pay)']
        >>> patterns.transform([["home", "help", "home", "pay"]]).toarray().tolist()
        [[2.0, 1.0, 2.0]]
    """

    vocabulary_: dict[Hashable, int]

    def __init__(
        self,
        depth: int = 2,
        min_count: int = 1,
        *,
        words: Sequence[str] | None = None,
        strict: bool = False,
        threads: int | None = None,
    ) -> None:
        self.depth = depth
        self.min_count = min_count
        self.words = words
        self.strict = strict
        self.threads = threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Learns the vocabulary, and the words that occur."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """As `fit` and then `transform`, reading the labels once."""
        return self._features(*self._fit(X))

    def transform(self, X: Any) -> Any:
        """A CSR array ``(samples, words)``."""
        check_is_fitted(self, "vocabulary_")
        return self._features(*_encode(_label_lists(X)[0], self.vocabulary_))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The names of the fitted words."""
        check_is_fitted(self, "vocabulary_")
        return np.array(self._recipe.word_names(), dtype=object)

    def _fit(self, X: Any) -> tuple[Array, Array]:
        """Fits a recipe, and returns the sequences as `_encode` gives them."""
        # The core's recipe is kept as it is, since Python is slow to list its many words.
        recipe = EventRecipe(
            self.depth,
            event="label",
            by="sample",
            min_count=self.min_count,
            long=True,
            words=self.words,
            strict=self.strict,
        )._native
        sequences, labels = _label_lists(X)
        if not labels:
            raise ValueError("X has no events to fit")
        texts = distinct(list(map(str, labels)), "X")
        codes, lengths = _encode(sequences, dict(zip(labels, itertools.count())))
        recipe = recipe.fit(_Log(codes, lengths, texts), None, self.threads)
        if not recipe.word_count():
            raise ValueError(f"no word occurs in {self.min_count} sequences; lower min_count")
        label_of = dict(zip(texts, labels, strict=True))
        self._recipe = recipe
        self.vocabulary_ = {label_of[text]: code for code, text in enumerate(recipe.vocabulary())}
        return np.array([self.vocabulary_[label] for label in labels])[codes], lengths

    def _features(self, codes: Array, lengths: Array) -> Any:
        rows = as_csr(
            self._recipe.sparse(codes.view(np.uintp), lengths.view(np.uintp), self.threads)
        )
        return rows if output_kind(self) == "default" else rows.toarray()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags


class _Log:
    """Coded sequences as a table with a row for each event, in the form that the core reads."""

    names = ("sample", "label")

    def __init__(self, codes: Array, lengths: Array, texts: list[str]) -> None:
        samples = np.arange(len(lengths)).repeat(lengths)
        self.column = (array_parts(samples), array_parts(codes, texts=texts)).__getitem__


def _encode(sequences: list[list[Hashable]], known: dict[Hashable, int]) -> tuple[Array, Array]:
    """The codes of the known labels, end to end, and how many each sequence has."""
    ends = np.cumsum([0, *map(len, sequences)])
    labels = itertools.chain.from_iterable(sequences)
    codes = np.fromiter(map(known.get, labels, itertools.repeat(-1)), np.intp, ends[-1])
    return codes[codes >= 0], np.diff(ends - np.searchsorted(np.flatnonzero(codes < 0), ends))


def _label_lists(X: Any) -> tuple[list[list[Hashable]], set[Any]]:
    """The sequences as lists, and their distinct labels."""
    X = unwrapped(X)
    rows = X.to_numpy() if hasattr(X, "to_numpy") else X
    sequences = []
    for index, row in enumerate(rows):
        if isinstance(row, str | bytes) or not isinstance(row, Iterable):
            raise TypeError(f"sample {index} must be a list of labels, not {row!r:.60}")
        sequences.append(row.tolist() if isinstance(row, np.ndarray) else list(row))
    labels = set(itertools.chain.from_iterable(sequences))
    for label in labels:
        if label is None or (not isinstance(label, str) and str(label) in ("nan", "<NA>", "NaT")):
            sample = next(
                index for index, row in enumerate(sequences) if any(item is label for item in row)
            )
            raise ValueError(f"sample {sample} has a missing label")
    return sequences, labels
