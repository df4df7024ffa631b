"""`medtl evaluate`."""

import argparse
from pathlib import Path

from medtl_gui.cli.cohort_input import add_cohort_arguments, audited_aloud, changes_of
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.models.library import find_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a .medtl file, or an installed model's name")
    add_cohort_arguments(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="RUN", help="a folder for the results")


def run(arguments: argparse.Namespace) -> None:
    path = find_model(arguments.model)

    from medtl_gui.experiments.outside_test import evaluate, trained_slices
    from medtl_gui.experiments.results import load_results
    from medtl_gui.experiments.run_folder import RunFolder
    from medtl_gui.models.model_file import load_model
    from medtl_gui.reports.summary import summary_text

    RunFolder(arguments.out).check_free()
    model = load_model(path)
    options = CohortOptions.checked({"slices": trained_slices(model)} | changes_of(arguments))
    with terminal_progress() as progress:
        evaluate(model, audited_aloud(arguments.data, options, progress), options, arguments.out, progress)
    print(f"\n{summary_text(load_results(arguments.out))}\n\nThe results are in {arguments.out}.")
