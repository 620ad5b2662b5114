"""Times DuckDB or ClickHouse on the top 50 of each country, without start-up, and prints that.

The timed query puts every row into a table in memory. Only afterwards are the rows written to a
file, as the end of the chart in Unix seconds, the country and the track. It is a process of its own
so that its memory can be measured.
"""

import sys
import time

from query import THREADS

TOP = 50


def duckdb_query(row: str, exact: bool, path: str) -> str:
    columns = {"time": "timestamp", "country": "varchar", "track": "varchar"}
    table = f"read_csv('{path}', header = true, auto_detect = false, columns = {columns})"
    plays, keys, end = f"select country, track from {table}", "country", "0"
    if row != "by":
        plays = f"select date_trunc('minute', time) as minute, country, track from {table}"
        keys, end = "minute, country", "epoch(minute)::bigint + 60"
    top = f"approx_top_k(track, {TOP})"
    if exact:
        plays = f"select {keys}, track, count(*) as n from ({plays}) group by all"
        top = f"arg_max(track, n, {TOP})"
    if row == "window":
        states = f"select {keys}, {top} export_state as state from ({plays}) group by {keys}"
        hour = "partition by country order by minute range interval 59 minutes preceding"
        top = f"finalize(combine_aggr(state) over ({hour})) as top"
        charts = f"select {end} as stop, country, {top} from ({states})"
        return f"select stop, country, unnest(top) from ({charts})"
    return f"select {end} as stop, country, unnest({top}) from ({plays}) group by {keys}"


def clickhouse_query(row: str, exact: bool, path: str) -> str:
    table = f"file('{path}', CSVWithNames, 'time String, country String, track String')"
    end = "0" if row == "by" else "toUInt32(toDateTime(left(time, 19), 'UTC')) DIV 60 * 60 + 60"
    keys = "country" if row == "by" else "stop, country"
    if exact:
        return f"""
            select {end} as stop, country, track from {table} group by {keys}, track
            order by count() desc limit {TOP} by {keys}
        """
    top = f"topKState({TOP})(track) as state" if row == "window" else f"topK({TOP})(track) as top"
    charts = f"select {end} as stop, country, {top} from {table} group by {keys}"
    if row == "window":
        hour = "partition by country order by stop range between 3540 preceding and current row"
        top = f"topKMerge({TOP})(state) over ({hour}) as top"
        charts = f"select stop, country, {top} from ({charts})"
    return f"select stop, country, arrayJoin(top) as track from ({charts})"


def with_duckdb(row: str, exact: bool, path: str, out: str) -> float:
    import duckdb

    connection = duckdb.connect(config={"threads": THREADS, "preserve_insertion_order": False})
    connection.execute("set enable_progress_bar = false")
    start = time.perf_counter()
    connection.execute(f"create table result as {duckdb_query(row, exact, path)}")
    seconds = time.perf_counter() - start
    connection.execute(f"copy result to '{out}' (format csv, delimiter '\t', header false)")
    return seconds


def with_clickhouse(row: str, exact: bool, path: str, out: str) -> float:
    from chdb.session import Session

    session = Session()
    session.query(f"set max_threads = {THREADS}")
    session.query("select 1")
    start = time.perf_counter()
    session.query(f"create table result engine = Memory as {clickhouse_query(row, exact, path)}")
    seconds = time.perf_counter() - start
    session.query(f"select * from result into outfile '{out}' truncate format TabSeparatedRaw")
    return seconds


if __name__ == "__main__":
    database, method, row, path, out = sys.argv[1:]
    run = {"DuckDB": with_duckdb, "ClickHouse": with_clickhouse}[database]
    print(run(row, method == "exact", path, out))
