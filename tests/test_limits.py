"""Each stated limit, at it and just past it, in a process whose memory is capped."""

import contextlib
import http.client
import json
import re
import sys
from urllib.parse import urlsplit

import pytest

from helpers import run_script, running_explorer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS to be enforced")

CAP = 2 << 30


@pytest.fixture(autouse=True)
def _address_space_that_ignores_the_cores(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")


def capped(*calls):
    """Each expression's value or refusal, as text. An abort fails the test."""
    script = f"""
        import math, resource, numpy as np, sigpath as sp
        resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        path = np.array([[0, 0], [1, 0.5], [0.5, 1]])

        def table():
            import pandas
            return pandas.DataFrame({{"kind": [0, 1, 0], "x": [1.0, 3.0, 2.0]}})

        def long_events(depth, types):
            recipe = sp.EventRecipe(depth, event="kind", long=True, vocabulary=range(types))
            return recipe.apply(table())

        for call in {calls!r}:
            try:
                print(eval(call))
            except (ValueError, MemoryError) as error:
                print("ValueError:" if isinstance(error, ValueError) else "MemoryError:", error)
    """
    return run_script(script).splitlines()


# A call with a place for a number, the limit, the value at it, and the refusal of one more.
LIMITS = {
    "depth": (
        "math.isclose(sp.signature([0, 30], {})[-1], 30**128 / math.factorial(128))",
        (128, True, "between 1 and 128"),
    ),
    "depth of words": (
        "sp.logsignature(path, {}, words=[(0,) * 127 + (1,)]).shape",
        (128, (1,), "between 1 and 128"),
    ),
    "depth of a stream": ("sp.Stream(1, {}).signature().size", (128, 128, "between 1 and 128")),
    "depth of events": (
        "sp.event_signature([0, 0], {}, n_types=1, sparse=True).nnz",
        (128, 128, "between 1 and 128"),
    ),
    "letters of a shuffle": (
        "list(sp.shuffle([0] * 64, [0] * ({} - 64)).values()) == [math.comb(128, 64)]",
        (128, True, "limit of 128"),
    ),
    "words of a shuffle": (
        "len(sp.shuffle(range({0}), range({0}, 2 * {0})))",
        (10, 184_756, "more than 1000000 words"),
    ),
    "dyadic levels": (
        "sp.signature([0, 1, 3], 1, window=sp.Dyadic({}), threads=1).shape",
        (24, (2**24 - 1, 1), "1 to 24 levels"),
    ),
    "sparse words, by depth": (
        "sp.event_signature([9999, 0], {}, n_types=10_000, sparse=True).nnz",
        (4, 14, "64 bits"),
    ),
    "sparse words, by types": (
        "sp.event_signature([55_107], 4, n_types={}, sparse=True).indices[-1] + 1",
        (55_108, sum(55_108**level for level in range(1, 5)), "64 bits"),
    ),
    "words in a table": ("len(long_events({}, 10_000))", (4, 24, "64 bits")),
    "terms to reconstruct from": (
        "sp.reconstruct(np.ones({0}), {0}, 1).matched.all()",
        (2000, True, "at most 2000 terms"),
    ),
    "depth of a lifted kernel": (
        "sp.signature_kernel([path], depth={}, static=sp.RBF(1)).shape",
        (20, (1, 1), "at most 20"),
    ),
    "depth of a wide kernel": (
        "sp.signature_kernel(np.ones((1, 3, 9)), depth={}).item()",
        (20, 1.0, "at most 20"),
    ),
    "steps": ("len(sp.augment(path, ['basepoint'] * {}))", (32, 35, "at most 32")),
    "doublings": ("sp.augment(path, ['lead_lag'] * {}).shape", (6, (129, 128), "6 of lead_lag")),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_call_works_at_a_limit_and_is_refused_just_past_it(name):
    call, (limit, value, message) = LIMITS[name]
    at, past = capped(call.format(limit), call.format(limit + 1))
    assert at == str(value)
    assert re.match(f"ValueError: .*{message}", past)


def test_too_many_terms_are_not_blamed_on_a_limit_of_memory_that_is_not_there():
    [past] = capped("sp.signature(np.zeros((0, 1, 65_536), 'f4'), 2)")
    assert re.match(r"ValueError: .*4295032832 terms", past)
    assert not re.search(r"need (\S+ GB), over the limit of \1", past)


def test_a_kernel_near_overflow_is_right_and_one_beyond_asks_for_scaling():
    # A line of length s has I₀(2s), whose logarithm is about 2s - log(4πs) / 2.
    at, past = capped(*(f"np.log(sp.signature_kernel([[[0], [{s}]]]).item())" for s in (300, 400)))
    assert float(at) == pytest.approx(595.8828, abs=1e-3)
    assert re.match("ValueError: .*overflows.*scale", past)


@pytest.mark.parametrize(
    "call",
    [
        "sp.signature(np.zeros((300, 1, 10)), 6)",
        "sp.signature(np.zeros((3000, 10)), 5, window=sp.Rolling(2))",
        "sp.event_signature([[0]] * 300, 3, n_types=100)",
        "sp.logsignature(path, 26)",
        "sp.augment(np.zeros(100_000), ['lead_lag'] * 6)",
        "sp.Stream(2, 27).signature()",
        "sp.Stream(700_000, 1, augment='count')",
        "sp.Stream.from_bytes(sp.Stream(2, 2).to_bytes().replace(b'ls\":2', b'ls\":1000000'))",
        "sp.signature_kernel(np.zeros((17_000, 2, 1)))",
        "sp.EventRecipe(1, event='kind', window=sp.Dyadic(24)).apply(table())",
    ],
)
def test_what_fits_a_machine_but_not_the_cap_is_an_error_and_not_an_abort(call):
    refusal, afterwards = capped(call, "sp.signature([1, 3], 2).tolist()")
    assert re.match("MemoryError: |ValueError: .*would need", refusal)
    assert afterwards == "[2.0, 2.0]"


def test_a_result_may_take_most_of_what_the_cap_leaves():
    assert capped("sp.signature(np.zeros((1400, 2, 10)), 5, threads=1).nbytes") == ["1244432000"]


@pytest.mark.parametrize("steps", ["'time'", "['time', 'basepoint', 'invisibility_reset']"])
def test_augmenting_takes_no_multiple_of_the_results_memory(steps):
    [size] = capped(f"sp.signature(np.ones((3, 100)), 4, augment={steps}, threads=1).nbytes")
    assert 8e8 < int(size) < CAP / 2


@pytest.fixture(scope="module")
def ask():
    with running_explorer() as (server, url):
        import resource

        address = urlsplit(url).netloc
        resource.prlimit(server.pid, resource.RLIMIT_AS, (2 * CAP, 2 * CAP))

        def ask(body):
            with contextlib.closing(http.client.HTTPConnection(address, timeout=120)) as connection:
                connection.request("POST", "/api", body)
                response = connection.getresponse()
                return response.status, response.read().decode()

        yield ask


def drawing(kind, points, depth, **more):
    points = [[at % 7, at % 11] for at in range(points)]
    return json.dumps({"kind": kind, "points": points, "depth": depth, **more})


def series(points, augment):
    return json.dumps({"kind": "series", "values": [1] * points, "augment": augment, "depth": 1})


@pytest.mark.parametrize(
    ("body", "limit", "message"),
    [
        (lambda points: drawing("signature", points, 6, log=True), 2000, "2000 points"),
        (lambda depth: drawing("reconstruct", 2000, depth), 6, "6 levels"),
        (lambda points: series(points, ["lead_lag"] * 3), 2000, "2000 points"),
        (lambda points: series(points, ["lead_lag"] * 4), 1000, "16000 augmented points"),
        (lambda steps: series(2, ["basepoint"] * steps), 8, "8 augmentations"),
        (lambda size: series(2, []).ljust(size), 128 * 1024, "131072 bytes"),
    ],
)
def test_the_explorer_answers_at_a_limit_and_refuses_just_past_it(ask, body, limit, message):
    assert ask(body(limit))[0] == 200
    status, text = ask(body(limit + 1))
    assert status in (400, 413)
    assert f"at most {message}" in text
