"""The command that the wheel installs, against the Python calls. Rust tests cover the dialects."""

import dataclasses
import functools
import io
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sigpath as sp
from helpers import assert_close
from test_tables import ENCODINGS, encoded_table, sample

COMMAND = Path(sys.executable).with_name("sigpath")


def run(arguments, folder, **options):
    command = [COMMAND, *shlex.split(arguments)]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, **options).stdout


def write(table, path):
    # The lowest polars misaligns the metadata of string views, which makes the file invalid.
    level = pl.CompatLevel.oldest() if pl.__version__.startswith("1.3.") else None
    writers = {
        ".csv": table.write_csv,
        ".parquet": table.write_parquet,
        ".arrow": functools.partial(table.write_ipc, compat_level=level),
        ".arrows": functools.partial(table.write_ipc_stream, compat_level=level),
    }
    writers[path.suffix](path)


def read(path):
    readers = {".parquet": pl.read_parquet, ".arrow": pl.read_ipc, ".arrows": pl.read_ipc_stream}
    return readers.get(path.suffix, pl.read_csv)(path)


@pytest.mark.parametrize("order", ["shuffled", "grouped"])
@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("csv", "parquet"),
        ("parquet", "csv"),
        ("arrow", "arrows"),
        ("arrows", "csv.gz"),
        ("csv", "arrow"),
    ],
)
@pytest.mark.parametrize(
    ("flags", "recipe"),
    [
        (
            "features --channels x,y --basis brackets",
            sp.Recipe(3, channels=["x", "y"], by="id", time="at", basis="brackets"),
        ),
        (
            "features --channels x --augment time --rolling 5",
            sp.Recipe(3, channels="x", by="id", time="at", augment="time", window=sp.Rolling(5)),
        ),
        (
            "events --event kind --weight x --dyadic 2",
            sp.EventRecipe(3, event="kind", weight="x", by="id", time="at", window=sp.Dyadic(2)),
        ),
        (
            "events --event kind --long --rolling 2d --step 3",
            sp.EventRecipe(
                3, event="kind", by="id", time="at", long=True, window=sp.Rolling("2d", step=3)
            ),
        ),
    ],
)
def test_flags_recipes_and_python_give_the_same_bits(
    tmp_path, order, source, target, flags, recipe
):
    table = pl.from_pandas(sample(20_000, 300, order))
    write(table, tmp_path / f"in.{source}")
    run(
        f"{flags} in.{source} --depth 3 --by id --time at -o out.{target} --save-recipe r.json",
        tmp_path,
    )
    expected, result = recipe.apply(table), read(tmp_path / f"out.{target}")
    assert result.columns == expected.columns
    assert result.drop("at", strict=False).equals(expected.drop("at", strict=False))
    recipe.fit(table).save(tmp_path / "python.json")
    fitted = json.loads((tmp_path / "python.json").read_text())
    # Numbers that are text show their decimal mark.
    fitted["reading"]["decimal"] = "." if source == "csv" and "--long" not in flags else None
    assert json.loads((tmp_path / "r.json").read_text()) == fitted
    again = run(
        f"{flags.split()[0]} - --recipe r.json --threads 1 --input-format {source.rstrip('s')}",
        tmp_path,
        input=(tmp_path / f"in.{source}").read_bytes(),
    )
    assert pl.read_csv(again).drop("at", strict=False).equals(expected.drop("at", strict=False))


