"""`top`: the command line's scan of files."""

import warnings
from typing import Any, Unpack, overload

from . import _native, _options
from ._chart import Chart, Charts, drawn
from ._options import Options, Paths, SplitOptions


class PartialError(ValueError):
    """A file broke off. `chart` is what `top` made of all that could be read."""

    chart: Chart | Charts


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
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    charts = Charts(drawn(chart, str) for chart in found)
    charts._labels += ("start", "end") if given.keys() & {"window", "every", "per"} else ()
    charts._labels += ("group",) if "by" in given else ()
    result = charts if charts._labels else charts[0]
    if cut:
        error = PartialError("; ".join(cut))
        error.chart = result
        raise error
    return result
