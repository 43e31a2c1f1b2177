"""Spark's results against the local call's."""

import os
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import PythonException
from pyspark.sql import functions as sql

import sigpath as sp
import sigpath.spark
from sigpath.spark._batches import whole_groups
from sigpath.spark._tasks import aliases
from test_patterns import RARE, planted, search, top

PATHS = sp.Recipe(3, channels=["x", "y"], by="id", time="at")
EVENTS = sp.EventRecipe(3, event="kind", by="id", time="at")


@pytest.fixture
def load(spark, tmp_path):
    """Puts a table's rows into several files, shuffled."""

    def load(table):
        order = np.random.default_rng(1).permutation(len(table))
        for name, rows in enumerate(np.array_split(order, 4)):
            pq.write_table(table.take(rows), tmp_path / f"{name}.parquet")
        return spark.read.parquet(str(tmp_path))

    return load


@pytest.fixture(scope="module")
def log():
    """Two long groups among short ones, with tied times, and gaps that fill whole pieces."""
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(42), [3000, 900, *rng.integers(1, 30, 40)])
    seconds = rng.choice([0, 1, 7, 300], len(ids), p=[0.2, 0.5, 0.29, 0.01]).cumsum()
    x, y = 50 + rng.normal(size=(2, len(ids))).cumsum(axis=1) / 10
    is_gap = rng.random(len(ids)) < 0.3
    is_gap[:5] = is_gap[1000:1600] = True
    return pa.table(
        {
            "id": ids.astype(str),
            "at": pa.array((1_700_000_000 + seconds) * 10**6, pa.timestamp("us", "UTC")),
            "seconds": seconds,
            "serial": np.arange(len(ids)),
            "is_even": np.arange(len(ids)) % 2 == 0,
            "x": x,
            "y": y,
            "gappy": pa.array(y, mask=is_gap),
            "single": x.astype(np.float32),
            "huge": 1_700_000_000_000_000_000 + rng.integers(-99, 99, len(ids)).cumsum(),
            "kind": rng.choice(["a", "b", "c", "rare"], len(ids), p=[0.5, 0.3, 0.198, 0.002]),
        }
    )


@pytest.fixture(scope="module")
def labels(log):
    """Cut-offs at, between and before rows, some twice, with ids of another type and strangers."""
    rng = np.random.default_rng(2)
    rows = log.take([0, 0, *rng.integers(0, 3900, 20), *rng.integers(3900, 4200, 40)])
    ids = rows["id"].cast(pa.int32()).to_numpy()
    at = rows["at"].cast(pa.int64()).to_numpy() + rng.choice([0, 500_000, -(10**8)], len(rows))
    return pa.table(
        {
            "churned": rng.random(len(rows) + 9) < 0.5,
            "at": pa.array(np.append(at, at[:9]), pa.timestamp("us", "UTC")),
            "id": pa.array([*ids, *range(100, 109)], pa.int32()),
        }
    )


def distributed(df, recipe, **options):
    is_events = isinstance(recipe, sp.EventRecipe)
    return (sp.spark.event_features if is_events else sp.spark.features)(df, recipe, **options)


def assert_same(actual, expected):
    """The same columns, and the same rows in any order."""
    assert actual.column_names == expected.column_names
    assert len(actual) == len(expected)
    numbers = [name for name in expected.column_names if "S(" in name or name == "value"]
    keys = [name for name in expected.column_names if name not in numbers]
    assert all(actual[name].type == expected[name].type for name in numbers)

    def ordered(table):
        cells = [[str(cell) for cell in table[name].to_pylist()] for name in keys]
        values = np.array([table[name].to_numpy() for name in numbers], float).T
        values = values.reshape(len(table), len(numbers))
        # Rows with the same keys are told apart by a sum that rounding hardly moves.
        order = np.lexsort([np.nansum(np.log1p(np.abs(values)), axis=1), *cells])
        return [[column[row] for row in order] for column in cells], values[order]

    (actual_keys, actual_values), (expected_keys, values) = ordered(actual), ordered(expected)
    assert actual_keys == expected_keys
    bound = 2e-5 if numbers and expected[numbers[0]].type == pa.float32() else 1e-11
    scale = np.abs(np.nan_to_num(values)).max(axis=0, initial=0) + 1e-300
    np.testing.assert_allclose(actual_values / scale, values / scale, rtol=0, atol=bound)


