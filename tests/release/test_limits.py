"""The limits of docs/limits.md, each from both sides, under a cap on memory and time.

The limits on connections are in the command line's own tests, and the slow ones in slow_limits.py.
"""

import json
import lzma
import socket
import subprocess
import time
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from itertools import islice, product
from string import ascii_lowercase

import pytest
import redis
from support import BINARY, CAPPED, ask, bearer, command, redis_client, serving

MIB = 1 << 20


def both_sides(*cases):
    """A case is a name, a limit, what makes an input of a size, and the words of the refusal."""
    rows = [case[1:] for case in cases]
    return pytest.mark.parametrize(("limit", "make", "refusal"), rows, ids=[c[0] for c in cases])


def top(options, text="a\n"):
    return ["top", *options.split()], text


def padded(start, end, size):
    return start + "x" * (size - len(start) - len(end)) + end


def nested(depth):
    return '{"k":1,"x":' + "[" * (depth - 1) + "]" * (depth - 1) + "}\n"


TABLE = "-f k --format csv --strict"
SKETCH = "--algorithm count-min --width"


@both_sides(
    ("total", 2**64 - 1, lambda n: top("-f 1 --weight 2", f"a 9\nb {n - 9}\n"), "total"),
    ("budget", 4 << 30, lambda n: top(f"--memory {n}"), "4 GiB"),
    ("least budget", -1024, lambda n: top(f"--memory {-n}"), "1 KiB"),
    ("counters", 2**26, lambda n: top(f"--algorithm misra-gries --counters {n}"), "67108864"),
    ("depth", 64, lambda n: top(f"{SKETCH} 1 --depth {n}"), "depth"),
    ("cells", 2**28, lambda n: top(f"{SKETCH} {n} --depth 1 --threads 1"), "width"),
    ("key", MIB, lambda n: top("--memory 8MiB", "x" * n), "1 MiB"),
    ("group", MIB, lambda n: top("-f 1 --by 2", "a " + "x" * n), "1 MiB"),
    ("distinct", MIB, lambda n: top("-f 1 --distinct 2", "a " + "x" * n), "1 MiB"),
    ("record", 16 * MIB, lambda n: top("-f 1", padded("a ", "", n) + "\r\nb\n"), "16 MiB"),
    ("quoted", 8 * MIB, lambda n: top(TABLE, "k,x\na," + padded('"', '"', n) + "\n"), "line 2"),
    ("nesting", 128, lambda n: top("-f k --format json --strict", nested(n)), "128"),
    ("fields", 64, lambda n: top("".join(f" -f {i + 1}" for i in range(n)), "a " * n), "64 fields"),
    ("threads", 256, lambda n: top(f"--threads {n}"), "256"),
    ("rows", 10**6, lambda n: top(f"-k {n}"), "1000000"),
    ("window", 366, lambda n: top(f"--window {n}d"), "366d"),
    ("steps", 10**5, lambda n: top(f"--window {n}s --every 1s"), "100000 steps"),
    ("summaries", 10**5, lambda n: top("-f 1 --by 1", "\n".join(map(str, range(n)))), "--max-summ"),
)
def test_command_line(limit, make, refusal):
    def run(size):
        arguments, text = make(size)
        words = [*CAPPED, BINARY, *arguments]
        return subprocess.run(words, input=text, capture_output=True, text=True, timeout=60)

    within, past = run(limit), run(limit + 1)
    assert within.returncode == 0 and within.stdout, within.stderr
    assert past.returncode in (1, 2) and refusal in past.stderr, past.stderr


@pytest.mark.parametrize(("mebibytes", "code"), [(192, 0), (256, 1)])
def test_xz_memory(mebibytes, code):
    """A dictionary takes a little more than its size, and xz has no size between these two."""
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": mebibytes * MIB}]
    packed = lzma.compress(b"a\n", filters=filters)
    done = subprocess.run([*CAPPED, BINARY, "top"], input=packed, capture_output=True, timeout=60)
    assert done.returncode == code and (b"xzcat" in done.stderr) == bool(code), done.stderr


def chart(settings):
    return "PUT", "/v1/charts/new", json.dumps(settings), {}


def events(body, headers=None):
    return "POST", "/v1/charts/c/events", body, headers or {}


