"""Kinds of plot that several charts share."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from medtl_gui.evaluation.intervals import Estimate
from medtl_gui.reports.items import Style
from medtl_gui.reports.wording import UNDEFINED, number, shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

MARKERS = "os^DvP<>"
LABEL_LENGTH = 26
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)


def labels(names: Sequence[str], length: int = LABEL_LENGTH) -> list[str]:
    """Shortened, but never so far that two become the same."""
    short = [shortened(name, length) for name in names]
    return short if len(set(short)) >= len(set(names)) or length > 60 else labels(names, length + 8)


def percent(value: float, _position: float = 0) -> str:
    return f"{100 * value:.4g}%"


def unit_square(axes: "Axes", ticks: Sequence[float] = _QUARTERS) -> None:
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    axes.set_xticks(ticks, [percent(tick) for tick in ticks])
    axes.set_yticks(ticks, [percent(tick) for tick in ticks])
    axes.grid()


def rows_height(rows: int) -> float:
    return max(1.6, 0.7 + 0.24 * rows)


def interval_rows(
    axes: "Axes", style: Style, names: Sequence[str], estimates: Sequence[Estimate], texts: Sequence[str]
) -> None:
    """A point and its interval per row. A point without an interval is hollow."""
    value, low, high = np.array([(e.value, e.low, e.high) for e in estimates]).T
    rows, bare = np.arange(len(names)), np.isnan(low)
    axes.errorbar(
        value[~bare], rows[~bare], xerr=_arms(value, low, high)[:, ~bare], fmt="none", **_bar(style)
    )
    axes.plot(value[~bare], rows[~bare], "o", color=style.colour(0), clip_on=False, in_layout=False)
    axes.plot(value[bare], rows[bare], "o", color=style.colour(1), fillstyle="none", markeredgewidth=1.4)
    lowest = np.fmin.reduce([*value, *low, 0.5])
    axes.set(xlim=(math.floor(lowest * 4) / 4 - 0.02, 1.02), ylim=(len(names) - 0.5, -0.5))
    axes.set_yticks(rows, labels(names))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    beside = axes.get_yaxis_transform()
    for row, text in enumerate(texts):
        axes.text(1.03, row, text, transform=beside, va="center", color=style.muted)


def grouped(
    figure: "FigureBase",
    style: Style,
    groups: Sequence[str],
    series: Mapping[str, Sequence[Estimate]],
    bars: bool,
) -> None:
    """Each series' value in each group, with its limits. Bars start from zero; points need not."""
    axes = figure.subplots()
    width = 0.8 / len(series)
    handles: list[Any] = []
    for index, estimates in enumerate(series.values()):
        value, low, high = np.array([(e.value, e.low, e.high) for e in estimates]).T
        x, colour = np.arange(len(groups)) + (index + 0.5) * width - 0.4, style.colour(index)
        if bars:
            handles.append(axes.bar(x, np.nan_to_num(value), 0.9 * width, color=colour))
        else:
            handles += axes.plot(x, value, MARKERS[index % len(MARKERS)], color=colour, zorder=3)
        look: dict[str, Any] = _bar(style) | {"ecolor": style.text if bars else colour}
        axes.errorbar(x, value, yerr=_arms(value, low, high), fmt="none", **look)
        for at, height, top in zip(x, value, np.fmax(value, high), strict=True):
            if np.isnan(height):
                at_foot = axes.get_xaxis_transform()
                axes.text(at, 0.03, UNDEFINED, transform=at_foot, rotation=90, ha="center", size="small")
            elif bars and len(series) * len(groups) <= 18:
                axes.text(at, top + 0.015, number(height, unit=""), ha="center", size="small")
    axes.set_xticks(range(len(groups)), [group.replace(" ", "\n", 1) for group in groups])
    axes.set_xlim(-0.5, len(groups) - 0.5)
    if bars:
        axes.set(ylim=(0, 1.08), yticks=_QUARTERS)
    else:
        axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= 1.0001])
    axes.yaxis.set_major_formatter(percent)
    axes.tick_params(axis="x", length=0)
    axes.grid(axis="y")
    names = labels(list(series), 34)
    columns = min(len(names), max(1, 90 // (max(map(len, names)) + 7)))
    figure.legend(handles, names, loc="outside upper center", ncols=columns)


def sd_limits(estimate: Estimate) -> Estimate:
    return Estimate(estimate.value, estimate.value - estimate.sd, estimate.value + estimate.sd)


def _arms(value: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.abs([value - low, high - value])


def _bar(style: Style) -> dict[str, Any]:
    return {"ecolor": style.colour(0), "elinewidth": 1.2, "capsize": 2.5}
