import pickle
import random
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from support import assert_proved, command, zipf
from topsketch import CountMin, TopK, Window

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


def test_it_counts_just_the_window():
    window, minutes = Window("5m", "1m", like=TopK("4KiB"), now=NOON), []
    for minute in range(12):
        minutes.append(zipf(random.Random(minute).randrange(1, 5_000), 2_000, minute))
        window.advance(NOON + minute * MINUTE)
        window.update(minutes[-1])
        for last in 1, 5:
            chart = window.top(last=last * MINUTE)
            truth = Counter(key for keys in minutes[-last:] for key in keys)
            assert_proved(chart.to_dicts(), chart.total, chart.unlisted_max, truth)
            assert (chart.start, chart.end) == (window.end - last * MINUTE, window.end)
    assert pickle.loads(pickle.dumps(window)).top() == window.top()


def test_it_follows_the_clock(monkeypatch):
    window = Window(120, 60)
    window.add("a", 3)
    assert window.bounds("a") == (3, 3)
    later = time.time_ns() + 120 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert window.total == 0


def test_merging_and_saving(tmp_path):
    early, late = (Window("2m", "1m", now=NOON + n * MINUTE) for n in (0, 1))
    early.add("gone", time=NOON - MINUTE)
    early.add("a", 2)
    late.add("a", time=NOON.timestamp())
    early.merge(late)
    assert [(row.key, row.count) for row in early.top()] == [("a", 3)]
    (tmp_path / "window.top").write_bytes(early.to_bytes())
    assert command("query", tmp_path / "window.top", "a", "-o", "json")[0]["count"] == 3


def test_of_count_mins():
    window = Window(like=CountMin(), now=0)
    window.update([1, 1, 2])
    assert pickle.loads(pickle.dumps(window)).estimate(1) == 2
    with pytest.raises(TypeError, match="lists no keys"):
        window.top()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda _: Window("90s", "1m"), "whole number"),
        (lambda _: Window(like=TopK(algorithm="heavy-keeper")), "merge"),
        (lambda window: window.add("a", time=NOON + MINUTE), "advance moves it"),
        (lambda window: window.update(["a"], time=NOON - 60 * MINUTE), "Nothing was counted"),
        (lambda window: window.add("a", time=1772359260000), "milliseconds"),
        (lambda window: window.top(last="90s"), "whole number of slices"),
        (lambda window: window.top(last="2h"), "up to"),
        (lambda window: window.merge(Window("2h")), "differ"),
    ],
)
def test_refusals(action, message):
    with pytest.raises(ValueError, match=message):
        action(Window(now=NOON))


@pytest.mark.parametrize(
    ("given", "window", "every"),
    [({}, 3600, 60), ({"window": "30s"}, 30, 1), ({"every": "1d"}, 60 * 86_400, 86_400)],
)
def test_defaults_are_those_of_the_service(given, window, every):
    made = Window(**given, now=0)
    made.add("a")
    assert (made.start.timestamp(), made.end.timestamp(), made["a"]) == (every - window, every, 1)
