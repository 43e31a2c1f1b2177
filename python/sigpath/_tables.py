"""Tables in, named features out."""

from collections.abc import Iterable
from typing import Literal, SupportsIndex, Unpack

from sigpath._frames import Frame
from sigpath._lazy import repeatable
from sigpath._options import EventTransformOptions, TableOptions
from sigpath._recipes import Columns, Decimal, EventRecipe, Na, Recipe, Ties


def features(
    table: Frame,
    depth: SupportsIndex,
    *,
    channels: Columns = None,
    exclude: Columns = None,
    by: Columns = None,
    time: Columns = None,
    asof: Frame | None = None,
    scale: Literal["zscore"] | None = None,
    time_format: str | None = None,
    decimal: Decimal = None,
    na: Na = None,
    ties: Ties = None,
    threads: SupportsIndex | None = None,
    **options: Unpack[TableOptions],
) -> Frame:
    """Named signature features for each series in a table.

    Args:
        table: A row for each point, in a pandas, polars or pyarrow table. A polars ``LazyFrame``
            gives another. A DuckDB relation, or anything with an Arrow stream, gives pyarrow.
        depth: The length of the longest words.
        channels: The columns that make up the path. They must be given, so that no label slips
            into the features. ``"all"`` takes every column but ``by``, ``time`` and ``exclude``.
        exclude: The columns that ``"all"`` leaves out.
        by: The columns that tell the series apart. Without them, the table is one series.
        time: The column of numbers, date-times or text that orders each series and gives its
            times. Or two columns: a date and a time of day.
        asof: A table of the ``by`` and ``time`` columns. The result then has a row for each of its
            rows, of its kind, in its order and with its index, from that group's rows at or before
            that time. Windows end there, and fading and time run on to it. With no rows it is null.
        scale: ``"zscore"`` standardises each channel by this table, after any ``log``. To scale
            later rows alike, and to keep them out of the scales, fit a `Recipe`.
        time_format: A ``strftime`` pattern for text that is ambiguous, or what numbers count:
            ``"epoch-s"``, ``"epoch-ms"``, ``"epoch-us"``, ``"epoch-ns"`` or ``"epoch-d"``.
        decimal: The decimal mark of numbers held as text, where they leave it ambiguous.
        na: More values that stand for a missing number, such as ``-200`` or ``"?"``.
        ties: Whether rows with one time have their order ``"kept"`` or ``"reversed"``. It is kept
            by default, but a table that runs newest first must say which.
        threads: As for `signature`.
        **options: Those of `signature`. ``augment`` chooses channels by their names, and takes
            `Observed`. ``missing`` applies to nulls too, and may map each column to a policy. A
            ``basis`` gives the log-signature.

    Returns:
        A table of the same kind. It has a row for each series, in order of first appearance: the
        ``by`` columns, then the features. With a rolling, expanding or fading window, or a list of
        them, it has a row for each row, in the table's order and with a pandas index kept: ``by``,
        ``time``, then the features of each window that ends there, null until it is full. With a
        step above 1, or with chunks, it has only the rows where they end. The features are float32
        if every channel is.

    Examples:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"id": ["a", "b", "a", "b"], "x": [0, 1, 3, 2]})
        >>> features(table, 2, channels="x", by="id")
          id  S(x)  S(x>x)
        0  a   3.0     4.5
        1  b   1.0     0.5
    """
    recipe = Recipe(
        depth,
        channels=channels,
        exclude=exclude,
        by=by,
        time=time,
        time_format=time_format,
        decimal=decimal,
        na=na,
        ties=ties,
        scale=scale,
        **options,
    )
    if scale is not None:
        table, asof = repeatable(table), repeatable(asof)
        recipe = recipe.fit(table, asof=asof, threads=threads)
    return recipe.apply(table, asof=asof, threads=threads)


def event_features(
    table: Frame,
    depth: SupportsIndex,
    *,
    event: str | Iterable[str],
    by: Columns,
    time: Columns = None,
    asof: Frame | None = None,
    time_format: str | None = None,
    weight: str | None = None,
    vocabulary: Iterable[object] | None = None,
    min_count: SupportsIndex = 1,
    max_words: SupportsIndex | None = None,
    long: bool = False,
    decimal: Decimal = None,
    na: Na = None,
    ties: Ties = None,
    threads: SupportsIndex | None = None,
    **options: Unpack[EventTransformOptions],
) -> Frame:
    """Named counts of the ordered patterns of events in each sequence of a log.

    Args:
        table: A row for each event, in any table that `features` takes.
        depth: The length of the longest words.
        event: The column of each event's type, or several, whose labels are joined by ``|``.
        by: The columns that tell the sequences apart, or None for one sequence.
        time: As for `features`.
        asof: As for `features`, but with no events the features are zero.
        time_format: As for `features`.
        weight: The column of each event's size. By default, 1.
        vocabulary: The event types. Every word over them gets a column, whatever the data holds,
            and an event of another type makes no step.
        min_count: Without a vocabulary, a word gets a column if it occurs in this many sequences.
        max_words: Only this many do: those in the most sequences. For those that tell most about a
            target, see `EventRecipe.fit`.
        long: Give a row of keys, ``word`` and ``value`` for each feature that is not zero.
        decimal: As for `features`.
        na: As for `features`.
        ties: As for `features`.
        threads: As for `signature`.
        **options: Those of `event_signature`. ``augment`` takes only ``"time"``, which adds a first
            channel ``t``. ``words`` are ``"independent"``, or names such as ``"S(home>pay)"``,
            unless a ``vocabulary`` numbers their letters.

    Returns:
        A table of the same kind, with the rows that `features` gives.

    Examples:
        >>> import pandas as pd
        >>> log = pd.DataFrame({"user": [1, 1, 2], "page": ["home", "pay", "home"]})
        >>> event_features(log, 2, event="page", by="user", strict=True)
           user  S(home)  S(pay)  S(home>pay)
        0     1      1.0     1.0          1.0
        1     2      1.0     0.0          0.0
    """
    recipe = EventRecipe(
        depth,
        event=event,
        by=by,
        time=time,
        time_format=time_format,
        weight=weight,
        vocabulary=vocabulary,
        min_count=min_count,
        max_words=max_words,
        long=long,
        decimal=decimal,
        na=na,
        ties=ties,
        **options,
    )
    return recipe.apply(table, asof=asof, threads=threads)
