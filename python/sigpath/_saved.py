"""Turns a saved recipe or stream, which the core has checked, back into Python arguments."""

from typing import Any

from sigpath import _augmentations as steps
from sigpath import _core
from sigpath._windows import Chunks, Dyadic, Expanding, Fading, Intervals, Rolling

_ON_CHANNELS = {
    step._name: step
    for step in (
        steps.InvisibilityReset,
        steps.Cumsum,
        steps.LeadLag,
        steps.Rectilinear,
        steps.Log,
        steps.Observed,
    )
}
_UNITS = {
    "d": 86_400 * 10**9,
    "h": 3600 * 10**9,
    "m": 60 * 10**9,
    "s": 10**9,
    "ms": 10**6,
    "us": 10**3,
    "ns": 1,
}


def arguments(text: str) -> tuple[str, dict[str, Any]]:
    """The recipe's kind, and its fields as Python arguments."""
    # Only here, to keep importing sigpath quick.
    import json

    fields = json.loads(text)
    fields["augment"] = [_step(*_variant(step)) for step in fields["augment"]]
    fields["window"] = fields["window"] and _window(*_variant(fields["window"]))
    if isinstance(fields["words"], list):
        fields["words"] = [tuple(word) if type(word) is list else word for word in fields["words"]]
    fields["gap"] = _gaps(*_variant(fields.get("gap", "none")))
    if time_of_day := fields.pop("time_of_day"):
        fields["time"] = [fields["time"], time_of_day]
    fields |= fields.pop("reading")
    fields["na"] = fields["na"] or None
    if by_column := fields.get("missing_by_column"):
        # The command can also give a policy for all the other channels.
        others = fields["channels"] if fields["missing"] != "raise" else []
        named = {at for found in _core.matching_names(others, list(by_column)) for at in found}
        rest = {name: fields["missing"] for at, name in enumerate(others) if at not in named}
        fields["missing"] = rest | by_column
    return fields.pop("kind"), fields


def channel_names(stream: bytes) -> list[str] | None:
    """The names that a stream's channels were given."""
    import json

    names: list[str] | None = json.loads(stream)["names"]
    return names


def as_json(value: object) -> str:
    """A recipe's dialect as the core reads it."""
    import json

    return json.dumps(value)


def _variant(saved: str | dict[str, Any]) -> tuple[str, Any]:
    return (saved, None) if isinstance(saved, str) else next(iter(saved.items()))


def _step(name: str, value: Any) -> steps.Step:
    if name == "time" and value:
        return steps.Time(_duration(value))
    if name == "basepoint" and any(value):
        return steps.Basepoint(value[1], channels=value[0] or None)
    return _ON_CHANNELS[name](value) if name in _ON_CHANNELS and value else name


def _window(name: str, value: Any, full: bool = False) -> Any:
    if name == "several":
        return [_window(*_variant(window)) for window in value]
    if name == "full":
        return _window(*_variant(value), full=True)
    if name == "rolling":
        return Rolling(value["points"], value["step"], full=full)
    if name == "recent":
        return Rolling(duration=_duration(value["duration"]), step=value["step"], full=full)
    if name in ("fading", "chunks"):
        kind = Fading if name == "fading" else Chunks
        return kind(duration=_duration(value["time"])) if "time" in value else kind(value["points"])
    if name == "expanding":
        return Expanding()
    return Dyadic(value) if name == "dyadic" else Intervals(value)


def _gaps(name: str, value: Any) -> Any:
    if name == "each":
        return [gap and _gaps("fixed", gap) for gap in value]
    if name != "fixed":
        return None if name == "none" else name
    length = value["events"] if "events" in value else _duration(value["time"])
    return f"{length}t" if "time" in value and isinstance(length, float) else length


def _duration(saved: dict[str, Any]) -> float | str:
    if "number" in saved:
        return float(saved["number"])
    parts, rest = [], saved["nanoseconds"]
    for unit, length in _UNITS.items():
        count, rest = divmod(rest, length)
        parts += [f"{count}{unit}"] * bool(count)
    return "".join(parts)
