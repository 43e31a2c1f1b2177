"""Tests, lints, benchmarks or documents sigpath, setting up all that it needs."""

import argparse
import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
# What needs no threads, memory probe or server.
PORTABLE = ("cargo", "check", "--locked", "-psigpath", "-psigpath-explore", "--no-default-features")


def run(*command: str | Path, folder: Path = ROOT) -> None:
    """Runs a command in the repository, and exits if it fails."""
    print("+", *command, flush=True)
    if status := subprocess.run(command, cwd=folder).returncode:
        sys.exit(status)


def environment(name: str, group: str, *pins: str, with_sigpath: bool = True) -> Path:
    """The Python of a virtual environment with a dependency group, any pins and a fresh sigpath."""
    home = ROOT / name
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(home, with_pip=True, symlinks=os.name != "nt")
    install = (python, "-m", "pip", "install", "--quiet")
    run(*install, "pip>=25.1")
    run(*install, "--group", "build")
    run(*install, "--no-build-isolation", "--group", group, *pins)
    # Cargo and maturin both look for a Python, and for each other, on the path.
    os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    if with_sigpath:
        run(*install, "--no-build-isolation", "--editable", ".")
    return python


def test(arguments: list[str]) -> None:
    """Runs every test. Further arguments go to pytest."""
    python = environment(".venv", "test")
    run("cargo", "test", "--locked", "--workspace", "--exclude", "sigpath-py")
    run(python, "-m", "pytest", *arguments)


def quick(arguments: list[str]) -> None:
    """Runs the Python tests that need no Spark, browser, framework or long example."""
    run(environment(".venv", "test"), "-m", "pytest", "-m", "not slow", *arguments)


def lowest(arguments: list[str]) -> None:
    """Runs the Python tests on the lowest versions that are allowed. Options go to pytest."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    groups = (project["dependencies"], *project["optional-dependencies"].values())
    pins = [name.replace(">=", "==") for group in groups for name in group if ">=" in name]
    # JAX needs a later NumPy and SciPy than the rest do, so it is installed and tested last.
    (jax,) = (pin for pin in pins if pin.startswith("jax=="))
    pins.remove(jax)
    need_jax = ("tests/test_jax.py", "docs/gradients.md", "python/sigpath/_jax.py")
    python = environment(".venv-lowest", "lowest", *pins)
    run(python, "-m", "pytest", *(f"--ignore={file}" for file in need_jax), *arguments)
    run(python, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", jax)
    run(python, "-m", "pytest", *need_jax, *arguments)


def packages(arguments: list[str]) -> None:
    """Installs the last commit in each way that a user can, and runs it outside the checkout."""
    run(environment(".venv", "build", with_sigpath=False), "tests/packages.py", *arguments)


def docs(_: list[str]) -> None:
    """Builds the API reference in target/doc: python/ from docstrings, and sigpath/ for Rust."""
    python = environment(".venv", "test")
    run("cargo", "doc", "--locked", "--no-deps", "-p", "sigpath", "-p", "sigpath-table")
    modules = (f"sigpath.{name}" for name in ("sklearn", "torch", "plot", "spark"))
    run(python, "-m", "pdoc", "-d", "google", "-o", "target/doc/python", "sigpath", *modules)


def lint(_: list[str]) -> None:
    """Checks formatting, lints, documentation links and types. The page's need Node."""
    python = environment(".venv", "lint", with_sigpath=False)
    run("cargo", "fmt", "--all", "--check")
    run("cargo", "clippy", "--locked", "--workspace", "--all-targets", "--", "--deny", "warnings")
    run(*PORTABLE)
    run("cargo", "rustdoc", "--locked", "--package", "sigpath", "--", "--deny", "warnings")
    run(python, "-m", "ruff", "format", "--check")
    run(python, "-m", "ruff", "check")
    run(python, "-m", "mypy")
    for command in (["ci", "--silent"], ["run", "check"]):
        run(shutil.which("npm") or "npm", *command, folder=ROOT / "crates" / "sigpath-explore")


def targets(_: list[str]) -> None:
    """Checks that the core compiles for other systems, whose libraries `rustup target add` gets."""
    run(*PORTABLE, "--target", "wasm32-unknown-unknown")
    run("cargo", "check", "--locked", "-p", "sigpath", "--target", "aarch64-unknown-linux-gnu")


def bench(arguments: list[str]) -> None:
    """Runs a script of benchmarks/ by name, engine by default, with any further arguments."""
    named = arguments and not arguments[0].startswith("-")
    name, *rest = arguments if named else ["engine", *arguments]
    run(environment(".venv-bench", "bench"), f"benchmarks/{name}.py", *rest)


if __name__ == "__main__":
    functions = (test, quick, lowest, lint, targets, bench, docs, packages)
    tasks = {task.__name__: task for task in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "task",
        choices=tasks,
        help=" ".join(f"{name}: {task.__doc__}" for name, task in tasks.items()),
    )
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    chosen = parser.parse_args()
    tasks[chosen.task](chosen.arguments)
