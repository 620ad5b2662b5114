"""What every kind of chart shares: its rows as a sequence, and its conversions."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from . import _convert, _native, _plot, _values
from ._convert import Column, Fields
from ._values import KeyType

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure
    import pandas
    import polars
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


class _Tabular:
    """The rows of one chart or of several, as a table."""

    # The type of each of a row's fields after its key, in order, and of the chart's own numbers.
    _types: ClassVar[dict[str, str]]
    _totals: ClassVar[dict[str, str]]

    # The columns that it has even with no chart.
    _labels: tuple[str, ...] = ()

    # The fields of a frame's keys and groups. Those of files and summaries are one value.
    _keys: Fields = ()
    _groups: Fields = ()

    def to_dicts(self) -> list[dict[str, Any]]:
        """A dict for each row, with its chart's `start`, `end` and `group` if that has them.

        A frame's key or group of several fields gives an item for each, under the field's name.
        """
        return _convert.to_dicts(self._columns())

    def to_pandas(self) -> pandas.DataFrame:
        """The columns of `to_dicts`."""
        table = _convert.to_pandas(self._columns())
        # A summary with no keys may yet take any type of key.
        return table if len(table) or self._keys else table.astype({"key": object})

    def to_arrow(self) -> pyarrow.Table:
        """The columns of `to_dicts`."""
        return _convert.to_arrow(self._columns())

    def to_polars(self) -> polars.DataFrame:
        """The columns of `to_dicts`, a row's `rank`, and its chart's totals and `unlisted_max`."""
        return _convert.to_polars(self._columns(is_ranked=True))

    def _charts(self) -> Sequence[Listing[Any]]:
        raise NotImplementedError

    def _columns(self, is_ranked: bool = False) -> dict[str, Column]:
        charts = self._charts()
        first = charts[0] if charts else self
        rows = [row for chart in charts for row in chart]
        taken = {"start", "end", "group", "rank", "key", *self._types, *self._totals}

        def of_charts(name: str) -> list[Any]:
            return [getattr(chart, name) for chart in charts for _ in chart]

        def has(name: str) -> bool:
            return name in self._labels or any(getattr(it, name) is not None for it in charts)

        def spread(name: str, values: list[Any], fields: Fields, plain: str | None) -> None:
            if len(fields) > 1:
                columns.update(_convert.spread(values, fields, {*taken, *columns}))
            else:
                dtype = fields[0][1] if fields else None
                columns[name] = Column(values, plain if dtype is None else dtype)

        columns = {it: Column(of_charts(it), _convert.TIME) for it in ("start", "end") if has(it)}
        if first._groups or has("group"):
            spread("group", of_charts("group"), first._groups, None if first._groups else "string")
        if is_ranked:
            ranks = [rank for chart in charts for rank in range(1, len(chart) + 1)]
            columns["rank"] = Column(ranks, "int64")
        key_type = charts[0].key_type if charts else str
        spread("key", [row.key for row in rows], first._keys, _ARROW_KEYS.get(key_type))
        for name, dtype in self._types.items():
            columns[name] = Column([getattr(row, name) for row in rows], dtype)
        for name, dtype in self._totals.items() if is_ranked else ():
            columns[name] = Column(of_charts(name), dtype)
        return columns


class Listing(_Tabular, Generic[R]):
    # The two fields of a row between which lies what it is ranked by.
    _bounds: ClassVar[tuple[str, str]]

    rows: list[R]
    unlisted_max: float
    threshold: float | None
    group: Any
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

    def plot(self, ax: matplotlib.axes.Axes | None = None) -> matplotlib.axes.Axes:
        """Bars that are solid up to each lower bound, and hatched from there to the upper one.

        A row that is not certain is gray and has a `?`. This needs Matplotlib.
        """
        axes: matplotlib.axes.Axes = _plot.one(self._drawing(), ax)
        return axes

    def _charts(self) -> Sequence[Listing[Any]]:
        return [self]

    def _closing(self) -> str:
        raise NotImplementedError

    def _quantity(self) -> str:
        raise NotImplementedError

    def _title(self) -> str:
        period = [f"{self.start} to {self.end}"] if self.start else []
        return ", ".join(self._group_title() + period)

    def _group_title(self) -> list[str]:
        if not self._groups and self.group is None:
            return []
        fields = self.group if len(self._groups) > 1 else [self.group]
        return [", ".join(_shown(field) or "''" for field in fields)]

    def _drawing(self) -> _plot.Drawing:
        def bar(row: Any) -> _plot.Bar:
            lower, upper = (getattr(row, name) for name in self._bounds)
            return _plot.Bar(_shown(row.key, self._keys) or "''", lower, upper, row.certain)

        bars = list(map(bar, self.rows))
        period = [_plot.period(self.start, self.end)] if self.start and self.end else []
        return _plot.Drawing(
            self._group_title() + period, self._quantity(), bars, self.unlisted_max, self.threshold
        )

    def _repr_html_(self) -> str:
        head = "".join(f"<th>{name}</th>" for name in ("#", "key", *self._types))
        body = "".join(
            f"<tr><th>{rank}</th>"
            f'<td style="text-align:left">{html.escape(_shown(key, self._keys))}</td>'
            f"{''.join(map(_cell, rest))}</tr>"
            for rank, (key, *rest) in enumerate(map(self._fields, self.rows[:_SHOWN_ROWS]), 1)
        )
        # These classes keep a notebook from reading a key such as $x$ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<table><caption>{html.escape(self._title())}</caption><thead><tr>{head}</tr></thead>"
            f"<tbody>{body}</tbody></table>{_more(len(self) - _SHOWN_ROWS, 'rows')}"
            f"<p>{html.escape(self._closing())}</p></div>"
        )

    def _fields(self, row: R) -> list[Any]:
        return [getattr(row, name) for name in ("key", *self._types)]

    def _headings(self) -> tuple[list[str], list[str]]:
        """The names of the fields of its group, and of its keys."""
        keys = [name for name, _ in self._keys] if len(self._keys) > 1 else ["key"]
        return [name for name, _ in self._groups], keys

    def _to_native(self) -> dict[str, Any]:
        """The form that the native module takes."""
        rows = [(_bytes(key, self._keys), *rest) for key, *rest in map(self._fields, self.rows)]
        times = self.start and self.end and (_values.moment(self.start), _values.moment(self.end))
        has_group = self._groups or self.group is not None
        group = _bytes(self.group, self._groups) if has_group else None
        return {**vars(self), "rows": rows, "times": times, "group": group}


L = TypeVar("L", bound=Listing[Any])


class Listings(_Tabular, list[L]):
    def plot(self) -> matplotlib.figure.Figure:
        """The plots of the first twelve charts, side by side."""
        figure: matplotlib.figure.Figure = _plot.several([chart._drawing() for chart in self])
        return figure

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self)) or "[]"

    def _charts(self) -> Sequence[Listing[Any]]:
        return self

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


def _bytes(key: Any, fields: Fields = ()) -> bytes:
    if len(fields) > 1:
        return _native.join_key([_bytes(field) for field in key])
    return key if isinstance(key, bytes) else str(key).encode()


def _shown(key: Any, fields: Fields = ()) -> str:
    if len(fields) > 1:
        return ", ".join(map(_shown, key))
    return repr(key) if isinstance(key, bytes) or not str(key).isprintable() else str(key)


def _more(count: int, things: str) -> str:
    return f"<p>… and {count:,} more {things}.</p>" if count > 0 else ""
