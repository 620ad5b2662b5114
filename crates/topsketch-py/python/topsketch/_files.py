"""`top` and `rising`: the command line's jobs."""

import warnings
from typing import Any, TypeVar, Unpack, overload

from . import _native, _options
from ._chart import Chart, Charts, drawn
from ._options import GroupedRisingOptions, Options, Paths, RisingOptions, RisingQuery, SplitOptions
from ._rising import Rising, RisingCharts, drawn_rising
from ._summaries import TopK

Result = TypeVar("Result", bound=Chart | Charts | Rising | RisingCharts)


class PartialError(ValueError):
    """A file broke off. `chart` is what was made of all that could be read."""

    chart: Chart | Charts | Rising | RisingCharts


@overload
def top(paths: Paths, **options: Unpack[Options]) -> Chart: ...
@overload
def top(paths: Paths, **options: Unpack[SplitOptions]) -> Charts: ...
def top(paths: Paths, **options: Any) -> Chart | Charts:
    """The chart of files, folders or patterns, read on all cores.

    The options are those of `topsketch top`, such as `field="track"`, `k=50`, `where="ms>30000"`
    and `exact=True`. With `by`, `window`, `every` or `per` it gives a list of charts.
    What was skipped is reported as a warning.
    """
    given = _options.keywords(options, SplitOptions.__annotations__)
    found, remarks, cut = _native.scan(given, _options.files(paths))
    charts = Charts(drawn(chart, str) for chart in found)
    charts._labels += ("start", "end") if given.keys() & {"window", "every", "per"} else ()
    charts._labels += ("group",) if "by" in given else ()
    return _concluded(charts if charts._labels else charts[0], remarks, cut)


@overload
def rising(now: TopK, baseline: TopK, **options: Unpack[RisingQuery]) -> Rising: ...
@overload
def rising(
    now: Paths, baseline: Paths | None = None, **options: Unpack[RisingOptions]
) -> Rising: ...
@overload
def rising(
    now: Paths, baseline: Paths | None = None, **options: Unpack[GroupedRisingOptions]
) -> RisingCharts: ...
def rising(
    now: TopK | Paths, baseline: TopK | Paths | None = None, **options: Any
) -> Rising | RisingCharts:
    """The keys that are proved to have risen in share, from `baseline` to `now`.

    The two are summaries, or else files. It lists the top `k`, or those that may have risen by
    more than `above`, by the `rank` `"gain"` or `"relative"`. Files take the other options of
    `topsketch rising` too: `at` or `focus` divides one input, and `by` gives a list of charts.
    """
    if isinstance(now, _native.Summary) and isinstance(baseline, _native.Summary):
        query = _options.keywords(options, RisingQuery.__annotations__)
        return drawn_rising(_native.compare(now, baseline, query), now.key_type)
    if isinstance(now, _native.Summary) or isinstance(baseline, _native.Summary):
        raise TypeError("give two summaries, or files on both sides; a file may be a saved summary")
    given = _options.keywords(options, GroupedRisingOptions.__annotations__)
    baseline_files = [] if baseline is None else _options.files(baseline)
    found, remarks, cut = _native.scan_rising(given, _options.files(now), baseline_files)
    charts = RisingCharts(drawn_rising(chart, str) for chart in found)
    return _concluded(charts if "by" in given else charts[0], remarks, cut)


def _concluded(result: Result, remarks: list[str], cut: list[str]) -> Result:
    for remark in remarks:
        warnings.warn(remark, stacklevel=3)
    if cut:
        error = PartialError("; ".join(cut))
        error.chart = result
        raise error
    return result
