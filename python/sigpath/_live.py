"""A recipe's features for many groups, as their rows arrive."""

import importlib
import os
import pathlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, TypeVar, cast

import numpy as np

from sigpath import _core
from sigpath._columns import Columns, column_of
from sigpath._frames import Result, adapt, adapter_of
from sigpath._lazy import collected, is_query

if TYPE_CHECKING:
    from sigpath._recipes import EventRecipe, Recipe

# A table, or a dict.
Rows = TypeVar("Rows")

_ID_TYPES: dict[str, Callable[[str], object]] = {
    "Integer": int,
    "Float": float,
    "Boolean": "true".__eq__,
    "Moment": lambda nanoseconds: np.datetime64(int(nanoseconds), "ns"),
    "Text": str,
}


class Live:
    """The rows that a recipe would give for everything so far, from a little state for each group.

    `Recipe.stream` and `EventRecipe.stream` make one. Its length is its number of groups.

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
        self._wanted = self._recipe.column_names()

    @property
    def recipe(self) -> "Recipe | EventRecipe":
        """What it computes."""
        from sigpath._recipes import recipe_of

        return recipe_of(self._recipe)

    def __len__(self) -> int:
        return len(self._native)

    def update(self, rows: Rows, *, threads: SupportsIndex | None = None) -> Rows:
        """Adds rows, and gives what ``apply`` on everything so far would give for them.

        With no window, that is a row for each group that they touch. A row earlier than the last of
        its group is an error, and after any error nothing has changed.

        Args:
            rows: A table, a dict of one row's values, or a dict of columns. The result is the same.
            threads: As for `signature`.
        """
        if isinstance(rows, Mapping):
            if not isinstance(next(iter(rows.values()), None), list | tuple | np.ndarray):
                row = rows if type(rows) is dict else dict(rows)
                return cast(Rows, self._native.update_row(row, _cell))
            frame: Any = Columns(rows)
        else:
            frame = adapt(collected(rows, self._recipe.columns_in), self._wanted)
        table = frame.build(Result(*self._native.update(frame, threads)))
        self._native.note = getattr(frame, "package", self._native.note)
        return cast(Rows, table.lazy() if is_query(rows) else table)

    def current(self, asof: object = None, *, threads: SupportsIndex | None = None) -> Any:
        """Each group's features, with nothing added, as a table of the kind last given to `update`.

        Args:
            asof: A time for every group, or a table of cut-offs as for ``apply``. None may be
                earlier than the last row of its group. By default, each group is as of that row.
            threads: As for `signature`.
        """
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
        by, ids = self._recipe.by(), collected(ids, self._recipe.keys_in)
        if adapter_of(ids):
            return self._native.forget(adapt(ids, by))
        is_one = isinstance(ids, str | bytes) or (isinstance(ids, tuple) and len(by) > 1)
        several = list(ids) if isinstance(ids, Iterable) and not is_one else [ids]
        rows = [one if len(by) > 1 else (one,) for one in several]
        if len(by) > 1 and not all(
            isinstance(row, tuple | list) and len(row) == len(by) for row in rows
        ):
            raise TypeError(f"an id is a tuple of {len(by)} values, for {by}")
        return self._native.forget(
            Columns({name: [row[at] for row in rows] for at, name in enumerate(by)})
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes its recipe and its state, which later releases and ``--state`` read.

        The file is replaced in one step, so a process that is killed leaves the earlier one whole.
        """
        text, target = self._native.to_json(), pathlib.Path(path).resolve()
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
        return self._native.to_json()

    def __setstate__(self, text: str) -> None:
        self._hold(_core.Live.from_json(text))

    def _ids(self) -> dict[str, Any]:
        kinds, groups = self._native.ids()
        types = [_ID_TYPES[kind] for kind in kinds] or [str] * len(self._recipe.by())
        named = enumerate(zip(self._recipe.by(), types, strict=True))
        return {name: [of_text(cells[at]) for cells in groups] for at, (name, of_text) in named}

    def _at(self, time: object) -> dict[str, Any]:
        """A column of cut-offs that has this time for every group."""
        names = self._recipe.key_names()[len(self._recipe.by()) :]
        if len(names) != 1 or np.ndim(cast(Any, time)):
            raise TypeError(
                "asof is a table of cut-offs, or one time for a recipe with one time column"
            )
        return {names[0]: [time] * len(self)}

    def _table(self, columns: dict[str, Any]) -> Any:
        package = importlib.import_module(
            self._native.note if self._native.note in ("polars", "pyarrow") else "pandas"
        )
        for name, cells in columns.items():
            if cells and isinstance(cells[0], np.datetime64):
                columns[name] = np.array(cells, np.result_type(cells[0], "M8[ms]"))
        return (getattr(package, "DataFrame", None) or package.table)(columns)


def _cell(value: object, name: str) -> object:
    return column_of([value], name)
