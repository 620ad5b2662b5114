"""The server commands of docs/getting-started.md and the README, and the README's query."""

import json
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
import topsketch
from support import ROOT, ask, at_port, eventually, examples, running, serving

GUIDE = "docs/getting-started.md"


pytestmark = pytest.mark.usefixtures("readers_folder")


def block(page, part):
    """The page's only shell block that has `part`."""
    (found,) = (block for block in examples(page, "sh") if part in block)
    return found


def quoted(page, part):
    """The page's only command in running text that has `part`."""
    spans = re.findall(r"`((?:curl|topsketch) [^`\n]+)`", (ROOT / page).read_text())
    (found,) = (span for span in spans if part in span)
    return found


def server_of(page):
    return serving("http", command=block(page, "topsketch serve").split()[1:])


def shell(script, port=None):
    """The words that run a page's commands against the server on `port`."""
    script = at_port(script, port)
    return ["bash", "-eo", "pipefail", "-c", script.replace("curl ", "curl -sS -w '\\n' ")]


def run(script, port=None):
    return subprocess.check_output(shell(script, port), text=True, timeout=120)


def get(port, route=""):
    return json.loads(ask(port, "GET", f"/v1/charts/routes{route}")[1])


@contextmanager
def following(port):
    """Runs the guide's `push`, and stops it with Ctrl-C."""
    with running(*shell("exec " + block(GUIDE, "--follow"), port)) as push:
        yield
        push.send_signal(signal.SIGINT)
        assert push.wait(60) == 0


def assert_shown(page, printed):
    """The reply agrees with the page's. Its bounds may be wider, as the clock cuts the slices."""
    (shown,) = map(json.loads, examples(page, "json"))
    reply = json.loads(printed)
    assert reply.keys() == shown.keys()
    assert (reply["group"], reply["total"]) == (shown["group"], shown["total"])
    for row, shown_row in zip(reply["rows"], shown["rows"], strict=True):
        assert row.keys() == shown_row.keys()
        assert (row["key"], row["certain"]) == (shown_row["key"], shown_row["certain"])
        assert row["lower"] <= shown_row["count"] <= row["upper"]


def test_the_guide_leads_to_a_live_chart():
    with server_of(GUIDE) as port:
        assert json.loads(run(block(GUIDE, "-X PUT"), port))["window"] == "1h"
        run(block(GUIDE, " > live.log"))
        with following(port):
            eventually(lambda: get(port)["accepted"] == 60_000)
            assert_shown(GUIDE, run(block(GUIDE, "/top?"), port))
            assert get(port, "/rising")["rows"][0]["key"] == "/export/:id/pdf"
            assert ask(port, "GET", "/")[0] == 200
            run(block(GUIDE, " >> live.log"))
            eventually(lambda: get(port, "/top")["total"] == 66_000)
    assert Path("topsketch-data").is_dir()
    with server_of(GUIDE) as port:
        assert get(port, "/top")["total"] == 66_000


def test_an_old_log_is_late_until_the_reader_starts_again_with_a_longer_window():
    run("topsketch simulate --log --events 1000 --start 7d > live.log")
    create = block(GUIDE, "-X PUT")
    with server_of(GUIDE) as port:
        run(create, port)
        with following(port):
            eventually(lambda: get(port)["late"] == 1000)
        assert get(port, "/top")["rows"] == []
        run(quoted(GUIDE, "-X DELETE"), port)
        run(create.replace('"1h"', '"30d"'), port)
        with following(port):
            eventually(lambda: get(port, "/top")["total"] == 1000)


def test_the_readmes_service_gives_the_reply_that_it_shows():
    with server_of("README.md") as port:
        created, pushed, top = run(block("README.md", "-X PUT"), port).splitlines()
    assert json.loads(created)["name"] == "plays"
    assert pushed.split() == ["plays", "1000000", "0", "0", "0", "0", "0"]
    assert_shown("README.md", top)


def test_the_readmes_query_gives_the_rows_that_it_shows():
    run(quoted("README.md", "> plays.csv"))
    (example,) = examples("README.md", "sql")
    query, _, shown = example.partition("\n-- ")
    header, *rows = (line.removeprefix("-- ").split() for line in shown.lower().splitlines())
    with duckdb.connect(config={"allow_unsigned_extensions": True}) as db:
        topsketch.duckdb.load(db)
        result = db.sql(query)
        assert result.columns == header
        assert [[str(value).lower() for value in row] for row in result.fetchall()] == rows
