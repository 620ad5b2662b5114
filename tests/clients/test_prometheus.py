"""The configuration and the rules of docs/prometheus.md, in the real Prometheus."""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from support import ROOT, ask, at_port, bearer, command, eventually, examples, running, serving

SEARCHED = os.pathsep.join([os.environ["PATH"], str(ROOT / "target/prometheus/usr/bin")])
PROMETHEUS, PROMTOOL = (shutil.which(name, path=SEARCHED) for name in ("prometheus", "promtool"))
pytestmark = pytest.mark.skipif(not (PROMETHEUS and PROMTOOL), reason="Prometheus is missing")

CONFIGURATION, RULES = examples("docs/prometheus.md", "yaml")
LIMIT = int(re.search(r"> (\d+)", RULES)[1])


@pytest.fixture
def port(tmp_path):
    write, read = tmp_path / "token", tmp_path / "topsketch-read-token"
    write.write_text("writer\n")
    read.write_text("reader\n")
    with serving("http", "--token-file", write, "--read-token-file", read) as port:
        yield port


def call(port, method, path, body=None):
    status, text = ask(port, method, f"/v1/charts/clients{path}", body, bearer("writer"))
    assert status < 300, text
    return text


def send(port, weights):
    events = [{"key": key, "weight": weight} for key, weight in weights.items()]
    call(port, "POST", "/events", json.dumps(events))


@contextmanager
def scraping(port, folder):
    """A function that gets a route of Prometheus's API, once both jobs have been scraped."""
    configuration = folder / "prometheus.yml"
    hastened = CONFIGURATION.replace("15s", "1s")
    configuration.write_text(at_port(hastened, port))
    (folder / "topsketch.rules.yml").write_text(RULES)
    subprocess.run([PROMTOOL, "check", "config", configuration], check=True, timeout=60)
    with socket.create_server(("127.0.0.1", 0)) as free:
        own_port = free.getsockname()[1]

    def get(route, **parameters):
        status, text = ask(own_port, "GET", f"/api/v1/{route}?{urlencode(parameters)}")
        assert status == 200, text
        return json.loads(text)["data"]

    with running(
        PROMETHEUS,
        f"--config.file={configuration}",
        f"--storage.tsdb.path={folder / 'samples'}",
        f"--web.listen-address=127.0.0.1:{own_port}",
    ):
        eventually(lambda: ask(own_port, "GET", "/-/ready")[0] == 200)
        eventually(lambda: len(get("query", query="up")["result"]) == 2)
        assert [target["lastError"] for target in get("targets")["activeTargets"]] == ["", ""]
        yield get


def counts(get, bound):
    """The scraped count of each key, by its bytes."""
    found = {}
    for series in get("query", query=f'topsketch_key_count{{bound="{bound}"}}')["result"]:
        labels = series["metric"]
        key = bytes.fromhex(labels["key_hex"]) if "key_hex" in labels else labels["key"].encode()
        found[key] = int(series["value"][1])
    return found


def alerts(get, name):
    return [alert for alert in get("alerts")["alerts"] if alert["labels"]["alertname"] == name]


def test_the_opening_example():
    (script,), (shown,) = (examples("docs/prometheus.md", kind) for kind in ("sh", "text"))
    with serving("http") as port:
        script = at_port(script, port)
        printed = subprocess.check_output(["bash", "-ec", script], text=True, timeout=60)
    gauges = [line for line in printed.splitlines() if line.startswith("topsketch_")]
    assert sorted(gauges) == sorted(shown.splitlines())


def test_keys_arrive_whole_and_a_blocked_one_leaves(port, tmp_path):
    call(port, "PUT", "")
    texts = ['say "hi"', "C:\\new\\", "one\ntwo", "one\r\n", "\t\0", 'a",b="c"} 1', "Björk 夜 🎧"]
    weights = {text: 10 + place for place, text in enumerate(texts)} | {"heavy": LIMIT + 1}
    send(port, weights)
    # These two read alike once their last byte is replaced, and Prometheus must still get both.
    (tmp_path / "keys").write_bytes(b"caf\xe9\ncaf\xe8\ncaf\xe8\n")
    push = ["push", "--server", f"http://127.0.0.1:{port}", "--chart", "clients", "-o", "json"]
    command(*push, "--token-file", tmp_path / "token", "--format", "lines", tmp_path / "keys")
    truth = {key.encode(): weight for key, weight in weights.items()}
    truth |= {b"caf\xe9": 1, b"caf\xe8": 2}

    with scraping(port, tmp_path) as get:
        assert counts(get, "lower") == counts(get, "upper") == truth
        (total,) = get("query", query="topsketch_total_count")["result"]
        assert int(total["value"][1]) == sum(truth.values())
        eventually(lambda: alerts(get, "HeavyClient"))
        assert not alerts(get, "HeavyClientMayBeMissed")

        call(port, "PUT", "/blocked?key=heavy")
        del truth[b"heavy"]
        eventually(lambda: counts(get, "lower") == truth and not alerts(get, "HeavyClient"))

    scrape = call(port, "GET", "/metrics").encode()
    check = [PROMTOOL, "check", "metrics"]
    remarks = subprocess.run(check, input=scrape, capture_output=True, timeout=60).stderr
    assert [line for line in remarks.splitlines() if b'"_count" suffix' not in line] == []


def test_the_alert_names_only_a_key_that_is_proved_to_be_over(port, tmp_path):
    call(port, "PUT", "", '{"memory":"1KiB"}')
    flood = {f"client-{number}": LIMIT // 2 for number in range(5000)}
    send(port, {"heavy": 1000 * LIMIT} | flood)

    with scraping(port, tmp_path) as get:
        suspects = {key for key, upper in counts(get, "upper").items() if upper > LIMIT}
        assert suspects > {b"heavy"}
        eventually(lambda: alerts(get, "HeavyClientMayBeMissed"))
        (alert,) = alerts(get, "HeavyClient")
        assert (alert["labels"]["key"], alert["state"]) == ("heavy", "firing")
        proved = counts(get, "lower")[b"heavy"]
        assert alert["annotations"]["summary"].startswith(f"heavy made at least {proved} ")
        (doubt,) = alerts(get, "HeavyClientMayBeMissed")
        assert "key" not in doubt["labels"]
