"""What release 8628221 printed and stored, which later versions must keep.

The files in recorded/ are transcripts. A case starts at `==== name` and has a folder of its own,
with the files of `inputs`, and in released/ those that the release saved. Its steps are:

    $ a shell command       `top` and `sketch` stand for those commands with --threads 2
    > METHOD /path [body]   a request to the case's server, which the shell knows as $SERVER
    >>> a line of Python

Under a step, `|` is its output, `!` its standard error or a warning, and `=` its exit code, status
or exception. All must stay the same byte for byte, except for figures of memory in use. `<T-60m>`
is 60 minutes before the present hour began, and `<0d>` is a byte that cannot be shown.

The cases in inexact.txt have too little memory for exact counts. Their bounds must hold and may
shift, but may not loosen by more than the tolerances below.

To add a case, write its steps and run it against the release, with its package on PYTHONPATH:

    RECORD=1 TOPSKETCH=path/to/topsketch pytest tests/release/test_recorded.py -k name

The same records a deliberate change. Read the difference before committing it.
"""

import csv
import difflib
import gzip
import hashlib
import io
import json
import os
import random
import re
import shutil
import subprocess
import time
import warnings
from collections import Counter, defaultdict
from contextlib import ExitStack, chdir, redirect_stdout
from datetime import UTC, datetime
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from statistics import geometric_mean

import pytest
from support import BINARY, ask, assert_proved, serving

RECORDED = Path(__file__).with_name("recorded")
IS_RECORDING = bool(os.environ.get("RECORD"))

# How much worse a measure may get: in a case of one chart, in one of several, and in the geometric
# mean of all cases. In the release, to reorder nearby events moves these by up to 1.25, 1.1 and
# 1.014, and a tenth less memory moves the mean by 1.06.
CHART_TOLERANCE = 1.3
CASE_TOLERANCE = 1.15
OVERALL_TOLERANCE = 1.02
# This is added to a measure before it is compared, since a small one moves by chance.
SLACK = 10

# An output of more lines is recorded as its first ones, and a digest of each block after them.
MOST_LINES = 30
FIRST_LINES = 12
BLOCK_LINES = 200

HOUR = 3600
# plays.csv and many.csv cover the three hours up to this time.
INPUT_END = datetime(2026, 3, 1, 13, tzinfo=UTC).timestamp()

SHELL = """
set -o pipefail
top() { topsketch top --threads 2 "$@"; }
sketch() { topsketch sketch --threads 2 "$@"; }
"""
PYTHON = """
import copy, json, pickle
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
import topsketch
from topsketch import CountMin, TopK, Window, loads
top = partial(topsketch.top, threads=2)
def column(file, n):
    return [line.split(",")[n] for line in Path(file).read_text().splitlines()[1:]]
def dump(charts):
    for chart in charts if isinstance(charts, list) else [charts]:
        print(json.dumps(chart.to_dict()))
"""

AWKWARD_KEYS = [
    *["tab\there", "line\nend", "return\rhere", "back\\slash", "\\t", "comma,here", 'a "quote"'],
    *["=1+1", "+49", "-5", "@home", " padded ", "\x1b[2J", "\x7f", "<b>&", "null", "007"],
    *["Ünï", "東京の夜", "🎵", "e\u0301", "\u202eright", "not\udcffUTF-8", "long" * 40],
]


# The inputs


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def simulated(options):
    """Plays as their time in Unix seconds, country, track and a weight."""
    printed = subprocess.check_output([BINARY, "simulate", *options.split()], text=True)
    rows, draw = list(csv.reader(printed.splitlines()))[1:], random.Random(1).random
    return [
        (int(datetime.fromisoformat(when).timestamp()), country, track, int(draw() ** 3 * 50))
        for when, country, track in rows
    ]


@cache
def plays(name):
    options = {
        "plays": "--events 20000 --keys 200 --groups 4 --duration 3h --seed 1",
        "many": "--events 60000 --keys 20000 --groups 5 --duration 3h --seed 2",
        "season": "--events 3000 --keys 30 --groups 2 --duration 70d --start 2026-02-20 --seed 3",
    }
    return simulated(options[name])


def as_csv(events, shift=0):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerow(["time", "country", "track", "ms"])
    writer.writerows((stamp(when + shift), *rest) for when, *rest in events)
    return text.getvalue().replace("\r\n", "\n")


def as_json(events, shift=0):
    return "".join(
        json.dumps({"time": stamp(when + shift), "group": group, "key": key, "weight": weight})
        + "\n"
        for when, group, key, weight in events
    )


