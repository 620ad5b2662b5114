"""`topsketch top` beside DuckDB, ClickHouse and the usual pipelines. `bench/run` runs this.

The arguments are jobs, or single rows of the job `groups`, such as `groups:window`. It reads these
environment variables:

    TOPSKETCH   the binary to measure, instead of target/release/topsketch
    ROUNDS      how often each tool runs, instead of 5. Its best time counts
    NO_PEERS    if set, the job `groups` runs topsketch alone
"""

import sys
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path

import duckdb
import groups
import numpy as np
import trends
import workloads
from contenders import (
    DATABASES,
    SORT,
    Contender,
    Lap,
    Target,
    best_laps,
    database,
    pipeline,
    topsketch,
)


@cache
def true_counts(path: Path) -> dict[str, int]:
    """Those of the top 1,000 keys, from the greatest, counted by other means than topsketch."""
    if path.suffix == ".pcap":
        frames = np.fromfile(path, np.uint8, offset=24).reshape(workloads.PACKETS, -1)
        counts = Counter(frames[:, 42:46].copy().view(">u4").ravel().tolist())
        return {".".join(map(str, key.to_bytes(4))): n for key, n in counts.most_common(1000)}
    table = f"read_csv('{path}', header = false, names = ['track'])"
    table = table if path.suffix == ".txt" else f"'{path}'"
    query = f"select track, count(*) from {table} group by 1 order by 2 desc limit 1000"
    return dict(duckdb.sql(query).fetchall())


def right(lap: Lap, path: Path) -> int:
    """How many keys belong to a true top 10. A wrong bound ends the benchmark."""
    counts = true_counts(path)
    for key, (lower, upper) in zip(lap.keys, lap.bounds or [], strict=False):
        if not lower <= counts[key] <= upper:
            sys.exit(f"{key} has {counts[key]}, outside {lower} to {upper}")
    tenth = list(counts.values())[9]
    return sum(counts.get(key, 0) >= tenth for key in lap.keys)


def race(
    title: str, path: Path, target: Target, racers: list[Contender], others: list[Contender]
) -> None:
    """The first of `racers` is ours. The `others` are shown for scale."""
    print(f"\n## {title}, {path.stat().st_size / 1e6:.0f} MB\n")
    laps = best_laps(racers + others)
    for contender, lap in zip(racers + others, laps, strict=True):
        found = f"{right(lap, path):2} of 10 right" if len(lap.keys) > 1 else ""
        print(f"{contender.name:24} {lap.seconds:6.3f} s {lap.mebibytes:6.0f} MiB  {found}")
    ours = laps[0]
    ratio = min(lap.seconds for lap in laps[1 : len(racers)]) / ours.seconds
    fits = target.mebibytes is None or ours.mebibytes < target.mebibytes
    verdict = "met" if ratio >= target.ratio and fits and right(ours, path) == 10 else "MISSED"
    limit = f" in under {target.mebibytes} MiB" if target.mebibytes else ""
    print(f"{ratio:.2f}x the fastest peer (target {target.ratio}x{limit}: {verdict})", flush=True)


def databases(path: Path, *methods: str) -> list[Contender]:
    return [database(name, method, path) for name in DATABASES for method in methods]


def lines() -> None:
    for skew in [1.0, 0.7]:
        path = workloads.lines(skew)
        racers = [topsketch(path), *databases(path, "approximate", "exact")]
        others = [pipeline("sort | uniq -c", f"< {{}} {SORT}", path)]
        others.append(pipeline("wc -l", "wc -l {}", path, repeats=True))
        race(f"Lines, skew {skew}", path, Target(3.5, 32), racers, others)


def exact() -> None:
    for skew in [1.0, 0.7]:
        path = workloads.lines(skew)
        racers = [topsketch(path, "--exact"), *databases(path, "exact")]
        race(f"Lines with --exact, skew {skew}", path, Target(1.5, 64), racers, [])


def plays(extension: str, target: Target) -> None:
    path = workloads.plays(extension)
    racers = [topsketch(path, "-f", "track"), *databases(path, "approximate", "exact")]
    race(f"Plays, {extension}", path, target, racers, [])


def packets() -> None:
    path = workloads.packets()
    sources = f"tcpdump -nr {{}} | cut -d' ' -f3 | cut -d. -f1-4 | {SORT}"
    racers = [topsketch(path, "-f", "src", threads=1), pipeline("tcpdump | sort", sources, path)]
    race("10 million packets by source, one thread", path, Target(30), racers, [])


def functions() -> None:
    print("\n## Field functions on an access log\n")
    path = workloads.access_log()
    for field, function in [("ip", "net"), ("path", "route")]:
        keys = [field, f"{field}|{function}"]
        plain, derived = best_laps([topsketch(path, "-f", key) for key in keys])
        ratio = derived.seconds / plain.seconds
        times = f"{keys[0]} {plain.seconds:.3f} s, {keys[1]} {derived.seconds:.3f} s"
        print(f"{times}: {ratio:.2f}x (target 1.5x at most: {'met' if ratio <= 1.5 else 'MISSED'})")


def scaling() -> None:
    print("\n## Ten times the input\n")
    sizes = [2_000_000, 20_000_000]
    for skew, options in [(1.0, []), (0.0, []), (0.0, ["--exact"])]:
        laps = best_laps([topsketch(workloads.lines(skew, size), *options) for size in sizes])
        shown = [f"{lap.seconds:.3f} s in {lap.mebibytes:.0f} MiB" for lap in laps]
        print(f"skew {skew} {' '.join(options):8} 2M lines: {shown[0]}; 20M: {shown[1]}")


JOBS: dict[str, Callable[[], None]] = {
    "lines": lines,
    "exact": exact,
    "csv": lambda: plays("csv", Target(3.5, 48)),
    "json": lambda: plays("jsonl", Target(2.3, 48)),
    "parquet": lambda: plays("parquet", Target(1.7)),
    "packets": packets,
    "functions": functions,
    "scaling": scaling,
    "groups": groups.all_rows,
    "rising": trends.rising,
    "distinct": trends.distinct,
    "overview": trends.overview,
}
CHOICES = JOBS | {f"groups:{name}": row for name, row in groups.ROWS.items()}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(CHOICES):
        sys.exit(f"no job is called {', '.join(unknown)}; the jobs are {', '.join(CHOICES)}")
    for job in sys.argv[1:] or JOBS:
        CHOICES[job]()
