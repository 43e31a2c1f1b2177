from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsIndex, TypeAlias, final

from sigpath._times import Timing
from sigpath._types import Array, Word

VERSION: str

@final
class Step:
    def __new__(
        cls,
        name: str,
        channels: Sequence[object] = ...,
        *,
        point: Sequence[float] | None = None,
        unit: float | str | None = None,
    ) -> Step: ...

@final
class Window:
    @staticmethod
    def rolling(points: object, step: object) -> Window: ...
    @staticmethod
    def recent(length: float | str, step: object) -> Window: ...
    @staticmethod
    def expanding() -> Window: ...
    @staticmethod
    def dyadic(levels: object) -> Window: ...
    @staticmethod
    def intervals(intervals: Sequence[tuple[int, int]]) -> Window: ...
    def fixed_count(self) -> int | None: ...
    def count(self, len: int) -> int: ...

@final
class Transform:
    def named(self, names: list[str]) -> Transform: ...
    def feature_count(self, channels: int) -> int: ...
    def ignores_offsets(self, channels: int) -> list[bool]: ...
    def apply(
        self,
        paths: object,
        times: Timing | None,
        threads: SupportsIndex | None,
        room: Callable[[], Array] | None = None,
        /,
    ) -> Any: ...
    def vjp(
        self,
        paths: object,
        times: Timing | None,
        cotangent: Array,
        of_points: bool,
        checked: bool,
        threads: SupportsIndex | None,
        /,
    ) -> Array: ...
    def second(
        self,
        paths: object,
        times: Timing | None,
        cotangent: Array,
        direction: Array,
        threads: SupportsIndex | None,
        /,
    ) -> list[Array]: ...
    def augmented_len(self, points: int) -> int: ...
    def points(self, paths: object, times: Timing | None) -> Any: ...
    def feature_names(self, channels: SupportsIndex | list[str]) -> list[str]: ...

def transform(
    depth: SupportsIndex,
    basis: str | None,
    augment: object,
    window: object,
    words: Iterable[Word] | None,
    constant: bool,
    strict: bool,
    missing: str,
    /,
) -> Transform: ...
def levy_area(augment: object, window: object, missing: str) -> Transform: ...

@final
class Stream:
    def __new__(cls, channels: SupportsIndex, transform: Transform) -> Stream: ...
    @staticmethod
    def from_bytes(state: bytes) -> Stream: ...
    def to_bytes(self) -> bytes: ...
    def len(self) -> int: ...
    def push(self, points: object, times: object, tick: int | None, /) -> bool: ...
    def read(self, basis: str | None, threads: SupportsIndex | None, /) -> Array: ...

@final
class Functional:
    def __new__(cls, terms: Sequence[tuple[Word, float]]) -> Functional: ...
    def terms(self) -> dict[tuple[int, ...], float]: ...
    def depth(self) -> int: ...
    def add(self, other: Functional) -> Functional: ...
    def shuffle(self, other: Functional) -> Functional: ...
    def evaluate(self, signatures: Array, channels: SupportsIndex) -> Array: ...

@final
class Statistic:
    def __new__(cls, name: str, arguments: Sequence[SupportsIndex]) -> Statistic: ...
    def channels(self) -> list[int]: ...
    def augment(self) -> list[str]: ...
    def depth(self) -> int: ...
    def functional(self, points: SupportsIndex) -> Functional: ...
    def apply(
        self,
        paths: object,
        times: Timing | None,
        window: object,
        missing: str,
        threads: SupportsIndex | None,
    ) -> Any: ...

@final
class Operation:
    def __new__(
        cls, name: str, channels: SupportsIndex, depth: SupportsIndex, basis: str, constant: bool
    ) -> Operation: ...
    def output_len(self, input_len: int) -> int: ...
    def vjp(
        self, inputs: Sequence[Array], cotangent: Array, index: int, threads: SupportsIndex | None
    ) -> Array: ...
    def check_size(self, rows: int) -> None: ...
    def apply(self, inputs: Sequence[object], threads: SupportsIndex | None, /) -> Any: ...

