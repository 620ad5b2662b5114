"""The streaming sink and the manual's examples, with a real server."""

import json
import subprocess
import time

import pytest
from pyspark.errors import StreamingQueryException
from pyspark.sql import functions as F
from support import BINARY, ask, command, examples, serving
from topsketch.spark import sink


def chart(server, query=""):
    return json.loads(ask(server.rpartition(":")[2], "GET", f"/v1/charts/plays/top?{query}")[1])


def counts(server, query=""):
    return {row["key"]: row["count"] for row in chart(server, query)["rows"]}


@pytest.fixture
def server():
    with serving("http") as port:
        ask(port, "PUT", "/v1/charts/plays")
        yield f"http://127.0.0.1:{port}"


def test_a_replayed_batch_counts_once(spark, server, tmp_path):
    (folder := tmp_path / "in").mkdir()
    push, seen = sink(server, "plays", "value"), []

    def push_and_fail_once(batch, number):
        push(batch, number)
        seen.append(number)
        if len(seen) == 1:
            raise RuntimeError("a failure for the test")

    def run(checkpoint):
        writer = spark.readStream.text(str(folder)).writeStream.foreachBatch(push_and_fail_once)
        writer = writer.option("checkpointLocation", str(tmp_path / checkpoint))
        writer.trigger(availableNow=True).start().awaitTermination()

    (folder / "1").write_text("a\na\nb\n\n")
    with pytest.raises(StreamingQueryException):
        run("first")
    (folder / "2").write_text("a\n")
    run("first")
    assert seen == [0, 0, 1] and counts(server) == {"a": 3, "b": 1}
    run("second")
    assert counts(server) == {"a": 6, "b": 2}


def test_times_groups_and_weights(spark, server):
    now = int(time.time())
    rows = [(7, "DE", 5, now - 600), (7, None, 2, now), (8, "DE", 1, now)]
    rows += [(9, "DE", 30, now - 7200), (9, "DE", 40, now + 7200)]
    df = spark.createDataFrame(rows, "track int, country string, ms int, at long")
    at = F.timestamp_seconds("at")
    push = sink(server, "plays", "track", by="country", weight="ms", time=at, run="backfill")
    with pytest.warns(match="late.*weighing 30"), pytest.warns(match="future.*weighing 40"):
        push(df, 0)
    with pytest.warns(match="'backfill' has had batch 0 already"), pytest.warns(match="future"):
        push(df, 0)
    assert counts(server) == {"7": 7, "8": 1}
    assert counts(server, "group=DE&window=5m") == {"8": 1}
    with pytest.raises(ConnectionError, match="other"):
        sink(server, "other", "track", run="backfill")(df, 0)


def test_an_event_in_the_future_is_left_out_though_its_slice_has_begun(spark, server):
    ask(server.rpartition(":")[2], "PUT", "/v1/charts/years", '{"window":"3660d","every":"3660d"}')
    now = int(time.time())
    df = spark.createDataFrame([("a", now), ("b", now + 7200)], "track string, at long")
    with pytest.warns(match="future.*weighing 1"):
        sink(server, "years", "track", time=F.timestamp_seconds("at"), run="once")(df, 0)
    years = json.loads(ask(server.rpartition(":")[2], "GET", "/v1/charts/years/top")[1])
    assert [row["key"] for row in years["rows"]] == ["a"]


def test_a_key_may_be_exploded(spark, server):
    df = spark.createDataFrame([("a b a", 2), ("b", 1)], "text string, n int")
    sink(server, "plays", F.explode(F.split("text", " ")), weight="n", run="words")(df, 0)
    assert counts(server) == {"a": 4, "b": 3}


def test_manual(spark, server, tmp_path, capsys):
    (tmp_path / "plays").mkdir()
    with open(tmp_path / "plays/1.csv", "w") as plays:
        simulate = [BINARY, "simulate", "--events", "1000", "--groups", "3", "--start", "10m"]
        subprocess.run([*simulate, "--duration", "5m"], stdout=plays, check=True)
    script = "\n".join(examples("docs/spark.md", "python")).replace("/data/", f"{tmp_path}/")
    names = {}
    exec(script.replace("http://localhost:7070", server), names)
    names["query"].processAllAvailable()
    names["query"].stop()
    assert capsys.readouterr().out.startswith(examples("docs/spark.md", "text")[0])
    assert chart(server)["total"] == 1000
    assert command("show", tmp_path / "countries", "-o", "json")[0]["total"] == 1000
