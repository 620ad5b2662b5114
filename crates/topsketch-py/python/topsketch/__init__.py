"""The most frequent keys of a stream, in fixed memory, with bounds that always hold.

>>> import topsketch
>>> words = topsketch.TopK(memory="64KiB")
>>> words.update("to be or not to be".split())
>>> words.top(1).rows[0]
Row(key='be', count=2, lower=2, upper=2, certain=True)
"""

from . import duckdb as duckdb
from ._chart import Bounds, Chart, Charts, Row
from ._jobs import PartialError, rising, summarize, top
from ._native import VERSION as __version__
from ._rising import Rising, RisingCharts, RisingRow
from ._saved import loads
from ._summaries import CountMin, TopK
from ._window import Window

__all__ = [
    "Bounds",
    "Chart",
    "Charts",
    "CountMin",
    "PartialError",
    "Rising",
    "RisingCharts",
    "RisingRow",
    "Row",
    "TopK",
    "Window",
    "__version__",
    "loads",
    "rising",
    "summarize",
    "top",
]

# Pickles name a class by its module, and only this one is kept for good.
for _name in set(__all__) - {"__version__"}:
    globals()[_name].__module__ = __name__
