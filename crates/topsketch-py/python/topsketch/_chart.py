"""A chart of the most frequent keys."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from . import _native
from ._listing import Listing, Listings, times
from ._values import KeyType

_TYPES = {"count": "int64", "lower": "int64", "upper": "int64", "certain": "bool"}
_TOTALS = {"total": "int64", "unlisted_max": "int64"}


class Bounds(NamedTuple):
    """A true count is at least `lower` and at most `upper`."""

    lower: int
    upper: int


@dataclass(frozen=True, slots=True)
class Row:
    """A key, its best estimate, and the bounds of its true count.

    It is `certain` if no unlisted key can beat it or, with a threshold, if it exceeds that.
    """

    key: Any
    count: int
    lower: int
    upper: int
    certain: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class Chart(Listing[Row]):
    """The most frequent keys. No key outside `rows` has a true count above `unlisted_max`."""

    rows: list[Row]
    total: int
    unlisted_max: int
    threshold: int | None = None
    group: Any = None
    start: datetime | None = None
    end: datetime | None = None
    skipped: int = 0
    late: int = 0
    partial: bool = False
    key_type: KeyType | None = field(default=None, compare=False)

    _types = _TYPES
    _totals = _TOTALS
    _bounds = ("lower", "upper")

    def to_dict(self) -> dict[str, Any]:
        """What the command line and the service give as JSON. Every key is text there."""
        chart: dict[str, Any] = json.loads(_native.json(self._to_native()))
        return chart

    def __repr__(self) -> str:
        return _native.table(self._to_native(), self._headings()).rstrip()

    def _quantity(self) -> str:
        return "count"

    def _closing(self) -> str:
        return _native.closing(self._to_native())


class Charts(Listings[Chart]):
    """The charts of groups or periods, by `end` and then by `group`."""

    _types = _TYPES
    _totals = _TOTALS


def drawn(chart: dict[str, Any], key_type: KeyType | None) -> Chart:
    """A chart from the native module."""
    rows, period = [Row(*row) for row in chart.pop("rows")], times(chart)
    return Chart(rows=rows, key_type=key_type, **period, **chart)
