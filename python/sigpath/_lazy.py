"""Tables whose rows are not in memory yet: polars queries, and anything with an Arrow stream."""

import sys
from collections.abc import Callable
from typing import Any

from sigpath._frames import adapter_of


def is_query(table: object) -> bool:
    """Whether this is a polars ``LazyFrame``."""
    return isinstance(table, getattr(sys.modules.get("polars"), "LazyFrame", ()))


def _is_relation(table: object) -> bool:
    return isinstance(table, getattr(sys.modules.get("duckdb"), "DuckDBPyRelation", ()))


def lazy_names(table: Any) -> list[str] | None:
    """The columns of a table that can be asked for only some of them."""
    if is_query(table):
        return list(table.collect_schema().names())
    return list(table.columns) if _is_relation(table) else None


def collected(table: Any, choose: Callable[[list[str]], list[int]]) -> Any:
    """A table in memory. Of a lazy one, it has the columns that ``choose`` picks by their names."""
    if (names := lazy_names(table)) is not None:
        table = selected(table, [names[at] for at in sorted(set(choose(names)))])
    return table.collect() if is_query(table) else _from_stream(table)


def repeatable(table: Any) -> Any:
    """A table that can be read more than once, as a stream cannot."""
    return table if lazy_names(table) else _from_stream(table)


def _from_stream(table: Any) -> Any:
    # A column has a stream too.
    is_column = hasattr(type(table), "dtype") or hasattr(type(table), "chunks")
    if adapter_of(table) or not hasattr(table, "__arrow_c_stream__") or is_column:
        return table
    import pyarrow as pa

    return pa.table(table)


def selected(table: Any, names: list[str]) -> Any:
    """Some columns of a lazy table, whatever characters their names have."""
    if is_query(table):
        every = table.collect_schema().names()
        return table.select(sys.modules["polars"].nth(*map(every.index, names)))
    return table.project(", ".join('"' + name.replace('"', '""') + '"' for name in names))


def mapped(query: Any, function: Callable[[Any], Any], empty: Any) -> Any:
    """A query for ``function`` of all the rows of another. It has the columns of ``empty``."""
    # A later filter or limit is about the result, and must not reach the rows that it comes from.
    return query.map_batches(
        function,
        schema=empty.schema,
        predicate_pushdown=False,
        projection_pushdown=False,
        slice_pushdown=False,
        streamable=False,
    )
