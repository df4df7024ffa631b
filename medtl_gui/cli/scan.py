"""`medtl scan`: scores every frame of a study, lists the findings, and hands them on."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.imaging.opening import is_dicom, open_scan
from medtl_gui.imaging.scan import Scan
from medtl_gui.models.library import find_model
from medtl_gui.reports.targets import check_target, spare_sources
from medtl_gui.studies.findings import UNREADABLE
from medtl_gui.studies.review import Review
from medtl_gui.studies.scanning import scan_study
from medtl_gui.studies.scores import Scores
from medtl_gui.studies.store import study_folder, study_key
from medtl_gui.studies.wording import ORDERS_THE_READING

if TYPE_CHECKING:
    from medtl_gui.reports.reading.handover import Handover

_MOST_PRINTED = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .medtl file, or an installed model's name")
    parser.add_argument("path", type=Path, metavar="PATH", help="a video, a folder of frames or a volume")
    parser.add_argument(
        "--frame", type=int, metavar="N", help="ask about this frame alone, the viewer's number less 1"
    )
    parser.add_argument("--csv", type=Path, metavar="OUT", help="write a row for every frame")
    parser.add_argument("--pdf", type=Path, metavar="OUT", help="write a report")
    parser.add_argument("--dicom", type=Path, metavar="FOLDER", help="write captures and a structured report")
    parser.add_argument("--patient-details", action="store_true", help="name the patient in the PDF")
    parser.add_argument("--replace", action="store_true", help="write over a table or report that exists")


def run(arguments: argparse.Namespace) -> None:
    path = find_model(arguments.model)
    with terminal_progress() as progress, open_scan(arguments.path, progress) as scan:
        for target, suffix in ((arguments.csv, ".csv"), (arguments.pdf, ".pdf")):
            if target:
                check_target(target, (suffix,), arguments.replace)
                spare_sources(target, scan.files())
        if arguments.dicom and not is_dicom(scan.files()[0]):
            raise MedTLError(f"{arguments.path} is not DICOM, so --dicom has no study to add to. Use --pdf.")
        if arguments.frame is not None:
            scan.frame(arguments.frame)  # a wrong number is told before torch is loaded

        handover = _read(scan, path, arguments.frame, progress)
        if arguments.csv:
            chances = (f"p_{name}" for name in handover.scores.classes)
            header = ["frame", "seconds", "prediction", "unfamiliar", *chances]
            write_csv(arguments.csv, header, _rows(handover.scores))
        progress.note("\n".join(_summary(handover)))
        _hand_on(handover, arguments, progress)


def _read(scan: Scan, model_path: Path, frame: int | None, progress: Progress) -> "Handover":
    from medtl_gui.models.model_file import load_model
    from medtl_gui.reports.reading.handover import gather

    model, study, scores = load_model(model_path), study_key(scan, progress), None
    if frame is None:
        with reusing_freed_memory():
            scores = scan_study(scan, model, progress, study=study)
        if not scores.scored.any():
            raise MedTLError(f"{scan.source(0)[0]} {scores.causes[0]}")
    return gather(scan, model, scores, Review(study_folder(study)), frame)


def _rows(scores: Scores) -> Iterator[list[object]]:
    for index in range(len(scores)):
        place = [index, "" if scores.seconds is None else round(float(scores.seconds[index]), 3)]
        if answer := scores.answer(index):
            yield [*place, answer.label, int(answer.unfamiliar), *answer.probabilities.round(6)]
        elif index in scores.causes:
            yield [*place, UNREADABLE, "", *[""] * len(scores.classes)]


def _summary(handover: "Handover") -> Iterator[str]:
    yield from (handover.model.question, handover.coverage, *handover.cautions, handover.headline)
    for each in handover.findings[:_MOST_PRINTED]:
        yield f"{each.number:4}. {each.suggestion}: {each.where}. {each.decision}."
    if (rest := len(handover.findings) + handover.unlisted - _MOST_PRINTED) > 0:
        yield f"      and {rest:,} more."
    yield ORDERS_THE_READING


def _hand_on(handover: "Handover", arguments: argparse.Namespace, progress: Progress) -> None:
    if arguments.pdf:
        from medtl_gui.reports.reading.study_report import write_study_report

        write_study_report(handover, arguments.pdf, progress, arguments.patient_details)
    if arguments.dicom:
        from medtl_gui.reports.reading.dicom_export import write_dicom

        write_dicom(handover, arguments.dicom, progress)
    for target in filter(None, (arguments.csv, arguments.pdf, arguments.dicom)):
        progress.note(f"Wrote {target}")
