"""What the Python tests share."""

import json
import os
import random
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from redis import Redis

ROOT = Path(__file__).resolve().parents[1]
BINARY = os.environ.get("TOPSKETCH", ROOT / "target/debug/topsketch")

# Starts a command with at most 4 GiB of memory and a minute of CPU time.
CAPPED = ["bash", "-c", 'ulimit -d 4194304 -t 60; exec "$@"', "-"]


@contextmanager
def running(*words, **options):
    with subprocess.Popen(list(map(str, words)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.02)
    raise AssertionError("it never happened")


@contextmanager
def serving(scheme, *options, command=("serve", "--in-memory", "--redis", "127.0.0.1:0")):
    """A server, and its port for `scheme`."""
    words = [*CAPPED, BINARY, *command, "--http", "127.0.0.1:0", *options]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if f"{scheme}://" in line)
            yield int(line.rpartition(":")[2])
        finally:
            process.kill()


def ask(port, method, path, body=None, headers=None):
    """The reply's status and text."""
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, body, headers or {})
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def redis_client(port, **options):
    """Sends each command once. By default redis-py sends it again after 5 seconds of silence."""
    return Redis("127.0.0.1", port, socket_timeout=60, retry=None, **options)


def command(*arguments):
    """The JSON lines that the binary prints."""
    printed = subprocess.check_output([BINARY, *map(str, arguments)], timeout=60)
    return [json.loads(line) for line in printed.splitlines()]


def zipf(events, keys, seed=1):
    weights = [1 / rank for rank in range(1, keys + 1)]
    return random.Random(seed).choices(range(keys), weights, k=events)


def assert_proved(rows, total, unlisted_max, truth):
    """Holds a top k, whose rows are dicts, against exact counts."""
    assert rows and total == sum(truth.values())
    listed = {row["key"] for row in rows}
    assert len(listed) == len(rows)
    best_unlisted = max((count for key, count in truth.items() if key not in listed), default=0)
    assert best_unlisted <= unlisted_max
    for row in rows:
        assert row["lower"] <= truth[row["key"]] <= row["upper"]
        assert row["lower"] <= row["count"] <= row["upper"]
        assert not row["certain"] or truth[row["key"]] >= best_unlisted


def examples(page, language):
    text = (ROOT / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    return blocks


def at_port(example, port):
    """An example of the manual, pointed at a test's server."""
    return example.replace("localhost:7070", f"127.0.0.1:{port}")
