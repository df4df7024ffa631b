"""The pieces that results are made of. The window, the exports and the PDF all show the same ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from medtl_gui.base import colours

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

    from medtl_gui.evaluation.intervals import Estimate

PIXELS_PER_INCH = 96  # in the window


@dataclass(frozen=True)
class Style:
    background: str
    text: str
    muted: str
    grid: str
    series: tuple[str, ...]
    font_size: float

    def colour(self, index: int) -> str:
        return self.series[index % len(self.series)]


SCREEN = Style(colours.BACKGROUND, colours.TEXT, colours.MUTED, colours.RAISED, colours.SERIES, 9)
# The same palette, with the colours that are strong on white first and yellow darkened.
PRINT = Style(
    "#ffffff",
    "#111111",
    "#555555",
    "#e3e3e3",
    ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8c8400", "#555555"),
    8,
)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    draw: Callable[["FigureBase", Style], None]
    height: float = 3.1  # inches
    wide: bool = False


@dataclass(frozen=True, kw_only=True)
class Matrix(Chart):
    """A confusion matrix, drawn in its first axes with a unit per cell."""

    as_rates: Chart
    as_table: "Table"


@dataclass(frozen=True)
class Measured:
    """A table's cell that is exported as numbers."""

    estimate: "Estimate"
    text: str
    extra: Literal["", "interval", "sd"] = ""


Cell = str | int | Measured


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    emphasised: int | None = None  # a row
    wide: bool = True

    def is_text(self, column: int) -> bool:
        return all(isinstance(row[column], str) for row in self.rows)


@dataclass(frozen=True)
class Passage:
    title: str
    text: str
    wide: bool = True


Item = Chart | Table | Passage


@dataclass(frozen=True)
class Section:
    title: str
    build: Callable[[], Sequence[Item]]  # may take a moment, so it is called only when the section is shown


def cell_text(cell: Cell) -> str:
    if isinstance(cell, Measured):
        return cell.text
    return cell if isinstance(cell, str) else f"{cell:,}"
