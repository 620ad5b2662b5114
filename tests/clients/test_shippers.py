"""The requests that Vector and Fluent Bit are documented to make under docs/shippers.md.

Neither program runs here. A `Shipper` stands in for each, with the page's settings.
"""

import gzip
import json
import re
import subprocess
import time
import tomllib
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support import BINARY, ask, at_port, bearer, eventually, examples, running, serving

PAGE = "docs/shippers.md"
SINK = tomllib.loads(examples(PAGE, "toml")[0])["sinks"]["topsketch"]
OUTPUT = dict(re.findall(r"(\S+): (.*)", examples(PAGE, "yaml")[0].partition("outputs:")[2]))
TOKEN = "writer"

# By Fluent Bit's names. Vector's JSON is the first, or with newline framing the second.
FORMATS = {
    "json": ("application/json", lambda records: f"[{','.join(records)}]"),
    "json_lines": ("application/x-ndjson", lambda records: "\n".join(records) + "\n"),
    "json_stream": ("application/json", "".join),
}


@dataclass(frozen=True)
class Shipper:
    target: str
    headers: dict
    format: str
    compression: str | None
    batch_bytes: int
    escapes_unicode: bool

    def request(self, events):
        content_type, join = FORMATS[self.format]
        encoder = json.JSONEncoder(ensure_ascii=self.escapes_unicode, separators=(",", ":"))
        body = join(map(encoder.encode, events)).encode()
        headers = self.headers | {"Content-Type": content_type}
        if self.compression:
            body = gzip.compress(body, 1)
            headers["Content-Encoding"] = self.compression
        return body, headers

    def post(self, port, events):
        status, text = ask(port, "POST", self.target, *self.request(events))
        return status, json.loads(text)

    def with_target(self, old, new):
        assert old in self.target
        return replace(self, target=self.target.replace(old, new))


VECTOR = Shipper(
    target="{0.path}?{0.query}".format(urlsplit(SINK["uri"])),
    headers={"Authorization": f"{SINK['auth']['strategy'].title()} {TOKEN}"},
    format=SINK["encoding"]["codec"],
    compression=SINK["compression"],
    batch_bytes=10_000_000,
    escapes_unicode=False,
)
FLUENT_BIT = Shipper(
    target=OUTPUT["uri"],
    headers=dict([OUTPUT["header"].replace("${TOPSKETCH_TOKEN}", TOKEN).split(" ", 1)]),
    format=OUTPUT["format"],
    compression=OUTPUT["compress"],
    batch_bytes=2_000_000,
    escapes_unicode=True,
)
both = pytest.mark.parametrize("shipper", [VECTOR, FLUENT_BIT], ids=["vector", "fluent-bit"])


def play(track="night-drive", country="DE", age=0, **others):
    at = datetime.fromtimestamp(time.time() - age, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"at": at, "track": {"id": track}, "country": country, **others}


def call(port, method, path, body=None):
    status, text = ask(port, method, path, body, bearer(TOKEN))
    assert status < 300, text
    return text


def counts(port, query=""):
    rows = json.loads(call(port, "GET", f"/v1/charts/plays/top?{query}"))["rows"]
    return {row["key"]: row["count"] for row in rows}


@pytest.fixture
def tokens(tmp_path):
    (tmp_path / "write").write_text(TOKEN)
    (tmp_path / "read").write_text("reader")
    return ["--token-file", tmp_path / "write", "--read-token-file", tmp_path / "read"]


@pytest.fixture
def port(tokens):
    with serving("http", *tokens) as port:
        call(port, "PUT", "/v1/charts/plays")
        yield port


def test_the_opening_example():
    with serving("http") as port:
        script = at_port(examples(PAGE, "sh")[0], port)
        printed = subprocess.check_output(["bash", "-ec", script], text=True, timeout=60)
        assert printed.endswith(examples(PAGE, "json")[0].strip())
        assert counts(port, "group=DE") == {"night-drive": 1}


def test_vector_keeps_the_fields_that_its_url_names():
    named = re.findall(r"(?:key|group|weight|time)=([^&]+)", VECTOR.target)
    assert sorted(named) == sorted(SINK["encoding"]["only_fields"])


def test_vectors_health_check(port):
    path = urlsplit(SINK["healthcheck"]["uri"]).path
    assert ask(port, "HEAD", path, None, VECTOR.headers) == (200, "")


@pytest.mark.parametrize("compression", ["gzip", None])
@pytest.mark.parametrize(
    ("shipper", "format"),
    [(VECTOR, "json"), (VECTOR, "json_lines"), *((FLUENT_BIT, format) for format in FORMATS)],
)
def test_each_body(port, shipper, format, compression):
    shipper = replace(shipper, format=format, compression=compression)
    noise = {"date": time.time(), "key": "other", "tags": [{"}{": "]\n"}], "user": None}
    events = [play("Björk 🎧", **noise), play("Björk 🎧", "IS"), play(42), play(42, age=7200)]
    status, reply = shipper.post(port, events)
    assert (status, reply["accepted"], reply["late"], reply["skipped"]) == (200, 3, 1, 0)
    assert counts(port) == {"Björk 🎧": 2, "42": 1}
    assert counts(port, "group=IS") == {"Björk 🎧": 1}


