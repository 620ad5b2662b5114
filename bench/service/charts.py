"""The charts over HTTP, beside sorted sets in Redis."""

import multiprocessing
import socket
import statistics
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import load
from servers import TOPSKETCH, Http, Server, folder, redis, redis_cli, topsketch, verdict

ROUNDS = 3


def push(port: int) -> list[str]:
    server = ["--server", f"http://127.0.0.1:{port}", "--chart", "plays", "--interval", "1h"]
    columns = ["--format", "csv", "--no-header", "--time", "1", "--by", "2", "-f", "3"]
    return [TOPSKETCH, "push", *server, *columns]


def check(chart: Any, keys: list[str]) -> None:
    truth = Counter(keys)
    assert chart["total"] == len(keys)
    assert all(row["lower"] <= truth[row["key"]] <= row["upper"] for row in chart["rows"])


def fill(server: Server) -> None:
    """Backfills the chart `plays` with 60 full slices for each of 200 groups."""
    tracks = load.plays(1, 200 * 4000).tracks
    minute = load.csv(((f"g{at % 200}", track) for at, track in enumerate(tracks)), "@")
    with subprocess.Popen(
        push(server.port), stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as edge:
        assert edge.stdin
        edge.stdin.writelines(minute.replace(b"@", b"%d" % at) for at in load.minutes())
    assert edge.returncode == 0


def memory() -> None:
    print("\n## 200 groups with 60 full slices of 32 KiB\n")
    with folder() as data:
        with topsketch("--data", data) as server:
            Http(server).call("PUT", "plays")
            fill(server)
            before = Http(server).call("GET", "plays")
            assert before["used_bytes"] > 200 * 60 * (30 << 10), "the slices are not full"
            peak = server.peak_mebibytes()
            print(f"{before['used_bytes'] >> 20} MiB of summaries, {peak:.0f} MiB resident", end="")
            print(f" at the peak (target under 512 MiB: {verdict(peak < 512)})")
        restarts = []
        for ending in ["kill -9", "SIGTERM"]:
            start = time.perf_counter()
            subprocess.run(f"cat '{data}'/* > /dev/null", shell=True, check=True)
            read = time.perf_counter()
            with topsketch("--data", data) as server:
                assert Http(server).call("GET", "plays")["accepted"] == before["accepted"]
                cat, restart = read - start, time.perf_counter() - read
                restarts.append(restart)
                print(f"restart after {ending}: {restart:.2f} s; cat {cat:.3f} s;", end="")
                print(f" {restart / cat:.0f}x; {server.peak_mebibytes():.0f} MiB")
                server.process.terminate()
                server.process.wait()
    ratio = restarts[0] / restarts[1]
    print(f"a kill takes {ratio:.2f}x as long (target at most 2x: {verdict(ratio <= 2)})")


def ingest() -> None:
    print("\n## 5 million events of 200 groups, stored: HTTP in batches of 1,000\n")
    hour = load.plays(200)
    commands, ours, theirs = load.zincrbys(hour), [], []
    for _ in range(ROUNDS):
        lines = (load.json_lines(hour.minute(at), start) for at, start in enumerate(load.minutes()))
        bodies = [body for minute in lines for body in load.batches(minute)]
        with folder() as data, topsketch("--data", data) as server:
            http = Http(server)
            http.call("PUT", "plays")
            assert (
                sum(http.call("POST", "plays/events", b)["accepted"] for b in bodies) == load.HOUR
            )
            ours.append(load.HOUR / server.cpu_seconds())
        with redis(is_stored=True) as peer:
            assert "errors: 0" in redis_cli(peer.port, "--pipe", piped=commands)
            theirs.append(load.HOUR / peer.cpu_seconds())
    ratio = max(ours) / max(theirs)
    print(f"events a CPU-second: topsketch {max(ours):,.0f}; Redis ZINCRBY {max(theirs):,.0f}")
    print(f"{ratio:.2f}x (target 3x: {verdict(ratio >= 3)})")


def post_for_ever(server: Server, bodies: list[bytes]) -> None:
    http = Http(server)
    while True:
        for body in bodies:
            http.call("POST", "plays/events", body)


def query() -> None:
    print("\n## One group's top 50 of the hour, while that group takes events at full speed\n")
    hour = load.plays(1)
    with redis(is_stored=False) as peer:
        redis_cli(peer.port, "--pipe", piped=load.zincrbys(hour))
        union = f"ZUNIONSTORE hour 60 {' '.join(f'US:{minute}' for minute in range(60))}"
        theirs = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            top = redis_cli(peer.port, piped=f"{union}\nZRANGE hour 0 49 REV\n".encode())
            theirs.append(time.perf_counter() - start)
            redis_cli(peer.port, "DEL", "hour")
    with folder() as data, topsketch("--data", data) as server:
        starts = load.minutes()
        text = b"".join(load.csv(hour.minute(at), start) for at, start in enumerate(starts))
        Http(server).call("PUT", "plays")
        subprocess.run(push(server.port), input=text, stdout=subprocess.DEVNULL, check=True)
        http, path = Http(server), f"plays/top?group=US&k=50&end={starts[-1] + 60}"
        chart = http.call("GET", path)
        check(chart, hour.tracks)
        assert {row["key"] for row in chart["rows"]} == set(top.split()[1:])
        bodies = load.batches(load.json_lines(hour.minute(0), starts[-2]))
        writer = multiprocessing.Process(target=post_for_ever, args=(server, bodies), daemon=True)
        writer.start()
        ours = []
        for _ in range(1000):
            start = time.perf_counter()
            http.call("GET", path)
            ours.append(time.perf_counter() - start)
        rate = (http.call("GET", "plays")["accepted"] - load.HOUR) / sum(ours)
        writer.kill()
    median, slow = statistics.median(ours), statistics.quantiles(ours, n=100)[98]
    print(
        f"topsketch: median {1000 * median:.2f} ms, 99th percentile {1000 * slow:.2f} ms,", end=""
    )
    print(f" beside {rate:,.0f} events a second\nRedis, idle: {1000 * min(theirs):.0f} ms")
    ratio = min(theirs) / median
    print(
        f"{ratio:.0f}x (target 100x: {verdict(ratio >= 100)}); {min(theirs) / slow:.0f}x the 99th"
    )


@contextmanager
def metered(port: int, sent: list[int]) -> Iterator[int]:
    """A port that leads to `port`, and notes the bytes that clients send."""

    def copy(source: socket.socket, sink: socket.socket, sizes: list[int]) -> None:
        while chunk := source.recv(1 << 16):
            sizes.append(len(chunk))
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_WR)

    def accept() -> None:
        while True:
            try:
                client = listener.accept()[0]
            except OSError:  # The listener was shut down.
                return
            server = socket.create_connection(("127.0.0.1", port))
            for arguments in [(client, server, sent), (server, client, [])]:
                threading.Thread(target=copy, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        acceptor = threading.Thread(target=accept, daemon=True)
        acceptor.start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)
        acceptor.join()


