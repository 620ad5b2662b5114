"""A frame's keys and groups come back as they went in, and as DuckDB spells them when saved."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import topsketch
from pyarrow import compute
from topsketch import summarize, top

NOON = datetime(2026, 3, 1, 12)
MONTHS = [pd.Period("2026-03"), pd.Period("2026-04")]

# The values of each list differ from one another.
SHARED = {
    "integers": [-(2**63), 2**53 + 1, 2**53],
    "bytes": [b"", b"\xff", b"\xff\xff", b"\xffnull", b"\xffempty"],
    "booleans": [True, False],
    "floats": [0.1, 1.0, 1e16, 1e-5, float("inf")],
    "decimals": [Decimal("1.50"), Decimal("-0.05")],
    "dates": [date(2026, 3, 1), date(1, 1, 1), date(9999, 12, 31)],
    "times": [time(10), time(10, 0, 0, 500)],
    "naive": [NOON, NOON + timedelta(microseconds=10), datetime(1969, 12, 31, 23, 59, 59, 500)],
    "instants": [NOON.replace(tzinfo=UTC), NOON.replace(second=1, tzinfo=UTC)],
    "durations": [timedelta(hours=2), timedelta(milliseconds=-1)],
    "lists": [[], [""], ["a", "b"], ["a, b"], [None], ["NULL"], ["'"], ["\\"], [" a"]],
    "structs": [{"a": 1, "b": "x"}, {"a": 1, "b": None}, {"a": None, "b": "x}"}],
}
OBJECTS = {
    "tuples": [(1, "a"), (1, "b"), ("1", "a"), ((1,), "a")],
    "mixed": [1, "1", b"1", 1.5, (1,), [1], date(2026, 3, 1), "2026-03-01"],
    "large": [2**64, 2**64 + 1],
    "uuids": [UUID(int=1), UUID(int=2)],
    "dicts": [{"a": 1}, {"a": 1, "b": None}],
    "years": [pd.Period("2026", "Y-DEC"), pd.Period("2026", "Y-JUN")],
}
DTYPES = {
    "periods": (MONTHS, "period[M]"),
    "intervals": ([pd.Interval(0, 1), pd.Interval(1, 2)], "interval[int64, right]"),
    "categories": (["b", "a"], pd.CategoricalDtype(["unused", "b", "a"], ordered=True)),
    "categories of periods": (MONTHS, "category"),
    "nanoseconds": ([pd.Timestamp(1), pd.Timestamp(2)], "datetime64[ns]"),
    "zoned": ([pd.Timestamp(NOON, tz="Asia/Tokyo")], "datetime64[ns, Asia/Tokyo]"),
    "nullable": ([2**53 + 1, 2**53], "Int64"),
    "unsigned": ([2**64 - 1, 0], "uint64"),
}


def repeated(values):
    """The first is the most frequent."""
    return [value for at, value in enumerate(values) for _ in range(len(values) - at)]


def check(frame, values):
    chart, charts = top(frame, field="x"), top(frame, field="x", by="x")
    assert [(row.key, row.count) for row in chart] == list(
        zip(values, range(len(values), 0, -1), strict=True)
    )
    assert all(isinstance(row.key, type(value)) for row, value in zip(chart, values, strict=True))
    assert [it.group for it in sorted(charts, key=lambda it: -it.total)] == values
    assert chart.to_pandas()["key"].tolist() == values
    assert len(charts.to_arrow()) == len(charts.to_polars()) == len(values)
    assert "Total" in repr(charts) and "Total" in charts._repr_html_()
    return chart


@pytest.mark.parametrize("values", SHARED.values(), ids=SHARED)
def test_types_that_all_libraries_have(values):
    table = pa.table({"x": repeated(values)})
    assert check(table, values).to_arrow()["key"].type == table["x"].type
    frame = pl.from_arrow(table)
    assert check(frame, values).to_polars()["key"].dtype == frame["x"].dtype
    check(pd.DataFrame({"x": pd.Series(repeated(values), dtype=object)}), values)


@pytest.mark.parametrize("values", OBJECTS.values(), ids=OBJECTS)
def test_objects(values):
    check(pd.DataFrame({"x": pd.Series(repeated(values), dtype=object)}), values)
    check(pl.Series("x", repeated(values), dtype=pl.Object), values)


@pytest.mark.parametrize(("values", "dtype"), DTYPES.values(), ids=DTYPES)
def test_types_of_pandas(values, dtype):
    frame = pd.DataFrame({"x": pd.Series(repeated(values), dtype=dtype)})
    assert check(frame, values).to_pandas()["key"].dtype == frame["x"].dtype


def test_other_ways_to_store_a_column():
    check(pd.DataFrame({"x": pd.arrays.SparseArray(repeated([0, 5]))}), [0, 5])
    check(pa.table(pd.DataFrame({"x": repeated(MONTHS)})), MONTHS)
    uuids = OBJECTS["uuids"]
    check(pa.table({"x": pa.array([it.bytes for it in repeated(uuids)], pa.uuid())}), uuids)
    check(pl.Series("x", [{"a": 1, "b": None}]), [{"a": 1, "b": None}])
    check(pa.table({"x": compute.run_end_encode(pa.array([0.5]))}), [0.5])
    assert top(pd.MultiIndex.from_tuples([(1, "a")]))[0].key == (1, "a")
    with pytest.warns(match="left out 1 record"):
        assert [row.key for row in top(np.ma.array([2**53 + 1, 2], mask=[0, 1]))] == [2**53 + 1]
    for dtype in pl.Categorical, pl.Enum(["b", "a"]):
        check(pl.Series("x", repeated(["a", "b"]), dtype), ["a", "b"])
    check(pl.Series("x", repeated([1, 2]), pl.Int128), [1, 2])
    check(pl.Series("x", repeated([[1, 2], [2, 1]]), pl.Array(pl.Int8, 2)), [[1, 2], [2, 1]])


def test_a_key_is_found_in_the_last_row():
    days = np.arange(20_000).astype("datetime64[D]")
    frame = pa.table({"day": days, "weight": np.arange(20_000)})
    assert top(frame, field="day", weight="weight", k=1, exact=True)[0].key == days[-1]


def test_equal_values_are_one_key():
    for values in [0.0, -0.0], [Decimal("1.5"), Decimal("1.50")], [(1, 2), (1.0, 2.0)]:
        assert [row.count for row in top(pd.Series(values))] == [2]
    assert [row.count for row in top(pd.Series([{"a": 1, "b": 2}, {"b": 2, "a": 1}]))] == [2]


def test_nan_is_what_its_library_takes_it_for():
    columns = {"key": ["a"] * 4, "x": [float("nan"), -float("nan"), None, 1.0]}

    def groups(frame):
        return {str(chart.group): chart.total for chart in top(frame, field="key", by="x")}

    assert groups(pl.DataFrame(columns)) == {"1.0": 1, "nan": 2, "None": 1}
    assert groups(pd.DataFrame(columns)) == {"1.0": 1, "None": 3}
    with pytest.warns(match="left out 3 records"):
        assert top(pd.Series(columns["x"])).total == 1


@pytest.fixture(scope="module")
def connection():
    connection = duckdb.connect(config={"allow_unsigned_extensions": True})
    topsketch.duckdb.load(connection)
    return connection


SAVED = SHARED | {"text": ["", "a"], "unsigned": np.array([2**64 - 1, 1], "uint64")}


@pytest.mark.parametrize("values", SAVED.values(), ids=SAVED)
def test_summaries_merge_with_those_of_duckdb(connection, values):
    events = pa.table({"x": repeated(values)})
    connection.register("events", events).register("ours", summarize(events))
    ((saved,),) = connection.execute(
        """select topsketch_merge(summary)
        from (from ours union all select topsketch_agg(x) from events)"""
    ).fetchall()
    merged = topsketch.loads(saved)
    assert [row.count for row in merged.top()] == list(range(2 * len(values), 0, -2))
    assert merged.memory == 256 << 10
