"""The load: simulated plays, as requests for topsketch and as commands for Redis."""

import subprocess
import time
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from servers import TOPSKETCH

HOUR = 5_000_000
BATCH = 1000


class Plays(NamedTuple):
    """An hour of plays, spread evenly over its 60 minutes."""

    groups: list[str]
    tracks: list[str]

    def minute(self, minute: int) -> Iterator[tuple[str, str]]:
        own = slice(len(self.tracks) * minute // 60, len(self.tracks) * (minute + 1) // 60)
        return zip(self.groups[own], self.tracks[own], strict=True)


@cache
def plays(groups: int, events: int = HOUR) -> Plays:
    command = [TOPSKETCH, "simulate", "--events", str(events), "--groups", str(groups)]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    fields = text.replace("\n", ",").split(",")[3:-1]
    return Plays(fields[1::3], fields[2::3])


def minutes() -> range:
    """The start of each minute of an hour that stays within a chart's window for a minute more.

    Its last minute is the next one, which a server takes as it takes a fast clock's events.
    """
    while not 8 < time.time() % 60 < 40:
        time.sleep(1)
    last = int(time.time()) // 60 * 60 + 60
    return range(last - 59 * 60, last + 1, 60)


def json_lines(events: Iterable[tuple[str, str]], second: int) -> list[bytes]:
    lines = (f'{{"key":"{key}","group":"{group}","time":{second}}}\n' for group, key in events)
    return [line.encode() for line in lines]


def batches(lines: list[bytes]) -> list[bytes]:
    return [b"".join(lines[at : at + BATCH]) for at in range(0, len(lines), BATCH)]


def csv(events: Iterable[tuple[str, str]], second: object) -> bytes:
    return "".join(f"{second},{group},{key}\n" for group, key in events).encode()


def zincrbys(hour: Plays) -> bytes:
    """A sorted set for each group in each minute."""

    def command(*words: str) -> str:
        return f"*{len(words)}\r\n" + "".join(f"${len(word)}\r\n{word}\r\n" for word in words)

    return "".join(
        command("ZINCRBY", f"{group}:{minute}", "1", key)
        for minute in range(60)
        for group, key in hour.minute(minute)
    ).encode()
