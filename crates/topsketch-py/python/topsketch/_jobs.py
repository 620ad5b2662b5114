"""`top`, `rising` and `summarize`: the command line's jobs, on files and on frames."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, Unpack, cast, overload

from . import _convert, _native, _options, _tables, _values
from ._chart import Chart, Charts, drawn
from ._columns import ArrowArray, ArrowStream
from ._frames import Frames
from ._listing import Listing, Listings
from ._options import (
    GroupedRisingOptions,
    Keywords,
    Options,
    Paths,
    RisingOptions,
    RisingQuery,
    SplitOptions,
    SummaryOptions,
)
from ._rising import Rising, RisingCharts, drawn_rising
from ._summaries import TopK
from ._values import KeyType

Data: TypeAlias = Paths | ArrowStream | ArrowArray
Result = TypeVar("Result")
One = TypeVar("One", bound=Listing[Any])


class PartialError(ValueError):
    """A file broke off. `chart` is what was made of all that could be read."""

    chart: Chart | Charts | Rising | RisingCharts


@overload
def top(paths: Data, **options: Unpack[Options]) -> Chart: ...
@overload
def top(paths: Data, **options: Unpack[SplitOptions]) -> Charts: ...
def top(paths: Data, **options: Any) -> Chart | Charts:
    """The chart of files, folders or patterns, or of a table or a column, read on all cores.

    A table is one of pandas, Polars or Arrow, or a DuckDB result, and its keys keep their types.
    The options are those of `topsketch top`, such as `field="track"`, `k=50`, `where="ms>30000"`
    and `exact=True`. With `by`, `window`, `every` or `per` it gives a list of charts.
    What was skipped is reported as a warning.
    """
    given = _options.keywords(options, SplitOptions.__annotations__)
    frames = _frames(paths, given)
    found, remarks, cut = _native.scan(*_input(paths, frames, given))
    charts = Charts()
    _fill(charts, found, drawn, frames)
    charts._labels += ("start", "end") if given.keys() & {"window", "every", "per"} else ()
    charts._labels += ("group",) if "by" in given else ()
    return _concluded(charts if charts._labels else charts[0], remarks, cut)


@overload
def rising(now: TopK, baseline: TopK, **options: Unpack[RisingQuery]) -> Rising: ...
@overload
def rising(now: Data, baseline: Data | None = None, **options: Unpack[RisingOptions]) -> Rising: ...
@overload
def rising(
    now: Data, baseline: Data | None = None, **options: Unpack[GroupedRisingOptions]
) -> RisingCharts: ...
def rising(now: Any, baseline: Any = None, **options: Any) -> Rising | RisingCharts:
    """The keys that are proved to have risen in share, from `baseline` to `now`.

    The two are summaries, files or tables. It lists the top `k`, or those that may have risen by
    more than `above`, by the `rank` `"gain"` or `"relative"`. Files and tables take the other
    options of `topsketch rising` too: `at` or `focus` divides one input, and `by` gives a list of
    charts.
    """
    if any(isinstance(side, Listing | Listings) for side in (now, baseline)):
        raise TypeError("a chart has only its top rows; give the summaries, tables or files")
    if isinstance(now, _native.Summary) and isinstance(baseline, _native.Summary):
        query = _options.keywords(options, RisingQuery.__annotations__)
        return drawn_rising(_native.compare(now, baseline, query), cast(TopK, now).key_type)
    if isinstance(now, _native.Summary) or isinstance(baseline, _native.Summary):
        raise TypeError("give two summaries, or files on both sides; a file may be a saved summary")
    given = _options.keywords(options, GroupedRisingOptions.__annotations__)
    frames = _frames(now, given)
    earlier = None if baseline is None else _baseline(baseline, frames)
    found, remarks, cut = _native.scan_rising(*_input(now, frames, given), earlier)
    charts = RisingCharts()
    _fill(charts, found, drawn_rising, frames)
    return _concluded(charts if "by" in given else charts[0], remarks, cut)


def summarize(data: Data, /, **options: Unpack[SummaryOptions]) -> Any:
    """A table with a saved summary, in the column `summary`, for each group and period.

    It takes what `top` takes, and gives a pandas or Polars frame for one of theirs, and otherwise a
    PyArrow table. The other columns are `start` and `end` with `per` or `every`, and those of `by`.
    Integer and binary keys keep their type, and other keys are saved as text.
    """
    given = _options.keywords(options, SummaryOptions.__annotations__)
    frames = _frames(data, given)
    library = frames.library if frames else "pyarrow"
    _tables.required(library)
    key_type = _values.key_type_name(frames.key_type if frames else None) or "str"
    parts, remarks, cut = _native.scan_summaries(*_input(data, frames, given), key_type)
    if cut:
        raise ValueError(f"{'; '.join(cut)}. A summary of a part would pass for one of the whole")
    if frames:
        fields, groups = frames.groups, frames.typed_groups(group for _, group, _ in parts)
    else:
        fields = tuple((name, "string") for name in given.get("by", ()))
        groups = {group: _fields_of(group, len(fields)) for _, group, _ in parts if group}
    labelled = [(times, groups.get(group), saved) for times, group, saved in parts]
    rows = _in_order(labelled, lambda row: row[:2])
    columns = {
        name: _convert.Column([_values.as_datetime(row[0][at]) for row in rows], _convert.TIME)
        for at, name in enumerate(("start", "end") if given.keys() & {"every", "per"} else ())
    }
    columns |= _convert.spread([row[1] for row in rows], fields, [*columns, "summary"])
    columns["summary"] = _convert.Column([row[2] for row in rows], "binary")
    convert = {"pandas": _convert.to_stored_pandas, "polars": _convert.to_polars}
    return _concluded(convert.get(library, _convert.to_arrow)(columns), remarks, [])


def _table(data: Any) -> _tables.Table | None:
    """`None` for paths, which a column may hold too."""
    if isinstance(data, bytes | bytearray | memoryview):
        raise TypeError("expected paths or a table, not bytes; topsketch.loads opens a summary")
    return None if _tables.is_column(data) and _options.are_paths(data) else _tables.opened(data)


def _frames(data: Any, given: Keywords) -> Frames | None:
    table = _table(data)
    return Frames(table, given) if table else None


def _input(
    data: Any, frames: Frames | None, given: Keywords
) -> tuple[Keywords, _native.Frame | list[str]]:
    return (frames.options, frames.native[0]) if frames else (given, _options.files(data))


def _baseline(data: Any, frames: Frames | None) -> _native.Frame | list[str]:
    table = _table(data)
    if frames and table:
        frames.add_baseline(table)
        return frames.native[1]
    if frames or table:
        raise TypeError("give tables on both sides, or files on both, since a file's keys are text")
    return _options.files(data)


def _fields_of(group: bytes, count: int) -> Any:
    fields = _native.split_key(group, count)
    return fields[0] if count == 1 else tuple(fields)


def _fill(
    charts: Listings[One],
    found: Sequence[dict[str, Any]],
    draw: Callable[[dict[str, Any], KeyType | None], One],
    frames: Frames | None,
) -> None:
    """Adds the native module's charts, with a frame's keys and groups in their own types."""
    if frames is None:
        charts.extend(draw(chart, str) for chart in found)
        return
    keys = frames.typed_keys(row[0] for chart in found for row in chart["rows"])
    groups = frames.typed_groups(chart["group"] for chart in found)
    layout, key_type = {"_keys": frames.keys, "_groups": frames.groups}, frames.key_type
    vars(charts).update(layout)
    for chart in _in_order(found, lambda chart: (chart["times"], groups[chart["group"]])):
        chart["rows"] = [(keys[key], *rest) for key, *rest in chart["rows"]]
        chart["group"] = groups[chart["group"]]
        charts.append(draw(chart, key_type))
        vars(charts[-1]).update(layout)


def _in_order(items: Sequence[Result], label: Callable[[Result], tuple[Any, Any]]) -> list[Result]:
    """By period, and then by group with nulls last, if the groups have an order."""

    def place(item: Result) -> tuple[Any, Any]:
        times, group = label(item)
        fields = group if isinstance(group, tuple) else (group,)
        return times and times[1], [(1, 0) if it is None or it != it else (0, it) for it in fields]

    try:
        return sorted(items, key=place)
    except (TypeError, ValueError):
        return list(items)


def _concluded(result: Result, remarks: list[str], cut: list[str]) -> Result:
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)
    if cut:
        error = PartialError("; ".join(cut))
        error.chart = cast(Any, result)
        raise error
    return result
