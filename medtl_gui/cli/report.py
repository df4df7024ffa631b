"""`medtl report`: a run's results as a PDF."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the folder of a finished run")
    parser.add_argument("--out", type=Path, required=True, metavar="PDF", help="the file to write")


def run(arguments: argparse.Namespace) -> None:
    from medtl_gui.cli.terminal import terminal_progress
    from medtl_gui.experiments.results import load_results
    from medtl_gui.reports.document import write_report

    results = load_results(arguments.run)
    with terminal_progress() as progress:
        write_report(results, arguments.out, progress)
    print(f"Wrote {arguments.out}")
