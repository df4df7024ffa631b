"""matplotlib, set up so that any thread can draw and users' words stay plain text."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from medtl_gui.base.progress import Progress
from medtl_gui.reports.fonts import FAMILY, add_fallbacks
from medtl_gui.reports.items import PIXELS_PER_INCH, SCREEN, Chart, Style

_ONE_AT_A_TIME = threading.RLock()  # rcParams and the font cache are shared by all threads

# Where no font on the machine has a character, a box is all that can be drawn.
warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
# In a very small window a chart is drawn all the same.
warnings.filterwarnings("ignore", "constrained_layout not applied")


@contextmanager
def styled(style: Style) -> Iterator[None]:
    """Figures are both built and drawn inside this. The user's own matplotlibrc has no say."""
    settings: dict[Any, Any] = {
        **{key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"},
        **dict.fromkeys(("figure.facecolor", "axes.facecolor", "savefig.facecolor"), style.background),
        **dict.fromkeys(
            ("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), style.text
        ),
        **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), style.muted),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon", "text.parse_math"), False),
        "font.family": FAMILY,
        "font.size": style.font_size,
        "axes.titlesize": "medium",
        "axes.titley": 1.0,  # finding the place for each title is slow
        "axes.axisbelow": True,
        "axes.linewidth": 0.6,
        "grid.color": style.grid,
        "lines.markersize": 5,
        "pdf.fonttype": 42,  # journals refuse Type 3
        "svg.hashsalt": "MedTL",
    }
    with _ONE_AT_A_TIME, matplotlib.rc_context(settings):
        yield


@dataclass(frozen=True)
class Picture:
    pixels: np.ndarray  # RGB
    plot_area: tuple[float, float, float, float]  # the first axes' left, top, width and height, as fractions


def picture(chart: Chart, width: int, height: int, pixel_ratio: float, progress: Progress) -> Picture:
    """For the window: the size is in its pixels, each of which is `pixel_ratio` of the screen's."""
    with styled(SCREEN):
        size = (width / PIXELS_PER_INCH, height / PIXELS_PER_INCH)
        figure = Figure(size, PIXELS_PER_INCH * pixel_ratio, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        chart.draw(figure, SCREEN)
        add_fallbacks(figure)
        progress.check()
        canvas.draw()
        area = figure.axes[0].get_position()
        pixels = np.asarray(canvas.buffer_rgba())[..., :3].copy()
        dispose(figure)
    return Picture(pixels, (area.x0, 1 - area.y1, *area.size))


def dispose(figure: Figure) -> None:
    """Break a figure's cycles. Left to the garbage collector, a pile of figures halts every thread."""
    for artist in figure.findobj():
        vars(artist).clear()
