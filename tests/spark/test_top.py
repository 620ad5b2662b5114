"""`top` and Spark's Count-Min, against exact counts and Spark itself."""

from collections import Counter
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyspark import TaskContext
from pyspark.sql import functions as F
from support import assert_proved, zipf
from topsketch import CountMin, loads
from topsketch.spark import top

NUMBERS = zipf(100_000, 20_000)


@pytest.fixture(scope="module")
def plays(spark):
    columns = {
        "number": NUMBERS,
        "track": [f"track-{n}" if n % 10 != 9 else None for n in NUMBERS],
        "country": [["DE", "FR", None][at % 3] for at in range(len(NUMBERS))],
        "ms": [at % 5 for at in range(len(NUMBERS))],
    }
    return spark.createDataFrame(pa.table(columns)).repartition(20).cache()


def check(rows, truth):
    assert [row.rank for row in rows] == list(range(1, len(rows) + 1))
    assert_proved([row.asDict() for row in rows], rows[0].total, rows[0].unlisted_max, truth)


def test_groups_and_weights(plays):
    result = top(plays, "track", 5, by="country", weight="ms", memory="8KiB").collect()
    exact = plays.dropna(subset="track").groupBy("country", "track").sum("ms").collect()
    assert len(result) == 15 and all(row.certain for row in result if row.rank == 1)
    for country in "DE", "FR", None:
        truth = {track: ms for group, track, ms in exact if group == country}
        check([row for row in result if row.country == country], truth)


def test_several_group_columns_and_integer_keys(plays):
    result = top(plays, "number", 3, by=["country", F.col("ms") > 2]).collect()
    exact = plays.groupBy("country", F.col("ms") > 2, "number").count().collect()
    assert len(result) == 18
    for group in {tuple(row[:2]) for row in exact}:
        truth = {row[2]: row[3] for row in exact if tuple(row[:2]) == group}
        check([row for row in result if tuple(row[:2]) == group], truth)


def test_a_retried_task_counts_once(plays, tmp_path):
    def fail_once(batches):
        yield from batches
        task = TaskContext.get()
        if task.partitionId() == 3 and task.attemptNumber() == 0:
            (tmp_path / "failed").touch()
            raise RuntimeError("a failure for the test")

    result = top(plays.mapInArrow(fail_once, plays.schema), "number", memory="8KiB").collect()
    assert (tmp_path / "failed").exists() and len(result) == 10
    check(result, Counter(NUMBERS))


def test_any_type_comes_back(spark):
    moment = datetime(2026, 3, 1, 10, 0, 0, 123456)
    row = (b"\xff", 7, date(2026, 3, 1), moment, Decimal("1.50"), [1, None], True, 0.1)
    schema = "raw binary, tiny byte, day date, at timestamp, price decimal(5,2), list array<int>"
    df = spark.createDataFrame([row, row, (None, *row[1:])], schema + ", flag boolean, x double")
    df = df.coalesce(1)
    found = top(df, df.columns, by=df.columns[1:]).collect()
    assert [(tuple(r[:7]), tuple(r.key), r["count"]) for r in found] == [(row[1:], row, 2)]
    for name in "raw", "tiny":
        result = top(df, F.col(name))
        assert result.schema["key"].dataType == df.schema[name].dataType
        assert result.first().key == row[df.columns.index(name)]
    assert top(df, F.explode("list"), weight=F.col("price") * 2).first()[1:3] == (1, 9)
    assert top(df.where("tiny > 7"), "raw").collect() == []


def test_refusals(plays):
    with pytest.raises(TypeError, match="not string"):
        top(plays, "track", weight="country")
    with pytest.raises(ValueError, match="its own column 'rank'"):
        top(plays, "track", by=F.col("country").alias("rank"))
    with pytest.raises(ValueError, match="k must"):
        top(plays, "track", 0)


@pytest.mark.parametrize(("name", "key_type"), [("track", str), ("number", int)])
def test_count_min_goes_both_ways(spark, plays, name, key_type):
    sketch = F.count_min_sketch(name, F.lit(0.01), F.lit(0.99), F.lit(-42))
    theirs = bytes(plays.agg(sketch).first()[0])
    ours = CountMin(epsilon=0.01, delta=0.01, layout="spark", seed=-42)
    keys = plays.select(name).toArrow()
    ours.update(keys)
    assert ours.to_spark_bytes() == theirs
    ours.merge(loads(theirs, key_type))
    read = spark._jvm.org.apache.spark.util.sketch.CountMinSketch.readFrom(ours.to_spark_bytes())
    assert read.totalCount() == ours.total == 2 * keys[0].drop_null().length()
    for key in keys[0].drop_null().to_pylist()[:20]:
        assert read.estimateCount(key) == ours[key]
