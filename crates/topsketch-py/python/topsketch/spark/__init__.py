"""Proved charts on Spark. Only summaries travel between machines.

It needs the extra: `pip install "topsketch[spark]"`, on the driver and on every executor.
"""

from ._files import top_files
from ._frames import merge, summarize, top
from ._sink import sink

__all__ = ["merge", "sink", "summarize", "top", "top_files"]
