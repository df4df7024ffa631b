"""Training as the commands do it, less the speed trial."""

import csv

from medtl_gui.base.progress import Progress, Step
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.experiments.planning import plan_experiment
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.experiments.timing import Timing
from medtl_gui.experiments.training import train
from medtl_gui.learning import fine_tuning, memo

TIMING = Timing(0.001, 0.01, 0.003, 0.1)


def make_plan(data, name, changes, scheduler=""):
    recipe = load_recipe(name, changes)
    cohort = audit_cohort(read_cohort(data, recipe, Progress()), Progress())
    return plan_experiment(cohort, recipe, Progress(), scheduler=scheduler)


def run_training(data, folder, name, changes, progress=None):
    plan = make_plan(data, name, changes)
    train(plan, TIMING, folder, progress or Progress())
    return plan


def train_and_log(data, folder, name, changes, log, ready):
    """For a child process that is going to be killed. It saves at every chance, as a long run would."""
    fine_tuning.CHECKPOINT_SECONDS = memo.SAVING_INTERVAL = 0
    plan = make_plan(data, name, changes)
    with log.open("a", buffering=1) as file:
        ready.set()
        train(plan, TIMING, folder, Progress(lambda event: file.write(f"{getattr(event, 'stage', '')}\n")))


def same_files(run, other):
    """Nothing left over, and the same bytes wherever no time or path is recorded."""
    names = [{path.name for path in folder.iterdir()} - {".lock"} for folder in (run, other)]
    assert names[0] == names[1]
    exact = names[0] & {"predictions.csv", "model.medtl", "evaluated.medtl"}
    return len(exact) > 1 and all((run / name).read_bytes() == (other / name).read_bytes() for name in exact)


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
