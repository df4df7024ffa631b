"""CSV files and workbooks in which a user's text never turns into a spreadsheet formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from medtl_gui.base.files import atomic_path

# A lone sign and a signed number are ordinary labels, and harmless.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d*$)[=+\-@\t\r]")


def write_csv(
    target: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8"
) -> None:
    with atomic_path(target) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_guard, header))
        writer.writerows(map(_guard, row) for row in rows)


def write_workbook(
    target: Path,
    title: str,
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    notes: Sequence[str] = (),
) -> None:
    """Without notes below it, the table gets filter buttons."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def cell(value: object, bold: bool = False) -> object:
        if isinstance(value, int):
            return value
        if value == "":
            return None
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value) if isinstance(value, str) else value)
        if isinstance(value, str):  # text, even if it starts with = or looks like a date, and once edited
            made.data_type, made.number_format = "s", "@" if len(value) < 256 else "General"
        else:
            made.number_format = "0.000"
        if bold:
            made.font = Font(bold=True)
        return made

    with atomic_path(target) as scratch, scratch.open("wb") as file:
        book = Workbook(write_only=True)
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "B2"
        for column, values in enumerate(zip(header, *rows, strict=True), 1):
            width = min(50, 3 + max(len(str(value)) for value in values))
            sheet.column_dimensions[get_column_letter(column)].width = width
        sheet.append([cell(name, bold=True) for name in header])
        for row in [*rows, *([[], *([note] for note in notes)] if notes else [])]:
            sheet.append([cell(value) for value in row])
        if not notes:
            sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{len(rows) + 1}"
        book.save(file)


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