def event(**fields):
    return json.dumps({"key": "a"} | fields)


def groups(count):
    return "\n".join(event(group=group) for group in range(count))


def check_requests(port, limit, make, refusal):
    status, text = ask(port, *make(limit + 1))
    assert 400 <= status < 500 and refusal in text, text
    status, text = ask(port, *make(limit))
    assert status in (200, 201), text


@both_sides(
    ("groups", 10**4, lambda n: events(groups(n)), "--max-groups"),
    ("window", 3660, lambda n: chart({"window": f"{n}d", "every": "1d"}), "3660d"),
    ("slices", 10_080, lambda n: chart({"window": f"{n}m", "every": "1m"}), "slices"),
    ("keep", 10_080, lambda n: chart({"keep": f"{n}m"}), "slices"),
    ("keep days", 3660, lambda n: chart({"window": "1d", "every": "1d", "keep": f"{n}d"}), "3660d"),
    ("memory", 4 * MIB, lambda n: chart({"memory": str(n)}), "4MiB"),
    ("least memory", -1024, lambda n: chart({"memory": str(-n)}), "1KiB"),
    ("own limit", -65536, lambda n: chart({"max_memory": str(-n)}), "64KiB"),
    ("rows", 10**6, lambda n: ("GET", f"/v1/charts/c/top?k={n}", None, {}), "1000000"),
    ("body", 32 * MIB, lambda n: events(event().ljust(n)), "32 MiB"),
    ("key", MIB, lambda n: events(event(key="x" * n)), "1 MiB"),
    ("group", 1024, lambda n: events(event(group="x" * n)), "1024"),
    ("name", 64, lambda n: ("PUT", "/v1/charts/" + "x" * n, "", {}), "1 to 64"),
    ("idempotency", 255, lambda n: events(event(), {"Idempotency-Key": "x" * n}), "255"),
    ("weight", 2**64 - 1, lambda n: events(event(weight=9) + event(weight=n - 9)), "total"),
    ("ahead", 0, lambda n: events(event(time=time.time() + 58 + 30 * n)), "over a minute"),
    ("head", 0, lambda n: events(event(), {"Padding": "x" * ((63 + n) << 10)}), "64 KiB"),
)
def test_service(limit, make, refusal):
    with serving("http") as port:
        ask(port, "PUT", "/v1/charts/c", "", {})
        check_requests(port, limit, make, refusal)


@pytest.fixture
def public(tmp_path):
    """The port of a server with a token, 16 connections and the public chart `c`."""
    (tmp_path / "token").write_text("secret")
    with serving("http", "--token-file", tmp_path / "token", "--max-connections", "16") as port:
        ask(port, "PUT", "/v1/charts/c", '{"public": true}', bearer("secret"))
        yield port


def test_rows_without_a_token(public):
    check_requests(public, 100, lambda n: ("GET", f"/v1/charts/c/top?k={n}"), "token")


@pytest.mark.parametrize(("headers", "limit"), [(bearer("secret"), 12), ({}, 8)])
def test_open_streams(public, headers, limit):
    with ExitStack() as held:

        def status():
            connection = HTTPConnection("127.0.0.1", public, timeout=60)
            held.callback(connection.close)
            connection.request("GET", "/v1/charts/c/stream", headers=headers)
            return held.enter_context(connection.getresponse()).status

        assert [status() for _ in range(limit + 1)] == [200] * limit + [503]


def bundle(folder, summaries, keys, memory="1KiB"):
    """That many summaries, over the last eight minutes."""
    start = int(time.time()) - 420
    lines = (f"{key} {n // 8} {start + 60 * (n % 8)}\n" for n in range(summaries) for key in keys)
    options = f"-f 1 --by 2 --time 3 --window 1m --every 1m --memory {memory} -k 1 --save"
    (folder / "in").write_text("".join(lines))
    words = [BINARY, "top", folder / "in", *options.split(), folder / "saved"]
    subprocess.run(words, capture_output=True, check=True)
    return "POST", "/v1/charts/c/sketches", (folder / "saved").read_bytes(), {}


