"""Charts as bars that show what is proved, with Matplotlib."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ._tables import required

_MOST_ROWS = 50
_MOST_CHARTS = 12
_LONGEST_LABEL = 32
_CERTAIN, _UNCERTAIN, _LINE = "#2a6fb0", "#9a9a9a", "#c2410c"


class Bar(NamedTuple):
    label: str
    lower: float
    upper: float
    certain: bool


class Drawing(NamedTuple):
    title: str
    quantity: str
    bars: list[Bar]
    unlisted_max: float
    threshold: float | None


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
    size = max(7, 4.5 * across), down * (1 + 0.25 * rows) + 0.7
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
    ax.set_title(drawing.title, parse_math=False, fontsize="medium")
    cut = f" (the first {len(bars)} of {len(drawing.bars):,} rows)"
    ax.set_xlabel(drawing.quantity + (cut if len(bars) < len(drawing.bars) else ""))
    ax.set_ylim(max(len(bars), 1) - 0.4, -0.6)
    ax.set_xlim(left=0)
    ax.spines[["top", "right"]].set_visible(False)
    return marks


def _label(bar: Bar) -> str:
    is_long = len(bar.label) > _LONGEST_LABEL
    label = bar.label[: _LONGEST_LABEL - 1] + "…" if is_long else bar.label
    return label if bar.certain else f"? {label}"


def _legend(owner: Any, marks: dict[str, Any], place: str) -> None:
    if marks:
        columns = len(marks) if place.startswith("outside") else 1
        owner.legend(marks.values(), marks, loc=place, ncols=columns, fontsize="small")
