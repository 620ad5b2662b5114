"""The manual's pipelines: Kafka through kcat, and a pair of servers behind nginx."""

import json
import re
import shutil
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack

from support import BINARY, ask, at_port, eventually, examples, running


def serve(stack, folder, port=0):
    words = [BINARY, "serve", "--data", folder, "--http", f"127.0.0.1:{port}"]
    server = stack.enter_context(running(*words, stderr=subprocess.PIPE))
    port = int(server.stderr.readline().rpartition(":")[2])
    ask(port, "PUT", "/v1/charts/plays")
    return server, port


def counts(port):
    status, text = ask(port, "GET", "/v1/charts/plays/top?k=1000")
    assert status == 200, text
    return Counter({row["key"]: row["count"] for row in json.loads(text)["rows"]})


def test_kafka_counts_once_through_kills_and_replays(tmp_path):
    recipe = next(block for block in examples("docs/edges.md", "sh") if "kcat" in block)
    with ExitStack() as stack:
        mock = ["kcat", "-C", "-b", "none", "-t", "idle", "-X", "test.mock.num.brokers=1"]
        cluster = stack.enter_context(running(*mock, stderr=subprocess.PIPE))
        broker = re.search(r"127\.0\.0\.1:\d+", cluster.stderr.readline())[0]
        server, port = serve(stack, tmp_path)
        recipe = at_port(recipe.replace("kafka:9092", broker), port)
        consume, push = (part.split() for part in recipe.replace("\\\n", "").split("|"))
        truth = Counter()
        for round in range(4):
            tracks = [f"track-{n % (5 + round)}" for n in range(2000)]
            plays = "".join(
                json.dumps({"track": track, "country": "DE"}) + "\n" for track in tracks
            )
            for partition in "01":
                produce = ["kcat", "-P", "-b", broker, "-t", "plays", "-p", partition]
                subprocess.run(produce, input=plays, text=True, check=True, timeout=60)
                truth.update(tracks)
            with (
                running(*consume, stdout=subprocess.PIPE) as kcat,
                running(BINARY, *push[1:], "--interval", "0s", stdin=kcat.stdout),
            ):
                if round == 1:
                    server.kill()
                    server.wait()
                    server, _ = serve(stack, tmp_path, port)
                else:
                    eventually(lambda: counts(port).total() >= truth.total())
        assert counts(port) == truth


def test_a_pair_behind_nginx_answers_while_one_is_killed(tmp_path):
    with ExitStack() as stack, socket.create_server(("127.0.0.1", 0)) as free:
        (first, first_port), (_, second_port) = (serve(stack, tmp_path / name) for name in "ab")
        front = free.getsockname()[1]
        free.close()
        block = next(
            block for block in examples("docs/operations.md", "nginx") if "upstream" in block
        )
        for name, port in (
            ("charts-a:7070", first_port),
            ("charts-b:7070", second_port),
            ("8080", front),
        ):
            block = block.replace(name, f"127.0.0.1:{port}")
        folders = "".join(
            f"{kind}_temp_path {kind};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid nginx.pid; events {{}}"
            f" http {{ access_log off; {folders} {block} }}"
        )
        nginx = shutil.which("nginx") or "/usr/sbin/nginx"
        stack.enter_context(running(nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "errors.log"))
        log = stack.enter_context((tmp_path / "plays.log").open("w", buffering=1))
        servers = [f"--server=http://127.0.0.1:{port}" for port in (first_port, second_port)]
        follow = ["--chart", "plays", "--follow", log.name, "--id", "web", "--interval", "0s"]
        stack.enter_context(running(BINARY, "push", *servers, *follow))
        eventually(lambda: counts(front) == {})

        truth = Counter()
        for step in range(150):
            tracks = [f"track-{n % (1 + step)}" for n in range(200)]
            log.writelines(f"{track}\n" for track in tracks)
            truth.update(tracks)
            if step == 50:
                first.kill()
            assert counts(front) <= truth
            time.sleep(0.01)
        eventually(lambda: counts(front) == truth)
        serve(stack, tmp_path / "a", first_port)
        eventually(lambda: counts(first_port) == truth)
