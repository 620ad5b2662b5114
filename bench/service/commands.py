"""The Redis port beside a real Redis, under `redis-benchmark` with random items."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from servers import Server, folder, free_port, redis, redis_cli, topsketch, verdict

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