def as_log(events):
    return "".join(
        f"192.0.2.{weight} - - [{datetime.fromtimestamp(when, UTC):%d/%b/%Y:%H:%M:%S} +0000] "
        f'"GET /{track}?from={country} HTTP/1.1" '
        f'{404 if weight % 5 == 4 else 200} {weight} "-" "-"\n'
        for when, country, track, weight in events
    )


def out_of_order(events):
    """Most are up to 2 minutes behind, one in 50 up to an hour, and one is a year ahead."""
    draw = random.Random(2).random
    moved = [
        (when - int(draw() * (HOUR if draw() < 0.02 else 120)), *rest) for when, *rest in events
    ]
    moved[1000] = (moved[1000][0] + 365 * 24 * HOUR, *moved[1000][1:])
    return moved


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    few, groups = plays("plays")[::10], ["DE", "a\tb", "x,y", "=g", "\udcfe"]
    awkward = [
        (INPUT_END - 60 * n, groups[n % len(groups)], key, n + 1)
        for n, key in enumerate(AWKWARD_KEYS)
    ]
    texts = {
        "plays.csv": as_csv(plays("plays")),
        "many.csv": as_csv(plays("many")),
        "season.csv": as_csv(plays("season")),
        "late.csv": as_csv(out_of_order(plays("plays"))),
        "awkward.csv": as_csv(awkward),
        "awkward.jsonl": as_json(e for e in awkward if "\udcff" not in e[2] and e[1] != "\udcfe"),
        "broken.csv": as_csv(few[:20]) + "never,DE,a,1\n2026-03-01,DE,b,lots\n2026-03-01,,,1\n",
        "few.jsonl": as_json(few),
        "access.log": as_log(few),
        "numbers.txt": "".join(f"{weight - 3}\n" for *_, weight in few),
        "words.txt": "To be, or not to be:\nthat is the question.\n\nÜber to BE über\n",
        "empty.txt": "",
    }
    folder = tmp_path_factory.mktemp("inputs")
    for name, text in texts.items():
        (folder / name).write_bytes(text.encode(errors="surrogateescape"))
    (folder / "plays.csv.gz").write_bytes(gzip.compress(texts["plays.csv"].encode(), 1))
    (folder / "released").symlink_to(RECORDED / "released")
    (folder / "bin").mkdir()
    (folder / "bin/topsketch").symlink_to(Path(shutil.which(BINARY)).resolve())
    return folder


# Running a case


def printable(text):
    def code(found):
        return f"<{ord(found[0]) & 0xFF if found[0] >= chr(0xDC80) else ord(found[0]):02x}>"

    return re.sub("[\x00-\x08\x0b-\x1f\x7f\u202e\udc80-\udcff]", code, text)


def quoted(mark, text):
    """Each line of `text` behind `mark`."""
    *lines, rest = printable(text).split("\n")
    lines += [f"{rest}<no line end>"] if rest else []
    if len(lines) > MOST_LINES:
        digests = []
        for start in range(FIRST_LINES, len(lines), BLOCK_LINES):
            block = lines[start : start + BLOCK_LINES]
            digest = hashlib.sha256("\n".join(block).encode()).hexdigest()[:16]
            digests.append(f"<lines {start + 1} to {start + len(block)}: {digest}> {block[0][:90]}")
        lines = lines[:FIRST_LINES] + digests
    return [f"{mark} {line}" if line else mark for line in lines]


