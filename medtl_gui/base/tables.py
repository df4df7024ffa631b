"""CSV files in which a user's text never turns into a spreadsheet formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from medtl_gui.base.files import atomic_path

# A lone sign and a signed number are ordinary labels, and harmless.
_FORMULA = re.compile(r"'*(?![+-]\d*\.?\d*$)[=+\-@\t\r]")


def write_csv(target: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_path(target) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_guard, header))
        writer.writerows(map(_guard, row) for row in rows)


def read_csv(source: Path) -> Iterator[list[str]]:
    """The rows that `write_csv` was given, header first."""
    with source.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.reader(file):
            yield [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in row]


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
