"""What to compute from a table, in a form that can be fitted, saved and loaded."""

import dataclasses
import os
from collections.abc import Iterable, KeysView, Mapping, Sequence, ValuesView
from itertools import chain
from typing import Any, ClassVar, Literal, Self, SupportsIndex, TypeAlias, cast, overload

from sigpath import _core, _saved
from sigpath._augmentations import Augment
from sigpath._frames import Frame, Polars, Result, adapt, adapter_of, as_label
from sigpath._frameworks import lasting
from sigpath._lazy import collected, is_query, lazy_names, mapped, selected
from sigpath._live import Live
from sigpath._options import Words
from sigpath._patterns import (
    Package,
    SparseFeatures,
    labels_or_asof,
    patterns_table,
    sparse_features,
)
from sigpath._times import Gap, as_gap
from sigpath._types import Basis, Missing
from sigpath._windows import Window

Columns: TypeAlias = str | Iterable[str] | None
Decimal: TypeAlias = Literal[".", ","] | None
Na: TypeAlias = str | float | Iterable[str | float] | None
Ties: TypeAlias = Literal["kept", "reversed"] | None
Threads: TypeAlias = SupportsIndex | None


@dataclasses.dataclass(frozen=True, eq=False)
class _Recipe:
    _kind: ClassVar[str]
    # The name under which the core takes its options.
    _function: ClassVar[str]

    _: dataclasses.KW_ONLY
    by: Columns = None
    time: Columns = None
    time_format: str | None = None
    decimal: Decimal = None
    na: Na = None
    ties: Ties = None
    # How the command reads files, by the names of its flags. A frame has no use for it.
    dialect: Mapping[str, object] | None = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        # Copied, so that an iterator lasts and a list that changes later changes nothing here.
        for name, value in vars(self).items():
            value = dict(value) if isinstance(value, Mapping) else value
            vars(self)[name] = lasting(
                iter(value) if isinstance(value, KeysView | ValuesView) else value
            )
        _ = self._native

    @property
    def _native(self) -> _core.Recipe:
        raise NotImplementedError

    def _shared(
        self, *others: str, **replaced: object
    ) -> tuple[_core.Transform, dict[str, object]]:
        """The transform, from a subclass's fields but ``others``, and the grouping."""
        skipped = {*others, *_Recipe.__dataclass_fields__}
        options = {name: value for name, value in vars(self).items() if name not in skipped}
        options |= replaced
        na = sorted(map(str, self.na)) if isinstance(self.na, set | frozenset) else self.na
        return _core.Transform(options.pop("depth"), options, self._function), {
            "by": as_names(self.by),
            "time": as_names(self.time),
            "time_format": self.time_format,
            "decimal": self.decimal,
            "na": as_names(na),
            "ties": self.ties,
            "dialect": _saved.as_json(dict(self.dialect)) if self.dialect else "{}",
        }

    def _with_decimal(self, decimal: Decimal) -> Self:
        return self if decimal is None else dataclasses.replace(self, decimal=decimal)

    @overload
    def apply(
        self, table: Frame, *, asof: None = None, decimal: Decimal = ..., threads: Threads = ...
    ) -> Frame: ...
    @overload
    def apply(
        self, table: object, *, asof: Frame, decimal: Decimal = ..., threads: Threads = ...
    ) -> Frame: ...
    def apply(
        self, table: Any, *, asof: Any = None, decimal: Decimal = None, threads: Threads = None
    ) -> Any:
        """The features of a table, as `features` or `event_features` gives them."""
        if is_query(table) and (asof is None or is_query(asof) or adapter_of(asof) is Polars):
            return self._with_decimal(decimal)._query(table, asof, threads)
        native, frame, cutoffs = self._with_decimal(decimal)._read(table, asof)
        return (cutoffs or frame).build(Result(*native.apply(frame, cutoffs, threads)))

    def fit(
        self,
        table: object,
        *,
        asof: object = None,
        decimal: Decimal = None,
        threads: Threads = None,
    ) -> Self:
        """This recipe with its channels, scales or words fixed, so that new data is treated alike.

        It also keeps the decimal mark, and the order of day and month, that the table's text shows.
        With ``asof``, it sees only each group's rows up to its last cut-off.
        """
        native, frame, cutoffs = self._with_decimal(decimal)._read(table, asof)
        return self._of(native.fit(frame, cutoffs, threads))

    def stream(self) -> Live:
        """Live features, which start with no rows. What needs fitting must have been fitted."""
        return Live(cast(Recipe, self))

    def _read(self, table: object, asof: object) -> tuple[_core.Recipe, Any, Any]:
        """The recipe, and the adapters of the table and of any cut-offs."""
        native = self._native
        if (names := lazy_names(table)) is not None:
            native = native.with_channels(names)
        frame = adapt(collected(table, native.columns_in), native.column_names())
        if asof is None:
            return native, frame, None
        return native, frame, adapt(collected(asof, native.keys_in), native.key_names(), "asof")

    def _query(self, query: Any, asof: Any, threads: Threads) -> Any:
        """A polars query for the features of another."""
        names = lazy_names(query) or []
        recipe = self._of(self._native.with_channels(names))
        query = selected(query, [names[at] for at in sorted(set(recipe._native.columns_in(names)))])
        asof = asof if asof is None else collected(asof, recipe._native.keys_in)
        # A query must know its columns, and for a wide result of events only the rows can tell.
        if isinstance(recipe, EventRecipe) and recipe.vocabulary is None and not recipe.long:
            recipe = recipe.fit(query, asof=asof, threads=threads)
        empty = recipe.apply(query.clear().collect(), asof=None if asof is None else asof.clear())
        return mapped(query, lambda rows: recipe.apply(rows, asof=asof, threads=threads), empty)

    def to_json(self) -> str:
        """The text that `save` writes."""
        return self._native.to_json()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The recipe that `to_json` wrote."""
        return cls._of(_core.Recipe(text))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes JSON with a format version, which later releases and the command line read."""
        text = self.to_json()
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The recipe that `save` or ``--save-recipe`` wrote."""
        with open(path, encoding="utf-8") as file:
            return cls.from_json(file.read())

    @classmethod
    def _of(cls, native: _core.Recipe) -> Self:
        kind, arguments = _saved.arguments(native.to_json())
        if kind != cls._kind:
            other = "EventRecipe" if kind == "events" else "Recipe"
            raise ValueError(f"this is a recipe for {kind}; load it as sp.{other}")
        # The rest are options that this kind of recipe leaves at their defaults.
        return cls(**{field.name: arguments[field.name] for field in dataclasses.fields(cls)})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Recipe) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())


@dataclasses.dataclass(frozen=True, eq=False)
class Recipe(_Recipe):
    """The arguments of `features`, to apply to many tables, to fit, to save and to stream.

    Fitting names the ``channels``, and with a ``scale``, sets the ``scales``.
    """

    _kind, _function = "features", "Recipe"

    depth: SupportsIndex
    _: dataclasses.KW_ONLY
    channels: Columns = None
    exclude: Columns = None
    augment: Augment = ()
    window: Window | None = None
    basis: Basis | None = None
    words: Words = None
    constant: bool = False
    strict: bool = False
    missing: Missing | Mapping[str, Missing] = "raise"
    scale: Literal["zscore"] | None = None
    # Each channel's mean and standard deviation.
    scales: Iterable[Iterable[float]] | None = dataclasses.field(default=None, repr=False)

    @property
    def _native(self) -> _core.Recipe:
        is_all = isinstance(self.channels, str) and self.channels == "all"
        by_column = self.missing if isinstance(self.missing, Mapping) else None
        missing = self.missing if by_column is None else "raise"
        return _core.Recipe.features(
            *self._shared("channels", "exclude", "scale", "scales", missing=missing),
            channels=None if is_all else as_names(self.channels),
            exclude=as_names(self.exclude),
            missing_by_column={str(name): policy for name, policy in (by_column or {}).items()},
            scale=None if self.scale is None else str(self.scale),
            scales=None if self.scales is None else [list(pair) for pair in self.scales],
        )


@dataclasses.dataclass(frozen=True, eq=False)
class EventRecipe(_Recipe):
    """The arguments of `event_features`, to apply to many tables, to fit, and to save.

    Fitting sets ``vocabulary``, and unless they are named, the ``words`` that become columns.
    With ``max_words`` it searches for the few that matter, and `patterns` then lists them.
    """

    _kind, _function = "events", "EventRecipe"

    depth: SupportsIndex
    _: dataclasses.KW_ONLY
    event: str | Iterable[str]
    weight: str | None = None
    augment: Augment = ()
    window: Window | None = None
    strict: bool = False
    gap: Gap | Sequence[Gap] = None
    min_count: SupportsIndex = 1
    max_words: SupportsIndex | None = None
    seed: SupportsIndex = 0
    long: bool = False
    vocabulary: Iterable[object] | None = None
    words: Words = dataclasses.field(default=None, repr=False)
    # What a search found out about the words, for `patterns`.
    evidence: Mapping[str, Sequence[Any]] | None = dataclasses.field(default=None, repr=False)

    @property
    def _native(self) -> _core.Recipe:
        if isinstance(self.vocabulary, str):
            raise TypeError(f"vocabulary is a list of event types, such as [{self.vocabulary!r}]")
        own = (
            "event",
            "weight",
            "min_count",
            "max_words",
            "seed",
            "evidence",
            "long",
            "vocabulary",
        )
        return _core.Recipe.events(
            *self._shared(*own, "_package", gap=as_gap(self.gap)),
            event=as_names(self.event),
            weight=None if self.weight is None else str(self.weight),
            min_count=self.min_count,
            max_words=self.max_words,
            seed=self.seed,
            evidence=self.evidence,
            long=bool(self.long),
            vocabulary=None if self.vocabulary is None else as_names(self.vocabulary),
        )

    def fit(
        self,
        table: object,
        labels: object = None,
        *,
        target: str | None = None,
        asof: object = None,
        decimal: Decimal = None,
        threads: Threads = None,
    ) -> Self:
        """This recipe with its words fixed, so that new data gets the same columns.

        A fit that takes over a second shows its progress on a terminal.

        Args:
            table: The log.
            labels: A table of the ``by`` columns and the ``target``. If it has the ``time`` column,
                those are cut-offs, and nothing after one is seen. Other groups are left out.
            target: The column of ``labels`` that the ``max_words`` words are to tell about. Text,
                truth values and a few distinct integers are classes, and others are numbers.
                Without it, the words are those in the most groups.
            asof: Cut-offs, as for ``apply``, in place of ``labels``.
            decimal: As for `features`.
            threads: As for `signature`.
        """
        labels, recipe = labels_or_asof(labels, asof, target), self._with_decimal(decimal)
        if target is None:
            native, frame, keys = recipe._read(table, labels)
        elif labels is None or not isinstance(target, str | int):
            raise TypeError(
                "target is the name of a column of labels, as in fit(log, labels, target=...)"
            )
        else:
            native, frame, _ = recipe._read(table, None)
            wanted = [*native.key_names(), target := str(target)]
            found = collected(labels, lambda names: [*chain(*_core.matching_names(names, wanted))])
            keys = adapt(found, wanted, "labels")
        fitted = self._of(native.fit(frame, keys, threads, target))
        vars(fitted)["_package"] = frame.package
        return fitted

    def _searches(self) -> bool:
        """Whether fitting has yet to find its ``max_words``."""
        return self.max_words is not None and self.vocabulary is None

    def patterns(self, package: Package | None = None) -> Any:
        """The words that a fit with ``max_words`` or ``min_count`` found, best first.

        Args:
            package: The kind of table. By default, that of the log which it was fitted to.

        Returns:
            A table of each word's ``name``, its list of ``events``, its ``gap``, and its
            ``support``, which is the number of groups that have it. The ``score`` is the size of
            the correlation of ``log1p`` of its feature with the target, and ``sign`` is that
            correlation's. With more than two classes, the sign is about the word's ``class``. With
            no target, the score is the support and the sign is 0.
        """
        return patterns_table(self._native, package or vars(self).get("_package"))

    @overload
    def apply(
        self,
        table: Frame,
        *,
        asof: None = None,
        sparse: Literal[False] = ...,
        decimal: Decimal = ...,
        threads: Threads = ...,
    ) -> Frame: ...
    @overload
    def apply(
        self,
        table: object,
        *,
        asof: Frame,
        sparse: Literal[False] = ...,
        decimal: Decimal = ...,
        threads: Threads = ...,
    ) -> Frame: ...
    @overload
    def apply(
        self,
        table: object,
        *,
        asof: object = ...,
        sparse: Literal[True],
        decimal: Decimal = ...,
        threads: Threads = ...,
    ) -> SparseFeatures: ...
    def apply(
        self,
        table: Any,
        *,
        asof: Any = None,
        sparse: bool = False,
        decimal: Decimal = None,
        threads: Threads = None,
    ) -> Any:
        """The features of a log, as `event_features` gives them or as a ``sparse`` matrix."""
        if sparse:
            return sparse_features(*self._with_decimal(decimal)._read(table, asof), threads)
        return super().apply(table, asof=asof, decimal=decimal, threads=threads)


def recipe_of(native: _core.Recipe) -> Recipe | EventRecipe:
    """A recipe of either kind."""
    is_events = _saved.arguments(native.to_json())[0] == EventRecipe._kind
    return (EventRecipe if is_events else Recipe)._of(native)


def as_names(names: object) -> list[str]:
    """None, one name or several, as a list."""
    if isinstance(names, set | frozenset):
        raise TypeError(
            "the order of these names sets that of the columns, so give a list and not a set"
        )
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [as_label(name) for name in names]
    return [] if names is None else [str(names)]
