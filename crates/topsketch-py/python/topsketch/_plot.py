"""Charts as bars that show what is proved, with Matplotlib."""

import textwrap
from collections.abc import Sequence
from datetime import datetime, time
from typing import Any, NamedTuple

from ._tables import required

_MOST_ROWS = 50
_MOST_CHARTS = 12
_LONGEST_LABEL = 32
# A line of a title has this many characters at most, and the bars below it are as wide.
_TITLE_WIDTH = 30
_CHARACTER_INCHES = 0.1
_CERTAIN, _UNCERTAIN, _LINE = "#2a6fb0", "#9a9a9a", "#c2410c"


class Bar(NamedTuple):
    label: str
    lower: float
    upper: float
    certain: bool


class Drawing(NamedTuple):
    titles: list[str]
    quantity: str
    bars: list[Bar]
    unlisted_max: float
    threshold: float | None


def period(start: datetime, end: datetime) -> str:
    """As short as it can be written. Both times are in UTC."""
    if start.time() == end.time() == time():
        return f"{start.date()} to {end.date()} UTC"
    has_seconds = any(it.second or it.microsecond for it in (start, end))
    first, last = (it.time().isoformat("auto" if has_seconds else "minutes") for it in (start, end))
    last_day = "" if start.date() == end.date() else f"\n{end.date()}"
    return f"{start.date()} {first} to{last_day} {last} UTC"


def one(drawing: Drawing, ax: Any) -> Any:
    if ax is None:
        ax = _figure([drawing], 1).axes[0]
        _legend(ax.figure, _draw(drawing, ax), "outside lower center")
    else:
        _legend(ax, _draw(drawing, ax), "lower right")
    return ax


def several(drawings: Sequence[Drawing]) -> Any:
    if not drawings:
        raise ValueError("there is no chart to plot")
    shown = drawings[:_MOST_CHARTS]
    figure = _figure(shown, min(len(shown), 3))
    marks: dict[str, Any] = {}
    for drawing, ax in zip(shown, figure.axes, strict=True):
        marks |= _draw(drawing, ax)
    if len(shown) < len(drawings):
        figure.suptitle(f"The first {len(shown)} of {len(drawings):,} charts")
    _legend(figure, marks, "outside lower center")
    return figure


def _figure(drawings: Sequence[Drawing], across: int) -> Any:
    down = -(-len(drawings) // across)
    rows = min(max(len(drawing.bars) for drawing in drawings), _MOST_ROWS)
    label = max((len(_label(bar)) for it in drawings for bar in it.bars[:rows]), default=0)
    lines = max(len(_title_lines(drawing)) for drawing in drawings)
    width = max(4.5, _CHARACTER_INCHES * (label + _TITLE_WIDTH))
    size = max(7, width * across), down * (0.8 + 0.2 * lines + 0.25 * rows) + 0.7
    figure = required("matplotlib.pyplot").figure(figsize=size, layout="constrained")
    for at in range(len(drawings)):
        figure.add_subplot(down, across, at + 1)
    return figure


def _draw(drawing: Drawing, ax: Any) -> dict[str, Any]:
    """Gives a sample of each kind of mark that it made, by its meaning."""
    bars = drawing.bars[:_MOST_ROWS]
    marks: dict[str, Any] = {}
    for at, (_, lower, upper, certain) in enumerate(bars):
        color = _CERTAIN if certain else _UNCERTAIN
        solid = ax.barh(at, float(lower), color=color)
        marks.setdefault("at least" if certain else "at least; ? row is not certain", solid)
        if upper > lower:
            style = {"fill": False, "hatch": "////", "edgecolor": color, "linewidth": 0.8}
            marks.setdefault(
                "at most", ax.barh(at, float(upper - lower), left=float(lower), **style)
            )
    if drawing.unlisted_max > 0:
        line = ax.axvline(float(drawing.unlisted_max), color=_LINE, linestyle="--", linewidth=1)
        marks["no unlisted key is above"] = line
    if drawing.threshold is not None:
        marks["threshold"] = ax.axvline(float(drawing.threshold), color="black", linestyle=":")
    # A key such as $x$ is not mathematics.
    ax.set_yticks(range(len(bars)), map(_label, bars), parse_math=False)
    ax.set_title("\n".join(_title_lines(drawing)), parse_math=False, fontsize="medium")
    cut = f" (the first {len(bars)} of {len(drawing.bars):,} rows)"
    ax.set_xlabel(drawing.quantity + (cut if len(bars) < len(drawing.bars) else ""))
    ax.set_ylim(max(len(bars), 1) - 0.4, -0.6)
    ax.set_xlim(left=0)
    ax.spines[["top", "right"]].set_visible(False)
    return marks


def _title_lines(drawing: Drawing) -> list[str]:
    parts = "\n".join(drawing.titles).splitlines()
    wrapper = textwrap.TextWrapper(
        _TITLE_WIDTH, max_lines=3, placeholder="…", break_on_hyphens=False
    )
    return [line for part in parts for line in wrapper.wrap(part)]


def _label(bar: Bar) -> str:
    is_long = len(bar.label) > _LONGEST_LABEL
    label = bar.label[: _LONGEST_LABEL - 1] + "…" if is_long else bar.label
    return label if bar.certain else f"? {label}"


def _legend(owner: Any, marks: dict[str, Any], place: str) -> None:
    if marks:
        columns = len(marks) if place.startswith("outside") else 1
        owner.legend(marks.values(), marks, loc=place, ncols=columns, fontsize="small")
