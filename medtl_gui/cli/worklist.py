"""`medtl worklist`: one table for a folder of many patients."""

import argparse
import sys
from collections import Counter
from pathlib import Path

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.wording import counted, listed
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.models.library import find_model
from medtl_gui.reports.reading.worklist_table import SUFFIXES, write_key, write_worklist
from medtl_gui.reports.targets import check_target
from medtl_gui.studies.worklist import Worklist, by_cause, score_cases
from medtl_gui.studies.worklist_cases import find_cases
from medtl_gui.studies.worklist_rows import Status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .medtl file, or an installed model's name")
    parser.add_argument("paths", nargs="+", type=Path, metavar="FOLDER", help="searched with all below it")
    parser.add_argument("--out", required=True, type=Path, metavar="TABLE", help="a .csv or .xlsx file")
    parser.add_argument("--key", type=Path, metavar="TABLE", help="a second table: who each case code is")
    parser.add_argument("--patient-details", action="store_true", help="add names, ids and file names")
    parser.add_argument("--all-slices", action="store_true", help="sweep a chosen-slices model over volumes")
    parser.add_argument("--replace", action="store_true", help="write over tables that exist")


def run(arguments: argparse.Namespace) -> None:
    for target in filter(None, (arguments.out, arguments.key)):
        check_target(target, SUFFIXES, arguments.replace)
    if arguments.key and arguments.key.resolve() == arguments.out.resolve():
        raise MedTLError("--key and --out must be two different files.")
    path = find_model(arguments.model)
    with terminal_progress() as progress, reusing_freed_memory():
        cases, failures = find_cases(arguments.paths, progress)

        from medtl_gui.models.model_file import load_model

        model = load_model(path)
        worklist = Worklist.of(model, cases, failures)
        try:
            score_cases(model, cases, progress, worklist.take, sweep=arguments.all_slices)
        except (KeyboardInterrupt, Cancelled, MedTLError, MemoryError):
            if worklist.rows:
                _write(worklist, arguments)
            raise
    _write(worklist, arguments)


def _write(worklist: Worklist, arguments: argparse.Namespace) -> None:
    unscored = by_cause(worklist.unscored)
    for heading, failures in unscored.items():
        names = (each.case.place if arguments.patient_details else each.case.code for each in failures)
        print(f"Not scored, {len(failures):,}: {heading} ({listed(names, 3)}).", file=sys.stderr)
    if worklist.held_back:
        print("Add --all-slices to score the volumes and videos all the same.", file=sys.stderr)
    if not worklist.rows:  # an earlier table is worth more than an empty one
        raise MedTLError("No case could be scored, so no table was written.")
    write_worklist(worklist, arguments.out, arguments.patient_details)
    if arguments.key:
        write_key(worklist, arguments.key)
    counts = Counter(row.status for row in worklist.rows)
    print(worklist.card.question)
    summary = ", ".join(f"{counts[status]:,} {status}" for status in Status if counts[status])
    summary += f", {len(worklist.unscored):,} not scored" if worklist.unscored else ""
    print(f"{counted(len(worklist.rows) + len(worklist.unscored), 'case')}: {summary}. Wrote {arguments.out}")
    if not (arguments.key or arguments.patient_details):
        print("Cases go by code. To see who they are, add --key KEY.csv or --patient-details.")
