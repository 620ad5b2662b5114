"""`top_files`: Spark hands out parts of files, and each task reads its own natively."""

import contextlib
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, Unpack

import pyarrow
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql.pandas.types import to_arrow_schema

from .. import _native, _options, _values
from .._options import Field, InputOptions, Paths
from .._summaries import TopK
from .._values import Size
from . import _result, _tree

_LEAST_SPLIT = 4 << 20
_MOST_SPLIT = 1 << 30
_USE_TOP = "top_files needs files that every executor can open; use top(spark.read…) instead"


# A slice, if there are periods, and the fields of a group.
_Label = tuple[tuple[int, ...], tuple[bytes, ...]]


class _Part(NamedTuple):
    path: str
    size: int
    start: int
    end: int


@dataclass
class _Tally:
    """What some tasks found. A fault travels as a value, since Spark would retry an exception."""

    summaries: dict[_Label, TopK] = field(default_factory=dict)
    events: int = 0
    # By cause: how many records, and where the first was.
    skipped: dict[str, tuple[int, str]] = field(default_factory=dict)
    notes: set[str] = field(default_factory=set)
    suspicion: str | None = None
    has_broken_seam: bool = False
    fault: Exception | None = None

    def merged(self, other: "_Tally") -> "_Tally":
        for label, summary in other.summaries.items():
            if self.summaries.setdefault(label, summary) is not summary:
                self.summaries[label].merge(summary)
        for cause, (count, place) in other.skipped.items():
            before, first = self.skipped.get(cause, (0, place))
            self.skipped[cause] = before + count, first
        self.events += other.events
        self.notes |= other.notes
        self.suspicion = self.suspicion or other.suspicion
        self.has_broken_seam |= other.has_broken_seam
        self.fault = self.fault or other.fault
        return self


def top_files(
    spark: SparkSession,
    paths: Paths,
    *,
    k: int = 10,
    by: Field | Sequence[Field] | None = None,
    per: Literal["hour", "day", "week", "month", "year"] | None = None,
    memory: Size | None = None,
    split_size: Size | None = None,
    **options: Unpack[InputOptions],
) -> DataFrame:
    """The chart of files that the driver and every executor can open under the same path.

    It takes the input options of `topsketch.top`, runs at once, and gives the columns of `top`,
    with text keys. One field in `by` gives the column `group`, and several keep their names. `per`
    adds `start` and `end`. A task reads about `split_size` bytes.
    """
    request = _result.Request.checked(k, memory)
    given: dict[str, Any] = {**options, **_fixed_range(options)}
    keywords = _options.keywords(given, InputOptions.__annotations__)
    own = {"by": by, "per": per, "memory": request.memory, "threads": 1}
    keywords |= _options.keywords(own, own)
    labels = _label_fields(keywords)
    sizes = _sizes(paths)
    context = spark.sparkContext
    share = -(-sum(size for _, size in sizes) // context.defaultParallelism)
    default = min(max(share, _LEAST_SPLIT), _MOST_SPLIT)
    most = default if split_size is None else max(_values.size(split_size), 1)

    def run(splits: list[list[_Part]]) -> _Tally:
        tallies = context.parallelize(splits, len(splits)).map(partial(_read, keywords))
        return tallies.treeReduce(_Tally.merged)

    tally = run(_splits(sizes, most, cuts=True))
    if tally.has_broken_seam:
        tally = run(_splits(sizes, most, cuts=False))
    _report(tally)
    return _frame(spark, tally, request.k, labels)


def _label_fields(keywords: dict[str, list[str]]) -> list[Any]:
    """The columns that say which chart a row belongs to, as Arrow's fields."""
    times, by = ["start", "end"] if "per" in keywords else [], keywords.get("by", [])
    groups = ["group"] if len(by) == 1 else by
    _result.check_group_names(groups, [*_result.NAMES, *times])
    fields = [pyarrow.field(name, pyarrow.timestamp("us", "UTC")) for name in times]
    return fields + [pyarrow.field(name, pyarrow.string()) for name in groups]


def _fixed_range(options: InputOptions) -> dict[str, Any]:
    """Tasks start at different times, so `since="15m"` counts back from the driver's now."""
    fixed, now = {}, _values.now()
    for name, value in (("since", options.get("since")), ("until", options.get("until"))):
        with contextlib.suppress(ValueError):
            fixed[name] = _values.as_datetime(now - _native.parse_duration(_options.text(value)))
    return fixed


def _sizes(paths: Paths) -> list[tuple[str, int]]:
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    local = [os.fspath(path).removeprefix("file://") for path in given]
    if url := next((path for path in local if "://" in path or path.startswith("dbfs:")), None):
        raise ValueError(f"{url} is not a local path. {_USE_TOP}")
    return [(os.path.abspath(path), os.path.getsize(path)) for path in _options.files(local)]


def _splits(sizes: list[tuple[str, int]], most: int, *, cuts: bool) -> list[list[_Part]]:
    """Cuts large files and joins small ones, so that each task has about `most` bytes."""
    splits: list[list[_Part]] = []
    room = -1
    for path, size in sizes:
        step = most if cuts else max(size, 1)
        for start in range(0, max(size, 1), step):
            part = _Part(path, size, start, min(start + step, size))
            if part.end - start > room:
                splits.append([])
                room = most
            splits[-1].append(part)
            room -= part.end - start
    return splits


def _read(keywords: dict[str, list[str]], split: list[_Part]) -> _Tally:
    for path, size, _, _ in split:
        if not os.path.isfile(path):
            return _Tally(fault=FileNotFoundError(f"an executor has no file {path}. {_USE_TOP}"))
        if os.path.getsize(path) < size:
            return _Tally(fault=ValueError(f"{path} is shorter on an executor. {_USE_TOP}"))
    paths = [part.path for part in split]
    try:
        read = _native.summarise(keywords, paths, [(part.start, part.end) for part in split])
    except (ValueError, OverflowError) as fault:
        return _Tally(fault=fault)
    if read is None:
        return _Tally(has_broken_seam=True)
    causes = {"malformed": read["malformed"], "with an empty or missing field": read["empty"]}
    causes |= {"with no match": read["unmatched"], "repeating a header": read["headers"]}
    return _Tally(
        summaries={
            (times or (), tuple(group)): _tree.load(saved)
            for times, group, saved in read["summaries"]
        },
        events=read["events"],
        skipped={cause: found for cause, found in causes.items() if found[0]},
        notes=set(read["notes"]),
        suspicion=read["suspicion"],
        fault=ValueError("; ".join(read["cut"])) if read["cut"] else None,
    )


def _report(tally: _Tally) -> None:
    if tally.fault:
        raise tally.fault
    if tally.suspicion and not tally.events:
        raise ValueError(tally.suspicion)
    remarks = sorted(tally.notes) + [
        f"records that were left out, {cause}: {count:,}; one at {place}"
        for cause, (count, place) in tally.skipped.items()
    ]
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)


def _frame(spark: SparkSession, tally: _Tally, k: int, labels: list[Any]) -> DataFrame:
    rows = []
    for (times, group), summary in sorted(tally.summaries.items()):
        values = [*map(_values.as_datetime, times), *map(_result.text, group)]
        label = {field.name: value for field, value in zip(labels, values, strict=True)}
        rows += [label | row for row in _result.text_rows(summary.top(k))]
    columns = to_arrow_schema(types.StructType(_result.fields(types.StringType())))
    schema = pyarrow.schema([*labels, *columns])
    return spark.createDataFrame(pyarrow.Table.from_pylist(rows, schema))
