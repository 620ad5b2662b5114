"""`sink`: sends each micro-batch's summaries to the trending service."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import Column, DataFrame, functions, types

from .. import _native, _values
from .._summaries import TopK
from .._values import Duration
from . import _tree
from ._columns import Name, selected, type_of, weights

# A batch is cut into payloads by its slices and groups alone, so that a replay cuts it alike.
_PAYLOAD_MEMORY = 16 << 20
_PAYLOADS_A_BATCH = 1 << 20

_Part = tuple[tuple[int, int], bytes | None, bytes]


def sink(
    server: str,
    chart: str,
    key: Name,
    *,
    by: Name | None = None,
    weight: Name | None = None,
    time: Name | None = None,
    id: str = "spark",
    run: str | None = None,
    token: str | None = None,
    ca_file: str | os.PathLike[str] | None = None,
    timeout: Duration = "30s",
) -> Callable[[DataFrame, int], None]:
    """A function for `foreachBatch`, which feeds `chart` on `server` and counts a replay once.

    Without `time`, a timestamp column, events have the server's time. A batch is known by `id`,
    `run` and its number. `run` is the query's own id by default, which its checkpoint keeps.
    """
    authorities = None if ca_file is None else Path(ca_file).read_bytes()
    patience = _values.duration("timeout", timeout)
    client = _native.Client(server, chart, id, token, authorities, patience)

    def push(batch: DataFrame, batch_id: int) -> None:
        series = run or batch.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")
        if not series:
            raise ValueError("outside a streaming query, give run= a name for the batches' series")
        every, memory, now = client.settings()
        clock = functions.timestamp_millis(functions.lit(now))
        wanted = [key, functions.lit(None) if by is None else by, clock if time is None else time]
        batch, found = selected(batch, [*wanted, *([] if weight is None else [weight])])
        keys, group = _text(batch, found[0]), _text(batch, found[1])
        times = _milliseconds(batch, found[2])
        # The server would refuse a whole payload for these, and so stop the query for good.
        is_refused = times >= now + _native.MAX_AHEAD_MS
        is_refused |= group.isNotNull() & (functions.length(group) > _native.MAX_GROUP_BYTES)
        labels = [times - functions.pmod(times, every), group, is_refused]
        events = batch.where(keys.isNotNull() & times.isNotNull())
        amounts = None if weight is None else weights(batch, found[3])
        branches = _tree.summaries(events, keys, amounts, labels, TopK(memory))
        parts: dict[tuple[int, bytes], list[_Part]] = {}
        refused = 0
        for start, name, is_out, saved in _tree.merged(branches, _tree.group_names(3)).collect():
            kept = parts.setdefault((start, bytes(name or b"")), [])
            if is_out:
                refused += _tree.load(saved).total
            else:
                kept.append(((start, start + every), name and bytes(name), bytes(saved)))
        if refused:
            cause = f"a time in the future, or a group of over {_native.MAX_GROUP_BYTES:,} bytes"
            warnings.warn(f"events with {cause} were left out, weighing {refused:,}", stacklevel=1)
        ordered, step = sorted(parts), max(_PAYLOAD_MEMORY // memory, 1)
        for index, first in enumerate(range(0, len(ordered), step), 1):
            payload = [part for label in ordered[first : first + step] for part in parts[label]]
            late = client.send(series, batch_id * _PAYLOADS_A_BATCH + index, payload)
            if late is None and run:
                cause = f"run {run!r} has had batch {batch_id} already, so it was not counted again"
                remedy = "unless this is a replay, give the query a new run"
                warnings.warn(f"{chart}: {cause}; {remedy}", stacklevel=1)
            if late:
                warnings.warn(
                    f"{chart}: late events were left out, weighing {late:,}", stacklevel=1
                )

    return push


def _text(batch: DataFrame, values: Column) -> Column:
    """The service's keys and groups are bytes, and never empty."""
    if not isinstance(type_of(batch, values), types.BinaryType):
        values = values.cast("string").cast("binary")
    return functions.when(functions.length(values) > 0, values)


def _milliseconds(batch: DataFrame, times: Column) -> Column:
    found = type_of(batch, times)
    if not isinstance(found, types.TimestampType | types.TimestampNTZType):
        raise TypeError(f"time is a timestamp, not {found.simpleString()}")
    return functions.unix_millis(times.cast("timestamp"))
