"""`top`, `rising` and `summarize` on tables, against exact counts and against files."""

import pickle
import subprocess
import sys
import typing
from collections import Counter
from datetime import UTC, date, datetime, timedelta

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import topsketch
from support import zipf
from topsketch import TopK, loads, rising, summarize, top

pytestmark = pytest.mark.filterwarnings("ignore:Arrow output on a DB-API result")

ROWS = 30_000
START = datetime(2026, 3, 1, tzinfo=UTC)
PLAYS = pa.table(
    {
        "at": [START + timedelta(seconds=9 * row) for row in range(ROWS)],
        "country": [("DE", "FR", "a country with a long name")[row % 7 % 3] for row in range(ROWS)],
        "genre": [row % 11 for row in range(ROWS)],
        "track": [f"Track-{n}" * (1 + n % 2) for n in zipf(ROWS, 500)],
        "ms": [row % 13 for row in range(ROWS)],
    }
)
TABLES = {
    "pandas": lambda table: table.to_pandas(),
    "pandas in Arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "polars in chunks": lambda table: in_chunks(pl.from_arrow(table)),
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "chunks": lambda table: pa.concat_tables([table[:1], table[1:1], table[1:]]),
    "stream": lambda table: table.to_reader(9_001),
    "relation": lambda table: duckdb.connect().from_arrow(table),
    "cursor": lambda table: duckdb.connect().register("t", table).execute("from t"),
}


