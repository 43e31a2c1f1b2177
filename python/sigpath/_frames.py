"""Hands the columns of pandas, polars and pyarrow tables to the core, and builds their results.

None of these packages is imported first here: a table of its kind means that it already has been.
"""

import sys
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sigpath import _core
from sigpath._names import frame_names
from sigpath._times import without_zone
from sigpath._types import Array

# A pandas, polars or pyarrow table. It has no bound, since none of them need be installed.
Frame = TypeVar("Frame")

# The first versions whose tables have ``__arrow_c_stream__``.
FIRST_WITH_STREAMS = {"polars": "1.3", "pyarrow": "14.0"}
# The rows whose text may hint at the decimal mark.
_SAMPLE_ROWS = 100


class Result(NamedTuple):
    """What the core computed."""

    # Each key column's position in the table, and its name.
    keys: list[tuple[int, str]]
    names: list[str]
    # The columns of each window of a list, or else of them all, which are null in the same rows.
    widths: list[int]
    # Whether each row stands for a row of the table, and not for a group.
    is_sliding: bool
    # The table's row that each row takes its keys from.
    rows: Array
    # Column by column, with NaN for null. A long result has one column.
    values: Array
    # A long result's words, as positions in a list of names and in one of columns.
    words: tuple[Array, list[str], Array] | None

    def columns(self) -> Iterator[tuple[Array, Array | None]]:
        """Each column of a wide result, and where it is null unless it never is."""
        start = 0
        for width in self.widths:
            nulls = np.isnan(self.values[start])
            mask = nulls if nulls.any() else None
            yield from ((values, mask) for values in self.values[start : start + width])
            start += width


class Pandas:
    """A pandas frame, whose index levels serve as columns where they are asked for."""

    package = "pandas"

    def __init__(self, table: Any, wanted: Collection[str]) -> None:
        self.pandas, self.table = sys.modules["pandas"], table
        self.names = frame_names(table, wanted) or []
        levels, width = table.index.names, len(self.names)
        absent = list(set(wanted) - set(self.names))
        # A level serves only where it matches a name better than any column does.
        matches = _core.matching_names([*self.names, *map(str, levels)], absent) if absent else []
        places = {at - width for found in matches for at in found if found[0] >= width}
        self.levels = [levels[at] for at in sorted(places)]
        self.names += map(str, self.levels)

    def _array(self, position: int) -> Any:
        level = position - self.table.shape[1]
        if level < 0:
            return self.table.iloc[:, position]
        return self.pandas.Series(self.table.index.get_level_values(self.levels[level]))

    def column(self, position: int) -> object:
        series = self._array(position)
        if isinstance(series.array, self.pandas.arrays.ArrowExtensionArray):
            return _arrow_stream(series.array.__arrow_array__())
        if isinstance(series.dtype, self.pandas.PeriodDtype):
            series = series.dt.to_timestamp()
        dtype = series.dtype
        if dtype.kind in "mM":
            return time_parts(without_zone(series), getattr(dtype, "tz", None) is not None)
        if dtype.kind in "biuf" and isinstance(dtype, np.dtype):
            return array_parts(series.to_numpy())
        if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
            return array_parts(
                series.to_numpy(dtype.numpy_dtype, na_value=0), np.asarray(series.isna())
            )
        codes, values = self.pandas.factorize(series)
        texts = distinct(
            [as_label(value) for value in values], f"the column {self.names[position]!r}"
        )
        return array_parts(codes.astype(np.int64, copy=False), codes < 0, texts=texts)

    def sample(self) -> list[str]:
        return _texts(self.table.head(_SAMPLE_ROWS).itertuples(index=False, name=None))

    def build(self, result: Result) -> Any:
        rows, index = result.rows.view(np.intp), None
        if result.is_sliding:
            is_whole = len(rows) == len(self.table) and result.words is None
            index = self.table.index if is_whole else self.table.index.take(rows)
        if result.words is None:
            frame = self.pandas.DataFrame(result.values.T, index, result.names, copy=False)
        else:
            words = self.pandas.Series(result.words[1], dtype=str).array.take(
                result.words[0].view(np.intp)
            )
            frame = self.pandas.DataFrame(
                dict(zip(result.names, (words, result.values), strict=True)), index
            )
        for position, name in reversed(result.keys):
            # A level of an index that is kept is there already.
            if index is None or position < self.table.shape[1]:
                frame.insert(0, name, self._take(self._array(position), rows).set_axis(frame.index))
        return frame

    def _take(self, series: Any, rows: Array) -> Any:
        if not isinstance(series.dtype, self.pandas.ArrowDtype):
            return series.take(rows)
        cells = _arrow_take(series.array.__arrow_array__(), rows)
        return self.pandas.Series(self.pandas.arrays.ArrowExtensionArray(cells))


