"""What every kind of chart shares: its rows as a sequence, and its conversions."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from . import _values
from ._values import Key, KeyType

if TYPE_CHECKING:
    import pandas
    import pyarrow

R = TypeVar("R")

_ARROW_KEYS: dict[object, str] = {
    str: "string",
    bytes: "binary",
    int: "int64",
    "unsigned": "uint64",
}

# A notebook shows no more than this.
_SHOWN_ROWS = 200
_SHOWN_CHARTS = 10


class Listing(Generic[R]):
    # The type of each of a row's fields after its key, in their order.
    _types: ClassVar[dict[str, str]]

    rows: list[R]
    unlisted_max: float
    threshold: float | None
    group: Key | None
    start: datetime | None
    end: datetime | None
    key_type: KeyType | None

    @property
    def complete(self) -> bool | None:
        """With a threshold: whether no unlisted key can exceed it."""
        return None if self.threshold is None else self.unlisted_max <= self.threshold

    def __iter__(self) -> Iterator[R]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> R:
        return self.rows[index]

    def to_dicts(self) -> list[dict[str, Any]]:
        """A dict for each row, with the chart's `start`, `end` and `group` if it has them."""
        return _dicts(_columns([self], self._types))

    def to_pandas(self) -> pandas.DataFrame:
        """The columns of `to_dicts`."""
        return _pandas(_columns([self], self._types), self._types)

    def to_arrow(self) -> pyarrow.Table:
        """The columns of `to_dicts`."""
        return _arrow(_columns([self], self._types), self._types, self.key_type)

    def _closing(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        label = [] if self.group is None else [_shown(self.group)]
        label += [f"{self.start} to {self.end}"] if self.start else []
        head = "".join(f"<th>{name}</th>" for name in ("#", "key", *self._types))
        body = "".join(
            f'<tr><th>{rank}</th><td style="text-align:left">{_shown(key)}</td>'
            f"{''.join(map(_cell, rest))}</tr>"
            for rank, (key, *rest) in enumerate(map(self._fields, self.rows[:_SHOWN_ROWS]), 1)
        )
        # These classes keep a notebook from reading a key such as $x$ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption>{', '.join(label)}</caption><thead><tr>{head}</tr></thead>"
            f"<tbody>{body}</tbody></table>{_more(len(self) - _SHOWN_ROWS, 'rows')}"
            f"<p>{html.escape(self._closing())}</p></div>"
        )

    def _fields(self, row: R) -> list[Any]:
        return [getattr(row, name) for name in ("key", *self._types)]

    def _spelt(self) -> dict[str, Any]:
        """The form that the native module takes."""
        rows = [(_bytes(key), *rest) for key, *rest in map(self._fields, self.rows)]
        times = self.start and self.end and (_values.moment(self.start), _values.moment(self.end))
        group = None if self.group is None else _bytes(self.group)
        return {**vars(self), "rows": rows, "times": times, "group": group}


L = TypeVar("L", bound=Listing[Any])


class Listings(list[L]):
    _types: ClassVar[dict[str, str]]

    # The columns that it has even with no chart.
    _labels: tuple[str, ...] = ()

    def to_dicts(self) -> list[dict[str, Any]]:
        """The rows of all the charts, each with its chart's `start`, `end` and `group`."""
        return _dicts(_columns(self, self._types, self._labels))

    def to_pandas(self) -> pandas.DataFrame:
        """The columns of `to_dicts`."""
        return _pandas(_columns(self, self._types, self._labels), self._types)

    def to_arrow(self) -> pyarrow.Table:
        """The columns of `to_dicts`."""
        key_type = self[0].key_type if self else str
        return _arrow(_columns(self, self._types, self._labels), self._types, key_type)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self)) or "[]"

    def _repr_html_(self) -> str:
        shown = "".join(chart._repr_html_() for chart in self[:_SHOWN_CHARTS])
        return shown + _more(len(self) - _SHOWN_CHARTS, "charts")


def times(chart: dict[str, Any]) -> dict[str, Any]:
    """Takes the `start` and `end` out of a chart from the native module."""
    return dict(
        zip(("start", "end"), map(_values.as_datetime, chart.pop("times") or ()), strict=False)
    )


def _cell(value: float) -> str:
    if isinstance(value, bool):
        return "<td>yes</td>" if value else "<td><b>no</b></td>"
    return f"<td>{value:,}</td>"


def _bytes(key: Key) -> bytes:
    return key if isinstance(key, bytes) else str(key).encode()


def _shown(key: Key) -> str:
    return html.escape(key if isinstance(key, str) and key.isprintable() else repr(key))


def _more(count: int, things: str) -> str:
    return f"<p>… and {count:,} more {things}.</p>" if count > 0 else ""


def _columns(
    charts: Sequence[Listing[Any]], types: dict[str, str], needed: tuple[str, ...] = ()
) -> dict[str, list[Any]]:
    labels = {
        name: [getattr(chart, name) for chart in charts for _ in chart]
        for name in ("start", "end", "group")
        if name in needed or any(getattr(chart, name) is not None for chart in charts)
    }
    rows = [row for chart in charts for row in chart]
    return labels | {name: [getattr(row, name) for row in rows] for name in ("key", *types)}


def _dicts(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _pandas(columns: dict[str, list[Any]], types: dict[str, str]) -> pandas.DataFrame:
    import pandas

    table = pandas.DataFrame(columns)
    # With no rows every column would be of floats, which would round another table's integers.
    return table if len(table) else table.astype(dict.fromkeys(columns, "object") | types)


def _arrow(
    columns: dict[str, list[Any]], types: dict[str, str], key_type: KeyType | None
) -> pyarrow.Table:
    import pyarrow

    times = dict.fromkeys(("start", "end"), pyarrow.timestamp("us", "UTC"))
    known = types | times | {"group": "string", "key": _ARROW_KEYS.get(key_type)}

    def array(name: str, values: list[Any]) -> Any:
        if any(isinstance(value, int) and value >= 2**63 for value in values):
            return pyarrow.array(values, "uint64")
        has_bytes = any(isinstance(value, bytes) for value in values)
        return pyarrow.array(values, "binary" if has_bytes else known[name])

    return pyarrow.table({name: array(name, values) for name, values in columns.items()})
