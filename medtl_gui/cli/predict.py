"""`medtl predict`: a row for every frame."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.base.threads import cancelling
from medtl_gui.base.wording import counted
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.imaging.opening import find_scans, open_scan
from medtl_gui.imaging.scan import Frame
from medtl_gui.models.library import find_model
from medtl_gui.studies.streaming import Answered, answer_frames, read_frames

_Place = tuple[str, int]  # a file and a frame


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .medtl file, or an installed model's name")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="scans, or folders to search")
    parser.add_argument("--csv", required=True, type=Path, metavar="OUT", help="the table to write")
    parser.add_argument("--locate", action="store_true", help="add the overlay's peak as peak_x and peak_y")


def run(arguments: argparse.Namespace) -> None:
    path = find_model(arguments.model)
    files = [file for given in arguments.paths for file in _files(given)]
    if arguments.csv.exists() and arguments.csv.resolve() in (
        Path(file).resolve() for file in [str(path), *files]
    ):
        raise MedTLError(f"{arguments.csv} is one of the inputs. Choose another name for the table.")

    from medtl_gui.models.model_file import load_model

    model = load_model(path)
    for caution in model.card.cautions:
        print(caution)
    header = ["file", "frame", "prediction", "unfamiliar", *(f"p_{name}" for name in model.classes)]
    failures: dict[str, list[MedTLError]] = {}
    with terminal_progress() as progress, reusing_freed_memory():
        frames = _frames(files, progress)
        answers = answer_frames(model, frames, progress, expected=len(files), with_heat=arguments.locate)
        with closing(answers):
            rows = _rows(answers, arguments.locate, failures)
            write_csv(arguments.csv, header + ["peak_x", "peak_y"] * arguments.locate, rows)
    for first, *others in failures.values():
        print(first, *[f"{counted(len(others), 'later frame')} failed too."] * bool(others), file=sys.stderr)
    if failures:
        raise MedTLError(f"{counted(len(failures), 'file')} could not be read; {arguments.csv} has the rest.")


def _files(given: str) -> list[str]:
    """Each begins with the path exactly as it was given."""
    folder = Path(given)
    if not folder.is_dir():
        return [given]
    if not (found := find_scans(folder)):
        raise MedTLError(f"{given} holds no scans.")
    return [os.path.join(given, path.relative_to(folder)) for path in found]  # noqa: PTH118


def _frames(files: list[str], progress: Progress) -> Iterator[tuple[_Place, Frame | MedTLError]]:
    for done, file in enumerate(files):
        try:
            scan = open_scan(Path(file), cancelling(progress))
        except MedTLError as error:
            yield (file, 0), error
            continue
        with scan:
            for warning in scan.warnings:  # such as a video that ends early
                progress.note(f"{file}: {warning}")
            for index, frame in read_frames(scan):
                progress.step("Predicting", done * scan.frame_count + index, len(files) * scan.frame_count)
                yield (file, index), frame


def _rows(
    answers: Iterator[Answered[_Place]], locate: bool, failures: dict[str, list[MedTLError]]
) -> Iterator[list[object]]:
    written = False
    for each in answers:
        if answer := each.answer:
            peak = [round(value, 4) for value in answer.peak()] if locate else []
            yield [*each.tag, answer.label, int(answer.unfamiliar), *answer.probabilities.round(6), *peak]
            written = True
        elif each.error:
            failures.setdefault(each.tag[0], []).append(each.error)
    if failures and not written:  # an earlier table is worth more than an empty one
        raise next(iter(failures.values()))[0]
