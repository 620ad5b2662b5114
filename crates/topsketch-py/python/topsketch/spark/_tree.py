"""Summarises each partition of a DataFrame, and merges the summaries as a tree."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, cast

import pyarrow
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import BinaryType, StructField, StructType

from .._summaries import TopK, loads

# The summaries that one task of the tree's middle merges for a group.
FAN_IN = 16

# Rows are sorted into groups this many at a time, so that each group's update is long.
_GROUPED_ROWS = 1 << 18

_Group = tuple[Any, ...]


def summaries(
    df: DataFrame, key: Column, weight: Column | None, groups: list[Column], like: TopK
) -> DataFrame:
    """A row for each group and each branch of the tree: the groups' columns, and `summary`."""
    names = group_names(len(groups))
    columns = [group.alias(name) for group, name in zip(groups, names, strict=True)]
    columns += [key.alias("key")] + ([] if weight is None else [weight.alias("weight")])
    events = df.select(*columns)
    schema = StructType([*(events.schema[name] for name in names), _SUMMARY])
    leaves = events.mapInArrow(partial(_summarise, like.to_bytes(), names), schema)
    branch = functions.floor(functions.spark_partition_id() / FAN_IN)
    return merged(leaves.withColumn("branch", branch), [*names, "branch"]).drop("branch")


def merged(parts: DataFrame, by: list[str]) -> DataFrame:
    """One `summary` for each value of the columns `by`."""

    def merge(table: Any) -> Any:
        summary = pyarrow.array([total(table).to_bytes()])
        return table.select(by).slice(0, 1).append_column("summary", summary)

    schema = StructType([*(parts.schema[name] for name in by), _SUMMARY])
    return parts.groupBy(*by).applyInArrow(merge, schema)


def total(table: Any) -> TopK:
    """The merge of a table's summaries. A shuffle gives them in any order, so they are sorted."""
    first, *others = sorted(table["summary"].to_pylist())
    summary = load(first)
    for other in others:
        summary.merge(load(other))
    return summary


def load(saved: bytes) -> TopK:
    return cast(TopK, loads(saved))


def group_names(count: int) -> list[str]:
    return [f"group{index}" for index in range(count)]


_SUMMARY = StructField("summary", BinaryType())


def _summarise(like: bytes, names: list[str], batches: Iterable[Any]) -> Iterator[Any]:
    empty, schema = load(like), None
    found: dict[_Group, TopK] = {}
    for table in _tables(batches, _GROUPED_ROWS if names else 0):
        schema = table.schema
        for group, columns in _grouped(table, names):
            if group not in found:
                found[group] = empty.copy()
            found[group].update(*columns)
    for group, summary in found.items():
        if schema is not None and summary.total:
            label = zip(names, group, strict=True)
            row = {name: pyarrow.array([value], schema.field(name).type) for name, value in label}
            yield pyarrow.record_batch(row | {"summary": pyarrow.array([summary.to_bytes()])})


def _tables(batches: Iterable[Any], least_rows: int) -> Iterator[Any]:
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += batch.num_rows
        if rows >= least_rows:
            yield pyarrow.Table.from_batches(held)
            held, rows = [], 0
    if held:
        yield pyarrow.Table.from_batches(held)


def _grouped(table: Any, names: list[str]) -> Iterator[tuple[_Group, list[Any]]]:
    """Each group, with its keys and any weights."""
    counted = table.drop_columns(names)
    if not names:
        yield (), counted.columns
        return
    numbered = table.select(names).append_column("row", pyarrow.arange(0, table.num_rows))
    groups = numbered.group_by(names, use_threads=False).aggregate([("row", "list")])
    labels = zip(*(groups[name].to_pylist() for name in names), strict=True)
    counted = counted.combine_chunks()
    for label, rows in zip(labels, groups["row_list"], strict=True):
        yield label, counted.take(rows.values).columns
