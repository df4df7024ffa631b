"""`medtl train`."""

import argparse
from pathlib import Path

from medtl_gui.base.errors import MedTLError, describe
from medtl_gui.base.progress import Progress
from medtl_gui.cli.cohort_input import add_cohort_arguments, audited_aloud, changes_of
from medtl_gui.cli.terminal import terminal_progress
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.recipe_files import BUILT_IN, load_recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort_arguments(parser, "change a recipe key: " + ", ".join(Recipe.model_fields))
    parser.add_argument("--out", required=True, type=Path, metavar="RUN", help="the run's folder")
    parser.add_argument("--recipe", default="standard", metavar="NAME|FILE", help=", ".join(BUILT_IN))
    parser.add_argument("--dry-run", action="store_true", help="print the plan and the estimate, and stop")


def run(arguments: argparse.Namespace) -> None:
    changes = changes_of(arguments)
    with terminal_progress() as progress:
        # Mistakes in the recipe or the data are reported before the seconds that torch takes to load.
        cohort = audited_aloud(arguments.data, load_recipe(arguments.recipe, changes), progress)
        cohort.require_two_classes()

        from medtl_gui.experiments.plan_text import describe_plan
        from medtl_gui.experiments.planning import plan_experiment
        from medtl_gui.experiments.results import load_results
        from medtl_gui.experiments.run_folder import RunFolder
        from medtl_gui.experiments.timing import measure_timing
        from medtl_gui.experiments.training import revisit, train
        from medtl_gui.learning.compute import available_devices
        from medtl_gui.reports.summary import summary_text

        folder = RunFolder(arguments.out)
        recipe = load_recipe(arguments.recipe, changes, has_gpu=len(available_devices()) > 1)
        scheduler = changes.get("scheduler", "")
        plan = plan_experiment(cohort, folder.continued(recipe), progress, scheduler=scheduler)
        folder.check_usable(plan)
        if left := folder.jobs_left(plan):
            timing = measure_timing(plan, progress)
            lines = [f"{name}: {text}" for name, text in describe_plan(plan, timing, left).items()]
            progress.note("\n".join(lines + plan.notes))
            if arguments.dry_run:
                return
            train(plan, timing, arguments.out, progress)
        else:
            progress.note("This run has already finished.")
            if not arguments.dry_run and revisit(plan, arguments.out):
                progress.note("Its model's card now has the words that you gave.")
        if not arguments.dry_run:  # for a finished run too: a kill may have come just before this
            _install(arguments.out, progress)
    print(f"\n{summary_text(load_results(arguments.out))}\n\nThe model and results are in {arguments.out}.")


def _install(folder: Path, progress: Progress) -> None:
    from medtl_gui.experiments.training import add_to_library

    try:
        progress.note(f"The model is in your library as {add_to_library(folder).stem}.")
    except (MedTLError, OSError) as error:  # the run is whole without it
        progress.note(f"The model was not added to your library. {describe(error)}")
