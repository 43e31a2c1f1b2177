from collections.abc import Iterable, Sequence
from typing import SupportsIndex, final

from sigpath._types import Array, Word

VERSION: str

@final
class Transform:
    def __new__(
        cls,
        depth: SupportsIndex,
        basis: str | None,
        words: Iterable[Word] | None,
        constant: bool,
        strict: bool,
        missing: str,
        /,
    ) -> Transform: ...
    @staticmethod
    def levy_area(missing: str) -> Transform: ...
    def apply(self, paths: object, threads: SupportsIndex | None, /) -> Array | None: ...
    def feature_names(self, channels: SupportsIndex | list[str]) -> list[str]: ...

def length(channels: SupportsIndex, depth: SupportsIndex, basis: str) -> int: ...
def list_words(
    channels: SupportsIndex, depth: SupportsIndex, lyndon: bool
) -> list[tuple[int, ...]]: ...
def shuffle(left: Word, right: Word) -> dict[tuple[int, ...], int]: ...
def operate(
    name: str,
    inputs: Sequence[Array],
    batch_axes: Sequence[int],
    channels: SupportsIndex,
    depth: SupportsIndex,
    basis: str,
    constant: bool,
    threads: SupportsIndex | None,
) -> Array: ...