SLICES = sp.Intervals([(-20, None), (0, 10), (5, -1), (None, None)])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("features --constant", {"constant": True}),
        ("features --intervals -20:,0:10 --intervals 5:-1,:", {"window": SLICES}),
        ("events --intervals -20:,0:10,5:-1,:", {"window": SLICES}),
        ("features --fading 5", {"window": sp.Fading(5)}),
        ("events --fading 36h", {"window": sp.Fading("36h")}),
        ("features --chunks 1w", {"window": sp.Chunks("1w")}),
        ("events --chunks 4", {"window": sp.Chunks(4)}),
        ("features --rolling 9d --full", {"window": sp.Rolling("9d", full=True)}),
        (
            "features --fading 3 --rolling 9d --expanding --rolling 4 --fading 2d",
            {
                "window": [
                    sp.Fading(3),
                    sp.Rolling("9d"),
                    sp.Expanding(),
                    sp.Rolling(4),
                    sp.Fading("2d"),
                ]
            },
        ),
        (
            "features --rolling 3 --rolling 5 --step 2",
            {"window": [sp.Rolling(3, step=2), sp.Rolling(5, step=2)]},
        ),
        (
            "features --augment time --augment lead_lag --words independent",
            {"augment": ["time", "lead_lag"], "words": "independent"},
        ),
        (
            "events --augment time --words independent --rolling 9 --rolling 2",
            {"augment": "time", "words": "independent", "window": [sp.Rolling(9), sp.Rolling(2)]},
        ),
        ("features --words 'S(y>x), S(x)'", {"words": [(1, 0), (0,)]}),
        (
            "features --augment time --augment lead_lag --words 'S(x.lag>y.lead)' --constant",
            {"augment": ["time", "lead_lag"], "words": ["S(x.lag>y.lead)"], "constant": True},
        ),
        ("features --basis lyndon --words 'logS(x>y)'", {"basis": "lyndon", "words": [(0, 1)]}),
        (
            "events --augment time --words 'S(b>t)' --words 'S(a)'",
            {"augment": "time", "vocabulary": ["a", "b"], "words": [(2, 0), (1,)]},
        ),
    ],
)
def test_words_windows_and_the_constant_last_in_a_recipe(tmp_path, flags, options):
    table = pl.from_pandas(sample()).with_columns(pl.col("at").dt.date())
    table.write_parquet(tmp_path / "in.parquet")
    if (command := flags.split()[0]) == "features":
        flags, recipe = f"{flags} --channels x,y", sp.Recipe(2, channels=["x", "y"], **options)
    else:
        flags, recipe = f"{flags} --event kind", sp.EventRecipe(2, event="kind", **options)
    expected = dataclasses.replace(recipe, by="id", time="at").apply(table)
    written = run(f"{flags} in.parquet --depth 2 --by id --time at --save-recipe r.json", tmp_path)
    assert pl.read_csv(written, schema=expected.schema).equals(expected)
    assert written.decode().splitlines()[0].split(",") == expected.columns
    assert run(f"{command} in.parquet --recipe r.json", tmp_path) == written
    assert type(recipe).load(tmp_path / "r.json").apply(table).equals(expected)


@pytest.mark.parametrize(
    ("flags", "window"), [("", None), ("--dyadic 3", sp.Dyadic(3)), ("--expanding", sp.Expanding())]
)
def test_a_long_series_streams_to_the_same_numbers(tmp_path, flags, window):
    rng = np.random.default_rng(0)
    values = (
        rng.standard_normal((300_000 if flags == "--expanding" else 1_200_000, 2)).cumsum(axis=0)
        / 1e3
    )
    values[rng.random(values.shape) < 0.5] = np.nan
    pl.DataFrame(values, ["x", "y"]).write_parquet(tmp_path / "in.parquet")
    flags += " --augment time --basis lyndon --missing ffill"
    run(f"features in.parquet --depth 3 --channels all {flags} -o out.arrow", tmp_path)
    expected = sp.logsignature(values, 3, augment="time", missing="ffill", window=window)
    assert_close(read(tmp_path / "out.arrow").to_numpy().ravel(), expected.ravel(), 1e-11)


@pytest.mark.parametrize(
    ("flags", "window"),
    [
        ("--fading-duration 40.5", sp.Fading(duration=40.5)),
        ("--chunks-duration 2.5", sp.Chunks(duration=2.5)),
        (
            "--duration 30 --fading 7 --rolling 50 --full",
            [sp.Rolling(duration=30, full=True), sp.Fading(7), sp.Rolling(50)],
        ),
    ],
)
@pytest.mark.parametrize("missing", ["drop", "ffill"])
def test_a_long_series_in_pieces_equals_python(tmp_path, flags, window, missing):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((90_000, 2))
    values[rng.random(values.shape) < 0.3] = np.nan
    table = pl.DataFrame(values, ["x", "y"]).with_columns(t=rng.random(len(values)).cumsum())
    table.write_parquet(tmp_path / "in.parquet")
    flags += f" --augment time --missing {missing} --words independent"
    run(f"features in.parquet --depth 3 --channels x,y --time t {flags} -o out.arrow", tmp_path)
    options = {"augment": "time", "missing": missing, "words": "independent", "window": window}
    expected = sp.features(table, 3, channels=["x", "y"], time="t", **options)
    result = read(tmp_path / "out.arrow")
    assert result["t"].equals(expected["t"])
    assert result.select(pl.all().is_null()).equals(expected.select(pl.all().is_null()))
    for name in expected.columns:
        assert_close(result[name].fill_null(0).to_numpy(), expected[name].fill_null(0), 1e-11)


