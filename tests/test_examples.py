"""Runs each example as a user would, and holds what it prints to the claims in docs/examples.md."""

import re
import runpy
import subprocess
import sys
from itertools import pairwise
from math import hypot
from pathlib import Path
from pydoc_data.topics import topics

import pandas as pd
import pytest

from helpers import walks

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")


def run(script, *arguments):
    """Each printed line's numbers, under the label before its first colon."""
    command = [sys.executable, ROOT / "examples" / script, *arguments]
    output = subprocess.check_output(command, text=True, timeout=300)
    print(output)
    lines = (line.strip().partition(":") for line in output.splitlines())
    return {label: [float(x) for x in NUMBER.findall(rest)] for label, _, rest in lines}


def test_every_example_is_run_here_and_documented():
    tests, page = (file.read_text("utf-8") for file in (Path(__file__), ROOT / "docs/examples.md"))
    scripts = list((ROOT / "examples").glob("*.py"))
    assert scripts
    for script in scripts:
        assert f'run("{script.name}"' in tests
        assert f"`{script.name}" in page


def test_signatures_read_digits_and_area_tells_0_from_8(data):
    found = run("digits.py", data / "pendigits")
    assert found["ten digits from coordinates"] == pytest.approx([91.54], abs=0.1)
    assert found["ten digits from signatures"] == pytest.approx([97.97], abs=0.1)
    assert found["median area of 0"][0] > 0.6
    assert abs(found["median area of 8"][0]) < 0.05
    assert found["0 or 8 from displacement"][0] < 70
    assert found["0 or 8 from area"][0] > 99


def test_a_network_learns_through_the_signature(data):
    assert run("train_digits.py", data / "pendigits")["test accuracy"][0] > 96.5


def test_the_pipeline_of_morrill_et_al_is_within_one_series_of_their_figures(data):
    found = run("uea.py", data / "uea")
    for name, cases, published in [("BasicMotions", 40, 100.0), ("Epilepsy", 138, 95.7)]:
        right, total, _, quoted = found[name]
        assert (total, quoted) == (cases, published)
        assert abs(right - round(published / 100 * cases)) <= 1


def test_statistics_need_their_own_augmentations_and_forecasts_are_as_documented(data):
    found = run("market_features.py", data / "prices/sp500.csv")
    (average, no_variance), (no_average, variance) = found["cumsum"], found["lead_lag"]
    assert max(average, variance) < 1e-9
    assert min(no_average, no_variance, *found["none"], *found["time"]) > 0.5
    assert found["HAR"] == pytest.approx([6.86, 4.67], abs=0.02)
    assert found["HAR with returns"] == pytest.approx([6.68, 4.50, 10, 15], abs=0.02)
    assert found["signatures"] == pytest.approx([6.82, 4.46, 11, 15], abs=0.02)


def test_no_forecast_of_volatility_reads_a_later_price():
    forecasts = runpy.run_path(str(ROOT / "examples/market_features.py"))["forecasts"]
    days = pd.bdate_range("2000-01-01", "2005-06-30")
    prices = pd.Series(walks(len(days), 1)[:, 0], days)
    # The first day that is forecast, where a target that overlaps it would leak.
    today = "2005-01-03"
    (before, _), (after, _) = forecasts(prices), forecasts(prices.where(days <= today, 2 * prices))
    assert str(before.index[0].date()) == today
    assert before.iloc[0].tolist() == after.iloc[0].tolist()
    assert (before.iloc[1] != after.iloc[1]).all()


def test_a_neural_rde_gains_from_the_areas_of_its_chunks():
    found = run("neural_rde.py")
    assert found["depth 2"][0] < 0.8 * found["depth 1"][0] < 0.15


def test_the_kernel_finds_the_autumn_of_2008(data):
    found = run("market_regimes.py", data / "prices/sp500.csv")
    assert [line.split()[0] for line in found][1:3] == ["2008-10", "2008-11"]
    assert found["2008 against 2005"][1] < 0.01


def test_error_falls_with_depth_and_faster_for_a_smooth_function():
    found = run("universality.py")
    _, pendulum, maximum = zip(*(found[f"depth {depth}"] for depth in range(1, 8)), strict=True)
    assert all(deeper < 0.7 * error for error, deeper in pairwise(pendulum))
    assert pendulum[-1] < 0.005
    assert 10 * pendulum[-1] < maximum[-1] < maximum[0] / 3


def test_the_expected_signature_prices_as_monte_carlo_does():
    found = run("pricing.py")
    for volatility in ("15%", "25%", "35%"):
        price, error, reference, reference_error, bias, _ = found[volatility]
        assert max(error, reference_error) < 0.01 * reference
        assert abs(bias) < 0.02 * reference
        assert abs(price - bias - reference) < 3 * hypot(error, reference_error)


def test_the_most_telling_words_of_a_log_hold_on_newer_cases(data):
    found = run("event_log.py", data / "events/receipt.csv")
    assert min(found["changed hands"][1:3]) > 0.85
    assert max(found["came by internet"][1:3] + found["closed late"][1:3]) < 0.6
    best = next(label for label in found if label.startswith("S("))
    assert re.search(r"T05>T10|T10>T05", best)
    assert max(found[best][-2:]) > 3 * min(found[best][-2:])


def test_gaps_are_handled_without_seeing_the_future(data):
    found = run("icu_stays.py", data / "sepsis")
    assert found["stays"] == [13, 667]
    assert "raise" in found
    assert (found["drop"], found["ffill"]) == ([318], [647])
    assert found["lactate tests"] == [45, 45]
    assert found["rows that differ when served live"] == [0]
    assert found["rows that see the future with the recipe"] == [0]
    assert found["rows that see the future with interpolation"][0] > 100


@pytest.fixture(scope="module")
def model_folder():
    from huggingface_hub import hf_hub_download

    model = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        files = [hf_hub_download(model, name) for name in ("tokenizer.json", "model.safetensors")]
    except Exception as error:  # Its type depends on the client's HTTP library.
        pytest.skip(f"{model} cannot be fetched: {error}")
    return Path(files[0]).parent


@pytest.mark.parametrize("source", ["name", "folder"])
def test_signatures_see_word_order_and_mean_vectors_do_not(model_folder, source, tmp_path):
    text = tmp_path / "topics.txt"
    text.write_text(" ".join(topics.values()), "utf-8")
    found = run("word_order.py", text, *(["--model", model_folder] if source == "folder" else []))
    assert found["mean vector"] == pytest.approx([50], abs=0.5)
    # The text differs between versions of Python. Chance has a standard error of about 1.3.
    assert found["signature"][0] > 60
    assert found["mean signature of neighbours"][0] > 80
