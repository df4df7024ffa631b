"""Lays text, tables and charts down a page. Lengths are in inches. Use inside `drawing.styled`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from medtl_gui.reports.fonts import add_fallbacks, text_width, wrapped
from medtl_gui.reports.items import PRINT, Chart, Table, cell_text

WIDE, NARROW = 7.0, 4.8
_LEADING = 1.4
_TABLE_FONT = 6.5
_COLUMN_GAP = 0.12


@dataclass(frozen=True)
class Block:
    """A strip of the page that is never split: a line, a table's row or a chart."""

    height: float
    paint: Callable[[Figure, float, float], None] | None = None  # given its left and top, from the lower left
    chart: Chart | None = None
    keep_with_next: bool = False
    repeated: "Block | None" = None  # goes above it at the top of a page, as a table's header does


def space(height: float, keep_with_next: bool = False) -> Block:
    return Block(height, keep_with_next=keep_with_next)


def text_blocks(
    text: str, width: float, size: float, colour: str = PRINT.text, bold: bool = False, keep: bool = False
) -> list[Block]:
    def line_block(line: str) -> Block:
        def paint(figure: Figure, left: float, top: float) -> None:
            _write(figure, left, top, line, size, colour, bold)

        return Block(_LEADING * size / 72, paint, keep_with_next=keep or bold)

    return [line_block(line) for line in wrapped(text, width, size, bold)]


def chart_blocks(chart: Chart, width: float) -> list[Block]:
    return [
        *text_blocks(chart.title, width, 9.5, bold=True),
        Block(chart.height, chart=chart, keep_with_next=True),
        *text_blocks(chart.caption, width, 7, PRINT.muted, keep=True),
    ]


def table_blocks(table: Table, width: float) -> list[Block]:
    texts = [list(table.header), *([cell_text(cell) for cell in row] for row in table.rows)]
    widths = _column_widths(texts, table.emphasised, width)
    on_left = [table.is_text(column) for column in range(len(widths))]
    line_height = _LEADING * _TABLE_FONT / 72

    def row_block(row: int, header: Block | None) -> Block:
        bold = row == 0 or row - 1 == table.emphasised
        cells = [
            wrapped(text, room - _COLUMN_GAP + 0.01, _TABLE_FONT, bold)
            for text, room in zip(texts[row], widths, strict=True)
        ]
        height = line_height * max(map(len, cells)) + 0.05

        def paint(figure: Figure, left: float, top: float) -> None:
            for column, lines in enumerate(cells):
                start, end = left + widths[:column].sum(), left + widths[: column + 1].sum() - _COLUMN_GAP
                x, side = (start, "left") if on_left[column] else (end, "right")
                for index, line in enumerate(lines):
                    _write(
                        figure, x, top - 0.03 - index * line_height, line, _TABLE_FONT, PRINT.text, bold, side
                    )
            colour = PRINT.text if row in (0, len(texts) - 1) else PRINT.grid
            ends = [left, left + widths.sum() - _COLUMN_GAP]
            rule = Line2D(ends, [top - height] * 2, lw=0.5, color=colour, transform=figure.dpi_scale_trans)
            figure.add_artist(rule)

        return Block(height, paint, keep_with_next=row < 12 or row == len(texts) - 1, repeated=header)

    header = row_block(0, None)
    return [header, *(row_block(row, header) for row in range(1, len(texts)))]


def paginate(blocks: Sequence[Block], height: float) -> list[list[Block]]:
    pages: list[list[Block]] = [[]]
    for block in blocks:
        page = pages[-1]
        if page and total_height([*page, block]) > height:
            cut = len(page)
            while cut and page[cut - 1].keep_with_next:
                cut -= 1
            carried = page[cut or len(page) :]
            if total_height([*carried, block]) > height:
                carried = []
            del page[len(page) - len(carried) :]
            first = (carried or [block])[0]
            page = [first.repeated, *carried] if first.repeated else carried
            pages.append(page)
        if page or block.paint or block.chart:
            page.append(block)
    return [page for page in pages if page]


def total_height(blocks: Sequence[Block]) -> float:
    return sum(block.height for block in blocks)


def page_figure(blocks: Sequence[Block], size: tuple[float, float], margin: float, narrow: float) -> Figure:
    """`narrow` is the width of a chart that is not wide."""
    figure = Figure(size, layout="constrained" if any(block.chart for block in blocks) else None)
    top, edges, charts = size[1] - margin, [size[1]], []
    for block in blocks:
        if block.paint:
            block.paint(figure, margin, top)
        if block.chart:
            charts.append(block.chart)
            edges += [top, top - block.height]
        top -= block.height
    if charts:
        beside = max(size[0] - 2 * margin - narrow, 1e-3)
        grid = figure.add_gridspec(
            len(edges),
            4,
            height_ratios=np.maximum(-np.diff([*edges, 0]), 1e-3),
            width_ratios=(margin, narrow, beside, margin),
            hspace=0,
            wspace=0,
        )
        for index, chart in enumerate(charts):
            chart.draw(figure.add_subfigure(grid[2 * index + 1, 1 : 3 if chart.wide else 2]), PRINT)
    add_fallbacks(figure)
    return figure


def _column_widths(texts: Sequence[Sequence[str]], emphasised: int | None, width: float) -> np.ndarray:
    """As wide as their content. Where that is too much, headers wrap first, then the widest columns."""
    header = np.array([text_width(text, _TABLE_FONT, True) for text in texts[0]]) + _COLUMN_GAP
    words = [max(text_width(word, _TABLE_FONT, True) for word in text.split() or [""]) for text in texts[0]]
    body = [[text_width(t, _TABLE_FONT, r == emphasised) for t in row] for r, row in enumerate(texts[1:])]
    least = np.max([words, *body], axis=0) + _COLUMN_GAP
    width += _COLUMN_GAP
    natural = np.maximum(header, least)
    if natural.sum() <= width:
        return natural * min(1.5, width / natural.sum())
    cap = least.max()
    while np.minimum(least, cap).sum() > width:
        cap *= 0.97
    widths = np.minimum(least, cap)
    return widths + (width - widths.sum()) / len(widths)


def _write(
    figure: Figure, x: float, top: float, text: str, size: float, colour: str, bold: bool, side: str = "left"
) -> None:
    weight = "bold" if bold else "normal"
    inches = figure.dpi_scale_trans
    figure.text(x, top - size / 72, text, transform=inches, size=size, color=colour, weight=weight, ha=side)