CASES = {
    "whole": PATHS,
    "augmented": replace(PATHS, augment=["log(x)", "time", "lead_lag(y)", "basepoint"]),
    "logarithm": replace(PATHS, augment=[sp.Time("1h"), "invisibility_reset"], basis="lyndon"),
    "words": replace(PATHS, augment=["cumsum", "count"], strict=True, words=[(), (1, 0, 2), (2,)]),
    "dropped": replace(PATHS, channels=["x", "gappy"], augment=["time"], missing="drop"),
    "huge integers": replace(PATHS, channels=["huge", "x"]),
    "one series": replace(PATHS, by=None, channels=["single"], augment=["time"]),
    "rolling": replace(PATHS, window=sp.Rolling(21), augment=["time"]),
    "window over pieces": replace(PATHS, window=sp.Rolling(450, step=7)),
    "duration": replace(PATHS, window=sp.Rolling("10m", step=3), augment=["count"]),
    "duration of numbers": replace(
        PATHS,
        by=None,
        time="seconds",
        window=sp.Rolling(duration=7.5),
        channels=["x", "gappy"],
        missing="drop",
    ),
    "fading": replace(PATHS, window=sp.Fading(1), augment=["time", "invisibility_reset"]),
    "fading in time": replace(PATHS, window=sp.Fading("2s"), augment=["cumsum", "time"]),
    "fading over gaps": replace(
        PATHS, channels=["x", "gappy"], missing="drop", window=sp.Fading("500ms")
    ),
    "fading from the start": replace(PATHS, time="seconds", window=sp.Fading(duration=1e3)),
    "full": replace(PATHS, window=sp.Rolling("10m", full=True)),
    "list": replace(
        PATHS,
        window=[sp.Rolling(30), sp.Fading("1s"), sp.Rolling("5m", full=True)],
        augment=["time"],
        words="independent",
    ),
    "list with steps": replace(
        PATHS, depth=2, window=[sp.Rolling(8, step=3), sp.Rolling("1m", step=2), sp.Fading(1)]
    ),
    "policies by column": replace(
        PATHS, channels=["x", "gappy"], missing={"gappy": "drop"}, window=sp.Fading("500ms")
    ),
    "observed zeros": replace(
        PATHS, channels=["x", "gappy"], missing="zero", augment=["observed(gappy)", "time"]
    ),
    "observed and scaled in windows": replace(
        PATHS,
        depth=2,
        channels=["x", "gappy"],
        missing={"gappy": "zero"},
        augment=["log(x)", "observed(gappy)"],
        scale="zscore",
        scales=[(4.0, 0.1), (30.0, 20.0)],
        window=[sp.Rolling(9), sp.Fading("500ms")],
    ),
    "unsplit: filled and dropped": replace(
        PATHS, channels=["x", "gappy"], missing={"x": "drop", "gappy": "ffill"}, augment="observed"
    ),
    "unsplit: chunks": replace(PATHS, window=sp.Chunks("1m")),
    "unsplit: fading totals": replace(
        PATHS, window=sp.Fading("1s"), augment=["cumsum", "invisibility_reset"]
    ),
    "unsplit: filled": replace(PATHS, channels=["gappy"], missing="ffill", window=sp.Rolling(5)),
    "unsplit: dyadic": replace(PATHS, window=sp.Dyadic(3)),
    "unsplit: expanding": replace(PATHS, window=sp.Expanding()),
    "unsplit: sums of sums": replace(PATHS, augment=["cumsum", "cumsum"]),
    "events": replace(EVENTS, min_count=3, strict=True),
    "events in time": replace(EVENTS, augment=["time"], weight="x", long=True),
    "chosen events": replace(
        EVENTS, vocabulary=["b", "a"], words=[(1, 0, 2)], augment=[sp.Time("1m")]
    ),
    "events of two columns": replace(EVENTS, depth=2, event=["kind", "is_even"], min_count=2),
    "named words": replace(PATHS, augment=["time"], words=["S(t>x)", "S(x>t>x)"]),
    "named events": replace(EVENTS, augment=["time"], words=["S(b>t>a)", "S(rare)"]),
    "rolling events": replace(EVENTS, depth=2, vocabulary=["rare", "a"], window=sp.Rolling(40)),
    "a list of events": replace(
        EVENTS,
        depth=2,
        min_count=3,
        augment=["time"],
        words="independent",
        window=[sp.Rolling(40), sp.Fading("1s")],
    ),
    "full events": replace(
        EVENTS, depth=1, time="serial", long=True, window=sp.Rolling(duration=50, full=True)
    ),
    "unsplit: chunks of events": replace(EVENTS, depth=2, window=sp.Chunks(7)),
    "recent events": replace(
        EVENTS, depth=1, time="serial", long=True, window=sp.Rolling(duration=9, step=2)
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_long_groups_in_pieces_equal_the_local_result(load, log, case):
    result = distributed(load(log), CASES[case], tiebreak="serial", piece_rows=160)
    assert_same(result.toArrow(), CASES[case].apply(log))


@pytest.mark.parametrize(
    "recipe",
    [
        replace(PATHS, augment=["time"], window=[sp.Rolling("10m"), sp.Fading("1m")]),
        replace(PATHS, by=None),
        replace(EVENTS, min_count=3),
        replace(EVENTS, depth=2, long=True, window=sp.Rolling(5)),
    ],
    ids=["windows", "one series", "common words", "long"],
)
def test_rows_as_of_cut_offs_equal_the_local_result(spark, load, log, labels, recipe):
    result = distributed(load(log), recipe, asof=spark.createDataFrame(labels), tiebreak="serial")
    assert_same(result.toArrow(), recipe.apply(log, asof=labels))


def test_cut_offs_may_have_times_of_another_type_and_no_history(spark):
    table = pa.table(
        {"id": [1, 1, 1], "at": ["2024-01-01 09:00", "2024-01-02 09:00", "2024-01-03 09:00"]}
    )
    table = table.append_column("x", pa.array([1.0, 4.0, 9.0]))
    days = pa.array(np.array(["2024-01-03"] * 6, "datetime64[D]"))
    labels = pa.table({"ID": ["1", "01", "2", "3", "4", "x"], "at": days})
    recipe = replace(PATHS, channels="x", window=sp.Rolling("2d"))
    df, asof = map(spark.createDataFrame, (table, labels))
    result = sp.spark.features(df, recipe, asof=asof)
    assert_same(result.toArrow(), recipe.apply(table, asof=labels))
    with pytest.raises(PythonException, match="the same time as another row"):
        sp.spark.features(df.union(df), recipe, asof=asof).toArrow()


@pytest.mark.parametrize("has_cutoffs", [False, True])
def test_fitted_scales_equal_the_local_ones(spark, load, log, labels, has_cutoffs):
    log = log.append_column("flat", pa.array(np.full(len(log), 0.1)))
    options = {"missing": {"gappy": "ffill"}, "augment": ["log(x)"], "scale": "zscore"}
    recipe = replace(PATHS, channels=["x", "gappy", "flat"], **options)
    asof = spark.createDataFrame(labels) if has_cutoffs else None
    fitted = sp.spark.fit(load(log), recipe, asof=asof)
    expected = recipe.fit(log, asof=labels if has_cutoffs else None)
    np.testing.assert_allclose(fitted.scales, expected.scales, rtol=1e-11)
    assert replace(fitted, scales=expected.scales) == expected


@pytest.mark.parametrize(
    ("window", "total", "largest"),
    [
        (sp.Rolling(2), 3600, 2 * 160),
        (sp.Fading("200ms"), 6000, 1000),
        ([sp.Fading("200ms"), sp.Rolling(2)], 6000, 1000),
    ],
    ids=repr,
)
def test_a_long_group_is_shared_by_both_executors(load, log, monkeypatch, window, total, largest):
    sizes, executors = pieces_of(load(log[:3000]), window, monkeypatch)
    assert 3000 < sizes.sum() < total
    assert sizes.max() < largest
    assert len(set(executors)) == 2


def test_windows_that_reach_far_back_repeat_few_rows(load, log, monkeypatch):
    df = load(log[:3000])
    assert pieces_of(df, sp.Fading("1d"), monkeypatch)[0].tolist() == [3000]
    assert 3000 < pieces_of(df, sp.Fading(1), monkeypatch)[0].sum() < 2 * 3000 + 1200


def pieces_of(df, window, monkeypatch):
    """The rows that each piece is given, and the process that it is given to."""

    def report(self, batches):
        for table in whole_groups(batches, [*self.by, "piece"]):
            cells = [table["c0"][0], table["c1"][0], float(len(table)), float(os.getppid())]
            cells += [0.0] * (columns - len(cells))
            yield pa.record_batch([pa.array([cell]) for cell in cells], aliases(columns))

    monkeypatch.setattr(sp.spark._tasks.Tasks, "overlapping_pieces", report)
    columns = 2 + len(sp.feature_names(2, 1, window=window))
    recipe = replace(PATHS, depth=1, window=window)
    query = sp.spark.features(df, recipe, tiebreak="serial", piece_rows=160)
    return [column.to_numpy() for column in query.toArrow().columns[2:4]]


@pytest.mark.parametrize("case", ["augmented", "rolling", "events in time"])
def test_a_retried_task_changes_no_bit(load, log, tmp_path_factory, monkeypatch, case):
    df, failures = load(log), tmp_path_factory.mktemp("failures")
    expected = distributed(df, CASES[case], tiebreak="serial", piece_rows=160).toArrow()
    original = type(df).mapInArrow

    def failing_once(self, step, schema):
        def attempt(batches):
            from pyspark import TaskContext

            task = TaskContext.get()
            for batch in step(batches):
                yield batch
                if task.attemptNumber() == 0:
                    (failures / str(task.taskAttemptId())).touch()
                    raise OSError("this task fails after giving some rows")

        return original(self, attempt, schema)

    monkeypatch.setattr(type(df), "mapInArrow", failing_once)
    again = distributed(df.repartition(5), CASES[case], tiebreak="serial", piece_rows=160).toArrow()
    order = [(name, "ascending") for name in expected.column_names]
    assert again.sort_by(order).equals(expected.sort_by(order))
    assert list(failures.iterdir())


def test_the_receipt_log(spark, data):
    file = data / "events/receipt.csv"
    df = spark.read.csv(str(file), header=True).withColumn("row", sql.monotonically_increasing_id())
    local = df.toArrow()
    recipe = sp.EventRecipe(2, event="concept:name", by="case:concept:name", time="time:timestamp")
    fitted = sp.spark.fit(df, recipe, tiebreak="row")
    assert fitted == recipe.fit(local)
    result = sp.spark.event_features(df, fitted, tiebreak="row").toArrow()
    assert_same(result, recipe.apply(local))
    values = np.array(result.columns[1:])
    assert (np.count_nonzero(values), len(values), values.sum()) == (39_105, 370, 37_591.5)
    for whole_log in (None, sp.Rolling("7d", step=50)):
        recipe = replace(recipe, by=None, long=True, window=whole_log)
        result = sp.spark.event_features(df, recipe, tiebreak="row", piece_rows=500)
        assert_same(result.toArrow(), recipe.apply(local))


def test_odd_names_survive_to_parquet_and_back(spark, load, log, tmp_path_factory):
    names = {"id": "a.b", "at": "when, `UTC`", "x": "p[0].bid", "y": "c0", "serial": "piece"}
    table = log.select(list(names)).rename_columns(list(names.values()))
    recipe = sp.Recipe(
        2, channels="all", exclude="piece", by="A.B", time="when, `UTC`", window=sp.Rolling("1m")
    )
    folder = str(tmp_path_factory.mktemp("out") / "features")
    sp.spark.features(load(table), recipe, tiebreak="piece", piece_rows=400).write.parquet(folder)
    assert_same(spark.read.parquet(folder).toArrow(), recipe.apply(table))


def test_ids_are_compared_by_their_bytes(spark):
    rows = [(key, time, float(time**2)) for time in range(4) for key in ("a", "A")]
    df = spark.createDataFrame(rows, "id string, at int, x double")
    df = df.withColumn("id", sql.collate("id", "UTF8_LCASE"))
    result = sp.spark.features(df, replace(PATHS, depth=1, channels="x"))
    assert sorted(map(tuple, result.collect())) == [("A", 9.0), ("a", 9.0)]


def test_the_two_zeros_are_one_label(load):
    zeros = np.where(np.arange(70) % 3, 0.0, -0.0)
    table = pa.table({"id": zeros, "kind": zeros, "at": np.arange(70)})
    result = sp.spark.event_features(load(table), replace(EVENTS, depth=1), piece_rows=16)
    assert result.toArrow().to_pydict() == {"id": [0.0], "S(0.0)": [70.0]}


@pytest.mark.parametrize("recipe", [PATHS, EVENTS])
def test_a_piece_with_a_far_date_shares_its_clock_with_the_others(load, log, recipe):
    days = np.append(np.datetime64("2024-01-01") + np.arange(59), np.datetime64("9999-12-31"))
    table = log[:60].drop_columns("at").append_column("at", pa.array(days))
    recipe = replace(recipe, augment=["time"])
    assert_same(distributed(load(table), recipe, piece_rows=16).toArrow(), recipe.apply(table))


def test_no_rows_give_the_local_columns(load, log):
    df = load(log).where("x < 0")
    long, independent = replace(EVENTS, long=True), replace(EVENTS, words="independent")
    for recipe in (PATHS, EVENTS, long, independent):
        assert_same(distributed(df, recipe).toArrow(), recipe.apply(log[:0]))


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        (PATHS, {}, r'id="\d+", at=2023-.* has the same time as another .* set tiebreak'),
        (PATHS, {"tiebreak": "kind", "piece_rows": 16}, "the same time and tiebreak"),
        (
            replace(PATHS, channels="gappy"),
            {"tiebreak": "serial", "piece_rows": 160},
            r'the row with id="\d+", at=2023-.*, column "gappy": the value is missing',
        ),
        (
            replace(EVENTS, event="gappy", depth=1),
            {"tiebreak": "serial"},
            r'id="\d+", at=.*missing',
        ),
    ],
)
def test_a_bad_row_names_its_group(load, log, recipe, options, message):
    with pytest.raises(PythonException, match=message):
        distributed(load(log), recipe, **options).toArrow()


