"""Tables of summaries, between Spark, DuckDB and the command line, against exact counts."""

from collections import Counter
from datetime import date

import duckdb
import pyarrow as pa
import pytest
import topsketch
from pyspark.sql import functions as F
from support import assert_proved, command, zipf
from topsketch import CountMin, TopK, loads
from topsketch.spark import _tree, merge, summarize, top

# The most played tracks differ from day to day, so a wrong range of days gives a wrong chart.
PLAYS = [
    {
        "day": date(2026, 3, 1 + at % 5),
        "country": ["DE", "FR", None][at % 3],
        "track": f"track-{number + at % 5}" if at % 50 else None,
        "ms": at % 7 or None,
    }
    for at, number in enumerate(zipf(100_000, 20_000))
]
RANGE = "day between '2026-03-02' and '2026-03-04'"


def exact(countries):
    truth = Counter()
    for play in PLAYS:
        if play["track"] and 2 <= play["day"].day <= 4 and play["country"] in countries:
            truth[play["track"]] += play["ms"] or 0
    return truth


def check(rows, total, unlisted_max, countries):
    assert_proved(rows, total, unlisted_max, exact(countries))
    assert [row["key"] for row in rows if row["certain"]] == [
        key for key, _ in exact(countries).most_common(3)
    ]


def check_frame(rows, countries):
    rows = sorted((row.asDict() for row in rows), key=lambda row: row["rank"])
    check(rows, rows[0]["total"], rows[0]["unlisted_max"], countries)


def check_command_line(table):
    days = "--where", "day>=2026-03-02", "--where", "day<=2026-03-04"
    for only, countries in ((), ["DE", "FR", None]), (("--where", "country=FR"), ["FR"]):
        (chart,) = command("show", table, *days, *only, "-k", 3, "-o", "json")
        check(chart["rows"], chart["total"], chart["unlisted_max"], countries)


def test_mistaken_input_is_named(spark):
    with pytest.raises(TypeError, match="expected a Spark DataFrame"):
        top(pa.table({"track": ["a"]}).to_pandas(), "track")
    with pytest.warns(match='give summary="summary"'):
        top(spark.createDataFrame([(TopK().to_bytes(),)], "summary binary"), "summary")


@pytest.fixture
def db():
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as connection:
        topsketch.duckdb.load(connection)
        yield connection


def test_duckdb_and_the_command_line_answer_from_sparks_table(spark, db, tmp_path):
    plays = spark.createDataFrame(pa.Table.from_pylist(PLAYS)).repartition(3)
    daily = summarize(plays, "track", by=["day", "country"], weight="ms", memory="16KiB")
    assert daily.dtypes == [("day", "date"), ("country", "string"), ("summary", "binary")]
    daily.write.partitionBy("day").parquet(str(table := tmp_path / "daily"))

    ((rows, info, groups),) = db.sql(f"""
        select topsketch_top(topsketch_merge(summary), 4), topsketch_info(topsketch_merge(summary)),
            count(*)
        from '{table}/*/*.parquet' where {RANGE} and country = 'DE'
    """).fetchall()
    assert groups == 3 and info["untracked_max"] > 0
    check(rows[:3], info["total"], max(rows[3]["upper"], info["untracked_max"]), ["DE"])
    check_command_line(table)


def test_spark_and_the_command_line_answer_from_duckdbs_table(spark, db, tmp_path):
    db.register("plays", pa.Table.from_pylist(PLAYS))
    daily = "select day, country, topsketch_agg(track, ms, '16KiB') summary from plays group by all"
    db.execute(f"copy ({daily}) to '{tmp_path}/daily' (format parquet, partition_by (country))")
    days = spark.read.parquet(f"{tmp_path}/daily").where(RANGE)
    check_frame(top(days, summary="summary", k=3).collect(), ["DE", "FR", None])
    charts = top(merge(days, by="country"), summary="summary", k=3, by="country").collect()
    for country in "DE", "FR", None:
        check_frame([row for row in charts if row.country == country], [country])
    check_command_line(tmp_path / "daily")


def test_the_bytes_are_those_of_a_top_k(spark):
    row = ("a\t\\", 7, b"\xff", date(2026, 3, 1))
    df = spark.createDataFrame([row, row, (None,) * 4], "text string, n int, raw binary, day date")
    keys = {"text": "a\t\\", "n": 7, "raw": b"\xff", "day": "2026-03-01"}
    keys |= {"text n": "a\\t\\\\\t7", "raw day": b"\xff\t2026-03-01"}
    for names, key in keys.items():
        expected = TopK("256KiB")
        expected.add(key, 2)
        assert summarize(df.coalesce(1), names.split()).collect() == [(expected.to_bytes(),)]


def saved(key, count, memory):
    summary = TopK(memory)
    summary.add(key, count)
    return summary.to_bytes()


def test_a_merge_has_the_largest_budget_in_any_order(spark):
    parts = [saved("a", 1, "8KiB"), saved(b"a", 2, "64KiB"), None, TopK("16KiB").to_bytes()]
    rows = [(1, part) for part in parts] + [(2, part) for part in parts[::-1]] + [(3, None)]
    df = spark.createDataFrame(rows, "n int, plays binary")
    sums = {n: loads(summary) for n, summary in merge(df, "plays", by="n").collect()}
    assert {n: (it.memory, it["a"]) for n, it in sums.items()} == {1: (65536, 3), 2: (65536, 3)}


def test_summaries_are_keys_unless_they_are_asked_for(spark):
    df = spark.createDataFrame([(saved(7, 5, "8KiB"),)] * 2, "summary binary").coalesce(1)
    assert top(df, "summary").first()[1:3] == (saved(7, 5, "8KiB"), 2)
    assert top(df, summary="summary").first()[1:3] == ("7", 10)


def test_refusals(spark):
    df = spark.createDataFrame([("a", b"a")], "a string, b binary")
    with pytest.raises(TypeError, match="one binary column, not string"):
        merge(df, "a")
    with pytest.raises(TypeError, match="give key"):
        top(df)
    with pytest.raises(ValueError, match="give no key"):
        top(df, "a", summary="b")
    with pytest.raises(ValueError, match="its own column 'summary'"):
        summarize(df, "a", by=F.col("b").alias("summary"))
    # These two come from a task, which Spark would take long to retry.
    with pytest.raises(ValueError, match="cannot read a summary"):
        _tree.total(pa.table({"summary": [b"a"]}))
    with pytest.raises(TypeError, match="lists no keys"):
        _tree.load(CountMin().to_bytes())