def in_chunks(frame):
    """Each column is cut at another row."""
    cuts = enumerate(frame, len(frame) // 3)
    return pl.DataFrame([pl.concat([it[:cut], it[cut:]], rechunk=False) for cut, it in cuts])


def counts(chart):
    assert all(row.lower == row.upper for row in chart)
    return {row.key: row.count for row in chart}


def column(name):
    return PLAYS[name].to_pylist()


@pytest.fixture(scope="module")
def csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "plays.csv"
    PLAYS.to_pandas().to_csv(path, index=False)
    return path


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_each_library(make):
    assert counts(top(make(PLAYS), field="track", k=500)) == Counter(column("track"))
    truth = Counter()
    for row in PLAYS.to_pylist():
        truth[row["at"].date(), (row["country"], row["genre"]), row["track"]] += row["ms"]
    options = {"by": ["country", "genre"], "weight": "ms", "time": "at", "per": "day"}
    charts = top(make(PLAYS), field="track", k=500, **options)
    found = {(it.start.date(), it.group, row.key): row.count for it in charts for row in it}
    assert found == +truth
    labels = [(chart.start, chart.group) for chart in charts]
    assert labels == sorted(labels)


@pytest.mark.parametrize(
    "options",
    [
        {"by": "country", "memory": "2KiB"},
        {"by": "country", "memory": "1KiB", "exact": True, "k": 20},
        {"time": "at", "window": "1d", "every": "6h"},
        {"time": "at", "per": "day", "tz": "Asia/Tokyo", "by": "country", "distinct": "ms"},
        {"time": "at", "since": "2026-03-02", "where": ["ms>3", "country!=DE"], "above": "1%"},
        {"field": ["country", "TRACK|lower"], "by": "country|lower"},
        {"field": "country", "words": True, "by": "country"},
        {"by": 2, "match": r"-(\d)"},
    ],
)
def test_the_options_of_files(csv, options):
    options = {"field": "track"} | options
    results = top(PLAYS, **options), top(csv, **options)
    ours, theirs = ([it] if isinstance(it, topsketch.Chart) else it for it in results)
    assert [chart.to_dict() for chart in ours] == [chart.to_dict() for chart in theirs]
    assert ours[0].rows


@pytest.mark.parametrize("side", [{"at": "2026-03-03", "time": "at"}, {"focus": "ms>6"}])
def test_rising_within_a_frame(csv, side):
    ours, theirs = (rising(it, field="track", by="country", **side) for it in (PLAYS, csv))
    assert ours == theirs and all(chart.rows for chart in ours)


def test_rising_between_frames():
    days = [date(2026, 3, day) for day in (1, 2, 3)]
    now = pl.DataFrame({"key": [days[0], days[1], days[1]], "on": days[0]})
    baseline = pa.table({"on": [days[0], days[0], days[2]], "key": [days[0]] * 3})
    with pytest.warns(match="1 group with events on only one side"):
        charts = rising(now, baseline, field="key", by="on")
    found = [(chart.group, [(row.key, row.rise_lower) for row in chart]) for chart in charts]
    assert found == [(days[0], [(days[1], 2)]), (days[2], [])]
    assert charts.to_polars().select("group", "rank", "total", "baseline_total").rows() == [
        (days[0], 1, 3, 2)
    ]
    pairs = rising(pd.Series([(1, 2), (3, 4)], name="a"), pd.Series([(1.0, 2.0)], name="b"))
    assert [row.key for row in pairs] == [(3, 4)]
    with pytest.raises(TypeError, match="holds int now and Float64 in the baseline"):
        rising(pd.Series([1]), pd.Series([1.0]))


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_empty_strings_nulls_and_tabs(make):
    texts = ["", "a", "a\t", "\ta", "a\\t", "\\", "a\0b", "a\0c", "null", None]
    pairs = [(a, b) for at, a in enumerate(texts) for b in texts for _ in range(1 + at)]
    table = pa.table(dict(zip("ab", zip(*pairs, strict=True), strict=True)))
    with pytest.warns(match='left out 145 records .* the frame, row 10: field "b" has no value'):
        chart = top(make(table), field=["a", "b"], k=100)
    assert counts(chart) == Counter(pair for pair in pairs if None not in pair)
    with pytest.warns(match="left out"):
        charts = top(make(table), field="a", by="b")
        by_both = top(make(table), field="a", by=["a", "b"])
        different = top(make(table), field="a", distinct="b", exact=True)
    keyed = Counter(pair for pair in pairs if pair[0] is not None)
    assert {(row.key, chart.group): row.count for chart in charts for row in chart} == keyed
    assert {chart.group: chart.total for chart in by_both} == keyed
    assert counts(different) == dict.fromkeys(texts[:-1], 9)


def test_paths_into_columns():
    frame = pl.DataFrame(
        {
            "tags": [[date(2026, 1, 1), date(2026, 1, 2)], [date(2026, 1, 2)], []],
            "user": [{"id": 7}, {"id": 8}, {"id": 9}],
            "json": ['{"a": 1}'] * 3,
        }
    )
    assert counts(top(frame, field=["user.id", "tags[]", "json.a"])) == {
        (7, date(2026, 1, 1), "1"): 1,
        (7, date(2026, 1, 2), "1"): 1,
        (8, date(2026, 1, 2), "1"): 1,
    }
    uneven = pd.DataFrame({"user": [{"id": "a"}, {"id": "a", "age": 3}]})
    assert counts(top(uneven, field="user.id")) == {"a": 2}


def test_a_column_is_counted_unless_it_names_files(csv):
    names = [str(csv), "no such file", "no such file"]
    for make in pd.Series, pd.Index, pd.Categorical, pl.Series, pa.array, np.array:
        assert counts(top(make(names))) == Counter(names)
    for make in pd.Series, pl.Series, np.array:
        assert top(make([str(csv)] * 2), field="track").total == 2 * ROWS
    with pytest.raises(FileNotFoundError):
        top(pd.Series([csv.with_name("missing")]))


def test_conversions():
    frame = pd.DataFrame({"count": [1, 1, 2], "b": list("xxy"), "c": [True] * 3, "d": [0.5] * 3})
    charts = top(frame, field=["count", "b"], by=["c", "d"], k=1)
    labels, numbers = {"c": True, "d": 0.5}, {"count": 2, "lower": 2, "upper": 2, "certain": True}
    row = labels | {"count_": 1, "b": "x"} | numbers
    assert charts.to_dicts() == charts[0].to_dicts() == charts.to_arrow().to_pylist() == [row]
    assert pickle.loads(pickle.dumps(charts)).to_pandas().to_dict("records") == [row]
    assert charts.to_polars().to_dicts() == [row | {"rank": 1, "total": 3, "unlisted_max": 1}]
    assert repr(charts).split()[:6] == ["True,", "0.5", "#", "count", "b", "count"]
    nothing = top(frame[:0], field=["count", "b"], by=["c", "d"])
    assert nothing.to_pandas().dtypes.equals(charts.to_pandas().dtypes)
    assert nothing.to_polars().columns == charts.to_polars().columns


def test_rows_are_plain_dataclasses(csv):
    chart = top(csv, field="track", k=3)
    assert pl.DataFrame(chart.rows).to_dicts() == chart.to_dicts()
    assert chart.to_polars()["rank"].to_list() == [1, 2, 3]
    for kind in topsketch.Row, topsketch.RisingRow, topsketch.Chart, topsketch.Rising:
        assert typing.get_type_hints(kind).keys() & {"key", "rows"}


def test_plot(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    chart = top(PLAYS, field="track", k=30, memory="2KiB", threads=1)
    assert {row.certain for row in chart} == {True, False}
    ax = chart.plot()
    spans = {(bar.get_x(), bar.get_x() + bar.get_width(), bar.get_hatch()) for bar in ax.patches}
    doubts = {(row.lower, row.upper, "////") for row in chart if row.lower < row.upper}
    assert doubts and spans == doubts | {(0, row.lower, None) for row in chart}
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels == [row.key if row.certain else f"? {row.key}" for row in chart]
    figure = top(pd.DataFrame({"key": r"$\oops$", "by": range(13)}), field="key", by="by").plot()
    figure.canvas.draw()
    assert figure.get_suptitle() == "The first 12 of 13 charts"


@pytest.mark.parametrize("tz", ["UTC", "Europe/Berlin"])
def test_titles_stay_apart_and_inside_the_figure(monkeypatch, tz):
    monkeypatch.setenv("MPLBACKEND", "agg")
    frame = pd.DataFrame({"key": "x" * 40, "by": ["", "DE", "a long name " * 9], "at": START})
    figure = top(frame, field="key", by="by", time="at", per="day", tz=tz).plot()
    figure.canvas.draw()
    edges = [x for ax in figure.axes for x in ax.title.get_window_extent().intervalx]
    assert [0, *edges, figure.bbox.width] == sorted([0, *edges, figure.bbox.width])
    day = "2026-03-01 to 2026-03-02" if tz == "UTC" else "2026-02-28 23:00 to\n2026-03-01 23:00"
    assert figure.axes[0].get_title() == f"''\n{day} UTC"


def test_a_wrong_kind_of_input_is_named():
    frame = PLAYS.to_pandas()
    saved, chart = summarize(frame, field="track", by="genre")["summary"], top(frame["track"])
    for call, cause in [
        (lambda: rising(saved[0], saved[1]), "topsketch.loads"),
        (lambda: rising(chart, chart), "a chart has only its top rows"),
        (lambda: top(frame.groupby("genre"), field="track"), "not its groups"),
        (lambda: top(pl.from_arrow(PLAYS).group_by("genre"), field="track"), "not its groups"),
        (lambda: loads(saved), "not a column"),
    ]:
        with pytest.raises(TypeError, match=cause):
            call()
    assert loads(np.frombuffer(saved[0], np.uint8)).total == column("genre").count(0)


@pytest.mark.parametrize(
    ("name", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame), ("relation", pa.Table)]
)
def test_summarize(name, kind):
    table = summarize(TABLES[name](PLAYS), field="track", by="genre", time="at", per="day")
    assert isinstance(table, kind)
    rows = pa.table(table).to_pylist()
    assert list(rows[0]) == ["start", "end", "genre", "summary"]
    found = {
        (row["start"].date(), row["genre"], key): count
        for row in rows
        for key, count in counts(loads(row["summary"]).top(500)).items()
    }
    days = [time.date() for time in column("at")]
    assert found == Counter(zip(days, column("genre"), column("track"), strict=True))


@pytest.mark.parametrize(
    "keys",
    [PLAYS["track"], PLAYS["ms"], PLAYS["ms"].cast("uint64"), PLAYS["track"].cast("binary")],
    ids=["str", "int", "unsigned", "bytes"],
)
def test_a_summary_has_the_bytes_of_a_top_k(keys):
    twin = TopK("256KiB")
    twin.update(keys.combine_chunks())
    assert summarize(keys)["summary"].to_pylist() == [twin.to_bytes()]


def test_summarize_files(csv):
    rows = summarize(csv, field="ms", by=["country", "genre"], distinct="track").to_pylist()
    found = {
        (row["country"], int(row["genre"]), int(key)): count
        for row in rows
        for key, count in counts(loads(row["summary"]).top(20)).items()
    }
    different = set(zip(*map(column, ["country", "genre", "ms", "track"]), strict=True))
    assert found == Counter(row[:3] for row in different)
    assert loads(rows[0]["summary"]).key_type is str


def test_summaries_of_integers_shrink():
    frame = pl.DataFrame({"key": range(ROWS), "by": [row % 3 for row in range(ROWS)]})
    with pytest.warns(match="summaries were shrunk"):
        table = summarize(frame, field="key", by="by", max_memory="64KiB")
    assert [loads(saved).total for saved in table["summary"]] == [ROWS // 3] * 3


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, TypeError, "column with field; the columns are at, country"),
        ({"field": "trak"}, ValueError, 'no column "trak"; the columns are at, country'),
        ({"field": "track", "per": "day"}, ValueError, "name their column with time"),
        ({"field": "track", "delimiter": ";"}, TypeError, "delimiter is an option of files"),
        ({"field": "track", "weight": "country"}, ValueError, 'row 1: the weight "DE" is not a'),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        top(PLAYS, **options)


def test_a_frame_is_not_compared_with_files(csv):
    for sides in (PLAYS, csv), (csv, PLAYS):
        with pytest.raises(TypeError, match="tables on both sides"):
            rising(*sides, field="track")


def test_polars_needs_no_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import datetime, polars, topsketch
frame = polars.DataFrame({"on": [datetime.date(2026, 3, 1)], "by": [1]})
assert topsketch.top(frame, field=["on", "by"]).to_polars().select("on", "by").equals(frame)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
