"""Each way of finding a file's top 10, as something to run and time."""

import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from workloads import TOPSKETCH

SORT = "LC_ALL=C sort | uniq -c | sort -rn | head"


@dataclass(frozen=True)
class Lap:
    seconds: float
    mebibytes: float
    keys: list[str]
    # Each key's lower and upper, where the tool gives them.
    bounds: list[tuple[int, int]] | None = None


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Lap]
    # Slow pipelines run once.
    repeats: bool = True


def measured(command: list[str]) -> tuple[Lap, str]:
    """The whole process's time and peak memory, and its output."""
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], capture_output=True, text=True, check=True
    )
    seconds = time.perf_counter() - start
    return Lap(seconds, int(done.stderr.split()[-1]) / 1024, []), done.stdout


def topsketch(path: Path, *options: str, threads: int = 2) -> Contender:
    def run() -> Lap:
        command = [TOPSKETCH, "top", str(path), "-o", "json", "--threads", str(threads), *options]
        lap, output = measured(command)
        rows = json.loads(output)["rows"]
        bounds = [(row["lower"], row["upper"]) for row in rows]
        return replace(lap, keys=[row["key"] for row in rows], bounds=bounds)

    return Contender("topsketch", run)


def database(name: str, method: str, path: Path) -> Contender:
    def run() -> Lap:
        script = str(Path(__file__).with_name("database.py"))
        lap, output = measured([sys.executable, script, name, method, str(path)])
        seconds, keys = json.loads(output)
        return replace(lap, seconds=seconds, keys=keys)

    return Contender(f"{name}, {method}", run)


def pipeline(name: str, command: str, path: Path, repeats: bool = False) -> Contender:
    """`command` prints `count key` lines, and has `{}` for the file."""

    def run() -> Lap:
        lap, output = measured(["sh", "-c", command.format(shlex.quote(str(path)))])
        return replace(lap, keys=[line.split()[-1] for line in output.splitlines()])

    return Contender(name, run, repeats)
