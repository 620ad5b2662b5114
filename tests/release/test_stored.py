"""A data folder and Redis dumps of format version 1, which every later version must open.

The folder has the same content twice: once checkpointed, and once in the journal. It was written
with a clock in the year 2200. A chart's time never goes back, so nothing in it expires before then.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BINARY, ask, redis_client, serving

FIXTURES = Path(__file__).with_name("v1")


def stored(scheme, folder):
    shutil.copy(FIXTURES / "store.sqlite", folder)
    return serving(scheme, command=["serve", "--data", folder, "--redis", "127.0.0.1:0"])


def check_keys(client, name):
    assert client.cms().query(f"{name}-cms", "a") == [7]
    assert client.execute_command("TOPK.LIST", f"{name}-topk", "WITHCOUNT") == [b"c", 3, b"a", 2]
    assert b"kept" in client.dump(f"{name}-text")


@pytest.mark.parametrize("name", ["objects", "journal"])
def test_charts_and_receipts(name, tmp_path):
    with stored("http", tmp_path) as port:

        def top(query):
            chart = json.loads(ask(port, "GET", f"/v1/charts/{name}/top?{query}")[1])
            return chart["total"], [(row["key"], row["lower"]) for row in chart["rows"]]

        events = [{"key": "hit", "group": "DE", "weight": 1000}]
        events += [{"key": "early", "time": "2200-01-01T11:30:00Z", "weight": 500}]
        events += [{"key": key, "group": "FR"} for key in range(100)]
        again = json.dumps(events), {"Idempotency-Key": "first"}
        assert ask(port, "POST", f"/v1/charts/{name}/events", *again)[0] == 200
        (tmp_path / "plays.txt").write_text("pushed\n" * 200)
        push = ["push", "--server", f"http://127.0.0.1:{port}", "--chart", name, "--id", "edge"]
        subprocess.run([BINARY, *push, "plays.txt"], cwd=tmp_path, check=True)

        assert top("k=3") == (1801, [("hit", 1001), ("early", 500), ("pushed", 200)])
        assert top("group=DE") == (1001, [("hit", 1001)])
        assert top("window=1h")[0] == 1301
        assert ask(port, "GET", "/v1/charts/gone")[0] == 404


@pytest.mark.parametrize("name", ["objects", "journal"])
def test_keys(name, tmp_path):
    with stored("redis", tmp_path) as port:
        client = redis_client(port, db=1)
        check_keys(client, name)
        assert client.dbsize() == 6 and client.ttl(f"{name}-cms") > 0


def test_dumps():
    with serving("redis") as port:
        client = redis_client(port)
        for dump in FIXTURES.glob("*.dump"):
            client.restore(f"restored-{dump.stem}", 0, dump.read_bytes())
        check_keys(client, "restored")