def edge() -> None:
    print("\n## An edge with 5 million events of one group, sending once a slice\n")
    hour, plain = load.plays(1), 0
    sent: list[int] = []
    with topsketch("--in-memory") as server, metered(server.port, sent) as port:
        starts = load.minutes()
        Http(server).call("PUT", "plays")
        for at, start in enumerate(starts):
            text = load.csv(hour.minute(at), start)
            subprocess.run(push(port), input=text, stdout=subprocess.DEVNULL, check=True)
            plain += sum(map(len, load.json_lines(hour.minute(at), start)))
        check(Http(server).call("GET", f"plays/top?k=50&end={starts[-1] + 60}"), hour.tracks)
    ratio = plain / sum(sent)
    print(f"{sum(sent):,} bytes with HTTP's own; as JSON Lines {plain:,}")
    print(f"{ratio:.0f}x (target 100x: {verdict(ratio >= 100)})")


def sends() -> None:
    print("\n## 1,500 sends of 2,000 events at skew 0.7, into one slice of 32 KiB\n")
    simulate = [TOPSKETCH, "simulate", "--events", "3000000", "--skew", "0.7"]
    tracks = subprocess.run(simulate, capture_output=True, text=True, check=True).stdout.split()
    with topsketch("--in-memory") as server:
        Http(server).call("PUT", "plays", b'{"window":"7d","every":"7d"}')
        second = int(time.time())
        for at in range(0, len(tracks), 2000):
            text = load.csv((("US", track) for track in tracks[at : at + 2000]), second)
            subprocess.run(push(server.port), input=text, stdout=subprocess.DEVNULL, check=True)
        chart = Http(server).call("GET", "plays/top?k=50&group=US")
    check(chart, tracks)
    certain = sum(row["certain"] for row in chart["rows"])
    print(f"{certain} of 50 rows are certain (target 48: {verdict(certain >= 48)})")
