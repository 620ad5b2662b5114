"""Each way of finding a file's top 10, as something to run and time."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from workloads import TOPSKETCH

ROUNDS = int(os.environ.get("ROUNDS", 5))
DATABASES = ["DuckDB", "ClickHouse"]
SORT = "LC_ALL=C sort | uniq -c | sort -rn | head"


@dataclass(frozen=True)
class Target:
    ratio: float
    mebibytes: int | None = None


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


def best_laps(contenders: list[Contender]) -> list[Lap]:
    """They run in turn, round after round, so that a noisy moment favours none."""
    laps = [[contender.run()] for contender in contenders]
    for _ in range(ROUNDS - 1):
        for contender, its in zip(contenders, laps, strict=True):
            its.extend([contender.run()] if contender.repeats else [])
    return [min(its, key=lambda lap: lap.seconds) for its in laps]


def measured(command: list[str], out: IO[bytes] | int = subprocess.PIPE) -> tuple[Lap, str]:
    """The whole process's time and peak memory, and its output unless that goes to `out`."""
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command],
        stdout=out,
        stderr=subprocess.PIPE,
        text=True,
        check=True,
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
