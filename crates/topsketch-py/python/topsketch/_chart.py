"""A chart, and its conversions."""

from __future__ import annotations

import html
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _native, _values
from ._values import Key, KeyType

if TYPE_CHECKING:
    import pandas
    import pyarrow

_ROW_FIELDS = ("key", "count", "lower", "upper", "certain")
_NUMBERS = {"count": "int64", "lower": "int64", "upper": "int64", "certain": "bool"}
_ARROW_KEYS: dict[object, str] = {
    str: "string",
    bytes: "binary",
    int: "int64",
    "unsigned": "uint64",
}

# A notebook shows no more than this.
_SHOWN_ROWS = 200
_SHOWN_CHARTS = 10


class Bounds(NamedTuple):
    """A true count is at least `lower` and at most `upper`."""

    lower: int
    upper: int


@dataclass(frozen=True, slots=True)
class Row:
    """A key, its best estimate, and the bounds of its true count.

    It is `certain` if no unlisted key can beat it or, with a threshold, if it exceeds that.
    """

    key: Key
    count: int
    lower: int
    upper: int
    certain: bool


@dataclass(frozen=True, repr=False, kw_only=True)
class Chart:
    """The most frequent keys. No key outside `rows` has a true count above `unlisted_max`."""

    rows: list[Row]
    total: int
    unlisted_max: int
    threshold: int | None = None
    group: Key | None = None
    start: datetime | None = None
    end: datetime | None = None
    skipped: int = 0
    late: int = 0
    partial: bool = False
    key_type: KeyType | None = field(default=None, compare=False)

    @property
    def complete(self) -> bool | None:
        """With a threshold: whether no unlisted key can exceed it."""
        return None if self.threshold is None else self.unlisted_max <= self.threshold

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    def to_dict(self) -> dict[str, Any]:
        """What the command line and the service give as JSON. Every key is text there."""
        chart: dict[str, Any] = json.loads(_native.json(self._spelt()))
        return chart

    def to_dicts(self) -> list[dict[str, Any]]:
        """A dict for each row, with the chart's `start`, `end` and `group` if it has them."""
        return _dicts(_columns([self]))

    def to_pandas(self) -> pandas.DataFrame:
        """The columns of `to_dicts`."""
        return _pandas(_columns([self]))

    def to_arrow(self) -> pyarrow.Table:
        """The columns of `to_dicts`."""
        return _arrow(_columns([self]), self.key_type)

    def __repr__(self) -> str:
        return _native.table(self._spelt()).rstrip()

    def _repr_html_(self) -> str:
        label = [] if self.group is None else [_shown(self.group)]
        label += [f"{self.start} to {self.end}"] if self.start else []
        head = "".join(f"<th>{name}</th>" for name in ("#", *_ROW_FIELDS))
        body = "".join(
            f'<tr><th>{rank}</th><td style="text-align:left">{_shown(row.key)}</td>'
            f"<td>{row.count:,}</td><td>{row.lower:,}</td><td>{row.upper:,}</td>"
            f"<td>{'yes' if row.certain else '<b>no</b>'}</td></tr>"
            for rank, row in enumerate(self.rows[:_SHOWN_ROWS], 1)
        )
        closing = html.escape(_native.closing(self._spelt()))
        # These classes keep a notebook from reading a key such as $x$ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption>{', '.join(label)}</caption><thead><tr>{head}</tr></thead>"
            f"<tbody>{body}</tbody></table>{_more(len(self) - _SHOWN_ROWS, 'rows')}"
            f"<p>{closing}</p></div>"
        )

    def _spelt(self) -> dict[str, Any]:
        rows = [(_bytes(r.key), r.count, r.lower, r.upper, r.certain) for r in self.rows]
        times = self.start and self.end and (_values.moment(self.start), _values.moment(self.end))
        group = None if self.group is None else _bytes(self.group)
        return {**vars(self), "rows": rows, "times": times, "group": group}


class Charts(list[Chart]):
    """The charts of groups or periods, by `end` and then by `group`."""

    # The columns that it has even with no chart.
    _labels: tuple[str, ...] = ()

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows of all the charts, each with its chart's `start`, `end` and `group`."""
        return _dicts(_columns(self, self._labels))

    def to_pandas(self) -> pandas.DataFrame:
        """The columns of `to_dicts`."""
        return _pandas(_columns(self, self._labels))

    def to_arrow(self) -> pyarrow.Table:
        """The columns of `to_dicts`."""
        return _arrow(_columns(self, self._labels), self[0].key_type if self else str)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self)) or "[]"

    def _repr_html_(self) -> str:
        shown = "".join(chart._repr_html_() for chart in self[:_SHOWN_CHARTS])
        return shown + _more(len(self) - _SHOWN_CHARTS, "charts")


def drawn(chart: dict[str, Any], key_type: KeyType | None) -> Chart:
    """A chart from the native module."""
    rows, times = chart.pop("rows"), chart.pop("times")
    start, end = map(_values.as_datetime, times) if times else (None, None)
    return Chart(rows=[Row(*row) for row in rows], start=start, end=end, key_type=key_type, **chart)


def _bytes(key: Key) -> bytes:
    return key if isinstance(key, bytes) else str(key).encode()


def _shown(key: Key) -> str:
    return html.escape(key if isinstance(key, str) and key.isprintable() else repr(key))


def _more(count: int, things: str) -> str:
    return f"<p>… and {count:,} more {things}.</p>" if count > 0 else ""


def _columns(charts: list[Chart], needed: tuple[str, ...] = ()) -> dict[str, list[Any]]:
    labels = {
        name: [getattr(chart, name) for chart in charts for _ in chart]
        for name in ("start", "end", "group")
        if name in needed or any(getattr(chart, name) is not None for chart in charts)
    }
    rows = [row for chart in charts for row in chart]
    return labels | {name: [getattr(row, name) for row in rows] for name in _ROW_FIELDS}


def _dicts(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _pandas(columns: dict[str, list[Any]]) -> pandas.DataFrame:
    import pandas

    table = pandas.DataFrame(columns)
    # With no rows every column would be of floats, which would round another table's integers.
    return table if len(table) else table.astype(dict.fromkeys(columns, "object") | _NUMBERS)


def _arrow(columns: dict[str, list[Any]], key_type: KeyType | None) -> pyarrow.Table:
    import pyarrow

    times = dict.fromkeys(("start", "end"), pyarrow.timestamp("us", "UTC"))
    known = _NUMBERS | times | {"group": "string", "key": _ARROW_KEYS.get(key_type)}

    def array(name: str, values: list[Any]) -> Any:
        if any(isinstance(value, int) and value >= 2**63 for value in values):
            return pyarrow.array(values, "uint64")
        has_bytes = any(isinstance(value, bytes) for value in values)
        return pyarrow.array(values, "binary" if has_bytes else known[name])

    return pyarrow.table({name: array(name, values) for name, values in columns.items()})