@both_sides(
    ("summaries", 2**16, lambda folder, n: bundle(folder, n, "a"), "65536 summaries"),
    ("full", 32, lambda folder, n: bundle(folder, n, range(200)), "32 full summaries"),
)
def test_bundles(limit, make, refusal, tmp_path):
    with serving("http") as port:
        ask(port, "PUT", "/v1/charts/c", '{"memory": "4MiB"}')
        check_requests(port, limit, partial(make, tmp_path), refusal)


def test_a_bundles_memory(tmp_path):
    make = partial(bundle, tmp_path, keys=range(100), memory="64KiB")
    make(1)
    each = command("show", tmp_path / "saved", "--info", "-o", "json")[0]["bytes"]
    with serving("http") as port:
        ask(port, "PUT", "/v1/charts/c")
        check_requests(port, 128 * MIB // each, make, "128 MiB")


@both_sides(
    ("partitions", 4096, lambda n: "".join(f"a {at} 0\n" for at in range(n)), "4096 partitions"),
    ("name", 1024, lambda n: f"a {'x' * n} 0\n", "1024 bytes"),
)
def test_positions(limit, make, refusal):
    with serving("http") as port:
        ask(port, "PUT", "/v1/charts/c")

        def push(size):
            options = f"--server http://127.0.0.1:{port} --chart c -f 1 --partition 2 --offset 3"
            words = [*CAPPED, BINARY, "push", *options.split(), "--id", str(size)]
            return subprocess.run(words, input=make(size), capture_output=True, text=True)

        within, past = push(limit), push(limit + 1)
        assert within.returncode == 0, within.stderr
        assert past.returncode == 1 and refusal in past.stderr, past.stderr


def text(content):
    return "POST", "/explorer/texts", content, {}


def different_words(count):
    return " ".join(map("".join, islice(product(ascii_lowercase, repeat=4), count)))


@both_sides(
    ("bytes", 16 * MIB, lambda n: text("a".ljust(n)), "16 MiB"),
    ("words", 3 * 10**6, lambda n: text("a " * n), "3,000,000"),
    ("different", 300_000, lambda n: text(different_words(n)), "300,000"),
    ("word", 1024, lambda n: text("a" * n), "1,024"),
)
def test_explorer(limit, make, refusal, demo):
    check_requests(demo, limit, make, refusal)


@pytest.fixture(scope="module")
def demo():
    with serving("http", command=["demo"]) as port:
        yield port


def merge(client, sketches):
    client.delete("a")
    client.cms().initbydim("a", 64 * MIB, 1)
    client.cms().merge("a", sketches, ["a"] * sketches)


def transaction(client, megabytes):
    pipeline = client.pipeline()
    for _ in range(megabytes):
        pipeline.set("a", "x" * (MIB - 100))
    pipeline.execute()


@both_sides(
    ("value", 64 * MIB, lambda r, n: r.cms().initbydim("a", n, 1), "memory"),
    ("depth", 1024, lambda r, n: r.cms().initbydim("a", 1, n), "invalid depth"),
    ("words", 2**20, lambda r, n: r.exists(*["a"] * (n - 1)), "multibulk length|reset|Broken"),
    ("transaction", 64, transaction, "64 MiB"),
    ("work", 8, merge, "too much work"),
    ("watched", 4096, lambda r, n: r.pipeline().watch(*map(str, range(n))), "4096"),
    ("pattern", 4096, lambda r, n: r.keys("x" * n), "4096"),
)
def test_redis(limit, make, refusal):
    with serving("redis") as port:
        with pytest.raises(redis.RedisError, match=refusal):
            make(redis_client(port), limit + 1)
        make(redis_client(port), limit)


@both_sides(
    ("inline", 64 << 10, lambda n: padded("AUTH ", "\n", n), "too big inline"),
    ("words", 16, lambda n: f"*{n}\r\n" + "$4\r\nECHO\r\n" * n, "multibulk length"),
    ("bytes", 0, lambda n: f"*1\r\n${16_370 + 9 * n}\r\n{'x' * 16_370}\r\n", "bulk length"),
)
def test_redis_before_auth(limit, make, refusal, tmp_path):
    (tmp_path / "token").write_text("secret")
    with serving("redis", "--token-file", tmp_path / "token") as port:
        for size in limit, limit + 1:
            with socket.create_connection(("127.0.0.1", port), timeout=60) as stream:
                stream.sendall(make(size).encode())
                assert (refusal in stream.recv(200).decode()) == (size > limit)
