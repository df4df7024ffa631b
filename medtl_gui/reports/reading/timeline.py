"""A study from its first image to its last: mean colour, a track for each class, and what has no answer."""

import numpy as np
from matplotlib.colors import to_rgb
from matplotlib.figure import FigureBase
from matplotlib.ticker import FuncFormatter, MaxNLocator

from medtl_gui.reports.items import Chart, Style
from medtl_gui.reports.reading.handover import Handover, Remark
from medtl_gui.reports.wording import shortened
from medtl_gui.studies.findings import unanswered
from medtl_gui.studies.wording import clock

_COLUMNS = 500  # each shows its frames' worst, and is wide enough to be seen in print
_MOST_TRACKS = 8
_NUMBERS_ACROSS = 36
_REJECTED = "#b5b5b5"


def spaced(places: list[int], total: int) -> np.ndarray:
    """Rising places, moved apart where their numbers would overlap."""
    steps = np.arange(len(places)) * total / max(_NUMBERS_ACROSS, len(places))
    return np.minimum(np.maximum.accumulate(places - steps), total - steps.max(initial=0)) + steps


def timeline(handover: Handover, marked: list[Remark]) -> Chart:
    scores, total = handover.scores, len(handover.scores)
    starts = np.unique(np.linspace(0, total, _COLUMNS, endpoint=False).astype(int))
    edges = np.append(starts, total) + 0.5
    rejected = np.zeros(total, bool)
    for each in handover.others:
        rejected[each.first : each.last + 1] |= each.rejected
    healthy = handover.model.card.healthy_classes
    chances = scores.probabilities * scores.answered[:, None]
    shown = [at for at, name in enumerate(scores.classes) if name not in healthy]
    shown = sorted(sorted(shown, key=lambda at: -chances[:, at].max())[:_MOST_TRACKS])
    missed = {kind: mask for kind, mask in unanswered(scores).items() if mask.any()}

    def tick(number: float, _: object) -> str:
        timed = scores.seconds is not None and 1 <= number <= total
        return f"{number:,.0f}" + (f"\n{clock(scores.seconds[int(number) - 1])[:-3]}" if timed else "")  # type: ignore[index]

    def draw(figure: FigureBase, style: Style) -> None:
        axes = figure.subplots()

        def track(row: float, values: np.ndarray, colour: str, height: float = 0.85) -> None:
            tops = row - height * np.maximum.reduceat(values.astype(float), starts)
            axes.stairs(tops, edges, baseline=row, fill=True, color=colour, linewidth=0)

        counts = np.add.reduceat(scores.scored.astype(int), starts)[:, None]
        sums = np.add.reduceat(scores.colours * scores.scored[:, None] / 255, starts)
        colours = np.where(counts, sums / np.maximum(counts, 1), to_rgb(style.background)).clip(0, 1)
        axes.imshow(colours[None], extent=(0.5, total + 0.5, 1, 0.15), aspect="auto", interpolation="none")
        for row, at in enumerate(shown, 2):
            track(row, chances[:, at] * rejected, _REJECTED)
            track(row, chances[:, at] * ~rejected, style.colour(row - 2))
        for row, mask in enumerate(missed.values(), 2 + len(shown)):
            track(row, mask, style.muted, 0.6)
        names = ["mean colour", *(shortened(scores.classes[at], 22) for at in shown), *missed]
        axes.hlines(range(2, len(names) + 1), 0.5, total + 0.5, style.grid, linewidth=0.6)
        in_order = sorted(marked, key=lambda each: each.frame)
        for each, place in zip(in_order, spaced([each.frame + 1 for each in in_order], total), strict=True):
            axes.plot(each.frame + 1, 0, "v", color=style.text, markersize=3, clip_on=False)
            axes.plot([place, each.frame + 1], [-0.35, 0], color=style.muted, linewidth=0.4)
            axes.text(place, -0.42, str(each.number), ha="center", size=6.5)
        axes.set(xlim=(0.5, total + 0.5), ylim=(len(names) + 0.1, -0.9), xlabel="Image")
        axes.set_yticks(np.arange(len(names)) + 0.6, names)
        axes.tick_params(axis="y", length=0)
        axes.spines.left.set_visible(False)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
        axes.xaxis.set_major_formatter(FuncFormatter(tick))

    caption = "Each class’s track is the model’s probability, from 0 to 1."
    caption += " Triangles mark the key images." * bool(marked)
    caption += " Light grey: rejected by the reader." * bool(rejected.any())
    return Chart("Timeline", caption, draw, 0.75 + 0.27 * (1 + len(shown) + len(missed)), wide=True)
