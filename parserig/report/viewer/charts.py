"""The four kinds of plot, drawn with Matplotlib."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from parserig.core.bootstrap import Interval
from parserig.report.table import printable

# The page swaps this colour for its own, light or dark.
INK = "#010203"
GREY = "#8a919b"
# Okabe and Ito's colours, which people with each kind of colour blindness tell apart.
BLUE, GREEN, ORANGE, RED, PINK, SKY = "#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#56b4e9"
TIER_COLOURS = (GREEN, BLUE, ORANGE, PINK, SKY, RED)
WIDTH = 6.4
_LONGEST_LABEL = 30
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    # A dollar sign in a name is no formula.
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": GREY,
    "grid.alpha": 0.25,
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "parserig",
}


class Point(NamedTuple):
    name: str
    value: float
    ci: Interval | None
    # None for a row that is not ranked.
    tier: int | None
    x: float = 0.0


@dataclass(frozen=True)
class Chart:
    title: str
    height: float
    draw: Callable[[Axes], None]

    def files(self) -> tuple[str, bytes]:
        """As SVG and as PNG."""
        svg, png = io.StringIO(), io.BytesIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            figure = Figure((WIDTH, self.height), layout="constrained")
            figure.suptitle(self.title, x=0.01, ha="left", fontsize=11, fontweight="bold")
            self.draw(figure.subplots())
            figure.savefig(png, format="png", dpi=200, pil_kwargs={"compress_level": 2})
            figure.set_layout_engine("none")
            figure.savefig(
                svg, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
            )
        return svg.getvalue(), png.getvalue()


def label_of(name: str) -> str:
    name = " ".join(printable(name).replace("\ufffe", "").replace("\uffff", "").split())
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 9]}…{name[-8:]}"


def _colour(point: Point) -> str:
    return TIER_COLOURS[(point.tier - 1) % len(TIER_COLOURS)] if point.tier else GREY


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), list(map(label_of, names)))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def intervals(title: str, points: Sequence[Point], even: float | None = None) -> Chart:
    def draw(axes: Axes) -> None:
        for place, point in enumerate(points):
            if point.ci:
                axes.hlines(
                    place, 100 * point.ci[0], 100 * point.ci[1], color=_colour(point), linewidth=2.5, alpha=0.55
                )
            axes.plot(100 * point.value, place, "o", color=_colour(point), clip_on=False)
        if even is not None:
            axes.axvline(100 * even, color=GREY, linestyle="--", linewidth=1)
        _name_rows(axes, [point.name for point in points])
        axes.set_xlim(max(0, axes.get_xlim()[0]), min(100, axes.get_xlim()[1]))
        axes.set_xlabel("Score of 100, with its 95% interval; a colour is a tier")
        axes.grid(axis="x")

    return Chart(title, 1.2 + 0.3 * len(points), draw)


def pareto_front(points: Sequence[Point]) -> list[Point]:
    """Those that no other matches or beats on both counts, from the cheapest."""
    front: list[Point] = []
    for point in sorted(points, key=lambda each: (each.x, -each.value)):
        if not front or point.value > front[-1].value or (point.x, point.value) == (front[-1].x, front[-1].value):
            front.append(point)
    return front


def trade_off(title: str, axis: str, points: Sequence[Point]) -> Chart:
    def draw(axes: Axes) -> None:
        front, xs = pareto_front(points), [point.x for point in points]
        if max(xs) > 20 * min(xs) > 0:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
        steps = [each.x for each in front], [100 * each.value for each in front]
        axes.step(*steps, "--", where="post", color=GREY, linewidth=1)
        for point in points:
            colour, at = _colour(point), (point.x, 100 * point.value)
            if point.ci:
                axes.vlines(point.x, 100 * point.ci[0], 100 * point.ci[1], color=colour, alpha=0.4)
            axes.plot(
                *at,
                "o",
                color=colour,
                markerfacecolor=colour if point in front else "none",
                markersize=8,
                clip_on=False,
            )
            axes.annotate(label_of(point.name), at, (7, 4), textcoords="offset points", fontsize=9)
        axes.margins(x=0.22, y=0.12)
        axes.set_xlim(left=max(0, axes.get_xlim()[0]))
        axes.set_ylim(max(0, axes.get_ylim()[0]), min(102, axes.get_ylim()[1]))
        axes.set_xlabel(f"{axis}; filled points are the Pareto front")
        axes.set_ylabel("Score of 100")
        axes.grid()

    return Chart(title, 3.9, draw)


def heat_map(title: str, rows: Mapping[str, Mapping[str, float | None]], counts: bool = False, axis: str = "") -> Chart:
    """Shares from 0 to 1; or counts, which are shaded by their share of the row."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    values = np.array([[row.get(column) for column in columns] for row in rows.values()], float)
    shades = values / np.nansum(values, axis=1, keepdims=True).clip(1) if counts else values

    def draw(axes: Axes) -> None:
        edges = (np.arange(size + 1) - 0.5 for size in reversed(values.shape))
        axes.pcolormesh(*edges, shades, cmap="Blues", vmin=-0.05, vmax=1.1)
        for (row, column), value in np.ndenumerate(values):
            if not np.isnan(value):
                text, colour = (
                    f"{value if counts else 100 * value:.0f}",
                    "white" if shades[row, column] > 0.6 else "#111",
                )
                axes.text(column, row, text, color=colour, ha="center", va="center", fontsize=9, in_layout=False)
        _name_rows(axes, list(rows))
        axes.set_xticks(
            range(len(columns)), list(map(label_of, columns)), rotation=30, ha="right", rotation_mode="anchor"
        )
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set_xlabel(axis)

    return Chart(title, 1.6 + 0.3 * len(rows), draw)


def stacked(title: str, rows: Mapping[str, Mapping[str, float]], colours: Mapping[str, str], axis: str) -> Chart:
    def draw(axes: Axes) -> None:
        left = np.zeros(len(rows))
        for part, colour in colours.items():
            if (widths := np.array([row.get(part, 0) for row in rows.values()])).any():
                axes.barh(range(len(rows)), widths, 0.65, left, color=colour, label=part)
                left = left + widths
        _name_rows(axes, list(rows))
        axes.set_xlabel(axis)
        axes.figure.legend(loc="outside lower center", ncols=3, fontsize=9)

    return Chart(title, 1.6 + 0.3 * len(rows), draw)
