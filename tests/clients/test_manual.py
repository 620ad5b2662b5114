"""The commands of the service's pages, in the order in which a reader would run them.

A `json` block shows the last replies to the `sh` block before it. test_pipelines.py runs the
examples that need Kafka or nginx.
"""

import json
import re
import shlex
import subprocess
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
from support import ROOT, ask, at_port, bearer, eventually, running, serving

PRELUDE = """
set -eo pipefail
curl() { command curl --silent --write-out '\\n' "$@"; }
"""

# These depend on the moment at which an example runs.
TIMED = {"start", "end", "baseline_start", "previous_rank"}


def steps(page):
    """Each `sh` block, and the replies that the page shows for it."""
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    for (language, commands), (following, shown) in pairwise([*blocks, ("", "")]):
        if language == "sh" and "kcat" not in commands:
            yield commands, replies(shown.replace("\n  ", "")) if following == "json" else []


def replies(text):
    def timeless(fields):
        return {name: "…" if name in TIMED else value for name, value in fields.items()}

    lines = [line for line in text.splitlines() if line.startswith("{")]
    return [json.loads(line, object_hook=timeless) for line in lines]


class Reader:
    """A shell in the current folder, and the server that `localhost:7070` stands for."""

    def __init__(self, stack):
        self.server = stack.enter_context(ExitStack())
        self.functions = ""
        self.printed = ""
        self.serve("topsketch serve --in-memory")

    def serve(self, line):
        """Replaces the server, and keeps it on loopback."""
        self.server.close()
        words = shlex.split(re.sub(r"--http \S+", "", line))[1:]
        self.port = self.server.enter_context(serving("http", command=words))

    def run(self, commands):
        script = PRELUDE + self.functions + at_port(commands, self.port)
        self.functions += "".join(re.findall(r"^\w+\(\) .*\n", commands, re.MULTILINE))
        self.printed = subprocess.check_output(["bash", "-c", script], text=True, timeout=60)
        return replies(self.printed)

    def follow(self, line):
        """Runs an edge until it has counted the whole log, and then stops it."""
        words = shlex.split(at_port(line, self.port))
        chart, log = (words[words.index(option) + 1] for option in ("--chart", "--follow"))
        lines = len(Path(log).read_text().splitlines())
        with running(*words) as edge:
            eventually(lambda: self.top(chart)["total"] == lines)
            edge.terminate()
            assert edge.wait(60) == 0

    def top(self, chart):
        token = Path("token")
        headers = bearer(token.read_text().strip()) if token.exists() else None
        status, text = ask(self.port, "GET", f"/v1/charts/{chart}/top", headers=headers)
        assert status == 200, text
        return json.loads(text)

    def read(self, page):
        for commands, shown in steps(page):
            *before, last = commands.splitlines(keepends=True)
            if last.startswith("topsketch serve") or "--follow" in last:
                got = self.run("".join(before))
                (self.follow if "--follow" in last else self.serve)(last)
            else:
                got = self.run(commands)
            unshown = len(got) - len(shown)
            assert got[unshown:] == shown, commands
            assert not any("error" in reply for reply in got[:unshown]), got


@pytest.fixture
def reader(readers_folder):
    with ExitStack() as stack:
        yield Reader(stack)


def test_the_service_page_ends_with_a_chart_of_its_export(reader):
    reader.read("service.md")
    rows = [line.split("\t") for line in reader.printed.splitlines()]
    assert sum("DE" in row for row in rows) == 50


def test_the_api_page_counts_a_retry_once(reader):
    reader.read("api.md")
    total = reader.top("plays")["total"]
    retry = next(commands for commands, _ in steps("api.md") if "Idempotency-Key" in commands)
    assert reader.run(retry) == [{"accepted": 1, "late": 0}]
    assert reader.top("plays")["total"] == total


def test_the_edges_page_feeds_each_chart(reader):
    reader.read("edges.md")
    assert reader.top("paths")["total"] == 1000
    assert 0 < reader.top("hourly")["total"] < reader.top("daily")["total"] == 10_000


def test_the_operations_page_keeps_its_event_through_a_restore_and_a_mistake(reader):
    reader.read("operations.md")
    assert [(row["key"], row["count"]) for row in reader.top("plays")["rows"]] == [
        ("Night Drive", 1)
    ]