@pytest.mark.parametrize(
    ("times", "pattern", "advice"),
    [
        (["13/01/2024", "02/02/2024", "01/03/2024"], "%d/%m/%Y", "set time_format"),
        ([20240113, 20240202, 20240301], "%Y%m%d", "set time_format"),
        (["9", "10", "11"], None, "numbers held as text"),
    ],
)
def test_no_worker_guesses_how_times_are_spelled(spark, times, pattern, advice):
    table = pa.table({"at": times, "x": [1.0, 4.0, 2.0]})
    df = spark.createDataFrame(table).coalesce(1)
    recipe = sp.Recipe(2, channels="x", time="at", augment="time")
    with pytest.raises(PythonException, match=advice):
        sp.spark.features(df, recipe).toArrow()
    if pattern:
        result = sp.spark.features(df, replace(recipe, time_format=pattern))
        assert_same(result.toArrow(), recipe.apply(table))


def test_mistakes_are_refused_before_any_row_is_read(load, log):
    df = load(log).withColumn("list", sql.array("x")).where("assert_true(x < 0) is null")
    for error, message, arguments, options in [
        (ValueError, "needs a time", (df, replace(PATHS, time=None)), {}),
        (ValueError, 'no column "z"', (df, replace(PATHS, channels="z")), {}),
        (ValueError, 'no column "z"', (df, PATHS), {"tiebreak": "z"}),
        (ValueError, "piece_rows must be at least 1", (df, PATHS), {"piece_rows": 0}),
        (ValueError, "no scales yet", (df, replace(PATHS, scale="zscore")), {}),
        (ValueError, 'in asof: .*no column "at"', (df, PATHS), {"asof": df.select("id")}),
        (ValueError, "cut-offs", (df, CASES["unsplit: dyadic"]), {"asof": df}),
        (TypeError, "one type", (df, PATHS), {"asof": df.withColumn("id", df.x)}),
        (TypeError, "asof must be a Spark DataFrame", (df, PATHS), {"asof": log}),
        (TypeError, "not plain values", (df, PATHS), {"tiebreak": "list"}),
        (TypeError, "must be an sp.Recipe", (df, EVENTS), {}),
        (TypeError, "must be a Spark DataFrame", (log, PATHS), {}),
    ]:
        with pytest.raises(error, match=message):
            sp.spark.features(*arguments, **options)
    query = sp.spark.features(df, CASES["duration"])
    with pytest.raises(Exception, match="is not true"):
        query.toArrow()


