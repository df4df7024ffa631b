"""A CSV, TSV or XLSX sheet as rows of tidy text, and what its columns mean."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import listed
from medtl_gui.cohorts.names import part_named, tidy, without_extension
from medtl_gui.cohorts.options import NONE, CohortOptions

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_SHEET_BYTES = 200 << 20
MAX_ROWS = 2_000_000
_HEADER_WITHIN = 50  # rows
_END = "\0"  # an added last row, which an open quotation mark swallows
_COLUMNS_READ = 1000  # Excel often claims all 16,384

_PEOPLE = ("patient", "patienten", "subject", "subj", "participant", "person")
_ID_ENDINGS = ("", "id", "no", "nr", "num", "number", "nummer", "code", "key", "identifier")
# Without case, spaces or punctuation; the likeliest first.
_NAMES = {
    "file": "file filename filepath path imagepath imagefile imagefilename imagename image imageid "
    "imageindex img imgpath imgname imgid fname relativepath files images picture",
    "label": "label labels class classname classlabel diagnosis dx finding findings findinglabels category "
    "target groundtruth pathology condition disease outcome tumortype tumourtype grade group",
    "patient": " ".join(who + ending for who in _PEOPLE for ending in _ID_ENDINGS)
    + " patid patno patnr ptid ptno pid mrn medicalrecordnumber hospitalnumber nhsnumber pseudonym anonid "
    + " ".join(what + ending for what in ("case", "recording") for ending in _ID_ENDINGS)
    + " patientname patientsname subjectname",
    "part": "split part partition subset set dataset",
    "frame": "frame frameindex framenumber slice sliceindex slicenumber",
}
_ROLES = {role: names.split() for role, names in _NAMES.items()}
_VAGUE = ("id", "name", "folder", "scan", "scanid", "volume", "series", "seriesid", "video")
_KNOWN = {name for names in _ROLES.values() for name in names} | set(_VAGUE)
_BOX = ("left", "top", "right", "bottom")
_WRAPPED = re.compile(r'="(.*)"|\'(\d+|[=+\-@].*)|(\d+)\.0')  # how exports protect or spoil a value
_EMPTY = {"n/a", "na", "#n/a", "nan", "null", "?", "#ref!", "#value!"}

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Columns:
    """The heading of the column in each role, or ""."""

    file: str = ""
    label: str = ""
    patient: str = ""
    part: str = ""
    frame: str = ""


@dataclass(frozen=True)
class Sheet:
    path: Path
    headings: tuple[str, ...]
    rows: list[dict[str, str]]
    lines: list[int]  # each row's number, as a spreadsheet shows it

    def columns(self, options: CohortOptions) -> Columns:
        """The columns that the user chose, and for the other roles those recognised by name."""
        asked = {
            "file": options.file_column,
            "label": options.label_column,
            "patient": options.patient_column,
            "part": options.part_column,
        }
        chosen = {role: self._heading(name) for role, name in asked.items() if name}
        free = {
            _key(heading): heading for heading in reversed(self.headings) if heading not in chosen.values()
        }
        for role, names in _ROLES.items():
            fitting = (free[name] for name in names if name in free and self._suits(role, free[name]))
            chosen.setdefault(role, next(fitting, ""))
        if not chosen["file"] and not options.file_column:
            unused = [heading for heading in self.headings if heading not in chosen.values()]
            vague = (free[name] for name in _VAGUE if name in free)
            naming = (heading for heading in vague if self._tells_rows_apart(heading, chosen["patient"]))
            chosen["file"] = next(chain(filter(self._holds_file_names, unused), naming), "")
        return Columns(**chosen)

    def other_headings(self, columns: Columns) -> list[str]:
        """Those that describe an image. A lesion's box is an answer, not a description."""
        used = {columns.file, columns.label, columns.patient, columns.part}
        box = _BOX if {_key(heading) for heading in self.headings}.issuperset(_BOX) else ()
        return [heading for heading in self.headings if heading not in used and _key(heading) not in box]

    def _heading(self, name: str) -> str:
        matches = [heading for heading in self.headings if _key(heading) == _key(name)]
        if matches:
            return name if name in matches else matches[0]
        if name.lower() == NONE:
            return ""
        raise MedTLError(f'{self.path} has no column "{name}". Its columns are {listed(self.headings, 12)}.')

    def _suits(self, role: str, heading: str) -> bool:
        values = [row[heading] for row in self.rows if row[heading]]
        if role == "part":
            return 2 * sum(bool(part_named(value)) for value in values) > len(values)
        return bool(values) or role == "label"

    def _tells_rows_apart(self, heading: str, patient: str) -> bool:
        """Beside a column of patients, "id" or "volume" names the images only if it says more than that."""
        return not patient or len({row[heading] for row in self.rows}) > len(
            {row[patient] for row in self.rows}
        )

    def _holds_file_names(self, heading: str) -> bool:
        return 2 * sum(without_extension(row[heading]) != row[heading] for row in self.rows) > len(self.rows)


