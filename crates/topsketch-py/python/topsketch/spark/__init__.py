"""Proved charts on Spark. Only summaries travel between machines.

It needs the extra: `pip install "topsketch[spark]"`, on the driver and on every executor.
"""

from ._files import top_files
from ._frames import top
from ._sink import sink

__all__ = ["sink", "top", "top_files"]
