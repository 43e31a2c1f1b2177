"""The transformer for lists of event labels."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sigpath._columns import Columns
from sigpath._events import as_csr
from sigpath._frames import array_parts, distinct
from sigpath._patterns import Labelled, patterns_table
from sigpath._recipes import EventRecipe
from sigpath._types import Array
from sigpath.sklearn._cells import unwrapped
from sigpath.sklearn._output import output_kind
from sigpath.sklearn._seeds import seed_of


class EventFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A sparse row of ordered pattern counts for each list of event labels.

    An event type that fitting did not see is in no word. The result is dense only where
    ``set_output`` asks for a data frame.

    Args:
        depth: The length of the longest words.
        min_count: A word gets a column if it occurs in this many training sequences.
        max_words: Keeps only this many: those that tell most about ``y``, or without it, those in
            the most sequences.
        gap: As for `sigpath.event_signature`, in events. With ``"auto"``, the search picks one for
            each word.
        words: The names of the features to give, such as ``"S(home>pay)"``, in place of those that
            occur.
        strict: As for `sigpath.event_signature`.
        random_state: Sets which sequences are searched, if there are too many.
        threads: As for `sigpath.signature`.

    Attributes:
        vocabulary_: The code of each label that is kept.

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
        max_words: int | None = None,
        gap: float | Literal["auto"] | None = None,
        words: Sequence[str] | None = None,
        strict: bool = False,
        random_state: int | np.random.RandomState | None = 0,
        threads: int | None = None,
    ) -> None:
        self.depth = depth
        self.min_count = min_count
        self.max_words = max_words
        self.gap = gap
        self.words = words
        self.strict = strict
        self.random_state = random_state
        self.threads = threads

    def fit(self, X: Any, y: object = None) -> Self:
        """Learns the vocabulary, and the words. Only with ``max_words`` does it read ``y``."""
        self._fit(X, y)
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """As `fit` and then `transform`, reading the labels once."""
        return self._features(*self._fit(X, y))

    def transform(self, X: Any) -> Any:
        """A CSR array ``(samples, words)``."""
        check_is_fitted(self, "vocabulary_")
        return self._features(*_encode(_label_lists(X)[0], self.vocabulary_))

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The names of the fitted words."""
        check_is_fitted(self, "vocabulary_")
        return np.array(self._recipe.word_names(), dtype=object)

    def patterns(self) -> Any:
        """As `sigpath.EventRecipe.patterns`."""
        check_is_fitted(self, "vocabulary_")
        return patterns_table(self._recipe, None)

    def _fit(self, X: Any, y: object) -> tuple[Array, Array]:
        """Fits a recipe, and returns the sequences as `_encode` gives them."""
        # The core's recipe is kept as it is, since Python is slow to list its many words.
        recipe = EventRecipe(
            self.depth,
            event="label",
            by="sample",
            min_count=self.min_count,
            max_words=self.max_words,
            seed=seed_of(self.random_state),
            gap=self.gap,
            long=True,
            words=self.words,
            strict=self.strict,
        )._native
        sequences, labels = _label_lists(X)
        if not labels:
            raise ValueError("X has no events to fit")
        texts = distinct(list(map(str, labels)), "X")
        codes, lengths = _encode(sequences, dict(zip(labels, itertools.count())))
        log = _Log(codes, lengths, texts)
        if y is None or self.max_words is None:
            recipe = recipe.fit(log, None, self.threads)
        else:
            samples = Labelled(Columns({"sample": np.arange(len(lengths))}), y, len(lengths))
            recipe = recipe.fit(log, samples, self.threads, samples.target)
        if not recipe.word_count():
            raise ValueError(f"no word occurs in {self.min_count} sequences; lower min_count")
        label_of = dict(zip(texts, labels, strict=True))
        self._recipe = recipe
        self.vocabulary_ = {label_of[text]: code for code, text in enumerate(recipe.vocabulary())}
        return np.array([self.vocabulary_.get(label, -1) for label in labels])[codes], lengths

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
    """The labels' codes end to end, with -1 for an unknown one, and each sequence's length."""
    lengths = np.fromiter(map(len, sequences), np.intp, len(sequences))
    labels = itertools.chain.from_iterable(sequences)
    return np.fromiter(
        map(known.get, labels, itertools.repeat(-1)), np.intp, lengths.sum()
    ), lengths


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
