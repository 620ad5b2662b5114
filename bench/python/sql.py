"""The DuckDB extension beside `approx_top_k`. `bench/run` runs this."""

import subprocess
import sys
import time
from tempfile import NamedTemporaryFile

import duckdb
import topsketch
from timing import print_verdict

ROUNDS = 7
K = 50
SIMULATE = "simulate --events 10000000 --groups 200 --duration 2h"


def race(db: duckdb.DuckDBPyConnection, title: str, key: str, group: str, target: float) -> None:
    rest = f"from plays group by {group}" if group else "from plays"
    queries = {
        "topsketch": f"select {group or 'null'}, topsketch({key}, {K}) {rest}",
        "approx_top_k": f"select {group or 'null'}, approx_top_k({key}, {K}) {rest}",
    }
    best, answers = dict.fromkeys(queries, float("inf")), {}
    for name in [*queries] * ROUNDS:
        start = time.process_time()
        table = db.sql(queries[name]).to_arrow_table()
        best[name] = min(best[name], time.process_time() - start)
        answers[name] = dict(zip(*(column.to_pylist() for column in table.columns), strict=True))

    exact = f"select {group or 'null'} as g, {key} as k, count(*) as n from plays group by all"
    truth = {(g, k): n for g, k, n in db.sql(exact).fetchall()}
    kth = f"select g, max(n, {K})[-1] from ({exact}) group by g"
    least = dict(db.sql(kth).fetchall())
    rows = [(g, row) for g, chart in answers["topsketch"].items() for row in chart]
    if not all(row["lower"] <= truth[g, row["key"]] <= row["upper"] for g, row in rows):
        sys.exit(f"{title}: a bound does not hold")
    listed = {
        "topsketch": [(g, row["key"]) for g, row in rows],
        "approx_top_k": [(g, k) for g, keys in answers["approx_top_k"].items() for k in keys],
    }
    print(f"\n## {title}\n")
    for name, seconds in best.items():
        recall = sum(truth[g, k] >= least[g] for g, k in listed[name]) / (K * len(least))
        print(f"{name:14} {seconds:6.2f} CPU-s  recall {recall:.1%}")
    print_verdict(best, target)


def main() -> None:
    db = duckdb.connect(config={"allow_unsigned_extensions": True, "threads": 2})
    topsketch.duckdb.load(db)
    with NamedTemporaryFile(suffix=".csv") as plays:
        simulate = [sys.executable, "-m", "topsketch", *SIMULATE.split()]
        subprocess.run(simulate, stdout=plays, check=True)
        table = "create table plays as select *, (hash(track) >> 1)::bigint as id from read_csv(?)"
        db.execute(table, [plays.name])
    race(db, "the top 50 of 10 million rows", "track", "", 2)
    race(db, "the same, by 200 groups", "track", "country", 1)
    race(db, "integer keys", "id", "", 2)


if __name__ == "__main__":
    main()
