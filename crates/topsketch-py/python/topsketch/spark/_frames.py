"""`top`, `summarize` and `merge`: charts and summaries of any DataFrame."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow
from pyspark.sql import Column, DataFrame, functions, types
from pyspark.sql.pandas.types import to_arrow_schema

from .. import _native, _values
from .._chart import Chart
from .._summaries import TopK
from .._values import Size
from . import _columns, _result, _tree
from ._columns import Carrier, Name, Names


def top(
    df: DataFrame,
    key: Names | None = None,
    k: int = 10,
    *,
    by: Names | None = None,
    weight: Name | None = None,
    memory: Size | None = None,
    summary: Name | None = None,
) -> DataFrame:
    """The `k` most frequent values of `key`, for each value of `by`.

    The columns are those of `by`, then rank, key, count, lower, upper, certain, total and
    unlisted_max. Several keys make one struct. A row with a null key or weight is skipped.
    `memory` is the budget of one group in one partition.

    With `summary` in place of `key`, it charts the merge of that column's summaries. The keys
    then come as text.
    """
    request = _result.Request.checked(k, memory)
    if summary is not None:
        if any(option is not None for option in (key, weight, memory)):
            raise ValueError("summaries are counted already, so give no key, weight or memory")
        rows = _Rows(df, summary, by, None, _result.NAMES)
        return rows.charts(rows.sums(), request.k, types.StringType(), _result.text_rows)
    if key is None:
        raise TypeError("give key, the column to count, or summary, a column of summaries")
    rows = _Rows(df, key, by, weight, _result.NAMES)
    is_binary = _columns.type_of(rows.df, rows.values[0]) == types.BinaryType()
    if is_binary and rows.value_names == ["summary"]:
        warnings.warn(
            'the column "summary" is counted as keys; for its summaries, give summary="summary"',
            stacklevel=2,
        )
    named = [part.alias(name) for part, name in zip(rows.values, rows.value_names, strict=True)]
    whole_key = rows.values[0] if len(named) == 1 else functions.struct(*named)
    carrier = Carrier(rows.df, whole_key, _columns.NATIVE_KEYS)
    parts = rows.counts(carrier.packed, request.empty())
    charts = rows.charts(parts, request.k, carrier.packed_type, _result.rows)
    return charts.withColumn("key", carrier.unpacked("key"))


def summarize(
    df: DataFrame,
    key: Names,
    *,
    by: Names | None = None,
    weight: Name | None = None,
    memory: Size | None = None,
) -> DataFrame:
    """The columns of `by`, and `summary`: the bytes of a `TopK` of each group's keys.

    Strings, binaries and integers are counted as they are, and other types as their text. Several
    keys are joined by tabs. A row with a null key or weight is skipped. `memory` is the budget of
    each summary, 256 KiB by default.
    """
    like = TopK(_native.GROUP_BUDGET if memory is None else _values.size(memory))
    rows = _Rows(df, key, by, weight, ["summary"])
    return rows.summaries(rows.counts(_columns.as_text(rows.df, rows.values), like))


def merge(df: DataFrame, summary: Name = "summary", *, by: Names | None = None) -> DataFrame:
    """The columns of `by`, and `summary`: the sum of each group's summaries.

    The sum has the largest budget among them. A null is skipped.
    """
    rows = _Rows(df, summary, by, None, ["summary"])
    return rows.summaries(rows.sums())


class _Rows:
    """The rows in which none of `values` is null. `taken` are the result's own columns."""

    def __init__(
        self,
        df: DataFrame,
        values: Names,
        by: Names | None,
        weight: Name | None,
        taken: Sequence[str],
    ) -> None:
        if not isinstance(df, DataFrame):
            raise TypeError(
                f"expected a Spark DataFrame, not {type(df).__module__}.{type(df).__name__}; "
                "topsketch.top and topsketch.summarize take other tables"
            )
        if df.isStreaming:
            raise ValueError(
                "a stream has no final chart; use topsketch.spark.sink in foreachBatch"
            )
        wanted, groups = _columns.listed(values), _columns.listed(by)
        if not wanted:
            raise ValueError("key names no column")
        self.labels = df.select(*groups).columns
        _result.check_group_names(self.labels, taken)
        self.value_names = df.select(*wanted).columns
        df, found = _columns.selected(df, [*wanted, *groups, *([] if weight is None else [weight])])
        self.values, groups = found[: len(wanted)], found[len(wanted) :][: len(groups)]
        for part in self.values:
            df = df.where(part.isNotNull())
        self.df = df
        self.weight = None if weight is None else _columns.weights(df, found[-1])
        self.carriers = [Carrier(df, group, _columns.NATIVE_GROUPS) for group in groups]
        self.packed = [carrier.packed for carrier in self.carriers]
        self.names = _tree.group_names(len(groups))

    def counts(self, key: Column, like: TopK) -> DataFrame:
        """The tree's branches, if the values are keys."""
        return _tree.summaries(self.df, key, self.weight, self.packed, like)

    def sums(self) -> DataFrame:
        """The tree's branches, if the values are summaries."""
        kinds = [_columns.type_of(self.df, part) for part in self.values]
        if kinds != [types.BinaryType()]:
            found = ", ".join(kind.simpleString() for kind in kinds)
            raise TypeError(f"summaries are one binary column, not {found}; summarize makes them")
        return _tree.sums(self.df, self.values[0], self.packed)

    def summaries(self, branches: DataFrame) -> DataFrame:
        return _tree.merged(branches, self.names).select(*self._groups(), "summary")

    def charts(
        self,
        branches: DataFrame,
        k: int,
        key_type: types.DataType,
        rows_of: Callable[[Chart], list[dict[str, Any]]],
    ) -> DataFrame:
        # The function goes to the executors, so it must not hold `self`, which holds a DataFrame.
        names, columns = self.names, types.StructType(_result.fields(key_type))
        arrow_columns = to_arrow_schema(columns)

        def chart(table: Any) -> Any:
            rows = rows_of(_tree.load(_tree.total(table)).top(k))
            result = pyarrow.Table.from_pylist(rows, arrow_columns)
            for name in names:
                result = result.append_column(name, pyarrow.repeat(table[name][0], len(rows)))
            return result

        schema = types.StructType([*columns, *(branches.schema[name] for name in names)])
        result = branches.groupBy(*names).applyInArrow(chart, schema)
        return result.select(*self._groups(), *columns.names)

    def _groups(self) -> list[Column]:
        each = zip(self.carriers, self.names, self.labels, strict=True)
        return [carrier.unpacked(name).alias(label) for carrier, name, label in each]
