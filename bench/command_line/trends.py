"""The jobs `rising`, `distinct` and `overview`, beside exact queries."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import workloads
from contenders import Contender, Target, best_laps, pipeline, queried, topsketch


def race(title: str, target: Target, racers: list[Contender]) -> None:
    """The first of `racers` is ours, and the second is exact. A wrong row ends the benchmark."""
    print(f"\n## {title}\n", flush=True)
    ours, exact, *_ = laps = best_laps(racers)
    for racer, lap in zip(racers, laps, strict=True):
        print(f"{racer.name:32} {lap.seconds:6.3f} s {lap.mebibytes:6.0f} MiB")
    truths = {key: truth for key, (truth, _) in zip(exact.keys, exact.bounds or [], strict=True)}
    for key, (lower, upper) in zip(ours.keys, ours.bounds or [], strict=True):
        # A true rise is rounded too.
        if key in truths and not lower - 1e-6 <= truths[key] <= upper + 1e-6:
            sys.exit(f"{key} has {truths[key]}, outside {lower} to {upper}")
    right = len(truths.keys() & ours.keys)
    ratio = min(lap.seconds for lap in laps[1:]) / ours.seconds
    fits = target.mebibytes is None or ours.mebibytes < target.mebibytes
    verdict = "met" if ratio >= target.ratio and fits else "MISSED"
    limit = f" in under {target.mebibytes} MiB" if target.mebibytes else ""
    print(f"{right} of {len(truths)} right")
    print(f"{ratio:.2f}x the fastest peer (target {target.ratio}x{limit}: {verdict})", flush=True)


def rising() -> None:
    path, at = workloads.countries(), "2026-03-01T11:40:00Z"
    # These times compare as text, which spares the peers their parsing.
    query = f"""
        select track, came - before * sum(came) over () / sum(before) over () as gain from (
            select track, count(*) filter (where time >= '{at}') as came,
                count(*) filter (where time < '{at}') as before
            from {{}} group by track
        ) order by gain desc limit 10
    """
    racers = [
        topsketch(path, "-f", "track", "--time", "time", "--at", at, job="rising"),
        queried("DuckDB", "exact", query.format(f"read_csv('{path}', all_varchar = true)")),
        queried(
            "ClickHouse",
            "exact",
            query.format(f"file('{path}', CSVWithNames, 'time String, track String')"),
        ),
    ]
    race("The 10 tracks that gained most in the last sixth of countries", Target(2, 48), racers)


def distinct() -> None:
    path = workloads.plays("csv")
    query = (
        'select track, count(distinct "user") as n from {} group by track order by n desc limit 10'
    )
    racers = [
        topsketch(path, "-f", "track", "--distinct", "user"),
        queried("DuckDB", "exact", query.format(f"'{path}'")),
        queried(
            "ClickHouse",
            "exact",
            query.format(f"file('{path}', CSVWithNames, 'track String, user UInt32')"),
        ),
    ]
    race("The 10 tracks with the most listeners in plays", Target(1, 256), racers)


def overview() -> None:
    path = workloads.access_log()
    names = ["ip", "a", "b", "time", "zone", "request", "status", "bytes", "referer", "agent"]
    columns = dict.fromkeys(names, "varchar")
    table = (
        f"read_csv('{path}', delim = ' ', quote = '\"', columns = {columns}, auto_detect = false)"
    )
    fields = [
        "ip",
        r"regexp_replace(ip, '\d+$', '0/24')",
        r"regexp_replace(split_part(request, ' ', 2), '/\d+(/|$)', '/:id\1', 'g')",
        "status",
        "agent",
    ]
    queries = [
        f"select {field}, count(*) from {table} group by 1 order by 2 desc limit 5"
        for field in fields
    ]
    with TemporaryDirectory(dir=workloads.WORK) as folder:
        report = Path(folder, "report.json")
        command = f"goaccess {{}} --log-format=COMBINED --no-progress -o {report}"
        racers = [
            topsketch(path, job="overview"),
            queried("DuckDB", "a query a field", *queries),
            pipeline("goaccess", command, path),
        ]
        race("An overview of an access log", Target(3), racers)
