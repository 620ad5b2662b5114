"""`top`: the chart of any DataFrame."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow
from pyspark.sql import Column, DataFrame, functions, types
from pyspark.sql.pandas.types import to_arrow_schema

from .._values import Size
from . import _result, _tree

Name: TypeAlias = str | Column
Names: TypeAlias = Name | Sequence[Name]

_NATIVE_KEYS = types.StringType | types.BinaryType | types.IntegralType
_NATIVE_GROUPS = _NATIVE_KEYS | types.DateType | types.BooleanType

# JSON has only milliseconds by default.
_JSON = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
    "timeZone": "UTC",
}


def top(
    df: DataFrame,
    key: Names,
    k: int = 10,
    *,
    by: Names | None = None,
    weight: Name | None = None,
    memory: Size | None = None,
) -> DataFrame:
    """The `k` most frequent values of `key`, for each value of `by`.

    The columns are those of `by`, then rank, key, count, lower, upper, certain, total and
    unlisted_max. Several keys make one struct. A row with a null key or weight is skipped.
    `memory` is the budget of one group in one partition.
    """
    request = _result.Request.checked(k, memory)
    if df.isStreaming:
        raise ValueError("a stream has no final chart; use topsketch.spark.sink in foreachBatch")
    keys, groups = _listed(key), _listed(() if by is None else by)
    if not keys:
        raise ValueError("key names no column")
    labels = df.select(*groups).schema.fields
    _result.check_group_names([label.name for label in labels])
    fields = df.select(*keys).columns
    df, found = selected(df, [*keys, *groups, *([] if weight is None else [weight])])
    keys, groups = found[: len(keys)], found[len(keys) :][: len(groups)]
    weight = None if weight is None else found[-1]
    for part in keys:
        df = df.where(part.isNotNull())
    parts_named = [part.alias(name) for part, name in zip(keys, fields, strict=True)]
    whole_key = keys[0] if len(keys) == 1 else functions.struct(*parts_named)
    key_carrier = _Carrier(df, whole_key, _NATIVE_KEYS)
    carriers = [_Carrier(df, group, _NATIVE_GROUPS) for group in groups]
    packed = [carrier.packed for carrier in carriers]
    parts = _tree.summaries(df, key_carrier.packed, weights(df, weight), packed, request.empty())

    names = _tree.group_names(len(groups))
    columns = types.StructType(_result.fields(key_carrier.packed_type))
    arrow_columns = to_arrow_schema(columns)

    def chart(table: Any) -> Any:
        rows = _result.rows(_tree.total(table).top(request.k))
        result = pyarrow.Table.from_pylist(rows, arrow_columns)
        for name in names:
            result = result.append_column(name, pyarrow.repeat(table[name][0], len(rows)))
        return result

    schema = types.StructType([*columns, *(parts.schema[name] for name in names)])
    result = parts.groupBy(*names).applyInArrow(chart, schema)
    shown = [
        carrier.unpacked(name).alias(label.name)
        for carrier, name, label in zip(carriers, names, labels, strict=True)
    ]
    return result.withColumn("key", key_carrier.unpacked("key")).select(*shown, *columns.names)


def column(name: Name) -> Column:
    return functions.col(name) if isinstance(name, str) else name


def selected(df: DataFrame, names: Sequence[Name]) -> tuple[DataFrame, list[Column]]:
    """Only these columns. One such as `explode` is allowed in a select and nowhere else."""
    df = df.select(*map(column, names)).toDF(*(f"column{at}" for at in range(len(names))))
    return df, [functions.col(name) for name in df.columns]


def type_of(df: DataFrame, values: Column) -> types.DataType:
    return df.select(values).schema[0].dataType


def weights(df: DataFrame, name: Name | None) -> Column | None:
    if name is None:
        return None
    found = type_of(df, column(name))
    if not isinstance(found, types.NumericType):
        raise TypeError(f"a weight is a whole number, not {found.simpleString()}")
    return column(name)


def _listed(names: Names) -> list[Column]:
    return [column(name) for name in ([names] if isinstance(names, str | Column) else names)]


class _Carrier:
    """Carries a column through Python: as it is if its type is `native`, and else as JSON."""

    def __init__(self, df: DataFrame, values: Column, native: Any) -> None:
        self.own_type = type_of(df, values)
        self.is_native = isinstance(self.own_type, native)
        if isinstance(self.own_type, types.FloatType | types.DoubleType):
            # Spark groups -0.0 with 0.0.
            values = functions.when(values == 0, functions.abs(values)).otherwise(values)
        as_json = functions.to_json(functions.struct(values.alias("value")), _JSON)
        self.packed = values if self.is_native else as_json
        self.packed_type = self.own_type if self.is_native else types.StringType()

    def unpacked(self, name: str) -> Column:
        if self.is_native:
            return functions.col(name)
        schema = types.StructType([types.StructField("value", self.own_type)])
        return functions.from_json(name, schema, _JSON)["value"]
