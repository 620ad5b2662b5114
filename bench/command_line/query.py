"""Times some queries of DuckDB or ClickHouse, without its start-up, and prints that and their rows.

It is a process of its own so that its memory can be measured.
"""

import json
import sys
import time
from collections.abc import Callable, Sequence

THREADS = 2

Ask = Callable[[str], Sequence[Sequence[object]]]


def with_duckdb() -> Ask:
    import duckdb

    connection = duckdb.connect(config={"threads": THREADS})
    connection.execute("set enable_progress_bar = false")
    return lambda query: connection.execute(query).fetchall()


def with_clickhouse() -> Ask:
    from chdb.session import Session

    session = Session()
    session.query(f"set max_threads = {THREADS}")
    session.query("select 1")
    return lambda query: [
        line.split("\t") for line in session.query(query, "TabSeparatedRaw").data().splitlines()
    ]


if __name__ == "__main__":
    database, *queries = sys.argv[1:]
    ask = {"DuckDB": with_duckdb, "ClickHouse": with_clickhouse}[database]()
    start = time.perf_counter()
    rows = [row for query in queries for row in ask(query)]
    print(json.dumps([time.perf_counter() - start, rows]))
