"""The job `groups`: the top 50 of each country, by the minute, and over sliding windows.

Each tool leaves all its rows in a file, which is checked once the timing is over.
"""

import os
import resource
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import workloads
from contenders import DATABASES, Contender, Lap, Target, best_laps, measured
from group_counts import Output, Score, Shape, scores
from group_queries import TOP

ALL_PEERS = [(name, method) for name in DATABASES for method in ["approximate", "exact"]]
# An exact query would add each key of each minute into 60 windows: hundreds of millions of rows.
SLIDING_PEERS = [(name, "approximate") for name in DATABASES]


def topsketch(path: Path, options: str, out: Path) -> Contender:
    def run() -> Lap:
        command = [workloads.TOPSKETCH, "top", str(path), "-f", "track", "-k", str(TOP)]
        with out.open("wb") as rows:
            return measured([*command, "--threads", "2", "-o", "tsv", *options.split()], rows)[0]

    return Contender("topsketch", run)


def database(name: str, method: str, row: str, path: Path, out: Path) -> Contender:
    def run() -> Lap:
        script = str(Path(__file__).with_name("group_queries.py"))
        lap, seconds = measured([sys.executable, script, name, method, row, str(path), str(out)])
        return replace(lap, seconds=float(seconds))

    return Contender(f"{name}, {method}", run)


def by_cpu_time(name: str, contender: Contender) -> Contender:
    """The same, with its user and system time in place of the time on the clock."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def run() -> Lap:
        before = used()
        lap = contender.run()
        return replace(lap, seconds=used() - before)

    return Contender(name, run)


def show(contender: Contender, lap: Lap, score: Score) -> None:
    found = f"recall {score.right / score.wanted:7.2%}, {score.listed:,} of {score.wanted:,} rows"
    certain = f", {score.certain:,} certain" if score.certain else ""
    print(f"{contender.name:24} {lap.seconds:6.3f} s {lap.mebibytes:6.0f} MiB  {found}{certain}")


def race(
    row: str, options: str, minutes: int | None, target: Target, peers: list[tuple[str, str]]
) -> None:
    """`row` names the peers' query."""
    path, peers = workloads.countries(), [] if os.environ.get("NO_PEERS") else peers
    print(f"\n## The top {TOP} with {options}, {path.stat().st_size / 1e6:.0f} MB\n", flush=True)
    with TemporaryDirectory(dir=workloads.WORK) as folder:
        outputs = [Output(Path(folder, "topsketch.tsv"), has_bounds=True)]
        racers = [topsketch(path, options, outputs[0].path)]
        for name, method in peers:
            outputs.append(Output(Path(folder, f"{name}-{method}.tsv")))
            racers.append(database(name, method, row, path, outputs[-1].path))
        laps = best_laps(racers)
        results = scores(path, Shape(by_country=True, minutes=minutes), outputs)
    for racer, lap, score in zip(racers, laps, results, strict=True):
        show(racer, lap, score)
    if not peers:
        return
    if peers == SLIDING_PEERS:
        print("The peers' exact queries are left out as too slow. Every window is checked.")
    ours, is_whole = laps[0], results[0].listed == results[0].wanted
    ratio = min(lap.seconds for lap in laps[1:]) / ours.seconds
    fits = target.mebibytes is None or ours.mebibytes < target.mebibytes
    verdict = "met" if ratio >= target.ratio and fits and is_whole else "MISSED"
    goal = f"{target.ratio}x in under {target.mebibytes} MiB"
    print(f"{ratio:.2f}x the fastest peer (target {goal}: {verdict})", flush=True)


def long_window(options: str, most: float) -> None:
    """A window of 10 hours may take at `most` so many times the CPU time of one of 10 minutes."""
    path, options = workloads.day(), f"--time time --every 1m {options}".strip()
    print(f"\n## CPU time of the top {TOP} over a day, with {options}\n", flush=True)
    windows = {"10m": 10, "10h": 600}
    with TemporaryDirectory(dir=workloads.WORK) as folder:
        outs = {window: Path(folder, f"{window}.tsv") for window in windows}
        racers = [
            by_cpu_time(f"--window {window}", topsketch(path, f"{options} --window {window}", out))
            for window, out in outs.items()
        ]
        laps = best_laps(racers)
        for racer, lap, (window, minutes) in zip(racers, laps, windows.items(), strict=True):
            shape = Shape(by_country=False, minutes=minutes)
            show(racer, lap, *scores(path, shape, [Output(outs[window], has_bounds=True)]))
    ratio = laps[1].seconds / laps[0].seconds
    verdict = "met" if ratio <= most else "MISSED"
    print(f"10h takes {ratio:.2f}x the CPU of 10m (target at most {most}x: {verdict})", flush=True)


BY_MINUTE = "--by country --time time --every 1m"
ROWS: dict[str, Callable[[], None]] = {
    "by": lambda: race("by", "--by country", None, Target(2, 128), ALL_PEERS),
    "every": lambda: race("every", BY_MINUTE, 1, Target(1.5, 448), ALL_PEERS),
    "window": lambda: race("window", f"{BY_MINUTE} --window 1h", 60, Target(3, 512), SLIDING_PEERS),
    "long": lambda: long_window("", 2),
    "long-8KiB": lambda: long_window("--memory 8KiB", 3),
}


def all_rows() -> None:
    for row in ROWS.values():
        row()
