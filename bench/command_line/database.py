"""Times one query of DuckDB or ClickHouse, without its start-up, and prints that and the keys.

It is a process of its own so that its memory can be measured.
"""

import json
import sys
import time
from pathlib import Path

THREADS = 2
TOP = 10


def with_duckdb(path: Path, exact: bool) -> tuple[float, list[str]]:
    import duckdb

    plain = "header = false, columns = {'track': 'varchar'}, auto_detect = false, quote = ''"
    table = f"read_csv('{path}', {plain})" if path.suffix == ".txt" else f"'{path}'"
    query = f"select unnest(approx_top_k(track, {TOP})) from {table}"
    if exact:
        query = f"select track from {table} group by track order by count(*) desc limit {TOP}"
    connection = duckdb.connect(config={"threads": THREADS})
    connection.execute("set enable_progress_bar = false")
    start = time.perf_counter()
    keys = [key for (key,) in connection.execute(query).fetchall()]
    return time.perf_counter() - start, keys


def with_clickhouse(path: Path, exact: bool) -> tuple[float, list[str]]:
    from chdb.session import Session

    layout = {
        ".txt": "TabSeparatedRaw, 'track String'",
        ".csv": "CSVWithNames, 'track String'",
        ".jsonl": "JSONEachRow, 'track String'",
        ".parquet": "Parquet",
    }[path.suffix]
    table = f"file('{path}', {layout})"
    query = f"select arrayJoin(topK({TOP})(track)) from {table}"
    if exact:
        query = f"select track from {table} group by track order by count() desc limit {TOP}"
    session = Session()
    session.query(f"set max_threads = {THREADS}")
    session.query("select 1")
    start = time.perf_counter()
    keys = session.query(query, "TabSeparatedRaw").data().splitlines()
    return time.perf_counter() - start, keys


if __name__ == "__main__":
    database, method, file = sys.argv[1:]
    run = {"DuckDB": with_duckdb, "ClickHouse": with_clickhouse}[database]
    print(json.dumps(run(Path(file), method == "exact")))