def read_sheet(path: Path, progress: Progress) -> Sheet:
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise MedTLError(
            f"{path} is too large for a sheet of labels: the limit is {MAX_SHEET_BYTES >> 20} MB."
        )
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise MedTLError(f"{path} is a kind of sheet that MedTL does not read. Save it as XLSX or CSV.")
    progress.step(f"Reading {path.name}")
    read = _workbook_rows if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows
    table = read(path, progress)
    if len(table) < 2:
        raise MedTLError(f"{path} is empty: it needs a row of column names, then a row for each image.")
    start = _header(table)[1]
    header = table[start][1]
    headings: dict[str, int] = {}
    for index, name in enumerate(header):
        if name:
            headings[f"{name} ({index + 1})" if name in headings else name] = index
    # Sheets that were joined end to end repeat their header.
    body = [(line, cells) for line, cells in table[start + 1 :] if cells != header]
    rows = [{name: _value(cells, index) for name, index in headings.items()} for _, cells in body]
    return Sheet(path, tuple(headings), rows, [line for line, _ in body])


def _text_rows(path: Path, progress: Progress) -> list[Row]:
    from charset_normalizer import from_path

    decoded = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise MedTLError(f"{path} is not a text sheet. Save it as CSV UTF-8 or as XLSX.")

    def parse(delimiter: str) -> Iterable[list[str]]:
        lines = io.StringIO(f"{text}\n{_END}", newline="")
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)

    open_quote = "A quotation mark is opened and never closed"
    try:
        best = max(",;\t|", key=lambda each: _header(_filled(islice(parse(each), 500), path, progress))[0])
        *table, (line, last) = _filled(parse(best), path, progress)
    except csv.Error as error:
        raise MedTLError(f"{open_quote} in {path}, or a cell is far too long.") from error
    if last != [_END]:
        raise MedTLError(f"{open_quote} in row {line} of {path}.")
    start = _header(table)[1]
    for line, cells in table[start + 1 :]:
        if any(cells[len(table[start][1]) :]):
            raise MedTLError(
                f"Row {line} of {path} has more cells than the header, so its values may be in the wrong "
                f"columns. Put quotation marks around any text that holds {best!r}."
            )
    return table


def _workbook_rows(path: Path, progress: Progress) -> list[Row]:
    import openpyxl

    from medtl_gui.imaging.scan import reading

    with reading(path), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)

        def rows(page: int, most: int) -> list[Row]:
            book.worksheets[page].reset_dimensions()  # some programs write wrong ones
            cells = islice(book.worksheets[page].iter_rows(), most)
            return _filled(([_shown(cell) for cell in row[:_COLUMNS_READ]] for row in cells), path, progress)

        page = max(range(len(book.worksheets)), key=lambda page: _header(rows(page, 500))[0][0])
        return rows(page, MAX_ROWS + 1)


def _shown(cell: Any) -> str:
    """A cell as Excel shows it: 7 under the format 000 is 007."""
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value)


def _filled(rows: Iterable[Sequence[str]], path: Path, progress: Progress) -> list[Row]:
    table = []
    for line, row in enumerate(rows, 1):
        progress.check()
        if line > MAX_ROWS:
            raise MedTLError(f"{path} is too long: the limit is {MAX_ROWS:,} rows.")
        if any(cells := [tidy(cell) for cell in row]):
            table.append((line, cells))
    return table


def _header(table: list[Row]) -> tuple[tuple[int, int], int]:
    """The row most like a header, which has the most familiar names or else is the first of the widest."""
    scores = [
        (len(_KNOWN.intersection(map(_key, cells))), sum(map(bool, cells)))
        for _, cells in table[:_HEADER_WITHIN]
    ]
    scores = [(known if width > 1 else 0, width) for known, width in scores] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def _value(cells: list[str], index: int) -> str:
    text = cells[index] if index < len(cells) else ""
    if text.lower() in _EMPTY:
        return ""
    if wrapped := _WRAPPED.fullmatch(text):
        return wrapped[wrapped.lastindex or 0]
    return text


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold()) or heading
