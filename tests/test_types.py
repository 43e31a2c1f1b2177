"""What a type checker makes of the package."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import sigpath as sp
from sigpath import _options

ROOT = Path(__file__).resolve().parents[1]
IMPORTS = """
from typing import Any, assert_type
import numpy as np
from numpy.typing import ArrayLike, NDArray
import sigpath as sp
"""
# `x` is of the kind `Given`, and results must be of the kind `Result`. Under --strict, a line with
# an "ignore" fails unless it is an error.
ANY_KIND = """
def program(x: Given, many: list[Given], other: NDArray[np.float64]) -> None:
    assert_type(sp.signature(x, 2, augment="time", words=["S(t)"], threads=1), Result)
    assert_type(sp.signature(x, 2, window=sp.Rolling(3), times=other), Result)
    assert_type(sp.signature(many, 2), Result)
    assert_type(sp.signature(many, 2, window=sp.Dyadic(2)), Result)
    assert_type(sp.signature(many, 2, window=sp.Rolling(3)), list[Result])
    assert_type(sp.signature(x, 2, window=sp.Fading("21d"), words="independent"), Result)
    assert_type(sp.signature(x, 2, window=[sp.Rolling(3, full=True), sp.Fading(5)]), Result)
    assert_type(sp.signature(many, 2, window=(sp.Expanding(), sp.Fading(5))), list[Result])
    assert_type(sp.signature(many, 2, window=sp.Fading(duration=2.5)), list[Result])
    assert_type(sp.signature(x, 3, words=sp.weighted_words([1, 2], 3)), Result)
    assert_type(sp.logsignature(x, 2, window=sp.Chunks(8)), Result)
    assert_type(sp.logsignature(many, 2, window=sp.Chunks("1d")), list[Result])
    assert_type(sp.logsignature(x, 2, basis="hall"), Result)
    assert_type(sp.logsignature(many, 2, window=sp.Expanding()), list[Result])
    assert_type(sp.levy_area(x), Result)
    assert_type(sp.levy_area(many, window=sp.Expanding()), list[Result])
    assert_type(sp.augment(x, "time"), Result)
    assert_type(sp.augment(many, "time"), list[Result])
    assert_type(sp.combine(x, other, 2, 2), Result)
    assert_type(sp.combine(other, x, channels=2, depth=2), Result)
    assert_type(sp.inverse(x, 2, 2, constant=True), Result)
    assert_type(sp.signature_to_log(x, 2, 2, basis="hall"), Result)
    assert_type(sp.log_to_signature(x, 2, 2), Result)
    assert_type(sp.signature_kernel(many, depth=2), Result)
    assert_type(sp.signature_kernel(other, x), Result)
    assert_type(sp.event_signature(x, 2, n_types=3), Result)
    assert_type(sp.event_signature(other, 2, n_types=3, weights=many), Result)
    assert_type(sp.event_signature([0, 1], 2, embedding=x, window=sp.Dyadic(2)), Result)
    sp.signature(x, 2, basis="hall")  # type: ignore[call-overload]
    sp.signature(x, 2, window=[sp.Dyadic(2)])  # type: ignore[list-item]
    sp.levy_area(x, words=[(0,)])  # type: ignore[call-overload]
"""
KINDS = {
    "numpy": """
Given = NDArray[np.int64]
Result = NDArray[Any]
def more(x: Given, unknown: ArrayLike, window: sp.Rolling | None) -> None:
    assert_type(sp.signature([[0, 0], [1, 2]], 2, window=sp.Rolling(2)), Result)
    assert_type(sp.signature([[[0.5], [1]]], 2, window=sp.Rolling(2)), list[Result])
    assert_type(sp.signature(x, 2, window=window), Result)
    assert_type(sp.signature(unknown, 2), Result)
    sp.signature(unknown, 2, window=sp.Rolling(2))
    assert_type(sp.signature_vjp(x, 2, x, window=window), Result)
    assert_type(sp.logsignature_vjp([x], 2, x, basis="hall"), list[Result])
    several = [sp.Rolling(5), sp.Fading(21)]
    assert_type(sp.signature(x, 2, window=several), Result)
    sp.Stream(2, 2, window=several, words="independent")
    assert_type(sp.mmd(x, x), np.floating[Any])
    assert_type(sp.event_signature(x, 2, n_types=3, sparse=True), Any)
""",
    "torch": """
from torch import Tensor as Result
from torch.nn import Parameter as Given
def more(x: Given) -> None:
    assert_type(sp.mmd(x, x), Result)
""",
    "jax": "from jax import Array as Given, Array as Result",
}


def run(*arguments: str | Path, folder: Path) -> None:
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_results_have_the_type_of_the_input(kind, tmp_path):
    (tmp_path / "program.py").write_text(IMPORTS + KINDS[kind] + ANY_KIND)
    # Those that the program does not import are as if not installed.
    skipped = ",".join(f"{name}.*" for name in {"torch", "jax"} - {kind})
    (tmp_path / "mypy.ini").write_text(f"[mypy]\n[mypy-{skipped}]\nfollow_imports = skip\n")
    run("mypy", "--strict", "--no-warn-unused-configs", "program.py", folder=tmp_path)


@pytest.mark.slow
def test_the_stubs_match_the_compiled_module(tmp_path):
    # PyO3 adds this to every module.
    (tmp_path / "allowed").write_text("sigpath._core.__all__")
    options = ("--mypy-config-file", ROOT / "pyproject.toml", "--allowlist", "allowed")
    run("mypy.stubtest", *options, "sigpath._core", folder=tmp_path)


PATH = np.array([[0.0, 0.0], [3.0, 1.0], [1.0, 4.0]])
VALUES = {"basis": "expanded", "words": [(0,), (1,)], "augment": (), "missing": "drop"}
VALUES |= {"constant": False, "strict": False, "window": None, "times": None, "threads": 1}


@pytest.mark.parametrize(
    ("function", "arguments", "typed"),
    [
        (sp.signature, (PATH, 1), _options.SignatureOptions),
        (sp.logsignature, (PATH, 1), _options.LogOptions),
        (sp.levy_area, (PATH,), _options.AreaOptions),
        (sp.signature_vjp, (PATH, 1, [1, 1]), _options.SignatureOptions),
        (sp.logsignature_vjp, (PATH, 1, [1, 1]), _options.LogOptions),
        (sp.feature_names, (2, 1), _options.LogOptions),
        (sp.Stream, (2, 1), _options.Options),
        (partial(sp.event_signature, n_types=2), ([0, 1], 1), _options.EventOptions),
    ],
)
def test_a_function_takes_the_options_of_its_type_and_no_others(function, arguments, typed):
    assert VALUES.keys() >= _options.TransformOptions.__annotations__.keys()
    for name, value in (VALUES | {"misspelt": 1}).items():
        if name in {"window", *typed.__annotations__}:
            function(*arguments, **{name: value})
        else:
            with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
                function(*arguments, **{name: value})


@pytest.mark.parametrize("function", [sp.signature_kernel, sp.mmd, sp.mmd_test])
def test_kernels_refuse_other_options(function):
    with pytest.raises(TypeError, match=rf"{function.__name__}\(\) got an unexpected .* 'window'"):
        function(PATH, PATH, window=None)
