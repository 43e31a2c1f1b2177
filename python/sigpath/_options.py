"""The keyword arguments of transforms, for ``**options``. `sigpath.signature` describes them.

Only ``_core.Transform`` reads them, and it refuses any that a function does not take. ``window``
can change a result's type, so overloads spell it out.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, SupportsIndex, TypeAlias, TypedDict

from sigpath._augmentations import Augment
from sigpath._times import Gap
from sigpath._types import Basis, Missing, Word
from sigpath._windows import Window

Words: TypeAlias = Iterable[Word] | Iterable[str] | Literal["independent"] | None


class _Terms(TypedDict, total=False):
    words: Words
    strict: bool


class _Path(TypedDict, total=False):
    augment: Augment
    missing: Missing


class _Call(TypedDict, total=False):
    times: Any
    threads: SupportsIndex | None


class Options(_Terms, _Path, total=False):
    """What describes a signature, but for its window."""

    constant: bool


class TransformOptions(Options, total=False):
    """What describes a signature or, with a basis, a log-signature."""

    window: Window | None
    basis: Basis | None


class TableOptions(_Terms, total=False):
    """The same for the columns of a table."""

    augment: Augment
    missing: Missing | Mapping[str, Missing]
    constant: bool
    window: Window | None
    basis: Basis | None


class EventTransformOptions(_Terms, total=False):
    """What describes a signature of events."""

    augment: Augment
    gap: Gap
    window: Window | None


class SignatureOptions(Options, _Call): ...


class LogOptions(SignatureOptions, total=False):
    basis: Basis


class AreaOptions(_Path, _Call): ...


class EventOptions(_Terms, _Call, total=False):
    augment: Augment
    gap: Gap
    n_types: SupportsIndex | None