class Session:
    """Runs one case's steps. Each gives its output, its standard error and how it ended."""

    def __init__(self, inputs, folder, stack):
        self.folder, self.stack = folder, stack
        self.hour = int(time.time()) // HOUR * HOUR
        self.port, self.names = None, {}
        for path in inputs.iterdir():
            (folder / path.name).symlink_to(path)

    def run(self, step):
        prompt, text = step.split(" ", 1)
        text = re.sub(r"<T([-+]\d+)m>", lambda at: stamp(self.hour + 60 * int(at[1])), text)
        # The file recent-NAME has the events of NAME, moved to the three hours before this one.
        for name, kind in re.findall(r"recent-(\w+)\.(csv|jsonl)", text):
            write = as_csv if kind == "csv" else as_json
            moved = write(plays(name), self.hour - INPUT_END)
            (self.folder / f"recent-{name}.{kind}").write_text(moved)
        run = {"$": self.shell, ">": self.request, ">>>": self.python}[prompt]
        return [self.masked(step, part) for part in run(text)]

    def masked(self, step, text):
        if "--info" in step:
            text = re.sub(r'(?m)(^bytes +|"bytes":)[\d,]*\d', r"\1<memory>", text)
        text = re.sub(r'((?:used|group)_bytes":|<TopK [\w-]+, )[\d,]*\d', r"\1<memory>", text)
        if self.port:
            text = text.replace(f"127.0.0.1:{self.port}", "<server>")
            text = re.sub(r'("now":)("[^"]*"|\d+)', r"\1<time>", text)
            text = re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", self.relative, text)
        return text

    def relative(self, found):
        seconds = datetime.fromisoformat(found[0]).timestamp() - self.hour
        return f"<T{int(seconds // 60):+}m>" if seconds % 60 == 0 else "<time>"

    def server(self):
        self.port = self.port or self.stack.enter_context(serving("http"))
        return self.port

    def shell(self, command):
        variables = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "LC_ALL": "C"}
        if "$SERVER" in command:
            variables["SERVER"] = f"http://127.0.0.1:{self.server()}"
        done = subprocess.run(
            ["bash", "-c", SHELL + command],
            cwd=self.folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
        out, err = (part.decode(errors="surrogateescape") for part in (done.stdout, done.stderr))
        return out, err, f"exit {done.returncode}" if done.returncode else ""

    def request(self, text):
        """A body `@F` is a file's, and `>F` saves the reply. `once=K` is an Idempotency-Key."""
        method, path, once, body = re.fullmatch(r"(\S+) (\S+)(?: once=(\S+))? ?(.*)", text).groups()
        if body.startswith(">"):
            connection = HTTPConnection("127.0.0.1", self.server(), timeout=60)
            connection.request(method, path)
            reply = connection.getresponse()
            (self.folder / body[1:]).write_bytes(reply.read())
            return "", "", str(reply.status)
        body = (self.folder / body[1:]).read_bytes() if body.startswith("@") else body.encode()
        headers = {"Idempotency-Key": once} if once else {}
        status, reply = ask(self.server(), method, path, body or None, headers)
        return reply and reply.removesuffix("\n") + "\n", "", str(status)

    def python(self, line):
        """With the comment `# any message`, only the type of an exception counts."""
        if not self.names:
            exec(PYTHON, self.names)
        out, ending = io.StringIO(), ""
        with chdir(self.folder), redirect_stdout(out), warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always")
            try:
                exec(compile(line + "\n", "<step>", "single"), self.names)
            except Exception as error:
                message = "" if line.endswith("# any message") else f": {error}"
                ending = type(error).__name__ + message
        notes = "".join(f"{each.category.__name__}: {each.message}\n" for each in told)
        return out.getvalue(), notes, ending


def replay(steps, inputs, folders):
    """What each step gave. The present hour is the server's slice, so it must not end meanwhile."""
    with ExitStack() as stack:
        session = Session(inputs, folders.mktemp("case"), stack)
        results = [session.run(step) for step in steps]
    is_spoilt = session.port and time.time() >= session.hour + HOUR
    return replay(steps, inputs, folders) if is_spoilt else results


# The transcripts


def read(file):
    """The lines of each case, by its name."""
    _, *parts = re.split(r"(?m)^==== (.*)\n", (RECORDED / file).read_text("utf-8"))
    names, bodies = parts[::2], parts[1::2]
    assert len(set(names)) == len(names)
    return {name: body.strip("\n").split("\n") for name, body in zip(names, bodies, strict=True)}


def record(file, name, lines):
    cases = read(file) | {name: lines}
    texts = ["\n".join([f"==== {name}", *lines, ""]) for name, lines in cases.items()]
    (RECORDED / file).write_text("\n".join(texts), "utf-8")


def steps_of(lines):
    return [line for line in lines if line.startswith(("$ ", "> ", ">>> "))]


def difference(recorded, now):
    """The lines that differ, each run of them under its step."""
    shown, step = [], None
    for line in list(difflib.unified_diff(recorded, now, n=len(recorded) + len(now)))[3:]:
        if steps_of([line[1:]]):
            step = line[1:]
        elif line[0] != " ":
            shown += [step, line] if step else [line]
            step = None
    return "\n".join(["- was recorded, and + is given now", *shown])


EXACT_FILES = ["top.txt", "errors.txt", "saved.txt", "service.txt", "python.txt"]


@pytest.mark.parametrize(
    ("file", "name"), [(file, name) for file in EXACT_FILES for name in read(file)]
)
def test_the_output_is_the_same(file, name, inputs, tmp_path_factory):
    recorded, lines = read(file)[name], []
    steps = steps_of(recorded)
    for step, (out, err, ending) in zip(
        steps, replay(steps, inputs, tmp_path_factory), strict=True
    ):
        lines += [
            step,
            *quoted("|", out),
            *quoted("!", err),
            *quoted("=", ending and ending + "\n"),
        ]
    if IS_RECORDING:
        record(file, name, lines)
    elif lines != recorded:
        pytest.fail(difference(recorded, lines), pytrace=False)


# Inexact results: a case's last step prints charts of many.csv's tracks, as JSON.


@cache
def true_slices(is_weighted):
    """Exact counts by country and by the start of each ten minutes."""
    slices = defaultdict(Counter)
    for when, country, track, weight in plays("many"):
        slices[country, stamp(when // 600 * 600)][track] += weight if is_weighted else 1
    return slices


def true_counts(chart, is_weighted):
    # A chart of the server, whose times are masked, covers all the events.
    is_whole = not chart["start"] or chart["start"].startswith("<T")
    counts = Counter()
    for (country, start), part in true_slices(is_weighted).items():
        if chart["group"] in (None, country) and (
            is_whole or chart["start"] <= start < chart["end"]
        ):
            counts.update(part)
    return counts


def check_bounds(chart, truth):
    rows = chart["rows"]
    if "threshold" in chart:
        # Here `certain` says that a key is above the threshold, and not that it beats the unlisted.
        assert all(row["certain"] == (row["lower"] > chart["threshold"]) for row in rows)
        rows = [row | {"certain": False} for row in rows]
    assert_proved(rows, chart["total"], chart["unlisted_max"], truth)


def measures_of(charts):
    rows = [row for chart in charts for row in chart["rows"]]
    covered = [[chart[field] for field in ("start", "end", "group", "total")] for chart in charts]
    return {
        "charts": len(charts),
        "total": sum(chart["total"] for chart in charts),
        "digest of each chart's range, group and total": hashlib.sha256(
            json.dumps(covered).encode()
        ).hexdigest()[:16],
        # Tighter bounds list fewer keys above a threshold, and may leave out one that is at it.
        "rows": sum(len(chart["rows"]) for chart in charts if "threshold" not in chart),
        "certain": sum(row["certain"] for row in rows),
        "upper - lower": sum(row["upper"] - row["lower"] for row in rows),
        "unlisted_max": sum(max(c["unlisted_max"], c.get("threshold", 0)) for c in charts),
    }


def recorded_measures(name):
    return json.loads(read("inexact.txt")[name][-1].removeprefix("| "))


def loosening(before, now):
    """Each measure's change as a ratio, which is above 1 where it got worse."""
    ratios = {}
    for measure, power in {
        "upper - lower": 1,
        "unlisted_max": 1,
        "certain": -1,
        "rows": -1,
    }.items():
        ratios[measure] = ((now[measure] + SLACK) / (before[measure] + SLACK)) ** power
    return ratios


@pytest.fixture(scope="module")
def measured(inputs, tmp_path_factory):
    @cache
    def measure(name):
        steps = steps_of(read("inexact.txt")[name])
        results = replay(steps, inputs, tmp_path_factory)
        for _, err, ending in results:
            assert ending in ("", "200", "201"), err
        charts = [json.loads(line) for line in results[-1][0].splitlines()]
        for chart in charts:
            check_bounds(chart, true_counts(chart, is_weighted="weighted" in name))
        return measures_of(charts)

    return measure


@pytest.mark.parametrize("name", read("inexact.txt"))
def test_bounds_hold_and_are_about_as_tight(name, measured):
    now = measured(name)
    if IS_RECORDING:
        record("inexact.txt", name, [*steps_of(read("inexact.txt")[name]), f"| {json.dumps(now)}"])
    before = recorded_measures(name)
    ratios = loosening(before, now)
    for measure in before.keys() - ratios.keys():
        assert now[measure] == before[measure], measure
    most = CASE_TOLERANCE if before["charts"] > 1 else CHART_TOLERANCE
    assert not [f"{m}: {before[m]} -> {now[m]}" for m, ratio in ratios.items() if ratio > most]


def test_bounds_are_no_looser_overall(measured):
    cases = [loosening(recorded_measures(name), measured(name)) for name in read("inexact.txt")]
    means = {measure: geometric_mean(case[measure] for case in cases) for measure in cases[0]}
    assert max(means.values()) <= OVERALL_TOLERANCE, means
