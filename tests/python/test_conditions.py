"""Conditions as users of SQL and pandas write them, on frames, files and tables of summaries."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pytest
from pyarrow.parquet import read_schema
from support import BINARY, command
from topsketch import summarize, top

# Each row has a weight of its own bit, so a total tells which rows passed.
PLAYS = pd.DataFrame(
    {
        "day": pd.to_datetime(["2026-03-01", "2026-03-02", "2026-03-05", "2026-03-06"], utc=True),
        "country": ["US", "DE", "US", "DE"],
        "paid": [True, True, False, False],
        "ms": [5, 50, 500, 5000],
        "track": ["a", "a", "a", "b"],
        "bit": [1, 2, 4, 8],
    }
)


def run(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([BINARY, *map(str, words)], capture_output=True, text=True, check=False)


@pytest.fixture(params=["frame", "csv", "parquet", "summaries"])
def total(request: pytest.FixtureRequest, tmp_path: Path) -> Callable[[str], int]:
    path, kind = tmp_path / f"plays.{request.param}", request.param

    def shown(where: str) -> int:
        if (done := run("show", path, "--where", where)).returncode:
            raise ValueError(done.stderr)
        return sum(int(line.split("\t")[0]) for line in done.stdout.splitlines())

    if kind == "summaries":
        by = ["day", "country", "paid", "ms"]
        summarize(PLAYS, field="track", weight="bit", by=by).to_parquet(path)
        return shown
    if kind != "frame":
        getattr(PLAYS, f"to_{kind}")(path, index=False)
    data = PLAYS if kind == "frame" else path
    return lambda where: top(data, field="track", weight="bit", where=where).total


def test_values(total: Callable[[str], int]) -> None:
    expected = {
        "day>=2026-03-05": 12,
        "day < 2026-03-05": 3,
        "day>=2026-03": 15,
        "day=2026-03-02": 2,
        "day!=2026-03-02": 13,
        "day==2026-03-02T01:00+01:00": 2,
        "country!=US": 10,
        "paid!=True": 12,
        "paid=true": 3,
        "ms>60": 12,
    }
    assert {where: total(where) for where in expected} == expected


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("day>=2026-03-05 and country=US", "has no `and`"),
        ("day>=2026-03-05 & country=US", "has no `and`"),
        ("country!='US' AND NOT paid='true'", "has no `and`"),
        ("country!=US&ms>5", "has no `and`"),
        ("country=US | country=DE", "has no `and`"),
        ("country!='US'", "quotes are part of"),
        ('day = "2026-03-02"', "quotes are part of"),
        ("day>='2026-03-05'", "quotes are part of"),
        ("ms>'60'", "quotes are part of"),
        ("country>='E'", "quotes are part of"),
        ("country<>US", "written !="),
        ("day>=03/05/2026", "is ambiguous"),
        ("day!=03/05/2026", "is ambiguous"),
        ("day>=2026-03-05 and contry=US", "neither a number nor a time"),
        ("day<yesterday", "neither a number nor a time"),
        ("ms<1k", "neither a number nor a time"),
        ("day>=2026", "is a number"),
        ("country>2026-03-01", "is a time"),
    ],
)
def test_a_condition_that_would_be_misread(
    total: Callable[[str], int], where: str, cause: str
) -> None:
    with pytest.raises(ValueError, match=cause):
        total(where)


def kept(values: list[str], where: str) -> list[str]:
    frame = pd.DataFrame({"text": values, "n": 1})
    return sorted(row.key for row in top(frame, field="text", where=where))


@pytest.mark.parametrize(
    ("wanted", "other", "where"),
    [
        ("'x'", "x", "text='x'"),
        ("'x'", "x", "text~^'x'$"),
        ('"b"', '"a"', 'text>"a"'),
        ("it's", "its", "text=it's"),
        ("a", "", "text!="),
        ("rock and roll", "rock", "text=rock and roll"),
        ("a and n=1", "a", "text~^a.and.n=1$"),
        ("/?a=1&n=1", "/?a=1", "text=/?a=1&n=1"),
        ("03/05/2026", "13/05/2026", "text=03/05/2026"),
        ("zoo", "1984", "text>=m"),
        ("7", "2026-03-01", "text>5"),
        ("1.2.11", "1.2.10", "text>1.2.10"),
        ("2026-03-01 10:00:00.0001", "2026-03-01 10:00:00.0002", "text=2026-03-01T10:00:00.000100"),
    ],
)
def test_unusual_values_can_be_selected(wanted: str, other: str, where: str) -> None:
    assert kept([other, wanted], where) == [wanted]


@pytest.mark.parametrize(
    ("values", "where"),
    [
        (["13/05/2026", "03/05/2026"], "text>=2026-01-01"),
        (["13/05/2026", "03/05/2026"], "text!=2026-05-03"),
    ],
)
def test_fields_that_make_a_condition_ambiguous(values: list[str], where: str) -> None:
    with pytest.raises(ValueError, match="is ambiguous"):
        kept(values, where)


def test_booleans_match_in_any_case() -> None:
    assert kept(["True", "true", "false"], "text=true") == ["True", "true"]


def test_a_time_format_holds_for_the_value_and_the_fields() -> None:
    frame = pd.DataFrame({"day": ["13/05/2026", "03/05/2026", "01/06/2026"]})
    assert top(frame, where="day>=04/05/2026", time_format="%d/%m/%Y").total == 2
    with pytest.raises(ValueError, match="a time in the given format"):
        top(PLAYS, field="track", where="day!=02/03/2026", time_format="%d/%m/%Y")


def test_days_of_a_table_of_summaries(tmp_path: Path) -> None:
    table, now, before = (tmp_path / name for name in ("daily.parquet", "now", "before"))
    daily = summarize(PLAYS, field="track", weight="bit", by="country", time="day", per="day")
    daily.to_parquet(table)
    assert [read_schema(table).field(name).type.unit for name in ("start", "end")] == ["us"] * 2
    assert "--where 'start>=" in run("show", table, "--since", "2026-03-02").stderr

    command("merge", table, "--where", "start=2026-03-06", "--save", now)
    command("merge", table, "--where", "start<2026-03-06", "--save", before)
    (rose,) = command("rising", now, "--baseline", before, "-o", "json")
    assert (rose["total"], rose["baseline_total"], rose["rows"][0]["key"]) == (8, 7, "b")
    assert "no group passes" in run("merge", table, "--where", "country=FR", "--save", now).stderr

    note = "the keys are saved summaries"
    assert note in run("rising", table, "--baseline", table, "-f", "summary").stderr
    for data in daily, table:
        with pytest.warns(match=note):
            top(data, field="summary")