class Polars:
    """A polars frame."""

    package = "polars"

    def __init__(self, table: Any, _: Collection[str]) -> None:
        self.polars, self.table, self.names = sys.modules["polars"], table, table.columns

    def column(self, position: int) -> object:
        series = self.table.to_series(position)
        # Arrow has no such integers, and polars gives its nulls a buffer that Arrow forbids.
        is_foreign = str(series.dtype) in ("Int128", "UInt128", "Null")
        if str(series.dtype) == "Object":
            raise TypeError(f"the column {series.name!r} holds Python objects; give it a type")
        if series.dtype.is_nested():
            raise TypeError(f"the column {series.name!r} holds {series.dtype}, not single values")
        series = series.cast(self.polars.String) if is_foreign else series
        frame = series.to_frame()
        # A frame's stream copies its chunks into one. A struct's does not, but takes longer to
        # start, and in polars 1 it breaks on types that are stored as others, such as dates.
        if series.n_chunks() > 1 and (
            not self.polars.__version__.startswith("1.") or series.dtype.is_float()
        ):
            return _stream(frame.to_struct("row"), "polars")
        return _stream(frame, "polars")

    def sample(self) -> list[str]:
        return _texts(self.table.head(_SAMPLE_ROWS).rows())

    def build(self, result: Result) -> Any:
        series = self.polars.Series
        columns = [
            self.table.to_series(at).gather(result.rows).alias(name) for at, name in result.keys
        ]
        if result.words is None:
            columns += (
                series(name, values, nan_to_null=nulls is not None)
                for name, (values, nulls) in zip(result.names, result.columns(), strict=True)
            )
        else:
            words = series(result.names[0], result.words[1], self.polars.String)
            columns += [words.gather(result.words[0]), series(result.names[1], result.values)]
        return self.polars.DataFrame(columns)


class Arrow:
    """A pyarrow table or record batch."""

    package = "pyarrow"

    def __init__(self, table: Any, _: Collection[str]) -> None:
        self.arrow, self.table, self.names = sys.modules["pyarrow"], table, table.column_names

    def column(self, position: int) -> object:
        return _arrow_stream(self.table.column(position))

    def sample(self) -> list[str]:
        return _texts(column.to_pylist() for column in self.table[:_SAMPLE_ROWS].columns)

    def build(self, result: Result) -> Any:
        array = self.arrow.array
        columns = [_arrow_take(self.table.column(at), result.rows) for at, _ in result.keys]
        if result.words is None:
            columns += (array(values, mask=nulls) for values, nulls in result.columns())
        else:
            words = array(result.words[1], self.arrow.large_string()).take(result.words[0])
            columns += [words, array(result.values)]
        return type(self.table).from_arrays(
            columns, [name for _, name in result.keys] + result.names
        )


def adapter_of(table: object) -> type[Pandas | Polars | Arrow] | None:
    """The class that reads a table in memory."""
    adapters: list[tuple[str, type[Pandas | Polars | Arrow]]] = [
        ("DataFrame", Pandas),
        ("DataFrame", Polars),
        ("Table", Arrow),
        ("RecordBatch", Arrow),
    ]
    for kind, adapter in adapters:
        if isinstance(table, getattr(sys.modules.get(adapter.package), kind, ())):
            return adapter
    return None


def adapt(table: Any, wanted: Collection[str], name: str = "table") -> Pandas | Polars | Arrow:
    """The adapter for a table, of which these columns are wanted by name."""
    if adapter := adapter_of(table):
        return adapter(table, wanted)
    raise TypeError(
        f"{name} must be a pandas, polars or pyarrow table, or have an Arrow stream, not "
        f"{type(table).__name__}"
    )


def as_label(value: object) -> str:
    """A value as Arrow would write it."""
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def distinct(texts: list[str], holder: str) -> list[str]:
    """The texts of different values, unless two of them are the same."""
    if len(set(texts)) < len(texts):
        raise TypeError(
            f'{holder} has different values that read alike, such as 7 and "7"; give it one type'
        )
    return texts


def _texts(lines: Iterable[Iterable[object]]) -> list[str]:
    return [cell for line in lines for cell in line if isinstance(cell, str)]


def _stream(table: Any, package: str) -> object:
    """The Arrow stream of a table of one column. Older versions give none for a column alone."""
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f"sigpath needs {package} {FIRST_WITH_STREAMS[package]} or later to read this table, "
            f"not {sys.modules[package].__version__}; upgrade it"
        )
    return table.__arrow_c_stream__(None)


def _arrow_stream(column: Any) -> object:
    return _stream(sys.modules["pyarrow"].table([column], ["column"]), "pyarrow")


def _arrow_take(column: Any, rows: Array) -> Any:
    """Some cells of a pyarrow column. Its own ``take`` knows neither runs nor views."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    plain = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    if str(column.type) not in plain:
        return column.take(rows)
    try:
        return column.cast(plain[str(column.type)]).take(rows).cast(column.type)
    except pa.ArrowNotImplementedError:
        # Before version 18, pyarrow cannot cast views either.
        return pa.array([column[row].as_py() for row in rows.tolist()], column.type)


def time_parts(times: Array, is_zoned: bool) -> object:
    """`array_parts` for date-times, which are in UTC if they had a zone, or for lengths of time."""
    unit = np.datetime_data(times.dtype)[0].replace("us", "µs") + ', "UTC"' * is_zoned
    kind = f"{'Timestamp' if times.dtype.kind == 'M' else 'Duration'}({unit})"
    return array_parts(times.view(np.int64), np.isnat(times), kind)


def array_parts(
    values: Array,
    is_null: Array | None = None,
    kind: str | None = None,
    texts: list[str] | None = None,
) -> tuple[str, int, Array, Array | None, list[str] | None]:
    """What the core builds an Arrow array from, so that pandas needs no pyarrow."""
    code, size = values.dtype.kind, min(values.dtype.itemsize, 8)
    if code == "b":
        kind, data = "Boolean", np.packbits(values, bitorder="little")
    else:
        kind = kind or {"i": "Int", "u": "UInt", "f": "Float"}[code] + str(8 * size)
        data = np.require(values, f"{code}{size}", ("C", "E")).view(np.uint8)
    valid = (
        np.packbits(~is_null, bitorder="little") if is_null is not None and is_null.any() else None
    )
    return kind, len(values), data, valid, texts
