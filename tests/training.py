"""Training as the commands do it, less the speed trial."""

import csv

from medtl_gui.base.progress import Progress, Step
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.experiments.planning import plan_experiment
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.experiments.timing import Timing
from medtl_gui.experiments.training import train


def make_plan(data, name, changes):
    recipe = load_recipe(name, changes)
    cohort = audit_cohort(read_cohort(data, recipe, Progress()), Progress())
    return plan_experiment(cohort, recipe, Progress())


def run_training(data, folder, name, changes, progress=None):
    plan = make_plan(data, name, changes)
    train(plan, Timing(0.001, 0.01, 0.003, 0.1), folder, progress or Progress())
    return plan


def cancelling_at(stage):
    progress = Progress(lambda event: isinstance(event, Step) and stage in event.stage and progress.cancel())
    return progress


def write_sheet(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return str(path)


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
