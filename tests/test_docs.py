"""The manual's commands, links, pictures and API reference. Its Python blocks run as doctests."""

import doctest
import http.client
import importlib
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from sigpath._frames import FIRST_WITH_STREAMS

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# test_examples.py runs this page's commands, which need real data.
EXAMPLES = ROOT / "docs" / "examples.md"
PROGRAMS = {
    "sigpath": str(Path(sys.executable).with_name("sigpath")),
    "python": sys.executable,
    "python3": sys.executable,
}
CARGO_RUN = "cargo run --release -p sigpath-cli --"
# Each pattern must match a whole command.
NOT_RUN = {
    r"python3? -m venv \S+ && (\. \S+/activate|env/bin/pip install .*)": "makes an environment",
    r"pip (install \.|wheel .*)": "builds the package, as dev.py does for these tests",
    r"python3 dev\.py (test|quick|docs)": "builds and installs, and may run these very tests",
    r"env/bin/venv-pack .*": "packs an environment that was not made",
    r"(\w+=\S+ )*spark-submit .*": "needs a cluster, and the reader's own job",
}
MODULES = ["sigpath", "sigpath.plot", "sigpath.sklearn", "sigpath.spark", "sigpath.torch"]
# It only turns a hang into a failure.
TIMEOUT = 300

FENCE = re.compile(r"^( *)```(?P<language>.*)\n(?P<body>(?s:.*?))^\1```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    body: str
    # A text block that comes straight after it.
    output: str | None

    def __str__(self) -> str:
        return f"{self.page.name}:{self.line}"

    def commands(self) -> list[str]:
        """Each command on one line, without its comment."""
        lines = re.sub(r" *\\\n *", " ", self.body).splitlines()
        bare = (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)
        return [command for command in bare if command]


def read(page: Path) -> str:
    return page.read_text(encoding="utf-8")


def blocks(page: Path) -> list[Block]:
    text, found = read(page), []
    fences = list(FENCE.finditer(text))
    for fence, after in zip(fences, [*fences[1:], None], strict=False):
        is_next = after and not text[fence.end() : after.start()].strip()
        output = after["body"] if is_next and after["language"] == "text" else None
        line = text.count("\n", 0, fence.start()) + 1
        found.append(Block(page, line, fence["language"], fence["body"], output))
    return found


def links(page: Path) -> list[str]:
    """The targets of a page's links and images, less those on other sites."""
    prose = re.sub(r"`[^`]*`", "", FENCE.sub("", read(page)))
    targets = re.findall(r"\]\(([^)\s]+)", prose) + re.findall(r"(?m)^\[.+\]: +(\S+)", prose)
    return [target for target in targets if not urlsplit(target).scheme]


def anchors(page: Path) -> set[str]:
    """The headings' anchors, as GitHub spells them."""
    found: set[str] = set()
    for heading in re.findall(r"(?m)^#+ +(.*)", FENCE.sub("", read(page))):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = (f"{name}-{count}" for count in range(1, len(found) + 1))
        found.add(next(anchor for anchor in (name, *repeats) if anchor not in found))
    return found


def is_excused(command: str) -> bool:
    return any(re.fullmatch(pattern, command) for pattern in NOT_RUN)


def run(command: list[str | Path], folder: Path) -> str:
    done = subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", timeout=TIMEOUT
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def explore(command: list[str], folder: Path) -> str:
    """Starts the explorer, fetches its page and stops it."""
    with subprocess.Popen(
        [*command, "--no-browser"], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stdout.readline()
            connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=TIMEOUT)
            connection.request("GET", "/")
            with connection.getresponse() as response:
                assert response.status == 200
            connection.close()
        finally:
            server.terminate()
    return address


BLOCKS = [block for page in PAGES for block in blocks(page)]
SHELL = [block for block in BLOCKS if block.language == "sh" and block.page != EXAMPLES]


@pytest.mark.parametrize(
    "block",
    [
        pytest.param(block, marks=[pytest.mark.slow] if "pictures.py" in block.body else [])
        for block in SHELL
        if not all(map(is_excused, block.commands()))
    ],
    ids=str,
)
def test_shell_blocks_run_and_print_what_follows_them(block: Block, tmp_path: Path) -> None:
    for folder in ("docs", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    printed = ""
    for command in block.commands():
        if is_excused(command):
            continue
        program, *arguments = shlex.split(command.replace(CARGO_RUN, "sigpath"))
        assert program in PROGRAMS, f"nothing runs {command!r}; give the reason in NOT_RUN"
        start = explore if [program, *arguments[:1]] == ["sigpath", "explore"] else run
        printed += start([PROGRAMS[program], *arguments], tmp_path)
    if block.output is not None:
        assert printed == block.output


@pytest.mark.parametrize("pattern", NOT_RUN)
def test_each_excuse_is_still_needed(pattern: str) -> None:
    assert any(re.fullmatch(pattern, command) for block in SHELL for command in block.commands())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_is_of_a_kind_that_some_test_runs(page: Path) -> None:
    assert "```" not in FENCE.sub("", read(page)), "a fence is not closed"
    # Cargo runs the README's Rust, and text is output or a diagram.
    languages = {"python", "sh", "text"} | ({"rust"} if page == ROOT / "README.md" else set())
    for block in blocks(page):
        assert block.language in languages, f"nothing runs {block}"
        if block.language == "python":
            parts = doctest.DocTestParser().parse(block.body)
            assert len(parts) > 1, f"{block} has no >>> prompts"
            assert not any(isinstance(part, str) and part.strip() for part in parts), (
                f"{block} has lines outside its prompts"
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page: Path) -> None:
    for link in links(page):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page() -> None:
    readme, *others = PAGES
    assert {page.relative_to(ROOT).as_posix() for page in others} <= set(links(readme))


def test_the_readme_and_errors_give_the_lowest_versions_that_are_allowed() -> None:
    project = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    allowed = dict(re.findall(r"([\w-]+)(?:\[\w+\])?>=([\d.]+)", str(groups)))
    section = read(ROOT / "README.md").partition("## Python")[2].partition("```")[0]
    assert dict(re.findall(r"([\w-]+) ([\d.]+)\+", section.lower())) == allowed
    assert FIRST_WITH_STREAMS.items() <= allowed.items()


@pytest.mark.slow
def test_the_script_draws_the_pictures_that_pages_use(tmp_path: Path) -> None:
    run([sys.executable, "-W", "error", ROOT / "docs" / "pictures.py", tmp_path], tmp_path)
    targets = {(page.parent / link).resolve() for page in PAGES for link in links(page)}
    used = {target.name for target in targets if target.parent == ROOT / "docs" / "pictures"}
    assert used
    assert {file.name for file in tmp_path.iterdir() if file.stat().st_size} == used


@pytest.mark.slow
def test_the_api_reference_documents_every_public_name(tmp_path: Path) -> None:
    run([sys.executable, "-m", "pdoc", "--docformat", "google", "-o", tmp_path, *MODULES], tmp_path)
    undocumented = []
    # pdoc finds functionals by itself, since sigpath exports it.
    for module in [*MODULES, "sigpath.functionals"]:
        html = read(tmp_path / f"{module.replace('.', '/')}.html")
        for name in importlib.import_module(module).__all__:
            if (tmp_path / module / f"{name}.html").exists():
                continue
            # A name's own entry ends where its first member's starts.
            entry = re.search(rf'(?s)<section id="{name}">.*?(<div id="{name}\.|</section>)', html)
            if not (entry and '<div class="docstring">' in entry[0]):
                undocumented.append(f"{module}.{name}")
    assert undocumented == []
