"""`TopK` and `CountMin`, against exact counts and the command line's files."""

import copy
import pickle
import threading
from collections import Counter

import pytest
from support import assert_proved, command, zipf
from topsketch import CountMin, TopK, loads

MERGING = ["leaders", "space-saving", "misra-gries", "count-min"]
SPELLINGS = {
    str: lambda n: f"трек-{n}",
    bytes: lambda n: b"\xff\0%d" % n,
    int: lambda n: n - 5,
    "unsigned": lambda n: 2**64 - 1 - n,
}


def check(chart, truth):
    assert_proved(chart.to_dicts(), chart.total, chart.unlisted_max, truth)


@pytest.mark.parametrize("algorithm", [*MERGING, "heavy-keeper"])
@pytest.mark.parametrize("key_type", SPELLINGS)
def test_bounds_hold_and_keys_come_back(algorithm, key_type):
    keys = [SPELLINGS[key_type](n) for n in zipf(30_000, 5_000)]
    top = TopK("16KiB", algorithm=algorithm)
    top.update(keys[:20_000])
    for key in keys[20_000:]:
        top.add(key)
    truth = Counter(keys)
    check(top.top(20), truth)
    assert top.top(1)[0].key == keys[keys.index(SPELLINGS[key_type](0))]
    assert (top.key_type, top.algorithm, top.memory) == (key_type, algorithm, 16 << 10)
    assert all(top.bounds(key).lower <= n <= top.bounds(key).upper for key, n in truth.items())
    for twin in pickle.loads(pickle.dumps(top)), copy.deepcopy(top), loads(top.to_bytes()):
        assert twin.top(20) == top.top(20)


@pytest.mark.parametrize("algorithm", MERGING)
def test_merging(algorithm):
    keys = zipf(30_000, 5_000)
    whole = TopK("16KiB", algorithm=algorithm)
    for start in range(3):
        part = TopK("16KiB", algorithm=algorithm)
        part.update(keys[start::3])
        whole.merge(part)
    whole.merge(TopK("16KiB", algorithm=algorithm))
    whole.merge(whole)
    check(whole.top(), Counter(keys * 2))


@pytest.mark.parametrize(
    "sized",
    [
        {"algorithm": "space-saving", "counters": 7},
        {"algorithm": "count-min", "width": 64, "depth": 2, "candidates": 3, "conservative": True},
        {"algorithm": "heavy-keeper", "width": 64, "depth": 2, "decay": 0.5, "seed": 4},
        {"algorithm": "count-min", "memory": "8KiB", "candidates": 3},
    ],
)
def test_the_first_key_keeps_the_parameters(sized):
    told, untold = TopK(**sized, key_type=int), pickle.loads(pickle.dumps(TopK(**sized)))
    assert untold.key_type is None and untold.bounds(1) == (0, 0)
    for top in told, untold:
        top.update(zipf(1_000, 100))
    assert told.to_bytes() == untold.to_bytes()


class Named(TopK):
    def __init__(self, name):
        super().__init__("4KiB")
        self.name = name


def test_a_subclass_is_copied_whole():
    top = Named("plays")
    top.add("a")
    for twin in pickle.loads(pickle.dumps(top)), copy.deepcopy(top), top.copy():
        assert (type(twin), twin.name, twin["a"]) == (Named, "plays", 1)


def test_above():
    top = TopK()
    top.update({"a": 70, "b": 29, "c": 1})
    assert [row.key for row in top.above("29%")] == ["a"]
    assert [row.key for row in top.above(28)] == ["a", "b"]
    assert top.above(28).complete and top.top().complete is None


def test_count_min():
    sketch, part = CountMin(epsilon=0.001, delta=0.01), CountMin()
    assert (sketch.width, sketch.depth) == (2719, 5)
    keys = zipf(20_000, 10_000)
    sketch.update(keys)
    assert all(n <= sketch[key] <= n + 2 * sketch.error_bound for key, n in Counter(keys).items())
    leader = Counter(keys).most_common(1)[0][0]
    assert sketch.likely_lower(leader) == sketch[leader] - 19 and not sketch.is_noise(leader)
    assert sketch.likely_lower(-1) == 0 and sketch.is_noise(-1)
    part.update(keys[:100])
    before = sketch[0]
    sketch.subtract(part)
    assert sketch[0] == before - part[0] and sketch.total == 19_900
    with pytest.raises(ValueError, match="conservative"):
        CountMin(conservative=True).subtract(CountMin(conservative=True))
    with pytest.raises(TypeError):
        list(sketch)


