"""CSV files in which a user's text never turns into a spreadsheet formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from medtl_gui.base.files import atomic_path

# A lone sign and a signed number are ordinary labels, and harmless.
_FORMULA = re.compile(r"(?![+-]\d*\.?\d*$)[=+\-@\t\r]")


def write_csv(target: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with atomic_path(target) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_guard, header))
        writer.writerows(map(_guard, row) for row in rows)


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
