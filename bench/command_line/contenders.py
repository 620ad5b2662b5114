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
CLICKHOUSE_LAYOUTS = {
    ".txt": "TabSeparatedRaw, 'track String'",
    ".csv": "CSVWithNames, 'track String'",
    ".jsonl": "JSONEachRow, 'track String'",
    ".parquet": "Parquet",
}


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
    bounds: list[tuple[float, float]] | None = None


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


def topsketch(path: Path, *options: str, threads: int = 2, job: str = "top") -> Contender:
    def run() -> Lap:
        command = [TOPSKETCH, job, str(path), "-o", "json", "--threads", str(threads), *options]
        lap, output = measured(command)
        rows = [row for line in output.splitlines() for row in json.loads(line)["rows"]]
        of = "rise_" if job == "rising" else ""
        bounds = [(row[f"{of}lower"], row[f"{of}upper"]) for row in rows]
        return replace(lap, keys=[row["key"] for row in rows], bounds=bounds)

    return Contender("topsketch", run)


def queried(name: str, method: str, *queries: str) -> Contender:
    """Each query gives rows of a key and, if it is exact, that key's figure."""

    def run() -> Lap:
        script = str(Path(__file__).with_name("query.py"))
        lap, output = measured([sys.executable, script, name, *queries])
        seconds, rows = json.loads(output)
        bounds = [(float(row[1]), float(row[1])) for row in rows if len(row) > 1]
        return replace(lap, seconds=seconds, keys=[str(row[0]) for row in rows], bounds=bounds)

    return Contender(f"{name}, {method}", run)


def database(name: str, method: str, path: Path) -> Contender:
    if name == "DuckDB":
        plain = "header = false, columns = {'track': 'varchar'}, auto_detect = false, quote = ''"
        table = f"read_csv('{path}', {plain})" if path.suffix == ".txt" else f"'{path}'"
        approximate = "unnest(approx_top_k(track, 10))"
    else:
        table = f"file('{path}', {CLICKHOUSE_LAYOUTS[path.suffix]})"
        approximate = "arrayJoin(topK(10)(track))"
    exact = f"select track from {table} group by track order by count(*) desc limit 10"
    return queried(
        name, method, exact if method == "exact" else f"select {approximate} from {table}"
    )


def pipeline(name: str, command: str, path: Path, repeats: bool = False) -> Contender:
    """`command` prints `count key` lines, and has `{}` for the file."""

    def run() -> Lap:
        lap, output = measured(["sh", "-c", command.format(shlex.quote(str(path)))])
        return replace(lap, keys=[line.split()[-1] for line in output.splitlines()])

    return Contender(name, run, repeats)
