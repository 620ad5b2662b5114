"""The same events through every front, each answer held against an exact count.

The events lie in the 50 minutes before the present one. A server's sliding hour so holds them all
for nine minutes more, wherever in a minute the test starts.
"""

import csv
import json
import random
import subprocess
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlencode

import pytest
import topsketch
from support import BINARY, ask, assert_proved, redis_client, serving, zipf

MINUTES = 50
AMPLE = "1MiB"
GROUPS = ["US", "DE", "Côte d'Ivoire", "a,b\tc"]
AWKWARD = ["tab\there", "line\nend", 'a "quote", and more', "back\\slash", "=1+1", "42", "東京 🎵"]


class Event(NamedTuple):
    time: int
    group: str
    key: str
    weight: int


@dataclass
class Case:
    events: list[Event]
    # The first minute's start in Unix seconds, and the length of the command line's window.
    start: int
    window_minutes: int
    memory: str
    k: int

    def __post_init__(self):
        self.minutes = defaultdict(Counter)
        for event in self.events:
            self.minutes[event.group, event.time // 60][event.key] += event.weight

    def truth(self, group, start, end):
        """The exact counts of a group, or with `None` of all, between two times in seconds."""
        counts = Counter()
        for (its_group, minute), part in self.minutes.items():
            if group in (None, its_group) and start <= 60 * minute < end:
                counts.update(part)
        return counts

    def check(self, front, chart, group, start, end):
        truth = self.truth(group, start, end)
        rows = [(r["key"], r["count"], r["lower"], r["upper"], r["certain"]) for r in chart["rows"]]
        try:
            if rows:
                assert_proved(chart["rows"], chart["total"], chart["unlisted_max"], truth)
            else:
                assert chart["total"] == truth.total()
                assert chart["unlisted_max"] >= max(truth.values(), default=0)
            assert len(rows) <= self.k
            if self.memory == AMPLE:
                best = sorted(truth.items(), key=lambda pair: (-pair[1], pair[0].encode()))
                assert rows == [(key, n, n, n, True) for key, n in best[: self.k]]
                assert chart["unlisted_max"] == (best[self.k][1] if len(best) > self.k else 0)
        except AssertionError as error:
            error.add_note(f"from {front}, for group {group!r}, {start} to {end}")
            raise


def make_case(seed, memory):
    rng = random.Random(seed)
    start = (int(time.time()) // 60 - MINUTES) * 60
    keys = [f"track-{n}" * rng.choice([1, 1, 4]) for n in range(rng.choice([300, 3000]))]
    for key in AWKWARD:
        keys.insert(rng.randrange(20), key)
    # Some minutes have no events, so that windows also slide over gaps.
    minutes = [0, MINUTES - 1, *rng.sample(range(1, MINUTES - 1), rng.choice([6, 40]))]
    events = [
        Event(
            time=start + 60 * rng.choice(minutes) + rng.choice([0, 59, rng.randrange(60)]),
            group=rng.choices(GROUPS, [100, 30, 10, 0.5])[0],
            key=keys[rank],
            weight=rng.choices([1, rng.randint(2, 50), 2**33], [80, 20, 0.02 * (seed % 2)])[0],
        )
        for rank in zipf(12_000, len(keys), seed)
    ]
    # Events are in order to within half a minute, so none is late for a pipe.
    events.sort(key=lambda event: event.time + rng.randrange(30))
    return Case(events, start, rng.choice([3, 10, 60]), memory, rng.choice([5, 20, 50]))


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def seconds(text):
    return int(datetime.fromisoformat(text).timestamp())


@pytest.fixture(
    scope="module", params=enumerate(["1KiB", "2KiB", "4KiB", "16KiB", AMPLE, AMPLE]), ids=str
)
def case(request):
    return make_case(*request.param)


@pytest.fixture
def file(case, tmp_path):
    with (tmp_path / "events.csv").open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows([Event._fields, *case.events])
    return tmp_path / "events.csv"


FIELDS = ["-f", "key", "--by", "group", "--weight", "weight", "--time", "time"]


def check_sliding(case, front, charts):
    """There is a chart for each group and each minute at which its window has an event."""
    length = 60 * case.window_minutes
    ends = range(case.start + 60, case.start + 60 * (MINUTES + 1), 60)
    due = [(end, g) for end in ends for g in sorted(GROUPS) if case.truth(g, end - length, end)]
    assert [(seconds(chart["end"]), chart["group"]) for chart in charts] == due
    for chart, (end, group) in zip(charts, due, strict=True):
        assert seconds(chart["start"]) == end - length
        case.check(front, chart, group, end - length, end)


def check_server(case, front, top):
    """`top` gives the chart for HTTP's parameters."""
    end, length = case.start + 60 * (MINUTES - 5), 60 * min(case.window_minutes, 30)
    for group in [None, *GROUPS]:
        asked = {"k": case.k} | ({"group": group} if group else {})
        case.check(front, top(asked), group, case.start, case.start + 60 * MINUTES)
        part = top(asked | {"window": f"{length}s", "end": stamp(end)})
        case.check(front, part, group, end - length, end)


@pytest.fixture
def http(case):
    """The port of a server with the chart `plays`."""
    with serving("http") as port:
        settings = json.dumps({"window": "1h", "every": "1m", "memory": case.memory})
        assert ask(port, "PUT", "/v1/charts/plays", settings)[0] == 201
        yield port


def top_over_http(port):
    return lambda asked: json.loads(ask(port, "GET", f"/v1/charts/plays/top?{urlencode(asked)}")[1])


@pytest.mark.parametrize("source", ["file", "pipe"])
def test_command_line(case, file, source):
    options = f"--window {case.window_minutes}m --every 1m --memory {case.memory} -k {case.k}"
    words = [BINARY, "top", *FIELDS, *options.split(), "--threads", "2", "-o", "json"]
    words, piped = ([*words, file], b"") if source == "file" else (words, file.read_bytes())
    printed = subprocess.check_output(words, input=piped, timeout=60)
    check_sliding(case, f"a {source}", [json.loads(line) for line in printed.splitlines()])


def test_edge(case, file, http):
    push = ["push", "--server", f"http://127.0.0.1:{http}", "--chart", "plays", "--threads", "2"]
    subprocess.run([BINARY, *push, file, *FIELDS], check=True, timeout=60)
    check_server(case, "an edge", top_over_http(http))


def test_http_events(case, http):
    rng, rest = random.Random(1), case.events
    while rest:
        size = rng.choice([1, 30, 3000])
        body, rest = json.dumps([event._asdict() for event in rest[:size]]), rest[size:]
        assert ask(http, "POST", "/v1/charts/plays/events", body)[0] == 200
    check_server(case, "HTTP", top_over_http(http))


def test_redis_port(case):
    with serving("redis") as port:
        client = redis_client(port, protocol=3, decode_responses=True)
        settings = ["WINDOW", "1h", "EVERY", "1m", "MEMORY", case.memory]
        client.execute_command("CHART.CREATE", "plays", *settings)
        pipeline = client.pipeline(transaction=False)
        for when, group, key, weight in case.events:
            options = ["GROUP", group, "WEIGHT", weight, "TIME", when]
            pipeline.execute_command("CHART.ADD", "plays", key, *options)
        assert set(pipeline.execute()) == {1}

        def top(asked):
            options = [word for name, value in asked.items() for word in (name.upper(), value)]
            return client.execute_command("CHART.TOP", "plays", *options)

        check_server(case, "the Redis port", top)


def test_python_top(case, file):
    fields = {"field": "key", "by": "group", "weight": "weight", "time": "time"}
    window = {"window": f"{case.window_minutes}m", "every": "1m"}
    charts = topsketch.top(file, **fields, **window, memory=case.memory, k=case.k, threads=2)
    check_sliding(case, "topsketch.top", [chart.to_dict() for chart in charts])


@pytest.mark.parametrize("group", GROUPS[::2])
def test_python_window(case, group):
    length, like = 60 * case.window_minutes, topsketch.TopK(case.memory)
    window = topsketch.Window(length, 60, like=like, now=case.start)
    for minute in range(case.start, case.start + 60 * MINUTES, 60):
        window.advance(minute + 59)
        events = [e for e in case.events if e.group == group and minute <= e.time < minute + 60]
        for event in events[:10]:
            window.add(event.key, event.weight, time=event.time)
        window.update([event.key for event in events[10:]], [event.weight for event in events[10:]])
        case.check("Window", window.top(case.k).to_dict(), group, minute + 60 - length, minute + 60)
