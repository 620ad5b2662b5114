"""A chart of the keys that rose."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, TypeAlias

from . import _native, _values
from ._listing import Listing, Listings, times
from ._values import KeyType

Rank: TypeAlias = Literal["gain", "relative"]

_TYPES = {
    **dict.fromkeys(("lower", "upper", "baseline_lower", "baseline_upper"), "int64"),
    **dict.fromkeys(("rise_lower", "rise_upper"), "float64"),
    "certain": "bool",
}
_TOTALS = {"total": "int64", "baseline_total": "int64", "unlisted_max": "float64"}


@dataclass(frozen=True, slots=True)
class RisingRow:
    """A key, with the bounds of its true count now, of that in the baseline, and of its true rise.

    It is `certain` if no unlisted key can have risen more or, with a threshold, if its rise exceeds
    that.
    """

    key: Any
    lower: int
    upper: int
    baseline_lower: int
    baseline_upper: int
    rise_lower: float
    rise_upper: float
    certain: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class Rising(Listing[RisingRow]):
    """The keys that are proved to have risen in share. No other rose more than `unlisted_max`."""

    rows: list[RisingRow]
    rank: Rank
    total: int
    baseline_total: int
    unlisted_max: float
    threshold: float | None = None
    group: Any = None
    start: datetime | None = None
    end: datetime | None = None
    baseline_start: datetime | None = None
    skipped: int = 0
    partial: bool = False
    key_type: KeyType | None = field(default=None, compare=False)

    _types = _TYPES
    _totals = _TOTALS
    _bounds = ("rise_lower", "rise_upper")

    def to_dict(self) -> dict[str, Any]:
        """What the command line and the service give as JSON. Every key is text there."""
        rising: dict[str, Any] = json.loads(_native.rising_json(self._to_native()))
        return rising

    def __repr__(self) -> str:
        return _native.rising_table(self._to_native(), self._headings()).rstrip()

    def _closing(self) -> str:
        return _native.rising_closing(self._to_native())

    def _quantity(self) -> str:
        return f"rise ({self.rank})"

    def _to_native(self) -> dict[str, Any]:
        start = self.baseline_start and _values.moment(self.baseline_start)
        return super()._to_native() | {"baseline_start": start}


class RisingCharts(Listings[Rising]):
    """What rose in each group, by `group`."""

    _types = _TYPES
    _totals = _TOTALS
    _labels = ("group",)


def drawn_rising(
    chart: dict[str, Any], key_type: KeyType | None, baseline_start: datetime | None = None
) -> Rising:
    """A chart from the native module."""
    rows, period = [RisingRow(*row) for row in chart.pop("rows")], times(chart)
    chart["baseline_start"] = baseline_start
    return Rising(rows=rows, key_type=key_type, **period, **chart)
