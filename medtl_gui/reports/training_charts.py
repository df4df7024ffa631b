"""How training went: learning curves, the genetic search, and the features that it ended with."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from medtl_gui.base.wording import counted
from medtl_gui.experiments.outcome import Curve
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports import plots
from medtl_gui.reports.items import Chart, Style

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_SEARCH = "Genetic search"
_MOST_POINTS = 4000


def curve_charts(results: Results) -> list[Chart]:
    charts = []
    for name in dict.fromkeys(curve.chart for curve in results.curves):
        curves = [curve for curve in results.curves if curve.chart == name]
        caption = "The test part played no role here."
        if name == _SEARCH:
            caption = f"The cost is the error of 1-nearest-neighbour on the chosen columns. {caption}"
        elif name == "Accuracy" and results.recipe.get("class_weighting"):
            caption = f"Validation accuracy is balanced over the classes. {caption}"
        if len({curve.run for curve in curves}) > 1:
            caption += f" Bold: the saved model (run {results.chosen_run}). Faint: the other runs."
        title = name if name == _SEARCH else f"{name} during training"
        charts.append(Chart(title, caption, partial(_draw_curves, curves, results.chosen_run), 2.8))
    return charts


def _draw_curves(curves: Sequence[Curve], chosen_run: int, figure: "FigureBase", style: Style) -> None:
    axes, chart = figure.subplots(), curves[0].chart
    series = list(dict.fromkeys(curve.series for curve in curves))
    handles = {}
    for curve in sorted(curves, key=lambda curve: curve.run == chosen_run):
        index = series.index(curve.series)
        (handles[curve.series],) = axes.plot(curve.x, curve.y, color=style.colour(index))
        if curve.run != chosen_run and any(other.run == chosen_run for other in curves):
            handles[curve.series].set(alpha=0.3, linewidth=0.8)
        elif len(curve.x) <= 30:
            handles[curve.series].set(marker=plots.MARKERS[index % len(plots.MARKERS)], markersize=3.5)
    axes.legend([handles[name] for name in series], [name[:1].upper() + name[1:] for name in series])
    axes.set(xlabel="Generation", ylabel="Cost") if chart == _SEARCH else axes.set(
        xlabel="Epoch", ylabel=chart
    )
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    if chart != "Loss":
        axes.yaxis.set_major_formatter(plots.percent)
    axes.grid()


def scatter_chart(results: Results, part: str) -> Chart | None:
    found = results.images.gather([results.chosen], part)
    if results.scatter is None or found is None:
        return None
    shown = np.random.default_rng(0).permutation(len(found.samples))[:_MOST_POINTS]  # no class always on top
    points = results.scatter[found.samples[shown]]
    truth, predicted = found.answers.truth[shown], found.answers.predicted[0, shown]
    names = plots.labels(results.classes)

    def draw(figure: "FigureBase", style: Style) -> None:
        from matplotlib.lines import Line2D

        left, right = figure.subplots(1, 2, sharex=True, sharey=True)
        colours = np.array([style.colour(c) for c in range(len(names))])
        shapes = np.array(list(plots.MARKERS)).take(np.arange(len(names)) // len(style.series), mode="wrap")
        size, wrong = float(np.clip(12000 / len(points), 5, 20)), truth != predicted
        for axes, classes, title in ((left, truth, "True class"), (right, predicted, "Predicted class")):
            markers = np.where(wrong & (axes is right), "x", shapes[classes])
            for marker in np.unique(markers).tolist():
                drawn = markers == marker
                inks = colours[classes[drawn]].tolist()
                axes.scatter(*points[drawn].T, size, inks, marker=marker, linewidths=0.7 * (marker == "x"))
            axes.set(title=title, xlabel="First principal component", xticks=[], yticks=[])
        left.set_ylabel("Second principal component")
        handles = [Line2D([], [], ls="", marker=s, color=c) for s, c in zip(shapes, colours, strict=True)]
        handles.append(Line2D([], [], ls="", marker="x", color=style.text))
        columns = min(len(handles), max(2, 100 // (max(map(len, names)) + 6)))
        figure.legend(handles, [*names, "wrong"], loc="outside lower center", ncols=columns, fontsize="small")

    count = counted(len(shown), "image") + (
        f" of {len(found.samples):,}" if len(shown) < len(found.samples) else ""
    )
    if part == "test":
        title, caption = "True and predicted labels: test part", f"The saved model’s features for {count}."
    else:
        title = "True and predicted labels: training part"
        caption = f"The saved model’s features for {count}. Optimistic: it was trained on them."
    return Chart(title, caption, draw, min(6, 3.1 + 0.04 * len(names)), wide=True)