def test_files_may_store_an_id_in_different_numbers(tmp_path):
    pl.DataFrame({"id": [1], "x": [1]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"id": [1.0], "x": [3.5]}).write_parquet(tmp_path / "b.parquet")
    assert (
        run("features a.parquet b.parquet --depth 1 --channels x --by id", tmp_path)
        == b"id,S(x)\n1.0,2.5\n"
    )


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_file(tmp_path, stop):
    (tmp_path / "out.csv").write_text("old")
    command = [COMMAND, *shlex.split("features - --depth 2 --channels x -o out.csv")]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, env=environment) as process:
        while len(list(tmp_path.iterdir())) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert process.wait() == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("depth", "entries", "columns", "total"),
    [(2, 39_105, 370, 37_591.5), (3, 128_740, 3_002, 111_954)],
)
def test_the_receipt_log_has_its_known_counts(data, depth, entries, columns, total):
    names = {"event": "concept:name", "by": "case:concept:name", "time": "time:timestamp"}
    flags = " ".join(f"--{flag} {name}" for flag, name in names.items())
    long = pl.read_csv(run(f"events receipt.csv --depth {depth} {flags} --long", data / "events"))
    assert (len(long), long["word"].n_unique()) == (entries, columns)
    assert long["value"].sum() == pytest.approx(total, abs=1e-8)
    wide = sp.event_features(pd.read_csv(data / "events" / "receipt.csv"), depth, **names).iloc[
        :, 1:
    ]
    assert (wide.shape, np.count_nonzero(wide)) == ((1434, columns), entries)


def test_sp500_as_it_stands(data):
    steps = ["log(Close)", "cumsum(Volume)", "time", "lead_lag(Close)"]
    flags = " ".join(f"--augment '{step}'" for step in steps)
    output = run(
        f"features sp500.csv --depth 2 --time Date --channels Close,Volume {flags} --rolling 21",
        data / "prices",
    )
    result = pd.read_csv(io.BytesIO(output), index_col="Date")
    assert (len(result), result.isna().all(axis=1).sum()) == (5031, 20)
    variance = result["S(Close.lead>Close.lag)"] - result["S(Close.lag>Close.lead)"]
    assert variance["10/10/2008"] == pytest.approx(0.035247231690035, abs=1e-14)


def test_each_sepsis_file_is_a_series(data):
    files, vitals = (
        sorted((data / "sepsis").glob("*.psv")),
        ["HR", "O2Sat", "Temp", "SBP", "MAP", "DBP", "Resp", "EtCO2"],
    )
    flags = f"--per-file --depth 2 --channels {','.join(vitals)} --missing ffill --expanding"
    result = pl.read_csv(
        run(f"features {' '.join(file.name for file in files)} {flags}", data / "sepsis")
    )
    assert result["file"].n_unique() == 13
    for file in files:
        expected = sp.signature(
            pd.read_csv(file, sep="|")[vitals], 2, missing="ffill", window=sp.Expanding()
        )
        assert_close(result.filter(file=file.name).drop("file").to_numpy(), expected)


