"""`medtl predict`: a row for every frame."""

import argparse
import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.cohorts.wording import counted
from medtl_gui.imaging.opening import find_scans, open_scan
from medtl_gui.models.library import find_model

if TYPE_CHECKING:
    from medtl_gui.models.model import Model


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
    header = ["file", "frame", "prediction", "unfamiliar", *(f"p_{name}" for name in model.classes)]
    failures: list[MedTLError] = []
    with terminal_progress() as progress, reusing_freed_memory():
        rows = _rows(model, _pictures(model, files, failures, progress), arguments.locate, failures)
        write_csv(arguments.csv, header + ["peak_x", "peak_y"] * arguments.locate, rows)
    if failures:
        print(*failures, sep="\n", file=sys.stderr)
        raise MedTLError(f"{counted(len(failures), 'file')} could not be read; {arguments.csv} has the rest.")


def _files(given: str) -> list[str]:
    """Each begins with the path exactly as it was given."""
    folder = Path(given)
    if not folder.is_dir():
        return [given]
    if not (found := find_scans(folder)):
        raise MedTLError(f"{given} holds no scans.")
    return [os.path.join(given, path.relative_to(folder)) for path in found]  # noqa: PTH118


def _pictures(
    model: "Model", files: list[str], failures: list[MedTLError], progress: Progress
) -> Iterator[tuple[str, int, np.ndarray]]:
    for done, file in enumerate(files):
        try:
            with open_scan(Path(file)) as scan:
                for warning in scan.warnings:  # such as a video that ends early
                    progress.note(f"{file}: {warning}")
                for index in range(scan.frame_count):
                    progress.step(
                        "Predicting", done * scan.frame_count + index, len(files) * scan.frame_count
                    )
                    yield file, index, model.picture(scan.frame(index))
        except MedTLError as error:
            failures.append(error)


def _rows(
    model: "Model", pictures: Iterator[tuple[str, int, np.ndarray]], locate: bool, failures: list[MedTLError]
) -> Iterator[list[object]]:
    from medtl_gui.models.model import BATCH

    written = 0
    while batch := list(islice(pictures, BATCH)):
        answers = model.answer([picture for _, _, picture in batch], with_heat=locate)
        for (file, index, _), answer in zip(batch, answers, strict=True):
            peak = [round(value, 4) for value in answer.peak()] if locate else []
            yield [file, index, answer.label, int(answer.unfamiliar), *answer.probabilities.round(6), *peak]
        written += len(batch)
    if failures and not written:  # an earlier table is worth more than an empty one
        raise failures[0]
