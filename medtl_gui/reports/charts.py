"""The charts of a run's test part."""

import math
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from medtl_gui.evaluation.answers import Answers
from medtl_gui.evaluation.ranking import GRID, Band, precision_recall_band, roc_band
from medtl_gui.evaluation.reliability import BINS, reliability
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports import cells, plots
from medtl_gui.reports.items import Chart, Style
from medtl_gui.reports.tables import RUN_MEASURES, averaging_note, interval_note
from medtl_gui.reports.wording import is_share, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

_MOST_OVERLAID = 4
_PANELS_ACROSS = 5
_LINE_STYLES = ("-", "--", "-.", ":")  # tell the classes apart in greyscale too


def roc_chart(results: Results) -> Chart:
    return _curve_chart(results, "ROC curves", roc_band, ("False-positive rate", "Sensitivity", "AUC"), "")


def precision_recall_chart(results: Results) -> Chart:
    words = ("Recall (sensitivity)", "Precision", "AP")
    remark = " Precision is the best at or beyond each recall. AP: average precision."
    return _curve_chart(results, "Precision-recall curves", precision_recall_band, words, remark)


def _curve_chart(
    results: Results,
    title: str,
    band_of: Callable[[Answers, int], Band | None],
    words: tuple[str, str, str],
    remark: str,
) -> Chart:
    answers, roc = results.test.answers, band_of is roc_band
    targets = np.unique(answers.truth).tolist() if results.positive is None else [results.positive]
    names = dict(zip(targets, plots.labels([results.classes[c] for c in targets], 22), strict=True))
    apart = len(targets) > _MOST_OVERLAID
    rows = math.ceil(len(targets) / _PANELS_ACROSS)
    bands = cache(lambda: {c: band for c in targets if (band := band_of(answers, c))})

    def draw_one(axes: "Axes", target: int, index: int, style: Style) -> str:
        band, colour = bands()[target], style.colour(index)
        axes.fill_between(GRID, band.low, band.high, color=colour, alpha=0.16, linewidth=0)
        x, y = (np.r_[0, GRID], np.r_[0, band.curve]) if roc else (GRID, band.curve)
        axes.plot(x, y, _LINE_STYLES[index], color=colour)
        alone = f", one {results.unit}" if np.isnan(band.low).all() else ""
        return f"{words[2]} {number(band.area, False)}{alone}"

    def draw_together(figure: "FigureBase", style: Style) -> None:
        axes = figure.subplots()
        texts = [f"{names[c]} ({draw_one(axes, c, i, style)})" for i, c in enumerate(bands())]
        handles = list(axes.lines)
        if roc and results.positive is not None and texts:
            point = (results.scores.overall[m].value for m in ("false_positive_rate", "sensitivity"))
            handles += axes.plot(*point, "o", color=style.colour(1))
            texts.append("Operating point")
        if roc:
            axes.plot([0, 1], [0, 1], ":", color=style.muted, linewidth=0.8)
        if texts:
            legend = axes.legend(handles, texts, fontsize="small", frameon=True, edgecolor="none")
            legend.set_loc("lower right" if roc else "lower left")
        else:
            axes.text(0.5, 0.5, "Undefined: only one class was tested", ha="center")
        plots.unit_square(axes)
        axes.set(xlabel=words[0], ylabel=words[1])

    def draw_apart(figure: "FigureBase", style: Style) -> None:
        grid = figure.add_gridspec(rows, _PANELS_ACROSS)
        for index, target in enumerate(bands()):
            axes = figure.add_subplot(grid[index])
            area = draw_one(axes, target, 0, style).replace(", ", "\n")
            axes.text(0.97 if roc else 0.03, 0.04, area, ha="right" if roc else "left", size="small")
            axes.set_title(names[target], size="small")
            axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            axes.set_xticks([0, 0.5, 1] if index + _PANELS_ACROSS >= len(targets) else [])
            axes.set_yticks([] if index % _PANELS_ACROSS else [0, 0.5, 1])
        figure.supxlabel(words[0], size="medium")
        figure.supylabel(words[1], size="medium")

    caption = f"Each class against the rest. {interval_note(results, 'Bands')}{remark}"
    if apart:
        return Chart(title, caption, draw_apart, min(8, 0.5 + 1.25 * rows), wide=True)
    return Chart(title, caption, draw_together)


def measures_chart(results: Results) -> Chart:
    estimates = [results.scores.overall[measure] for measure in RUN_MEASURES]
    texts = [number(e.value, is_share(measure)) for e, measure in zip(estimates, RUN_MEASURES, strict=True)]

    def draw(figure: "FigureBase", style: Style) -> None:
        plots.interval_rows(figure.subplots(), style, cells.names(RUN_MEASURES), estimates, texts)

    caption = f"{interval_note(results, 'Error bars')} {averaging_note(results)}"
    return Chart("All measures", caption, draw, plots.rows_height(len(estimates)))


def sensitivity_chart(results: Results) -> Chart:
    estimates = [found["sensitivity"] for found in results.scores.per_class]

    def draw(figure: "FigureBase", style: Style) -> None:
        axes = figure.subplots()
        plots.interval_rows(axes, style, results.classes, estimates, [number(e.value) for e in estimates])
        axes.xaxis.set_major_formatter(plots.percent)

    caption = interval_note(results, "Error bars")
    if any(math.isnan(e.low) and not math.isnan(e.value) for e in estimates):
        caption += f" A hollow point rests on one {results.unit}, and has no interval."
    return Chart("Sensitivity for each class", caption, draw, min(8, plots.rows_height(len(estimates))))


def reliability_chart(results: Results) -> Chart:
    computed = cache(lambda: reliability(results.test.answers, results.positive))
    subject = results.positive_class or "the likeliest class"

    def draw(figure: "FigureBase", style: Style) -> None:
        found = computed()
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(4, 1))
        top.plot([0, 1], [0, 1], ":", color=style.muted, linewidth=0.8)
        top.vlines(found.stated, found.low, found.high, color=style.colour(0), linewidth=1.2)
        bare = np.isnan(found.low)
        top.plot(found.stated[~bare], found.observed[~bare], "o-", color=style.colour(0))
        top.plot(found.stated[bare], found.observed[bare], "o", color=style.colour(1), fillstyle="none")
        plots.unit_square(top)
        top.set(ylabel="How often it was so")
        bottom.bar((np.arange(BINS) + 0.5) / BINS, found.images, 0.9 / BINS, color=style.muted)
        bottom.set(xlabel=f"Stated probability of {plots.labels([subject])[0]}", ylabel="Images")

    caption = (
        f"Expected calibration error: {number(results.calibration_error)}. Points below the diagonal claim "
        f"too much; hollow ones rest on one {results.unit}. {interval_note(results, 'Error bars')}"
    )
    return Chart("Reliability of the probabilities", caption, draw)
