"""A worklist as CSV or XLSX: a line for every case, scored or not."""

from collections.abc import Sequence
from pathlib import Path

from medtl_gui import RESEARCH_USE
from medtl_gui.base.tables import write_csv, write_workbook
from medtl_gui.reports.targets import kind_named
from medtl_gui.studies.worklist import Worklist
from medtl_gui.studies.worklist_cases import Case
from medtl_gui.studies.worklist_rows import Row

SUFFIXES = (".csv", ".xlsx")
_WHO = ("patient_name", "patient_id", "file")


def write_worklist(worklist: Worklist, target: Path, identify: bool = False) -> None:
    card = worklist.card
    answers = [
        *("status", "prediction", "probability", "note", "kind", "images", "declined", "unreadable"),
        *(f"{prefix}_{name}" for prefix in ("n", "p") for name in card.classes),
    ]
    notice = " ".join([*card.cautions, RESEARCH_USE])
    about = [card.question, worklist.model_name, worklist.model_identity, notice]
    lines = [(row.case, _answers(row)) for row in worklist.rows]
    lines += [(each.case, ["not scored", "", "", f"{each.heading}."]) for each in worklist.unscored]
    rows = [
        [case.code, *_who(case) * identify, *cells, *[""] * (len(answers) - len(cells)), *about]
        for case, cells in lines
    ]
    _write(target, ["case", *_WHO * identify, *answers, "question", "model", "checksum", "notice"], rows)


def write_key(worklist: Worklist, target: Path) -> None:
    """Who each case code is: for keeping apart from the table."""
    cases = [each.case for each in worklist.rows] + [each.case for each in worklist.unscored]
    _write(target, ["case", *_WHO], [[case.code, *_who(case)] for case in cases])


def _who(case: Case) -> list[str]:
    return [case.patient_name, case.patient_id, case.place]


def _answers(row: Row) -> list[object]:
    return [
        *(row.status.value, row.prediction, "" if row.probability is None else round(row.probability, 6)),
        *(row.note, row.kind, row.images, row.declined, row.unreadable),
        *row.counts,
        *(round(each, 6) for each in row.extremes),
    ]


def _write(target: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if kind_named(target, ("csv", "xlsx")) == "csv":
        write_csv(target, header, rows, "utf-8-sig")  # Excel garbles names without the mark
    else:
        write_workbook(target, "Worklist", header, rows)
