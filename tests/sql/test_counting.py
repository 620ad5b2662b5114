"""`topsketch` and `topsketch_agg`, against exact counts."""

import subprocess
import sys
from collections import Counter

import duckdb
import pytest
from support import assert_proved


def one(db, query, *parameters):
    return db.execute(query, parameters).fetchall()[0][0]


def counts(rows):
    assert all(row["lower"] == row["count"] == row["upper"] for row in rows)
    return {row["key"]: row["count"] for row in rows}


@pytest.mark.parametrize("key", ["track", "number", "encode(track)", "number::ubigint"])
@pytest.mark.parametrize("weight", ["", ", weight"])
@pytest.mark.parametrize("group", ["null", "country", "id // 30000"])
def test_bounds_hold(plays, key, weight, group):
    exact = f"""select g, map(list(k), list(n)) from (
        select {group} g, {key} k, sum({weight[1:] or 1}) n from plays where k is not null
        group by all having n > 0) group by all"""
    truths = dict(plays.sql(exact).fetchall())
    small = f"topsketch_agg({key}, {weight[1:] or 1}, '2KiB')"
    query = f"""select g, chart, topsketch_top(s, 10), topsketch_info(s) from (
        select {group} g, topsketch({key}, 10{weight}) chart, {small} s from plays group by all)"""
    found = plays.sql(query).fetchall()
    assert len(found) == len(truths)
    for name, chart, squeezed, info in found:
        truth = truths[name]
        assert len(chart) == 10 and chart[0]["certain"] and info["untracked_max"] > 0
        assert_proved(chart, info["total"], info["total"], truth)
        texts = {(k.decode() if isinstance(k, bytes) else str(k)): n for k, n in truth.items()}
        assert_proved(squeezed, info["total"], info["total"], texts)


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("TINYINT", [-128, 127]),
        ("SMALLINT", [-(2**15), 5]),
        ("INTEGER", [-(2**31), 0]),
        ("BIGINT", [-(2**63), 2**63 - 1]),
        ("HUGEINT", [-(2**127), 2**100]),
        ("UTINYINT", [255, 0]),
        ("USMALLINT", [2**16 - 1, 1]),
        ("UINTEGER", [2**32 - 1, 1]),
        ("UBIGINT", [2**64 - 1, 1]),
        ("UHUGEINT", [2**128 - 1, 1]),
        ("VARCHAR", ["", "twelve bytes\0and é" * 300]),
        ("BLOB", [b"\xff\0", b""]),
    ],
)
def test_text_blobs_and_integers_keep_their_type(db, kind, values):
    first, second = (str(value) if isinstance(value, int) else value for value in values)
    keys = f"select unnest([$1::{kind}, $1::{kind}, $2::{kind}, null]) k"
    chart = one(db, f"select topsketch(k, 5) from ({keys})", first, second)
    assert counts(chart) == {values[0]: 2, values[1]: 1}
    assert one(db, f"select typeof(topsketch(k, 5)[1].key) from ({keys})", first, second) == kind


@pytest.mark.parametrize(
    "key",
    [
        "n % 2 = 0",
        "n / 7",
        "(n / 7)::float",
        "(n / 4)::decimal(4, 2)",
        "(-n * 1e20)::decimal(38, 3)",
        "date '2026-03-01' + n::int",
        "time '10:00' + to_seconds(n)",
        "(time '10:00' + to_seconds(n))::timetz",
        "make_timestamp(n)",
        "make_timestamp(n * 1000000)::timestamp_s",
        "make_timestamp(n * 1000)::timestamp_ms",
        "make_timestamp_ns(n)",
        "to_timestamp(n)",
        "to_days(n::int)",
        "md5(n::text)::uuid",
        "['x', 'y, z'][n % 2 + 1]::enum('y, z', 'x')",
        "(n, 'a, b' || n % 3)",
        "{'a': n % 4, 'b': [n % 2, null], 'c': 'constant and long enough'}",
        "range(n % 4)",
        "[[n::text], []]",
        "array_value(n, 1)",
        "map {coalesce(n, 0): '\\xff'::blob}",
        "[1, 2]",
    ],
)
def test_other_types_come_as_their_text(db, key):
    keys = f"select {key} k from (select nullif(range % 23, 9) n from range(5000))"
    exact = f"select k::varchar, count(*) from ({keys}) where k is not null group by all"
    assert counts(one(db, f"select topsketch(k, 100) from ({keys})")) == dict(
        db.sql(exact).fetchall()
    )