def test_files_are_the_command_lines(tmp_path):
    (tmp_path / "plays.csv").write_text("country,track\nDE,a\nDE,a\nFR,b\nDE,c\n")
    saved, ours = tmp_path / "theirs.top", tmp_path / "ours.top"
    options = "-f", "track", "--by", "country", "-o", "json", "--save", saved
    command("top", tmp_path / "plays.csv", *options)
    assert loads(saved.read_bytes(), group="FR").top().rows[0].key == b"b"
    top = loads(saved.read_bytes(), str)
    top.add("c", 5)
    ours.write_bytes(top.to_bytes())
    assert command("show", ours, "-o", "json") == [top.top().to_dict()]
    assert [(row.key, row.count) for row in top.top(2)] == [("c", 6), ("a", 2)]
    with pytest.raises(ValueError, match="it has DE, FR"):
        loads(saved.read_bytes(), group="XX")


def test_threads_share_a_summary():
    top, keys = TopK("8KiB"), zipf(100_000, 5_000)
    threads = [threading.Thread(target=top.update, args=[keys]) for _ in range(4)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        top.top()
    check(top.top(), Counter(keys * 4))


def holding(key, kind=TopK, **settings):
    summary = kind(**settings)
    summary.add(key)
    return summary


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: TopK("lots"), ValueError, "64KiB"),
        (lambda: TopK(-1), ValueError, "memory"),
        (lambda: TopK(2**50), ValueError, "memory"),
        (lambda: TopK(algorithm="best"), ValueError, "leaders"),
        (lambda: TopK("8KiB", algorithm="misra-gries", counters=3), ValueError, "only one"),
        (lambda: TopK(key_type=float), ValueError, "key_type"),
        (lambda: TopK().top(0), ValueError, "k must"),
        (lambda: TopK().top(2.5), TypeError, "whole number"),
        (lambda: CountMin(epsilon=0), ValueError, "epsilon"),
        (lambda: CountMin(width=5), ValueError, "both"),
        (lambda: CountMin().to_spark_bytes(), ValueError, "layout"),
        (lambda: TopK().add(1.5), TypeError, "not float"),
        (lambda: TopK().add(True), TypeError, "not bool"),
        (lambda: TopK().add("\ud800"), ValueError, "surrogate"),
        (lambda: TopK().add(2**64), OverflowError, "64 bits"),
        (lambda: TopK().add("a", -1), ValueError, "not -1"),
        (lambda: holding("a").add("a", 2**64 - 1), OverflowError, "total"),
        (lambda: holding("a").add(1), TypeError, "holds str keys, not int"),
        (lambda: holding(1).add(2**63), OverflowError, "unsigned"),
        (lambda: holding("a").merge(holding(1)), ValueError, "key type"),
        (lambda: holding("a").merge(holding("a", seed=1)), ValueError, "seed"),
        (lambda: holding("a").merge(CountMin()), TypeError, "not CountMin"),
        (lambda: loads(b"something else"), ValueError, "not a"),
        (lambda: loads(holding("a").to_bytes()[:-1]), ValueError, "cut"),
        (lambda: loads(CountMin(layout="spark").to_spark_bytes()), ValueError, "key_type"),
    ],
)
def test_refusals(action, error, message):
    with pytest.raises(error, match=message):
        action()


@pytest.mark.parametrize("algorithm", ["leaders", "space-saving", "misra-gries", "count-min"])
@pytest.mark.parametrize("key", ["a", b"a", 1])
@pytest.mark.parametrize("memory", ["1KiB", "16KiB"])
def test_a_summary_typed_by_its_first_key_merges_with_its_typed_twin(algorithm, key, memory):
    for options in [{}, {"candidates": 500}][: 2 if algorithm == "count-min" else 1]:
        untyped = TopK(memory, algorithm=algorithm, **options)
        twin = TopK(memory, algorithm=algorithm, key_type=type(key), **options)
        twin.merge(untyped)
        for top in [untyped.copy()] + ([] if options else [pickle.loads(pickle.dumps(untyped))]):
            top.add(key)
            twin.add(key)
            assert top.to_bytes() == twin.to_bytes()
            top.merge(twin)
            twin.clear()
