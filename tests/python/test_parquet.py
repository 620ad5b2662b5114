"""Parquet as PyArrow writes it, with the types that are easy to misread."""

from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest
import topsketch
from pyarrow.parquet import write_table

ID = UUID("123e4567-e89b-12d3-a456-426614174000")
NEVER = datetime(9999, 12, 31, tzinfo=UTC)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.parquet"


@pytest.mark.parametrize(
    ("values", "keys"),
    [
        (pa.array(map(Decimal, ["420.00", "1.50", "0.00"])), ["0", "1.5", "420"]),
        (pa.array([Decimal(420)]), ["420"]),
        (pa.array([ID.bytes], pa.uuid()), [str(ID)]),
        (pa.array([b"US"], pa.binary(2)), ["US"]),
        (pa.array([NEVER]), ["9999-12-31T00:00:00"]),
    ],
)
def test_keys(path, values, keys):
    nested = pa.StructArray.from_arrays([values], ["inner"])
    table = pa.table({"list": [[1]] * len(values), "plain": values, "outer": nested})
    write_table(table, path, use_deprecated_int96_timestamps=True)
    for field in "plain", "outer.inner":
        assert [row.key for row in topsketch.top(path, field=field)] == keys


def test_int96_times_are_utc_in_any_zone(path):
    times = pa.array([datetime(2026, 3, 1, hour, 30, tzinfo=UTC) for hour in (22, 23)])
    write_table(pa.table({"k": ["a", "b"], "t": times}), path, use_deprecated_int96_timestamps=True)
    for later in {"where": "t>=2026-03-02"}, {"time": "t", "since": "2026-03-02"}:
        assert [row.key for row in topsketch.top(path, field="k", tz="CET", **later)] == ["b"]


def test_a_time_out_of_range_costs_only_its_row(path):
    times = pa.array([2**63 - 1, 1_772_359_200 * 10**6], pa.timestamp("us", "UTC"))
    write_table(pa.table({"k": ["a", "b"], "t": times}), path)
    with pytest.warns(match="1 malformed record.*row 1"):
        (day,) = topsketch.top(path, field="k", time="t", per="day")
    assert [row.key for row in day] == ["b"]


def test_a_pages_checksum_is_checked(path):
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    write_table(pa.table({"k": ["aaaa", "bbbb"]}), path, write_page_checksum=True, **plain)
    path.write_bytes(path.read_bytes().replace(b"bbbb", b"aaaa"))
    with pytest.raises(ValueError, match="damaged"):
        topsketch.top(path, field="k")