def test_lines_of_a_null_byte_end_no_file(tmp_path):
    (tmp_path / "in.csv").write_text("x\n1\n" + "2\n" * 20_000 + "\0\n\0\n7\n")
    assert run("features in.csv --depth 1 --channels x", tmp_path).split() == [b"S(x)", b"6.0"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("whole.parquet real.parquet", 'column "id": another file has floats'),
        ("whole.parquet ./whole.parquet", "given twice"),
        ("whole.parquet -o here/out.csv --save-recipe out.csv", "a file each"),
    ],
)
def test_files_that_would_be_confused_are_refused(tmp_path, capfd, arguments, message):
    pl.DataFrame({"id": [2**60 + 1, 2**60 + 2], "x": 1}).write_parquet(tmp_path / "whole.parquet")
    pl.DataFrame({"id": [0.5], "x": 1}).write_parquet(tmp_path / "real.parquet")
    (tmp_path / "here").symlink_to(tmp_path)
    with pytest.raises(subprocess.CalledProcessError):
        run(f"features {arguments} --depth 1 --channels x --by id", tmp_path)
    assert message in capfd.readouterr().err


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encoded_columns_are_read_as_their_values(encoding, tmp_path):
    table = encoded_table(ENCODINGS[encoding], ("b", "a"))
    with pa.ipc.new_file(tmp_path / "in.arrow", table.schema) as file:
        file.write(table)
    printed = run("features in.arrow --depth 1 --channels x --by id --time at", tmp_path, text=True)
    assert printed.split() == ["id,S(x)", "b,8.0", "a,7.0"]


def test_parquet_names_only_the_column_order_that_every_reader_knows(tmp_path):
    (tmp_path / "in.csv").write_text("id,x\na,1\na,4\n")
    run("features in.csv --depth 2 --channels x --by id -o out.parquet", tmp_path)
    assert read(tmp_path / "out.parquet").rows() == [("a", 3, 4.5)]
    # In Thrift, before the footer's length and the mark of the format: the order, for 3 columns.
    assert (tmp_path / "out.parquet").read_bytes()[:-8].endswith(b"\x3c" + b"\x1c\0\0" * 3 + b"\0")


@pytest.mark.parametrize(
    ("flags", "recipe"),
    [
        (
            "features --channels x,y --scale zscore --missing x=zero,ffill --augment observed(x)",
            sp.Recipe(
                2,
                channels=["x", "y"],
                scale="zscore",
                missing={"x": "zero", "y": "ffill"},
                augment="observed(x)",
            ),
        ),
        ("events --event kind,y --strict", sp.EventRecipe(2, event=["kind", "y"], strict=True)),
    ],
)
def test_nightly_runs_and_cutoffs_equal_the_batch(tmp_path, flags, recipe):
    recipe = dataclasses.replace(recipe, by="id", time="at", window=sp.Fading("9d"))
    flags += " --depth 2 --by id --time at --fading 9d"
    table = pl.from_pandas(sample(order="timely")).with_columns(pl.col("y") % 2)
    cutoffs = pl.DataFrame({"id": ["g3", "new", "g1"], "at": ["2024-04-01"] * 3})
    for name, rows in {"all": table, "1": table[:200], "2": table[200:], "labels": cutoffs}.items():
        write(rows, tmp_path / f"{name}.csv")

    def assert_run(arguments, expected):
        result = pl.read_csv(run(f"{flags} {arguments}", tmp_path))
        assert (result.columns, result["id"].to_list()) == (
            expected.columns,
            expected["id"].to_list(),
        )
        np.testing.assert_allclose(result[:, 2:].to_numpy(), expected[:, 2:].to_numpy(), atol=1e-12)

    assert_run(
        "all.csv --asof labels.csv", recipe.fit(table, asof=cutoffs).apply(table, asof=cutoffs)
    )
    fitted = recipe.fit(table[:200])
    assert_run("1.csv --state state", fitted.apply(table[:200]))
    before = (tmp_path / "state").read_bytes()
    for arguments, cause in [
        ("1.csv", b"earlier than"),
        ("2.csv --augment time", b"another recipe"),
    ]:
        with pytest.raises(subprocess.CalledProcessError) as failure:
            run(f"{flags} {arguments} --state state", tmp_path, stderr=subprocess.PIPE)
        assert cause in failure.value.stderr
        assert (tmp_path / "state").read_bytes() == before
    sp.Live.load(tmp_path / "state").save(tmp_path / "copy")
    assert_run("2.csv --state state", fitted.apply(table)[200:])
    assert_run("2.csv --state copy --asof labels.csv", fitted.apply(table, asof=cutoffs))
