"""Damaged input to the parsers: a result or a refusal, and what is accepted round-trips."""

import contextlib
import copy
import datetime
import functools
import http.client
import json
import math
import random
from dataclasses import replace
from urllib.parse import urlsplit

import numpy as np
import pyarrow as pa
import pytest

import sigpath as sp
from helpers import running_explorer

REFUSALS = (ValueError, TypeError)
# Sizes between these would be honoured, and take long.
WHOLE = [0, 1, 2, 3, 4, -1, -3, 2**40, 2**53 + 1, 2**62, 2**63 - 1, 2**63, -(2**63), 2**64 - 1]
REAL = [0.0, -0.0, 0.5, -2.5, 5e-324, 1e-300, 1e-30, 1e30, 1e154, 1.7e308, -1.7e308]
ON_CHANNELS = ["invisibility_reset", "cumsum", "lead_lag", "rectilinear", "log"]
STEPS = ["time", "count", "basepoint", *ON_CHANNELS]
NAMES = ["x", "y", "x.lag", "x.lead", "t", "n", "0", "1", "2", "-1", "+1", "X", "", "9" * 30]
NOISE = [*"(),.> %\0\t\N{MICRO SIGN}\N{ARABIC-INDIC DIGIT ONE}\ufeff\ud800", "((", "))", "\\"]
POINTS = np.array([[1, 2], [3, 1.5], [2, 4], [5, 5], [4, 7]])
TABLE = pa.table(
    {
        "id": ["a", "a", "b", "a", "a"],
        "at": np.array([0, 1, 1, 1, 40], "M8[D]"),
        "text": ["2024-01-31", "2024-02-01", "2024-02-01", "2024-03-05", "2025-01-01"],
        "kind": ["a", "NA", "a", "b", "a"],
        "x": POINTS[:, 0],
        "y": POINTS[:, 1],
        "gappy": [None, 1.0, None, None, 2.0],
    }
)


def text_of(rng, parts):
    """Parts joined, now and then with one left out or with noise among them."""
    parts = [part for part in parts if rng.random() > 0.03]
    if rng.random() < 0.15:
        parts.insert(rng.randrange(len(parts) + 1), rng.choice(NOISE))
    return "".join(parts)


