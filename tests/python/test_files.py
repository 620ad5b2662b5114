"""`topsketch.top`, and a chart's conversions."""

import gzip
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pandas
import pytest
import topsketch
from support import command

PLAYS = """time,country,track,ms
2026-03-01 10:00,DE,a,5
2026-03-01 10:30,DE,a,50
2026-03-01 11:00,FR,b,100
2026-03-02 11:00,DE,c,1
"""


@pytest.fixture
def plays(tmp_path):
    (tmp_path / "plays.csv").write_text(PLAYS)
    return tmp_path / "plays.csv"


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"field": "track", "k": 2}, "-f track -k 2"),
        ({"field": [2, 3], "exact": True}, "-f 2 -f 3 --exact"),
        ({"field": 3, "weight": "ms", "above": "10%"}, "-f 3 --weight ms --above 10%"),
        ({"field": 3, "where": ["ms>1", "ms<99"], "by": None}, "-f 3 --where ms>1 --where ms<99"),
        ({"field": 3, "by": "country", "strict": False}, "-f 3 --by country"),
        ({"field": 3, "by": ["country", 4], "max_memory": "1MiB"}, "-f 3 --by country --by 4"),
        ({"field": 3, "time": 1, "per": "day"}, "-f 3 --time 1 --per day"),
        (
            {"field": 3, "time": 1, "since": datetime(2026, 3, 2)},
            "-f 3 --time 1 --since 2026-03-02",
        ),
    ],
)
def test_it_is_the_command_lines_top(plays, options, flags):
    result = topsketch.top(plays, **options)
    charts = result if isinstance(result, topsketch.Charts) else [result]
    assert [chart.to_dict() for chart in charts] == command(
        "top", plays, "-o", "json", *flags.split()
    )


def test_folders_and_patterns(plays):
    (plays.parent / "more.csv").write_text(PLAYS)
    (plays.parent / "_SUCCESS").write_text("not a table")
    for paths in plays.parent, f"{plays.parent}/*.csv", iter([plays, plays]):
        assert topsketch.top(paths, field="track").total == 8


def test_refusals(plays):
    with pytest.raises(ValueError, match="the columns are time, country, track, ms"):
        topsketch.top(plays, field="trak")
    with pytest.raises(ValueError, match="^lateness needs window or per"):
        topsketch.top(plays, lateness="1m")
    with pytest.raises(ValueError, match="'0' for 'k'"):
        topsketch.top(plays, k=0)
    with pytest.raises(TypeError, match="no option 'feild'"):
        topsketch.top(plays, feild="track")
    with pytest.raises(FileNotFoundError, match="other"):
        topsketch.top(plays.with_name("other"))
    with pytest.raises(TypeError, match="choose the key.s column with field"):
        topsketch.top(pandas.read_csv(plays))
    with pytest.raises(ValueError, match="no paths"):
        topsketch.top([])


def test_messages_name_options_as_keywords(plays):
    plays.write_text("--time,k\n01/03/2026,a\n")
    with pytest.raises(ValueError, match="column with field; the columns are --time, k$"):
        topsketch.top(plays, format="csv")
    with pytest.raises(ValueError, match="read it with time_format, such as"):
        topsketch.top(plays, field="k", time="--time", per="day")
    plays.write_bytes(b"tea caf\xe9\ntea\n")
    with pytest.warns(match="not UTF-8; set encoding to"):
        topsketch.top(plays, format="lines", words=True)
    plays.write_text("".join(f"{n % 3} {n}\n" for n in range(20_000)))
    with pytest.warns(match="^to stay within max_memory of 64 KiB"):
        charts = topsketch.top(plays, format="lines", field=2, by=1, max_memory=65536)
    assert sum(chart.total for chart in charts) == 20_000


def test_what_was_not_read_is_told(plays):
    plays.write_text(PLAYS + "2026-03-02,DE,c,many\n")
    with pytest.warns(UserWarning, match="skipped 1 malformed record"):
        assert topsketch.top(plays, field="track", weight="ms").skipped == 1
    cut = plays.with_name("cut.gz")
    cut.write_bytes(gzip.compress(b"".join(b"%d\n" % n for n in range(200_000)))[:-1000])
    with pytest.raises(topsketch.PartialError, match="cut.gz") as raised:
        topsketch.top(cut)
    assert raised.value.chart.partial and raised.value.chart.total > 100_000


@pytest.mark.parametrize("is_command", [False, True])
def test_ctrl_c(tmp_path, is_command):
    os.mkfifo(pipe := tmp_path / "pipe")
    script = [sys.executable, "-c", f"import topsketch; topsketch.top({str(pipe)!r})"]
    installed = [Path(sys.executable).with_name("topsketch"), "top", pipe]
    with subprocess.Popen(
        installed if is_command else script,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        with pipe.open("w") as writer:
            writer.write("a\n" * 2_000_000)
            writer.flush()
            process.send_signal(signal.SIGINT)
            printed = process.communicate(timeout=30)[0]
        assert (b"true\ta" if is_command else b"KeyboardInterrupt") in printed


def test_conversions(plays):
    charts = topsketch.top(plays, field="track", by="country", time="time", per="day")
    days = {"start": datetime(2026, 3, 1, tzinfo=UTC), "end": datetime(2026, 3, 2, tzinfo=UTC)}
    row = {"group": "DE", "key": "a", "count": 2, "lower": 2, "upper": 2, "certain": True}
    assert charts[0].to_dicts() == charts.to_dicts()[:1] == [days | row]
    assert charts.to_arrow().to_pylist() == charts.to_dicts()
    assert charts.to_pandas().to_dict("records") == charts.to_dicts()
    empty = topsketch.TopK().top()
    assert empty.to_arrow().column_names == list(empty.to_pandas()) == list(row)[1:]


def test_an_empty_chart_has_the_columns_of_a_full_one(plays):
    top = topsketch.TopK(key_type=int)
    empty = top.top()
    top.add(2**53 + 1)
    assert empty.to_arrow().schema == top.top().to_arrow().schema
    assert list(pandas.concat([empty.to_pandas(), top.top().to_pandas()])["key"]) == [2**53 + 1]
    options = {"field": "track", "by": "country", "time": "time", "per": "day"}
    with pytest.warns(match="no record is left"):
        nothing = topsketch.top(plays, where="country=ZZ", **options)
    assert nothing.to_arrow().schema == topsketch.top(plays, **options).to_arrow().schema


def test_a_key_stays_text():
    top = topsketch.TopK()
    top.update(["<script>", "\x1b[2J"])
    page, table = top.top()._repr_html_(), repr(top.top())
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert "Total 2" in page and "<script>" in table and "\x1b" not in table + page