def test_the_two_zeros_are_one_key(db):
    query = "select topsketch(round(x), 2) from unnest([0.1, -0.1, 1]::double[]) t(x)"
    assert counts(one(db, query)) == {"0.0": 2, "1.0": 1}


def test_filter_distinct_and_order_by(plays):
    query = """select topsketch(country, 9) filter (where id < 10), topsketch(distinct country, 9),
        topsketch(country, 1, id order by track), topsketch(country, 9) filter (where false),
        topsketch(null, 3), topsketch_agg(country, null) from plays"""
    few, distinct, ordered, *empty = plays.sql(query).fetchall()[0]
    assert counts(few) == Counter(n % 7 for n in range(10))
    assert counts(distinct) == dict.fromkeys(range(7), 1)
    assert counts(ordered) == {399_999 % 7: sum(range(399_999, -1, -7))}
    assert empty == [None] * 3


@pytest.mark.parametrize(
    "window",
    [
        "",
        "partition by country",
        "order by id",
        "rows between unbounded preceding and current row",
        "order by id rows between 700 preceding and 3 following",
        "partition by country order by id rows 40 preceding exclude current row",
    ],
)
@pytest.mark.parametrize("modifier", ["", "distinct"])
def test_window_functions(plays, window, modifier):
    rows = "select id, country, number % 11 as k from plays where id < 5000"
    query = f"""select topsketch({modifier} k, 11) over w, histogram({modifier} k) over w,
        topsketch_top(topsketch_agg({modifier} k) over w, 11)
        from ({rows}) window w as ({window})"""
    for chart, truth, saved in plays.sql(query).fetchall():
        assert counts(chart or []) == (truth or {})
        assert counts(saved or []) == {str(key): count for key, count in (truth or {}).items()}


def test_many_small_groups_take_little_memory():
    script = """if True:
        import duckdb, resource, sys, topsketch
        db = duckdb.connect(config={"allow_unsigned_extensions": True, "threads": 2})
        topsketch.duckdb.load(db)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        print(*db.sql(sys.argv[1]).fetchall()[0])
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    query = """select count(*), sum(chart[1].count) from (
        select topsketch('track-' || range // 100000 % 4, 3) chart
        from range(1000000) group by range % 100000)"""
    groups, total, kibibytes = map(
        int, subprocess.check_output([sys.executable, "-c", script, query]).split()
    )
    # A summary of its full budget for each would take 25 GiB.
    assert (groups, total) == (100_000, 300_000) and kibibytes < 256 << 10


@pytest.mark.parametrize("weight", ["2::utinyint", "2::hugeint", "2.0", "2::double", "2::float"])
def test_a_weight_is_any_whole_number(db, weight):
    assert counts(one(db, f"select topsketch('a', 1, {weight}) from range(3)")) == {"a": 6}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("topsketch(n, 0)", "topsketch: k must be from 1 to 1000000, not 0"),
        ("topsketch(n, 1000001)", "k must be from 1"),
        ("topsketch(n, null)", "k must be a constant"),
        ("topsketch(n, n + 1)", "k must be a constant"),
        ("topsketch(n, n // 2048 + 1)", "k must be a constant"),
        ("topsketch(n, 1, 7 - n)", 'whole number .*, not "-1"'),
        ("topsketch(n, 1, n / 2)", 'not "0.5"'),
        ("topsketch(n, 1, 1.5)", 'not "1.5"'),
        ("topsketch(n, 1, 'nan'::double)", 'not "nan"'),
        ("topsketch(n, 1, 1::hugeint << 64)", "whole number"),
        ("topsketch(n, 1, '1')", "the weight must be a number"),
        ("topsketch(n, 1, 1::ubigint << 62)", "total"),
        ("topsketch_agg(n, 1, 1023)", "topsketch_agg: memory is .*1 KiB"),
        ("topsketch_agg(n, 1, '5GiB')", "4 GiB"),
        ("topsketch_agg(n, 1, 'much')", "a size reads like"),
        ("topsketch_agg(n, 1, 2000 + n)", "memory must be a constant"),
        ("topsketch(n::bit, 1)", "cast it to VARCHAR"),
        ("topsketch(union_value(a := n), 1)", "cast it to VARCHAR"),
        ("topsketch([chr(0) || n], 1)", "has a NUL"),
    ],
)
@pytest.mark.parametrize("rest", ["", "group by n % 2"])
def test_a_bad_argument_is_an_error(db, call, cause, rest):
    with pytest.raises(duckdb.InvalidInputException, match=cause):
        db.sql(f"select {call} from range(5000) t(n) {rest}").fetchall()
    assert one(db, "select topsketch(1, 1)[1].count") == 1