def places(value):
    """Each container in a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged(rng, documents):
    """One of the documents as JSON, with extreme numbers, parts of the others or wrong lengths."""
    document = copy.deepcopy(rng.choice(documents))
    for _ in range(rng.choice([1, 1, 2, 3])):
        other = rng.choice(documents)
        if rng.random() < 0.3:
            key = rng.choice(list(other))
            document[key] = copy.deepcopy(other[key])
            continue
        holder, key = rng.choice(list(places(document)))
        old, (donor, at) = holder[key], rng.choice(list(places(other)))
        if rng.random() < 0.1:
            options = [None, [], {}, [old], donor[at], 2**64, 2**128, math.nan]
        elif isinstance(old, bool):
            options = [not old]
        elif isinstance(old, int):
            options = [*WHOLE, old - 1, old + 1]
        elif isinstance(old, float):
            options = REAL
        elif isinstance(old, str):
            options = [*NAMES, *TABLE.column_names, text_of(rng, old)]
        elif isinstance(old, list):
            options = [[], old[1:], old[:-1], old[::-1], old + old[-1:]]
        elif isinstance(old, dict) and len(old) == 1:
            variants = ["f32", "f64", "i64", "u64", "number", "nanoseconds", *ON_CHANNELS]
            options = [{name: next(iter(old.values()))} for name in variants]
        else:
            options = [other.get(key), donor[at]]
        holder[key] = copy.deepcopy(rng.choice(options))
    text = json.dumps(document)
    return text[: rng.randrange(len(text))] if rng.random() < 0.02 else text


def attempt(function, *arguments, **options):
    """The result, or None for a refusal."""
    with contextlib.suppress(*REFUSALS):
        return function(*arguments, **options)


def make_steps(rng):
    def step():
        channels = ",".join(rng.choices(NAMES[: rng.choice([2, 99])], k=rng.choice([0, 0, 1, 2])))
        return text_of(rng, [rng.choice(STEPS), *(["(", channels, ")"] if channels else [])])

    return [step() for _ in range(rng.choice([1, 1, 2, 3, 5]))]


def check_steps(steps):
    attempt(sp.augment, POINTS, steps)
    recipe = attempt(sp.Recipe, 1, channels=["x", "y"], augment=steps)
    if recipe is None:
        return False
    names = sp.feature_names(["x", "y"], 1, augment=steps)
    assert len(set(names)) == len(names)
    loaded = sp.Recipe.from_json(recipe.to_json())
    assert loaded == recipe
    result = attempt(loaded.apply, TABLE)
    assert result is None or result.column_names == names
    return True


def make_duration(rng):
    numbers = ["0", "1", "30", "1.5", "0,25", "1e3", "631107417600", "7304484", str(2**63 - 1)]
    units = ["w", "d", "D", "h", "m", "M", "s", "ms", "us", "ns", "y", " days ", ":00", "W"]
    parts = [rng.choice(["", "", "", "", "-", "+", "P", "PT"])]
    for _ in range(rng.choice([1, 1, 2, 3])):
        parts += [rng.choice(numbers), rng.choice(units)]
    return text_of(rng, [*parts, rng.choice([""] * 9 + [" ago"])])


def check_duration(text):
    window, clock = attempt(sp.Rolling, text), attempt(sp.Time, text)
    if window is None:
        assert clock is None or attempt(sp.augment, POINTS, clock, times=TABLE["at"]) is None
        return False
    assert clock is not None
    recipe = sp.Recipe(1, channels="x", time="at", window=window, augment=clock)
    assert sp.Recipe.from_json(recipe.to_json()) == recipe
    elapsed = recipe.apply(TABLE)["S(t)"].to_numpy()
    assert ((elapsed >= 0) & (elapsed <= 1)).all()
    return True


@functools.cache
def saved_recipes():
    paths = sp.Recipe(2, channels=["x", "y"], by="id", time="at")
    events = sp.EventRecipe(2, event="kind", by="id", time="at")
    windows = [sp.Rolling(2), sp.Rolling("2d", 2), sp.Expanding(), sp.Dyadic(2)]
    recipes = [replace(recipe, window=window) for recipe in (paths, events) for window in windows]
    recipes += [
        replace(paths, augment=[sp.Time("1h"), sp.Basepoint([1.5], channels="x"), "lead_lag(y)"]),
        replace(paths, channels=["gappy"], missing="drop", window=sp.Intervals([(0, 2), (-2, 9)])),
        replace(paths, channels="all", exclude=["text", "kind"], missing="ffill", basis="hall"),
        replace(paths, time="x", augment=sp.Time(0.5), window=sp.Rolling(duration=1.5)),
        replace(paths, time="text", time_format="%Y-%m-%d", augment=["cumsum", "log", "count"]),
        replace(paths, words=[(), (0, 1), (1,)], strict=True),
        replace(events, augment="time", weight="y", long=True, min_count=2),
        replace(events, vocabulary=["a", "NA"], long=True),
        events.fit(TABLE),
    ]
    return [json.loads(recipe.to_json()) for recipe in recipes]


def make_recipe(rng):
    return damaged(rng, saved_recipes())


def check_recipe(text):
    recipe = attempt(sp.Recipe.from_json, text) or attempt(sp.EventRecipe.from_json, text)
    if recipe is None:
        return False
    assert recipe.from_json(recipe.to_json()) == recipe
    result, fitted = attempt(recipe.apply, TABLE), attempt(recipe.fit, TABLE)
    if result is None or fitted is None:
        return False
    assert recipe.from_json(fitted.to_json()).apply(TABLE).equals(result)
    return True


@functools.cache
def saved_streams():
    gappy = np.where([[0, 1], [0, 1], [1, 1], [0, 1], [0, 1]], np.nan, POINTS)
    days, states = TABLE["at"].to_numpy(), []
    for options, points, times in [
        ({}, POINTS, None),
        ({"augment": ["time", "lead_lag"], "constant": True}, POINTS * 2 // 1, POINTS.cumsum()[:5]),
        ({"augment": ["cumsum", "cumsum"], "window": sp.Rolling(4)}, POINTS, None),
        ({"augment": ["log", "basepoint"], "missing": "ffill"}, gappy, None),
        ({"window": sp.Rolling(3), "missing": "drop", "words": [(0, 1)]}, POINTS, None),
        ({"window": sp.Rolling("50d"), "augment": sp.Time("1h"), "strict": True}, POINTS, days),
        ({"window": sp.Rolling(duration=2.5), "missing": "ffill"}, gappy, np.arange(5)),
        ({"window": sp.Fading(2), "missing": "drop", "augment": "time"}, gappy, None),
        ({"window": sp.Chunks(duration=1.5), "augment": "lead_lag"}, POINTS, np.arange(5)),
        ({"window": sp.Chunks(3), "augment": "time", "words": "independent"}, POINTS, None),
        ({"window": [sp.Rolling("50d", full=True), sp.Fading("9d")]}, POINTS, days),
    ]:
        stream = sp.Stream(["x", "y"], 2, **options)
        for part in (slice(0), slice(3), slice(3, 5)):
            stream.signature()
            if len(points[part]):
                stream.push(points[part], None if times is None else times[part])
            states.append(json.loads(stream.to_bytes()))
    return states


def make_stream(rng):
    return damaged(rng, saved_streams()).encode()


def history(stream):
    """What a stream gives as it is read and pushed to in every way."""
    seen = [attempt(stream.signature)]
    for points in ([6, 8], [math.nan, 2.5], np.tile(POINTS, (10, 1))):
        for time in (None, 99, np.datetime64(99, "D")):
            times = time if time is None or len(points) == 2 else np.full(len(points), time)
            attempt(stream.push, points, times)
        seen += [len(stream), attempt(stream.signature), attempt(stream.logsignature)]
    sp.Stream.from_bytes(stream.to_bytes())
    return [np.array(value, float).tobytes() for value in seen]


def check_stream(state):
    stream = attempt(sp.Stream.from_bytes, state)
    if stream is None:
        return False
    twin = sp.Stream.from_bytes(stream.to_bytes())
    assert twin.to_bytes() == stream.to_bytes()
    assert history(twin) == history(stream)
    return True


REQUESTS = [
    {"kind": "signature", "points": POINTS.tolist(), "depth": 3, "log": True},
    {"kind": "signature", "points": [[0.0, 1.0]], "depth": 1, "log": False},
    {"kind": "reconstruct", "points": POINTS[:3].tolist(), "depth": 1},
    {"kind": "series", "values": [1.0, 3.0, 2.0], "augment": ["time", "lead_lag(x)"], "depth": 2},
    {"kind": "series", "values": [1.0, 2.0], "augment": ["log", "cumsum", "basepoint"], "depth": 1},
]


def make_request(rng):
    return damaged(rng, REQUESTS)


def check_request(connection, body):
    connection.request("POST", "/api", body)
    response = connection.getresponse()
    answer = json.loads(response.read())
    assert response.status in (200, 400)
    assert ("error" in answer) == (response.status == 400)
    return response.status == 200


@pytest.fixture(scope="module")
def explorer():
    with running_explorer() as (_, address):
        address = urlsplit(address).netloc
        with contextlib.closing(http.client.HTTPConnection(address, timeout=120)) as connection:
            yield connection


def fuzz(make, check, count):
    """Checks seeded cases, of which some must be accepted and some refused."""
    rng, accepted = random.Random(0), 0
    for _ in range(count):
        case = make(rng)
        try:
            accepted += check(case)
        except BaseException as error:
            error.add_note(f"The case was {case!r}")
            raise
    assert 0.05 * count < accepted < 0.95 * count


def test_augmentations():
    fuzz(make_steps, check_steps, 3000)


def test_durations():
    fuzz(make_duration, check_duration, 3000)


def test_recipes():
    fuzz(make_recipe, check_recipe, 3000)


def test_stream_states():
    fuzz(make_stream, check_stream, 3000)


def test_explorer_requests(explorer):
    fuzz(make_request, functools.partial(check_request, explorer), 1000)


@pytest.mark.parametrize("length", ["213503d", "213504d", "7304484d"])
def test_a_recipe_with_a_length_beyond_64_bits_of_nanoseconds_loads(length):
    recipe = sp.Recipe(1, channels="x", time="at", window=sp.Rolling(length))
    assert sp.Recipe.from_json(recipe.to_json()) == recipe


def test_a_timedelta_beyond_64_bits_of_microseconds_does_not_wrap_around():
    window = attempt(sp.Rolling, datetime.timedelta(days=213_503_983))
    assert window is None or sp.signature(POINTS, 1, times=TABLE["at"], window=window)[-1, 0] == 3


@pytest.mark.parametrize("step", [lambda: sp.Time(math.nan), lambda: sp.Basepoint([math.inf])])
def test_a_recipe_that_could_not_be_loaded_is_not_saved(step):
    with pytest.raises(ValueError, match="finite"):
        sp.Recipe(1, channels="all", augment=step()).to_json()


@pytest.mark.parametrize("damage", [{"forgotten": 2**63}, {"forgotten": 9}, {"pushed": 2**64 - 1}])
def test_a_state_with_impossible_counts_is_refused(damage):
    stream = sp.Stream(2, 2)
    stream.push(POINTS)
    with pytest.raises(ValueError, match="damaged"):
        sp.Stream.from_bytes(json.dumps(json.loads(stream.to_bytes()) | damage).encode())
