"""Holds every chart of groups and windows against exact counts, which DuckDB and NumPy make."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from group_queries import TOP

Columns = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    """Which charts a job makes."""

    by_country: bool
    # The length of a window that ends every minute. Without it, a chart covers the whole file.
    minutes: int | None = None


@dataclass(frozen=True)
class Output:
    """A file of rows: topsketch's TSV if it `has_bounds`, or else what group_queries.py writes."""

    path: Path
    has_bounds: bool = False


@dataclass
class Score:
    """Rows, added up over all charts. A key that ties with the true 50th is right."""

    wanted: int = 0
    listed: int = 0
    right: int = 0
    certain: int = 0


@cache
def loaded(path: Path, by_country: bool) -> Any:
    """The tables `plays`, with counts by minute, and `ids`, which numbers each group's tracks."""
    connection = duckdb.connect()
    connection.execute("set enable_progress_bar = false")
    country = "country" if by_country else "''"
    connection.execute(f"""
        create table counts as
        select {country} as name, epoch(time::timestamp)::bigint // 60 + 1 as stop, track,
            count(*) as n
        from read_csv('{path}', all_varchar = true) group by all;

        create table ids as
        select *, dense_rank() over (order by name) as "group",
            row_number() over (partition by name) as id
        from (select distinct name, track from counts);

        create table plays as select "group", stop, id, n from counts join ids using (name, track);
        drop table counts;
    """)
    return connection


def by_chart(connection: Any, query: str) -> dict[tuple[int, int], Columns]:
    """The query's rows for each `group` and `stop`, which is the chart's end in Unix minutes."""
    columns = connection.sql(f'select * from ({query}) order by "group", stop').fetchnumpy()
    groups, stops = columns.pop("group"), columns.pop("stop")
    starts = np.flatnonzero(np.diff(groups, prepend=-1) | np.diff(stops, prepend=-1)).tolist()
    return {
        (int(groups[start]), int(stops[start])): {
            name: column[start:end] for name, column in columns.items()
        }
        for start, end in zip(starts, [*starts[1:], len(groups)], strict=False)
    }


def true_charts(connection: Any, shape: Shape) -> Iterator[tuple[tuple[int, int], Any]]:
    """Each chart's group and end, and the count of each id. The next chart reuses the array."""
    whole = 'select "group", 0 as stop, id, sum(n)::bigint as n from plays group by all'
    slices = by_chart(connection, "from plays" if shape.minutes else whole)
    stops = [stop for _, stop in slices]
    for group, tracks in connection.sql('select "group", max(id) from ids group by 1').fetchall():
        counts = np.zeros(tracks + 1, np.int32)
        for stop in range(min(stops), max(stops) + 1):
            for minute, sign in [(stop, 1), (stop - (shape.minutes or 1), -1)]:
                if part := slices.get((group, minute)):
                    counts[part["id"]] += sign * part["n"]
            yield (group, stop), counts


def listed_charts(connection: Any, shape: Shape, output: Output) -> dict[tuple[int, int], Columns]:
    """A track that its group never played has the id 0, whose count is 0."""
    names, stop, bounds = ["stop", "name", "track"], "stop::bigint // 60", ""
    if output.has_bounds:
        names = ["count", "lower", "upper", "certain"]
        names += ["start", "stop"] if shape.minutes else []
        names += ["name", "track"] if shape.by_country else ["track"]
        stop = "epoch(stop::timestamp)::bigint // 60" if shape.minutes else "0"
        bounds = ", lower::bigint as lower, upper::bigint as upper, certain::boolean as certain"
    columns = dict.fromkeys(names, "varchar")
    rows = f"read_csv('{output.path}', delim = '\t', header = false, columns = {columns})"
    rows = rows if shape.by_country else f"(select *, '' as name from {rows})"
    query = f"""
        select names."group", {stop} as stop, coalesce(id, 0) as id {bounds}
        from {rows} join (select distinct name, "group" from ids) as names using (name)
        left join ids using (name, track)
    """
    return by_chart(connection, query)


def check_bounds(rows: Columns, counts: Any, chart: tuple[int, int]) -> None:
    ids = rows["id"]
    truth = counts[ids]
    counts[ids] = 0
    best_unlisted = counts.max()
    counts[ids] = truth
    wrong = (truth < rows["lower"]) | (truth > rows["upper"])
    wrong |= rows["certain"] & (truth < best_unlisted)
    for row in np.flatnonzero(wrong):
        sys.exit(
            f"group {chart[0]} at Unix minute {chart[1]}: a key has {truth[row]}, and the best "
            f"unlisted one {best_unlisted}, but its row says {rows['lower'][row]} to "
            f"{rows['upper'][row]}, {'certain' if rows['certain'][row] else 'not certain'}"
        )


def scores(path: Path, shape: Shape, outputs: list[Output]) -> list[Score]:
    """Each output's score on the plays at `path`. A wrong bound ends the benchmark."""
    connection = loaded(path, shape.by_country)
    listed = [listed_charts(connection, shape, output) for output in outputs]
    results = [Score() for _ in outputs]
    for chart, counts in true_charts(connection, shape):
        best = np.sort(counts[counts > 0])[-TOP:]
        for output, charts, score in zip(outputs, listed, results, strict=True):
            score.wanted += len(best)
            if not (rows := charts.pop(chart, None)):
                continue
            score.listed += len(rows["id"])
            score.right += int((counts[np.unique(rows["id"])] >= best[:1]).sum())
            if output.has_bounds:
                check_bounds(rows, counts, chart)
                score.certain += int(rows["certain"].sum())
    for output, charts in zip(outputs, listed, strict=True):
        if charts:
            sys.exit(f"{output.path.name} has {len(charts):,} charts that should not exist")
    return results
