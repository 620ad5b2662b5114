import pickle
from collections import Counter
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest
import topsketch
from support import command, zipf
from topsketch import CountMin, RisingRow, TopK, Window

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def summary(keys, memory="64KiB", **settings):
    top = TopK(memory, **settings)
    top.update(keys)
    return top


def test_the_claims_of_two_summaries_hold():
    before, after = zipf(30_000, 3_000), zipf(9_000, 3_000, seed=2) + [2_999] * 500
    rising = topsketch.rising(summary(after, "2KiB"), summary(before, "4KiB"), k=20)
    baseline, share = Counter(before), Fraction(len(after), len(before))
    gains = {key: count - baseline[key] * share for key, count in Counter(after).items()}
    assert (rising[0].key, rising[0].certain) == (2_999, True)
    for row in rising:
        assert 0 < row.rise_lower <= gains.pop(row.key) <= row.rise_upper
    assert max(gains.values()) <= rising.unlisted_max


def test_it_converts_as_a_chart_does():
    rising = topsketch.rising(
        summary({"<b>": 9, "a": 1}), summary({"a": 5}), above=2, rank="relative"
    )
    assert rising.rows == [RisingRow("<b>", 9, 9, 0, 0, 3.0, 3.0, True)] and rising.complete
    assert rising.to_dicts() == rising.to_dict()["rows"] == rising.to_arrow().to_pylist()
    assert rising.to_pandas().to_dict("records") == rising.to_dicts()
    assert "new" in repr(rising) and "&lt;b&gt;" in rising._repr_html_()
    assert pickle.loads(pickle.dumps(rising)) == rising


def test_files_give_what_the_command_does(tmp_path):
    path = tmp_path / "plays.csv"
    rows = (
        f"{NOON + timedelta(seconds=n)},{n % 2},{key},{n % 7}"
        for n, key in enumerate(zipf(900, 50))
    )
    path.write_text("\n".join(["time,country,track,user", *rows]))
    at, shared = NOON + timedelta(minutes=10), ["-f", "track", "--distinct", "user", "-o", "json"]
    charts = topsketch.rising(
        path, field="track", distinct="user", time="time", at=at, by="country"
    )
    printed = command("rising", path, *shared, "--time", "time", "--at", at, "--by", "country")
    assert [chart.to_dict() for chart in charts] == printed
    assert list(charts.to_pandas().columns[:3]) == ["group", "key", "lower"]
    assert [topsketch.top(path, field="track", distinct="user").to_dict()] == command(
        "top", path, *shared
    )
    assert topsketch.rising(path, field="user", focus="user=3").rows[0].key == "3"
    assert topsketch.rising(path, path, field="track").rows == []
    with pytest.raises(ValueError, match="give one of at, baseline and focus"):
        topsketch.rising(path)


def test_a_window_compares_its_last_slices_with_the_rest():
    window = Window("1h", "1m", now=NOON)
    for minutes, keys in (30, {"a": 6}), (10, {"b": 2}), (9, {"b": 3, "c": 1}):
        window.update(keys, time=NOON - timedelta(minutes=minutes))
    rising = window.rising()
    assert [(row.key, row.rise_lower) for row in rising] == [("b", 2), ("c", 1)]
    assert (rising.baseline_start, rising.start) == (window.start, NOON - timedelta(minutes=9))
    assert [row.key for row in window.rising(baseline="5m")] == ["c"]
    assert window.rising(1, last="11m")[0].rise_lower == 5
    with pytest.raises(ValueError, match="baseline must be a whole number of slices"):
        window.rising(baseline="1h")


@pytest.mark.parametrize(
    ("baseline", "error", "cause"),
    [
        (TopK(), ValueError, "the baseline has no events"),
        (summary(["a"], seed=1), ValueError, "seed"),
        (summary([1]), (TypeError, ValueError), "key type"),
        (summary(["a"], algorithm="heavy-keeper"), ValueError, "cannot prove a rise"),
        (CountMin(), (TypeError, ValueError), "lists no keys"),
        ("plays.csv", TypeError, "two summaries"),
    ],
)
def test_what_cannot_be_compared_is_refused(baseline, error, cause):
    with pytest.raises(error, match=cause):
        topsketch.rising(summary(["a"]), baseline)
