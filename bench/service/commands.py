"""The Redis port beside a real Redis, under `redis-benchmark` with random items."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from charts import fill
from servers import Http, Server, folder, free_port, redis, redis_cli, topsketch, verdict

ROUNDS = 3
SET_UP = b"CMS.INITBYPROB sketch 0.001 0.01\nTOPK.RESERVE top 100\nCHART.CREATE chart\n"
OURS = {
    "CMS.INCRBY": "CMS.INCRBY sketch __rand_int__ 1",
    "CMS.QUERY": "CMS.QUERY sketch __rand_int__",
    "TOPK.ADD": "TOPK.ADD top __rand_int__",
    "CHART.ADD": "CHART.ADD chart __rand_int__",
}
THEIRS = {"ZINCRBY": "ZINCRBY set 1 __rand_int__", "PING": "PING"}


@contextmanager
def redis_port(is_stored: bool) -> Iterator[Server]:
    port = free_port()
    with folder() as data:
        store = ["--data", data] if is_stored else ["--in-memory"]
        with topsketch("--redis", f"127.0.0.1:{port}", *store) as server:
            assert server.process.stderr and "redis://" in server.process.stderr.readline()
            assert redis_cli(port, piped=SET_UP).split() == ["OK"] * 3
            yield replace(server, port=port)


def rate(server: Server, command: str, pipeline: int) -> float:
    """Operations a second of the server's CPU. An error reply ends `redis-benchmark`."""
    requests = 6_400_000 if pipeline > 1 else 200_000
    requests //= 4 if command.startswith("ZINCRBY") and pipeline > 1 else 1
    options = f"-p {server.port} -q -c 50 -r 1000000 -n {requests} -P {pipeline} {command}"
    before = server.cpu_seconds()
    subprocess.run(["redis-benchmark", *options.split()], capture_output=True, check=True)
    return requests / (server.cpu_seconds() - before)


def race(title: str, pipeline: int, is_stored: bool, targets: dict[str, float]) -> None:
    print(f"\n## {title}\n")
    best: dict[str, float] = {}
    with redis_port(is_stored) as ours, redis(is_stored) as theirs:
        runs = [(ours, name, command) for name, command in OURS.items()]
        runs += [(theirs, name, THEIRS[name]) for name in targets]
        for server, name, command in runs * ROUNDS:
            best[name] = max(best.get(name, 0), rate(server, command, pipeline))
        counted = redis_cli(ours.port, "CMS.INFO", "sketch").split()[-1]
        assert int(counted) >= ROUNDS * 200_000
    for name, operations in best.items():
        print(f"{name:12} {operations:12,.0f} a CPU-second", end="")
        for peer, target in targets.items() if name in OURS else []:
            ratio = operations / best[peer]
            has_target = peer != "PING" or name in ("CMS.INCRBY", "TOPK.ADD")
            goal = f" (target {target}x: {verdict(ratio >= target)})" if has_target else ""
            print(f"  {ratio:.2f}x {peer}{goal}", end="")
        print(flush=True)


def run() -> None:
    race("Pipelines of 64, in memory", 64, False, {"ZINCRBY": 2, "PING": 1})
    race("Not pipelined, in memory", 1, False, {"ZINCRBY": 1})
    race("Pipelines of 64, stored", 64, True, {"ZINCRBY": 1})
    race("Not pipelined, stored", 1, True, {"ZINCRBY": 1})


def increments() -> None:
    print("\n## CHART.INCR in pipelines of 64, on 200 groups with 60 full slices\n")
    port = free_port()
    options = ["--redis", f"127.0.0.1:{port}", "--in-memory"]
    with topsketch(*options) as server, redis(is_stored=False) as theirs:
        Http(server).call("PUT", "plays")
        fill(server)
        assert redis_cli(port, "CHART.CREATE", "short", "WINDOW", "1m") == "OK\n"
        ours = replace(server, port=port)
        runs = {
            "Redis INCR": (theirs, "INCR __rand_int__"),
            "all groups": (ours, "CHART.INCR plays __rand_int__"),
            "one group": (ours, "CHART.INCR plays __rand_int__ GROUP g7"),
            "one slice": (ours, "CHART.INCR short __rand_int__"),
        }
        best = dict.fromkeys(runs, 0.0)
        for name in [*runs] * ROUNDS:
            best[name] = max(best[name], rate(*runs[name], 64))
        replies = redis_cli(port, piped=b"CHART.INCR plays new WEIGHT 1000000\n" * 2).split()
        assert int(replies[2]) == 2_000_000 <= int(replies[3])
    for name, operations in best.items():
        ratio = operations / best["Redis INCR"]
        goal = f"  {ratio:.2f}x (target 0.5x: {verdict(ratio >= 0.5)})"
        print(f"{name:12} {operations:12,.0f} a CPU-second{goal if runs[name][0] is ours else ''}")