@pytest.mark.parametrize("least", [1, 4, 9, 100])
@pytest.mark.parametrize("batch_rows", [1, 3, 50])
def test_groups_that_cross_batches_are_carried_over(least, batch_rows):
    table = pa.table({"key": [None] * 2 + [1.0] * 7 + [2.0] + [3.0] * 3 + [np.nan] * 4})
    parts = list(whole_groups(table.to_batches(batch_rows), ["key"], least))
    expected = {1: [2, 7, 1, 3, 4], 4: [9, 4, 4], 9: [9, 8], 100: [17]}
    assert [len(part) for part in parts] == expected[least]


def test_text_is_read_as_it_is_locally(load):
    days, hours = np.divmod(np.arange(200), 24)
    table = pa.table(
        {
            "day": [f"2024-01-{day + 1:02}" for day in days],
            "clock": [f"{hour}:30" for hour in hours],
            "x": ["-200" if row % 7 == 3 else f"1.{row:03},5" for row in range(200)],
        }
    )
    options = {"na": -200, "missing": "drop", "window": sp.Rolling("5h")}
    recipe = sp.Recipe(1, channels="x", time=["day", "clock"], **options)
    df = load(table)
    assert sp.spark.fit(df, recipe) == recipe.fit(table)
    found = sp.spark.features(df, recipe, piece_rows=32).toArrow()
    assert sorted(found["S(x)"].to_pylist()) == sorted(recipe.apply(table)["S(x)"].to_pylist())
    assert found["S(x)"].to_numpy().max() == 4


