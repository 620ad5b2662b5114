"""A chart as the rows of a DataFrame, and the options that choose it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.sql import types

from .. import _native, _values
from .._chart import Chart
from .._summaries import TopK
from .._values import Key, Size

_LEAST_MEMORY = 64 << 10


@dataclass(frozen=True)
class Request:
    k: int
    memory: int

    @classmethod
    def checked(cls, k: int, memory: Size | None) -> "Request":
        k = _values.rows(k)
        default = max(_LEAST_MEMORY, _native.BYTES_A_ROW * k)
        return cls(k, default if memory is None else _values.size(memory))

    def empty(self) -> TopK:
        return TopK(self.memory)


def fields(key_type: types.DataType) -> list[types.StructField]:
    number = types.LongType()
    columns = {"rank": types.IntegerType(), "key": key_type, "count": number, "lower": number}
    columns |= {"upper": number, "certain": types.BooleanType()}
    columns |= {"total": number, "unlisted_max": number}
    return [types.StructField(name, column) for name, column in columns.items()]


NAMES = [field.name for field in fields(types.NullType())]


def rows(chart: Chart) -> list[dict[str, Any]]:
    whole = {"total": chart.total, "unlisted_max": chart.unlisted_max}
    return [{"rank": rank, **row, **whole} for rank, row in enumerate(chart.to_dicts(), 1)]


def text_rows(chart: Chart) -> list[dict[str, Any]]:
    return [row | {"key": text(row["key"])} for row in rows(chart)]


def text(value: Key) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def check_group_names(names: list[str], taken: Sequence[str]) -> None:
    for name in names:
        if name.lower() in taken:
            raise ValueError(f"the result has its own column {name!r}; give the group another name")
