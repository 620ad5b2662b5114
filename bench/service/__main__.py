"""The service beside Redis. `bench/run` runs this."""

import sys

import charts
import commands
import stress

JOBS = {
    "memory": charts.memory,
    "ingest": charts.ingest,
    "query": charts.query,
    "edge": charts.edge,
    "sends": charts.sends,
    "stalls": stress.stalls,
    "neighbours": stress.neighbours,
    "redis": commands.run,
    "increments": commands.increments,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(JOBS):
        sys.exit(f"no job is called {', '.join(unknown)}; the jobs are {', '.join(JOBS)}")
    for job in sys.argv[1:] or JOBS:
        JOBS[job]()
