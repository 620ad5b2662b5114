"""A data folder of each format version, and Redis dumps, which every later version must open.

A folder has the same content twice: once checkpointed, and once in the journal. It was written
with a clock in the year 2200. A chart's time never goes back, so nothing in it expires before then.
"""

import json
import shutil
import sqlite3
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from support import BINARY, ask, redis_client, serving

FIXTURES = Path(__file__).with_name("v1")


@pytest.fixture(params=["v1", "v2"])
def folder(request, tmp_path):
    shutil.copy(FIXTURES.with_name(request.param) / "store.sqlite", tmp_path)
    return tmp_path


def stored(scheme, folder):
    return serving(scheme, command=["serve", "--data", folder, "--redis", "127.0.0.1:0"])


def check_keys(client, name):
    assert client.cms().query(f"{name}-cms", "a") == [7]
    assert client.execute_command("TOPK.LIST", f"{name}-topk", "WITHCOUNT") == [b"c", 3, b"a", 2]
    assert b"kept" in client.dump(f"{name}-text")


@pytest.mark.parametrize("name", ["objects", "journal"])
def test_charts_and_receipts(name, folder):
    with stored("http", folder) as port:

        def top(query):
            chart = json.loads(ask(port, "GET", f"/v1/charts/{name}/top?{query}")[1])
            return chart["total"], [(row["key"], row["lower"]) for row in chart["rows"]]

        events = [{"key": "hit", "group": "DE", "weight": 1000}]
        events += [{"key": "early", "time": "2200-01-01T11:30:00Z", "weight": 500}]
        events += [{"key": key, "group": "FR"} for key in range(100)]
        again = json.dumps(events), {"Idempotency-Key": "first"}
        assert ask(port, "POST", f"/v1/charts/{name}/events", *again)[0] == 200
        (folder / "plays.txt").write_text("pushed\n" * 200)
        push = ["push", "--server", f"http://127.0.0.1:{port}", "--chart", name, "--id", "edge"]
        subprocess.run([BINARY, *push, "plays.txt"], cwd=folder, check=True)

        assert top("k=3") == (1801, [("hit", 1001), ("early", 500), ("pushed", 200)])
        assert top("group=DE") == (1001, [("hit", 1001)])
        assert top("window=1h")[0] == 1301
        assert ask(port, "GET", "/v1/charts/gone")[0] == 404


@pytest.mark.parametrize("name", ["objects", "journal"])
def test_keys(name, folder):
    with stored("redis", folder) as port:
        client = redis_client(port, db=1)
        check_keys(client, name)
        assert client.dbsize() == 6 and client.ttl(f"{name}-cms") > 0


@pytest.mark.parametrize("name", ["objects", "journal"])
def test_positions_refusals_and_limits(name, tmp_path):
    shutil.copy(FIXTURES.with_name("v2") / "store.sqlite", tmp_path)
    with stored("http", tmp_path) as port:

        def get(path):
            return json.loads(ask(port, "GET", f"/v1/charts/{name}{path}")[1])

        assert get("/edges/queue/positions")["positions"] == [
            {"partition": "3", "offset": 42, "mark": None}
        ]
        assert get("/top?group=IT")["refused"] == 9
        assert get("-limited")["max_memory"] == "1MiB"


@pytest.mark.parametrize("name", ["objects", "journal"])
def test_published_charts(name, tmp_path):
    shutil.copy(FIXTURES.with_name("v2") / "published.sqlite", tmp_path / "store.sqlite")
    with stored("http", tmp_path) as port:

        def get(path):
            return json.loads(ask(port, "GET", f"/v1/charts/{name}{path}")[1])

        assert (get("")["keep"], get("")["public"]) == ("7d", True)
        assert get("/top?window=7d")["start"] == get("")["kept_since"]
        assert [row["key"] for row in get("/top?k=1")["rows"]] == ["early"]
        assert get("/blocked")["blocked"] == [
            {"key": "hit", "group": None},
            {"key": "1", "group": "FR"},
        ]


def test_a_kill_in_the_middle_of_a_migration_loses_nothing(tmp_path):
    path = shutil.copy(FIXTURES / "store.sqlite", tmp_path)
    # The deletion of a chart that never existed, whose name takes 2 MiB.
    entry = b"\x00\x01\x80\x80\x80\x01" + b"x" * (1 << 21)
    with closing(sqlite3.connect(path)) as database, database:
        insert = "insert into journal (checksum, changes) values (?, ?)"
        database.executemany(insert, [(zlib.crc32(entry), entry)] * 50)
    unfinished = tmp_path / "new.sqlite"
    words = [BINARY, "serve", "--data", tmp_path, "--http", "127.0.0.1:0"]
    with subprocess.Popen(words) as server:
        while not unfinished.exists():
            assert server.poll() is None
        server.kill()
    assert unfinished.exists()
    with stored("redis", tmp_path) as port:
        for name in "objects", "journal":
            check_keys(redis_client(port, db=1), name)
    assert not unfinished.exists()


def test_requests_wait_while_the_store_loads(folder):
    with closing(sqlite3.connect(folder / "store.sqlite")) as database:
        database.executescript("pragma locking_mode = exclusive; begin exclusive;")
        with stored("http", folder) as port, ThreadPoolExecutor() as pool:
            top = pool.submit(ask, port, "GET", "/v1/charts/journal/top")
            assert [ask(port, "GET", path)[0] for path in ("/healthz", "/readyz")] == [200, 503]
            database.close()
            assert top.result()[0] == ask(port, "GET", "/readyz")[0] == 200


def test_dumps():
    with serving("redis") as port:
        client = redis_client(port)
        for dump in FIXTURES.glob("*.dump"):
            client.restore(f"restored-{dump.stem}", 0, dump.read_bytes())
        check_keys(client, "restored")