def length(channels: SupportsIndex, depth: SupportsIndex, basis: str) -> int: ...
def list_words(
    channels: SupportsIndex, depth: SupportsIndex, lyndon: bool
) -> list[tuple[int, ...]]: ...
def shuffle(left: Word, right: Word) -> dict[tuple[int, ...], int]: ...
def event_signature(
    *,
    codes: Array,
    lengths: Array,
    weights: Array | None,
    times: tuple[Array, int | None] | None,
    depth: SupportsIndex,
    n_types: SupportsIndex | None,
    embedding: Array | None,
    augment: object,
    window: object,
    words: Iterable[Word] | None,
    strict: bool,
    sparse: bool,
    single: bool,
    cotangent: Array | None,
    threads: SupportsIndex | None,
) -> Any: ...
def event_names(types: list[str], depth: SupportsIndex, columns: Array) -> list[str]: ...

_TableResult: TypeAlias = tuple[
    list[tuple[int, str]], list[str], bool, Array, Array, tuple[Array, list[str], Array] | None
]

@final
class Recipe:
    @staticmethod
    def features(
        *,
        depth: SupportsIndex,
        channels: Sequence[str] | None,
        exclude: Sequence[str],
        by: Sequence[str],
        time: Sequence[str],
        time_format: str | None,
        augment: object,
        window: object,
        basis: str | None,
        words: Iterable[Word] | None,
        constant: bool,
        strict: bool,
        missing: str,
        reading: dict[str, object],
    ) -> Recipe: ...
    @staticmethod
    def events(
        *,
        depth: SupportsIndex,
        event: str,
        by: Sequence[str],
        time: Sequence[str],
        time_format: str | None,
        weight: str | None,
        augment: object,
        window: object,
        strict: bool,
        min_count: SupportsIndex,
        long: bool,
        vocabulary: Sequence[str] | None,
        words: Iterable[Word] | None,
        reading: dict[str, object],
    ) -> Recipe: ...
    @staticmethod
    def from_json(json: str) -> Recipe: ...
    def to_json(self) -> str: ...
    def column_names(self) -> list[str]: ...
    def fit(self, frame: object, threads: SupportsIndex | None) -> Recipe: ...
    def columns_in(self, names: Sequence[str]) -> list[int]: ...
    def census(self) -> Recipe: ...
    def keeping(self, vocabulary: Sequence[str], columns: Sequence[int]) -> Recipe: ...
    def apply(self, frame: object, threads: SupportsIndex | None) -> _TableResult: ...

@final
class Shard:
    def __new__(cls, recipe: Recipe, frame: object) -> Shard: ...
    def locate(self, row: int) -> str: ...
    def moments(self) -> Array: ...
    def can_join(self) -> bool: ...
    def stretch(self, threads: int) -> tuple[list[int], str]: ...
    def apply(self, stretches: Sequence[str] | None, threads: int) -> _TableResult: ...

def are_plain(paths: object) -> bool: ...
def find_column(names: Sequence[str], name: str) -> int: ...
def has_decimal_comma(frame: object, positions: Sequence[int]) -> bool: ...
def join_levels(columns: Sequence[Sequence[str]]) -> list[str]: ...
def with_subnormals(function: Callable[[], Any]) -> Any: ...
def command(arguments: list[str]) -> int: ...
def reconstruct(
    terms: list[float],
    channels: SupportsIndex,
    depth: SupportsIndex,
    basis: str | None,
    start: list[float] | None,
    seed: SupportsIndex,
) -> tuple[list[float], list[float], list[float], list[bool]]: ...
def curve_points(control_points: list[float], channels: int, n: SupportsIndex) -> Array: ...

@final
class Kernel:
    def __new__(
        cls,
        depth: SupportsIndex | None,
        sigma: float | None,
        tolerance: float,
        normalize: bool,
        threads: SupportsIndex | None,
    ) -> Kernel: ...
    def gram(self, sides: Sequence[tuple[Array, list[int]]], cotangent: Array | None) -> Array: ...
    def mmd_test(
        self,
        sides: Sequence[tuple[Array, list[int]]],
        permutations: SupportsIndex,
        seed: SupportsIndex,
    ) -> tuple[float, float]: ...
    def mmd_gradient(self, sides: Sequence[tuple[Array, list[int]]]) -> Array: ...
