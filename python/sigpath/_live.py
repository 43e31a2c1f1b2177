"""A recipe's features for many groups, as their rows arrive."""

import datetime
import os
import pathlib
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, cast

import numpy as np

from sigpath import _core
from sigpath._columns import Columns, as_whole, column_of, table_of
from sigpath._frames import Result, adapt, adapter_of
from sigpath._lazy import collected, is_query
from sigpath._types import Array

if TYPE_CHECKING:
    from sigpath._recipes import EventRecipe, Recipe

# A table, or a dict.
Rows = TypeVar("Rows")


def _ticks(nanoseconds: list[str], kind: str) -> Array:
    """In the coarsest unit that holds them, since nanoseconds reach only to the year 2262."""
    whole = list(map(int, nanoseconds))
    units = (("ms", 10**6), ("us", 10**3), ("ns", 1))
    unit, tick = next(unit for unit in units if not any(time % unit[1] for time in whole))
    return np.array([time // tick for time in whole], f"{kind}8[{unit}]")


# From the texts that the core keeps to a column of ids.
_ID_COLUMNS: dict[str, Callable[[list[str]], Any]] = {
    "Integer": lambda ids: as_whole(list(map(int, ids))),
    "Float": lambda ids: list(map(float, ids)),
    "Boolean": lambda ids: [text == "true" for text in ids],
    "Date": lambda ids: _ticks(ids, "M").astype("M8[D]").tolist(),
    "Moment": lambda ids: _ticks(ids, "M"),
    "Zoned": lambda ids: [
        time.replace(tzinfo=datetime.UTC) for time in _ticks(ids, "M").astype("M8[us]").tolist()
    ],
    "Duration": lambda ids: _ticks(ids, "m"),
    "Binary": lambda ids: list(map(bytes.fromhex, ids)),
    "Text": list,
}


class Live:
    """The rows that a recipe would give for everything so far, from a little state for each group.

    `Recipe.stream` and `EventRecipe.stream` make one. Its length is its number of groups. Threads
    may share it, and then take turns.

    Examples:
        >>> import sigpath as sp
        >>> live = sp.Recipe(1, channels="x", by="id", time="t").stream()
        >>> live.update({"id": "a", "t": 1, "x": 2.0})
        {'id': 'a', 'S(x)': 0.0}
        >>> live.update({"id": "a", "t": 2, "x": 5.0})
        {'id': 'a', 'S(x)': 3.0}
    """

    def __init__(self, recipe: "Recipe | EventRecipe") -> None:
        self._hold(_core.Live(recipe._native))

    def _hold(self, native: _core.Live) -> None:
        self._native, self._recipe = native, native.recipe()
        self._wanted, self._lock = self._recipe.column_names(), threading.RLock()

    @property
    def recipe(self) -> "Recipe | EventRecipe":
        """What it computes."""
        from sigpath._recipes import recipe_of

        return recipe_of(self._recipe)

    def __len__(self) -> int:
        with self._lock:
            return len(self._native)

    def update(self, rows: Rows, *, threads: SupportsIndex | None = None) -> Rows:
        """Adds rows, and gives what ``apply`` on everything so far would give for them.

        With no window, that is a row for each group that they touch. A row earlier than the last of
        its group is an error, and after any error nothing has changed.

        Args:
            rows: A table, a dict of one row's values, or a dict of columns. The result is the same.
            threads: As for `signature`.
        """
        with self._lock:
            self._native.commit()
            try:
                return cast(Rows, self._update(rows, threads))
            except BaseException:
                # An interrupt may come after the rows are added, while their table is built.
                self._native.roll_back()
                raise

    def _update(self, rows: Any, threads: SupportsIndex | None) -> Any:
        if isinstance(rows, Mapping):
            # A column that is not read may hold anything, such as a list of tags in one row.
            first = rows.get(self._wanted[0], next(iter(rows.values()), None))
            if isinstance(first, str | float | int) or not np.ndim(first):
                return self._native.update_row(rows if type(rows) is dict else dict(rows), _cell)
            frame: Any = Columns(rows)
        else:
            frame = adapt(collected(rows, self._recipe.columns_in), self._wanted)
        table = frame.build(Result(*self._native.update(frame, threads)))
        self._native.package = getattr(frame, "package", self._native.package)
        return table.lazy() if is_query(rows) else table

    def current(self, asof: object = None, *, threads: SupportsIndex | None = None) -> Any:
        """Each group's features, with nothing added, as a table of the kind last given to `update`.

        Args:
            asof: A time for every group, or a table of cut-offs as for ``apply``. None may be
                earlier than the last row of its group. By default, each group is as of that row.
            threads: As for `signature`.
        """
        with self._lock:
            if asof is None:
                ids = self._ids()
                result = Result(*self._native.read(None, threads))
                keyed = result._replace(keys=list(enumerate(ids)), is_sliding=False)
                return adapt(self._table(ids), ()).build(keyed)
            cutoffs = collected(asof, self._recipe.keys_in)
            if not adapter_of(cutoffs):
                cutoffs = self._table(self._ids() | self._at(asof))
            frame = adapt(cutoffs, self._recipe.key_names())
            return frame.build(Result(*self._native.read(frame, threads)))

    def forget(self, ids: object) -> int:
        """Drops groups, and returns how many of them it had. A later row starts one afresh.

        Args:
            ids: One id, some ids, or a table with the ``by`` columns. With several such columns,
                an id is a tuple.
        """
        table = self._table_of_ids(collected(ids, self._recipe.keys_in))
        with self._lock:
            return self._native.forget(table)

    def _table_of_ids(self, ids: Any) -> object:
        by = self._recipe.by()
        if adapter_of(ids):
            return adapt(ids, by)
        is_one = isinstance(ids, str | bytes) or (isinstance(ids, tuple) and len(by) > 1)
        several = list(ids) if isinstance(ids, Iterable) and not is_one else [ids]
        rows = [one if len(by) > 1 else (one,) for one in several]
        if len(by) > 1 and not all(
            isinstance(row, tuple | list) and len(row) == len(by) for row in rows
        ):
            raise TypeError(f"an id is a tuple of {len(by)} values, for {by}")
        return Columns({name: [row[at] for row in rows] for at, name in enumerate(by)})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes its recipe and its state, which later releases and ``--state`` read.

        The file is replaced in one step, so a process that is killed leaves the earlier one whole.
        """
        text, target = self.__getstate__(), pathlib.Path(path).resolve()
        with tempfile.TemporaryDirectory(prefix=".sigpath-", dir=target.parent) as folder:
            draft = pathlib.Path(folder, target.name)
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """What `save` or ``--state`` wrote. It goes on to give the same bits."""
        live = cls.__new__(cls)
        live.__setstate__(pathlib.Path(path).read_text("utf-8"))
        return live

    def __getstate__(self) -> str:
        with self._lock:
            return self._native.to_json()

    def __setstate__(self, text: str) -> None:
        self._hold(_core.Live.from_json(text))

    def _ids(self) -> dict[str, Any]:
        kinds, groups = self._native.ids()
        named = enumerate(zip_longest(self._recipe.by(), kinds, fillvalue="Text"))
        return {name: _ID_COLUMNS[kind]([ids[at] for ids in groups]) for at, (name, kind) in named}

    def _at(self, time: object) -> dict[str, Any]:
        """A column of cut-offs that has this time for every group."""
        names = self._recipe.key_names()[len(self._recipe.by()) :]
        if len(names) != 1 or np.ndim(cast(Any, time)):
            raise TypeError(
                "asof is a table of cut-offs, or one time for a recipe with one time column"
            )
        if isinstance(time, np.datetime64):
            return {names[0]: np.full(len(self), time, np.result_type(time, "M8[ms]"))}
        return {names[0]: [time] * len(self)}

    def _table(self, columns: dict[str, Any]) -> Any:
        name = self._native.package
        return table_of(columns, name if name in ("polars", "pyarrow") else "pandas")


def _cell(value: object, name: str) -> object:
    return column_of([value], name)
