"""A topsketch server and a Redis, each on a free port of loopback, and what they use."""

import http.client
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
TOPSKETCH = os.environ.get("TOPSKETCH", str(ROOT / "target/release/topsketch"))
WORK = ROOT / "bench/work"


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[str]
    port: int

    def cpu_seconds(self) -> float:
        """In user and system code, with those of the children that it has waited for."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def peak_mebibytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


class Http:
    def __init__(self, server: Server) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port)

    def call(self, method: str, path: str, body: bytes | None = None) -> Any:
        self.connection.request(method, f"/v1/charts/{path}", body)
        reply = self.connection.getresponse()
        answer = json.load(reply)
        assert reply.status < 300, answer
        return answer


def folder() -> TemporaryDirectory[str]:
    """On the checkout's disk, since /tmp may be memory."""
    return TemporaryDirectory(dir=WORK)


@contextmanager
def running(command: list[str], stderr: int | None = None) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def topsketch(*options: str, binary: str = TOPSKETCH) -> Iterator[Server]:
    command = [binary, "serve", "--http", "127.0.0.1:0", "--log-level", "off", *options]
    with running(command, subprocess.PIPE) as process:
        assert process.stderr
        yield Server(process, int(process.stderr.readline().rpartition(":")[2]))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def redis(is_stored: bool) -> Iterator[Server]:
    port = free_port()
    with folder() as data:
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", data]
        command += ["--save", "", "--appendonly", "yes" if is_stored else "no"]
        with running([*command, "--appendfsync", "everysec"]) as process:
            ping = ["redis-cli", "-p", str(port), "ping"]
            while subprocess.run(ping, capture_output=True, check=False).stdout != b"PONG\n":
                assert process.poll() is None
                time.sleep(0.05)
            yield Server(process, port)


def redis_cli(port: int, *command: str, piped: bytes | None = None) -> str:
    line = ["redis-cli", "-p", str(port), *command]
    return subprocess.run(line, input=piped, capture_output=True, check=True).stdout.decode()


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
