"""Summaries as values: merging and reading them, in SQL and in the other fronts."""

import itertools
import random
import subprocess

import duckdb
import pytest
import topsketch
from support import BINARY, assert_proved, command


def one(db, query, *parameters):
    return db.execute(query, parameters).fetchall()[0][0]


def saved(keys, memory="64KiB", **options):
    summary = topsketch.TopK(memory, **options)
    summary.update(keys)
    return summary.to_bytes()


def merged(db, summaries):
    return one(db, "select topsketch_merge(s) from unnest(?::blob[]) t(s)", list(summaries))


def test_daily_summaries_answer_any_range(plays):
    plays.execute(
        "create table days as select id // 10000 as day, topsketch_agg(track, 1, '8KiB') s "
        "from plays group by all union all select 5, null"
    )
    exact = "select track, count(*) from plays where id < 300000 and number > 0 group by all"
    truth = dict(plays.sql(exact).fetchall())
    plays.execute("create table month as select topsketch_merge(s) s from days where day < 30")
    info = one(plays, "select topsketch_info(s) from month")
    assert (info["memory"], info["algorithm"], info["key_type"]) == (8192, "leaders", "text")
    chart = one(plays, "select topsketch_top(s, 10) from month")
    assert_proved(chart, info["total"], info["total"], truth)
    assert chart[0]["certain"]

    above = one(plays, "select topsketch_above(s, '1%') from month")
    assert above == one(plays, "select topsketch_above(s, ?) from month", info["total"] // 100)
    assert info["untracked_max"] < info["total"] // 100
    heavy = {key for key, count in truth.items() if count > info["total"] // 100}
    assert {row["key"] for row in above if row["certain"]} <= heavy <= {row["key"] for row in above}
    bounds = f"select n, topsketch_bounds(s, k) from month, ({exact}) t(k, n)"
    assert all(b["lower"] <= count <= b["upper"] for count, b in plays.sql(bounds).fetchall())
    sliding = (
        "select topsketch_info(topsketch_merge(s) over (order by day range 6 preceding)).total"
    )
    exact = "select count(track) from plays where id >= 330000"
    assert one(plays, f"{sliding} from days order by day desc") == one(plays, exact)


def test_a_merge_has_the_largest_budget_in_any_order(db):
    parts = [saved(["a"], "2KiB"), saved([b"a", b"\xff"], "1KiB"), saved(["b"], "8KiB")]
    for order in itertools.permutations([*parts, saved([], "16KiB", key_type=int), None]):
        summary = topsketch.loads(merged(db, order))
        assert (summary.memory, summary.key_type) == (16 << 10, bytes)
        assert [summary[key] for key in (b"a", b"b", b"\xff")] == [2, 1, 1]
    assert merged(db, [None]) is None


def test_rising_agrees_with_the_library(db):
    now, baseline = saved([*"aaabbbbbbc"]), saved([*"aaaaaaaabb"])
    for rank, more in [("gain", ""), ("relative", ", 'relative'")]:
        expected = topsketch.rising(topsketch.loads(now), topsketch.loads(baseline), rank=rank)
        rows = one(db, f"select topsketch_rising(?, ?, 10{more})", now, baseline)
        assert rows == expected.to_dicts() and {row["key"] for row in rows} == {"b", "c"}
    assert one(db, "select topsketch_rising(?, ?, 10)", now, saved([])) == []


def test_a_null_argument_gives_null(db):
    calls = "topsketch_top(s, k), topsketch_above(s, k), topsketch_bounds(s, k), "
    calls += "topsketch_rising(s, s, k), topsketch_info(s).total"
    rows = f"select {calls} from (values ($1, 1), (null, 1), ($1, null)) t(s, k)"
    whole, no_summary, no_k = db.execute(rows, [saved([1, 1])]).fetchall()
    assert whole[2:] == ({"lower": 2, "upper": 2}, [], 2)
    assert (no_summary, no_k) == ((None,) * 5, (None,) * 4 + (2,))


@pytest.mark.parametrize("keys", [["a", "é", "a"], [b"\xff'", b"b", b"\xff'"], [-1, 2, -1]])
def test_python_and_sql_write_the_same_bytes(db, keys):
    ours = one(db, "select topsketch_agg(k, 1, 65536) from unnest(?) t(k)", keys)
    assert ours == saved(keys)
    kind = one(db, "select typeof(?)", keys[0])
    assert one(db, f"select topsketch_top(?, 1)[1].key::{kind}", ours) == keys[0]
    assert one(db, "select topsketch_bounds(?, ?)", ours, keys[0]) == {"lower": 2, "upper": 2}


def test_the_command_line_and_sql_read_each_others(db, tmp_path):
    (tmp_path / "in").write_text("DE a\nDE b\nFR a\n")
    for words in (["top", "--save", "top"], ["sketch", "--save", "sketch"]):
        options = [*words, "in", "-f", "2", "--by", "1"]
        subprocess.run([BINARY, *options], cwd=tmp_path, check=True, capture_output=True)
    top, sketch = (f"from read_blob('{tmp_path / name}')" for name in ("top", "sketch"))
    assert one(db, f"select topsketch_top(content, 1)[1].count {top}") == 2
    assert one(db, f"select topsketch_bounds(content, 'a').upper {sketch}") == 2
    assert one(db, f"select topsketch_info(content).algorithm {sketch}") is None
    own = "select topsketch_agg('b', 5)"
    both = f"select topsketch_merge(content) from (select content {top} union all {own})"
    (tmp_path / "both").write_bytes(one(db, both))
    rows = command("show", tmp_path / "both", "-o", "json")[0]["rows"]
    assert [(row["key"], row["count"]) for row in rows] == [("b", 6), ("a", 2)]


def test_what_cannot_be_read_is_an_error(db):
    text, huge = saved(["a"]), saved({"a": 2**63})
    for query, parameters, cause in [
        ("topsketch_top(?, 1)", [b"plain"], "topsketch_top: cannot read the summary"),
        ("topsketch_info(?)", [b""], "cannot read the summary"),
        ("topsketch_top(?, 0)", [text], "k must be from 1"),
        ("topsketch_top(?, 1)", [topsketch.CountMin().to_bytes()], "lists no keys"),
        ("topsketch_info(?)", [topsketch.CountMin(layout="spark").to_spark_bytes()], "Spark"),
        ("topsketch_above(?, -1)", [text], "the threshold is"),
        ("topsketch_bounds(?, 'a')", [saved([1])], "not a signed 64-bit integer"),
        ("topsketch_rising(?, ?, 1)", [text, saved([1])], "differ in key type"),
        ("topsketch_rising(?, ?, 1, 'fast')", [text, text], "the rank is"),
        ("topsketch_merge(s) from unnest(?) t(s)", [[text, saved([1])]], "differ in key type"),
        ("topsketch_merge(s) from unnest(?) t(s)", [[text, saved(["a"], seed=1)]], "seed"),
        ("topsketch_merge(s) from unnest(?) t(s)", [[huge, huge]], "total"),
    ]:
        with pytest.raises(duckdb.InvalidInputException, match=cause):
            one(db, f"select {query}", *parameters)


def test_a_damaged_summary_is_an_error(db):
    whole, draw = saved(map(str, range(300)), "1KiB"), random.Random(1)
    for at in draw.sample(range(len(whole)), 60):
        changed = whole[:at] + bytes([whole[at] ^ draw.randrange(1, 256)]) + whole[at + 1 :]
        for damaged in whole[:at], changed:
            for call in "topsketch_top(?, 3)", "topsketch_merge(?)":
                with pytest.raises(duckdb.InvalidInputException, match="cannot read the summary"):
                    one(db, f"select {call}", damaged)
