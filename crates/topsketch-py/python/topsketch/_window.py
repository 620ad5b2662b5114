"""A sliding window of summaries."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from . import _columns, _native, _options, _values
from ._chart import Bounds, Chart, drawn
from ._columns import Column
from ._rising import Rank, Rising, drawn_rising
from ._saved import loads
from ._summaries import CountMin, TopK
from ._values import Duration, Key, KeyType, Time


class Window:
    """Counts the last `window` of time, in slices of `every`. Each is a summary `like` this one.

    The default is an hour of minutes. Given one length, the other suits it, as in the service.
    It follows the clock. Given `now`, it starts there instead, and only `advance` moves it.
    A time is a `datetime` (UTC if it is naive) or Unix seconds. A duration is a `timedelta`,
    seconds, or text such as `"90s"`.
    """

    def __init__(
        self,
        window: Duration | None = None,
        every: Duration | None = None,
        *,
        like: TopK | CountMin | None = None,
        now: Time | None = None,
    ) -> None:
        self._length, self._every = _native.window_and_slice(
            None if window is None else _values.duration("window", window),
            None if every is None else _values.duration("every", every),
        )
        self._follows_clock = now is None
        self._now = _values.now() if now is None else _values.moment(now)
        like = TopK("64KiB") if like is None else like
        self._ring = _native.Ring(like, self._length, self._every, self._now)

    def add(self, key: Key | None, weight: int = 1, *, time: Time | None = None) -> None:
        """Counts `key` at `time`, which is now by default and must be in the window."""
        self._ring.add(self._time(time), key, weight)

    def update(
        self, keys: Column, weights: Column | None = None, *, time: Time | None = None
    ) -> None:
        """Counts many keys at one `time`, as `TopK.update` does."""
        self._ring.update(self._time(time), *_columns.prepared(keys, weights))

    def advance(self, now: Time) -> None:
        """Moves on to `now`, and forgets the slices that fall out. It never moves back."""
        self._advance(_values.moment(now))

    def top(self, k: int = 10, *, last: Duration | None = None) -> Chart:
        """The chart of the window, or of its `last` so many slices."""
        return drawn(self._ring.chart(_values.rows(k), self._since(last)), self.key_type)

    def above(self, threshold: int | str, *, last: Duration | None = None) -> Chart:
        """The chart of each tracked key that may exceed a count, or a share such as `"1%"`."""
        return drawn(
            self._ring.chart(_values.threshold(threshold), self._since(last)), self.key_type
        )

    def rising(
        self,
        k: int | None = None,
        *,
        last: Duration | None = None,
        baseline: Duration | None = None,
        above: float | str | None = None,
        rank: Rank = "gain",
    ) -> Rising:
        """The keys that rose in share in the `last` so many slices, from the `baseline` before.

        By default those are a sixth of the window, and the rest of it.
        """
        recent = _native.default_recent(self._length, self._every)
        length = self._whole_slices("last", last, recent, self._length)
        rest = self._length - length
        before = self._whole_slices("baseline", baseline, rest, rest)
        query = _options.keywords({"k": k, "above": above, "rank": rank}, ("k", "above", "rank"))
        start = self._since(None) + rest
        found = self._ring.rising(query, start - before, start)
        return drawn_rising(found, self.key_type, _values.as_datetime(start - before))

    def estimate(self, key: Key, *, last: Duration | None = None) -> int:
        """The best guess at the count of `key`."""
        return self._ring.answer(key, self._since(last))[0]

    __getitem__ = estimate
    __iter__ = None

    def bounds(self, key: Key, *, last: Duration | None = None) -> Bounds:
        """Limits on the true count of `key`, which always hold."""
        return Bounds(*self._ring.answer(key, self._since(last))[1:])

    def merge(self, other: Window) -> None:
        """Adds the slices of a window with the same settings, and moves on to the later time."""
        if not isinstance(other, Window):
            raise TypeError(f"expected a Window, not {type(other).__name__}")
        if (self._length, self._every) != (other._length, other._every):
            raise ValueError("the windows differ in their length or in that of their slices")
        now = max(self._time(None), other._time(None))
        self._ring.merge(other.to_bytes(), now)
        self._advance(now)

    def to_bytes(self) -> bytes:
        """Its slices as a saved bundle, which the command line reads."""
        self._time(None)
        return self._ring.to_bytes()

    @property
    def total(self) -> int:
        """The sum of the weights in the window."""
        self._time(None)
        return self._ring.total()

    @property
    def start(self) -> datetime:
        return _values.as_datetime(self._since(None))

    @property
    def end(self) -> datetime:
        """The end of the current slice, which is not included."""
        return _values.as_datetime(self._since(None) + self._length)

    @property
    def key_type(self) -> KeyType | None:
        """`None` until the first key settles it."""
        return _values.key_type_named(self._ring.key_type())

    @property
    def memory_used(self) -> int:
        """The bytes that it takes now."""
        return self._ring.memory_used()

    def __repr__(self) -> str:
        return f"<Window {self.start} to {self.end}, total {self.total:,}>"

    def __getstate__(self) -> dict[str, Any]:
        saved = self.to_bytes()
        attributes = {name: value for name, value in vars(self).items() if name != "_ring"}
        return {"saved": saved, "key_type": self.key_type, "attributes": attributes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"])
        like = loads(state["saved"], state["key_type"])
        self._ring = _native.Ring(like, self._length, self._every, self._now)
        self._ring.merge(state["saved"], self._now)

    def _advance(self, now: int) -> None:
        if now > self._now:
            self._ring.advance(now)
            self._now = now

    def _time(self, time: Time | None) -> int:
        """Catches up with the clock, and gives `time` or else the present."""
        if self._follows_clock:
            self._advance(_values.now())
        return self._now if time is None else _values.moment(time)

    def _since(self, last: Duration | None) -> int:
        self._time(None)
        return self._ring.times()[1] - self._whole_slices("last", last, self._length, self._length)

    def _whole_slices(self, name: str, given: Duration | None, default: int, most: int) -> int:
        length = default if given is None else _values.duration(name, given)
        if length > most or length % self._every:
            every, limit = (timedelta(milliseconds=ms) for ms in (self._every, most))
            raise ValueError(f"{name} must be a whole number of slices of {every}, up to {limit}")
        return length
