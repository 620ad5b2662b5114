"""The Redis port, with redis-py and redis-cli."""

import re
import shlex
import subprocess
import sys

import pytest
import redis
from support import examples, redis_client, serving

TIME = re.compile(r"[\d-]+T[\d:]+Z")


@pytest.fixture
def port():
    with serving("redis") as port:
        yield port


@pytest.fixture(params=[2, 3])
def client(request, tmp_path):
    (tmp_path / "token").write_text("open-sesame\n")
    with serving("redis", "--token-file", tmp_path / "token") as port:
        options = {"password": "open-sesame", "client_name": "tests", "db": 1}
        yield redis_client(port, protocol=request.param, **options)


def field(info, name):
    """redis-py gives an object or a dict, by its protocol."""
    return info[name.encode()] if isinstance(info, dict) else getattr(info, name)


def test_count_min(client):
    sketch = client.cms()
    assert sketch.initbydim("a", 1000, 5) and sketch.initbydim("b", 1000, 5)
    assert sketch.incrby("a", ["x", "y"], [5, 3]) == [5, 3]
    assert sketch.merge("b", 2, ["a", "a"], ["2", "1"])
    assert sketch.query("b", "x", "y", "z") == [15, 9, 0]
    assert field(sketch.info("b"), "count") == 24
    with pytest.raises(redis.ResponseError, match="key does not exist"):
        sketch.query("c", "x")


def test_top_k(client):
    top = client.topk()
    assert top.reserve("t", 2, 50, 4, 0.9)
    assert top.add("t", "a", "a", "b") == [None, None, None]
    assert len([item for item in top.incrby("t", ["c"], [9]) if item]) == 1
    assert top.query("t", "a", "b") == [1, 0]
    assert top.list("t", withcount=True)[1::2] == [9, 2]
    assert float(field(top.info("t"), "decay")) == 0.9


def test_a_sketch_a_minute_in_a_transaction(client):
    with client.pipeline() as transaction:
        for minute in range(3):
            transaction.cms().initbyprob(f"plays:{minute}", 0.01, 0.01)
            transaction.expire(f"plays:{minute}", 3600)
        assert all(transaction.execute())
    assert sorted(client.scan_iter("plays:*", count=2)) == [b"plays:0", b"plays:1", b"plays:2"]
    assert 3590 < client.ttl("plays:1") <= 3600


def test_a_long_pipeline(client):
    client.cms().initbydim("a", 100, 2)
    with client.pipeline(transaction=False) as pipeline:
        for _ in range(50_000):
            pipeline.cms().incrby("a", ["x"], [1])
        assert pipeline.execute()[-1] == [50_000]


def test_what_suites_ask_of_the_server(client):
    info = client.info()
    assert (info["redis_version"], info["cluster_enabled"]) == ("8.8.0", 0)
    assert (info["modules"][0]["name"], info["modules"][0]["ver"]) == ("bf", 80800)
    assert client.config_get("append*")["appendonly"] == "no"


def cli(port, *words, typed=None):
    command = ["redis-cli", "-p", str(port), *words]
    return subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout


def test_redis_cli(port):
    piped = 'TOPK.RESERVE t 2\n\nTOPK.ADD t "Night Drive" "Night Drive" b\n'
    assert "errors: 0, replies: 2" in cli(port, "--pipe", typed=piped)
    assert cli(port, "TOPK.LIST", "t", "WITHCOUNT") == "Night Drive\n2\nb\n1\n"
    assert cli(port, "-3", "TOPK.QUERY", "t", "b") == "(true)\n"
    assert cli(port, "--scan") == "t\n"


def test_the_manuals_commands_print_what_it_shows(port):
    blocks = zip(examples("docs/redis.md", "sh"), examples("docs/redis.md", "text"), strict=True)
    for commands, shown in blocks:
        lines = (shlex.split(line)[1:] for line in commands.splitlines())
        printed = "".join(cli(port, "--no-raw", *words) for words in lines)
        assert TIME.sub("", printed) == TIME.sub("", shown)


def test_the_manuals_rate_limiter_refuses_the_offender_alone_in_a_flood(port):
    client, recipe = redis_client(port), {}
    exec(examples("docs/redis.md", "python")[0], recipe)
    recipe["set_up"](client)
    flood = client.pipeline(transaction=False)
    for address in range(30_000):
        flood.execute_command("CHART.INCR", "requests", address, "WEIGHT", 90)
    bounds = flood.execute()
    assert {lower for lower, _ in bounds} == {90} and max(upper for _, upper in bounds) > 100
    allowed = [recipe["is_allowed"](client, "offender") for _ in range(1000)]
    assert all(allowed[:100]) and not any(allowed[500:])


def test_the_manuals_migration_moves_sketches_and_their_expiry(port):
    script = examples("docs/redis.md", "python")[1]
    with serving("redis") as other:
        old, new = redis_client(port), redis_client(other)
        old.cms().initbydim(b"odd\xff key", 100, 3)
        old.cms().incrby(b"odd\xff key", ["a"], [7])
        old.topk().reserve("t", 2, 8, 3, 0.9)
        old.topk().add("t", "x", "y", "x")
        old.expire("t", 1000)
        old.set("other", "stays")
        urls = [f"redis://127.0.0.1:{each}" for each in (port, other)]
        subprocess.run([sys.executable, "-c", script, *urls], check=True)
        assert new.cms().query(b"odd\xff key", "a") == [7]
        assert new.topk().list("t", withcount=True) == old.topk().list("t", withcount=True)
        assert 990 < new.ttl("t") <= 1000 and new.ttl(b"odd\xff key") == -1
        assert new.dbsize() == 2
