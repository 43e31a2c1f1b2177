"""The command on files that only pandas and pyarrow write. Rust tests cover the other kinds."""

import datetime as dt
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

COMMAND = Path(sys.executable).with_name("sigpath")


def features(path, flags):
    command = [COMMAND, "features", path, "--depth", "1", "--output-format", "parquet"]
    done = subprocess.run([*command, *flags.split()], check=True, stdout=subprocess.PIPE)
    return pq.read_table(io.BytesIO(done.stdout))


@pytest.fixture(params=[pq.write_table, pyarrow.feather.write_feather])
def save(request, tmp_path):
    def save(frame):
        request.param(pa.Table.from_pandas(frame), tmp_path / "frame")
        return tmp_path / "frame"

    return save


@pytest.mark.parametrize("writer", [{}, {"org.apache.spark.version": "4.0.0"}])
def test_int96_times_reach_any_year(tmp_path, writer):
    times = [dt.datetime(9999, 12, 31), dt.datetime(2024, 1, 1), dt.datetime(2024, 6, 1)]
    for name, rows in [("a", slice(0, 2)), ("b", slice(2, 3))]:
        table = pa.table({"at": times[rows], "x": [9, 1, 4][rows]})
        options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        with pq.ParquetWriter(tmp_path / f"{name}.parquet", table.schema, **options) as file:
            file.write_table(table)
            if writer and not hasattr(file, "add_key_value_metadata"):
                pytest.skip("this pyarrow cannot write Spark's metadata")
            if writer:
                file.add_key_value_metadata(writer)
    result = features(tmp_path, "--channels x --time at --expanding")
    assert result.to_pydict() == {"at": times, "S(x)": [8, 0, 3]}


def test_int96_times_keep_their_nanoseconds(tmp_path):
    table = pa.table({"at": pa.array([2, -1], pa.timestamp("ns")), "x": [5, 1]})
    pq.write_table(table, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    result = features(tmp_path, "--channels x --time at --expanding")
    assert result["at"].equals(table["at"])
    assert result["S(x)"].to_pylist() == [4, 0]


@pytest.mark.parametrize(
    ("kinds", "common"),
    [
        ([pa.timestamp("ms"), pa.timestamp("ns")], pa.timestamp("ns")),
        ([pa.timestamp("us", "UTC"), pa.timestamp("ms", "Asia/Tokyo")], pa.timestamp("us", "UTC")),
        ([pa.date32(), pa.timestamp("us")], pa.timestamp("us")),
        ([pa.duration("ms"), pa.duration("us")], pa.duration("us")),
    ],
)
def test_times_in_different_units_stay_times(tmp_path, kinds, common):
    for day, kind in enumerate(kinds, 1):
        plain = pa.duration("s") if pa.types.is_duration(kind) else pa.timestamp("s")
        at = pa.array([day * 86_400], plain).cast(kind)
        pq.write_table(pa.table({"at": at, "x": [0]}), tmp_path / f"{day}.parquet")
    result = features(tmp_path, "--channels x --time at --expanding --augment time --time-unit 1h")
    assert result["at"].type == common
    assert result["S(t)"].to_pylist() == [0, 24]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 3, 5], name="step"),
        pd.RangeIndex(7, 1, -2, name="step"),
        pd.MultiIndex.from_arrays([["a"] * 3, [7, 3, 5]], names=["id", "step"]),
    ],
)
def test_an_index_is_a_column_only_by_name(save, index):
    path = save(pd.DataFrame({"x": [1, 2, 4]}, index))
    steps = list(index.get_level_values("step"))
    assert features(path, "--channels all").to_pydict() == {"S(x)": [3]}
    assert features(path, "--channels step").to_pydict() == {"S(step)": [steps[-1] - steps[0]]}
    assert features(path, "--channels all --time step --expanding")["step"].to_pylist() == steps


# Its name as text differs between versions of pandas.
TO_JUNE = pd.offsets.YearEnd(month=6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "frequency",
    ["Y", TO_JUNE, "Q", "Q-FEB", "M", "2M", "W", "W-WED", "B", "D", "h", "min", "s", "ms", "ns"],
    ids=str,
)
def test_a_period_is_its_first_moment(save, frequency):
    early, late = (pd.period_range(day, periods=9, freq=frequency) for day in ("1969", "2024"))
    periods = early.append(late).rename("at")
    path = save(pd.DataFrame({"x": 0}, periods))
    result = features(path, "--channels all --time at --expanding")
    np.testing.assert_array_equal(result["at"].to_numpy(), periods.to_timestamp().to_numpy())


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ([("Close", "ZZZ"), ("Low", "ZZZ")], ["S(Close)", "S(Low)"]),
        ([("Close", "ZZZ"), ("Close", "Moody's")], ["S(Close.ZZZ)", "S(Close.Moody's)"]),
        ([("a", "b\xa0c"), ("a", "d")], ["S(a.b\xa0c)", "S(a.d)"]),
    ],
)
def test_levels_of_columns_are_joined(save, columns, names):
    dates = pd.to_datetime(["2024-01-03", "2024-01-02"]).rename("Date")
    path = save(pd.DataFrame([[13, 7], [10, 5]], dates, pd.MultiIndex.from_tuples(columns)))
    result = features(path, "--channels all --time Date")
    assert result.to_pydict() == dict(zip(names, [[3], [2]], strict=True))


def test_a_partitioned_frame_is_read_whole(tmp_path):
    frame = pd.DataFrame({"g": ["a b", "c/d", "a b", "c/d"], "x": [0, 0, 1, 5]})
    frame.to_parquet(tmp_path, partition_cols=["g"])
    result = features(tmp_path, "--channels all --by g")
    assert result.to_pydict() == {"g": ["a b", "c/d"], "S(x)": [1, 5]}
