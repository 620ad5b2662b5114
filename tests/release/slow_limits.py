"""The limits of docs/limits.md that take minutes or gigabytes to reach, each from both sides.

Its name keeps it out of the usual tests. To run it, give pytest its path.
"""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from time import sleep

import pytest
from support import BINARY, CAPPED, ask, serving

MIB = 1 << 20
POST = "POST /v1/charts/c/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
HEALTH = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def reply(stream):
    with suppress(ConnectionError):
        return stream.recv(300).decode(errors="replace")
    return ""


def converse(port, pieces, pause):
    """Sends the pieces with a pause between them, and gives the start of the reply."""
    with connect(port) as stream:
        with suppress(ConnectionError):
            for at, piece in enumerate(pieces):
                sleep(pause if at else 0)
                stream.sendall(piece.encode())
        return reply(stream)


def bulk(size):
    return f"*2\r\n$6\r\nEXISTS\r\n${size}\r\n"


@pytest.fixture
def http():
    with serving("http") as port:
        ask(port, "PUT", "/v1/charts/c")
        yield port


def test_patience(http, tmp_path):
    (tmp_path / "token").write_text("secret")
    with serving("redis", "--token-file", tmp_path / "token") as guarded, serving("redis") as redis:
        cases = [
            (http, [HEALTH[:9], HEALTH[9:]], (8, 12), "200 OK"),
            (http, ["", HEALTH], (8, 12), "200 OK"),
            (http, [POST.format(2) + "[", "]"], (8, 12), "200 OK"),
            (http, [POST.format(20), *"[]".ljust(20)], (5.7, 6.3), "200 OK"),
            (guarded, ["", "AUTH secret\r\n"], (27, 33), "+OK"),
            (redis, [bulk(2 * MIB) + "x" * 2 * MIB, "\r\n"], (27, 33), ":0"),
        ]
        with ThreadPoolExecutor(2 * len(cases)) as pool:
            talks = [[pool.submit(converse, *case[:2], n) for n in case[2]] for case in cases]
    for (*_, pauses, welcome), (within, past) in zip(cases, talks, strict=True):
        assert welcome in within.result() and welcome not in past.result(), pauses


def test_all_bodies_at_once(http):
    with ExitStack() as streams:
        for _ in range(8):
            stream = streams.enter_context(connect(http))
            stream.sendall(POST.format(32 * MIB).encode() + b" " * (32 * MIB - 1))
        sleep(1)
        # Each held body leaves one byte of room.
        replies = [ask(http, "POST", "/v1/charts/c/events", "[]".ljust(size)) for size in (8, 9)]
        assert [status for status, _ in replies] == [200, 503]


def test_a_stream_whose_client_has_left_frees_its_connection():
    with serving("http", "--max-connections", "1") as port:
        ask(port, "PUT", "/v1/charts/c")
        sleep(1)
        assert "200 OK" in converse(port, [HEALTH.replace("healthz", "v1/charts/c/stream")], 0)
        sleep(3)
        assert ask(port, "GET", "/healthz")[0] == 200


@pytest.mark.parametrize(("seconds", "status"), [(8, "200"), (13, "503")])
def test_an_export_waits_for_one_of_the_eight_before(http, seconds, status):
    ask(http, "PUT", "/v1/charts/large", '{"memory": "4MiB"}')
    for group in range(100):
        event = json.dumps({"key": "x" * (MIB // 2), "group": group})
        ask(http, "POST", "/v1/charts/large/events", event)
    export = HEALTH.replace("healthz", "v1/charts/large/sketches")
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        readers = [stack.enter_context(connect(http)) for _ in range(8)]
        for reader in readers:
            reader.sendall(export.encode())
            assert b"200 OK" in reader.recv(20)
        second = pool.submit(converse, http, [export.replace("large", "c")], 0)
        for _ in range(seconds):
            for reader in readers:
                reader.recv(2 * MIB)
            sleep(1)
    assert second.result().split()[1] == status


def test_a_request_to_the_redis_port():
    with serving("redis") as port:
        within, past = (257 * MIB - 100, 257 * MIB)
        assert converse(port, [bulk(within) + "x" * within + "\r\n"], 0).startswith(":0")
        assert "bulk length" in converse(port, [bulk(past)], 0)


def test_all_clients_buffers():
    def ends(stream):
        with suppress(ConnectionError):
            stream.sendall(b"\r\n")
        return reply(stream).startswith(":0")

    for clients, served in [(4, 4), (5, 4)]:
        with serving("redis") as port, ExitStack() as streams:
            held = [streams.enter_context(connect(port)) for _ in range(clients)]
            for stream in held:
                with suppress(ConnectionError):
                    stream.sendall(bulk(250 * MIB).encode() + b"x" * 250 * MIB)
            assert sum(map(ends, held)) == served


def test_a_pipe_that_is_idle_for_longer_than_its_receipt_lasts_has_lost_nothing(http):
    ask(http, "PUT", "/v1/charts/brief", '{"window": "3s"}')
    push = [
        BINARY,
        "push",
        "--server",
        f"http://127.0.0.1:{http}",
        "--chart",
        "brief",
        "-o",
        "json",
    ]
    with subprocess.Popen(push, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as edge:
        for pause, edges in [(10, 1), (65, 0)]:
            edge.stdin.write(b"a\n" * edges)
            sleep(pause)
            assert len(json.loads(ask(http, "GET", "/v1/charts/brief/edges")[1])["edges"]) == edges
        tally = json.loads(edge.communicate(b"b\n")[0])
    assert (edge.returncode, tally["accepted"] + tally["late"], tally["dropped"]) == (0, 2, 0)


@pytest.mark.parametrize(("extra", "key"), [(0, "a"), (1, "\0a")])
def test_nuls_before_a_log(extra, key):
    script = f'(head -c {(4 << 30) + extra} /dev/zero; echo a) | "$0" top --format lines -o json'
    printed = subprocess.check_output([*CAPPED, "bash", "-c", script, BINARY])
    assert json.loads(printed)["rows"][0]["key"] == key
