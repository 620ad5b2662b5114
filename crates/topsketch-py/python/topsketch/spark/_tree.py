"""Summarises each partition of a DataFrame, and merges the summaries as a tree."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow
from pyarrow import compute
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import BinaryType, StructField, StructType

from .. import _native
from .._saved import loads
from .._summaries import TopK

# The summaries that one task of the tree's middle merges for a group.
FAN_IN = 16

# Groups are numbered for this many rows at a time, since Python sees each of them once each time.
_NUMBERED_ROWS = 1 << 18

_Group = tuple[Any, ...]


def summaries(
    df: DataFrame, key: Column, weight: Column | None, groups: list[Column], like: TopK
) -> DataFrame:
    """A row for each group and each branch of the tree: the groups' columns, and `summary`.

    No key may be null.
    """
    columns = [key.alias("key")] + ([] if weight is None else [weight.alias("weight")])
    return _branches(df, groups, columns, partial(_summarise, like.to_bytes()))


def sums(df: DataFrame, summary: Column, groups: list[Column]) -> DataFrame:
    """The rows that `summaries` gives, from a column of summaries. None may be null."""
    return _branches(df, groups, [summary.alias("summary")], _add_up)


def _branches(
    df: DataFrame,
    groups: list[Column],
    columns: list[Column],
    leaf: Callable[[list[str], Iterable[Any]], Iterator[Any]],
) -> DataFrame:
    names = group_names(len(groups))
    named = [group.alias(name) for group, name in zip(groups, names, strict=True)]
    rows = df.select(*named, *columns)
    schema = StructType([*(rows.schema[name] for name in names), _SUMMARY])
    leaves = rows.mapInArrow(partial(leaf, names), schema)
    branch = functions.floor(functions.spark_partition_id() / FAN_IN)
    return merged(leaves.withColumn("branch", branch), [*names, "branch"]).drop("branch")


def merged(parts: DataFrame, by: list[str]) -> DataFrame:
    """One `summary` for each value of the columns `by`."""

    def merge(table: Any) -> Any:
        summary = pyarrow.array([total(table)])
        return table.select(by).slice(0, 1).append_column("summary", summary)

    schema = StructType([*(parts.schema[name] for name in by), _SUMMARY])
    return parts.groupBy(*by).applyInArrow(merge, schema)


def total(table: Any) -> bytes:
    """The merge of a table's summaries. A shuffle gives them in any order, so they are sorted."""
    return _native.merge_saved(sorted(table["summary"].to_pylist()))


def load(saved: bytes) -> TopK:
    summary = loads(saved)
    if not isinstance(summary, TopK):
        raise TypeError("a Count-Min lists no keys; a TopK does")
    return summary


def group_names(count: int) -> list[str]:
    return [f"group{index}" for index in range(count)]


_SUMMARY = StructField("summary", BinaryType())


def _summarise(like: bytes, names: list[str], batches: Iterable[Any]) -> Iterator[Any]:
    if not names:
        summary = load(like)
        for batch in batches:
            summary.update(*batch.columns)
        if summary.total:
            yield _row([], (), summary.to_bytes())
        return
    counted, fields = _native.Table(load(like)), []
    numbers: dict[_Group, int] = {}
    for table in _tables(batches, _NUMBERED_ROWS):
        fields = [table.schema.field(name) for name in names]
        weights = table["weight"] if "weight" in table.column_names else None
        counted.update(_numbered(table, names, numbers), table["key"], weights)
    groups = list(numbers)
    for number, saved in counted.take():
        yield _row(fields, groups[number], saved)


def _add_up(names: list[str], batches: Iterable[Any]) -> Iterator[Any]:
    numbers: dict[_Group, int] = {}
    held: dict[int, list[bytes]] = {}
    fields = []
    for table in _tables(batches, 1):
        fields = [table.schema.field(name) for name in names]
        found = _numbered(table, names, numbers).to_pylist() if names else [0] * len(table)
        for number, saved in zip(found, table["summary"].to_pylist(), strict=True):
            held.setdefault(number, []).append(saved)
        for number in set(found):
            held[number] = [_native.merge_saved(held[number])]
    groups = list(numbers) or [()]
    for number, (saved,) in held.items():
        yield _row(fields, groups[number], saved)


def _row(fields: list[Any], group: _Group, saved: bytes) -> Any:
    label = zip(fields, group, strict=True)
    row = {field.name: pyarrow.array([value], field.type) for field, value in label}
    return pyarrow.record_batch(row | {"summary": pyarrow.array([saved])})


def _tables(batches: Iterable[Any], least_rows: int) -> Iterator[Any]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += batch.num_rows
        if rows >= least_rows:
            yield pyarrow.Table.from_batches(held)
            held, rows = [], 0
    if rows:
        yield pyarrow.Table.from_batches(held)


def _numbered(table: Any, names: list[str], numbers: dict[_Group, int]) -> Any:
    """The number of each row's group. New groups are added to `numbers`."""
    groups: list[_Group] = [()]
    places = pyarrow.scalar(0)
    for name in names:
        column = table[name].combine_chunks().dictionary_encode("encode")
        values = column.dictionary.to_pylist()
        pairs = compute.add(compute.multiply(places, len(values)), column.indices)
        pairs = pairs.dictionary_encode()
        found = (divmod(pair, len(values)) for pair in pairs.dictionary.to_pylist())
        groups = [(*groups[group], values[value]) for group, value in found]
        places = pairs.indices.cast("int64")
    return pyarrow.array([numbers.setdefault(group, len(numbers)) for group in groups]).take(places)
