"""One chart or table as a file, with what must be said beside it."""

import math
from collections.abc import Sequence
from pathlib import Path

from medtl_gui import RESEARCH_USE
from medtl_gui.base.files import atomic_path
from medtl_gui.base.tables import write_csv, write_workbook
from medtl_gui.reports.caveats import Caveat
from medtl_gui.reports.drawing import styled
from medtl_gui.reports.items import PRINT, Cell, Chart, Measured, Table
from medtl_gui.reports.targets import kind_named
from medtl_gui.reports.typesetting import (
    NARROW,
    WIDE,
    chart_blocks,
    page_figure,
    space,
    text_blocks,
    total_height,
)
from medtl_gui.reports.wording import UNDEFINED

_MARGIN = 0.12
_DOTS_PER_INCH = 600
_EXTRA_COLUMNS = {"": (), "interval": ("95% low", "95% high"), "sd": ("SD",)}


def export_chart(chart: Chart, caveats: Sequence[Caveat], target: Path) -> None:
    kind = kind_named(target, ("png", "svg", "pdf"))
    width = WIDE if chart.wide else NARROW
    with styled(PRINT), atomic_path(target) as scratch:
        blocks = [*chart_blocks(chart, width), space(0.04)]
        for caveat in caveats:
            blocks += text_blocks(f"Note: {caveat.text}", width, 6.5)
        size = (width + 2 * _MARGIN, total_height(blocks) + 2 * _MARGIN)
        figure = page_figure(blocks, size, _MARGIN, NARROW)
        figure.savefig(scratch, format=kind, dpi=_DOTS_PER_INCH)


def export_table(table: Table, caveats: Sequence[Caveat], target: Path) -> None:
    """Measures are numbers from 0 to 1, with their limits or SD in columns of their own."""
    kind = kind_named(target, ("csv", "xlsx"))
    extras = [
        max((cell.extra for cell in column if isinstance(cell, Measured)), default="")
        for column in zip(*table.rows, strict=True)
    ]
    header = [
        f"{name} {suffix}".strip()
        for name, extra in zip(table.header, extras, strict=True)
        for suffix in ("", *_EXTRA_COLUMNS[extra])
    ]
    rows = [
        [v for cell, extra in zip(row, extras, strict=True) for v in _values(cell, extra)]
        for row in table.rows
    ]
    notes = [f"{table.title}. {table.caption}", *(f"Note: {caveat.text}" for caveat in caveats), RESEARCH_USE]
    if kind == "csv":
        write_csv(target, header, [*rows, [], *([note] for note in notes)])
    else:
        write_workbook(target, "Results", header, rows, notes)


def _values(cell: Cell, extra: str) -> list[object]:
    blanks: list[object] = [""] * len(_EXTRA_COLUMNS[extra])
    if not isinstance(cell, Measured):
        return [cell, *blanks]
    found = cell.estimate
    own = {"": [], "interval": [found.low, found.high], "sd": [found.sd]}[cell.extra]
    numbers: list[object] = [UNDEFINED if math.isnan(n) else round(n, 6) for n in (found.value, *own)]
    return numbers if cell.extra == extra else numbers[:1] + blanks
