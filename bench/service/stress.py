"""How long small requests wait while the server does its heaviest work.

`stalls` compares with the binary that the environment variable RELEASE names, if it is set.
"""

import json
import multiprocessing
import os
import socket
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.sharedctypes import Synchronized

from charts import fill, push
from servers import TOPSKETCH, Http, Server, folder, free_port, redis_cli, topsketch, verdict

# A checkpoint comes at least once a minute.
STALL_SECONDS = 75

Request = Callable[[], object]


def writer(server: Server) -> Request:
    body = b"".join(b'{"key":"probe","group":"g%d"}' % group for group in range(0, 200, 4))
    return partial(Http(server).call, "POST", "plays/events", body)


def redis_command(port: int, command: bytes) -> Request:
    stream = socket.create_connection(("127.0.0.1", port))

    def ask() -> None:
        stream.sendall(command % time.monotonic_ns())
        assert not stream.recv(1024).startswith(b"-")

    return ask


def repeat(connect: Callable[[], Request], longest: "Synchronized[float]") -> None:
    request = connect()
    while True:
        start = time.perf_counter()
        request()
        longest.value = max(longest.value, time.perf_counter() - start)
        time.sleep(0.005)


@contextmanager
def probing(*connects: Callable[[], Request]) -> Iterator[Callable[[], float]]:
    """Repeats each request in a process of its own. It gives the longest wait so far."""
    waits = [multiprocessing.Value("d", 0.0) for _ in connects]
    probes = [
        multiprocessing.Process(target=repeat, args=one, daemon=True)
        for one in zip(connects, waits, strict=True)
    ]
    for probe in probes:
        probe.start()
    yield lambda: max(wait.value for wait in waits)
    for probe in probes:
        assert probe.is_alive(), "a request failed"
        probe.kill()


def longest_stall(name: str, binary: str) -> float:
    port = free_port()
    with (
        folder() as data,
        topsketch("--data", data, "--redis", f"127.0.0.1:{port}", binary=binary) as server,
    ):
        Http(server).call("PUT", "plays")
        redis_cli(port, "CMS.INITBYDIM", "large", "10000000", "5")
        # Its pages are touched, so that it is resident.
        redis_cli(
            port, "--pipe", piped=b"".join(b"CMS.INCRBY large %d 1\r\n" % n for n in range(100_000))
        )
        commands = [
            partial(redis_command, port, text)
            for text in (b"PING %d\r\n", b"CMS.INCRBY large %d 1\r\n")
        ]
        with probing(partial(writer, server), *commands) as longest:
            end = time.monotonic() + STALL_SECONDS
            fill(server)
            time.sleep(max(end - time.monotonic(), 15))
            stall = longest()
            with urllib.request.urlopen(
                f"http://127.0.0.1:{server.port}/v1/charts/plays/sketches"
            ) as export:
                while export.read(1 << 20):
                    pass
            Http(server).call("POST", "plays/events", b'{"key":1}' * ((32 << 20) // 9))
        counted = used(server)
        peak = server.peak_mebibytes()
    print(
        f"{name}: the longest wait {1000 * stall:.0f} ms; {peak:.0f} MiB resident at the peak,",
        end="",
    )
    fits = verdict(peak <= 1.5 * counted + 128)
    print(
        f" with an export and a body of 32 MiB, for {counted:.0f} counted"
        f" ({peak / counted:.2f}x; target 1.5x and 128 MiB: {fits})"
    )
    return stall


def used(server: Server) -> float:
    with urllib.request.urlopen(f"http://127.0.0.1:{server.port}/v1/charts") as reply:
        return float(json.load(reply)["used_bytes"]) / 2**20


def stalls() -> None:
    print(
        "\n## Writes and PINGs through a backfill, checkpoints and a Count-Min of 200 MB\n",
        flush=True,
    )
    ours = longest_stall("topsketch", TOPSKETCH)
    if release := os.environ.get("RELEASE"):
        ratio = longest_stall("the first release", release) / ours
        print(f"{ratio:.0f} times shorter (target 20: {verdict(ratio >= 20)})")


def slowest(server: Server) -> float:
    """The 99th percentile of a group's top 50. Its chart changes, so no answer is at hand."""
    http, times = Http(server), []
    for _ in range(200):
        http.call("POST", "plays/events", b'{"key":"probe","group":"g7"}')
        start = time.perf_counter()
        http.call("GET", "plays/top?group=g7&k=50")
        times.append(time.perf_counter() - start)
        time.sleep(0.015)
    return statistics.quantiles(times, n=100)[98]


def neighbours() -> None:
    print("\n## A small query beside heavy ones and streams\n", flush=True)
    with topsketch("--in-memory") as server:
        Http(server).call("PUT", "plays")
        fill(server)
        Http(server).call("PUT", "day", b'{"window":"1d"}')
        day = [TOPSKETCH, "simulate", "--events", "5000000", "--start", "23h", "--duration", "23h"]
        text = subprocess.run(day, capture_output=True, check=True).stdout.partition(b"\n")[2]
        command = ["day" if word == "plays" else word for word in push(server.port)]
        subprocess.run(command, input=text, stdout=subprocess.DEVNULL, check=True)
        idle = slowest(server)
        print(f"idle: {1000 * idle:.1f} ms at the 99th percentile")
        heavy = ["day/top?above=0", "day/top?above=1"]
        streams = [f"plays/stream?k=50&group=g{at % 200}" for at in range(300)]
        cases = [
            ("two heavy", heavy, False),
            ("two abandoned", heavy, True),
            ("300 streams", streams, False),
        ]
        for name, paths, is_abandoned in cases:
            with ExitStack() as clients, probing(partial(writer, server)):
                for path in paths:
                    client = clients.enter_context(
                        socket.create_connection(("127.0.0.1", server.port))
                    )
                    client.sendall(
                        f"GET /v1/charts/{path} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode()
                    )
                time.sleep(0.5)
                if is_abandoned:
                    clients.close()
                slow = slowest(server)
            met = verdict(slow <= max(10 * idle, 0.05))
            print(
                f"beside {name}: {1000 * slow:.1f} ms, {slow / idle:.1f}x"
                f" (target 10x or 50 ms: {met})"
            )
