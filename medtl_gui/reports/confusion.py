"""The confusion matrix."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from medtl_gui.experiments.result_data import Results
from medtl_gui.reports import plots
from medtl_gui.reports.items import Chart, Matrix, Style
from medtl_gui.reports.tables import confusion_table, shown_basis
from medtl_gui.reports.wording import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase
    from matplotlib.path import Path

_MOST_NUMBERED = 40  # classes; beyond that a cell is too small for a number


def confusion_chart(results: Results) -> Matrix:
    table, classes = confusion_table(results), results.classes
    counts = np.array([row[1:] for row in table.rows])
    wide = len(classes) > 8
    title, height = "Confusion matrix", min(7.5, 2 + 0.22 * len(classes)) if wide else 3.1
    caption = shown_basis(results)
    as_rates = Chart(
        title,
        f"{caption} Each row is in percent of its true class.",
        partial(_draw_confusion, counts, classes, True),
        height,
        wide,
    )
    draw = partial(_draw_confusion, counts, classes, False)
    caption += " Shading is the share of the true class."
    return Matrix(title, caption, draw, height, wide, as_rates=as_rates, as_table=table)


def _draw_confusion(
    counts: np.ndarray, classes: Sequence[str], rates: bool, figure: "FigureBase", style: Style
) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    axes, size = figure.subplots(), len(classes)
    totals = counts.sum(axis=1)
    shares = counts / np.maximum(totals, 1)[:, None]
    shades = LinearSegmentedColormap.from_list("shares", [style.grid, style.colour(0)])
    edges = np.arange(size + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap=shades, vmin=0, vmax=1, ec=style.background, linewidth=0.6)
    many = size > 8
    font = style.font_size * (1.1 if size < 6 else min(0.85, 18 / size))
    rows, columns = np.nonzero(counts if many else np.ones_like(counts))
    cells = list(zip(counts[rows, columns], shares[rows, columns], totals[rows], strict=True))
    texts = ["–" if not total else _rate(share, many) if rates else str(n) for n, share, total in cells]
    inks = [style.background if share > 0.65 else style.text if n else style.muted for n, share, _ in cells]
    if not many:
        for row, column, text, ink in zip(rows.tolist(), columns.tolist(), texts, inks, strict=True):
            axes.text(column, row, text, ha="center", va="center", size=font, color=ink, in_layout=False)
    elif size <= _MOST_NUMBERED:  # one collection of outlines draws far faster than hundreds of texts
        numbers = axes.scatter(columns, rows, font**2, inks, linewidths=0, in_layout=False)
        numbers.set_paths([_outline(text) for text in texts])
    axes.set(xlim=(-0.5, size - 0.5), ylim=(size - 0.5, -0.5), xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    _name_classes(axes, plots.labels(classes), min(style.font_size, font * 1.1))
    figure.supxlabel("Predicted class", size="medium")
    figure.supylabel("True class", size="medium")


def _name_classes(axes: "Axes", names: Sequence[str], font: float) -> None:
    """As plain texts, which cost a fraction of what ticks do."""
    from matplotlib.transforms import ScaledTranslation

    from medtl_gui.reports.fonts import text_width

    inches = axes.figure.dpi_scale_trans
    left = axes.get_yaxis_transform() + ScaledTranslation(-0.06, 0, inches)
    below = axes.get_xaxis_transform() + ScaledTranslation(0, -0.06, inches)
    angle, side = (0, "center") if len(names) * max(map(len, names)) <= 40 else (40, "right")
    widest = max(names, key=partial(text_width, size=font))
    for at, name in enumerate(names):
        both: dict[str, Any] = {"size": font, "in_layout": name == widest}  # measuring them all is slow
        axes.text(0, at, name, transform=left, ha="right", va="center", **both)
        axes.text(
            at, 0, name, transform=below, ha=side, va="top", rotation=angle, rotation_mode="anchor", **both
        )


@lru_cache(maxsize=2000)
def _outline(text: str) -> "Path":
    """Centred on the origin, and one unit in size."""
    from matplotlib.path import Path
    from matplotlib.textpath import TextPath

    shape = TextPath((0, 0), text, size=1)
    points = np.array(shape.vertices)
    inked = points[np.array(shape.codes) != Path.CLOSEPOLY]
    return Path(points - (inked.min(axis=0) + inked.max(axis=0)) / 2, shape.codes)


def _rate(share: float, brief: bool) -> str:
    if not brief:
        return number(share)
    return "<1" if share < 0.01 else ">99" if 0.99 < share < 1 else f"{100 * share:.0f}"
