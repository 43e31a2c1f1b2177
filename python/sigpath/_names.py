"""The names of a data frame's columns, and frames that are matched by them."""

from collections.abc import Collection, Sequence
from typing import Any

from sigpath import _core


def frame_names(frame: Any, wanted: Collection[str] = ()) -> list[str] | None:
    """The names of a frame's columns, or None if it is no frame.

    A column of several levels also answers to them all, as a tuple or with dots between.
    """
    columns = getattr(
        frame, "column_names" if hasattr(type(frame), "column_names") else "columns", None
    )
    if columns is None:
        return None
    if getattr(columns, "nlevels", 1) == 1:
        return [str(column) for column in columns]
    levels = [[str(level) for level in column] for column in columns]
    return [
        next((alias for alias in (str(column), ".".join(parts)) if alias in wanted), name)
        for column, parts, name in zip(columns, levels, _core.join_levels(levels), strict=True)
    ]


def column_names(paths: Any) -> list[str] | None:
    """The names of a data frame's columns, or of the first frame's in a list."""
    return frame_names(paths[0] if isinstance(paths, list | tuple) and paths else paths)


def matched(paths: Sequence[Any], names: list[str] | None = None) -> list[Any]:
    """The paths, with each frame's columns in the order of ``names``, or of the first frame's."""
    headers = [frame_names(path) for path in paths]
    names = names or next(filter(None, headers), None)
    return [
        _in_order(path, header, names) if header and names and header != names else path
        for path, header in zip(paths, headers, strict=True)
    ]


def _in_order(frame: Any, header: list[str], names: list[str]) -> Any:
    places = _core.matching_names(names, header)
    if sorted(places) == [[place] for place in range(len(names))]:
        order = sorted(range(len(header)), key=places.__getitem__)
        if hasattr(frame, "iloc"):
            return frame.iloc[:, order]
        return frame.select([header[position] for position in order])
    # Frames such as (time, AAA) and (time, BBB) go by position, as long as no name says otherwise.
    if any(found and position not in found for position, found in enumerate(places[: len(names)])):
        raise ValueError(
            f"one frame has the columns {names} and another has {header}; give them the same names"
        )
    return frame