def test_what_only_the_whole_table_shows_is_refused(load):
    table = pa.table(
        {
            "at": range(8),
            "kind": ["Home", "Pay"] * 4,
            "x": [1.0, None] * 4,
            "y": [None, 1.0] * 4,
            "z": [None] * 6 + [1.0, None],
        }
    )
    df, paths = load(table), sp.Recipe(1, channels=["x", "y"], time="at", missing="drop")
    with pytest.raises(PythonException, match="no row of the DataFrame is kept"):
        sp.spark.features(df, paths).collect()
    by_column = replace(
        paths, channels=list("xyz"), missing={"x": "drop", "y": "drop", "z": "zero"}
    )
    with pytest.raises(PythonException, match="no row of the DataFrame is kept"):
        sp.spark.features(df, by_column).collect()
    assert sp.spark.features(df, replace(paths, channels=["x", "z"])).count() == 1
    events = sp.EventRecipe(1, event="kind", time="at", vocabulary=["home", "pay"])
    with pytest.raises(PythonException, match=r'but the vocabulary has "(home|pay)"'):
        sp.spark.event_features(df, events).collect()


@pytest.mark.parametrize("has_cutoffs", [False, True])
def test_patterns_are_fitted_to_a_sample_and_applied_to_all(spark, load, has_cutoffs):
    log, labels = planted(users=400, length=12)
    labels = labels.assign(at=20) if has_cutoffs else labels
    rows, targets = load(pa.table(log)), spark.createDataFrame(labels)
    found = sp.spark.fit(rows, search(), targets, target="churn")
    assert found == search().fit(log, labels, target="churn")._with_decimal(found.decimal)
    sampled = sp.spark.fit(rows, search(), targets, target="churn", sample_rows=2400)
    assert top(sampled, 1) == [RARE]
    assert 70 < sampled.patterns("pandas")["support"][0] < 130
    result = sp.spark.event_features(rows, found, piece_rows=5).sort("user").toArrow().to_pandas()
    np.testing.assert_array_equal(result.to_numpy(), found.apply(log).to_numpy())
    frequent = sp.spark.event_features(rows, search(max_words=5))
    assert frequent.columns == list(search(max_words=5).apply(log).columns)