@pytest.mark.parametrize(
    ("shipper", "field", "write"),
    [
        (VECTOR, "timestamp", lambda at: f"{at:%Y-%m-%dT%H:%M:%S.%f}123Z"),
        (FLUENT_BIT, "date", lambda at: at.timestamp()),
        (FLUENT_BIT, "date", lambda at: f"{at:%Y-%m-%dT%H:%M:%S.%f}Z"),
        (FLUENT_BIT, "date", lambda at: int(at.timestamp())),
        (FLUENT_BIT, "date", lambda at: int(at.timestamp() * 1000)),
    ],
    ids=["vector", "double", "iso8601", "epoch", "epoch_ms"],
)
def test_the_shippers_own_time(port, shipper, field, write):
    stamp = write(datetime.fromtimestamp(time.time() - 1800, UTC))
    shipper.with_target("time=at", f"time={field}").post(port, [play(**{field: stamp})])
    assert counts(port, "window=10m&end=25m") == {"night-drive": 1}


def test_a_function_in_the_url(port):
    events = [play(ip="192.0.2.1"), play(ip="192.0.2.2")]
    VECTOR.with_target("key=track.id", "key=ip%7Cnet").post(port, events)
    assert counts(port) == {"192.0.2.0/24": 2}


@both
def test_a_full_batch_fits(port, shipper):
    event = play(agent="x" * 400)
    number = shipper.batch_bytes // len(json.dumps(event, separators=(",", ":")))
    assert shipper.post(port, [event] * number)[0] == 200
    assert counts(port) == {"night-drive": number}


@both
def test_a_bad_event_costs_the_batch_unless_it_is_skipped(port, shipper):
    # A line that is not JSON leaves Vector as the first of these, and Fluent Bit as the second.
    bad = [{}, {"date": time.time(), "log": "panic: {"}, play(None), play(age=-3600)]
    events = [play(), *bad, play()]
    assert shipper.with_target("&on_error=skip", "").post(port, events)[0] == 400
    assert counts(port) == {}

    status, reply = shipper.post(port, events)
    assert (status, reply["skipped"]) == (200, len(bad))
    assert "track.id" in reply["first_error"]
    assert counts(port) == {"night-drive": 2}


def test_a_misspelt_path_shows_in_the_metrics(port):
    assert VECTOR.with_target("track.id", "trak.id").post(port, [play()] * 7)[0] == 200
    metrics = call(port, "GET", "/metrics")
    refused = re.findall(r"^topsketch_refused_events_total\S* (\d+)", metrics, re.MULTILINE)
    assert sum(map(int, refused)) == 7


@both
def test_what_a_retry_cannot_mend_gets_a_status_that_ends_the_retries(port, shipper):
    for wrong, events, expected in [
        (replace(shipper, headers=bearer("stale")), [play()], 401),
        (replace(shipper, headers=bearer("reader")), [play()], 403),
        (shipper.with_target("/plays/", "/other/"), [play()], 404),
        (shipper, [play(agent="x" * 2**20)] * 32, 413),
    ]:
        assert wrong.post(port, events)[0] == expected
    assert counts(port) == {}


def test_a_fixed_idempotency_key_loses_later_batches(port):
    shipper = replace(VECTOR, headers=VECTOR.headers | {"Idempotency-Key": "fixed"})
    assert [shipper.post(port, [play(track)])[0] for track in "ab"] == [200, 409]


@both
def test_a_batch_that_got_503_counts_once_when_retried(tokens, shipper):
    def hold_a_connection():
        connection = held.enter_context(closing(HTTPConnection("127.0.0.1", port, timeout=60)))
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200

    with serving("http", *tokens, "--max-connections", "8") as port:
        call(port, "PUT", "/v1/charts/plays")
        with ExitStack() as held:
            for _ in range(8):
                eventually(hold_a_connection)
            assert shipper.post(port, [play()])[0] == 503
        eventually(lambda: shipper.post(port, [play()])[0] != 503)
        assert counts(port) == {"night-drive": 1}


@both
def test_a_batch_counts_twice_if_its_reply_was_lost(tokens, tmp_path, shipper):
    @contextmanager
    def server():
        words = [BINARY, "serve", "--data", tmp_path / "data", "--http", "127.0.0.1:0", *tokens]
        with running(*words, stderr=subprocess.PIPE) as process:
            yield int(process.stderr.readline().rpartition(":")[2])

    batch = [play()]
    with server() as port, closing(HTTPConnection("127.0.0.1", port)) as unread:
        call(port, "PUT", "/v1/charts/plays")
        unread.request("POST", shipper.target, *shipper.request(batch))
        eventually(lambda: counts(port))
    with server() as port:
        assert shipper.post(port, batch)[0] == 200
        assert counts(port) == {"night-drive": 2}
