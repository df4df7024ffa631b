"""One chart or table as a file, with what must be said beside it."""

import math
from collections.abc import Sequence
from pathlib import Path

from medtl_gui import RESEARCH_USE
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.base.tables import write_csv
from medtl_gui.reports.caveats import Caveat
from medtl_gui.reports.drawing import styled
from medtl_gui.reports.items import PRINT, Cell, Chart, Measured, Table
from medtl_gui.reports.typesetting import Block, page_figure, space, text_blocks, total_height
from medtl_gui.reports.wording import UNDEFINED

WIDE, NARROW = 7.0, 4.8  # inches
_MARGIN = 0.12
_DOTS_PER_INCH = 600
_EXTRA_COLUMNS = {"": (), "interval": ("95% low", "95% high"), "sd": ("SD",)}


def export_chart(chart: Chart, caveats: Sequence[Caveat], target: Path) -> None:
    kind = _kind(target, ("png", "svg", "pdf"))
    width = WIDE if chart.wide else NARROW
    with styled(PRINT), atomic_path(target) as scratch:
        blocks = [*chart_blocks(chart, width), space(0.04)]
        for caveat in caveats:
            blocks += text_blocks(f"Note: {caveat.text}", width, 6.5)
        size = (width + 2 * _MARGIN, total_height(blocks) + 2 * _MARGIN)
        figure = page_figure(blocks, size, _MARGIN, NARROW)
        figure.savefig(scratch, format=kind, dpi=_DOTS_PER_INCH)


def chart_blocks(chart: Chart, width: float) -> list[Block]:
    return [
        *text_blocks(chart.title, width, 9.5, bold=True),
        Block(chart.height, chart=chart, keep_with_next=True),
        *text_blocks(chart.caption, width, 7, PRINT.muted, keep=True),
    ]


def export_table(table: Table, caveats: Sequence[Caveat], target: Path) -> None:
    """Measures are numbers from 0 to 1, with their limits or SD in columns of their own."""
    kind = _kind(target, ("csv", "xlsx"))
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
        _write_workbook(target, header, rows, notes)


def _values(cell: Cell, extra: str) -> list[object]:
    blanks: list[object] = [""] * len(_EXTRA_COLUMNS[extra])
    if not isinstance(cell, Measured):
        return [cell, *blanks]
    found = cell.estimate
    own = {"": [], "interval": [found.low, found.high], "sd": [found.sd]}[cell.extra]
    numbers: list[object] = [UNDEFINED if math.isnan(n) else round(n, 6) for n in (found.value, *own)]
    return numbers if cell.extra == extra else numbers[:1] + blanks


def _write_workbook(target: Path, header: Sequence[str], rows: list[list[object]], notes: list[str]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "Results", "B2"
    for row, values in enumerate([header, *rows, [], *([note] for note in notes)], 1):
        for column, value in enumerate(values, 1):
            if isinstance(value, str):
                cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("", value) or None)
                cell.data_type, cell.font = "s", Font(bold=row == 1)  # text, even if it starts with =
            else:
                sheet.cell(row, column, value).number_format = "0.000" if isinstance(value, float) else "0"
    for column, values in enumerate(zip(header, *rows, strict=True), 1):
        sheet.column_dimensions[get_column_letter(column)].width = min(
            50, 3 + max(len(str(v)) for v in values)
        )
    with atomic_path(target) as scratch:
        book.save(scratch)


def _kind(target: Path, kinds: Sequence[str]) -> str:
    kind = target.suffix.lower().removeprefix(".")
    if kind not in kinds:
        raise MedTLError(f"{target.name} must end in {' or '.join(f'.{each}' for each in kinds)}.")
    return kind
